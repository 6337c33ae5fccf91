#include "negotiator/shell/reserve.h"

#include <inttypes.h>

#include "common/disk.h"
#include "negotiator/core/requests.h"

enum {
    MIB = 1 << 20,
    PAGE_SLACK = 2,       /* pages may be only half full */
    DATA_FILE_BYTES = 512 /* a generous guess, with its entries in the indexes */
};

struct reserve {
    struct reserve_setup setup;
    char *stall;          /* why commits fail, or NULL */
    bool is_reached;      /* as the log has it */
    GHashTable *harvests; /* the set of those that wait: a machine sends one at a time */
    struct event *recheck;
};

struct harvest {
    peer_id from; /* first, to serve as a key */
    struct message message;
};

static void harvest_destroy(void *doomed)
{
    struct harvest *harvest = doomed;
    message_clear(&harvest->message);
    g_free(harvest);
}

static int64_t reserved_mib(const struct reserve *reserve)
{
    return reserve->setup.daemon->settings->storage.reserved_mib;
}

static void recheck_soon(const struct reserve *reserve)
{
    if (!evtimer_pending(reserve->recheck, NULL))
        daemon_wake_at(reserve->recheck, daemon_now_ms() + DISK_RETRY_MS);
}

/* The room beyond the reserve, which may be negative. The log hears when that changes sign. */
static int64_t spare_bytes(struct reserve *reserve, struct store_usage *usage)
{
    const struct notes *notes = &reserve->setup.daemon->notes;
    struct error err;
    if (!lmdb_store_measure(reserve->setup.store, usage, &err))
        note(notes, LOG_LEVEL_ERROR, "%s", err.cause);
    int64_t spare = usage->room_bytes - reserved_mib(reserve) * MIB;
    if (spare < 0 && !reserve->is_reached)
        note(notes, LOG_LEVEL_WARNING,
             "the disk of SPOOL is down to SPOOL_RESERVED_DISK: no new jobs or files are taken");
    if (spare >= 0 && reserve->is_reached)
        note(notes, LOG_LEVEL_INFO, "the disk of SPOOL has room again");
    reserve->is_reached = spare < 0;
    if (reserve->is_reached)
        recheck_soon(reserve);
    return spare;
}

static int64_t harvest_bytes(const struct message *message)
{
    return (int64_t)message->harvest.files->len * DATA_FILE_BYTES;
}

/* Those that are let go take their room only later, so it is counted off here. */
static void on_recheck(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct reserve *reserve = arg;
    const struct reserve_setup *setup = &reserve->setup;
    int64_t spare = spare_bytes(reserve, &(struct store_usage){0});
    GHashTableIter at;
    g_hash_table_iter_init(&at, reserve->harvests);
    for (struct harvest *harvest; g_hash_table_iter_next(&at, (void **)&harvest, NULL);) {
        if (reserve->stall || harvest_bytes(&harvest->message) > spare) {
            recheck_soon(reserve);
            return;
        }
        spare -= harvest_bytes(&harvest->message);
        if (requests_peer_is_machine(*setup->core, harvest->from))
            setup->deliver(setup->arg, harvest->from, &harvest->message);
        g_hash_table_iter_remove(&at);
    }
}

/* To refuse it, or to put it off, would hold up the results that come on the same connection. */
static bool admit_harvest(struct reserve *reserve, peer_id from, struct message *message)
{
    if (!reserve->stall && harvest_bytes(message) <= spare_bytes(reserve, &(struct store_usage){0}))
        return true;
    struct harvest *harvest = g_new(struct harvest, 1);
    *harvest = (struct harvest){from, *message};
    memset(message, 0, sizeof *message);
    g_hash_table_add(reserve->harvests, harvest);
    recheck_soon(reserve);
    return false;
}

/* An import is written aside as it comes, and its merge may take as much again. */
static int64_t needed_bytes(const struct reserve *reserve, const struct store_usage *usage,
                            peer_id from, const struct message *message)
{
    if (message->kind == MESSAGE_TASK)
        return (int64_t)message->task.files->len * DATA_FILE_BYTES;
    if (message->kind != MESSAGE_IMPORT)
        return PAGE_SLACK * requests_submitted_bytes(*reserve->setup.core, from);
    return usage->tables[STORE_STAGED].bytes +
           (int64_t)message->import.files->len * DATA_FILE_BYTES;
}

