#include "tools/relay/relay.h"

#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/instant.h"
#include "common/net/connection.h"
#include "common/net/route.h"
#include "tools/relay/crossing.h"
#include "tools/relay/splice.h"

static const struct timeval SCAN_PAUSE = {.tv_usec = 50000}, LINGERING = {.tv_sec = 5};

struct relay {
    struct relay_setup setup;
    char *directory, *pool; /* either may be NULL */
    struct event_base *base;
    GThread *thread;
    struct event *stop; /* it owns an eventfd */
    bool is_stopping;
    struct listener *listener; /* or NULL */
    struct event *scan;        /* the same */
    GHashTable *crossings;     /* by stem */
    GHashTable *splices;
    bool is_failing;
};

/* Every node tries again every second, so only the first failure in a row is told. */
static bool note_outcome(struct relay *relay, bool succeeded, const struct error *err)
{
    if (!succeeded && !relay->is_failing)
        note(&relay->setup.notes, LOG_LEVEL_WARNING, "cannot relay: %s", err->cause);
    relay->is_failing = !succeeded;
    return succeeded;
}

static int reach_pool(struct relay *relay)
{
    struct error err;
    int fd = route_reach(relay->pool, relay->setup.timeout_ms, &err);
    if (note_outcome(relay, fd >= 0, &err))
        evutil_make_socket_nonblocking(fd);
    return fd;
}

static void on_splice_over(void *arg, struct splice *splice)
{
    const struct relay *relay = arg;
    g_hash_table_remove(relay->splices, splice);
}

static void on_port_called(void *arg, int fd, UNUSED uid_t nobody)
{
    struct relay *relay = arg;
    int pool = reach_pool(relay);
    if (pool < 0) {
        close(fd);
        return;
    }
    tcp_watch(fd, relay->setup.timeout_ms);
    g_hash_table_add(relay->splices, splice_create(relay->base, fd, pool, on_splice_over, relay));
}

static void on_crossing_over(void *arg, const char *stem)
{
    const struct relay *relay = arg;
    g_hash_table_remove(relay->crossings, stem);
    if (relay->is_stopping && g_hash_table_size(relay->crossings) == 0)
        event_base_loopbreak(relay->base);
}

/* Half of the time is left for the last beat to show, and for the news to travel on. */
static void add_crossing(struct relay *relay, const char *stem, int fd)
{
    struct crossing_setup setup = {
        .base = relay->base,
        .stem = stem,
        .is_caller = !relay->pool,
        .fd = fd,
        .silence_limit_ms = relay->setup.timeout_ms / 2,
        .over = on_crossing_over,
        .arg = relay,
    };
    g_hash_table_insert(relay->crossings, g_strdup(stem), crossing_create(&setup));
}

static void on_socket_called(void *arg, int fd, UNUSED uid_t peer)
{
    struct relay *relay = arg;
    g_autofree char *name = g_uuid_string_random();
    g_autofree char *stem = g_build_filename(relay->directory, name, NULL);
    struct error err;
    if (note_outcome(relay, crossing_lay(stem, &err), &err))
        add_crossing(relay, stem, fd);
    else
        close(fd);
}

/* To remove the files is to hang up, and the caller dials again. */
static void answer(struct relay *relay, const char *stem)
{
    int fd = crossing_was_answered(stem) ? -1 : reach_pool(relay);
    if (fd >= 0)
        add_crossing(relay, stem, fd);
    else
        crossing_remove(stem);
}

static void on_scan(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct relay *relay = arg;
    g_autoptr(GDir) listing = g_dir_open(relay->directory, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        if (!g_str_has_suffix(name, CROSSING_SUFFIX))
            continue;
        g_autofree char *stem = g_build_filename(relay->directory, name, NULL);
        *strrchr(stem, '.') = '\0';
        if (!g_hash_table_contains(relay->crossings, stem))
            answer(relay, stem);
    }
    evtimer_add(relay->scan, &SCAN_PAUSE);
}

static void on_stop(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct relay *relay = arg;
    relay->is_stopping = true;
    bool lingers = !relay->pool && g_hash_table_size(relay->crossings) > 0;
    event_base_loopexit(relay->base, lingers ? &LINGERING : NULL);
}

static struct relay *create_idle(const char *directory, const char *pool, struct relay_setup setup)
{
    struct relay *relay = g_new(struct relay, 1);
    *relay = (struct relay){
        .setup = setup,
        .directory = g_strdup(directory),
        .pool = g_strdup(pool),
        .base = event_base_new(),
        .crossings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                           (GDestroyNotify)crossing_destroy),
        .splices = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)splice_destroy, NULL),
    };
    relay->stop = event_new(relay->base, eventfd(0, EFD_CLOEXEC), EV_READ, on_stop, relay);
    event_add(relay->stop, NULL);
    return relay;
}

static void *serve(void *base)
{
    event_base_dispatch(base);
    return NULL;
}

static struct relay *set_going(struct relay *relay)
{
    relay->thread = g_thread_new("relay", serve, relay->base);
    return relay;
}

struct relay *relay_from_port(const struct endpoint *port, const char *pool,
                              struct relay_setup setup, struct error *err)
{
    int fd = tcp_listen(port, err);
    if (fd < 0)
        return NULL;
    struct relay *relay = create_idle(NULL, pool, setup);
    relay->listener = listener_adopt(relay->base, fd, on_port_called, relay);
    return set_going(relay);
}

static bool check_directory(const char *path, struct error *err)
{
    return access(path, R_OK | W_OK | X_OK) == 0 || error_errno(err, "cannot use %s", path);
}

struct relay *relay_from_directory(const char *directory, const char *pool,
                                   struct relay_setup setup, struct error *err)
{
    if (!check_directory(directory, err))
        return NULL;
    struct relay *relay = create_idle(directory, pool, setup);
    relay->scan = evtimer_new(relay->base, on_scan, relay);
    evtimer_add(relay->scan, &(struct timeval){0});
    return set_going(relay);
}

struct relay *relay_into_directory(const char *socket_path, const char *directory,
                                   struct relay_setup setup, struct error *err)
{
    if (!check_directory(directory, err))
        return NULL;
    OWNED(relay) *relay = create_idle(directory, NULL, setup);
    relay->listener = listener_create(relay->base, socket_path, on_socket_called, relay, err);
    return relay->listener ? set_going(g_steal_pointer(&relay)) : NULL;
}

void relay_allow_many_nodes(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

void relay_destroy(struct relay *relay)
{
    if (!relay)
        return;
    int stop_fd = event_get_fd(relay->stop);
    eventfd_write(stop_fd, 1);
    if (relay->thread)
        g_thread_join(relay->thread);
    g_hash_table_unref(relay->crossings);
    g_hash_table_unref(relay->splices);
    listener_destroy(relay->listener);
    g_clear_pointer(&relay->scan, event_free);
    event_free(relay->stop);
    close(stop_fd);
    event_base_free(relay->base);
    g_free(relay->directory);
    g_free(relay->pool);
    g_free(relay);
}
