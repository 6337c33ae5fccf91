#include "tests/unit/startd/rig.h"

#include "classad/eval.h"
#include "classad/files.h"
#include "common/shape.h"

struct rig *rig_create(const char *config)
{
    struct rig *rig = g_new0(struct rig, 1);
    rig->context = classad_context_create(1);
    rig->kinds = resource_kinds_create();
    rig->now_ms = RIG_START_MS;
    rig->slots = classad_array_create();
    rig->settings =
        settings_from_text(config, SETTINGS_SLOTS | SETTINGS_STARTD, rig->context, &rig->err);
    g_assert_nonnull(rig->settings);
    rig_restart(rig);
    return rig;
}

void rig_restart(struct rig *rig)
{
    startd_destroy(rig->core);
    OWNED(classad) *facts = classad_create(rig->context);
    classad_set_string(facts, "Arch", "X86_64");
    struct startd_setup setup = {
        .kinds = rig->kinds,
        .settings = rig->settings,
        .machine = {"node", {{8, 16000, 1000000}}, 4000, .facts = facts},
    };
    rig->core = startd_create(&setup, rig->now_ms, &rig->err);
}

static void keep_identity(struct rig *rig, const struct classad *identity)
{
    classad_release(rig->identity);
    rig->identity = classad_retain(identity);
}

void rig_destroy(struct rig *rig)
{
    startd_destroy(rig->core);
    g_ptr_array_unref(rig->slots);
    classad_release(rig->identity);
    settings_destroy(rig->settings);
    resource_kinds_destroy(rig->kinds);
    classad_context_destroy(rig->context);
    g_free(rig->reason);
    g_free(rig);
}

void rig_welcome(struct rig *rig)
{
    startd_receive(rig->core, &(struct message){.kind = MESSAGE_WELCOME}, rig->now_ms);
}

struct rig *rig_in_touch(const char *config)
{
    struct rig *rig = rig_create(config);
    if (!rig->core)
        g_error("%s", rig->err.cause);
    startd_keeper_ready(rig->core, rig->now_ms, rig->now_ms);
    startd_connected(rig->core, rig->now_ms);
    rig_welcome(rig);
    EXPECT(rig, "MACHINE");
    return rig;
}

struct claim_id rig_id(int cluster)
{
    return (struct claim_id){{cluster, 0}, 1};
}

struct message rig_offer(struct rig *rig, int cluster, const char *slot, const char *job)
{
    struct classad_error fault;
    struct classad *ad = classad_decode(rig->context, job, strlen(job), &fault);
    g_assert_nonnull(ad);
    struct shape shape;
    g_assert_true(shape_of_job(ad, NULL, rig->kinds, rig->now_ms, &shape, NULL));
    return (struct message){
        .kind = MESSAGE_CLAIM,
        .claim = {rig_id(cluster), g_strconcat(slot, "@node", NULL), shape.per_node, ad},
    };
}

void rig_claim(struct rig *rig, int cluster, const char *slot, const char *job)
{
    AUTO_MESSAGE message = rig_offer(rig, cluster, slot, job);
    startd_receive(rig->core, &message, rig->now_ms);
}

void rig_send(struct rig *rig, enum message_kind kind, int cluster)
{
    startd_receive(rig->core, &(struct message){.kind = kind, .stop = rig_id(cluster)},
                   rig->now_ms);
}

void rig_end(struct rig *rig, int cluster, enum claim_outcome outcome)
{
    struct ended_message result = {.id = rig_id(cluster), .at_ms = rig->now_ms, .outcome = outcome};
    startd_job_ended(rig->core, &result);
}

void rig_pass_to(struct rig *rig, int64_t elapsed_ms)
{
    for (int64_t due_ms; (due_ms = startd_next_work_ms(rig->core)) <= RIG_START_MS + elapsed_ms;) {
        rig->now_ms = MAX(rig->now_ms, due_ms);
        startd_work(rig->core, rig->now_ms);
    }
    rig->now_ms = RIG_START_MS + elapsed_ms;
}

static void tell_machine(struct rig *rig, GString *story, const struct machine_message *machine)
{
    g_ptr_array_unref(rig->slots);
    rig->slots = g_ptr_array_ref(machine->slots);
    g_string_append(story, "MACHINE");
    for (guint i = 0; i < machine->claims->len; i++)
        g_string_append_printf(story, " %d",
                               g_array_index(machine->claims, struct claim_id, i).job.cluster);
}

static void tell_message(struct rig *rig, GString *story, const struct message *message)
{
    static const char *const outcomes[] = {"exited", "signalled", "evicted", "refused", "failed"};
    if (message->kind == MESSAGE_MACHINE) {
        tell_machine(rig, story, &message->machine);
    } else if (message->kind == MESSAGE_SLOT) {
        void **place = &rig->slots->pdata[classad_integer_of(message->slot, "SlotID", 0) - 1];
        classad_release(*place);
        *place = classad_retain(message->slot);
        g_string_append(story, "SLOT");
    } else if (message->kind == MESSAGE_STARTED) {
        keep_identity(rig, message->started.identity);
        const char *activity = classad_string_of(message->started.identity, "Activity", "STARTED");
        g_string_append_printf(story, "%s %d", activity, message->started.id.job.cluster);
    } else {
        g_assert_cmpint(message->kind, ==, MESSAGE_ENDED);
        g_free(rig->reason);
        rig->reason = g_strdup(message->ended.reason);
        rig->code = message->ended.code;
        rig->subcode = message->ended.subcode;
        g_string_append_printf(story, "ENDED %d %s", message->ended.id.job.cluster,
                               outcomes[message->ended.outcome]);
    }
}

static void tell_run(struct rig *rig, GString *story, const struct run_order *run)
{
    keep_identity(rig, run->identity);
    const char *name = classad_string_of(run->identity, "Name", "");
    g_string_append_printf(story, "run %d in %.*s", run->claim.id.job.cluster,
                           (int)strcspn(name, "@"), name);
}

char *rig_story(struct rig *rig)
{
    static const char *const orders[] = {
        [STARTD_INTERRUPT] = "interrupt",
        [STARTD_KILL] = "kill",
        [STARTD_FORGET] = "forget",
        [STARTD_SUSPEND] = "suspend",
        [STARTD_CONTINUE] = "continue",
        [STARTD_MEASURE] = "measure",
        [STARTD_MEASURE_WITH_DISK] = "measure disk",
    };
    GArray *outbox = startd_outbox(rig->core);
    GString *story = g_string_new(NULL);
    for (guint i = 0; i < outbox->len; i++) {
        const struct startd_action *action = &g_array_index(outbox, struct startd_action, i);
        if (action->kind == STARTD_RECORD) {
            keep_identity(rig, action->record.identity);
            continue;
        }
        if (action->kind == STARTD_LEASES) {
            rig->cut_off_ms = action->cut_off_ms;
            continue;
        }
        g_string_append(story, story->len ? "; " : "");
        if (action->kind == STARTD_SEND)
            tell_message(rig, story, &action->message);
        else if (action->kind == STARTD_RUN)
            tell_run(rig, story, &action->run);
        else if (action->kind == STARTD_LEAVE)
            g_string_append(story, "leave");
        else
            g_string_append_printf(story, "%s %d", orders[action->kind], action->id.job.cluster);
    }
    g_array_set_size(outbox, 0);
    return g_string_free(story, false);
}

bool rig_holds(const struct classad *ad, const char *text)
{
    OWNED(classad_expr) *expr = classad_parse_builtin(classad_context_of(ad), text);
    return classad_is_true(classad_eval(expr, (struct classad_env){.my = ad}));
}