static bool check_room(struct reserve *reserve, peer_id from, const struct message *message,
                       struct error *err)
{
    struct store_usage usage;
    int64_t spare = spare_bytes(reserve, &usage);
    int64_t needed = needed_bytes(reserve, &usage, from, message);
    if (needed <= spare)
        return true;
    const char *what = message->kind == MESSAGE_IMPORT ? "import"
                       : message->kind == MESSAGE_ACT  ? "edit"
                                                       : "submission";
    g_autofree char *size =
        spare > 0 ? g_strdup_printf(", which needs %.1f MiB or more", (double)needed / MIB) : NULL;
    return error_set(err,
                     "the negotiator's disk is too full for this %s%s: it has %.1f MiB free, and "
                     "keeps %" PRId64 " MiB (SPOOL_RESERVED_DISK) for the jobs that it has",
                     what, size ? size : "", (double)usage.room_bytes / MIB, reserved_mib(reserve));
}

static bool check_request(struct reserve *reserve, peer_id from, const struct message *message,
                          struct error *err)
{
    switch (message->kind) {
    case MESSAGE_NEW_CLUSTER:
    case MESSAGE_JOBS:
    case MESSAGE_COMMIT:
    case MESSAGE_IMPORT:
        return reserve_check_writable(reserve, err) && check_room(reserve, from, message, err);
    case MESSAGE_ACT:
        return reserve_check_writable(reserve, err) &&
               (message->act.action != ACTION_EDIT || check_room(reserve, from, message, err));
    case MESSAGE_TASK:
        return reserve_check_writable(reserve, err) &&
               (message->task.verb != TASK_SUBMIT || check_room(reserve, from, message, err));
    case MESSAGE_QUERY:
    case MESSAGE_ADJUST:
    case MESSAGE_DRAIN:
    case MESSAGE_UNLIST:
        return reserve_check_writable(reserve, err);
    case MESSAGE_RECONFIG:
        return message->reconfig.step != RECONFIG_ASK || reserve_check_writable(reserve, err);
    default:
        return true;
    }
}

bool reserve_admits(struct reserve *reserve, peer_id from, struct message *message)
{
    if (requests_peer_is_machine(*reserve->setup.core, from))
        return message->kind != MESSAGE_HARVEST || admit_harvest(reserve, from, message);
    struct error err;
    if (check_request(reserve, from, message, &err))
        return true;
    peers_turn_away(reserve->setup.peers, from, err.cause);
    return false;
}

void reserve_peer_left(struct reserve *reserve, peer_id peer)
{
    g_hash_table_remove(reserve->harvests, &peer);
}

void reserve_notice_commit(struct reserve *reserve, const struct error *stall)
{
    const struct notes *notes = &reserve->setup.daemon->notes;
    if (stall && !reserve->stall) {
        reserve->stall = error_text(stall);
        note(notes, LOG_LEVEL_ERROR, "%s; the pool waits until there is room", reserve->stall);
    } else if (!stall && reserve->stall) {
        g_clear_pointer(&reserve->stall, g_free);
        note(notes, LOG_LEVEL_INFO, "the queue is written again");
    }
}

bool reserve_check_writable(const struct reserve *reserve, struct error *err)
{
    return !reserve->stall ||
           error_set(err, "the negotiator waits for room on its disk: %s", reserve->stall);
}

struct reserve *reserve_create(struct reserve_setup setup)
{
    struct reserve *reserve = g_new(struct reserve, 1);
    *reserve = (struct reserve){
        .setup = setup,
        .harvests = g_hash_table_new_full(g_int64_hash, g_int64_equal, harvest_destroy, NULL),
        .recheck = evtimer_new(setup.daemon->base, on_recheck, reserve),
    };
    return reserve;
}

void reserve_destroy(struct reserve *reserve)
{
    if (!reserve)
        return;
    event_free(reserve->recheck);
    g_hash_table_unref(reserve->harvests);
    g_free(reserve->stall);
    g_free(reserve);
}
