#include "negotiator/shell/web/http.h"

#include "common/host.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/listener.h>

enum {
    CONNECTION_LIMIT = 32, /* out of the descriptors that door.c leaves spare */
    REQUEST_LIMIT_BYTES = 16 << 10,
    HTTP_FORBIDDEN = 403,
};

static const struct timeval TIME_TO_ASK = {.tv_sec = 5}, TIME_TO_BE_ANSWERED = {.tv_sec = 30},
                            REST_AFTER_FAULT = {.tv_usec = 100000};

struct visit {
    struct http_request request; /* first, so that it leads to the visit */
    struct http *http;
    struct evhttp_connection *connection;
    struct evhttp_request *unanswered; /* or NULL */
    struct event *deadline;
};

struct http {
    struct event_base *base;
    struct http_handlers handlers;
    struct evhttp *server;
    struct evconnlistener *listener;
    struct bufferevent *newcomer; /* accepted, but without a visit yet; or NULL */
    struct event *usher;
    GHashTable *visits; /* by connection */
    GQueue waiting;
};

/* Connections */

static void on_closed(struct evhttp_connection *connection, void *arg)
{
    struct visit *visit = arg;
    struct http *http = visit->http;
    /* If its client has gone, libevent has cut the request loose and left it to us. */
    if (visit->unanswered && !evhttp_request_get_connection(visit->unanswered))
        evhttp_request_free(visit->unanswered);
    g_queue_remove(&http->waiting, visit);
    g_hash_table_remove(http->visits, connection);
    event_free(visit->deadline);
    g_free(visit);
    event_active(http->usher, 0, 0);
}

static void on_deadline(UNUSED evutil_socket_t fd, UNUSED short what, void *visit)
{
    evhttp_connection_free(((struct visit *)visit)->connection);
}

static void begin_visit(struct http *http, struct evhttp_connection *connection)
{
    struct visit *visit = g_new(struct visit, 1);
    *visit = (struct visit){.http = http,
                            .connection = connection,
                            .deadline = evtimer_new(http->base, on_deadline, visit)};
    evtimer_add(visit->deadline, &TIME_TO_ASK);
    evhttp_connection_set_closecb(connection, on_closed, visit);
    g_hash_table_insert(http->visits, connection, visit);
}

/* libevent 2.1 does not show a connection before its request is whole. But it has us make the
 * socket's buffer, and a moment later has made the connection the argument of that one's callbacks.
 * Nobody else is accepted meanwhile. */
static struct bufferevent *on_accepted(struct event_base *base, void *arg)
{
    struct http *http = arg;
    http->newcomer = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    bufferevent_incref(http->newcomer);
    bufferevent_setwatermark(http->newcomer, EV_READ, 0, (size_t)2 * REQUEST_LIMIT_BYTES);
    evconnlistener_disable(http->listener);
    event_active(http->usher, 0, 0);
    return http->newcomer;
}

static void usher(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct http *http = arg;
    void *connection = NULL;
    if (http->newcomer)
        bufferevent_getcb(http->newcomer, NULL, NULL, NULL, &connection);
    if (connection)
        begin_visit(http, connection);
    g_clear_pointer(&http->newcomer, bufferevent_decref);
    if (g_hash_table_size(http->visits) < CONNECTION_LIMIT)
        evconnlistener_enable(http->listener);
}

/* Out of descriptors, the socket stays readable, and the loop would spin. */
static void on_fault(struct evconnlistener *listener, UNUSED void *server)
{
    struct http *http = g_dataset_get_data(listener, "http");
    evconnlistener_disable(listener);
    evtimer_add(http->usher, &REST_AFTER_FAULT);
}

/* Requests */

