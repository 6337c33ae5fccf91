#include "startd/core/cron.h"

#include "common/config/text.h"
#include "startd/core/bulletin.h"

/* A WaitForExit job rests for at least a second, and twice as long for each failure in a row. */
enum {
    LEAST_REST_MS = 1000,
    MOST_DOUBLINGS = 6,
};

struct run {
    bool killed;
    int64_t limit_ms;
    GString *line; /* so far */
    int line_number;
    struct bulletin *open;
    GPtrArray *complete; /* bulletins that do not count yet */
    size_t waiting_bytes;
};

struct job {
    const struct cron_job_settings *settings;
    int64_t start_ms; /* of the next run, or NEVER */
    struct run *run;  /* or NULL */
    GTree *bulletins; /* that count, by tag */
    size_t bytes;     /* of those */
    bool outdated;    /* they are from another command, and go when this one has any */
    char *fault;      /* the last that was logged, until the job does well */
    int failures;     /* in a row */
};

struct cron {
    struct classad_context *context;
    struct notes notes;
    struct job *jobs;
    guint count;
    GArray *outbox;
    bool changed;
};

#define EACH_JOB(each, cron)                                                                       \
    for (struct job * (each) = (cron)->jobs; (each) < (cron)->jobs + (cron)->count; (each)++)
#define EACH_NODE(node, tree)                                                                      \
    for (GTreeNode * (node) = g_tree_node_first(tree); node; (node) = g_tree_node_next(node))

static void order(struct cron *cron, enum cron_order_kind kind, const struct job *job)
{
    g_array_append_vals(cron->outbox, &(struct cron_order){kind, (guint)(job - cron->jobs)}, 1);
}

/* Runs */

static int64_t limit_from(const struct job *job, int64_t now_ms)
{
    return job->settings->time_limit_ms ? now_ms + job->settings->time_limit_ms : NEVER;
}

static void start_run(struct cron *cron, struct job *job, int64_t now_ms)
{
    job->run = g_new(struct run, 1);
    *job->run = (struct run){
        .limit_ms = limit_from(job, now_ms),
        .line = g_string_new(NULL),
        .open = bulletin_create(job->settings, cron->context),
        .complete = g_ptr_array_new_with_free_func((GDestroyNotify)bulletin_destroy),
    };
    job->start_ms =
        job->settings->mode == CRON_PERIODIC ? now_ms + job->settings->period_ms : NEVER;
    order(cron, CRON_START, job);
}

static void run_destroy(struct run *run)
{
    g_string_free(run->line, true);
    bulletin_destroy(run->open);
    g_ptr_array_unref(run->complete);
    g_free(run);
}

/* A fault that only repeats itself would crowd all else out of the log. */
static void note_failure(const struct cron *cron, struct job *job, const char *fault)
{
    note(&cron->notes, g_strcmp0(job->fault, fault) == 0 ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARNING,
         "cron job %s keeps its last good values: %s", job->settings->name, fault);
    g_free(job->fault);
    job->fault = g_strdup(fault);
    job->failures = MIN(job->failures + 1, MOST_DOUBLINGS);
}

static void note_success(const struct cron *cron, struct job *job)
{
    if (job->fault)
        note(&cron->notes, LOG_LEVEL_INFO, "cron job %s works again", job->settings->name);
    g_clear_pointer(&job->fault, g_free);
    job->failures = 0;
}

/* The next run waits until this one has ended, so that those stuck on a dead disk do not pile up.
 */
static void kill_run(struct cron *cron, struct job *job, const char *fault)
{
    note_failure(cron, job, fault);
    job->run->killed = true;
    order(cron, CRON_KILL, job);
}

/* Output */

static GTree *bulletins_create(void)
{
    return g_tree_new_full(text_compare_keys, NULL, NULL, (GDestroyNotify)bulletin_destroy);
}

/* Of the bulletins that would count if the complete ones did. */
static size_t bytes_after(const struct job *job)
{
    const GPtrArray *complete = job->run->complete;
    g_autoptr(GHashTable) tags = g_hash_table_new(g_str_hash, g_str_equal);
    size_t bytes = job->outdated && complete->len > 0 ? 0 : job->bytes;
    for (guint i = complete->len; i-- > 0;) {
        const struct bulletin *next = complete->pdata[i];
        const struct bulletin *last = g_tree_lookup(job->bulletins, next->tag);
        if (g_hash_table_add(tags, next->tag))
            bytes += next->bytes - (last && !job->outdated ? last->bytes : 0);
    }
    return bytes;
}

