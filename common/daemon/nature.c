#include "common/daemon/nature.h"

#include "common/roster.h"
#include "common/security/access.h"

static const struct nature natures[] = {
    {"negotiator", RIGHTS_OF_ACCOUNT, .listens = true, .warns = true},
    {"startd", RIGHTS_OF_ACCOUNT, .dials = true, .is_machine = true, .warns = true},
    {"defrag", RIGHTS_OF_ACCOUNT, .dials = true},
    {"agent", RIGHTS_OF_USER, .dials = true},
    {"keeper", .rights = RIGHTS_OF_STARTER},
    {"anchor", .rights = RIGHTS_OF_STARTER},
    {"master", RIGHTS_OF_STARTER, .warns = true},
};

const struct nature *nature_of(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(natures); i++)
        if (g_str_equal(natures[i].name, name))
            return &natures[i];
    g_assert_not_reached();
}

bool nature_load(const struct nature *nature, const char *config_path, unsigned sections,
                 struct classad_context *context, struct config **config,
                 struct settings **settings, struct error *err)
{
    g_autofree char *subsystem = g_ascii_strup(nature->name, -1);
    sections |= SETTINGS_HOST | SETTINGS_LOG | (nature->listens ? SETTINGS_ACCESS : 0);
    *config = config_load(&(struct config_request){config_path, subsystem}, err);
    *settings = *config ? settings_create(*config, sections, context, err) : NULL;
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
    if (nature->warns && (nature->listens || roster_negotiator_is_remote(&settings->host)))
        access_review(config, settings, nature->listens, notes);
}
