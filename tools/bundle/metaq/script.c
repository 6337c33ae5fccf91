#include "tools/bundle/metaq/script.h"

#include "common/descriptor.h"
#include "common/disk.h"
#include "tools/bundle/offspring.h"

enum {
    LOG_FLAGS = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY
};

static bool prepare_second_log(const struct claimed_task *task, bool *is_its_fault,
                               struct error *err)
{
    g_autofree char *folder = g_path_get_dirname(task->flags.log);
    AUTO_FD log = g_mkdir_with_parents(folder, 0777) == 0
                      ? open(task->flags.log, LOG_FLAGS | O_NONBLOCK, 0666)
                      : -1;
    if (log >= 0)
        return true;
    *is_its_fault = !disk_lacks_room(errno);
    return error_at(err, (struct origin){task->origin, task->flags.log_line},
                    "LOG: cannot write %s: %s", task->flags.log, g_strerror(errno));
}

/* Returns where to write so as to reach both logs, or -1. A process of its own does the copying,
 * so that a slow disk holds up only this task. */
static int start_tee(const char *second_log, int first_log, struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        error_errno(err, "cannot create a pipe");
        return -1;
    }
    struct birth tee = {(const char *[]){"tee", "--", second_log, NULL}, .input = ends[0],
                        .output = first_log, .outlasts_term = true};
    bool has_started = offspring_start(tee, NULL, err);
    close(ends[0]);
    if (has_started)
        return ends[1];
    close(ends[1]);
    return -1;
}

/* The path of the copy, for the caller to free; or NULL. */
static char *mend(const struct tree *tree, const char *path, struct error *err)
{
    g_autofree char *folder = g_build_filename(tree_job_folder(tree), "mended", NULL);
    g_autofree char *copy = g_build_filename(folder, strrchr(path, '/'), NULL);
    g_autofree char *text = NULL;
    size_t size = 0;
    g_autoptr(GError) failure = NULL;
    g_mkdir_with_parents(folder, 0777);
    if (g_file_get_contents(path, &text, &size, &failure)) {
        g_autoptr(GString) script = g_string_new_len(text, (gssize)size);
        flags_mend_script(script);
        if (g_file_set_contents_full(copy, script->str, (gssize)script->len,
                                     G_FILE_SET_CONTENTS_NONE, 0700, &failure))
            return g_steal_pointer(&copy);
    }
    error_set(err, "%s", failure->message);
    return NULL;
}

static pid_t start(const struct claimed_task *task, const char *path, int output, int errors,
                   bool *is_its_fault, struct error *err)
{
    const char *argv[] = {"bash", path, NULL};
    GSpawnError why = G_SPAWN_ERROR_FAILED;
    struct birth birth = {argv + !task->flags.wants_bash, .output = output, .errors = errors};
    pid_t pid = offspring_start(birth, &why, err);
    *is_its_fault = !pid && !task->flags.wants_bash &&
                    (why == G_SPAWN_ERROR_NOENT || why == G_SPAWN_ERROR_ACCES ||
                     why == G_SPAWN_ERROR_NOEXEC || why == G_SPAWN_ERROR_NOTDIR);
    if (*is_its_fault)
        error_at(err, (struct origin){task->origin, 1}, "the interpreter that it names %s",
                 why == G_SPAWN_ERROR_NOENT ? "does not exist" : "cannot be run");
    return pid;
}

pid_t script_start(const struct tree *tree, const struct claimed_task *task, const char *log_path,
                   bool *is_its_fault, struct error *err)
{
    *is_its_fault = false;
    g_autofree char *path =
        task->flags.wants_mending ? mend(tree, task->path, err) : g_strdup(task->path);
    if (!path)
        return 0;
    AUTO_FD log = open(log_path, LOG_FLAGS | O_APPEND, 0666);
    if (log < 0)
        return error_errno(err, "cannot create %s", log_path);
    if (!task->flags.log)
        return start(task, path, log, 0, is_its_fault, err);
    if (!prepare_second_log(task, is_its_fault, err))
        return 0;
    AUTO_FD both = start_tee(task->flags.log, log, err);
    return both < 0 ? 0 : start(task, path, both, both, is_its_fault, err);
}
