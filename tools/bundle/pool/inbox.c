#include "tools/bundle/pool/inbox.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "common/config/text.h"
#include "common/host.h"
#include "tools/bundle/offspring.h"
#include "tools/bundle/watch.h"

enum {
    STILL_MS = 1000 /* before that a file may be half written */
};

struct arrival {
    struct stamp stamp;
    int64_t since_ms;
};

struct inbox {
    const struct head *head;
    struct report *report;
    struct watch *watch;
    GTree *arrivals; /* by path */
};

static void on_appeared(void *inbox, const char *path)
{
    g_tree_insert(((struct inbox *)inbox)->arrivals, g_strdup(path), g_new0(struct arrival, 1));
}

static void on_vanished(void *inbox, const char *path)
{
    g_tree_remove(((struct inbox *)inbox)->arrivals, path);
}

struct inbox *inbox_open(const struct head *head, struct report *report, struct error *err)
{
    static const char *const folders[] = {"inbox", "accepted", "refused"};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path = head_path(head, folders[i]);
        if (g_mkdir_with_parents(path, 0755) != 0) {
            error_errno(err, "cannot create %s", path);
            return NULL;
        }
    }
    g_autofree char *path = head_path(head, "inbox");
    struct inbox *inbox = g_new(struct inbox, 1);
    *inbox = (struct inbox){
        .head = head,
        .report = report,
        .watch = watch_create(path, (struct watcher){on_appeared, on_vanished, inbox}),
        .arrivals = g_tree_new_full(text_compare_keys, NULL, g_free, g_free),
    };
    return inbox;
}

void inbox_close(struct inbox *inbox)
{
    if (!inbox)
        return;
    watch_destroy(inbox->watch);
    g_tree_destroy(inbox->arrivals);
    g_free(inbox);
}

/* NULL if the jobs are queued; else why not, for the caller to free. */
static char *submit(const struct inbox *inbox, const char *path)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    const char *argv[] = {program,  "submit", "--config", inbox->head->pool->config_path,
                          "--file", path,     NULL};
    int status = 0;
    struct error err;
    g_autofree char *said = offspring_hear(argv, &status, &err);
    if (!said)
        return g_strdup(err.cause);
    fputs(said, stderr);
    const char *last_line = strrchr(g_strchomp(said), '\n');
    return status == 0 ? NULL : g_strdup(last_line ? last_line + 1 : said);
}

/* NULL if the file cannot be read twice. */
static char *mark_of(const struct inbox *inbox, const char *path)
{
    g_autofree char *text = NULL;
    size_t size = 0;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
        !g_file_get_contents(path, &text, &size, NULL))
        return NULL;
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *digest = g_compute_hmac_for_data(G_CHECKSUM_SHA256, (guchar *)absolute,
                                                      strlen(absolute), (guchar *)text, size);
    return g_strdup_printf("%s/accepted/.1.%s", inbox->head->pool->directory, digest);
}

static bool take_operand(struct inbox *inbox, const char *path)
{
    g_autofree char *mark = mark_of(inbox, path);
    if (mark && g_file_test(mark, G_FILE_TEST_EXISTS)) {
        fprintf(stderr, "%s: its jobs were submitted before\n", path);
        return true;
    }
    g_autofree char *refusal = submit(inbox, path);
    if (refusal)
        report_task(inbox->report, TASK_SET_ASIDE, path, refusal);
    else if (mark && !g_file_set_contents(mark, path, -1, NULL))
        remark(NULL, (struct origin){path, 0},
               "cannot note that it has been submitted; leave it out next time");
    return !refusal;
}

bool inbox_take_operands(struct inbox *inbox, const GPtrArray *paths)
{
    bool is_well = true;
    for (guint i = 0; i < paths->len; i++)
        is_well &= take_operand(inbox, paths->pdata[i]);
    return is_well;
}

static char *free_path(const struct inbox *inbox, const char *folder, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    char *wanted = g_build_filename(inbox->head->pool->directory, folder, name, NULL);
    if (!g_file_test(wanted, G_FILE_TEST_EXISTS))
        return wanted;
    g_free(wanted);
    return g_strdup_printf("%s/%s/%.200s.%" G_GINT64_FORMAT, inbox->head->pool->directory, folder,
                           name, g_get_real_time());
}

static void take_arrival(struct inbox *inbox, const char *path)
{
    g_autofree char *refusal = submit(inbox, path);
    g_autofree char *filed = free_path(inbox, refusal ? "refused" : "accepted", path);
    if (rename(path, filed) == 0)
        watch_forget(inbox->watch, path, false, monotonic_ms());
    else
        remark(NULL, (struct origin){path, 0}, "cannot move it to %s: %s", filed,
               g_strerror(errno));
    if (refusal)
        report_task(inbox->report, TASK_SET_ASIDE, filed, refusal);
    g_tree_remove(inbox->arrivals, path);
}

static bool lies_still(const char *path, struct arrival *arrival)
{
    struct stamp stamp = stamp_of(path);
    if (!arrival->since_ms || !stamp_equal(stamp, arrival->stamp))
        *arrival = (struct arrival){stamp, monotonic_ms()};
    return monotonic_ms() >= arrival->since_ms + STILL_MS;
}

bool inbox_take_arrivals(struct inbox *inbox)
{
    watch_look(inbox->watch, false, monotonic_ms());
    g_autoptr(GPtrArray) ready = g_ptr_array_new_with_free_func(g_free);
    for (GTreeNode *node = g_tree_node_first(inbox->arrivals); node; node = g_tree_node_next(node))
        if (lies_still(g_tree_node_key(node), g_tree_node_value(node)))
            g_ptr_array_add(ready, g_strdup(g_tree_node_key(node)));
    for (guint i = 0; i < ready->len; i++)
        take_arrival(inbox, ready->pdata[i]);
    return ready->len > 0 || g_tree_nnodes(inbox->arrivals) > 0;
}
