#include "common/net/gate.h"

#include <openssl/ssl.h>

#include "common/instant.h"
#include "common/net/connection.h"
#include "common/net/tcp.h"
#include "common/net/tls.h"

struct gate {
    struct event_base *base;
    struct gate_handlers handlers;
    SSL_CTX *context;
    struct listener *listener;
    bool is_local;
    int64_t timeout_ms;
    GQueue strangers; /* oldest first */
    size_t stranger_limit;
};

struct stranger {
    GList place;
    struct gate *gate;
    struct channel channel; /* without TLS until something arrives */
    char *address;
    struct token token;
    struct event *ready;
    struct event *overdue;
};

static void stranger_destroy(struct stranger *stranger)
{
    g_queue_unlink(&stranger->gate->strangers, &stranger->place);
    event_free(stranger->ready);
    event_free(stranger->overdue);
    channel_close(&stranger->channel);
    g_free(stranger->address);
    g_free(stranger);
}

static void turn_away(struct stranger *stranger, const char *cause)
{
    const struct gate_handlers *handlers = &stranger->gate->handlers;
    handlers->failed(handlers->arg, stranger->address, cause);
    stranger_destroy(stranger);
}

static void let_through(struct stranger *stranger)
{
    const struct gate_handlers *handlers = &stranger->gate->handlers;
    handlers->proved(handlers->arg, stranger->channel, &stranger->token, stranger->address);
    stranger->channel = (struct channel){.fd = -1};
    stranger_destroy(stranger);
}

static void on_ready(evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct stranger *stranger = arg;
    if (!stranger->channel.tls) {
        stranger->channel.tls = SSL_new(stranger->gate->context);
        SSL_set_fd(stranger->channel.tls, fd);
    }
    struct error err;
    enum tls_progress progress = tls_accept(stranger->channel.tls, &stranger->token, &err);
    if (progress == TLS_FAILED) {
        turn_away(stranger, err.cause);
    } else if (progress == TLS_DONE) {
        let_through(stranger);
    } else {
        event_assign(stranger->ready, stranger->gate->base, fd,
                     progress == TLS_WANTS_READ ? EV_READ : EV_WRITE, on_ready, stranger);
        event_add(stranger->ready, NULL);
    }
}

static void on_overdue(UNUSED evutil_socket_t fd, UNUSED short what, void *stranger)
{
    turn_away(stranger, "it is too slow to show a token");
}

static void on_accepted(void *arg, int fd, UNUSED uid_t nobody)
{
    struct gate *gate = arg;
    if (gate->strangers.length >= gate->stranger_limit)
        turn_away(g_queue_peek_head(&gate->strangers), "too many others wait to show a token");
    tcp_watch(fd, gate->timeout_ms);
    struct stranger *stranger = g_new(struct stranger, 1);
    *stranger = (struct stranger){
        .place.data = stranger,
        .gate = gate,
        .channel.fd = fd,
        .address = gate->is_local ? g_strdup("127.0.0.1") : tcp_peer_address(fd),
        .ready = event_new(gate->base, fd, EV_READ, on_ready, stranger),
        .overdue = evtimer_new(gate->base, on_overdue, stranger),
    };
    g_queue_push_tail_link(&gate->strangers, &stranger->place);
    event_add(stranger->ready, NULL);
    struct timeval patience = timeval_of(MIN(gate->timeout_ms, TLS_PATIENCE_MS));
    evtimer_add(stranger->overdue, &patience);
}

static struct gate *create_deaf(struct event_base *base, const struct host_settings *host,
                                const struct keyring *keyring, size_t stranger_limit,
                                struct gate_handlers handlers)
{
    struct gate *gate = g_new(struct gate, 1);
    *gate = (struct gate){
        .base = base,
        .handlers = handlers,
        .context = tls_server_context(keyring),
        .timeout_ms = host->connection_timeout_ms,
        .stranger_limit = stranger_limit,
    };
    return gate;
}

struct gate *gate_create(struct event_base *base, const struct host_settings *host,
                         const struct keyring *keyring, size_t stranger_limit,
                         struct gate_handlers handlers, struct error *err)
{
    struct endpoint endpoint;
    if (!endpoint_parse(&host->listen, &endpoint, err))
        return NULL;
    int fd = tcp_listen(&endpoint, err);
    if (fd < 0) {
        error_wrap(err, host->listen.origin, "NEGOTIATOR_LISTEN: cannot listen");
        return NULL;
    }
    struct gate *gate = create_deaf(base, host, keyring, stranger_limit, handlers);
    gate->listener = listener_adopt(base, fd, on_accepted, gate);
    return gate;
}

char *gate_local_path(const struct host_settings *host)
{
    return g_build_filename(host->run_dir, "gate.sock", NULL);
}

struct gate *gate_create_local(struct event_base *base, const struct host_settings *host,
                               const struct keyring *keyring, size_t stranger_limit,
                               struct gate_handlers handlers, struct error *err)
{
    struct gate *gate = create_deaf(base, host, keyring, stranger_limit, handlers);
    g_autofree char *path = gate_local_path(host);
    gate->is_local = true;
    gate->listener = listener_create(base, path, on_accepted, gate, err);
    if (!gate->listener)
        g_clear_pointer(&gate, gate_destroy);
    return gate;
}

void gate_destroy(struct gate *gate)
{
    if (!gate)
        return;
    listener_destroy(gate->listener);
    while (gate->strangers.head)
        stranger_destroy(g_queue_peek_head(&gate->strangers));
    SSL_CTX_free(gate->context);
    g_free(gate);
}
