#include "tools/bundle/metaq/backlog.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/config/text.h"
#include "common/host.h"
#include "tools/bundle/metaq/task_order.h"
#include "tools/bundle/watch.h"

enum {
    REST_FACTOR = 50, /* so that looking at a folder takes 2% of the time at most */
    READ_SLICE_MS = 50,
    SETTLE_MS = 2000, /* A faulty file may be half written, or about to be made executable. */
};

enum state {
    UNREAD,
    SOUND,
    SUSPECT, /* faulty, but young */
    BARRED,  /* not ours to run or move */
};

struct waiting_task {
    struct candidate candidate;
    struct task_folder *folder;
    char *path;
    enum state state;
    struct stamp stamp; /* as it was read */
    struct flags flags;
    int64_t verdict_ms; /* for a suspect */
    GList suspicion;    /* its link among them */
    bool is_in_order;
    guint place; /* in that */
};

struct task_folder {
    struct backlog *backlog;
    size_t index;
    const char *path;
    struct watch *watch;
    GTree *tasks;     /* by path */
    GPtrArray *order; /* NULL where a task has gone */
    guint offered;    /* how far the chooser knows that */
    bool wants_sorting;
    bool is_filtered; /* the command left some out, and may let them through once others go */
    bool is_skipped;  /* after a theft */
    struct stamp threshold_stamp;
    int64_t rested_us;
};

struct backlog {
    const struct variables *variables;
    struct tree *tree;
    struct chooser *chooser;
    struct report *report;
    struct task_folder *folders;
    size_t folder_count;
    GQueue suspects; /* by the time of their verdict */
    GHashTable *said;
};

#define EACH_FOLDER(folder, backlog)                                                               \
    for (struct task_folder * (folder) = (backlog)->folders;                                       \
         (folder) < (backlog)->folders + (backlog)->folder_count; (folder)++)

#define EACH_TASK(node, folder)                                                                    \
    for (GTreeNode * (node) = g_tree_node_first((folder)->tasks); (node);                          \
         (node) = g_tree_node_next(node))

static void forget_reading(struct waiting_task *task)
{
    struct backlog *backlog = task->folder->backlog;
    chooser_withdraw(backlog->chooser, &task->candidate);
    if (task->state == SUSPECT)
        g_queue_unlink(&backlog->suspects, &task->suspicion);
    flags_clear(&task->flags);
    task->state = UNREAD;
}

static void task_destroy(void *item)
{
    struct waiting_task *task = item;
    forget_reading(task);
    if (task->is_in_order)
        task->folder->order->pdata[task->place] = NULL;
    g_free(task->path);
    g_free(task);
}

static void on_appeared(void *arg, const char *path)
{
    struct task_folder *folder = arg;
    struct waiting_task *task = g_new(struct waiting_task, 1);
    *task = (struct waiting_task){
        .candidate.folder = folder->index,
        .folder = folder,
        .path = g_strdup(path),
        .suspicion.data = task,
    };
    g_tree_insert(folder->tasks, task->path, task);
    folder->wants_sorting = true;
}

static void on_vanished(void *arg, const char *path)
{
    struct task_folder *folder = arg;
    g_tree_remove(folder->tasks, path);
    folder->wants_sorting |= folder->is_filtered;
}

