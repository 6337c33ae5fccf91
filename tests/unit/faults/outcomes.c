/* What becomes of the jobs, and what is left afterwards, as the negotiator tells its users. */
#include "queue/event.h"
#include "tests/unit/faults/books.h"

void outcomes_acknowledged(void *arg, int32_t cluster, int count)
{
    struct books *books = arg;
    for (int32_t proc = 0; proc < count; proc++) {
        struct job_book *job = books_job(books, (struct job_id){cluster, proc});
        books_demand(books, job->ever_stored, job, "a job is on disk before it is acknowledged");
        books_demand(books, !job->acknowledged, job, "no two jobs have one id");
        job->acknowledged = true;
    }
    books->acknowledged += count;
}

void outcomes_hear_event(struct books *books, const struct classad *event)
{
    int64_t type = classad_integer_of(event, "EventTypeNumber", -1);
    struct job_book *job =
        books_job(books, (struct job_id){(int32_t)classad_integer_of(event, "Cluster", 0),
                                         (int32_t)classad_integer_of(event, "Proc", 0)});
    books_demand(books, job->terminal_events == 0, job, "no event follows the terminal one");
    job->terminal_events += type == EVENT_TERMINATED || type == EVENT_ABORTED;
}

static void read_result(struct books *books, const struct classad *ad)
{
    struct job_book *job = books_job(books, job_id_of(ad));
    job->results++;
    job->final_status = classad_integer_of(ad, "JobStatus", 0);
    if (job->final_status == JOB_COMPLETED)
        job->counted_attempt = (int32_t)classad_real_of(ad, "RemoteUserCpu", 0);
    int32_t last_proc = (int32_t)classad_integer_of(ad, "TotalSubmitProcs", 0) - 1;
    books_demand(books, books_job(books, (struct job_id){job->id.cluster, last_proc})->ever_stored,
                 job, "a submission is queued whole or not at all");
}

static bool holds(const struct classad *ad, const char *text)
{
    OWNED(classad_expr) *expr = classad_parse_builtin(classad_context_of(ad), text);
    return classad_is_true(classad_eval(expr, (struct classad_env){.my = ad}));
}

void outcomes_read(struct books *books, enum query_subject subject, const struct classad *ad)
{
    static const struct {
        const char *condition, *rule;
    } afterwards[QUERY_SUBJECT_COUNT] = {
        [QUERY_JOBS] = {"false", "the queue empties"},
        [QUERY_SLOTS] = {"State == \"Unclaimed\" && Cpus == TotalSlotCpus && "
                         "Memory == TotalSlotMemory",
                         "every slot is free again"},
        [QUERY_GROUPS] = {"InUse == 0 && Waiting == 0", "the groups' usage returns to zero"},
        [QUERY_SUBMITTERS] = {"ResourcesUsed == 0 && WeightedResourcesUsed == 0 && !HasJobs",
                              "the submitters' usage returns to zero"},
    };
    books->slots_listed += subject == QUERY_SLOTS;
    if (subject == QUERY_HISTORY)
        read_result(books, ad);
    else
        books_demand(books, holds(ad, afterwards[subject].condition), NULL,
                     afterwards[subject].rule);
}

bool outcomes_are_in(const struct books *books)
{
    for (guint i = 0; i < books->jobs->len; i++)
        if (((const struct job_book *)books->jobs->pdata[i])->stored.is_queued)
            return false;
    return books->acknowledged == books->world->jobs->len;
}

/* An attempt is over once a user has called it off, or its machine has missed a whole lease. */
static void check_attempts(struct books *books, const struct job_book *job)
{
    for (guint number = 1; number < job->attempts->len; number++) {
        const struct attempt *attempt = &g_array_index(job->attempts, struct attempt, number);
        bool counted =
            job->final_status == JOB_COMPLETED && job->counted_attempt == (int32_t)number;
        bool is_excused =
            attempt->destroyed || attempt->called_off || attempt->absence_ms >= attempt->lease_ms;
        books_demand(books, counted || !attempt->finished || is_excused, job,
                     "a spooled result is never lost");
        books->sights[SIGHT_RESULT_WAITED] += counted && attempt->outlasted_absence;
    }
}

static void check_job(struct books *books, struct job_book *job)
{
    bool has_finished =
        books_attempt(books, (struct claim_id){job->id, job->counted_attempt})->finished;
    books_demand(books, job->results == job->ever_stored, job, "a job has exactly one result");
    books_demand(books, job->terminal_events == job->ever_stored, job,
                 "a job has exactly one terminal event");
    books_demand(books, job->final_status != JOB_COMPLETED || has_finished, job,
                 "a result is that of a run which finished");
    books_demand(books,
                 !job->ever_stored || job->final_status == JOB_COMPLETED ||
                     (job->final_status == JOB_REMOVED && job->removal_asked),
                 job, "a job that is not removed completes");
    books_demand(books, job->processes == 0, job, "no process is left");
    check_attempts(books, job);
    books->sights[SIGHT_UNACKNOWLEDGED_JOB] += job->ever_stored && !job->acknowledged;
}

void outcomes_check(struct books *books)
{
    books_demand(books, books->acknowledged == books->world->jobs->len, NULL,
                 "every submission is acknowledged in the end");
    for (guint i = 0; i < books->jobs->len; i++)
        check_job(books, books->jobs->pdata[i]);
    for (guint i = 0; i < books->world->machines->len; i++)
        books_demand(books, books->machines[i].away_since_ms == NEVER, NULL,
                     "every machine comes back");
    books_demand(books, books->slots_listed >= books->world->machines->len, NULL,
                 "every machine is listed again");
}
