/* wait.c: `croft wait`, which returns when jobs have ended. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/host.h"
#include "common/instant.h"
#include "queue/event.h"
#include "tools/pool/log_outlook.h"
#include "tools/table.h"

enum {
    FIRST_RECHECK_MS = 20,
    RECHECK_MS = 1000, /* inotify hears nothing of other hosts' writes, nor of the queue */
    KEEP_WAITING = -1, /* in place of an exit status */
};

struct waiter {
    const struct arguments *arguments;
    struct session *session;
    int64_t deadline_ms;
    int64_t wanted; /* from --num; 0 for all */

    const char *path;
    const struct job_id *only;
    struct log_reader *reader;
    int64_t promised_after; /* how many events had been read when the pool last promised more */
};

/* How long the next pause may be; 0 once the time is up. */
static int pause_ms(const struct waiter *waiter, int most_ms)
{
    int64_t left_ms = waiter->deadline_ms - monotonic_ms();
    return (int)CLAMP(left_ms, 0, most_ms);
}

static int conclude(int status, const char *words)
{
    puts(words);
    return status;
}

static void print_progress(const struct log_event *event)
{
    const char *host = strstr(event->text, "host: ");
    const char *news = event->type == EVENT_SUBMIT       ? "submitted"
                       : event->type == EVENT_EXECUTE    ? "executing on host "
                       : event->type == EVENT_TERMINATED ? "completed"
                       : event->type == EVENT_ABORTED    ? "aborted"
                                                         : NULL;
    host = host && event->type == EVENT_EXECUTE ? host + strlen("host: ") : "";
    g_autofree char *name = g_strndup(host, strcspn(host, "\n"));
    g_autofree char *printable = printable_text(name);
    if (news)
        printf("%d.%d.0 %s%s\n", event->id.cluster, event->id.proc, news, printable);
}

static bool has_enough(const struct waiter *waiter)
{
    return waiter->wanted > 0 && log_reader_state(waiter->reader)->finished >= waiter->wanted;
}

static bool on_event(void *arg, const struct log_event *event)
{
    const struct waiter *waiter = arg;
    if (arguments_has(waiter->arguments, "echo"))
        fputs(event->text, stdout);
    if (arguments_has(waiter->arguments, "status"))
        print_progress(event);
    return !has_enough(waiter);
}

/* A negotiator that has gone away for a while has not taken back its promise. */
static enum log_outlook consult_pool(struct waiter *waiter)
{
    int64_t events = log_reader_state(waiter->reader)->events;
    enum log_outlook outlook =
        log_outlook(waiter->session, waiter->reader, waiter->path, waiter->only);
    if (outlook == OUTLOOK_MORE)
        waiter->promised_after = events;
    return outlook == OUTLOOK_UNKNOWN && waiter->promised_after == events ? OUTLOOK_MORE : outlook;
}

static int nothing_to_wait_for(const struct waiter *waiter)
{
    const char *cause = !log_reader_state(waiter->reader)->exists ? g_strerror(ENOENT)
                        : waiter->only                            ? "the log has no such job"
                                                                  : "the log has no jobs";
    struct error err;
    error_at(&err, (struct origin){waiter->path, 0}, "%s", cause);
    return command_failed(&err);
}

static int judge_log(struct waiter *waiter)
{
    const struct log_state *log = log_reader_state(waiter->reader);
    if (has_enough(waiter)) {
        printf("Specified number of jobs (%" PRId64 ") done.\n", waiter->wanted);
        return EXIT_SUCCESS;
    }
    if (log->unfinished > 0 || (waiter->wanted > 0 && log->finished > 0))
        return KEEP_WAITING;
    enum log_outlook outlook = consult_pool(waiter);
    if (outlook == OUTLOOK_MORE)
        return KEEP_WAITING;
    if (log->finished == 0 && (outlook != OUTLOOK_LACKING || waiter->wanted > 0))
        return nothing_to_wait_for(waiter);
    if (outlook == OUTLOOK_LACKING)
        fprintf(stderr, "%s: the jobs have left the queue, but the log lacks their last events\n",
                waiter->path);
    return conclude(EXIT_SUCCESS, "All jobs done.");
}

static int follow_log(struct waiter *waiter)
{
    OWNED(log_reader) *reader =
        log_reader_create((struct log_reader_setup){waiter->path, waiter->only, on_event, waiter});
    waiter->reader = reader;
    for (;;) {
        struct error err;
        if (!log_reader_catch_up(reader, &err))
            return command_failed(&err);
        int status = judge_log(waiter);
        if (status != KEEP_WAITING)
            return status;
        if (pause_ms(waiter, RECHECK_MS) == 0)
            return conclude(EXIT_FAILURE, "Time expired.");
        fflush(stdout);
        log_reader_await_change(reader, pause_ms(waiter, RECHECK_MS));
    }
}

