#include "common/host.h"

#include <pwd.h>
#include <time.h>

#include "common/error.h"

static char *home_directory(UNUSED void *arg, const char *user)
{
    const struct passwd *account = getpwnam(user);
    return account ? g_strdup(account->pw_dir) : NULL;
}

static int32_t utc_offset_s(UNUSED void *arg, int64_t unix_s)
{
    struct tm local = {0};
    localtime_r(&(time_t){unix_s}, &local);
    return (int32_t)local.tm_gmtoff;
}

struct classad_context *host_context_create(uint32_t seed)
{
    struct classad_context *context = classad_context_create(seed);
    classad_context_set_host(
        context, (struct classad_host){.user_home = home_directory, .utc_offset_s = utc_offset_s});
    return context;
}
