/* why.c: `croft why`, which says why a job waits, why a machine's cores are idle, or how a job
 * ranks the machines. */
#include <stdio.h>
#include <stdlib.h>

#include "classad/eval.h"
#include "common/config/detect.h"
#include "common/instant.h"
#include "tools/table.h"
#include "tools/why/oracle.h"
#include "tools/why/show.h"

#define LATEST_S (INT64_C(1) << 40)

enum {
    USUAL_LIMIT = 10
};

struct findings {
    GPtrArray *ads;
    int64_t limit;
    bool has_more;
};

/* Jobs of one kind may come on several pages. */
static bool gather(void *arg, const struct classad *ad)
{
    struct findings *findings = arg;
    for (guint i = 0; classad_get(ad, "Kind") && i < findings->ads->len; i++) {
        struct classad *known = findings->ads->pdata[i];
        if (classad_get(known, "Kind") != classad_get(ad, "Kind"))
            continue;
        classad_set_integer(known, "Alike",
                            classad_integer_of(known, "Alike", 0) +
                                classad_integer_of(ad, "Alike", 0) + 1);
        return true;
    }
    findings->has_more = findings->ads->len == findings->limit;
    if (!findings->has_more)
        g_ptr_array_add(findings->ads, classad_flatten(ad));
    return !findings->has_more;
}

static bool ask_about_id(struct oracle *oracle, enum query_subject subject, struct job_id id,
                         ad_visitor *visit, void *arg, struct error *err)
{
    AUTO_MESSAGE query = query_create(subject, "");
    return oracle_select(oracle, id, &query.query.selection, err) &&
           oracle_each(oracle, &query, visit, arg, err);
}

static bool ask_about_machine(struct oracle *oracle, const char *name, struct findings *findings,
                              struct error *err)
{
    AUTO_MESSAGE query = query_create(QUERY_WHY_MACHINE, "");
    g_ptr_array_add(query.query.selection.owners, g_strdup(name));
    return oracle_each(oracle, &query, gather, findings, err);
}

/* `owner` is NULL for everybody. */
static bool ask_about_waiting_jobs(struct oracle *oracle, const char *owner,
                                   struct findings *findings, struct error *err)
{
    AUTO_MESSAGE query = query_create(QUERY_WHY_JOBS, "");
    if (owner)
        g_ptr_array_add(query.query.selection.owners, g_strdup(owner));
    return selection_require(&query.query.selection, oracle_context(oracle),
                             "(JobStatus ?: 1) == 1 || JobStatus == 5", err) &&
           oracle_each(oracle, &query, gather, findings, err);
}

static bool gather_past_job(void *findings, const struct classad *job)
{
    OWNED(classad) *ad = classad_create(classad_context_of(job));
    OWNED(classad_expr) *reasons = classad_parse_builtin(classad_context_of(job), "{\"ended\"}");
    classad_set(ad, "ClusterId", classad_get(job, "ClusterId"));
    classad_set(ad, "ProcId", classad_get(job, "ProcId"));
    classad_set(ad, "Reasons", reasons);
    classad_set_string(ad, "Summary",
                       classad_integer_of(job, "JobStatus", 0) == JOB_REMOVED ? "was removed"
                                                                              : "has completed");
    gather(findings, ad);
    return false;
}

static bool ask_about_job(struct oracle *oracle, struct job_id id, struct findings *findings,
                          struct error *err)
{
    if (!ask_about_id(oracle, QUERY_WHY_JOBS, id, gather, findings, err))
        return false;
    return findings->ads->len > 0 || !oracle_is_live(oracle) ||
           ask_about_id(oracle, QUERY_HISTORY, id, gather_past_job, findings, err);
}

static bool ask_about(struct oracle *oracle, const char *operand, struct findings *findings,
                      struct error *err)
{
    struct job_id id;
    if (job_id_parse(operand, &id))
        return ask_about_job(oracle, id, findings, err) &&
               (findings->ads->len > 0 || error_set(err, "there is no job %s", operand));
    g_autofree char *name = printable_text(operand);
    return ask_about_machine(oracle, operand, findings, err) &&
           (findings->ads->len > 0 || ask_about_waiting_jobs(oracle, operand, findings, err)) &&
           (findings->ads->len > 0 || error_set(err,
                                                "\"%.200s\" is neither a job, a machine in the "
                                                "pool, nor the owner of a waiting job",
                                                name));
}

