#include "startd/pilot/counter.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/config/text.h"
#include "common/daemon/daemon.h"
#include "common/descriptor.h"
#include "common/net/local_socket.h"
#include "startd/pilot/yield.h"

#define SOCKET_NAME ".ranges.sock"

enum {
    LINE_LIMIT_BYTES = 1 << 16,
    REASON_BYTES = 1000,
};

struct counter {
    const struct order *order;
    struct uplink *uplink;
    struct event_base *base;
    int socket;
    struct event *arrival;
    GPtrArray *clients;  /* bufferevents */
    GQueue asking;       /* a client for each `ready` that awaits its answer */
    GHashTable *in_hand; /* struct range without a file, by its first unit */
    bool has_stopped;
    int64_t stop_by_ms;
    char *complaint;
};

void counter_stop(struct counter *counter)
{
    counter->has_stopped = true;
    for (struct bufferevent *client; (client = g_queue_pop_head(&counter->asking));)
        evbuffer_add_printf(bufferevent_get_output(client), "stop\n");
}

static void hand_out(struct counter *counter, struct range range)
{
    struct bufferevent *client = g_queue_pop_head(&counter->asking);
    if (!client) {
        uplink_report(counter->uplink,
                      (struct result){RESULT_UNTOUCHED, range.first, .count = range.count});
        return;
    }
    evbuffer_add_printf(bufferevent_get_output(client),
                        "range %" PRId64 " %" PRId64 " %" PRId64 "%s%s\n", range.first,
                        range.skip + 1, range.skip + range.count, *range.file ? " " : "",
                        g_strdelimit(range.file, "\n", '?'));
    range.file = NULL;
    g_hash_table_add(counter->in_hand, g_memdup2(&range, sizeof range));
}

static void hear_startd(void *arg, struct ranges_message *answer)
{
    struct counter *counter = arg;
    counter->stop_by_ms = answer->stop_by_ms;
    if (daemon_now_ms() >= counter->stop_by_ms)
        counter_stop(counter);
    for (guint i = 0; i < answer->ranges->len; i++)
        hand_out(counter, g_array_index(answer->ranges, struct range, i));
    if (answer->is_exhausted)
        counter_stop(counter);
}

/* Lines */

static void take_ready(struct counter *counter, struct bufferevent *client)
{
    g_queue_push_tail(&counter->asking, client);
    if (counter->has_stopped || daemon_now_ms() >= counter->stop_by_ms)
        counter_stop(counter);
    else
        uplink_want_range(counter->uplink);
}

/* `text` is an ID and the rest of the line. False if no range in hand has that ID. */
static bool take_report(struct counter *counter, bool is_done, const char *text)
{
    char *end = NULL;
    int64_t first = g_ascii_strtoll(text, &end, 10);
    const struct range *range = g_hash_table_lookup(counter->in_hand, &first);
    if (!range || end == text || (*end && !g_ascii_isspace(*end)))
        return false;
    const char *rest = text_skip_blanks(end);
    struct result result = {RESULT_DONE, first, range->count, .outputs = output_array_create()};
    struct error err;
    if (!is_done)
        result.complaint = g_strndup(*rest ? rest : "the payload gave no reason", REASON_BYTES);
    else if (*rest && !yield_range(counter->order, first, rest, result.outputs, &err))
        result.complaint = g_strdup(err.cause);
    result.kind = result.complaint ? RESULT_FAILED : RESULT_DONE;
    uplink_report(counter->uplink, result);
    g_hash_table_remove(counter->in_hand, &first);
    return true;
}

/* A payload that speaks nonsense is told to stop, or it could wait for ever for an answer. */
static void complain(struct counter *counter, struct bufferevent *client, const char *line)
{
    if (!counter->complaint)
        counter->complaint = g_strdup_printf(
            "the payload said \"%.200s\", and not ready, or done or failed with a range in hand",
            line);
    g_queue_push_tail(&counter->asking, client);
    counter_stop(counter);
}

static void take_line(struct counter *counter, struct bufferevent *client, const char *line)
{
    const char *done = text_after_word(line, "done"), *failed = text_after_word(line, "failed");
    if (text_same(line, "ready"))
        take_ready(counter, client);
    else if (*line && !((done || failed) && take_report(counter, done, done ? done : failed)))
        complain(counter, client, line);
}

