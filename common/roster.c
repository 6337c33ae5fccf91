#include "common/roster.h"

#include "common/config/text.h"

const char *const pool_daemon_names[POOL_DAEMON_COUNT] = {
    [POOL_NEGOTIATOR] = "negotiator", [POOL_DEFRAG] = "defrag", [POOL_KEEPER] = "keeper",
    [POOL_STARTD] = "startd",         [POOL_AGENT] = "agent",
};

static const struct listed_name {
    const char *name;
    unsigned daemons;
} known_names[] = {
    {"MASTER", 0},
    {"COLLECTOR", 1U << POOL_NEGOTIATOR},
    {"NEGOTIATOR", 1U << POOL_NEGOTIATOR},
    {"SCHEDD", 0}, /* The queue is the negotiator's, and users start their own agents. */
    {"STARTD", 1U << POOL_KEEPER | 1U << POOL_STARTD},
    {"DEFRAG", 1U << POOL_DEFRAG},
};

static const struct listed_name *find_name(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known_names); i++)
        if (text_same(known_names[i].name, name))
            return &known_names[i];
    return NULL;
}

unsigned roster_of(const struct host_settings *host)
{
    unsigned daemons = 0;
    g_auto(GStrv) names = text_split_list(host->daemons.text);
    for (char **name = names; *name; name++) {
        const struct listed_name *known = find_name(*name);
        daemons |= known ? known->daemons : 0;
    }
    return daemons;
}

void roster_review(const struct host_settings *host, const struct remarks *remarks)
{
    g_auto(GStrv) names = text_split_list(host->daemons.text);
    for (char **name = names; *name; name++)
        if (!find_name(*name))
            remark(remarks, host->daemons.origin, "DAEMON_LIST: croft has no %.80s", *name);
}

bool roster_negotiator_is_remote(const struct host_settings *host)
{
    return host->negotiator.text && !(roster_of(host) & 1U << POOL_NEGOTIATOR);
}

bool roster_pool_is_shared(const struct host_settings *host)
{
    return host->account.text || roster_negotiator_is_remote(host);
}
