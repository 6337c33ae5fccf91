#include "common/daemon/reconfig.h"

#include <signal.h>
#include <unistd.h>

#include "common/daemon/nature.h"
#include "common/roster.h"

struct reconfig {
    struct daemon *daemon;
    struct reconfig_source source;
    struct reconfig_hooks hooks;
    struct settings *companions; /* as they were when this daemon started; or NULL */
    struct settings *proposed;   /* or NULL */
    enum reconfig_scope scope;   /* in which that was checked */
};

/* Files, sockets, keys and stored claims and accounts go by these. */
static const struct fixed_knob {
    const char *name;
    size_t offset;       /* of a string, or NULL */
    const char *from[2]; /* the knobs that it follows unless it is set */
} fixed_knobs[] = {
    {"LOG", offsetof(struct settings, host.log_dir), {"LOCAL_DIR"}},
    {"SPOOL", offsetof(struct settings, host.spool_dir), {"LOCAL_DIR"}},
    {"EXECUTE", offsetof(struct settings, host.execute_dir), {"LOCAL_DIR"}},
    {"RUN", offsetof(struct settings, host.run_dir), {"LOCAL_DIR"}},
    {"FULL_HOSTNAME",
     offsetof(struct settings, host.full_hostname),
     {"NETWORK_HOSTNAME", "DEFAULT_DOMAIN_NAME"}},
    {"UID_DOMAIN", offsetof(struct settings, host.uid_domain), {0}},
    {"CONDOR_IDS", offsetof(struct settings, host.account.text), {0}},
    {"CONDOR_HOST", offsetof(struct settings, host.negotiator.text), {0}},
    {"NEGOTIATOR_LISTEN", offsetof(struct settings, host.listen.text), {0}},
    {"KEYS", offsetof(struct settings, host.keys_dir), {"LOCAL_DIR"}},
    {"STARTD_NAME", offsetof(struct settings, startd.name), {0}},
};

static const char *value_of(const struct fixed_knob *knob, const struct settings *settings)
{
    const char *text = *(char *const *)((const char *)settings + knob->offset);
    return text ? text : "";
}

static struct origin origin_of(const struct fixed_knob *knob, const struct config *config)
{
    struct origin origin = config_origin(config, knob->name);
    for (size_t i = 0; !origin.file && i < G_N_ELEMENTS(knob->from) && knob->from[i]; i++)
        origin = config_origin(config, knob->from[i]);
    return origin;
}

static bool check_fixed_knobs(const struct config *config, const struct settings *present,
                              const struct settings *proposed, struct error *err)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fixed_knobs); i++) {
        const struct fixed_knob *knob = &fixed_knobs[i];
        if (!g_str_equal(value_of(knob, present), value_of(knob, proposed)))
            return error_at(err, origin_of(knob, config),
                            "%s cannot change from \"%s\" to \"%s\" while the pool runs",
                            knob->name, value_of(knob, present), value_of(knob, proposed));
    }
    return true;
}

static bool check_log(const struct config *config, const struct settings *proposed,
                      struct error *err)
{
    OWNED(log) *log = log_open(&proposed->log, err);
    g_autofree char *knob = g_strconcat(config_subsystem(config), "_LOG", NULL);
    return log || error_wrap(err, config_origin(config, knob), "%s", knob);
}

/* Of the daemon `name`, to replace `present` unless that is NULL. NULL on failure. */
static struct settings *load(const struct reconfig *reconfig, const char *name,
                             const struct settings *present, struct error *err)
{
    const struct daemon *daemon = reconfig->daemon;
    const struct nature *nature = nature_of(name);
    OWNED(config) *config = NULL;
    OWNED(settings) *settings = NULL;
    if (!nature_load(nature, reconfig->source.config_path, daemon->context, &config, &settings,
                     err))
        return NULL;
    if (present &&
        !(check_fixed_knobs(config, present, settings, err) && check_log(config, settings, err)))
        return NULL;
    nature_review(nature, config, settings, &daemon->notes);
    return g_steal_pointer(&settings);
}

struct reconfig *reconfig_create(struct daemon *daemon, struct reconfig_source source)
{
    struct reconfig *reconfig = g_new(struct reconfig, 1);
    *reconfig = (struct reconfig){.daemon = daemon, .source = source};
    return reconfig;
}

void reconfig_destroy(struct reconfig *reconfig)
{
    if (!reconfig)
        return;
    settings_destroy(reconfig->companions);
    settings_destroy(reconfig->proposed);
    g_free(reconfig);
}