static void on_input(struct bufferevent *client, void *arg)
{
    struct evbuffer *input = bufferevent_get_input(client);
    for (char *line; (line = evbuffer_readln(input, NULL, EVBUFFER_EOL_CRLF)); free(line))
        take_line(arg, client, g_strstrip(line));
    if (evbuffer_get_length(input) > LINE_LIMIT_BYTES) {
        evbuffer_drain(input, SIZE_MAX);
        complain(arg, client, "(a line without end)");
    }
}

/* Clients */

static void read_rest(struct counter *counter, struct bufferevent *client)
{
    struct evbuffer *input = bufferevent_get_input(client);
    evbuffer_unfreeze(input, false);
    while (evbuffer_read(input, bufferevent_getfd(client), -1) > 0)
        on_input(client, counter);
}

/* One that has only finished writing, as `echo ready | nc -U` does, still gets its answer. */
static void on_end(struct bufferevent *client, short what, void *arg)
{
    struct counter *counter = arg;
    bool is_owed = g_queue_find(&counter->asking, client) ||
                   evbuffer_get_length(bufferevent_get_output(client)) > 0;
    if ((what & BEV_EVENT_EOF) && is_owed)
        return;
    read_rest(counter, client);
    g_queue_remove_all(&counter->asking, client);
    g_ptr_array_remove_fast(counter->clients, client);
}

static void on_written(struct bufferevent *client, void *arg)
{
    if (!(bufferevent_get_enabled(client) & EV_READ))
        on_end(client, BEV_EVENT_EOF, arg);
}

static void add_client(struct counter *counter, int fd)
{
    evutil_make_socket_nonblocking(fd);
    struct bufferevent *client = bufferevent_socket_new(counter->base, fd, BEV_OPT_CLOSE_ON_FREE);
    bufferevent_setcb(client, on_input, on_written, on_end, counter);
    bufferevent_enable(client, EV_READ);
    g_ptr_array_add(counter->clients, client);
}

static void on_arrival(evutil_socket_t socket, UNUSED short what, void *counter)
{
    for (int fd; (fd = accept4(socket, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
        add_client(counter, fd);
}

void counter_drain(struct counter *counter)
{
    counter_stop(counter);
    on_arrival(counter->socket, 0, counter);
    for (guint i = 0; i < counter->clients->len; i++)
        read_rest(counter, counter->clients->pdata[i]);
    g_ptr_array_set_size(counter->clients, 0);
    event_del(counter->arrival);
}

const char *counter_complaint(const struct counter *counter)
{
    return counter->complaint;
}

/* A path that is too long for a socket's address is given from the scratch directory. */
static void announce(char ***environment)
{
    g_autofree char *path = g_canonicalize_filename(SOCKET_NAME, NULL);
    bool fits = strlen(path) < sizeof((struct sockaddr_un *)NULL)->sun_path;
    *environment =
        g_environ_setenv(*environment, "CROFT_RANGES_SOCKET", fits ? path : SOCKET_NAME, true);
}

struct counter *counter_create(struct event_base *base, const struct order *order,
                               struct uplink *uplink, char ***environment, int *inherited,
                               struct error *err)
{
    int ends[2];
    int socket = local_socket_listen(SOCKET_NAME, err);
    if (socket < 0)
        return NULL;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        error_errno(err, "cannot make the payload's socket");
        close(socket);
        return NULL;
    }
    struct counter *counter = g_new(struct counter, 1);
    *counter = (struct counter){
        order,
        uplink,
        base,
        socket,
        event_new(base, socket, EV_READ | EV_PERSIST, on_arrival, counter),
        g_ptr_array_new_with_free_func((GDestroyNotify)bufferevent_free),
        .in_hand = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .stop_by_ms = NEVER,
    };
    event_add(counter->arrival, NULL);
    add_client(counter, ends[0]);
    *inherited = ends[1];
    announce(environment);
    uplink_listen(uplink, (struct uplink_listener){hear_startd, counter});
    return counter;
}

void counter_destroy(struct counter *counter)
{
    if (!counter)
        return;
    uplink_listen(counter->uplink, (struct uplink_listener){0});
    event_free(counter->arrival);
    close(counter->socket);
    g_queue_clear(&counter->asking);
    g_ptr_array_unref(counter->clients);
    g_hash_table_unref(counter->in_hand);
    g_free(counter->complaint);
    g_free(counter);
}
