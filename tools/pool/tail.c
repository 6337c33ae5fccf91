/* tail.c: `croft tail`. */
#include <stdio.h>

#include "classad/eval.h"
#include "common/net/route.h"
#include "common/transfer/call.h"
#include "tools/pool/session.h"

enum {
    DEFAULT_BYTES = 1024,
    RINGING_LIMIT_MS = 30000,
};

static bool find_claim(struct session *session, struct claim_id *id, struct error *err)
{
    AUTO_MESSAGE query = query_create(QUERY_JOBS, "JobStatus NumJobMatches");
    g_array_append_val(query.query.selection.ids, id->job);
    OWNED(classad) *job = NULL;
    if (!session_first(session, &query, &job, err))
        return false;
    if (!job)
        return error_set(err, "it is not in the queue");
    id->attempt = (int32_t)classad_integer_of(job, "NumJobMatches", 0);
    return classad_integer_of(job, "JobStatus", 0) == JOB_RUNNING ||
           error_set(err, "it is not running");
}

static bool call_machine(const struct session *session, struct claim_id id, struct channel *line,
                         struct error *err)
{
    OWNED(route) *route = route_create(&session->settings->host, ROUTE_OF_USER, err);
    if (!route || !route_open(route, line, err))
        return false;
    enum call_step step = CALL_BUSY;
    return call_ask(line, (struct call_message){CALL_ASK, CALL_TAIL, .id = id}, RINGING_LIMIT_MS,
                    &step, err) &&
           step == CALL_GO;
}

static bool print_stream(const struct channel *line, Transfer__Tail *wish, struct fault *fault)
{
    if (!line_send(line, PIECE(TAIL, tail, wish), fault))
        return false;
    for (;;) {
        g_autoptr(Piece) piece = line_receive(line, fault);
        if (!piece || piece->what_case != TRANSFER__PIECE__WHAT_DATA)
            return piece && line_take_end(piece, fault);
        if (piece->data.len > 0 &&
            (fwrite(piece->data.data, piece->data.len, 1, stdout) != 1 || fflush(stdout) != 0))
            return true; /* main() reports it */
    }
}

static int run(const struct arguments *arguments)
{
    const GPtrArray *operands = arguments_operands(arguments);
    struct claim_id id = {0};
    if (operands->len != 1 || !job_id_parse(operands->pdata[0], &id.job))
        return usage_error(arguments, "give one job, such as 12.0");
    id.job.proc = MAX(id.job.proc, 0);
    Transfer__Tail wish = TRANSFER__TAIL__INIT;
    wish.of_error = arguments_has(arguments, "stderr");
    wish.follow = arguments_has(arguments, "follow");
    wish.bytes = DEFAULT_BYTES;
    if (!arguments_integer(arguments, "maxbytes", 0, INT64_MAX, &wish.bytes))
        return EXIT_USAGE;

    struct config_request config = arguments_config(arguments, "TOOL");
    struct fault fault;
    OWNED(session) *session = session_create(&config, &fault.err);
    if (!session)
        return command_failed(&fault.err);
    AUTO_CHANNEL line = {.fd = -1};
    if (find_claim(session, &id, &fault.err) && call_machine(session, id, &line, &fault.err) &&
        print_stream(&line, &wish, &fault))
        return EXIT_SUCCESS;
    error_wrap(&fault.err, NOWHERE, "cannot show the %s of job %d.%d",
               wish.of_error ? "standard error" : "output", id.job.cluster, id.job.proc);
    return command_failed(&fault.err);
}

const struct command tail_command = {
    .name = "tail",
    .operands = "JOB",
    .summary = "Show the end of a running job's output",
    .example = "croft tail -follow 12.0",
    .options =
        (const struct command_option[]){
            {.name = "follow", .alias = "f", .help = "Go on printing until the job ends"},
            {.name = "stderr", .help = "Show its standard error instead"},
            {.name = "maxbytes",
             .value = "N",
             .help = "Begin N bytes before the end, and not 1024"},
            {0},
        },
    .run = run,
};
