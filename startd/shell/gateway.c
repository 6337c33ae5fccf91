#include "startd/shell/gateway.h"

#include <sys/stat.h>
#include <unistd.h>

#include "startd/keeper/protocol.h"

/* Well below MAX_CONNECTIONS_PER_USER, so that the startd's own link always finds room. A porter
 * that is turned away calls again. */
enum {
    PASSAGES_LIMIT = 48,
    PASSAGES_PER_USER = 16,
};

enum {
    REQUEST_LIMIT_BYTES = 256
};

struct gateway {
    struct daemon *daemon;
    struct wire wire;
    struct listener *listener;
    GPtrArray *passages;
};

/* It lasts until both sides are gone. */
struct passage {
    struct gateway *gateway;
    uid_t uid;
    struct connection *porter; /* or NULL */
    struct link *negotiator;   /* NULL before the request, and after the end */
    struct message request;
    bool is_through;
};

char *gateway_path(const struct host_settings *host)
{
    g_autofree char *path = g_build_filename(host->run_dir, "gateway.sock", NULL);
    return g_canonicalize_filename(path, NULL);
}

static void passage_destroy(void *doomed)
{
    struct passage *passage = doomed;
    connection_destroy(passage->porter);
    link_destroy(passage->negotiator);
    message_clear(&passage->request);
    g_free(passage);
}

static void close_passage(struct passage *passage)
{
    g_ptr_array_remove_fast(passage->gateway->passages, passage);
}

static void on_negotiator_up(void *arg)
{
    struct passage *passage = arg;
    link_send_message(passage->negotiator, &passage->gateway->wire, &passage->request);
}

static void on_negotiator_frame(void *arg, const uint8_t *bytes, size_t length)
{
    struct passage *passage = arg;
    AUTO_MESSAGE reply = {0};
    if (!link_decode(passage->negotiator, &passage->gateway->wire, bytes, length, &reply))
        return;
    connection_send(passage->porter, bytes, length);
    passage->is_through = reply.kind == MESSAGE_CALL && reply.call.step == CALL_GO;
    if (passage->is_through)
        connection_splice(passage->porter, link_connection(passage->negotiator));
}

static void on_negotiator_down(void *arg, UNUSED const char *cause)
{
    struct passage *passage = arg;
    g_clear_pointer(&passage->negotiator, link_destroy);
    if (passage->porter)
        connection_finish(passage->porter);
    else
        close_passage(passage);
}

/* The keeper gave the scratch directory to whoever it ran the job as. */
static bool may_call(const struct passage *passage, struct claim_id id)
{
    const struct daemon *daemon = passage->gateway->daemon;
    g_autofree char *scratch_dir = keeper_scratch_path(&daemon->settings->host, id);
    struct stat status;
    if (lstat(scratch_dir, &status) != 0)
        return false;
    if (status.st_uid != passage->uid)
        note(&daemon->notes, LOG_LEVEL_DEBUG, "turned away uid %u, which does not run job %d.%d",
             passage->uid, id.job.cluster, id.job.proc);
    return status.st_uid == passage->uid;
}

static bool is_porters(const struct message *message)
{
    const struct call_message *call = &message->call;
    return message->kind == MESSAGE_CALL && !call->cargo &&
           (call->step == CALL_ANSWER ? call_is_for_machine(call)
                                      : call->step == CALL_ASK && call->topic != CALL_TAIL);
}

static void on_porter_frame(void *arg, const uint8_t *bytes, size_t length)
{
    struct passage *passage = arg;
    struct gateway *gateway = passage->gateway;
    struct error err;
    if (passage->request.kind == MESSAGE_CALL || length > REQUEST_LIMIT_BYTES ||
        !wire_decode(&gateway->wire, bytes, length, &passage->request, &err) ||
        !is_porters(&passage->request) || !may_call(passage, passage->request.call.id)) {
        close_passage(passage);
        return;
    }
    passage->negotiator =
        daemon_link(gateway->daemon, (struct link_handlers){on_negotiator_up, on_negotiator_frame,
                                                            on_negotiator_down, passage});
}

/* Once it is through, what the porter said last has yet to leave. */
static void on_porter_closed(void *arg, UNUSED const char *cause)
{
    struct passage *passage = arg;
    g_clear_pointer(&passage->porter, connection_destroy);
    if (!passage->is_through || !passage->negotiator)
        close_passage(passage);
}

static bool has_room(const struct gateway *gateway, uid_t uid)
{
    int own = 0;
    for (size_t i = 0; i < gateway->passages->len; i++)
        own += ((const struct passage *)gateway->passages->pdata[i])->uid == uid;
    return own < PASSAGES_PER_USER && gateway->passages->len < PASSAGES_LIMIT;
}

static void on_accepted(void *arg, int fd, uid_t uid)
{
    struct gateway *gateway = arg;
    if (!has_room(gateway, uid)) {
        close(fd);
        return;
    }
    struct passage *passage = g_new(struct passage, 1);
    struct connection_handlers handlers = {on_porter_frame, on_porter_closed, passage};
    *passage = (struct passage){gateway, uid,
                                .porter = connection_adopt(gateway->daemon->base, fd, handlers)};
    connection_guard(passage->porter, gateway->daemon->settings->host.connection_timeout_ms, NULL);
    g_ptr_array_add(gateway->passages, passage);
}

struct gateway *gateway_create(struct daemon *daemon, struct error *err)
{
    OWNED(gateway) *gateway = g_new(struct gateway, 1);
    *gateway = (struct gateway){
        daemon,
        .wire = {daemon->context, resource_kinds_create()},
        .passages = g_ptr_array_new_with_free_func(passage_destroy),
    };
    const struct host_settings *host = &daemon->settings->host;
    g_autofree char *path = gateway_path(host);
    gateway->listener = listener_create(daemon->base, path, on_accepted, gateway, err);
    bool is_open = gateway->listener &&
                   (!host->account.text || listener_admit(gateway->listener, LISTENER_ANYONE, err));
    return is_open ? g_steal_pointer(&gateway) : NULL;
}

void gateway_destroy(struct gateway *gateway)
{
    if (!gateway)
        return;
    listener_destroy(gateway->listener);
    g_ptr_array_unref(gateway->passages);
    resource_kinds_destroy(gateway->wire.kinds);
    g_free(gateway);
}
