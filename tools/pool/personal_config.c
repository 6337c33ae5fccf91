#include "tools/pool/personal_config.h"

#include <sys/stat.h>

#include "common/config/defaults.h"

#define GENERATED "# Written anew by every `croft up`. Your own settings go in config.d.\n"

/* The configuration language splits lists of files at blanks and commas, expands what follows a
 * dollar sign, and has no way to quote them. */
static bool check_name(const char *path, struct error *err)
{
    for (const char *c = path; *c; c++)
        if (strchr(" ,$\\", *c) || g_ascii_iscntrl(*c))
            return error_at(err, (struct origin){path, 0},
                            "a pool's path cannot hold blanks, commas, backslashes or $, because "
                            "configuration files could not name it");
    return true;
}

static bool make_directory(const char *path, mode_t mode, struct error *err)
{
    return g_mkdir_with_parents(path, (int)mode) == 0 || error_errno(err, "cannot create %s", path);
}

static bool make_private_directory(const char *path, struct error *err)
{
    return make_directory(path, 0700, err) &&
           (chmod(path, 0700) == 0 || error_errno(err, "cannot make %s private", path));
}

/* Leaves a file alone that is right already, and one that `up` did not write. */
static bool write_file(const char *path, const char *text, struct error *err)
{
    g_autofree char *present = NULL;
    g_autoptr(GError) failure = NULL;
    if (g_file_get_contents(path, &present, NULL, NULL) && *present) {
        if (g_str_equal(present, text))
            return true;
        if (!g_str_has_prefix(present, GENERATED))
            return error_at(err, (struct origin){path, 0},
                            "`croft up` did not write this file, and will not replace it; move "
                            "it into config.d");
    }
    return g_file_set_contents(path, text, -1, &failure) || error_set(err, "%s", failure->message);
}

static void append_places(GString *text, const char *prefix, const struct personal_pool *pool)
{
    g_string_append_printf(text, "%sLOCAL_DIR = %s\n", prefix, pool->directory);
    g_string_append_printf(text, "%sLOG = %s\n", prefix, pool->host.log_dir);
    g_string_append_printf(text, "%sSPOOL = %s\n", prefix, pool->host.spool_dir);
    g_string_append_printf(text, "%sEXECUTE = %s\n", prefix, pool->host.execute_dir);
    g_string_append_printf(text, "%sRUN = %s\n", prefix, pool->host.run_dir);
    g_string_append_printf(text, "%sPERSONAL_POOL = true\n", prefix);
}

static void append_sources(GString *text, const struct personal_pool *pool)
{
    g_string_append_printf(text, "LOCAL_CONFIG_DIR = %s/config.d, %s/places.d\n", pool->directory,
                           pool->directory);
}

/* A knob with a daemon's prefix beats a later one without, so each daemon gets its own. */
static void append_daemon_places(GString *text, enum pool_daemon daemon,
                                 const struct personal_pool *pool)
{
    g_autofree char *subsystem = g_ascii_strup(pool_daemon_names[daemon], -1);
    g_autofree char *prefix = g_strconcat(subsystem, ".", NULL);
    g_autofree char *log_knob = g_strconcat(subsystem, "_LOG", NULL);
    g_string_append_c(text, '\n');
    append_places(text, prefix, pool);
    g_string_append_printf(text, "%s = %s\n", log_knob, default_text(log_knob));
}

/* The file is read after config.d, and names itself to be read again after any local files. */
static bool write_places(const struct personal_pool *pool, struct error *err)
{
    g_autofree char *directory = g_build_filename(pool->directory, "places.d", NULL);
    g_autofree char *path = g_build_filename(directory, "99-places.conf", NULL);
    g_autoptr(GString) text = g_string_new(
        GENERATED "# Read last, so that the pool stays in its directory whatever config.d says.\n"
                  "REQUIRE_LOCAL_CONFIG_FILE = false\n");
    g_string_append_printf(text, "LOCAL_CONFIG_FILES = $(LOCAL_CONFIG_FILES) %s\n", path);
    append_sources(text, pool);
    append_places(text, "", pool);
    for (enum pool_daemon daemon = 0; daemon < POOL_DAEMON_COUNT; daemon++)
        append_daemon_places(text, daemon, pool);
    return make_directory(directory, 0755, err) && write_file(path, text->str, err);
}

static bool write_main(const struct personal_pool *pool, struct error *err)
{
    g_autoptr(GString) text = g_string_new(GENERATED);
    g_string_append(text, "BASE_CGROUP =\nCGROUP_MEMORY_LIMIT_POLICY = none\n");
    append_places(text, "", pool);
    append_sources(text, pool);
    g_autofree char *directory = g_build_filename(pool->directory, "config.d", NULL);
    return make_directory(directory, 0755, err) && write_file(pool->config_path, text->str, err);
}

struct personal_pool *personal_pool_prepare(const char *directory, struct error *err)
{
    if (!check_name(directory, err) || !make_directory(directory, 0755, err))
        return NULL;
    OWNED(personal_pool) *pool = personal_pool_at(directory, err);
    bool prepared = pool && check_name(pool->directory, err) &&
                    make_private_directory(pool->host.run_dir, err) &&
                    make_private_directory(pool->host.spool_dir, err) &&
                    personal_pool_lock(pool, err) && write_places(pool, err) &&
                    write_main(pool, err);
    return prepared ? g_steal_pointer(&pool) : NULL;
}

static bool check_place(const char *knob, const char *loaded, const char *ours, struct error *err)
{
    return g_strcmp0(loaded, ours) == 0 ||
           error_set(err, "%s is \"%s\", but this pool needs %s; is _CONDOR_%s set?", knob,
                     loaded ? loaded : "", ours, knob);
}

bool personal_config_check(const struct personal_pool *pool, const struct host_settings *loaded,
                           struct error *err)
{
    return check_place("PERSONAL_POOL", loaded->is_personal ? "true" : "false", "true", err) &&
           check_place("RUN", loaded->run_dir, pool->host.run_dir, err) &&
           check_place("SPOOL", loaded->spool_dir, pool->host.spool_dir, err);
}
