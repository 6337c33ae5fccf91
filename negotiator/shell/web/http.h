/* http.h: libevent's HTTP server, with the guards that it lacks.
 *
 * A connection carries one request, and has a few seconds for that and a little longer for the
 * answer, however it trickles. Beyond a few connections, others wait in the kernel. What gets as
 * far as http_waiting() is a GET or a HEAD that has named a host of ours. */
#pragma once

#include <event2/http.h>

#include "common/config/settings.h"

struct http;

struct http_request {
    const char *path;
    const char *query; /* or NULL */
    int64_t since_ms;  /* by monotonic_ms() */
};

struct http_answer {
    int status;
    const char *type;
    const char *policy; /* the Content-Security-Policy; NULL for one that allows nothing */
    const char *body;
};

struct http_handlers {
    void (*asked)(void *arg);
    bool (*is_our_name)(void *arg, const char *host); /* asked of all but numeric addresses */
    void *arg;
};

/* Takes over a socket that listens. */
struct http *http_create(struct event_base *base, int fd, struct http_handlers handlers);

/* Drops the requests that wait. Accepts NULL. */
void http_destroy(struct http *http);

/* Of struct http_request, the oldest first. One leaves when it is answered, or its client goes. */
const GQueue *http_waiting(const struct http *http);

void http_answer(struct http_request *request, struct http_answer answer);

/* An answer of one line of plain text. */
void http_refuse(struct http_request *request, int status, const char *cause);
