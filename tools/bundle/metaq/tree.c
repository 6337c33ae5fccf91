#include "tools/bundle/metaq/tree.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "common/descriptor.h"
#include "tools/bundle/offspring.h"

enum {
    STEM_LIMIT = 150, /* These leave room for our additions in the longest name. */
    PART_LIMIT = 40,
};

struct tree {
    const struct variables *variables;
    char *working;
    char *job;
    unsigned renamings;
};

static const char *const outcome_folders[TASK_OUTCOME_COUNT] = {
    [TASK_FINISHED] = "finished",
    [TASK_FAILED] = "failed",
    [TASK_CUT_OFF] = "priority",
    [TASK_SET_ASIDE] = "hold",
};

static bool make_folder(const char *parent, const char *name, struct error *err)
{
    g_autofree char *path = g_build_filename(parent, name, NULL);
    return g_mkdir_with_parents(path, 0777) == 0 || error_errno(err, "cannot create %s", path);
}

static bool make_folders(const struct tree *tree, struct error *err)
{
    const char *root = tree->variables->root;
    if (!g_file_test(root, G_FILE_TEST_IS_DIR))
        return error_set(err, "METAQ: there is no folder %s", root);
    for (enum task_outcome outcome = 0; outcome < TASK_OUTCOME_COUNT; outcome++)
        if (!make_folder(root, outcome_folders[outcome], err))
            return false;
    return make_folder(root, "todo", err) && make_folder(tree->working, "", err) &&
           make_folder(tree->job, "log", err);
}

static void warn_of_oddities(const struct tree *tree)
{
    g_autoptr(GDir) working = g_dir_open(tree->working, 0, NULL);
    if (working && g_dir_read_name(working))
        remark(NULL, (struct origin){tree->working, 0},
               "tasks of another run with this METAQ_JOB_ID lie here; they are left alone");
    const GPtrArray *folders = tree->variables->folders;
    for (guint i = 0; i < folders->len; i++)
        if (!g_file_test(folders->pdata[i], G_FILE_TEST_IS_DIR))
            remark(NULL, (struct origin){folders->pdata[i], 0}, "there is no such task folder");
}

struct tree *tree_open(const struct variables *variables, struct error *err)
{
    const char *root = variables->root;
    OWNED(tree) *tree = g_new(struct tree, 1);
    *tree = (struct tree){
        .variables = variables,
        .working = g_build_filename(root, "working", variables->machine, variables->job_id, NULL),
        .job = g_build_filename(root, "jobs", variables->job_id, NULL),
    };
    if (!make_folders(tree, err))
        return NULL;
    warn_of_oddities(tree);
    return g_steal_pointer(&tree);
}

void tree_close(struct tree *tree)
{
    if (!tree)
        return;
    rmdir(tree->working);
    g_free(tree->working);
    g_free(tree->job);
    g_free(tree);
}

const char *tree_job_folder(const struct tree *tree)
{
    return tree->job;
}

static const char *name_in(const char *path)
{
    return strrchr(path, '/') + 1;
}

static bool exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

/* A name that we have made before loses its old mark, so that names do not grow. */
static char *another_name(struct tree *tree, const char *name)
{
    const char *dot = strrchr(name, '.');
    const char *suffix = dot && g_ascii_isalpha(dot[1]) ? dot : "";
    int stem = (int)MIN(strcspn(name, "~"), strlen(name) - strlen(suffix));
    return g_strdup_printf("%.*s~%.*s.%u%.*s", MIN(stem, STEM_LIMIT), name, PART_LIMIT,
                           tree->variables->job_id, ++tree->renamings, PART_LIMIT / 4, suffix);
}

/* A copy is not atomic, so the file is hidden from other allocations at either end meanwhile. */
static bool move_across(const struct tree *tree, const char *from, const char *to)
{
    const struct variables *variables = tree->variables;
    g_autofree char *mark = g_strdup_printf(".moving.%s.%s", variables->machine, variables->job_id);
    g_autofree char *leaving = g_strdup_printf("%.*s%s", (int)(name_in(from) - from), from, mark);
    g_autofree char *arriving = g_strdup_printf("%.*s%s", (int)(name_in(to) - to), to, mark);
    if (rename(from, leaving) != 0)
        return false;
    struct error err;
    int status = 0;
    g_autofree char *said =
        offspring_ask((const char *[]){"mv", "-T", leaving, arriving, NULL}, NULL, &status, &err);
    if (said && status == 0)
        return rename(arriving, to) == 0;
    rename(leaving, from);
    errno = EXDEV;
    return false;
}

/* NFS and Lustre cannot refuse to replace a file, so there an empty one first takes the name. Both
 * may also report a failure for a rename that they have carried out. */
