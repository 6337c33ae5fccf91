/* daemon.h: what every long-lived croft process does first and last.
 *
 * A daemon stays in the foreground. It holds a lock on RUN/<name>.pid for as long as it lives, so
 * that a second one refuses to start and others can tell a live pid from a stale one. Until it
 * is ready it reports faults on stderr; from then on, in its log. */
#pragma once

#include <event2/event.h>
#include <sys/resource.h>

#include "common/config/settings.h"
#include "common/instant.h"
#include "common/net/link.h"
#include "common/security/account.h"
#include "common/security/keyring.h"

/* For event_priority_set(): an idle event runs only when no other is ready. */
enum {
    DAEMON_PRIORITY_IDLE = 2
};

struct daemon {
    struct event_base *base;
    struct classad_context *context;
    struct settings *settings; /* until they are replaced: see reconfig.h */
    struct reconfig *reconfig;
    struct notes notes;                       /* lead to the daemon's rotated log */
    struct rlimit inherited_descriptor_limit; /* the daemon has raised its own; jobs want this */
    const char *config_path;                  /* from --config, or NULL */
    const char *state_dir;                    /* SPOOL, or AGENT_DIR */
    struct account account;                   /* of the daemons that read from the network */
    struct keyring *keyring;                  /* if it is a negotiator with a TCP port */
};

/* Reads the command line (--config, --ready-fd, --help, --version) and the configuration for the
 * subsystem `name` in upper case. Exits with a message if it cannot. Creates LOG, SPOOL and RUN,
 * and ignores SIGPIPE. A daemon that is not to stay root reads its keys, and has given up root when
 * this returns: see nature.h. */
struct daemon *daemon_start(int argc, char **argv, const char *name);
void daemon_destroy(struct daemon *daemon);
DEFINE_OWNED(daemon, daemon_destroy)

/* The way to the negotiator, and a new link along it. */
const struct route *daemon_route(const struct daemon *daemon);
struct link *daemon_link(const struct daemon *daemon, struct link_handlers handlers);

/* Writes a byte to --ready-fd and closes it, and sends stdout and stderr to the log if that was
 * given, and stdin to /dev/null, so that whoever started the daemon is let go. Only the first call
 * counts. */
void daemon_ready(struct daemon *daemon);

/* Runs the event loop until SIGTERM, SIGINT or daemon_fail(). Returns the exit status. */
int daemon_run(struct daemon *daemon);

/* Reports `err` and makes the loop end in failure. Returns that exit status. */
int daemon_fail(struct daemon *daemon, const struct error *err);

/* Makes the loop end in success, with word for the master that it should not start another. */
void daemon_leave(struct daemon *daemon);

/* Whether the last daemon of that name ended so. */
bool daemon_has_left(const struct host_settings *host, const char *name);

int64_t daemon_now_ms(void);

/* Sets a libevent timer for `at_ms`, never earlier, or cancels it for NEVER. */
void daemon_wake_at(struct event *timer, int64_t at_ms);

/* The pid of the live daemon of that name, or 0. A daemon must not look for itself. */
pid_t daemon_find(const struct host_settings *host, const char *name);
