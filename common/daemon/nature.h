/* nature.h: how the daemons differ in whose they are, and in whom they talk to. */
#pragma once

#include "common/config/settings.h"

enum daemon_rights {
    RIGHTS_OF_STARTER, /* root's, in a system pool; so it reads nothing from the network */
    RIGHTS_OF_ACCOUNT, /* see account.h */
    RIGHTS_OF_USER,    /* in a system pool its files are in AGENT_DIR */
};

struct nature {
    const char *name;
    enum daemon_rights rights;
    unsigned sections; /* of the settings */
    bool listens;
    bool dials;
    bool is_machine; /* it may dial with a machine's token */
    bool warns;      /* of security settings that have no effect */
};

/* Up to one without a name. */
extern const struct nature natures[];

const struct nature *nature_of(const char *name);

/* The daemon's configuration and settings. The caller owns both, even on failure. */
bool nature_load(const struct nature *nature, const char *config_path,
                 struct classad_context *context, struct config **config,
                 struct settings **settings, struct error *err);

/* Notes the security settings that will not do what they ask, if that is for this daemon to say. */
void nature_review(const struct nature *nature, const struct config *config,
                   const struct settings *settings, const struct notes *notes);
