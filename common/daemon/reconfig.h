/* reconfig.h: how a running daemon takes a new configuration.
 *
 * It is checked first, which changes nothing, and adopted later, which cannot be refused. What is
 * adopted is what was checked, whatever has become of the files. No core is changed in place: a
 * shell replaces its own with a new one, which recovers as it would after a crash.
 *
 * The keeper and the agent have nothing to change but their logs, and do not enrol. Each is the
 * companion of a daemon on its host, which checks its part and later sends it SIGHUP. Not so in a
 * system pool, where they are other users' processes. */
#pragma once

#include "common/daemon/daemon.h"
#include "common/daemon/log.h"
#include "common/net/link.h"

/* Any of these may be NULL. */
struct reconfig_hooks {
    /* Has the last word. If it agrees, `proposed` lives until it next agrees, or is adopted. */
    bool (*check)(void *arg, const struct settings *proposed, struct notes notes,
                  struct error *err);
    /* The daemon's settings and notes are the new ones. The old live until this returns. */
    void (*adopt)(void *arg);
    void (*hangup)(void *arg); /* in place of checking and adopting at once */
    const char *companion;
    void *arg;
};

enum reconfig_scope {
    RECONFIG_ALONE,
    RECONFIG_WITH_POOL,
};

/* For daemon.c. What `source` points to must outlive the result. */
struct reconfig_source {
    const char *name;
    const char *config_path; /* or NULL */
    struct log *log;
};
struct reconfig *reconfig_create(struct daemon *daemon, struct reconfig_source source);
void reconfig_destroy(struct reconfig *reconfig);
void reconfig_hangup(struct reconfig *reconfig);

void reconfig_set_hooks(struct reconfig *reconfig, struct reconfig_hooks hooks);

/* Reads the files. A failure, which is logged, leaves any earlier proposal standing. */
bool reconfig_check(struct reconfig *reconfig, enum reconfig_scope scope, struct error *err);

/* Does nothing if there is no proposal. */
void reconfig_adopt(struct reconfig *reconfig);

/* "startd@host", for people. The caller frees it. */
char *reconfig_title(const struct reconfig *reconfig);

/* Asks the negotiator to include this daemon in `croft reconfig`, for as long as the connection
 * lasts. That is also the sign that it is back at work after one. */
void reconfig_enrol(const struct reconfig *reconfig, struct link *link, const struct wire *wire);

/* For a RECONFIG from the negotiator. The `adopt` hook may destroy `link` and `wire`. */
void reconfig_obey(struct reconfig *reconfig, struct link *link, const struct wire *wire,
                   const struct reconfig_message *order);
