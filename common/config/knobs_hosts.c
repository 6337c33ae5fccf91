/* knobs_hosts.c: the rows for a pool of many hosts: who runs where, and who may do what. */
#include "common/config/knobs.h"

#define HOST(field) .section = SETTINGS_HOST, FIELD_OF(settings, host.field)
#define ACCESS(field) .section = SETTINGS_ACCESS, FIELD_OF(settings, access.field)
#define WEB(field) .section = SETTINGS_ACCESS, FIELD_OF(settings, web.field)
#define LISTS(level, whom)                                                                         \
    {.name = "ALLOW_" #level,                                                                      \
     ACCESS(allow[ACCESS_##level]),                                                                \
     .type = &knob_placed_list,                                                                    \
     .help = "If set, only these may " whom "."},                                                  \
    {                                                                                              \
        .name = "DENY_" #level, ACCESS(deny[ACCESS_##level]), .type = &knob_placed_list,           \
        .help = "These may not."                                                                   \
    }

const struct knob hosts_knobs[] = {
    {.name = "DAEMON_LIST",
     HOST(daemons),
     .type = &knob_placed_list,
     .default_text = "MASTER",
     .help = "What `croft-master` runs here: COLLECTOR or NEGOTIATOR, STARTD, DEFRAG. MASTER and "
             "SCHEDD need no process of their own."},
    {.name = "CONDOR_IDS",
     HOST(account),
     .type = &knob_placed_text,
     .help = "The user that the daemons become, as UID.GID or a name. It makes this a system "
             "pool, which every local user may use."},
    {.name = "CONDOR_HOST",
     HOST(negotiator),
     .type = &knob_placed_text,
     .help = "The negotiator, as HOST or HOST:PORT; the port is 9618 by default. If this is not "
             "set, or DAEMON_LIST has the negotiator, its socket in RUN is used."},
    {.name = "NEGOTIATOR_LISTEN",
     HOST(listen),
     .type = &knob_placed_text,
     .help = "The ADDRESS or ADDRESS:PORT at which the negotiator takes TCP connections; `*` is "
             "every address. If this is not set, it takes none."},
    {.name = "KEYS",
     HOST(keys_dir),
     .type = &knob_path,
     .default_text = "$(LOCAL_DIR)/keys",
     .help = "The directory of the pool's secret and of the record of its tokens."},
    {.name = "HOST_TOKEN_FILE",
     HOST(host_token),
     .type = &knob_path,
     .default_text = "$(KEYS)/host.token",
     .help = "The token of this host's daemons, and of tools whose user has none."},
    {.name = "USER_TOKEN_FILE",
     HOST(user_token),
     .type = &knob_path,
     .default_text = "$ENV(HOME)/.croft/token",
     .help = "The token of a user's tools and agent."},
    {.name = "AGENT_DIR",
     HOST(agent_dir),
     .type = &knob_path,
     .default_text = "$ENV(HOME)/.croft/$(FULL_HOSTNAME)",
     .help = "In a system pool, where a user's agent keeps its log and its state."},
    {.name = "CONNECTION_TIMEOUT",
     HOST(connection_timeout_ms),
     .type = &knob_seconds,
     .default_text = "60",
     .least = 4,
     .most = 3600,
     .help = "Within this time both sides notice a cut link, so a machine's must not exceed the "
             "negotiator's. It is also the longest that a user may take over sending one message."},
    {.name = "PERSONAL_POOL",
     HOST(is_personal),
     .type = &knob_boolean,
     .default_text = "false",
     .help = "`croft up` sets this, which cancels CONDOR_IDS, CONDOR_HOST and NEGOTIATOR_LISTEN."},

    {.name = "MAX_CONNECTIONS",
     ACCESS(max_connections),
     .type = &knob_integer,
     .default_text = "50000",
     .least = 1,
     .help = "With this many, the negotiator takes only administrators."},
    {.name = "MAX_CONNECTIONS_PER_USER",
     ACCESS(max_connections_each),
     .type = &knob_integer,
     .default_text = "64",
     .least = 1,
     .help = "The most that one user, or one machine, may have at once."},
    LISTS(READ, "look at the pool"),
    LISTS(WRITE, "submit jobs and act on them"),
    LISTS(ADMINISTRATOR, "use an administrator's token as one"),
    LISTS(DAEMON, "use a machine's token"),
    LISTS(ADVERTISE_STARTD, "use a machine's token, whatever ALLOW_DAEMON says"),
    {.name = "WEB_PORT",
     WEB(port),
     .type = &knob_integer,
     .default_text = "0",
     .most = UINT16_MAX,
     .help = "The port at which the negotiator serves its dashboard, JSON API and metrics; 0 for "
             "none."},
    {.name = "WEB_ADDRESS",
     WEB(address),
     .type = &knob_text,
     .default_text = "127.0.0.1",
     .help = "The address of that port; `*` is every address. Whoever can reach it may read: it "
             "has no tokens, and no access lists."},
    {.name = "WEB_ALIASES",
     WEB(aliases),
     .type = &knob_list,
     .help = "Host names by which it may be asked for, besides `localhost`, FULL_HOSTNAME and "
             "WEB_ADDRESS."},
    {.more = log_knobs},
};
