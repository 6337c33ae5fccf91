#include "common/host.h"

#include <pwd.h>
#include <time.h>

#include "classad/files.h"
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

struct classad *host_read_ad(struct classad_context *context, const char *path)
{
    g_autofree char *text = NULL;
    size_t length = 0;
    struct classad_error fault;
    if (!g_file_get_contents(path, &text, &length, NULL))
        return NULL;
    return classad_decode(context, text, length, &fault);
}

char *host_program_path(const char *name)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *directory = g_path_get_dirname(self ? self : "");
    return g_strdup_printf("%s/croft-%s", directory, name);
}

int64_t monotonic_ms(void)
{
    return g_get_monotonic_time() / G_TIME_SPAN_MILLISECOND;
}
