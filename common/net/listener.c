#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/net/connection.h"
#include "common/net/local_socket.h"

static const struct timeval REST_AFTER_FAULT = {.tv_usec = 100000};

/* When a whole farm dials at once, the rest wait in the kernel until these have been seen to. */
enum {
    ACCEPTS_AT_ONCE = 64,
    HURRIED_IN_A_ROW = 16,
};

struct listener {
    char *path;  /* NULL for TCP */
    uid_t guest; /* who may connect besides us and root */
    struct event *socket;
    struct event *rested;
    bool is_hurried;
    int hurried_count; /* accepted since the loop's other events last had their turn */
    void (*accepted)(void *arg, int fd, uid_t peer);
    void *arg;
};

static bool is_welcome(const struct listener *listener, uid_t uid)
{
    return uid == 0 || uid == geteuid() || uid == listener->guest ||
           listener->guest == LISTENER_ANYONE;
}

static void greet(const struct listener *listener, int fd)
{
    struct ucred peer = {.uid = LISTENER_ANYONE};
    socklen_t length = sizeof peer;
    if (!listener->path || (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
                            is_welcome(listener, peer.uid)))
        listener->accepted(listener->arg, fd, peer.uid);
    else
        close(fd);
}

/* Out of descriptors, the socket stays readable, and the loop would spin. */
static void rest(const struct listener *listener)
{
    event_del(listener->socket);
    evtimer_add(listener->rested, &REST_AFTER_FAULT);
}

/* Libevent runs nothing of a lower priority while a higher has work, so a stream of newcomers would
 * shut out all else. The timer has the usual priority: it fires when those have had their turn. */
static bool must_give_way(struct listener *listener)
{
    if (!listener->is_hurried)
        return false;
    if (listener->hurried_count++ == 0)
        evtimer_add(listener->rested, &(struct timeval){0});
    return listener->hurried_count >= HURRIED_IN_A_ROW;
}

static void on_knock(evutil_socket_t socket, UNUSED short what, void *arg)
{
    struct listener *listener = arg;
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        int fd = accept4(socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0) {
            if (errno != EAGAIN && errno != ECONNABORTED && errno != EINTR)
                rest(listener);
            return;
        }
        greet(listener, fd);
        if (must_give_way(listener)) {
            event_del(listener->socket);
            return;
        }
    }
}

static void on_rested(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct listener *listener = arg;
    listener->hurried_count = 0;
    event_add(listener->socket, NULL);
}

struct listener *listener_adopt(struct event_base *base, int fd,
                                void (*accepted)(void *arg, int fd, uid_t peer), void *arg)
{
    struct listener *listener = g_new(struct listener, 1);
    *listener = (struct listener){
        .socket = event_new(base, fd, EV_READ | EV_PERSIST, on_knock, listener),
        .rested = evtimer_new(base, on_rested, listener),
        .accepted = accepted,
        .arg = arg,
    };
    event_add(listener->socket, NULL);
    return listener;
}

void listener_hurry(struct listener *listener)
{
    listener->is_hurried = true;
    event_priority_set(listener->socket, 0);
}

struct listener *listener_create(struct event_base *base, const char *path,
                                 void (*accepted)(void *arg, int fd, uid_t peer), void *arg,
                                 struct error *err)
{
    int fd = local_socket_listen(path, err);
    if (fd < 0)
        return NULL;
    struct listener *listener = listener_adopt(base, fd, accepted, arg);
    listener->path = g_strdup(path);
    return listener;
}

bool listener_admit(struct listener *listener, uid_t guest, struct error *err)
{
    listener->guest = guest;
    int fault = guest == LISTENER_ANYONE ? chmod(listener->path, 0666)
                                         : lchown(listener->path, guest, (gid_t)-1);
    return !fault || error_errno(err, "cannot open %s to others", listener->path);
}

void listener_destroy(struct listener *listener)
{
    if (!listener)
        return;
    if (listener->path)
        unlink(listener->path);
    event_free(listener->rested);
    int fd = event_get_fd(listener->socket);
    event_free(listener->socket);
    close(fd);
    g_free(listener->path);
    g_free(listener);
}