static void keep_bulletin(struct cron *cron, struct job *job, struct bulletin *bulletin)
{
    if (job->outdated)
        g_tree_remove_all(job->bulletins);
    job->outdated = false;
    const struct bulletin *last = g_tree_lookup(job->bulletins, bulletin->tag);
    bool same = last && bulletin_equal(last, bulletin);
    cron->changed |= !same;
    bulletin->warned = same && last->warned;
    g_tree_replace(job->bulletins, bulletin->tag, bulletin);
}

/* Lets the complete bulletins count, all or none. A job may make up a new tag every time. */
static bool accept_output(struct cron *cron, struct job *job, struct error *err)
{
    size_t bytes = bytes_after(job);
    if (bytes > CRON_OUTPUT_LIMIT_BYTES)
        return error_set(err, "its ads of all tags would be more than %d bytes",
                         CRON_OUTPUT_LIMIT_BYTES);
    job->bytes = bytes;
    GPtrArray *complete = job->run->complete;
    for (guint i = 0; i < complete->len; i++)
        keep_bulletin(cron, job, g_steal_pointer(&complete->pdata[i]));
    g_ptr_array_set_size(complete, 0);
    job->run->waiting_bytes = 0;
    note_success(cron, job);
    return true;
}

static bool end_line(struct cron *cron, struct job *job, int64_t now_ms, struct error *err)
{
    struct run *run = job->run;
    run->line_number += run->line_number < INT_MAX;
    if (!bulletin_read(run->open, run->line->str, run->line->len, err))
        return error_wrap(err, NOWHERE, "line %d of its output", run->line_number);
    g_string_truncate(run->line, 0);
    if (!run->open->tag)
        return true;
    g_ptr_array_add(run->complete, run->open);
    run->open = bulletin_create(job->settings, cron->context);
    if (job->settings->mode != CRON_WAIT_FOR_EXIT)
        return true;
    run->limit_ms = limit_from(job, now_ms);
    return accept_output(cron, job, err);
}

static bool read_output(struct cron *cron, struct job *job, const char *bytes, size_t length,
                        int64_t now_ms, struct error *err)
{
    struct run *run = job->run;
    for (const char *end = bytes + length; bytes < end;) {
        const char *newline = memchr(bytes, '\n', (size_t)(end - bytes));
        const char *next = newline ? newline + 1 : end;
        run->waiting_bytes += (size_t)(next - bytes);
        if (run->waiting_bytes > CRON_OUTPUT_LIMIT_BYTES)
            return error_set(err, "it printed more than %d bytes", CRON_OUTPUT_LIMIT_BYTES);
        g_string_append_len(run->line, bytes, (newline ? newline : end) - bytes);
        if (newline && !end_line(cron, job, now_ms, err))
            return false;
        bytes = next;
    }
    return true;
}

/* The last line needs no newline, and the last ad no dash. */
static bool finish_output(struct cron *cron, struct job *job, int64_t now_ms, struct error *err)
{
    struct run *run = job->run;
    if (run->line->len > 0 && !end_line(cron, job, now_ms, err))
        return false;
    if (!bulletin_is_empty(run->open)) {
        run->open->tag = g_strdup("");
        g_ptr_array_add(run->complete, g_steal_pointer(&run->open));
    }
    return accept_output(cron, job, err);
}

void cron_heard(struct cron *cron, guint job, const char *bytes, size_t length, int64_t now_ms)
{
    struct job *speaker = &cron->jobs[job];
    struct error err = {0};
    if (!speaker->run->killed && !read_output(cron, speaker, bytes, length, now_ms, &err))
        kill_run(cron, speaker, err.cause);
}

void cron_ended(struct cron *cron, guint job, const char *fault, int64_t now_ms)
{
    struct job *ended = &cron->jobs[job];
    struct error err = {0};
    if (!ended->run->killed && (fault || !finish_output(cron, ended, now_ms, &err)))
        note_failure(cron, ended, fault ? fault : err.cause);
    g_clear_pointer(&ended->run, run_destroy);
    if (ended->settings->mode == CRON_WAIT_FOR_EXIT)
        ended->start_ms =
            now_ms + MAX(ended->settings->period_ms, (int64_t)LEAST_REST_MS << ended->failures);
}

