/* What the negotiator writes, step by step, and what of that reaches the disk. */
#include "classad/files.h"
#include "queue/records.h"
#include "queue/store/batch.h"
#include "tests/unit/faults/books.h"

static struct record record_at(const struct books *books, const struct batch_cursor *at)
{
    if (at->deletes)
        return (struct record){.machine = NO_MACHINE};
    struct classad_error err;
    OWNED(classad) *ad =
        classad_decode(books->world->context, at->value.bytes, at->value.length, &err);
    struct record record = {
        .is_queued = true,
        .status = classad_integer_of(ad, "JobStatus", JOB_IDLE),
        .attempt = (int32_t)classad_integer_of(ad, "NumJobMatches", 0),
        .machine = books_machine_named(books, classad_string_of(ad, "ClaimedStartd", NULL)),
    };
    const struct resource_kinds *kinds = books->world->kinds;
    for (int i = 0; i < kinds->count; i++)
        record.portion.amount[i] = classad_integer_of(ad, kinds->kind[i].provisioned, 0);
    return record;
}

static bool ends_claim(const struct record *before, const struct record *after)
{
    return before->machine != NO_MACHINE &&
           (after->machine != before->machine || after->attempt != before->attempt);
}

static void write_record(struct books *books, struct job_book *job, struct record record)
{
    if (ends_claim(&job->written, &record)) {
        int64_t since_ms = books->machines[job->written.machine].away_since_ms;
        books_attempt(books, (struct claim_id){job->id, job->written.attempt})->absence_ms =
            since_ms == NEVER ? 0 : books->clock->now_ms - since_ms;
        books->sights[SIGHT_LEASE_LAPSED] += since_ms != NEVER;
    }
    job->written = record;
}

static void store_record(struct books *books, struct job_book *job, struct record record)
{
    books_demand(books, !ends_claim(&job->stored, &record) || job->processes == 0, job,
                 "a claim lasts as long as its process");
    books_demand(books, job->stored.is_queued || !job->ever_stored, job,
                 "a job that has left never comes back");
    if (job->stored.machine != NO_MACHINE)
        resources_subtract(&books->machines[job->stored.machine].claimed, &job->stored.portion);
    job->stored = record;
    job->ever_stored = true;
    if (record.machine == NO_MACHINE)
        return;
    struct resources *claimed = &books->machines[record.machine].claimed;
    resources_add(claimed, &record.portion);
    books_demand(books, resources_fit(claimed, books_total(books, record.machine)), job,
                 "no machine has more claims than it has room for");
    books_attempt(books, (struct claim_id){job->id, record.attempt})->called_off |=
        record.status != JOB_RUNNING;
    books->sights[SIGHT_REMOVED_WHILE_RUNNING] += job->processes && record.status == JOB_REMOVED;
    books->sights[SIGHT_HELD_WHILE_RUNNING] += job->processes && record.status == JOB_HELD;
}

void writes_committed(void *arg, const struct batch *batch)
{
    struct books *books = arg;
    for (struct batch_cursor at = {.batch = batch}; batch_next(&at);) {
        books_digest(books, at.value.bytes, at.value.length);
        if (at.table == STORE_JOBS)
            store_record(books, books_job(books, key_job(at.key)), record_at(books, &at));
    }
}

void writes_negotiator_began(void *arg)
{
    struct books *books = arg;
    for (guint i = 0; i < books->jobs->len; i++) {
        struct job_book *job = books->jobs->pdata[i];
        books->sights[SIGHT_WRITES_LOST] += ends_claim(&job->written, &job->stored);
        job->written = job->stored;
    }
    for (guint i = 0; i < books->world->machines->len; i++) {
        books->machines[i].latest = 0;
        books->machines[i].away_since_ms = books->clock->now_ms;
    }
}

static void follow_presence(struct books *books, struct machine_book *machine,
                            const struct step *step)
{
    if (step->message && step->message->kind == MESSAGE_MACHINE && step->peer > machine->latest) {
        machine->latest = step->peer;
        machine->away_since_ms = NEVER;
    } else if (!step->message && step->peer == machine->latest) {
        machine->away_since_ms = books->clock->now_ms;
    }
}

static bool changes_jobs(const struct negotiator_outbox *outbox)
{
    for (struct batch_cursor at = {.batch = outbox->writes}; batch_next(&at);)
        if (at.table == STORE_JOBS || at.table == STORE_HISTORY || at.table == STORE_EVENTS)
            return true;
    return false;
}

static void check_report(struct books *books, int machine, const struct step *step)
{
    const struct message *message = step->message;
    if (!message || (message->kind != MESSAGE_STARTED && message->kind != MESSAGE_ENDED))
        return;
    struct claim_id id = message->kind == MESSAGE_STARTED ? message->started.id : message->ended.id;
    const struct job_book *job = books_job(books, id.job);
    if (job->written.machine == machine && job->written.attempt == id.attempt)
        return;
    books_demand(books, !changes_jobs(step->outbox), job,
                 "a report of an older attempt changes nothing");
    books->sights[SIGHT_STALE_REPORT] += job->written.attempt > id.attempt;
}

void writes_stepped(void *arg, const struct step *step)
{
    struct books *books = arg;
    int machine = books_machine_named(books, step->user);
    if (machine != NO_MACHINE) {
        follow_presence(books, &books->machines[machine], step);
        check_report(books, machine, step);
    }
    for (struct batch_cursor at = {.batch = step->outbox->writes}; batch_next(&at);)
        if (at.table == STORE_JOBS)
            write_record(books, books_job(books, key_job(at.key)), record_at(books, &at));
    books_digest(books, &step->peer, sizeof step->peer);
}