static int wait_on_log(struct waiter waiter)
{
    const GPtrArray *operands = arguments_operands(waiter.arguments);
    struct job_id only;
    if (operands->len > 2)
        return usage_error(waiter.arguments, "give one log, and at most one job");
    if (operands->len == 2) {
        /* HTCondor's logs and its users also write 12.0.0. */
        g_autofree char *id = g_strdup(operands->pdata[1]);
        if (g_str_has_suffix(id, ".0") && strchr(id, '.') != strrchr(id, '.'))
            *strrchr(id, '.') = '\0';
        if (!job_id_parse(id, &only))
            return usage_error(waiter.arguments, "\"%s\" is not a job id",
                               (const char *)operands->pdata[1]);
        waiter.only = &only;
    }
    waiter.path = operands->pdata[0];
    return follow_log(&waiter);
}

static bool find_any(struct session *session, enum query_subject subject, const char *id,
                     bool *found, struct error *err)
{
    AUTO_MESSAGE request = query_create(subject, "ClusterId");
    OWNED(classad) *job = NULL;
    selection_add_job_operand(&request.query.selection, id);
    bool answered = session_first(session, &request, &job, err);
    *found = job != NULL;
    return answered;
}

static bool check_known(struct session *session, const char *id, struct error *err)
{
    bool found = false;
    return find_any(session, QUERY_JOBS, id, &found, err) &&
           (found || find_any(session, QUERY_HISTORY, id, &found, err)) &&
           (found || error_set(err, "%s is neither a job nor a log", id));
}

/* False if the time runs out. The negotiator may restart meanwhile. */
static bool await_departure(const struct waiter *waiter, const char *id)
{
    struct error ignored;
    bool queued = true;
    for (int interval_ms = FIRST_RECHECK_MS;
         !find_any(waiter->session, QUERY_JOBS, id, &queued, &ignored) || queued;
         interval_ms = MIN(interval_ms * 3 / 2, RECHECK_MS)) {
        if (pause_ms(waiter, interval_ms) == 0)
            return false;
        g_usleep(pause_ms(waiter, interval_ms) * G_TIME_SPAN_MILLISECOND);
    }
    return true;
}

static int wait_on_queue(const struct waiter *waiter)
{
    const struct arguments *arguments = waiter->arguments;
    const GPtrArray *ids = arguments_operands(arguments);
    if (waiter->wanted || arguments_has(arguments, "status") || arguments_has(arguments, "echo"))
        return usage_error(arguments, "--num, --status and --echo need a log");
    struct error err;
    for (size_t i = 0; i < ids->len; i++)
        if (!check_known(waiter->session, ids->pdata[i], &err))
            return command_failed(&err);
    for (size_t i = 0; i < ids->len; i++)
        if (!await_departure(waiter, ids->pdata[i]))
            return conclude(EXIT_FAILURE, "Time expired.");
    return conclude(EXIT_SUCCESS, "All jobs done.");
}

static bool names_only_jobs(const GPtrArray *operands)
{
    struct job_id id;
    for (size_t i = 0; i < operands->len; i++)
        if (!job_id_parse(operands->pdata[i], &id))
            return false;
    return !g_file_test(operands->pdata[0], G_FILE_TEST_IS_REGULAR);
}

static int run(const struct arguments *arguments)
{
    struct waiter waiter = {.arguments = arguments, .promised_after = -1};
    int64_t limit_s = -1;
    if (arguments_operands(arguments)->len == 0)
        return usage_error(arguments, "name a log or a job");
    if (!arguments_integer(arguments, "wait", 0, INT32_MAX, &limit_s) ||
        !arguments_integer(arguments, "num", 1, INT64_MAX, &waiter.wanted))
        return EXIT_USAGE;
    waiter.deadline_ms = limit_s < 0 ? NEVER : monotonic_ms() + limit_s * MS_PER_S;

    struct error err;
    struct config_request config = arguments_config(arguments, "TOOL");
    OWNED(session) *session = session_create(&config, &err);
    if (!session)
        return command_failed(&err);
    waiter.session = session;
    return names_only_jobs(arguments_operands(arguments)) ? wait_on_queue(&waiter)
                                                          : wait_on_log(waiter);
}

const struct command wait_command = {
    .name = "wait",
    .operands = "LOG [JOB] | JOB...",
    .summary = "Wait until jobs have completed or been removed",
    .example = "croft submit sim.sub && croft wait sim.log",
    .options =
        (const struct command_option[]){
            {.name = "wait", .value = "SECONDS", .help = "Give up after this long"},
            {.name = "num", .value = "N", .help = "Wait for any N of the log's jobs"},
            {.name = "status", .help = "Say when each job is submitted, starts and ends"},
            {.name = "echo", .help = "Print the events"},
            {0},
        },
    .run = run,
};
