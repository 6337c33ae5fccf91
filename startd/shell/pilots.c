#include "startd/shell/pilots.h"

#include <sys/stat.h>
#include <unistd.h>

#include "classad/eval.h"
#include "classad/files.h"
#include "common/hook.h"
#include "common/host.h"
#include "startd/keeper/protocol.h"
#include "startd/pilot/order.h"
#include "startd/ranges/depot.h"

/* A caller that is turned away dials again. */
enum {
    STRANGERS_PER_USER = 256
};

struct pilots {
    struct daemon *daemon;
    struct wire wire;
    struct depot *depot;
    struct listener *listener;
    struct event *timer;
    GPtrArray *callers;
    struct link *negotiator; /* NULL until the machine has been announced on it */
};

struct caller {
    struct pilots *pilots;
    struct connection *connection;
    uid_t uid;
    struct claim_id id; /* its attempt is 0 until it has spoken */
};

static char *socket_path(const struct host_settings *host)
{
    g_autofree char *path = g_build_filename(host->run_dir, "pilots.sock", NULL);
    return g_canonicalize_filename(path, NULL);
}

/* Boarding */

static char *write_order(const struct claim_message *claim, const struct settings *settings)
{
    const struct classad *job = claim->job;
    const struct hook_settings *hooks = &settings->host.hooks;
    OWNED(classad) *order = classad_create(classad_context_of(job));
    for (struct classad_cursor at = {.ad = job}; classad_next(&at);)
        if (g_str_has_prefix(at.attribute.name->text, "Task"))
            classad_put(order, at.attribute);
    g_autofree char *socket = socket_path(&settings->host);
    const char *modifier =
        hook_find(hooks, "MODIFY", classad_string_of(job, "TaskExperiment", NULL));
    classad_set(order, "Owner", classad_get(job, "Owner"));
    classad_set_integer(order, "ClusterId", claim->id.job.cluster);
    classad_set_integer(order, "ProcId", claim->id.job.proc);
    classad_set_integer(order, "Attempt", claim->id.attempt);
    classad_set_string(order, "Socket", socket);
    classad_set_string(order, "Modifier", modifier ? modifier : "");
    classad_set_string(order, "RunTemplate",
                       settings->launch.run_template ? settings->launch.run_template : "");
    classad_set_integer(order, "HookTimeLimitMs", hooks->time_limit_ms);
    classad_set_integer(order, "HooksAtOnce", hooks->most_at_once);
    GString *text = g_string_new(NULL);
    classad_encode(text, order);
    return g_string_free(text, false);
}

bool pilots_board(struct launch *launch, const struct claim_message *claim,
                  const struct settings *settings)
{
    if (task_role_of(claim->job) == TASK_ROLE_COUNT)
        return false;
    struct launch_file order = {ORDER_FILE, write_order(claim, settings)};
    g_array_append_val(launch->files, order);
    g_autofree char *pilot = host_program_path("pilot");
    launch_prefix(launch, (const char *[]){pilot, NULL});
    return true;
}

/* The depot's letters */

static struct caller *caller_for(const struct pilots *pilots, struct claim_id id)
{
    for (guint i = 0; i < pilots->callers->len; i++)
        if (claim_id_equal(((struct caller *)pilots->callers->pdata[i])->id, id))
            return pilots->callers->pdata[i];
    return NULL;
}

static void send_to(const struct caller *caller, const struct message *message)
{
    g_autoptr(GBytes) frame = wire_encode(&caller->pilots->wire, message);
    connection_send(caller->connection, g_bytes_get_data(frame, NULL), g_bytes_get_size(frame));
}

static void deliver(struct pilots *pilots)
{
    GArray *outbox = depot_outbox(pilots->depot);
    for (guint i = 0; i < outbox->len; i++) {
        const struct depot_letter *letter = &g_array_index(outbox, struct depot_letter, i);
        const struct caller *caller =
            letter->is_for_pilot ? caller_for(pilots, letter->message.ranges.id) : NULL;
        if (caller)
            send_to(caller, &letter->message);
        else if (!letter->is_for_pilot)
            link_send_message(pilots->negotiator, &pilots->wire, &letter->message);
    }
    g_array_set_size(outbox, 0);
    daemon_wake_at(pilots->timer, depot_due_ms(pilots->depot));
}

static void on_timer(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct pilots *pilots = arg;
    depot_work(pilots->depot, daemon_now_ms());
    deliver(pilots);
}

