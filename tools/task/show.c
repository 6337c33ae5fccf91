/* show.c: the verbs of `croft task` that only look. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "classad/eval.h"
#include "classad/files.h"
#include "common/host.h"
#include "common/instant.h"
#include "common/words.h"
#include "tools/pool/cells.h"
#include "tools/task/verbs.h"

enum {
    BAR_WIDTH = 20,
    LEAST_PAUSE_MS = 20,
    MOST_PAUSE_MS = 1000,
};

static int64_t number_of(const struct classad *ad, const char *name)
{
    return classad_integer_of(ad, name, 0);
}

static double share_of(const struct classad *task, const char *name)
{
    return (double)number_of(task, name) / (double)MAX(number_of(task, "Units"), 1);
}

/* Done, failed, in jobs' hands, and waiting. A failure shows however small it is. */
static struct words bar_of(const struct classad *task)
{
    struct words bar = words_of("[%.*s]", BAR_WIDTH, "....................");
    int failed =
        MAX((int)(share_of(task, "UnitsFailed") * BAR_WIDTH), number_of(task, "UnitsFailed") > 0);
    int done = MIN((int)(share_of(task, "UnitsDone") * BAR_WIDTH), BAR_WIDTH - failed);
    int held = (int)(share_of(task, "UnitsHeld") * BAR_WIDTH);
    for (int i = 0; i < MIN(done + failed + held, BAR_WIDTH); i++)
        bar.text[1 + i] = (char)(i < done ? '#' : i < done + failed ? 'x' : '>');
    return bar;
}

static struct words time_left(const struct classad *task)
{
    return classad_get(task, "SecondsLeft")
               ? duration_words(classad_real_of(task, "SecondsLeft", 0))
               : words_of("-");
}

/* Tables */

static void add_task(struct table *table, const struct classad *task)
{
    cell_integer(table, task, "Id");
    cell_string(table, task, "Owner");
    cell_string(table, task, "Name");
    cell_string(table, task, "State");
    table_add(table, "%s", bar_of(task).text);
    cell_integer(table, task, "UnitsDone");
    cell_integer(table, task, "UnitsFailed");
    table_add(table, "%s",
              count_words(number_of(task, "Units"), classad_string_of(task, "Unit", "")).text);
    cell_integer(table, task, "JobsRunning");
    table_add(table, "%s", time_left(task).text);
}

static void add_output(struct table *table, const struct classad *output)
{
    cell_integer(table, output, "Bytes");
    cell_integer(table, output, "Events");
    cell_string(table, output, "Path");
}

static void add_failure(struct table *table, const struct classad *failure)
{
    const char *file = classad_string_of(failure, "File", "");
    table_add(table, "%s", *file ? file : "-");
    if (classad_get(failure, "FirstEvent"))
        table_add(table, "%" PRId64 "-%" PRId64, number_of(failure, "FirstEvent"),
                  number_of(failure, "LastEvent"));
    else
        table_add(table, "all");
    cell_string(table, failure, "Reason");
}

static void add_job(struct table *table, const struct classad *job)
{
    cell_integer(table, job, "Serial");
    cell_job_id(table, job);
    cell_string(table, job, "Role");
    cell_string(table, job, "Machine");
    cell_integer(table, job, "Cpus");
    cell_integer(table, job, "Events");
    table_add(table, "%s", duration_words((double)number_of(job, "WallMs") / MS_PER_S).text);
    table_add(table, "%s", duration_words((double)number_of(job, "CpuMs") / MS_PER_S).text);
    cell_integer(table, job, "MemoryUsage");
    cell_string(table, job, "Outcome");
}

static const struct view {
    const char *headings;
    void (*add)(struct table *table, const struct classad *ad);
} views[] = {
    [TASK_LIST] = {">ID OWNER NAME STATE PROGRESS >DONE >FAILED >OF >JOBS >LEFT", add_task},
    [TASK_LIST_OUTPUTS] = {">BYTES >EVENTS PATH", add_output},
    [TASK_LIST_FAILURES] = {"FILE EVENTS REASON", add_failure},
    [TASK_LIST_JOBS] = {">SERIAL >JOB ROLE MACHINE >CPUS >EVENTS >WALL >CPU >MEMORY OUTCOME",
                        add_job},
};

struct printer {
    const struct view *view;
    struct table *table; /* NULL for JSON */
    struct classad_writer writer;
};

static void flush_writer(struct classad_writer *writer)
{
    fputs(writer->out->str, stdout);
    g_string_truncate(writer->out, 0);
}

static bool print_ad(void *arg, const struct classad *ad)
{
    struct printer *printer = arg;
    if (printer->table)
        printer->view->add(printer->table, ad);
    else
        classad_writer_add(&printer->writer, ad);
    flush_writer(&printer->writer);
    return !ferror(stdout);
}

