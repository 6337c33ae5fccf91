#include "tools/relay/splice.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>

#include "common/error.h"

enum {
    UNSENT_BYTES = 256 << 10,
    LAST_WORDS_S = 60,
};

struct splice {
    struct bufferevent *ends[2];
    struct bufferevent *survivor; /* once the other has closed */
    void (*over)(void *arg, struct splice *splice);
    void *arg;
};

static struct bufferevent *opposite(const struct splice *splice, const struct bufferevent *end)
{
    return splice->ends[splice->ends[0] == end];
}

static size_t unsent_bytes(struct bufferevent *end)
{
    return evbuffer_get_length(bufferevent_get_output(end));
}

static void on_readable(struct bufferevent *end, void *splice)
{
    struct bufferevent *other = opposite(splice, end);
    bufferevent_write_buffer(other, bufferevent_get_input(end));
    if (unsent_bytes(other) >= UNSENT_BYTES)
        bufferevent_disable(end, EV_READ);
}

static void on_drained(struct bufferevent *end, void *arg)
{
    struct splice *splice = arg;
    if (splice->survivor)
        splice->over(splice->arg, splice);
    else
        bufferevent_enable(opposite(splice, end), EV_READ);
}

static void on_closed(struct bufferevent *end, UNUSED short what, void *arg)
{
    struct splice *splice = arg;
    struct bufferevent *other = opposite(splice, end);
    if (splice->survivor || unsent_bytes(other) == 0) {
        splice->over(splice->arg, splice);
        return;
    }
    splice->survivor = other;
    bufferevent_disable(end, EV_READ | EV_WRITE);
    bufferevent_disable(other, EV_READ);
    bufferevent_set_timeouts(other, NULL, &(struct timeval){.tv_sec = LAST_WORDS_S});
}

struct splice *splice_create(struct event_base *base, int one, int other,
                             void (*over)(void *arg, struct splice *splice), void *arg)
{
    struct splice *splice = g_new(struct splice, 1);
    *splice = (struct splice){.over = over, .arg = arg};
    for (size_t i = 0; i < G_N_ELEMENTS(splice->ends); i++) {
        splice->ends[i] = bufferevent_socket_new(base, i ? other : one, BEV_OPT_CLOSE_ON_FREE);
        bufferevent_setcb(splice->ends[i], on_readable, on_drained, on_closed, splice);
        bufferevent_enable(splice->ends[i], EV_READ);
    }
    return splice;
}

void splice_destroy(struct splice *splice)
{
    bufferevent_free(splice->ends[0]);
    bufferevent_free(splice->ends[1]);
    g_free(splice);
}
