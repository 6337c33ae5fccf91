#include <fcntl.h>
#include <openssl/ssl.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/net/link.h"
#include "common/net/local_socket.h"
#include "tests/unit/scratch.h"

#define GREETING "\0\0\0\020croft protocol 1"
#define BYTES(literal) literal, sizeof(literal) - 1
#define RUN_UNTIL(scene, condition)                                                                \
    while (!(condition))                                                                           \
    event_base_loop((scene)->base, EVLOOP_ONCE)

/* One end of a connection, and what has happened to it. */
struct end {
    struct connection *connection;
    GString *story;
    int frames;
    size_t echo_bytes; /* answers each frame with so many */
    bool leaves_at_once;
    bool closed;
};

struct scene {
    struct event_base *base;
    char *path;
    struct listener *listener;
    struct end server;
    struct end client;
};

static uint8_t zeros[FRAME_LIMIT_BYTES + 1];

static void on_frame(void *arg, const uint8_t *bytes, size_t length)
{
    struct end *end = arg;
    end->frames++;
    if (length < 20)
        g_string_append_printf(end->story, "[%.*s]", (int)length, (const char *)bytes);
    else
        g_string_append_printf(end->story, "[%zu bytes]", length);
    if (end->echo_bytes)
        connection_send(end->connection, zeros, end->echo_bytes);
    if (end->leaves_at_once)
        g_clear_pointer(&end->connection, connection_destroy);
}

static void on_closed(void *arg, const char *cause)
{
    struct end *end = arg;
    g_string_append(end->story, cause ? cause : "left");
    end->closed = true;
    g_clear_pointer(&end->connection, connection_destroy);
}

static void on_accepted(void *arg, int fd, uid_t peer)
{
    struct scene *scene = arg;
    g_assert_cmpuint(peer, ==, geteuid());
    scene->server.connection = connection_adopt(
        scene->base, fd, (struct connection_handlers){on_frame, on_closed, &scene->server});
}

static void listen_again(struct scene *scene)
{
    struct error err;
    scene->listener = listener_create(scene->base, scene->path, on_accepted, scene, &err);
    g_assert_nonnull(scene->listener);
}

/* Every test uses a path that is too long for a socket address. */
static void set_up(struct scene *scene, UNUSED const void *data)
{
    scratch_enter();
    g_autofree char *directory = g_strnfill(200, 'd');
    g_assert_no_errno(g_mkdir_with_parents(directory, 0700));
    *scene = (struct scene){
        .base = event_base_new(),
        .path = g_build_filename(directory, "test.sock", NULL),
        .server.story = g_string_new(NULL),
        .client.story = g_string_new(NULL),
    };
    listen_again(scene);
}

static void tear_down(struct scene *scene, UNUSED const void *data)
{
    connection_destroy(scene->server.connection);
    connection_destroy(scene->client.connection);
    listener_destroy(scene->listener);
    g_assert_false(g_file_test(scene->path, G_FILE_TEST_EXISTS));
    event_base_free(scene->base);
    g_string_free(scene->server.story, true);
    g_string_free(scene->client.story, true);
    g_free(scene->path);
}

static void dial(struct scene *scene)
{
    struct error err;
    scene->client.connection =
        connection_dial(scene->base, scene->path,
                        (struct connection_handlers){on_frame, on_closed, &scene->client}, &err);
    g_assert_nonnull(scene->client.connection);
    RUN_UNTIL(scene, scene->server.connection);
}

static int dial_by_hand(struct scene *scene, const char *bytes, size_t length)
{
    struct error err;
    int fd = local_socket_connect(scene->path, true, &err);
    g_assert_no_errno(fd);
    g_assert_cmpint(write(fd, bytes, length), ==, length);
    return fd;
}

static void say(struct end *end, const char *text)
{
    connection_send(end->connection, (const uint8_t *)text, strlen(text));
}

static void settle(struct scene *scene)
{
    event_base_loop(scene->base, EVLOOP_NONBLOCK);
}

static void test_frames_arrive_whole_and_in_order(struct scene *scene, UNUSED const void *data)
{
    dial(scene);
    say(&scene->client, "one");
    say(&scene->client, "");
    connection_send(scene->client.connection, zeros, FRAME_LIMIT_BYTES);
    say(&scene->client, "two");
    connection_finish(scene->client.connection);
    say(&scene->client, "too late");
    RUN_UNTIL(scene, scene->server.closed && scene->client.closed);
    g_assert_cmpstr(scene->server.story->str, ==, "[one][][16777216 bytes][two]left");
}

static void test_a_handler_may_destroy(struct scene *scene, UNUSED const void *data)
{
    scene->server.leaves_at_once = true;
    dial(scene);
    say(&scene->client, "one");
    say(&scene->client, "two");
    RUN_UNTIL(scene, scene->client.closed);
    g_assert_cmpstr(scene->server.story->str, ==, "[one]");
    g_assert_cmpstr(scene->client.story->str, ==, "left");
}

