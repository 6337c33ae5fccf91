/* feeder.c: a workload that keeps so many jobs idle in each of its queues. */
#include "common/heap.h"
#include "tools/simulator/inputs/feeder_table.h"
#include "tools/simulator/inputs/source.h"

struct feed_queue {
    const struct feeder_row *row;
    GRand *random;
    int64_t given;
    int64_t waiting;

    /* Bit n: choice n has been drawn since a job last started. If all have been and no job waits,
     * every one was a misfit. */
    guint8 drawn[(FEEDER_MAX_CHOICES + 7) / 8];
    guint drawn_count;

    guint window;   /* the first that has not ended */
    int64_t due_ms; /* NEVER unless it lacks a job, and will be active again */
    int64_t turn;   /* queues that are due together take turns */
    uint32_t place;
};

struct feeder {
    struct workload workload;
    GArray *rows;
    struct feed_queue *queues;
    struct heap due;
    int64_t turns;
};

static bool is_due_before(const void *left, const void *right)
{
    const struct feed_queue *a = left, *b = right;
    return a->due_ms != b->due_ms ? a->due_ms < b->due_ms : a->turn < b->turn;
}

static const struct heap_order due_order = {is_due_before, offsetof(struct feed_queue, place)};

static int64_t next_active_ms(struct feed_queue *queue, int64_t start_ms, int64_t now_ms)
{
    int64_t elapsed_s = whole_seconds(now_ms - start_ms);
    for (; queue->window < queue->row->windows->len; queue->window++) {
        struct window window = g_array_index(queue->row->windows, struct window, queue->window);
        if (elapsed_s < window.to_s)
            return start_ms + MAX(elapsed_s, window.from_s) * MS_PER_S;
    }
    return NEVER;
}

static void reschedule(struct feeder *feeder, struct feed_queue *queue, int64_t now_ms)
{
    bool closed = queue->waiting == 0 && queue->drawn_count == queue->row->choices->len;
    bool lacks_job = queue->waiting < queue->row->idle_jobs && !closed;
    queue->due_ms = lacks_job ? next_active_ms(queue, feeder->workload.start_ms, now_ms) : NEVER;
    queue->turn = feeder->turns++;
    heap_update(&feeder->due, queue);
}

static int64_t feeder_next_ms(const struct workload *workload)
{
    const struct feed_queue *first = heap_first(&((const struct feeder *)workload)->due);
    return first->due_ms;
}

static struct classad *draw_template(struct feed_queue *queue)
{
    int choice = g_rand_int_range(queue->random, 0, (int)queue->row->choices->len);
    queue->drawn_count += !(queue->drawn[choice / 8] & 1 << choice % 8);
    queue->drawn[choice / 8] |= 1 << choice % 8;
    return queue->row->choices->pdata[choice];
}

static int64_t draw_run_s(struct feed_queue *queue)
{
    int splay_s = (int)queue->row->splay_s;
    int64_t run_s = queue->row->mean_run_s + g_rand_int_range(queue->random, -splay_s, splay_s + 1);
    return MAX(run_s, 1);
}

static void give_files(struct feed_queue *queue, struct arrival *arrival)
{
    const struct feeder_files *files = &queue->row->files;
    if (files->per_job == 0)
        return;
    dataset_draw(&files->dataset, files->per_job, files->popularity, queue->random, arrival->ad);
    arrival->slowdown = files->slowdown;
}

static bool feeder_take(struct workload *workload, int64_t now_ms, struct arrival *arrival,
                        UNUSED struct error *err)
{
    struct feeder *feeder = (struct feeder *)workload;
    struct feed_queue *queue = heap_first(&feeder->due);
    int index = (int)(queue - feeder->queues);
    *arrival = (struct arrival){
        .id = {index + 1, (int32_t)(queue->given++ & INT32_MAX)},
        .queue = index,
        .ad = source_job_on(draw_template(queue), whole_seconds(now_ms)),
        .real_wait_ms = -1,
    };
    arrival->run_ms = draw_run_s(queue) * MS_PER_S;
    give_files(queue, arrival);
    queue->waiting++;
    reschedule(feeder, queue, now_ms);
    return true;
}

static void feeder_left_queue(struct workload *workload, int index, bool started, int64_t now_ms)
{
    struct feeder *feeder = (struct feeder *)workload;
    struct feed_queue *queue = &feeder->queues[index];
    queue->waiting--;
    if (started) {
        memset(queue->drawn, 0, sizeof queue->drawn);
        queue->drawn_count = 0;
    }
    reschedule(feeder, queue, now_ms);
}

static void feeder_destroy(struct workload *workload)
{
    struct feeder *feeder = (struct feeder *)workload;
    for (guint i = 0; i < feeder->rows->len; i++) {
        heap_remove(&feeder->due, &feeder->queues[i]);
        g_rand_free(feeder->queues[i].random);
    }
    g_free(feeder->queues);
    g_array_unref(feeder->rows);
    source_finish(workload);
    g_free(feeder);
}

/* The stream follows from the name, not the place, so that adding a row changes no other. */
static void open_queue(struct feeder *feeder, guint index, uint32_t seed, guint namesakes)
{
    const struct feeder_row *row = &g_array_index(feeder->rows, struct feeder_row, index);
    const guint32 key[] = {seed, g_str_hash(row->queue), namesakes};
    struct feed_queue *queue = &feeder->queues[index];
    queue->row = row;
    queue->random = g_rand_new_with_seed_array(key, G_N_ELEMENTS(key));
    heap_add(&feeder->due, queue);
    reschedule(feeder, queue, feeder->workload.start_ms);
    g_ptr_array_add(feeder->workload.queue_names,
                    namesakes ? g_strdup_printf("%s #%u", row->queue, namesakes + 1)
                              : g_strdup(row->queue));
}

static void list_datasets(struct feeder *feeder)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < feeder->rows->len; i++) {
        struct feeder_files *files = &g_array_index(feeder->rows, struct feeder_row, i).files;
        if (files->per_job > 0 && g_hash_table_add(names, files->dataset.name))
            g_ptr_array_add(feeder->workload.datasets, &files->dataset);
    }
}

struct workload *workload_from_feeder(struct classad_context *context, const char *path,
                                      uint32_t seed, int64_t start_ms, struct error *err)
{
    static const struct workload_methods methods = {feeder_next_ms, feeder_take, feeder_left_queue,
                                                    feeder_destroy};
    GArray *rows = feeder_table_read(context, path, err);
    if (!rows)
        return NULL;
    struct feeder *feeder = g_new(struct feeder, 1);
    *feeder = (struct feeder){
        .rows = rows, .queues = g_new0(struct feed_queue, rows->len), .due.order = &due_order};
    source_init(&feeder->workload, &methods);
    feeder->workload.start_ms = start_ms;
    feeder->workload.bottomless = true;
    list_datasets(feeder);

    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < rows->len; i++) {
        char *name = g_array_index(rows, struct feeder_row, i).queue;
        guint namesakes = GPOINTER_TO_UINT(g_hash_table_lookup(counts, name));
        g_hash_table_insert(counts, name, GUINT_TO_POINTER(namesakes + 1));
        open_queue(feeder, i, seed, namesakes);
    }
    return &feeder->workload;
}
