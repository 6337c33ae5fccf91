#include "common/net/route.h"

#include <openssl/ssl.h>
#include <unistd.h>

#include "common/net/local_socket.h"
#include "common/net/tcp.h"
#include "common/net/tls.h"
#include "common/net/wire.h"
#include "common/roster.h"

struct route {
    char *socket;
    bool is_of_system_pool;

    char *address;
    char *token_path;
    struct token token;
    SSL_CTX *context;
    int64_t timeout_ms;
};

bool route_check_address(const struct named_text *address, struct error *err)
{
    return g_path_is_absolute(address->text) || endpoint_parse(address, &(struct endpoint){0}, err);
}

int route_reach(const char *address, int64_t timeout_ms, struct error *err)
{
    struct endpoint endpoint;
    int64_t patience_ms = MIN(timeout_ms, TLS_PATIENCE_MS);
    int fd = -1;
    if (g_path_is_absolute(address))
        fd = local_socket_connect(address, true, err);
    else if (endpoint_parse(&(struct named_text){(char *)"address", .text = (char *)address},
                            &endpoint, err))
        fd = tcp_connect(&endpoint, patience_ms, err);
    if (fd >= 0) {
        tcp_set_patience(fd, patience_ms);
        tcp_watch(fd, timeout_ms);
    }
    return fd;
}

static bool read_token(const struct host_settings *host, enum route_bearer bearer,
                       struct route *route, struct error *err)
{
    bool is_users = bearer == ROUTE_OF_USER &&
                    (access(host->user_token, F_OK) == 0 || access(host->host_token, R_OK) != 0);
    const char *path = is_users ? host->user_token : host->host_token;
    route->token_path = g_strdup(path);
    if (access(path, F_OK) == 0)
        return token_read(path, &route->token, err);
    return error_set(err,
                     "the negotiator at %.300s wants a token, and there is none in %s; an "
                     "administrator makes one with 'croft token create'",
                     host->negotiator.text, path);
}

struct route *route_create(const struct host_settings *host, enum route_bearer bearer,
                           struct error *err)
{
    OWNED(route) *route = g_atomic_rc_box_new0(struct route);
    if (!roster_negotiator_is_remote(host)) {
        route->socket = wire_negotiator_socket(host);
        route->is_of_system_pool = roster_pool_is_shared(host);
        return g_steal_pointer(&route);
    }
    if (!route_check_address(&host->negotiator, err) || !read_token(host, bearer, route, err))
        return NULL;
    route->address = g_strdup(host->negotiator.text);
    route->context = tls_client_context();
    route->timeout_ms = host->connection_timeout_ms;
    return g_steal_pointer(&route);
}

struct route *route_retain(const struct route *route)
{
    return g_atomic_rc_box_acquire((struct route *)route);
}

static void route_clear(void *doomed)
{
    struct route *route = doomed;
    g_free(route->socket);
    g_free(route->address);
    g_free(route->token_path);
    SSL_CTX_free(route->context);
}

void route_release(struct route *route)
{
    if (route)
        g_atomic_rc_box_release_full(route, route_clear);
}

const char *route_socket(const struct route *route)
{
    return route->socket;
}

const struct token *route_token(const struct route *route)
{
    return route->socket ? NULL : &route->token;
}

static bool exchange_greetings(const struct channel *channel, struct error *err)
{
    channel_greet(channel);
    g_autoptr(GByteArray) frame = g_byte_array_new();
    return channel_read_frame(channel, true, frame, err) &&
           frame_check_greeting(frame->data, frame->len, err);
}

static bool open_local(const struct route *route, struct channel *channel, struct error *err)
{
    struct error refusal;
    channel->fd = local_socket_connect(route->socket, true, &refusal);
    if (channel->fd < 0)
        return error_set(err, "no negotiator answers: %s (%s)",
                         route->is_of_system_pool
                             ? "start croft-master here, or set CONDOR_HOST to the negotiator's "
                               "host. For a personal pool, see 'croft up --help'"
                             : "start a pool with 'croft up DIR' and set "
                               "CROFT_CONFIG=DIR/croft_config",
                         refusal.cause);
    return exchange_greetings(channel, err) ||
           error_wrap(err, NOWHERE, "cannot talk to %s", route->socket);
}

/* A daemon may have given up the right to read the file; and it has checked whose token it bears.
 */
static struct token current_token(const struct route *route)
{
    struct token filed;
    struct error ignored;
    bool is_renewal = token_read(route->token_path, &filed, &ignored) &&
                      filed.role == route->token.role && g_str_equal(filed.name, route->token.name);
    return is_renewal ? filed : route->token;
}

static bool open_remote(const struct route *route, struct channel *channel, struct error *err)
{
    channel->fd = route_reach(route->address, route->timeout_ms, err);
    if (channel->fd < 0)
        return error_wrap(err, NOWHERE, "no negotiator answers at CONDOR_HOST");
    struct token token = current_token(route);
    channel->tls = tls_connect(route->context, channel->fd, &token, err);
    if (!channel->tls || !exchange_greetings(channel, err))
        return error_wrap(err, NOWHERE, "cannot talk to %s", route->address);
    tcp_set_patience(channel->fd, 0);
    return true;
}

bool route_open(const struct route *route, struct channel *channel, struct error *err)
{
    *channel = (struct channel){.fd = -1};
    bool opened = (route->socket ? open_local : open_remote)(route, channel, err);
    if (!opened)
        channel_close(channel);
    return opened;
}
