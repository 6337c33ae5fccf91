/* The linker sends croft's calls of each function in meson.build's `penned` to its stand-in here.
 */
#include "tests/fuzz/pen.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "common/config/detect.h"
#include "common/host.h"
#include "tests/unit/scratch.h"

/* Declares real_NAME(), and penned_NAME() to stand in for it. */
#define STAND_IN(name, symbol)                                                                     \
    __typeof__(name) real_##name __asm__("__real_" symbol);                                        \
    __typeof__(name) penned_##name __asm__("__wrap_" symbol)

/* What the code is told, in place of a name that differs from run to run. */
static const char PEN[] = "/pen";

static const char *const files[][2] = {
    {"run.sh", "#!/bin/sh\n"},
    {"common.inc", "A = 1\nif defined B\n  B = $(B) x\nendif\n"},
    {"items.txt", "a, 1\nb 2 3\n\n# c\n"},
    {"a.dat", ""},
    {"config.d/10-a.conf", "A = $(A) d\n"},
};

static char *directory;

/* The path from the working directory, or NULL with errno. Only a part that begins with a dot can
 * be "..", even in a pattern, where the dot may be escaped. */
static const char *within_pen(const char *path)
{
    errno = ENOENT;
    if (g_str_equal(path, PEN))
        return ".";
    if (g_str_has_prefix(path, PEN) && path[strlen(PEN)] == '/')
        path += strlen(PEN) + 1;
    while (g_str_has_prefix(path, "./"))
        path += 2;
    bool leaves = *path == '/' || *path == '.' || strstr(path, "/.") || strchr(path, '\\');
    return leaves && !g_str_equal(path, ".") ? NULL : path;
}

STAND_IN(open, "open64");
int penned_open(const char *path, int flags, ...)
{
    path = within_pen(path);
    return path ? real_open(path, flags, S_IRUSR | S_IWUSR) : -1;
}

STAND_IN(stat, "stat64");
int penned_stat(const char *path, struct stat *status)
{
    path = within_pen(path);
    return path ? real_stat(path, status) : -1;
}

STAND_IN(access, "access");
int penned_access(const char *path, int mode)
{
    path = within_pen(path);
    return path ? real_access(path, mode) : -1;
}

STAND_IN(glob, "glob64");
int penned_glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found)
{
    pattern = within_pen(pattern);
    return real_glob(pattern ? pattern : "", flags, on_error, found);
}

STAND_IN(g_file_test, "g_file_test");
gboolean penned_g_file_test(const char *path, GFileTest test)
{
    path = within_pen(path);
    return path && real_g_file_test(path, test);
}

STAND_IN(g_dir_open, "g_dir_open");
GDir *penned_g_dir_open(const char *path, guint flags, GError **failure)
{
    path = within_pen(path);
    return real_g_dir_open(path ? path : "", flags, failure);
}

STAND_IN(g_get_current_dir, "g_get_current_dir");
char *penned_g_get_current_dir(void)
{
    return g_strdup(PEN);
}

STAND_IN(g_spawn_async_with_pipes, "g_spawn_async_with_pipes");
gboolean penned_g_spawn_async_with_pipes(UNUSED const char *place, UNUSED char **words,
                                         UNUSED char **environment, UNUSED GSpawnFlags flags,
                                         UNUSED GSpawnChildSetupFunc setup, UNUSED void *arg,
                                         UNUSED GPid *child, UNUSED int *input, UNUSED int *output,
                                         UNUSED int *error, GError **failure)
{
    g_set_error_literal(failure, G_SPAWN_ERROR, G_SPAWN_ERROR_NOENT, "the pen has no commands");
    return false;
}

STAND_IN(detect_value, "detect_value");
char *penned_detect_value(const char *name)
{
    if (g_ascii_strncasecmp(name, "DETECTED_", strlen("DETECTED_")) == 0)
        return g_strdup("8");
    bool is_needed =
        !g_ascii_strcasecmp(name, "FULL_HOSTNAME") || !g_ascii_strcasecmp(name, "ARCH");
    return is_needed ? g_strdup("node.test") : NULL;
}

STAND_IN(host_context_create, "host_context_create");
struct classad_context *penned_host_context_create(uint32_t seed)
{
    return classad_context_create(seed);
}

STAND_IN(g_get_environ, "g_get_environ");
char **penned_g_get_environ(void)
{
    return g_strsplit("HOME=/pen TEXT=a'b\"c", " ", -1);
}

STAND_IN(g_getenv, "g_getenv");
const char *penned_g_getenv(const char *name)
{
    return g_str_equal(name, "HOME") ? PEN : NULL;
}

STAND_IN(g_listenv, "g_listenv");
char **penned_g_listenv(void)
{
    return g_strsplit("HOME", " ", -1);
}

static void leave_pen(void)
{
    scratch_leave(directory);
}

static void write_file(const char *name, const void *bytes, size_t length)
{
    g_assert_true(g_file_set_contents_full(name, bytes, (gssize)length, G_FILE_SET_CONTENTS_NONE,
                                           S_IRWXU, NULL));
}

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv)
{
    directory = g_dir_make_tmp("croft-pen-XXXXXX", NULL);
    g_assert_no_errno(chdir(directory));
    g_assert_no_errno(mkdir("config.d", S_IRWXU));
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        write_file(files[i][0], files[i][1], strlen(files[i][1]));
    g_assert_nonnull(freopen("a.dat", "r", stdin));
    return atexit(leave_pen);
}

const char *pen_hold(const uint8_t *bytes, size_t length)
{
    static const char name[] = "input";
    g_random_set_seed(1);
    unlink(name); /* ext4 would write a file that is truncated to the disk */
    write_file(name, bytes, length);
    return name;
}