static void test_faulty_peers(struct scene *scene, UNUSED const void *data)
{
    static const struct {
        const char *bytes;
        size_t length;
        const char *story;
    } cases[] = {
        {BYTES("\0\0\0\020croft protocol 7\0\0\0\1x"),
         "the other side speaks version 7 of the protocol, and this one 1"},
        {BYTES("GET / HTTP/1.1\r\n"), "the other side does not speak croft's protocol"},
        {BYTES("\0\0\0\0"), "the other side does not speak croft's protocol"},
        {BYTES(GREETING "\1\0\0\1"),
         "a message of 16777217 bytes is too large: the limit is 16 MiB"},
        {BYTES(GREETING "\0\0\0\1x\0\0\0\2y"), "[x]the other side left in the middle of a message"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        int fd = dial_by_hand(scene, cases[i].bytes, cases[i].length);
        shutdown(fd, SHUT_WR);
        RUN_UNTIL(scene, scene->server.closed);
        g_assert_cmpstr(scene->server.story->str, ==, cases[i].story);

        char heard[100];
        ssize_t length = read(fd, heard, sizeof heard);
        g_assert_cmpmem(heard, length, GREETING, sizeof GREETING - 1);
        close(fd);
        g_string_truncate(scene->server.story, 0);
        scene->server.closed = false;
    }
}

static void test_an_oversized_frame_is_not_sent(struct scene *scene, UNUSED const void *data)
{
    dial(scene);
    connection_send(scene->client.connection, zeros, FRAME_LIMIT_BYTES + 1);
    g_assert_false(scene->client.closed);
    RUN_UNTIL(scene, scene->server.closed);
    g_assert_nonnull(strstr(scene->client.story->str, "too large"));
    g_assert_cmpstr(scene->server.story->str, ==, "left");
}

static void test_last_words_survive_a_pause(struct scene *scene, UNUSED const void *data)
{
    dial(scene);
    connection_pause(scene->server.connection, true);
    say(&scene->client, "last words");
    connection_finish(scene->client.connection);
    RUN_UNTIL(scene, scene->client.closed);
    settle(scene);
    say(&scene->server, "to nobody");
    settle(scene);
    g_assert_cmpstr(scene->server.story->str, ==, "");

    connection_pause(scene->server.connection, false);
    RUN_UNTIL(scene, scene->server.closed);
    g_assert_cmpstr(scene->server.story->str, ==, "[last words]left");
}

static void test_who_does_not_read_is_not_heard(struct scene *scene, UNUSED const void *data)
{
    scene->server.echo_bytes = (size_t)2 * UNSENT_PAUSE_BYTES;
    dial(scene);
    connection_pause(scene->client.connection, true);
    for (int i = 0; i < 10; i++)
        say(&scene->client, "ask");
    settle(scene);
    g_assert_cmpint(scene->server.frames, ==, 1);

    connection_pause(scene->client.connection, false);
    RUN_UNTIL(scene, scene->client.frames == 10);
    g_assert_cmpint(scene->server.frames, ==, 10);
}

static void test_who_never_reads_is_dropped(struct scene *scene, UNUSED const void *data)
{
    int fd = dial_by_hand(scene, BYTES(GREETING));
    RUN_UNTIL(scene, scene->server.connection);
    for (int i = 0; i <= UNSENT_LIMIT_BYTES / FRAME_LIMIT_BYTES; i++)
        connection_send(scene->server.connection, zeros, FRAME_LIMIT_BYTES);
    RUN_UNTIL(scene, scene->server.closed);
    g_assert_cmpstr(scene->server.story->str, ==, "the other side does not read what it is sent");
    close(fd);
}

/* Returns the far end of a connection that is spliced to the server's. */
static int splice_onwards(struct scene *scene, struct end *relay)
{
    int ends[2];
    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
    relay->connection = connection_adopt(scene->base, ends[0],
                                         (struct connection_handlers){on_frame, on_closed, relay});
    g_assert_true(connection_splice(scene->server.connection, relay->connection));
    return ends[1];
}

static void test_a_splice_goes_no_faster_than_its_reader(struct scene *scene,
                                                         UNUSED const void *data)
{
    g_autoptr(GString) story = g_string_new(NULL);
    struct end relay = {.story = story};
    int writer = dial_by_hand(scene, BYTES(GREETING "\0\0\0\0"));
    RUN_UNTIL(scene, scene->server.frames == 1);
    int reader = splice_onwards(scene, &relay);

    /* Zeros are a series of empty frames. */
    size_t written = 0;
    for (ssize_t count; (count = send(writer, zeros, 4096, MSG_DONTWAIT)) > 0; settle(scene)) {
        written += count;
        g_assert_cmpuint(written, <, 32 << 20);
    }
    shutdown(writer, SHUT_WR);
    size_t arrived = 0;
    uint8_t buffer[1 << 16];
    for (ssize_t count; (count = read(reader, buffer, sizeof buffer)) != 0; settle(scene))
        arrived += MAX(count, 0);
    g_assert_cmpuint(arrived, ==, sizeof GREETING - 1 + written);
    g_assert_cmpint(scene->server.frames, ==, 1);
    connection_destroy(relay.connection);
    close(reader);
    close(writer);
}

static void on_up(void *arg)
{
    struct end *end = arg;
    g_string_append(end->story, " up ");
    end->closed = false;
}

static void test_a_link_dials_again(struct scene *scene, UNUSED const void *data)
{
    g_clear_pointer(&scene->listener, listener_destroy);
    struct link *link =
        link_create(scene->base, scene->path,
                    (struct link_handlers){on_up, on_frame, on_closed, &scene->client});
    link_send(link, (const uint8_t *)"lost", 4);
    link_reset(link, "not even up");
    event_base_loop(scene->base, EVLOOP_ONCE);

    listen_again(scene);
    RUN_UNTIL(scene, scene->server.connection);
    say(&scene->server, "hello");
    RUN_UNTIL(scene, scene->client.frames == 1);
    g_clear_pointer(&scene->server.connection, connection_destroy);

    RUN_UNTIL(scene, scene->server.connection);
    link_send(link, (const uint8_t *)"back", 4);
    RUN_UNTIL(scene, scene->server.frames == 1);
    link_reset(link, "nonsense");
    link_destroy(link);
    RUN_UNTIL(scene, scene->server.closed);
    g_assert_cmpstr(scene->client.story->str, ==, " up [hello]left up nonsense");
    g_assert_cmpstr(scene->server.story->str, ==, "[back]left");
}

static void test_only_a_socket_is_replaced(struct scene *scene, UNUSED const void *data)
{
    struct error err;
    g_clear_pointer(&scene->listener, listener_destroy);
    g_assert_true(g_file_set_contents(scene->path, "precious", -1, NULL));
    g_assert_null(listener_create(scene->base, scene->path, on_accepted, scene, &err));
    g_assert_no_errno(unlink(scene->path));

    close(local_socket_listen(scene->path, &err));
    g_assert_null(connection_dial(scene->base, scene->path, (struct connection_handlers){0}, &err));
    listen_again(scene);
    dial(scene);
}

/* The cipher is anonymous, so that no certificate is needed. */
static void pair_by_tls(struct channel channels[2])
{
    int fds[2];
    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds));
    SSL_CTX *context = SSL_CTX_new(TLS_method());
    SSL_CTX_set_max_proto_version(context, TLS1_2_VERSION);
    g_assert_true(SSL_CTX_set_cipher_list(context, "AECDH:@SECLEVEL=0"));
    for (int i = 0; i < 2; i++) {
        channels[i] = (struct channel){fds[i], SSL_new(context)};
        SSL_set_fd(channels[i].tls, fds[i]);
    }
    SSL_CTX_free(context);
    for (int flights = 0; SSL_connect(channels[0].tls) != 1; flights++) {
        g_assert_cmpint(flights, <, 5);
        SSL_accept(channels[1].tls);
    }
}

