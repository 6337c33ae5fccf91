#include <event2/listener.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/net/connection.h"
#include "common/net/local_socket.h"

static const struct timeval REST_AFTER_FAULT = {.tv_usec = 100000};

struct listener {
    char *path;  /* NULL for TCP */
    uid_t guest; /* who may connect besides us and root */
    struct evconnlistener *socket;
    struct event *rested;
    void (*accepted)(void *arg, int fd, uid_t peer);
    void *arg;
};

static bool is_welcome(const struct listener *listener, uid_t uid)
{
    return uid == 0 || uid == geteuid() || uid == listener->guest ||
           listener->guest == LISTENER_ANYONE;
}

static void on_accepted(UNUSED struct evconnlistener *socket, evutil_socket_t fd,
                        UNUSED struct sockaddr *address, UNUSED int address_length, void *arg)
{
    struct listener *listener = arg;
    struct ucred peer = {.uid = LISTENER_ANYONE};
    socklen_t length = sizeof peer;
    if (!listener->path || (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
                            is_welcome(listener, peer.uid)))
        listener->accepted(listener->arg, fd, peer.uid);
    else
        close(fd);
}

/* Out of descriptors, the socket stays readable, and the loop would spin. */
static void on_fault(struct evconnlistener *socket, void *arg)
{
    struct listener *listener = arg;
    evconnlistener_disable(socket);
    evtimer_add(listener->rested, &REST_AFTER_FAULT);
}

static void on_rested(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct listener *listener = arg;
    evconnlistener_enable(listener->socket);
}

struct listener *listener_adopt(struct event_base *base, int fd,
                                void (*accepted)(void *arg, int fd, uid_t peer), void *arg)
{
    struct listener *listener = g_new(struct listener, 1);
    *listener = (struct listener){
        .socket = evconnlistener_new(base, on_accepted, listener,
                                     LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd),
        .rested = evtimer_new(base, on_rested, listener),
        .accepted = accepted,
        .arg = arg,
    };
    evconnlistener_set_error_cb(listener->socket, on_fault);
    return listener;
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
    evconnlistener_free(listener->socket);
    g_free(listener->path);
    g_free(listener);
}