void http_answer(struct http_request *request, struct http_answer answer)
{
    struct visit *visit = (struct visit *)request;
    struct evhttp_request *asked = g_steal_pointer(&visit->unanswered);
    g_queue_remove(&visit->http->waiting, visit);

    size_t length = strlen(answer.body);
    g_autofree char *length_text = g_strdup_printf("%zu", length);
    g_autofree char *policy = g_strconcat(answer.policy ? answer.policy : "default-src 'none'",
                                          "; frame-ancestors 'none'", NULL);
    const char *const headers[][2] = {
        {"Content-Type", answer.type},
        {"Content-Length", length_text},
        {"Content-Security-Policy", policy},
        {"X-Content-Type-Options", "nosniff"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Cache-Control", "no-store"},
        {"Allow", "GET, HEAD"},
        {"Connection", "close"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
        evhttp_add_header(evhttp_request_get_output_headers(asked), headers[i][0], headers[i][1]);
    if (evhttp_request_get_command(asked) != EVHTTP_REQ_HEAD)
        evbuffer_add(evhttp_request_get_output_buffer(asked), answer.body, length);
    evhttp_send_reply(asked, answer.status, NULL, NULL);
}

void http_refuse(struct http_request *request, int status, const char *cause)
{
    g_autofree char *line = g_strconcat(cause, "\n", NULL);
    http_answer(request, (struct http_answer){status, "text/plain; charset=utf-8", .body = line});
}

/* Any site can make a name of its own lead here, and its pages could then read ours. It cannot do
 * that with an address. */
static bool is_our_host(const struct http *http, const char *host)
{
    if (!host)
        return false;
    bool is_bracketed = g_str_has_prefix(host, "[") && g_str_has_suffix(host, "]");
    g_autofree char *bare = is_bracketed ? g_strndup(host + 1, strlen(host) - 2) : g_strdup(host);
    return g_hostname_is_ip_address(bare) || http->handlers.is_our_name(http->handlers.arg, host);
}

static void on_request(struct evhttp_request *asked, void *arg)
{
    struct http *http = arg;
    struct visit *visit = g_hash_table_lookup(http->visits, evhttp_request_get_connection(asked));
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(asked);
    const char *path = uri ? evhttp_uri_get_path(uri) : NULL;
    visit->unanswered = asked;
    visit->request =
        (struct http_request){path, path ? evhttp_uri_get_query(uri) : NULL, monotonic_ms()};
    evtimer_add(visit->deadline, &TIME_TO_BE_ANSWERED);

    if (!path || !(evhttp_request_get_command(asked) & (EVHTTP_REQ_GET | EVHTTP_REQ_HEAD))) {
        http_refuse(&visit->request, HTTP_BADMETHOD, "This server is read-only: use GET or HEAD.");
    } else if (!is_our_host(http, evhttp_request_get_host(asked))) {
        http_refuse(&visit->request, HTTP_FORBIDDEN,
                    "The Host header does not name this server. An administrator can add a name "
                    "to WEB_ALIASES.");
    } else {
        g_queue_push_tail(&http->waiting, visit);
        http->handlers.asked(http->handlers.arg);
    }
}

const GQueue *http_waiting(const struct http *http)
{
    return &http->waiting;
}

/* The server */

struct http *http_create(struct event_base *base, int fd, struct http_handlers handlers)
{
    struct http *http = g_new(struct http, 1);
    *http = (struct http){
        .base = base,
        .handlers = handlers,
        .server = evhttp_new(base),
        .listener = evconnlistener_new(base, NULL, NULL,
                                       LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd),
        .usher = evtimer_new(base, usher, http),
        .visits = g_hash_table_new(NULL, NULL),
    };
    event_priority_set(http->usher, 0); /* before the newcomer's request can be read */
    evhttp_set_allowed_methods(http->server, UINT16_MAX); /* it would answer 501, and not 405 */
    evhttp_set_max_headers_size(http->server, REQUEST_LIMIT_BYTES);
    evhttp_set_max_body_size(http->server, 0);
    evhttp_set_bevcb(http->server, on_accepted, http);
    evhttp_set_gencb(http->server, on_request, http);
    evhttp_bind_listener(http->server, http->listener);
    evconnlistener_set_error_cb(http->listener, on_fault);
    g_dataset_set_data(http->listener, "http", http); /* its callbacks' argument is libevent's */
    return http;
}

void http_destroy(struct http *http)
{
    if (!http)
        return;
    g_dataset_destroy(http->listener);
    evhttp_free(http->server);
    g_clear_pointer(&http->newcomer, bufferevent_decref);
    event_free(http->usher);
    g_hash_table_unref(http->visits);
    g_free(http);
}
