#include "common/message.h"

struct selection selection_create(void)
{
    return (struct selection){
        .ids = g_array_new(false, false, sizeof(struct job_id)),
        .owners = g_ptr_array_new_with_free_func(g_free),
    };
}

static void selection_clear(struct selection *selection)
{
    g_clear_pointer(&selection->ids, g_array_unref);
    g_clear_pointer(&selection->owners, g_ptr_array_unref);
    classad_expr_release(selection->constraint);
    g_bytes_unref(selection->cursor);
}

static void harvested_file_clear(void *doomed)
{
    struct harvested_file *file = doomed;
    g_free(file->name);
    g_free(file->path);
}

GArray *harvested_file_array_create(void)
{
    GArray *files = g_array_new(false, true, sizeof(struct harvested_file));
    g_array_set_clear_func(files, harvested_file_clear);
    return files;
}

void message_clear(struct message *message)
{
    switch (message->kind) {
    case MESSAGE_FAILURE:
        g_free(message->failure);
        break;
    case MESSAGE_DONE:
        g_free(message->warnings);
        break;
    case MESSAGE_MACHINE:
        g_free(message->machine.name);
        g_clear_pointer(&message->machine.slots, g_ptr_array_unref);
        g_clear_pointer(&message->machine.claims, g_array_unref);
        break;
    case MESSAGE_SLOT:
        classad_release(message->slot);
        break;
    case MESSAGE_CLAIM:
        g_free(message->claim.slot);
        classad_release(message->claim.job);
        break;
    case MESSAGE_STARTED:
        classad_release(message->started.identity);
        break;
    case MESSAGE_EVICT:
        g_free(message->evict.reason);
        break;
    case MESSAGE_ENDED:
        g_free(message->ended.reason);
        break;
    case MESSAGE_JOBS:
        classad_release(message->jobs.shared);
        g_clear_pointer(&message->jobs.jobs, g_ptr_array_unref);
        break;
    case MESSAGE_QUERY:
        selection_clear(&message->query.selection);
        g_clear_pointer(&message->query.attributes, g_ptr_array_unref);
        break;
    case MESSAGE_ACT:
        selection_clear(&message->act.selection);
        g_free(message->act.reason);
        classad_release(message->act.changes);
        break;
    case MESSAGE_PAGE:
        g_clear_pointer(&message->page.ads, g_ptr_array_unref);
        g_bytes_unref(message->page.cursor);
        break;
    case MESSAGE_ADJUST:
        g_free(message->adjust.name);
        break;
    case MESSAGE_DRAIN:
        selection_clear(&message->drain.selection);
        classad_expr_release(message->drain.start);
        g_free(message->drain.reason);
        break;
    case MESSAGE_HOLDS:
        g_clear_pointer(&message->holds, g_array_unref);
        break;
    case MESSAGE_NEEDS:
        needs_clear(&message->needs);
        break;
    case MESSAGE_WANT_EVENTS:
        g_free(message->agent_host);
        break;
    case MESSAGE_CALL:
        g_free(message->call.text);
        classad_release(message->call.cargo);
        break;
    case MESSAGE_EVENTS:
        g_clear_pointer(&message->events.ads, g_ptr_array_unref);
        break;
    case MESSAGE_HARVEST:
        g_clear_pointer(&message->harvest.files, g_array_unref);
        g_free(message->harvest.from);
        g_free(message->harvest.before);
        break;
    case MESSAGE_IMPORT:
        g_clear_pointer(&message->import.files, g_ptr_array_unref);
        g_free(message->import.source);
        g_clear_pointer(&message->import.sitings, g_array_unref);
        break;
    case MESSAGE_UNLIST:
        g_clear_pointer(&message->unlist.names, g_ptr_array_unref);
        g_free(message->unlist.dataset);
        g_free(message->unlist.machine);
        break;
    case MESSAGE_TASK:
        task_message_clear(&message->task);
        break;
    case MESSAGE_RANGES:
        ranges_message_clear(&message->ranges);
        break;
    case MESSAGE_LOAN:
        g_free(message->loan.name);
        break;
    case MESSAGE_RECONFIG:
        g_free(message->reconfig.text);
        break;
    default:
        break;
    }
    memset(message, 0, sizeof *message);
}
