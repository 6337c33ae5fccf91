#include "queue/submit/submit.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/config/detect.h"
#include "common/config/script.h"
#include "common/config/text.h"
#include "common/nodes.h"
#include "queue/submit/loop.h"
#include "queue/submit/maker.h"

enum counter {
    COUNTER_CLUSTER,
    COUNTER_CLUSTER_ID,
    COUNTER_PROCESS,
    COUNTER_PROC_ID,
    COUNTER_STEP,
    COUNTER_ITEM_INDEX,
    COUNTER_COUNT,
};

static const char *const counter_names[COUNTER_COUNT] = {"Cluster", "ClusterId", "Process",
                                                         "ProcId",  "Step",      "ItemIndex"};

struct submission {
    const struct submit_request *request;
    const struct submit_sink *sink;
    struct script script;
    struct maker *maker;
    struct macro *counters[COUNTER_COUNT];
    struct job_id next; /* its cluster is 0 until one is needed */
    char *executable;   /* as written, for the present cluster */
    int64_t job_count;
    bool has_appended, may_queue, has_queued;
    struct error *err;
};

/* A variable of a loop, and what its macro was before. */
struct variable {
    struct macro *macro;
    struct macro hidden;
};

static char *date_part(int64_t now_s, const char *format)
{
    g_autoptr(GDateTime) now = g_date_time_new_from_unix_local(now_s);
    return g_date_time_format(now, format);
}

static char *builtin_text(void *arg, const char *name)
{
    const struct submit_request *request = arg;
    const struct host_settings *host = &request->settings->host;
    const char *const texts[][2] = {
        {"SUBMIT_FILE", request->path},
        {"ARCH", host->arch},
        {"OPSYS", host->opsys},
        {"SPOOL", host->spool_dir},
        {"IsLinux", "1"},
        {"IsWindows", "0"},
        {"Node", NODE_MACRO},
        {"Row", "$(ItemIndex)"},
        {"JobId", "$(ClusterId).$(ProcId)"},
    };
    static const char *const dates[][2] = {
        {"SUBMIT_TIME", "%s"}, {"YEAR", "%Y"}, {"MONTH", "%m"}, {"DAY", "%d"}};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (text_same(name, texts[i][0]))
            return g_strdup(texts[i][1]);
    for (size_t i = 0; i < G_N_ELEMENTS(dates); i++)
        if (text_same(name, dates[i][0]))
            return date_part(request->now_s, dates[i][1]);
    return text_after(name, "OPSYS") ? detect_value(name) : NULL;
}

/* A file that has its own use for a name such as `step`, as a macro or in a loop, keeps it. */
static void set_counter(struct submission *submission, enum counter counter, int64_t number)
{
    struct macro *macro = submission->counters[counter];
    if (macro->origin.file)
        return;
    char digits[sizeof "-9223372036854775808"];
    snprintf(digits, sizeof digits, "%" PRId64, number);
    g_string_assign(macro->text, digits);
}

static bool open_cluster(struct submission *submission)
{
    const char *executable = maker_executable(submission->maker);
    if (submission->next.cluster &&
        (!*executable || g_str_equal(executable, submission->executable)))
        return true;
    g_free(submission->executable);
    submission->executable = g_strdup(executable);
    submission->next.proc = 0;
    const struct submit_sink *sink = submission->sink;
    if (!sink->new_cluster(sink->arg, &submission->next.cluster, submission->err))
        return false;
    set_counter(submission, COUNTER_CLUSTER, submission->next.cluster);
    set_counter(submission, COUNTER_CLUSTER_ID, submission->next.cluster);
    return true;
}

static bool queue_job(struct submission *submission, int64_t step)
{
    set_counter(submission, COUNTER_STEP, step);
    set_counter(submission, COUNTER_PROCESS, submission->next.proc);
    set_counter(submission, COUNTER_PROC_ID, submission->next.proc);
    OWNED(classad) *job = maker_make(submission->maker, submission->next);
    submission->next.proc++;
    return job && submission->sink->add_job(submission->sink->arg, job, submission->err);
}

static bool queue_item(struct submission *submission, const struct loop *loop, int64_t index,
                       const GArray *variables)
{
    set_counter(submission, COUNTER_ITEM_INDEX, index);
    const char *item = loop->items->pdata[index];
    for (size_t i = 0; i < variables->len; i++)
        loop_take_field(&item, i + 1 == variables->len,
                        g_array_index(variables, struct variable, i).macro->text);
    for (int64_t step = 0; step < loop->count; step++)
        if (!queue_job(submission, step))
            return false;
    return true;
}

static GArray *bind_variables(struct macros *macros, const struct loop *loop)
{
    GArray *variables = g_array_new(false, false, sizeof(struct variable));
    for (char **name = loop->names; *name; name++) {
        struct macro *macro = macros_declare(macros, *name);
        struct variable variable = {macro, *macro};
        g_array_append_val(variables, variable);
        macro->text = g_string_new(NULL);
        macro->origin = loop->origin;
        macro->varies = true;
    }
    return variables;
}