struct backlog *backlog_create(const struct variables *variables, struct tree *tree,
                               struct chooser *chooser, struct report *report)
{
    struct backlog *backlog = g_new(struct backlog, 1);
    *backlog = (struct backlog){
        .variables = variables,
        .tree = tree,
        .chooser = chooser,
        .report = report,
        .folders = g_new(struct task_folder, variables->folders->len),
        .folder_count = variables->folders->len,
        .said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    for (size_t i = 0; i < backlog->folder_count; i++) {
        struct task_folder *folder = &backlog->folders[i];
        const char *path = variables->folders->pdata[i];
        *folder = (struct task_folder){
            .backlog = backlog,
            .index = i,
            .path = path,
            .watch = watch_create(path, (struct watcher){on_appeared, on_vanished, folder}),
            .tasks = g_tree_new_full(text_compare_keys, NULL, NULL, task_destroy),
            .order = g_ptr_array_new(),
        };
    }
    return backlog;
}

void backlog_destroy(struct backlog *backlog)
{
    EACH_FOLDER(folder, backlog) {
        g_tree_destroy(folder->tasks);
        g_ptr_array_unref(folder->order);
        watch_destroy(folder->watch);
    }
    g_free(backlog->folders);
    g_hash_table_unref(backlog->said);
    g_free(backlog);
}

/* A folder waits until all that are more urgent have been read. */
static void open_folders(const struct backlog *backlog)
{
    bool is_reached = true;
    EACH_FOLDER(folder, backlog) {
        chooser_open(backlog->chooser, folder->index, is_reached && !folder->is_skipped);
        is_reached = is_reached && folder->offered == folder->order->len;
    }
}

static void offer_anew(struct task_folder *folder)
{
    chooser_clear(folder->backlog->chooser, folder->index);
    folder->offered = 0;
    open_folders(folder->backlog);
}

static void read_again(struct waiting_task *task)
{
    forget_reading(task);
    offer_anew(task->folder);
}

static bool sort(struct task_folder *folder, struct error *err)
{
    GPtrArray *order = task_order(folder->tasks, folder->backlog->variables->sort_command, err);
    if (!order)
        return false;
    EACH_TASK(node, folder)
        ((struct waiting_task *)g_tree_node_value(node))->is_in_order = false;
    for (guint i = 0; i < order->len; i++) {
        struct waiting_task *task = order->pdata[i];
        task->is_in_order = true;
        task->place = i;
    }
    g_ptr_array_unref(folder->order);
    folder->order = order;
    folder->wants_sorting = false;
    folder->is_filtered = order->len < (guint)g_tree_nnodes(folder->tasks);
    offer_anew(folder);
    return true;
}

/* The tasks have flags of their own, so a bad .metaq need not stop them. */
static void read_threshold(struct task_folder *folder)
{
    g_autofree char *path = g_build_filename(folder->path, ".metaq", NULL);
    struct stamp stamp = stamp_of(path);
    if (stamp_equal(stamp, folder->threshold_stamp))
        return;
    folder->threshold_stamp = stamp;
    g_autofree char *text = NULL;
    size_t size = 0;
    struct flags flags = {0};
    struct error err;
    if (g_file_get_contents(path, &text, &size, NULL) &&
        !flags_of_folder(text, size, path, &flags, &err)) {
        remark(NULL, (struct origin){err.file, err.line}, "%s; the file is ignored", err.cause);
        flags_clear(&flags);
    }
    chooser_set_threshold(folder->backlog->chooser, folder->index, flags.need);
    flags_clear(&flags);
}

static void notice_edits(struct task_folder *folder)
{
    EACH_TASK(node, folder) {
        struct waiting_task *task = g_tree_node_value(node);
        if (task->state != UNREAD && !stamp_equal(stamp_of(task->path), task->stamp))
            read_again(task);
    }
}

static enum task_obstacle obstacle_to(const struct task_folder *folder, struct need need)
{
    return chooser_obstacle(folder->backlog->chooser, folder->index, need, monotonic_ms());
}

static bool look_at(struct task_folder *folder, enum look look, struct error *err)
{
    read_threshold(folder);
    if (obstacle_to(folder, (struct need){0}) != TASK_NOT_REACHED)
        return true;
    int listings = watch_look(folder->watch, look == LOOK_THOROUGHLY, monotonic_ms());
    if (listings > 0)
        variables_say(folder->backlog->variables, SAY_LISTINGS,
                      "listed %d of the directories of %s", listings, folder->path);
    if (look == LOOK_THOROUGHLY)
        notice_edits(folder);
    return !folder->wants_sorting || sort(folder, err);
}

bool backlog_look(struct backlog *backlog, enum look look, struct error *err)
{
    EACH_FOLDER(folder, backlog) {
        int64_t start_us = g_get_monotonic_time();
        if (look == LOOK_IF_RESTED && start_us < folder->rested_us)
            continue;
        if (!look_at(folder, look, err))
            return false;
        folder->rested_us = start_us + REST_FACTOR * (g_get_monotonic_time() - start_us);
    }
    return true;
}

/* Thousands of tasks are written from one template. */
static void warn_once(void *arg, const struct error *warning)
{
    struct backlog *backlog = arg;
    if (g_hash_table_add(backlog->said, g_strdup(warning->cause)))
        remark(NULL, (struct origin){warning->file, warning->line}, "%s", warning->cause);
}

static bool examine(struct waiting_task *task, struct error *err)
{
    struct origin whole = {task->path, 0};
    g_autofree char *text = NULL;
    size_t size = 0;
    g_autoptr(GError) failure = NULL;
    if (access(task->path, R_OK) != 0)
        return error_at(err, whole, "cannot read it: %s", g_strerror(errno));
    if (access(task->path, X_OK) != 0)
        return error_at(err, whole, "it is not executable; use chmod +x");
    if (!g_file_get_contents(task->path, &text, &size, &failure))
        return error_at(err, whole, "%s", failure->message);
    struct remarks remarks = {warn_once, task->folder->backlog};
    return flags_of_task(text, size, task->path, &remarks, &task->flags, err);
}

/* What we cannot run of another user's, that user's allocations may. And from hold/, if that is a
 * task folder, there is nowhere to go. */
static bool must_stay(const struct waiting_task *task)
{
    struct stat status;
    g_autofree char *hold = g_strconcat(task->folder->backlog->variables->root, "/hold/", NULL);
    return g_str_has_prefix(task->path, hold) ||
           (stat(task->path, &status) == 0 && status.st_uid != geteuid() &&
            access(task->path, R_OK | X_OK) != 0);
}

static void bar(struct waiting_task *task, const struct error *why)
{
    forget_reading(task);
    task->state = BARRED;
    warn_once(task->folder->backlog, why);
}

/* The task is freed unless it has to stay, so `*is_stolen` is all that is left of a theft. */
static bool take(struct waiting_task *task, struct claimed_task *claimed, bool *is_stolen)
{
    struct task_folder *folder = task->folder;
    struct error err;
    bool was_current = watch_is_current(folder->watch, task->path);
    char *path = tree_claim(folder->backlog->tree, task->path, is_stolen, &err);
    if (!path && !*is_stolen) {
        bar(task, &err);
        return false;
    }
    if (path) {
        *claimed = (struct claimed_task){g_strdup(task->path), path, task->flags};
        task->flags = (struct flags){0};
    }
    watch_forget(folder->watch, task->path, path && was_current, monotonic_ms());
    on_vanished(folder, task->path);
    return path;
}

void backlog_set_aside(struct backlog *backlog, const struct claimed_task *task,
                       const struct error *fault)
{
    g_autofree char *path = tree_file(backlog->tree, task->path, task->origin, TASK_SET_ASIDE);
    struct error told;
    error_at(&told, (struct origin){task->origin, fault->line}, "%s; set aside as %s", fault->cause,
             path);
    error_report(&told);
    g_autofree char *cause = fault->line ? g_strdup_printf("line %d: %s", fault->line, fault->cause)
                                         : g_strdup(fault->cause);
    report_task(backlog->report, TASK_SET_ASIDE, path, cause);
}

static void condemn(struct waiting_task *task, const struct error *fault)
{
    struct backlog *backlog = task->folder->backlog;
    struct claimed_task claimed = {0};
    if (take(task, &claimed, &(bool){false}))
        backlog_set_aside(backlog, &claimed, fault);
    claimed_task_clear(&claimed);
}

/* True if it is sound. Otherwise it may have been freed. */
static bool read_task(struct waiting_task *task)
{
    struct backlog *backlog = task->folder->backlog;
    struct stamp stamp = stamp_of(task->path);
    bool has_settled = (stamp.inode && stamp_is_old(stamp)) ||
                       (task->state == SUSPECT && stamp_equal(stamp, task->stamp));
    forget_reading(task);
    task->stamp = stamp;
    struct error fault;
    if (examine(task, &fault)) {
        struct need need = task->candidate.need = task->flags.need;
        variables_say(backlog->variables, SAY_FLAGS,
                      "%s needs %" PRId64 " nodes, %" PRId64 " GPUs and %" PRId64 " s", task->path,
                      need.size.nodes, need.size.gpus, whole_seconds(need.time_ms));
        task->state = SOUND;
        return true;
    }
    if (must_stay(task)) {
        bar(task, &fault);
    } else if (has_settled) {
        condemn(task, &fault);
    } else {
        task->state = SUSPECT;
        task->verdict_ms = monotonic_ms() + SETTLE_MS;
        g_queue_push_tail_link(&backlog->suspects, &task->suspicion);
    }
    return false;
}

/* False if time ran out first. */
static bool offer_more(struct task_folder *folder, int64_t until_ms)
{
    for (; folder->offered < folder->order->len; folder->offered++) {
        struct waiting_task *task = folder->order->pdata[folder->offered];
        if (task && task->state == UNREAD && monotonic_ms() > until_ms)
            return false;
        if (task && (task->state == SOUND || (task->state == UNREAD && read_task(task))))
            chooser_offer(folder->backlog->chooser, &task->candidate);
    }
    return true;
}

static void judge_suspects(struct backlog *backlog, int64_t until_ms)
{
    for (struct waiting_task *task; (task = g_queue_peek_head(&backlog->suspects));) {
        if (task->verdict_ms > monotonic_ms() || monotonic_ms() > until_ms)
            return;
        if (read_task(task))
            offer_anew(task->folder);
    }
}

int64_t backlog_read(struct backlog *backlog)
{
    int64_t start_ms = monotonic_ms(), until_ms = start_ms + READ_SLICE_MS;
    judge_suspects(backlog, until_ms);
    bool is_done = true;
    EACH_FOLDER(folder, backlog)
        is_done = is_done && offer_more(folder, until_ms);
    open_folders(backlog);
    const struct waiting_task *suspect = g_queue_peek_head(&backlog->suspects);
    return !is_done ? start_ms : suspect ? suspect->verdict_ms : NEVER;
}

void claimed_task_clear(struct claimed_task *task)
{
    g_free(task->origin);
    g_free(task->path);
    flags_clear(&task->flags);
}

static void react_to_theft(struct task_folder *folder)
{
    struct backlog *backlog = folder->backlog;
    if (backlog->variables->after_theft == THEFT_NEXT_FOLDER) {
        folder->is_skipped = true;
        open_folders(backlog);
    }
    /* The next choice begins at the first folder anyway; now it will see that afresh. */
    for (size_t i = 0; backlog->variables->after_theft == THEFT_FIRST_FOLDER && i < folder->index;
         i++)
        backlog->folders[i].rested_us = 0;
}

/* A file that is edited in place leaves no trace on its directory. If false, it may be freed. */
static bool is_as_offered(struct waiting_task *task)
{
    struct stamp stamp = stamp_of(task->path);
    struct need offered = task->candidate.need;
    if (!stamp.inode || stamp_equal(stamp, task->stamp))
        return true;
    if (!read_task(task))
        return false;
    if (memcmp(&offered, &task->candidate.need, sizeof offered) == 0)
        return true;
    offer_anew(task->folder);
    return false;
}

bool backlog_claim(struct backlog *backlog, struct candidate *candidate,
                   struct claimed_task *claimed)
{
    struct waiting_task *task = (struct waiting_task *)candidate;
    struct task_folder *folder = task->folder;
    if (!is_as_offered(task))
        return false;
    g_autofree char *path = g_strdup(task->path);
    bool is_stolen = false;
    if (take(task, claimed, &is_stolen))
        return true;
    if (is_stolen) {
        variables_say(backlog->variables, SAY_CHOICES, "%s has been taken by another", path);
        react_to_theft(folder);
    }
    return false;
}

bool backlog_end_round(struct backlog *backlog)
{
    bool was_any = false;
    EACH_FOLDER(folder, backlog) {
        was_any |= folder->is_skipped;
        folder->is_skipped = false;
    }
    open_folders(backlog);
    return was_any;
}

const char *backlog_path(const struct candidate *candidate)
{
    return ((const struct waiting_task *)candidate)->path;
}

void backlog_count(const struct backlog *backlog)
{
    EACH_FOLDER(folder, backlog)
        EACH_TASK(node, folder) {
            const struct waiting_task *task = g_tree_node_value(node);
            backlog->report->waiting[obstacle_to(folder, task->flags.need)]++;
        }
}