int task_table(const struct task_errand *errand)
{
    const struct view *view = &views[errand->verb];
    OWNED(table) *table =
        arguments_has(errand->arguments, "json") ? NULL : table_create(view->headings, "  ");
    g_autoptr(GString) text = g_string_new(NULL);
    struct printer printer = {view, table, {.format = CLASSAD_FORMAT_JSON, .out = text}};
    struct error err;
    for (size_t i = 0; i < MAX(errand->count, 1); i++)
        if (!task_ask(errand->session, errand->verb, errand->count ? errand->operands[i] : "", 0,
                      print_ad, &printer, &err))
            return command_failed(&err);
    if (table)
        table_flush(table);
    else
        classad_writer_finish(&printer.writer);
    flush_writer(&printer.writer);
    return EXIT_SUCCESS;
}

/* One task */

static void print_text(const char *label, const struct classad *task, const char *name)
{
    g_autofree char *text = printable_text(classad_string_of(task, name, ""));
    if (*text)
        printf("%-14s%s\n", label, text);
}

static void print_progress(const struct classad *task)
{
    printf("%s %s, %" PRId64 " of %s", bar_of(task).text,
           percent_words(share_of(task, "UnitsDone")).text, number_of(task, "UnitsDone"),
           count_words(number_of(task, "Units"), classad_string_of(task, "Unit", "")).text);
    if (number_of(task, "UnitsFailed") > 0)
        printf(", %" PRId64 " failed", number_of(task, "UnitsFailed"));
    if (classad_get(task, "SecondsLeft"))
        printf(", about %s left", time_left(task).text);
    putchar('\n');
}

static void print_measures(const struct classad *task)
{
    double events = (double)number_of(task, "MeasuredEvents");
    if (events == 0)
        return;
    printf("%-14s%.3g s, %s of output", "Per event", classad_real_of(task, "SecondsPerEvent", 0),
           bytes_words((double)number_of(task, "MeasuredOutputBytes") / events).text);
    printf(", %s of scratch\n", bytes_words((double)number_of(task, "ScratchBytesPerEvent")).text);
    printf("%-14s%s, %" PRId64 " MiB of memory\n", "Per job",
           count_words(number_of(task, "UnitsPerJob"), classad_string_of(task, "Unit", "")).text,
           number_of(task, "RequestMemory"));
}

static void print_task(const struct classad *task)
{
    g_autofree char *owner = printable_text(classad_string_of(task, "Owner", ""));
    printf("Task %s (%" PRId64 ") of %s: %s\n", classad_string_of(task, "Name", ""),
           number_of(task, "Id"), owner, classad_string_of(task, "State", ""));
    print_progress(task);
    print_text("Reason", task, "Reason");
    printf("%-14s%" PRId64 " running, %" PRId64 " waiting; %" PRId64 " started, %" PRId64
           " failed\n",
           "Jobs", number_of(task, "JobsRunning"), number_of(task, "JobsWaiting"),
           number_of(task, "JobsStarted"), number_of(task, "JobsFailed"));
    print_text("Last failure", task, "LastFailure");
    print_measures(task);
    if (!classad_get(task, "OutputDataset"))
        return;
    printf("%-14s%s of %s", "Outputs", count_words(number_of(task, "OutputFiles"), "file").text,
           bytes_words((double)number_of(task, "OutputBytes")).text);
    printf("%s\n", classad_boolean_of(task, "Frozen", false) ? ", frozen" : "");
    print_text("Directory", task, "OutputDirectory");
    print_text("Dataset", task, "OutputDataset");
}

int task_show(const struct task_errand *errand)
{
    OWNED(classad) *task = NULL;
    struct error err;
    if (arguments_has(errand->arguments, "json"))
        return task_table(errand);
    if (!task_ask(errand->session, TASK_LIST, errand->operands[0], 0, task_keep_ad, &task, &err))
        return command_failed(&err);
    print_task(task);
    return EXIT_SUCCESS;
}

/* One that is exhausted will not go on by itself. */
static bool is_at_rest(const struct classad *task)
{
    return classad_boolean_of(task, "HasEnded", false) ||
           g_str_equal(classad_string_of(task, "State", ""), "exhausted");
}

/* Once the task has been seen, the negotiator may be away for any time. */
int task_wait(const struct task_errand *errand)
{
    int64_t limit_s = INT32_MAX;
    if (!arguments_integer(errand->arguments, "timeout", 0, INT32_MAX, &limit_s))
        return EXIT_USAGE;
    int64_t end_ms = monotonic_ms() + limit_s * MS_PER_S;
    OWNED(classad) *task = NULL;
    for (int64_t pause_ms = LEAST_PAUSE_MS;; pause_ms = MIN(pause_ms * 5 / 4, MOST_PAUSE_MS)) {
        struct error err;
        if (!task_ask(errand->session, TASK_LIST, errand->operands[0], 0, task_keep_ad, &task,
                      &err) &&
            (!task || g_str_has_prefix(err.cause, "there is no task")))
            return command_failed(&err);
        if (is_at_rest(task) || monotonic_ms() >= end_ms)
            break;
        g_usleep(pause_ms * 1000);
    }
    print_task(task);
    return g_str_equal(classad_string_of(task, "State", ""), "done") ? EXIT_SUCCESS : EXIT_FAILURE;
}