static void unbind_variables(GArray *variables)
{
    for (size_t i = variables->len; i-- > 0;) {
        struct variable *variable = &g_array_index(variables, struct variable, i);
        g_string_free(variable->macro->text, true);
        variable->hidden.used = variable->macro->used;
        *variable->macro = variable->hidden;
    }
    g_array_unref(variables);
}

static bool run_loop(struct submission *submission, const struct loop *loop)
{
    int64_t items = loop_item_count(loop);
    int64_t most = submission->request->settings->submit.max_jobs;
    if (items == 0 || loop->count == 0)
        return true;
    if (loop->count > (most - submission->job_count) / items)
        return error_at(submission->err, loop->origin,
                        "queue: this makes more than %" PRId64 " jobs (MAX_JOBS_PER_SUBMISSION)",
                        most);
    submission->job_count += items * loop->count;
    if (!open_cluster(submission))
        return false;

    GArray *variables = bind_variables(submission->script.macros, loop);
    maker_begin_statement(submission->maker, loop->origin);
    bool ok = true;
    for (int64_t i = 0; ok && i < items; i++)
        ok = queue_item(submission, loop, loop->start + i * loop->stride, variables);
    unbind_variables(variables);
    return ok;
}

static bool run_statements(struct submission *submission, const GPtrArray *statements)
{
    struct origin origin = {.file = "<command line>"};
    for (size_t i = 0; statements && i < statements->len; i++)
        if (!script_run(&submission->script, lines_on_behalf_of(statements->pdata[i], origin),
                        origin, submission->err))
            return false;
    return true;
}

static bool run_appended(struct submission *submission)
{
    if (submission->has_appended)
        return true;
    submission->has_appended = true;
    const char *batch_name = submission->request->batch_name;
    return (!batch_name ||
            macros_assign(submission->script.macros, "batch_name", batch_name,
                          (struct origin){.file = "--batch-name"}, submission->err)) &&
           run_statements(submission, submission->request->appended);
}

static bool run_given_queue(struct submission *submission)
{
    g_autofree char *statement = g_strconcat("queue ", submission->request->queue, NULL);
    struct origin origin = {.file = "--queue"};
    submission->may_queue = true;
    return script_run(&submission->script, lines_on_behalf_of(statement, origin), origin,
                      submission->err);
}

static bool on_queue(void *arg, const char *text, struct lines *lines, struct error *err)
{
    struct submission *submission = arg;
    if (!submission->may_queue)
        return error_at(err, lines_origin(lines),
                        "--queue is for a file without a `queue` statement");
    submission->has_queued = true;
    const struct submit_sink *sink = submission->sink;
    if (!run_appended(submission) ||
        (sink->see_macros && !sink->see_macros(sink->arg, submission->script.macros, err)))
        return false;
    OWNED(loop) *loop = loop_parse(submission->script.macros, text, lines, err);
    return loop && run_loop(submission, loop);
}

static void warn_of_unused(const struct macros *macros)
{
    const GPtrArray *all = macros_all(macros);
    for (size_t i = 0; i < all->len; i++) {
        const struct macro *macro = all->pdata[i];
        if (!macro->used && macro->text->len && macro->origin.file)
            text_warn(
                macro->origin,
                "%s has no effect on any job: is it misspelled, or a command that croft lacks?",
                macro->name);
    }
}

static bool run_file(struct submission *submission)
{
    struct error *err = submission->err;
    if (!run_statements(submission, submission->request->prepended))
        return false;
    struct lines *lines = lines_from_file(submission->request->path, err);
    struct origin whole_file = lines ? lines_origin(lines) : NOWHERE;
    if (!script_run(&submission->script, lines, NOWHERE, err) || !run_appended(submission))
        return false;
    if (submission->request->queue && !run_given_queue(submission))
        return false;
    if (!submission->has_queued)
        return error_at(err, whole_file, "there is no `queue` statement");
    if (submission->job_count > 0)
        warn_of_unused(submission->script.macros);
    return true;
}

bool submit_file(const struct submit_request *request, const struct submit_sink *sink,
                 struct error *err)
{
    OWNED(macros) *macros = macros_create(NULL, builtin_text, (void *)request);
    OWNED(maker) *maker = maker_create(request, macros, err);
    struct submission submission = {.request = request, .sink = sink, .maker = maker, .err = err};
    submission.may_queue = !request->queue;
    submission.script = (struct script){.macros = macros, .queue = on_queue, .arg = &submission};
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        submission.counters[counter] = macros_declare(macros, counter_names[counter]);
        submission.counters[counter]->varies = counter >= COUNTER_PROCESS;
    }
    bool ok = run_file(&submission);
    g_free(submission.executable);
    return ok;
}
