#include "tools/agent/transfer.h"

#include "common/transfer/receiver.h"
#include "common/transfer/sender.h"
#include "tools/agent/kept.h"

/* `entry` may be NULL. */
static bool send_input(const struct sender *sender, const struct cargo *cargo, const char *entry,
                       struct consignment manner, struct fault *fault)
{
    if (!entry)
        return true;
    g_autofree char *path = cargo_path(cargo, entry);
    g_autofree char *name = cargo_input_name(cargo, entry);
    manner.path = path;
    manner.name = name;
    return sender_add(sender, manner, fault);
}

/* The executable is last, so that it keeps its mode if it is among the others too. */
static bool send_inputs(const struct sender *sender, const struct cargo *cargo, struct fault *fault)
{
    for (char **entry = cargo->inputs; *entry; entry++)
        if (!send_input(sender, cargo, *entry, (struct consignment){0}, fault))
            return false;
    return send_input(sender, cargo, cargo->image, (struct consignment){0}, fault) &&
           send_input(sender, cargo, cargo->input, (struct consignment){.is_file = true}, fault) &&
           send_input(sender, cargo, cargo->executable,
                      (struct consignment){.is_file = true, .added_mode = 0755}, fault);
}

static void fill_sandbox(const struct transfer *transfer, const struct channel *line)
{
    struct sender sender = {line, .sandbox = -1};
    if (transfer->id.attempt == 1) /* Its number may have been another job's, in another store. */
        kept_drop(transfer->kept_root, transfer->id.job);
    struct fault fault;
    bool sent = send_inputs(&sender, transfer->cargo, &fault);
    if (!sender_finish(&sender, sent ? NULL : &fault, &fault))
        return;
    g_autofree char *kept = transfer->cargo->when == RETURN_ON_EXIT_OR_EVICT
                                ? kept_find(transfer->kept_root, transfer->id.job)
                                : NULL;
    sent = !kept || sender_add(&sender, (struct consignment){kept, .name = ""}, &fault);
    sender_finish(&sender, sent ? NULL : &fault, &fault);
}

/* The job may have been given to another machine while its files were on the way. */
static bool confirm_attempt(void *arg, struct fault *fault)
{
    const struct transfer *transfer = arg;
    struct call_message question = {CALL_CONFIRM, transfer->topic, .id = transfer->id};
    AUTO_CHANNEL line;
    fault->number = 0;
    return route_open(transfer->route, &line, &fault->err) &&
           call_through(&line, question, &fault->err);
}

static bool adopt_intermediate(void *arg, struct fault *fault)
{
    const struct transfer *transfer = arg;
    return kept_adopt(transfer->kept_root, transfer->id.job, fault);
}

static void take_intermediate(const struct transfer *transfer, struct receiver receiver)
{
    struct fault fault;
    g_autofree char *directory = kept_begin(transfer->kept_root, transfer->id.job, &fault);
    receiver.directory = directory;
    receiver.conclude = adopt_intermediate;
    if (directory)
        receiver_run(&receiver, &fault);
    else
        receiver_decline(receiver.line, &fault);
}

void transfer_converse(const struct transfer *transfer, const struct channel *line)
{
    struct job_id job = transfer->id.job;
    g_autofree char *tag = g_strdup_printf("%d.%d", job.cluster, job.proc);
    struct receiver receiver = {line,
                                tag,
                                .durable = true,
                                .cargo = transfer->cargo,
                                .confirm = confirm_attempt,
                                .arg = (void *)transfer};
    struct fault fault;
    if (transfer->topic == CALL_INPUT)
        fill_sandbox(transfer, line);
    else if (transfer->topic == CALL_INTERMEDIATE)
        take_intermediate(transfer, receiver);
    else if (receiver_run(&receiver, &fault))
        kept_drop(transfer->kept_root, job);
}