void reconfig_set_hooks(struct reconfig *reconfig, struct reconfig_hooks hooks)
{
    struct error its_own_affair;
    if (roster_pool_is_shared(&reconfig->daemon->settings->host))
        hooks.companion = NULL;
    reconfig->hooks = hooks;
    if (hooks.companion && !reconfig->companions)
        reconfig->companions = load(reconfig, hooks.companion, NULL, &its_own_affair);
}

static bool check_companion(const struct reconfig *reconfig, struct error *err)
{
    if (!reconfig->hooks.companion)
        return true;
    OWNED(settings) *its = load(reconfig, reconfig->hooks.companion, reconfig->companions, err);
    return its != NULL;
}

static bool check_core(const struct reconfig *reconfig, const struct settings *proposed,
                       struct error *err)
{
    struct notes notes = reconfig->daemon->notes;
    notes.most = proposed->log.level;
    return !reconfig->hooks.check ||
           reconfig->hooks.check(reconfig->hooks.arg, proposed, notes, err);
}

bool reconfig_check(struct reconfig *reconfig, enum reconfig_scope scope, struct error *err)
{
    const struct daemon *daemon = reconfig->daemon;
    OWNED(settings) *proposed = load(reconfig, reconfig->source.name, daemon->settings, err);
    if (!proposed || (scope == RECONFIG_WITH_POOL && !check_companion(reconfig, err)) ||
        !check_core(reconfig, proposed, err)) {
        g_autofree char *fault = error_text(err);
        note(&daemon->notes, LOG_LEVEL_ERROR, "keeping the old configuration: %s", fault);
        return false;
    }
    settings_destroy(reconfig->proposed);
    reconfig->proposed = g_steal_pointer(&proposed);
    reconfig->scope = scope;
    return true;
}

static void hang_up_on_companion(const struct reconfig *reconfig)
{
    const char *name = reconfig->hooks.companion;
    pid_t pid = name ? daemon_find(&reconfig->daemon->settings->host, name) : 0;
    if (pid)
        kill(pid, SIGHUP);
}

void reconfig_adopt(struct reconfig *reconfig)
{
    struct daemon *daemon = reconfig->daemon;
    if (!reconfig->proposed)
        return;
    struct settings *old = daemon->settings;
    daemon->settings = g_steal_pointer(&reconfig->proposed);
    log_configure(reconfig->source.log, &daemon->settings->log);
    daemon->notes = log_notes(reconfig->source.log);
    note(&daemon->notes, LOG_LEVEL_INFO, "taking the new configuration");
    if (reconfig->hooks.adopt)
        reconfig->hooks.adopt(reconfig->hooks.arg);
    settings_destroy(old);
    if (reconfig->scope == RECONFIG_WITH_POOL)
        hang_up_on_companion(reconfig);
}

void reconfig_hangup(struct reconfig *reconfig)
{
    struct error logged;
    if (reconfig->hooks.hangup)
        reconfig->hooks.hangup(reconfig->hooks.arg);
    else if (reconfig_check(reconfig, RECONFIG_ALONE, &logged))
        reconfig_adopt(reconfig);
}

char *reconfig_title(const struct reconfig *reconfig)
{
    return g_strconcat(reconfig->source.name, "@", reconfig->daemon->settings->host.full_hostname,
                       NULL);
}

void reconfig_enrol(const struct reconfig *reconfig, struct link *link, const struct wire *wire)
{
    AUTO_MESSAGE message = {
        .kind = MESSAGE_RECONFIG,
        .reconfig = {RECONFIG_ENROL, reconfig_title(reconfig), .pid = getpid()},
    };
    link_send_message(link, wire, &message);
}

static void give_verdict(struct reconfig *reconfig, struct link *link, const struct wire *wire)
{
    struct error err;
    bool sound = reconfig_check(reconfig, RECONFIG_WITH_POOL, &err);
    AUTO_MESSAGE verdict = {
        .kind = MESSAGE_RECONFIG,
        .reconfig = {RECONFIG_VERDICT, .text = sound ? g_strdup("") : error_text(&err)},
    };
    link_send_message(link, wire, &verdict);
}

void reconfig_obey(struct reconfig *reconfig, struct link *link, const struct wire *wire,
                   const struct reconfig_message *order)
{
    if (order->step == RECONFIG_CHECK)
        give_verdict(reconfig, link, wire);
    else if (order->step == RECONFIG_ADOPT)
        reconfig_adopt(reconfig);
}
