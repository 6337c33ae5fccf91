/* tour_jobs.c: how many jobs there are, and why some are held and others wait. */
#include "classad/eval.h"
#include "negotiator/core/overview/figures.h"
#include "negotiator/core/why/answer.h"
#include "negotiator/core/why/why.h"

enum {
    JOBS_PER_STEP = 5000,
    HELD_JOB_WORK = 20, /* in jobs that are only counted */
    HELD_ROW_LIMIT = 1000,
    KIND_LIMIT = 5000,
    KINDS_EXPLAINED = 100,
};

/* Held jobs */

/* A HoldReason may quote anything of the job's, so only its code is told. */
static const char *hold_word(const struct job *job)
{
    static const struct {
        enum hold_code code;
        const char *word;
    } words[] = {
        {HOLD_USER_REQUEST, "by_request"},
        {HOLD_SUBMITTED_ON_HOLD, "by_request"},
        {HOLD_JOB_POLICY, "job_policy"},
        {HOLD_SYSTEM_POLICY, "system_policy"},
        {HOLD_MACHINE_POLICY, "machine_policy"},
        {HOLD_FAILED_TO_CREATE_PROCESS, "cannot_start"},
        {HOLD_BAD_INITIAL_DIR, "cannot_start"},
        {HOLD_NO_ACCOUNT, "cannot_start"},
        {HOLD_BAD_MATCH_MACRO, "cannot_start"},
        {HOLD_UNABLE_TO_OPEN_INPUT, "input"},
        {HOLD_TRANSFER_INPUT_ERROR, "input"},
        {HOLD_UNABLE_TO_OPEN_OUTPUT, "output"},
        {HOLD_TRANSFER_OUTPUT_ERROR, "output"},
        {HOLD_OUT_OF_MEMORY, "memory"},
        {HOLD_JOB_DURATION_EXCEEDED, "duration"},
        {HOLD_EXECUTE_DURATION_EXCEEDED, "duration"},
        {HOLD_TOO_COSTLY, "costly"},
    };
    int64_t code = classad_integer_of(job->ad, "HoldReasonCode", 0);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (words[i].code == code)
            return words[i].word;
    return "other";
}

static void add_held(struct tour *tour, const struct job *job)
{
    const char *reason = hold_word(job), *owner = job_owner(job);
    json_add(tour->overview->held_by_reason, reason, 1);
    g_autofree char *key = g_strconcat(reason, " ", owner, NULL);
    json_t *row = g_hash_table_lookup(tour->held, key);
    if (!row && g_hash_table_size(tour->held) < HELD_ROW_LIMIT) {
        row = json_object_of({"job", json_string(job_words(job->ad).text)},
                             {"owner", text_json(owner)}, {"reason", json_string(reason)});
        json_array_append_new(tour->overview->rows[LIST_HELD], row);
        g_hash_table_insert(tour->held, g_steal_pointer(&key), row);
    }
    if (row)
        json_add(row, "jobs", 1);
}

bool tour_queue(struct tour *tour)
{
    int64_t *by_status = tour->overview->jobs;
    int work = 0;
    const struct queue *queue = tour->negotiator->queue;
    for (const struct job *job = queue_first_from(queue, tour->next_job); job;
         job = queue_after(queue, job->id)) {
        tour->next_job = job->id;
        if (work >= JOBS_PER_STEP)
            return false;
        by_status[job->status <= JOB_HELD ? job->status : 0]++;
        if (job->status == JOB_HELD)
            add_held(tour, job);
        work += job->status == JOB_HELD ? HELD_JOB_WORK : 1;
    }
    return true;
}

/* Waiting jobs */

bool tour_kinds(struct tour *tour)
{
    for (const GList *link = waiting_lanes(tour->negotiator->waiting)->head;
         link && tour->kinds->len < KIND_LIMIT; link = link->next) {
        const struct lane *lane = link->data;
        const struct job *leaf = lane->jobs.items[lane->jobs.count - 1];
        g_array_append_vals(tour->kinds, &(struct kind){leaf->id, .jobs = lane->jobs.count}, 1);
    }
    return true;
}

struct job *kind_job(const struct tour *tour, const struct kind *kind)
{
    struct job *job = queue_find(tour->negotiator->queue, kind->member);
    return job && job->lane && job->lane->submitter ? job : NULL;
}

static int compare_sizes(gconstpointer left, gconstpointer right)
{
    const struct kind *a = left, *b = right;
    return (a->jobs < b->jobs) - (a->jobs > b->jobs);
}

static json_t *texts_of(const struct classad *answer, const char *name)
{
    json_t *texts = json_array();
    const struct classad_list *list =
        classad_eval_attribute(name, (struct classad_env){.my = answer}).list;
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(texts, text_json(classad_expr_literal(list->exprs[i])->string->text));
    return texts;
}

static void explain(struct tour *tour, struct job *job)
{
    const struct lane *lane = job->lane;
    const int64_t *wanted = lane->class->shape.per_node.amount;
    int64_t jobs = lane->jobs.count;
    json_t *row = json_object_of(
        {"job", json_string(job_words(job->ad).text)}, {"jobs", json_integer(jobs)},
        {"submitter", text_json(lane->submitter->name)},
        {"group", text_json(lane->submitter->group->label)},
        {"cores", json_integer(wanted[RESOURCE_CPUS])},
        {"memory_mib", json_integer(wanted[RESOURCE_MEMORY])},
        {"gpus", json_integer(wanted[RESOURCE_GPUS])}, {"submitted", json_integer(job->queued_s)});
    OWNED(classad) *answer = why_job_in_public(tour->negotiator, job, tour->now_ms);
    json_t *reasons = texts_of(answer, "Reasons");
    const char *chief = json_string_value(json_array_get(reasons, 0));
    json_add(tour->overview->waiting_by_reason, chief ? chief : "unexamined", jobs);
    json_object_set_new(row, "reasons", reasons);
    json_object_set_new(row, "summary", text_json(classad_string_of(answer, "Summary", "waits")));
    json_object_set_new(row, "details", texts_of(answer, "Details"));
    json_array_append_new(tour->overview->rows[LIST_WAITING], row);
}

static void count_the_rest(struct overview *overview)
{
    int64_t rest = overview->jobs[JOB_IDLE];
    const char *reason;
    json_t *count;
    json_object_foreach(overview->waiting_by_reason, reason, count)
        rest -= json_integer_value(count);
    json_add(overview->waiting_by_reason, "unexamined", MAX(rest, 0));
}

bool tour_reasons(struct tour *tour)
{
    if (tour->place == 0)
        g_array_sort(tour->kinds, compare_sizes);
    if (tour->place == MIN(tour->kinds->len, KINDS_EXPLAINED)) {
        count_the_rest(tour->overview);
        return true;
    }
    const struct job *member =
        kind_job(tour, &g_array_index(tour->kinds, struct kind, tour->place++));
    if (member)
        explain(tour, heap_first(&member->lane->jobs));
    return false;
}