static bool move_onto_placeholder(const struct tree *tree, const char *from, const char *to)
{
    struct stat placeholder, present;
    int fd = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    fstat(fd, &placeholder);
    close(fd);
    if (rename(from, to) == 0 || (errno == EXDEV && move_across(tree, from, to)))
        return true;
    int cause = errno;
    if (lstat(to, &present) == 0 && present.st_ino != placeholder.st_ino)
        return true;
    unlink(to);
    errno = cause;
    return false;
}

/* Fails with EEXIST if the name is taken. */
static bool move(const struct tree *tree, const char *from, const char *to)
{
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return true;
    return (errno == EINVAL || errno == ENOSYS || errno == EXDEV) &&
           move_onto_placeholder(tree, from, to);
}

char *tree_log_path(const struct tree *tree, const char *claimed)
{
    return g_strdup_printf("%s/log/%s.log", tree->job, name_in(claimed));
}

/* An earlier task of this name must keep its log, too. */
static char *free_working_path(struct tree *tree, const char *wanted)
{
    for (char *name = g_strdup(wanted);; name = another_name(tree, wanted)) {
        g_autofree char *path = g_build_filename(tree->working, name, NULL);
        g_autofree char *log = tree_log_path(tree, path);
        bool is_free = strlen(name_in(log)) <= NAME_MAX && !exists(path) && !exists(log);
        g_free(name);
        if (is_free)
            return g_steal_pointer(&path);
    }
}

/* Where a link leads, if it would lead elsewhere once moved; else NULL. For free(). */
static char *relative_target(const char *path)
{
    g_autofree char *target = g_file_read_link(path, NULL);
    return target && !g_path_is_absolute(target) ? realpath(path, NULL) : NULL;
}

static void repoint(const struct tree *tree, const char *link, const char *target)
{
    g_autofree char *fresh = g_build_filename(tree->working, ".link", NULL);
    if (symlink(target, fresh) != 0 || rename(fresh, link) != 0)
        remark(NULL, (struct origin){link, 0}, "cannot point it at %s: %s", target,
               g_strerror(errno));
}

char *tree_claim(struct tree *tree, const char *path, bool *is_stolen, struct error *err)
{
    g_autofree char *claimed = free_working_path(tree, name_in(path));
    g_autofree char *target = relative_target(path);
    bool is_ours =
        rename(path, claimed) == 0 || (errno == EXDEV && move_across(tree, path, claimed));
    int cause = errno;
    /* NFS may repeat a rename whose answer was lost, and then fails though the first one worked. */
    if (!is_ours && !exists(claimed)) {
        *is_stolen = (cause == ENOENT || cause == ESTALE) && exists(tree->working);
        error_at(err, (struct origin){path, 0}, "cannot move it to %s: %s", tree->working,
                 g_strerror(cause));
        return NULL;
    }
    if (target)
        repoint(tree, claimed, target);
    return g_steal_pointer(&claimed);
}

static char *move_into(struct tree *tree, const char *claimed, const char *folder,
                       const char *wanted)
{
    g_mkdir_with_parents(folder, 0777);
    for (char *name = g_strdup(wanted);; name = another_name(tree, wanted)) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_free(name);
        if (move(tree, claimed, path))
            return g_steal_pointer(&path);
        if (errno != EEXIST)
            break;
    }
    remark(NULL, (struct origin){claimed, 0}, "cannot move it to %s: %s", folder,
           g_strerror(errno));
    return g_strdup(claimed);
}

static char *move_home(struct tree *tree, const char *claimed, const char *origin)
{
    g_autofree char *folder = g_path_get_dirname(origin);
    return move_into(tree, claimed, folder, name_in(origin));
}

char *tree_file(struct tree *tree, const char *claimed, const char *origin,
                enum task_outcome outcome)
{
    g_autofree char *folder =
        g_build_filename(tree->variables->root, outcome_folders[outcome], NULL);
    /* A job that does not read priority/ has its own kind of tasks, which others must not get. */
    if (outcome == TASK_CUT_OFF &&
        !g_ptr_array_find_with_equal_func(tree->variables->folders, folder, g_str_equal, NULL))
        return move_home(tree, claimed, origin);
    bool has_ended = outcome == TASK_FINISHED || outcome == TASK_FAILED;
    if (has_ended)
        utimensat(AT_FDCWD, claimed, NULL, AT_SYMLINK_NOFOLLOW);
    return move_into(tree, claimed, folder, name_in(has_ended ? claimed : origin));
}

void tree_put_back(struct tree *tree, const char *claimed, const char *origin)
{
    g_free(move_home(tree, claimed, origin));
}