void cron_publish(struct cron *cron, struct startd *startd, int64_t now_ms)
{
    if (!cron->changed)
        return;
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    EACH_JOB(job, cron)
        EACH_NODE(node, job->bulletins)
            g_ptr_array_add(all, g_tree_node_value(node));
    startd_publish(startd, all, now_ms);
    cron->changed = false;
}

/* Time */

static int64_t due_ms(const struct job *job)
{
    if (!job->run)
        return job->start_ms;
    if (job->run->killed)
        return NEVER;
    return MIN(job->run->limit_ms, job->settings->kill ? job->start_ms : NEVER);
}

int64_t cron_next_work_ms(const struct cron *cron)
{
    int64_t next_ms = NEVER;
    EACH_JOB(job, cron)
        next_ms = MIN(next_ms, due_ms(job));
    return next_ms;
}

void cron_work(struct cron *cron, int64_t now_ms)
{
    EACH_JOB(job, cron) {
        if (due_ms(job) > now_ms)
            continue;
        if (!job->run)
            start_run(cron, job, now_ms);
        else if (job->run->limit_ms <= now_ms)
            kill_run(cron, job, "it reached its time limit");
        else
            kill_run(cron, job, "it was still running when it was due again");
    }
}

/* The core itself */

static bool is_same_command(const struct cron_job_settings *a, const struct cron_job_settings *b)
{
    return a->mode == b->mode && g_str_equal(a->executable, b->executable) &&
           g_strv_equal((const char **)a->arguments, (const char **)b->arguments) &&
           g_strv_equal((const char **)a->environment, (const char **)b->environment) &&
           g_strcmp0(a->directory, b->directory) == 0 && g_strcmp0(a->prefix, b->prefix) == 0;
}

/* A OneShot job has had its shot only if that went well. */
static void inherit(struct job *job, struct job *old)
{
    const struct cron_job_settings *settings = job->settings;
    g_tree_unref(job->bulletins);
    job->bulletins = g_steal_pointer(&old->bulletins);
    job->bytes = old->bytes;
    EACH_NODE(node, job->bulletins)
        ((struct bulletin *)g_tree_node_value(node))->job = settings;
    job->outdated = old->outdated || !is_same_command(settings, old->settings);
    bool done = old->start_ms == NEVER && !old->run && !old->fault &&
                is_same_command(settings, old->settings);
    if (settings->mode == CRON_ONE_SHOT && done && !settings->reconfig_rerun)
        job->start_ms = NEVER;
}

static void add_job(struct cron *cron, const struct cron_job_settings *settings,
                    struct cron *predecessor, int64_t now_ms)
{
    struct job *job = &cron->jobs[cron->count++];
    bool waits = settings->mode == CRON_ON_DEMAND && !(predecessor && settings->reconfig_rerun);
    *job = (struct job){settings, waits ? NEVER : now_ms, .bulletins = bulletins_create()};
    if (!predecessor)
        return;
    EACH_JOB(old, predecessor)
        if (text_same(old->settings->name, settings->name))
            inherit(job, old);
}

struct cron *cron_create(const struct startd_settings *settings, struct classad_context *context,
                         struct notes notes, struct cron *predecessor, int64_t now_ms)
{
    const GArray *jobs = settings->cron_jobs;
    struct cron *cron = g_new(struct cron, 1);
    *cron = (struct cron){
        .context = context,
        .notes = notes,
        .jobs = g_new(struct job, jobs->len + 1), /* never NULL, which EACH_JOB may not add to */
        .outbox = g_array_new(false, false, sizeof(struct cron_order)),
        .changed = predecessor != NULL,
    };
    for (guint i = 0; i < jobs->len; i++)
        add_job(cron, &g_array_index(jobs, struct cron_job_settings, i), predecessor, now_ms);
    return cron;
}

void cron_destroy(struct cron *cron)
{
    if (!cron)
        return;
    EACH_JOB(job, cron) {
        g_clear_pointer(&job->run, run_destroy);
        g_clear_pointer(&job->bulletins, g_tree_unref);
        g_free(job->fault);
    }
    g_free(cron->jobs);
    g_array_unref(cron->outbox);
    g_free(cron);
}

const struct cron_job_settings *cron_job(const struct cron *cron, guint job)
{
    return cron->jobs[job].settings;
}

GArray *cron_outbox(struct cron *cron)
{
    return cron->outbox;
}
