#include "queue/job_index.h"

#include <string.h>

#include "common/error.h"

enum {
    RUN_LENGTH = 64
};

struct run {
    uint64_t present; /* never 0 */
    struct job **jobs;
};

/* Ids in their order. A whole cluster comes before its first job. */
static uint64_t number_of(struct job_id id)
{
    return ((uint64_t)id.cluster << 32) + (uint64_t)((int64_t)id.proc + 1);
}

static void *run_key(uint64_t number)
{
    return GSIZE_TO_POINTER(number / RUN_LENGTH);
}

static uint64_t bit_of(uint64_t number)
{
    return UINT64_C(1) << number % RUN_LENGTH;
}

/* Where in `jobs` that number is, or would go. */
static size_t place_of(const struct run *run, uint64_t number)
{
    return (size_t)__builtin_popcountll(run->present & (bit_of(number) - 1));
}

static size_t size_of(const struct run *run)
{
    return (size_t)__builtin_popcountll(run->present);
}

static int compare_keys(gconstpointer a, gconstpointer b, UNUSED void *arg)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static void run_destroy(void *run)
{
    g_free(((struct run *)run)->jobs);
    g_free(run);
}

void job_index_init(struct job_index *index)
{
    *index = (struct job_index){.runs = g_tree_new_full(compare_keys, NULL, NULL, run_destroy)};
}

void job_index_finish(struct job_index *index, void (*destroy)(struct job *job))
{
    for (GTreeNode *node = g_tree_node_first(index->runs); node; node = g_tree_node_next(node)) {
        const struct run *run = g_tree_node_value(node);
        for (size_t i = 0; i < size_of(run); i++)
            destroy(run->jobs[i]);
    }
    g_tree_unref(index->runs);
}

void job_index_add(struct job_index *index, struct job_id id, struct job *job)
{
    uint64_t number = number_of(id);
    struct run *run = g_tree_lookup(index->runs, run_key(number));
    if (!run) {
        run = g_new0(struct run, 1);
        g_tree_insert(index->runs, run_key(number), run);
    }
    size_t place = place_of(run, number), size = size_of(run);
    if ((size & (size - 1)) == 0)
        run->jobs = g_renew(struct job *, run->jobs, MAX(2 * size, 1));
    memmove(&run->jobs[place + 1], &run->jobs[place], (size - place) * sizeof(struct job *));
    run->jobs[place] = job;
    run->present |= bit_of(number);
    index->count++;
}

void job_index_remove(struct job_index *index, struct job_id id)
{
    uint64_t number = number_of(id);
    struct run *run = g_tree_lookup(index->runs, run_key(number));
    run->present &= ~bit_of(number);
    size_t place = place_of(run, number);
    memmove(&run->jobs[place], &run->jobs[place + 1],
            (size_of(run) - place) * sizeof(struct job *));
    if (!run->present)
        g_tree_remove(index->runs, run_key(number));
    index->count--;
}

struct job *job_index_find(const struct job_index *index, struct job_id id)
{
    uint64_t number = number_of(id);
    const struct run *run = g_tree_lookup(index->runs, run_key(number));
    return run && run->present & bit_of(number) ? run->jobs[place_of(run, number)] : NULL;
}

static struct job *first_from(const struct job_index *index, uint64_t number)
{
    for (GTreeNode *node = g_tree_lower_bound(index->runs, run_key(number)); node;
         node = g_tree_node_next(node)) {
        const struct run *run = g_tree_node_value(node);
        size_t place = g_tree_node_key(node) == run_key(number) ? place_of(run, number) : 0;
        if (place < size_of(run))
            return run->jobs[place];
    }
    return NULL;
}

struct job *job_index_first_from(const struct job_index *index, struct job_id id)
{
    return first_from(index, number_of(id));
}

struct job *job_index_after(const struct job_index *index, struct job_id id)
{
    return first_from(index, number_of(id) + 1);
}
