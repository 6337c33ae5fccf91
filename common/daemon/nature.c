#include "common/daemon/nature.h"

#include "common/roster.h"
#include "common/security/access.h"

enum {
    COMMON = SETTINGS_HOST | SETTINGS_LOG
};

const struct nature natures[] = {
    {"negotiator", RIGHTS_OF_ACCOUNT,
     COMMON | SETTINGS_NEGOTIATOR | SETTINGS_SLOTS | SETTINGS_ACCESS, .listens = true,
     .warns = true},
    {"startd", RIGHTS_OF_ACCOUNT, COMMON | SETTINGS_STARTD | SETTINGS_SLOTS, .dials = true,
     .is_machine = true, .warns = true},
    {"defrag", RIGHTS_OF_ACCOUNT, COMMON | SETTINGS_DEFRAG, .dials = true},
    {"agent", RIGHTS_OF_USER, COMMON, .dials = true},
    {"keeper", RIGHTS_OF_STARTER, .sections = COMMON | SETTINGS_KEEPER},
    {"anchor", RIGHTS_OF_STARTER, .sections = COMMON},
    {"master", RIGHTS_OF_STARTER, COMMON, .warns = true},
    {0},
};

const struct nature *nature_of(const char *name)
{
    for (const struct nature *nature = natures; nature->name; nature++)
        if (g_str_equal(nature->name, name))
            return nature;
    g_assert_not_reached();
}

bool nature_load(const struct nature *nature, const char *config_path,
                 struct classad_context *context, struct config **config,
                 struct settings **settings, struct error *err)
{
    g_autofree char *subsystem = g_ascii_strup(nature->name, -1);
    *config = config_load(&(struct config_request){.path = config_path, subsystem}, err);
    *settings = *config ? settings_create(*config, nature->sections, context, err) : NULL;
    if (*settings && nature->rights == RIGHTS_OF_USER &&
        roster_pool_is_shared(&(*settings)->host)) {
        g_free((*settings)->log.path);
        (*settings)->log.path = g_build_filename((*settings)->host.agent_dir, "AgentLog", NULL);
    }
    return *settings != NULL;
}

/* Where the negotiator runs, it alone speaks. */
void nature_review(const struct nature *nature, const struct config *config,
                   const struct settings *settings, const struct notes *notes)
{
    struct remarks remarks = notes_remarks(notes);
    if (nature->warns && (nature->listens || roster_negotiator_is_remote(&settings->host)))
        access_review(config, settings, nature->listens, &remarks);
}
