/* door.h: who gets in to the negotiator, and as what.
 *
 * A local user is known by uid, and anybody else by token. Whoever is turned away is told why, in
 * place of the greeting. */
#pragma once

#include "common/daemon/daemon.h"
#include "common/message.h"

struct door;

/* One connection's right to be inside. */
struct pass {
    enum role role; /* as granted */
    char *name;

    enum role claimed;
    bool is_own;        /* root or our own user, on this host */
    char *address;      /* NULL on the local socket */
    struct token token; /* all zero there */
};

struct door_handlers {
    void (*entered)(void *arg, struct channel channel, struct pass *pass); /* takes both */
    void (*revoked)(void *arg, const char *id); /* that token may be; if NULL, any may */
    void *arg;
};

/* Listens on the local socket, and on TCP if the configuration says so. NULL on failure. */
struct door *door_create(struct daemon *daemon, struct door_handlers handlers, struct error *err);

/* Stops listening, and calls no more handlers. */
void door_shut(struct door *door);

/* All passes must have been returned. Accepts NULL. */
void door_destroy(struct door *door);

void door_return(struct door *door, struct pass *pass);

/* Lends a worker's token to the holder of the pass, or takes it back. `answer` gets the page's
 * attributes. Nothing is kept for loans, and no socket opened, until the first. */
bool door_lend(struct door *door, const struct pass *pass, const struct loan_message *loan,
               struct classad *answer, struct error *err);

/* Whether the pass would be given again as it is. */
bool door_confirms(const struct door *door, const struct pass *pass, struct error *err);
