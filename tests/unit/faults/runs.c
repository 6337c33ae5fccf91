/* The processes on the machines: one for a job at a time, under a claim, and with room to run. */
#include "tests/unit/faults/books.h"

static int64_t licences_of(const struct books *books, const struct run *run)
{
    int64_t number = classad_integer_of(run->job, JOB_NUMBER_ATTRIBUTE, 0);
    return g_array_index(books->world->jobs, struct plain_job, number).licences;
}

void runs_began(void *arg, const struct run *run)
{
    struct books *books = arg;
    struct job_book *job = books_job(books, run->id.job);
    struct attempt *attempt = books_attempt(books, run->id);
    books_demand(books, job->processes++ == 0, job, "a job never runs twice at once");
    books_demand(books, !attempt->began, job, "an attempt runs only once");
    books_demand(books,
                 job->stored.machine == run->machine && job->stored.attempt == run->id.attempt, job,
                 "a job starts only under a stored claim");
    attempt->began = true;
    attempt->lease_ms =
        classad_integer_of(run->job, "JobLeaseDuration", DEFAULT_LEASE_S) * MS_PER_S;

    struct resources *used = &books->machines[run->machine].used;
    resources_add(used, &run->portion);
    books->licences += licences_of(books, run);
    books_demand(books, resources_fit(used, books_total(books, run->machine)), job,
                 "no machine runs more than it has room for");
    books_demand(books, books->licences <= LICENCES, job, "no concurrency limit is passed");
    books->starts++;
    books_digest(books, &run->id, sizeof run->id);
}

void runs_ended(void *arg, const struct run *run, bool finished)
{
    struct books *books = arg;
    struct attempt *attempt = books_attempt(books, run->id);
    attempt->finished = finished;
    attempt->outlasted_absence = books->machines[run->machine].away_since_ms != NEVER;
    books_job(books, run->id.job)->processes--;
    resources_subtract(&books->machines[run->machine].used, &run->portion);
    books->licences -= licences_of(books, run);
    books->cut_short += !finished;
    books_digest(books, &run->id, sizeof run->id);
}

void runs_result_destroyed(void *arg, struct claim_id id)
{
    struct books *books = arg;
    books_attempt(books, id)->destroyed = true;
    books->sights[SIGHT_RESULT_DESTROYED]++;
}
