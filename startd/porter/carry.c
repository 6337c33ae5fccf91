#include "startd/porter/carry.h"

#include "common/descriptor.h"
#include "common/transfer/receiver.h"
#include "common/transfer/sender.h"
#include "startd/porter/inventory.h"

/* What an earlier run left comes after the inventory, since it is output too. */
bool carry_in(void *arg, const struct channel *line, struct fault *fault)
{
    const struct carry *carry = arg;
    *carry->tally_bytes = 0;
    struct receiver receiver = {line, "in", .tally_bytes = carry->tally_bytes,
                                .directory = carry->sandbox};
    return receiver_run(&receiver, fault) &&
           (carry->cargo->outputs || inventory_take(carry->inventory, fault)) &&
           receiver_run(&receiver, fault);
}

/* The other files are sent after a fault, since they may be what explains it. */
struct round {
    struct sender sender;
    bool failed;
    struct fault first;
};

static void blame(struct round *round, const struct fault *fault)
{
    if (!round->failed || fault->number == 0)
        round->first = *fault;
    round->failed = true;
}

static void send_one(struct round *round, const char *name, bool is_file, int excused)
{
    struct fault fault;
    if (!sender_add(&round->sender, (struct consignment){name, name, .is_file = is_file}, &fault) &&
        (!excused || fault.number != excused))
        blame(round, &fault);
}

/* Jobs often link to data elsewhere on the machine, and nobody has asked for that. */
static void send_changes(struct round *round, const char *inventory)
{
    struct fault fault;
    g_autoptr(GPtrArray) names = inventory_changes(inventory, &fault);
    if (!names)
        blame(round, &fault);
    for (size_t i = 0; names && i < names->len; i++)
        if (!g_str_equal(names->pdata[i], CARGO_OUTPUT_NAME) &&
            !g_str_equal(names->pdata[i], CARGO_ERROR_NAME) && cargo_name_is_plain(names->pdata[i]))
            send_one(round, names->pdata[i], true, EXDEV);
}

bool carry_out(void *arg, const struct channel *line, struct fault *fault)
{
    const struct carry *carry = arg;
    const struct cargo *cargo = carry->cargo;
    AUTO_FD sandbox = open(".", O_PATH | O_CLOEXEC);
    if (sandbox < 0)
        return fault_set(fault, errno, "cannot open the sandbox");
    *carry->tally_bytes = 0;
    struct round round = {.sender = {line, sandbox, carry->tally_bytes}};
    if (cargo->output && carry->load != LOAD_INTERMEDIATE)
        send_one(&round, CARGO_OUTPUT_NAME, true, 0);
    if (cargo->error && carry->load != LOAD_INTERMEDIATE)
        send_one(&round, CARGO_ERROR_NAME, true, 0);
    if (!cargo->outputs && carry->load != LOAD_STREAMS)
        send_changes(&round, carry->inventory);
    for (char **name = cargo->outputs; name && *name && carry->load != LOAD_STREAMS; name++)
        send_one(&round, *name, false, carry->load == LOAD_INTERMEDIATE ? ENOENT : 0);
    return sender_finish(&round.sender, round.failed ? &round.first : NULL, fault);
}