static void show(const struct oracle *oracle, const struct findings *findings, bool is_first)
{
    for (guint i = 0; i < findings->ads->len; i++) {
        if (i > 0 || !is_first)
            putchar('\n');
        show_explanation(findings->ads->pdata[i], oracle_is_live(oracle));
    }
    if (findings->has_more)
        puts("\nThere are more jobs, which --limit would reach.");
}

static bool explain_all(struct oracle *oracle, const struct arguments *arguments, int64_t limit,
                        struct error *err)
{
    const GPtrArray *operands = arguments_operands(arguments);
    bool is_json = arguments_has(arguments, "json");
    g_autofree char *self = oracle_is_live(oracle) ? detect_value("USERNAME") : NULL;
    g_autoptr(GPtrArray) all = classad_array_create();
    for (guint i = 0; i < MAX(operands->len, 1); i++) {
        struct findings findings = {classad_array_create(), .limit = limit};
        bool is_answered = operands->len > 0 ? ask_about(oracle, operands->pdata[i], &findings, err)
                                             : ask_about_waiting_jobs(oracle, self, &findings, err);
        if (is_answered && !is_json)
            show(oracle, &findings, i == 0);
        g_ptr_array_extend_and_steal(all, findings.ads);
        if (!is_answered)
            return false;
    }
    if (is_json)
        show_json(all);
    else if (all->len == 0)
        puts(self ? "None of your jobs is waiting." : "No job is waiting.");
    return true;
}

/* A job that no machine would take is explained instead. */
static bool explain_rank(struct oracle *oracle, const struct arguments *arguments, struct job_id id,
                         struct error *err)
{
    g_autoptr(GPtrArray) ads = classad_array_create();
    if (!ask_about_id(oracle, QUERY_WHY_RANK, id, gather,
                      &(struct findings){ads, .limit = INT64_MAX}, err))
        return false;
    if (ads->len == 0)
        return explain_all(oracle, arguments, 1, err);
    (arguments_has(arguments, "json") ? show_json : show_ranks)(ads);
    return true;
}

static int check_usage(const struct arguments *arguments, struct job_id *ranked)
{
    const GPtrArray *operands = arguments_operands(arguments);
    bool is_offline = arguments_has(arguments, "machines");
    if (is_offline != arguments_has(arguments, "jobs"))
        return usage_error(arguments, "--machines and --jobs go together");
    if (!is_offline && (arguments_has(arguments, "now") || arguments_has(arguments, "priorities")))
        return usage_error(arguments, "--now and --priorities go with --machines and --jobs");
    if (arguments_has(arguments, "rank") &&
        (operands->len != 1 || !job_id_parse(operands->pdata[0], ranked)))
        return usage_error(arguments, "--rank takes one job id");
    return EXIT_SUCCESS;
}

static int run(const struct arguments *arguments)
{
    int64_t now_s = g_get_real_time() / G_USEC_PER_SEC, limit = USUAL_LIMIT;
    struct job_id ranked = {0};
    if (check_usage(arguments, &ranked) != EXIT_SUCCESS ||
        !arguments_integer(arguments, "now", 0, LATEST_S, &now_s) ||
        !arguments_integer(arguments, "limit", 1, INT32_MAX, &limit))
        return EXIT_USAGE;
    struct error err;
    OWNED(oracle) *oracle = oracle_create(arguments, now_s * MS_PER_S, &err);
    bool is_explained =
        oracle && (arguments_has(arguments, "rank") ? explain_rank(oracle, arguments, ranked, &err)
                                                    : explain_all(oracle, arguments, limit, &err));
    return is_explained ? EXIT_SUCCESS : command_failed(&err);
}

const struct command why_command = {
    .name = "why",
    .operands = "[JOB | CLUSTER | MACHINE | OWNER]...",
    .summary = "Say why a job waits, or why a machine's cores are idle",
    .example = "croft why 12.0",
    .options =
        (const struct command_option[]){
            {.name = "rank", .help = "List the job's best machines, with each term of its rank"},
            {.name = "limit", .value = "N", .help = "Explain up to N kinds of job; by default 10"},
            {.name = "json", .help = "Print the explanations as JSON"},
            {.name = "machines",
             .value = "ADS",
             .help = "Ask no pool: the slots, as from condor_status -long"},
            {.name = "jobs",
             .value = "ADS",
             .help = "And the jobs, as from condor_q -allusers -long"},
            {.name = "priorities",
             .value = "ADS",
             .help = "And the submitters, as from condor_userprio -long"},
            {.name = "now",
             .value = "TIME",
             .help = "Unix time of those dumps; by default the present"},
            {0},
        },
    .run = run,
};