void pilots_send_around(struct pilots *pilots, struct link *negotiator, const struct wire *wire,
                        const struct message *message)
{
    if (message->kind == MESSAGE_ENDED) {
        depot_claim_ended(pilots->depot, message->ended.id);
        deliver(pilots);
    }
    link_send_message(negotiator, wire, message);
    if (message->kind == MESSAGE_MACHINE) {
        pilots->negotiator = negotiator;
        depot_set_interval(pilots->depot, pilots->daemon->settings->startd.report_interval_ms);
        depot_connected(pilots->depot, daemon_now_ms());
        deliver(pilots);
    }
}

void pilots_receive(struct pilots *pilots, struct ranges_message *answer)
{
    depot_hear_negotiator(pilots->depot, answer, daemon_now_ms());
    deliver(pilots);
}

void pilots_disconnected(struct pilots *pilots)
{
    pilots->negotiator = NULL;
    depot_disconnected(pilots->depot);
}

/* Callers */

static void caller_destroy(void *doomed)
{
    struct caller *caller = doomed;
    connection_destroy(caller->connection);
    g_free(caller);
}

static void hang_up(struct caller *caller)
{
    depot_pilot_left(caller->pilots->depot, caller->id);
    g_ptr_array_remove_fast(caller->pilots->callers, caller);
}

/* The keeper gave the scratch directory to whoever it ran the job as. */
static bool may_speak_for(struct caller *caller, struct claim_id id)
{
    if (caller->id.attempt)
        return claim_id_equal(caller->id, id);
    g_autofree char *scratch_dir = keeper_scratch_path(&caller->pilots->daemon->settings->host, id);
    struct stat status;
    if (lstat(scratch_dir, &status) != 0 || status.st_uid != caller->uid)
        return false;
    struct caller *former = caller_for(caller->pilots, id);
    if (former)
        hang_up(former);
    caller->id = id;
    return true;
}

static void on_frame(void *arg, const uint8_t *bytes, size_t length)
{
    struct caller *caller = arg;
    struct pilots *pilots = caller->pilots;
    AUTO_MESSAGE message = {0};
    struct error err;
    if (length > ORDER_MESSAGE_BYTES ||
        !wire_decode(&pilots->wire, bytes, length, &message, &err) ||
        message.kind != MESSAGE_RANGES || !may_speak_for(caller, message.ranges.id) ||
        !depot_hear_pilot(pilots->depot, &message.ranges, daemon_now_ms()))
        hang_up(caller);
    deliver(pilots);
}

static void on_closed(void *caller, UNUSED const char *cause)
{
    hang_up(caller);
}

static void on_accepted(void *arg, int fd, uid_t uid)
{
    struct pilots *pilots = arg;
    int strangers = 0;
    for (guint i = 0; i < pilots->callers->len; i++) {
        const struct caller *other = pilots->callers->pdata[i];
        strangers += other->uid == uid && other->id.attempt == 0;
    }
    if (strangers >= STRANGERS_PER_USER) {
        close(fd);
        return;
    }
    struct caller *caller = g_new(struct caller, 1);
    struct connection_handlers handlers = {on_frame, on_closed, caller};
    *caller =
        (struct caller){pilots, connection_adopt(pilots->daemon->base, fd, handlers), .uid = uid};
    connection_guard(caller->connection, pilots->daemon->settings->host.connection_timeout_ms,
                     NULL);
    g_ptr_array_add(pilots->callers, caller);
}

struct pilots *pilots_create(struct daemon *daemon, struct error *err)
{
    OWNED(pilots) *pilots = g_new(struct pilots, 1);
    *pilots = (struct pilots){
        daemon,
        {daemon->context, resource_kinds_create()},
        depot_create(daemon->settings->startd.report_interval_ms),
        .timer = evtimer_new(daemon->base, on_timer, pilots),
        .callers = g_ptr_array_new_with_free_func(caller_destroy),
    };
    const struct host_settings *host = &daemon->settings->host;
    g_autofree char *path = socket_path(host);
    pilots->listener = listener_create(daemon->base, path, on_accepted, pilots, err);
    bool is_open = pilots->listener &&
                   (!host->account.text || listener_admit(pilots->listener, LISTENER_ANYONE, err));
    return is_open ? g_steal_pointer(&pilots) : NULL;
}

void pilots_destroy(struct pilots *pilots)
{
    if (!pilots)
        return;
    listener_destroy(pilots->listener);
    g_ptr_array_unref(pilots->callers);
    event_free(pilots->timer);
    depot_destroy(pilots->depot);
    resource_kinds_destroy(pilots->wire.kinds);
    g_free(pilots);
}
