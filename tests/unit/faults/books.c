#include "tests/unit/faults/books.h"

static void job_book_destroy(void *arg)
{
    struct job_book *job = arg;
    g_array_unref(job->attempts);
    g_free(job);
}

void books_init(struct books *books, const struct world *world)
{
    *books = (struct books){
        .world = world,
        .jobs = g_ptr_array_new_with_free_func(job_book_destroy),
        .machines = g_new0(struct machine_book, world->machines->len),
        .faults = g_string_new(NULL),
    };
}

void books_finish(struct books *books)
{
    g_ptr_array_unref(books->jobs);
    g_free(books->machines);
    g_string_free(books->faults, true);
}

struct job_book *books_job(struct books *books, struct job_id id)
{
    for (guint i = 0; i < books->jobs->len; i++)
        if (job_id_compare(((struct job_book *)books->jobs->pdata[i])->id, id) == 0)
            return books->jobs->pdata[i];
    struct job_book *job = g_new(struct job_book, 1);
    *job = (struct job_book){id, .written.machine = NO_MACHINE, .stored.machine = NO_MACHINE,
                             .attempts = g_array_new(false, true, sizeof(struct attempt))};
    g_ptr_array_add(books->jobs, job);
    return job;
}

struct attempt *books_attempt(struct books *books, struct claim_id id)
{
    GArray *attempts = books_job(books, id.job)->attempts;
    g_array_set_size(attempts, MAX(attempts->len, (guint)id.attempt + 1));
    return &g_array_index(attempts, struct attempt, id.attempt);
}

int books_machine_named(const struct books *books, const char *name)
{
    const GArray *machines = books->world->machines;
    for (guint i = 0; i < machines->len; i++)
        if (g_strcmp0(g_array_index(machines, struct machine_description, i).name, name) == 0)
            return (int)i;
    return NO_MACHINE;
}

const struct resources *books_total(const struct books *books, int machine)
{
    return &g_array_index(books->world->machines, struct machine_description, machine).total;
}

double books_elapsed_s(const struct books *books)
{
    return (double)(books->clock->now_ms - books->world->workload.start_ms) / MS_PER_S;
}

void books_digest(struct books *books, const void *bytes, size_t length)
{
    books->digest = books->digest * 31 + (uint32_t)books->clock->now_ms;
    for (size_t i = 0; i < length; i++)
        books->digest = books->digest * 31 + ((const uint8_t *)bytes)[i];
}

void books_demand(struct books *books, bool holds, const struct job_book *job, const char *rule)
{
    if (holds || strstr(books->faults->str, rule))
        return;
    g_string_append_printf(books->faults, "  broken: %s, at %.3f s", rule, books_elapsed_s(books));
    if (job)
        g_string_append_printf(books->faults, " by job %d.%d", job->id.cluster, job->id.proc);
    g_string_append_c(books->faults, '\n');
}
