#include "common/net/dial.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* The loop and the thread have a reference each. */
struct dial {
    struct route *route;
    int bell;
    struct event *heard;
    dial_handler *done;
    void *arg;

    atomic_bool opened; /* set after the next two, to hand them over */
    struct channel channel;
    struct error err;
};

static void dial_clear(void *doomed)
{
    struct dial *dial = doomed;
    channel_close(&dial->channel);
    close(dial->bell);
    route_release(dial->route);
}

static void *run(void *arg)
{
    struct dial *dial = arg;
    dial->opened = route_open(dial->route, &dial->channel, &dial->err);
    eventfd_write(dial->bell, 1);
    g_atomic_rc_box_release_full(dial, dial_clear);
    return NULL;
}

static void on_bell(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct dial *dial = arg;
    const char *cause = dial->opened ? NULL : dial->err.cause;
    struct channel channel = dial->channel;
    dial->channel = (struct channel){.fd = -1};
    dial->done(dial->arg, channel, cause);
    dial_abandon(dial);
}

/* Signals are for the loop, and would only cut the thread's waits short. */
static bool start_thread(struct dial *dial)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, run, g_atomic_rc_box_acquire(dial)) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_detach(thread);
    else
        g_atomic_rc_box_release(dial);
    return started;
}

struct dial *dial_begin(struct event_base *base, const struct route *route, dial_handler *done,
                        void *arg)
{
    int bell = eventfd(0, EFD_CLOEXEC);
    if (bell < 0)
        return NULL;
    struct dial *dial = g_atomic_rc_box_new(struct dial);
    *dial = (struct dial){
        .route = route_retain(route),
        .bell = bell,
        .heard = event_new(base, bell, EV_READ, on_bell, dial),
        .done = done,
        .arg = arg,
        .channel.fd = -1,
    };
    event_add(dial->heard, NULL);
    if (!start_thread(dial))
        g_clear_pointer(&dial, dial_abandon);
    return dial;
}

void dial_abandon(struct dial *dial)
{
    if (!dial)
        return;
    event_free(dial->heard);
    g_atomic_rc_box_release_full(dial, dial_clear);
}
