#include <event2/listener.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/net/connection.h"
#include "common/net/local_socket.h"

static const struct timeval REST_AFTER_FAULT = {.tv_usec = 100000};

struct listener {
    char *path;
    struct evconnlistener *socket;
    struct event *rested;
    void (*accepted)(void *arg, int fd, uid_t peer);
    void *arg;
};

static void on_accepted(UNUSED struct evconnlistener *socket, evutil_socket_t fd,
                        UNUSED struct sockaddr *address, UNUSED int address_length, void *arg)
{
    struct listener *listener = arg;
    struct ucred peer;
    socklen_t length = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
        (peer.uid == geteuid() || peer.uid == 0))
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

struct listener *listener_create(struct event_base *base, const char *path,
                                 void (*accepted)(void *arg, int fd, uid_t peer), void *arg,
                                 struct error *err)
{
    int fd = local_socket_listen(path, err);
    if (fd < 0)
        return NULL;
    struct listener *listener = g_new(struct listener, 1);
    *listener = (struct listener){
        .path = g_strdup(path),
        .socket = evconnlistener_new(base, on_accepted, listener,
                                     LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd),
        .rested = evtimer_new(base, on_rested, listener),
        .accepted = accepted,
        .arg = arg,
    };
    evconnlistener_set_error_cb(listener->socket, on_fault);
    return listener;
}

void listener_destroy(struct listener *listener)
{
    if (!listener)
        return;
    unlink(listener->path);
    event_free(listener->rested);
    evconnlistener_free(listener->socket);
    g_free(listener->path);
    g_free(listener);
}
