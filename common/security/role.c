#include "common/security/role.h"

#include "common/config/text.h"

const char *const role_names[ROLE_COUNT] = {
    [ROLE_USER] = "user",     [ROLE_ADMINISTRATOR] = "administrator", [ROLE_MACHINE] = "machine",
    [ROLE_WORKER] = "worker", [ROLE_PROVISIONER] = "provisioner",     [ROLE_READER] = "reader",
};

bool role_parse(const char *name, enum role *role)
{
    for (*role = 0; *role < ROLE_READER; ++*role)
        if (g_str_equal(name, role_names[*role]))
            return true;
    return false;
}

bool name_is_on_host(const char *name, const char *host)
{
    const char *at = strrchr(name, '@');
    return text_same(at ? at + 1 : name, host);
}
