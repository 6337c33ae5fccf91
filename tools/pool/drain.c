/* drain.c: `croft drain`, which empties machines, or lets them take jobs again. */
#include <stdio.h>
#include <stdlib.h>

#include "classad/eval.h"
#include "tools/pool/moment.h"
#include "tools/pool/session.h"
#include "tools/table.h"

#define DEFAULT_REASON "by command"

static const char *const schedule_options[DRAIN_SCHEDULE_COUNT] = {
    [DRAIN_CANCEL] = "cancel",
    [DRAIN_GRACEFUL] = "graceful",
    [DRAIN_QUICK] = "quick",
    [DRAIN_FAST] = "fast",
};

/* What became of one request. */
struct outcome {
    const char *news; /* of each machine that obeys */
    int64_t obeyed, refused;
};

static bool print_answer(void *arg, const struct classad *ad)
{
    struct outcome *outcome = arg;
    g_autofree char *machine = printable_text(classad_string_of(ad, "Machine", "?"));
    const char *refusal = classad_string_of(ad, "Refusal", NULL);
    fprintf(refusal ? stderr : stdout, "%s %s\n", machine, refusal ? refusal : outcome->news);
    ++*(refusal ? &outcome->refused : &outcome->obeyed);
    return true;
}

static void complain_of_no_match(const struct drain_message *order, const char *name)
{
    g_autofree char *printable = name ? printable_text(name) : NULL;
    if (!name)
        fprintf(stderr, "No %smachine matches the constraint\n",
                order->schedule == DRAIN_CANCEL ? "draining " : "");
    else
        fprintf(stderr, "No machine is named \"%s\"%s\n", printable,
                order->selection.constraint ? " and matches the constraint" : "");
}

static char *news_of(const struct drain_message *order)
{
    if (order->schedule == DRAIN_CANCEL)
        return g_strdup("is no longer draining");
    if (order->deadline_ms == NEVER)
        return g_strdup("is draining");
    g_autoptr(GDateTime) at = g_date_time_new_from_unix_local(whole_seconds(order->deadline_ms));
    return g_date_time_format(at, "is draining, to be empty by %F %T %Z");
}

/* Each name is a request of its own, so that a mistyped one does not pass unnoticed. */
static int send_orders(struct session *session, struct message *request, const GPtrArray *names)
{
    g_autofree char *news = news_of(&request->drain);
    GPtrArray *chosen = request->drain.selection.owners;
    int status = EXIT_SUCCESS;
    for (guint i = 0; i < MAX(names->len, 1); i++) {
        const char *name = names->len ? names->pdata[i] : NULL;
        g_ptr_array_set_size(chosen, 0);
        if (name)
            g_ptr_array_add(chosen, g_strdup(name));
        struct outcome outcome = {.news = news};
        struct error err;
        if (!session_each(session, request, print_answer, &outcome, &err))
            return command_failed(&err);
        if (outcome.obeyed + outcome.refused == 0)
            complain_of_no_match(&request->drain, name);
        if (outcome.refused > 0 || outcome.obeyed == 0)
            status = EXIT_FAILURE;
    }
    return status;
}

static bool read_expressions(const struct arguments *arguments, struct classad_context *context,
                             struct drain_message *order, struct error *err)
{
    const char *start = arguments_value(arguments, "start");
    order->start = start ? argument_expression(context, start, err) : NULL;
    if (start && !order->start)
        return error_wrap(err, NOWHERE, "--start");
    bool cancels_many = order->schedule == DRAIN_CANCEL && arguments_operands(arguments)->len == 0;
    return selection_require_each(&order->selection, context,
                                  arguments_values(arguments, "constraint"), err) &&
           (!cancels_many || selection_require(&order->selection, context, "Draining", err));
}

static int drain(const struct arguments *arguments, enum drain_schedule schedule,
                 int64_t deadline_ms)
{
    struct error err;
    struct config_request config = arguments_config(arguments, "TOOL");
    OWNED(session) *session = session_create(&config, &err);
    if (!session)
        return command_failed(&err);
    const char *reason = arguments_value(arguments, "reason");
    AUTO_MESSAGE request = {.kind = MESSAGE_DRAIN};
    request.drain = (struct drain_message){
        .schedule = schedule,
        .selection = selection_create(),
        .deadline_ms = deadline_ms,
        .reason = g_strdup(reason ? reason : DEFAULT_REASON),
        .resume = arguments_has(arguments, "resume-on-completion"),
    };
    if (!read_expressions(arguments, session->context, &request.drain, &err))
        return command_failed(&err);
    return send_orders(session, &request, arguments_operands(arguments));
}

/* The name of another option that was given, and that does not go with the schedule; or NULL. */
static const char *conflict_with(const struct arguments *arguments, enum drain_schedule schedule)
{
    static const char *const terms[] = {"deadline", "reason", "resume-on-completion", "start"};
    for (enum drain_schedule other = 0; other < DRAIN_SCHEDULE_COUNT; other++)
        if (other != schedule && arguments_has(arguments, schedule_options[other]))
            return schedule_options[other];
    for (size_t i = 0; schedule == DRAIN_CANCEL && i < G_N_ELEMENTS(terms); i++)
        if (arguments_has(arguments, terms[i]))
            return terms[i];
    return NULL;
}

static enum drain_schedule schedule_of(const struct arguments *arguments)
{
    for (enum drain_schedule schedule = 0; schedule < DRAIN_SCHEDULE_COUNT; schedule++)
        if (arguments_has(arguments, schedule_options[schedule]))
            return schedule;
    return DRAIN_GRACEFUL;
}

static int run(const struct arguments *arguments)
{
    if (arguments_operands(arguments)->len == 0 && !arguments_has(arguments, "constraint"))
        return usage_error(arguments, "name the machines, or give --constraint");
    enum drain_schedule schedule = schedule_of(arguments);
    const char *conflict = conflict_with(arguments, schedule);
    if (conflict)
        return usage_error(arguments, "--%s does not go with --%s", conflict,
                           schedule_options[schedule]);
    const char *deadline = arguments_value(arguments, "deadline");
    int64_t deadline_ms = NEVER;
    struct error err;
    if (deadline && !moment_parse_deadline(deadline, &deadline_ms, &err))
        return usage_error(arguments, "--deadline: %s", err.cause);
    return drain(arguments, schedule, deadline_ms);
}

static const struct command_option options[] = {
    {.name = "graceful", .help = "Jobs finish, or have their retirement time; the default"},
    {.name = "quick", .help = "Jobs get the soft signal now, and their time to vacate"},
    {.name = "fast", .help = "Jobs are killed now"},
    {.name = "deadline",
     .value = "TIME",
     .help = "Be empty in 36h, by 08:00 or by 2031-05-06T08:00, and work until then"},
    {.name = "start", .value = "EXPR", .help = "Jobs that may start meanwhile, to be evicted"},
    {.name = "resume-on-completion", .help = "Take jobs again once empty"},
    {.name = "reason", .value = "TEXT", .help = "Shown by 'croft status', and in jobs' logs"},
    {.name = "cancel", .help = "Take jobs again now"},
    CONSTRAINT_OPTION,
    {0},
};

const struct command drain_command = {
    .name = "drain",
    .operands = "[MACHINE]...",
    .summary = "Empty machines of jobs, now or by a deadline",
    .example = "croft drain node17 node18 -deadline 36h -reason 'new kernel'",
    .options = options,
    .run = run,
};
