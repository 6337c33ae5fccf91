/* role.h: what a peer is to the negotiator. The table in its requests.c says what each may ask. */
#pragma once

#include <stdbool.h>

enum role {
    ROLE_USER,
    ROLE_ADMINISTRATOR,
    ROLE_MACHINE,     /* its name is that of its host */
    ROLE_WORKER,      /* it gets nobody in, but the machines' tokens that are made from it do */
    ROLE_PROVISIONER, /* to the core a reader; it may also borrow workers' tokens */
    ROLE_READER,      /* a user whom the access lists do not let write; no token says this */
    ROLE_COUNT,
};

extern const char *const role_names[ROLE_COUNT];

/* Reads a role that a token may have. */
bool role_parse(const char *name, enum role *role);

/* Whether `name` is `host`, or something@host, in any letter case. */
bool name_is_on_host(const char *name, const char *host);
