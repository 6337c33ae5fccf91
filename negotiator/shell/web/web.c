#include "negotiator/shell/web/web.h"

#include <unistd.h>

#include "common/config/text.h"
#include "common/host.h"
#include "common/net/tcp.h"
#include "negotiator/shell/web/routes.h"

enum {
    TURN_US = 2000,
    REST_PER_WORK = 3,    /* so turns take at most a quarter of the time */
    LIFE_PER_WORK = 19,   /* and gathering at most a twentieth */
    LEAST_LIFE_MS = 1000, /* of an overview */
    RECHECK_US = 50000,

    /* A request that has waited so long for a new overview makes do with one that stale. */
    PATIENCE_MS = 5000,
    TOLERABLE_AGE_MS = 300000,
};

struct web {
    struct web_setup setup;
    struct endpoint endpoint; /* empty while it is off */
    struct http *http;        /* NULL likewise */
    struct event *turn;
    int64_t rested_us;

    struct overview *overview; /* or NULL */
    int64_t fresh_until_ms;
    struct tour *tour; /* for the next one; or NULL */
    int64_t tour_work_us;
};

/* Turns */

static void plan_turn(struct web *web)
{
    bool has_work = web->tour || http_waiting(web->http)->length > 0;
    int64_t left_us = MAX(web->rested_us - g_get_monotonic_time(), 0);
    if (has_work && !evtimer_pending(web->turn, NULL))
        evtimer_add(web->turn,
                    (&(struct timeval){left_us / G_USEC_PER_SEC, left_us % G_USEC_PER_SEC}));
}

/* False if the request must wait. */
static bool try_answer(const struct web *web, struct http_request *request)
{
    int64_t now_ms = monotonic_ms();
    bool has_waited = now_ms - request->since_ms >= PATIENCE_MS;
    struct offer offer = {
        .overview = now_ms - web->fresh_until_ms < TOLERABLE_AGE_MS ? web->overview : NULL,
        .is_best = has_waited || request->since_ms < web->fresh_until_ms,
    };
    return routes_answer(request, offer);
}

/* True if it has passed over one that wants a new overview. */
static bool answer_one(const struct web *web)
{
    bool is_wanted = false;
    for (const GList *link = http_waiting(web->http)->head; link && !try_answer(web, link->data);
         link = link->next)
        is_wanted = true;
    return is_wanted;
}

static void gather(struct web *web)
{
    int64_t began_us = g_get_monotonic_time();
    if (!web->tour) {
        web->tour = tour_create(*web->setup.core);
        web->tour_work_us = 0;
    }
    struct overview *overview = NULL;
    do
        overview = tour_step(web->tour, daemon_now_ms());
    while (!overview && g_get_monotonic_time() < began_us + TURN_US);
    web->setup.finish_step(web->setup.arg);
    web->tour_work_us += g_get_monotonic_time() - began_us;
    if (!overview)
        return;
    g_clear_pointer(&web->tour, tour_destroy);
    overview_destroy(web->overview);
    web->overview = overview;
    web->fresh_until_ms =
        monotonic_ms() +
        MAX(LIFE_PER_WORK * web->tour_work_us / G_TIME_SPAN_MILLISECOND, LEAST_LIFE_MS);
}

/* A turn that answers also gathers, or a stream of requests could keep a tour from ever ending. */
static void on_turn(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct web *web = arg;
    int64_t began_us = g_get_monotonic_time();
    bool is_wanted = answer_one(web);
    bool is_whole = web->setup.is_whole(web->setup.arg);
    if (is_whole && (web->tour || is_wanted))
        gather(web);
    int64_t ended_us = g_get_monotonic_time();
    web->rested_us = ended_us + REST_PER_WORK * (ended_us - began_us) + (is_whole ? 0 : RECHECK_US);
    plan_turn(web);
}

static void on_asked(void *web)
{
    plan_turn(web);
}

/* Listening */

static bool is_our_name(void *arg, const char *host)
{
    const struct settings *settings = ((const struct web *)arg)->setup.daemon->settings;
    g_autofree char *names = g_strjoin(" ", "localhost", settings->host.full_hostname,
                                       settings->web.address, settings->web.aliases, NULL);
    g_auto(GStrv) each = g_strsplit_set(names, " \t,", -1);
    return *host && text_is_among(host, (const char **)each);
}

static int listen_at(const struct endpoint *endpoint, struct error *err)
{
    int fd = tcp_listen(endpoint, err);
    if (fd < 0)
        error_wrap(err, NOWHERE, "cannot serve the live view at WEB_ADDRESS and WEB_PORT");
    return fd;
}

static bool follow_settings(struct web *web, struct error *err)
{
    const struct daemon *daemon = web->setup.daemon;
    struct endpoint wanted = endpoint_of_web(&daemon->settings->web);
    if (memcmp(&wanted, &web->endpoint, sizeof wanted) == 0)
        return true;
    g_clear_pointer(&web->http, http_destroy);
    evtimer_del(web->turn);
    web->endpoint = (struct endpoint){0};
    if (!*wanted.port)
        return true;
    int fd = listen_at(&wanted, err);
    if (fd < 0)
        return false;
    web->endpoint = wanted;
    web->http = http_create(daemon->base, fd, (struct http_handlers){on_asked, is_our_name, web});
    note(&daemon->notes, LOG_LEVEL_INFO, "the live view is at port %s of %s", wanted.port,
         wanted.host);
    return true;
}

bool web_check(const struct web *web, const struct settings *proposed, struct error *err)
{
    struct endpoint wanted = endpoint_of_web(&proposed->web);
    if (!*wanted.port)
        return true;
    if (g_str_equal(wanted.port, web->endpoint.port))
        g_strlcpy(wanted.port, "0", sizeof wanted.port); /* ours is taken, by us */
    int fd = listen_at(&wanted, err);
    return fd >= 0 && close(fd) == 0;
}

void web_renew(struct web *web)
{
    g_clear_pointer(&web->tour, tour_destroy);
    web->fresh_until_ms = MIN(web->fresh_until_ms, monotonic_ms());
    struct error err;
    if (!follow_settings(web, &err))
        note(&web->setup.daemon->notes, LOG_LEVEL_ERROR, "%s", err.cause);
}

struct web *web_create(struct web_setup setup, struct error *err)
{
    struct web *web = g_new(struct web, 1);
    *web = (struct web){setup, .turn = evtimer_new(setup.daemon->base, on_turn, web)};
    if (!follow_settings(web, err))
        g_clear_pointer(&web, web_destroy);
    return web;
}

void web_destroy(struct web *web)
{
    if (!web)
        return;
    http_destroy(web->http);
    event_free(web->turn);
    tour_destroy(web->tour);
    overview_destroy(web->overview);
    g_free(web);
}
