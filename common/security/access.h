/* access.h: HTCondor's ALLOW_* and DENY_* lists, which narrow what a token or a local user may do.
 *
 * An entry is user@domain/host, or either half alone. A host is a name, an address or a network;
 * `*` stands for any text. No name is ever looked up: that of a peer's host is known only from a
 * machine's token, or because it is this one. */
#pragma once

#include "common/config/settings.h"
#include "common/security/role.h"

struct applicant {
    enum role role;
    const char *name;
    const char *address; /* numeric; NULL on the local socket */
};

/* The applicant's role or a lesser one. False if nothing is left, with the list that says so. */
bool access_grant(const struct settings *settings, const struct applicant *applicant,
                  enum role *granted, struct error *err);

/* Warns, with file and line, of every security setting that will not do all that it asks. Only a
 * process that has the access section of `settings` enforces any. */
void access_review(const struct config *config, const struct settings *settings, bool enforces,
                   const struct remarks *remarks);

/* Whether access_review() answers for the knob of that name. */
bool access_is_about_security(const char *name);