static void break_loop(UNUSED evutil_socket_t fd, UNUSED short what, void *base)
{
    event_base_loopbreak(base);
}

static void test_a_loop_broken_after_a_write_leaves_nothing_open(void)
{
    struct event_base *base = event_base_new();
    struct channel channels[2];
    pair_by_tls(channels);
    struct end end = {.connection =
                          connection_resume(base, channels[0], (struct connection_handlers){0})};
    event_base_loop(base, EVLOOP_NONBLOCK);
    say(&end, "last");
    /* A timer runs after the write, and before what the write defers. */
    event_base_once(base, -1, EV_TIMEOUT, break_loop, base, &(struct timeval){.tv_usec = 1});
    g_usleep(20 * G_TIME_SPAN_MILLISECOND);
    event_base_dispatch(base);
    connection_destroy(end.connection);
    connection_loop_destroy(base);
    g_assert_cmpint(fcntl(channels[0].fd, F_GETFD), ==, -1);
    channel_close(&channels[1]);
}

static void add(const char *path, void (*test)(struct scene *, const void *))
{
    g_test_add(path, struct scene, NULL, set_up, test, tear_down);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    signal(SIGPIPE, SIG_IGN);
    add("/connection/frames", test_frames_arrive_whole_and_in_order);
    add("/connection/destroyed-by-handler", test_a_handler_may_destroy);
    add("/connection/faulty-peers", test_faulty_peers);
    add("/connection/oversized", test_an_oversized_frame_is_not_sent);
    add("/connection/last-words", test_last_words_survive_a_pause);
    add("/connection/slow-reader", test_who_does_not_read_is_not_heard);
    add("/connection/no-reader", test_who_never_reads_is_dropped);
    add("/connection/splice", test_a_splice_goes_no_faster_than_its_reader);
    add("/connection/link", test_a_link_dials_again);
    add("/connection/stale-socket", test_only_a_socket_is_replaced);
    g_test_add_func("/connection/broken-loop",
                    test_a_loop_broken_after_a_write_leaves_nothing_open);
    return g_test_run();
}
