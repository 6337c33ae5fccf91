#include "negotiator/core/reach_log.h"

enum {
    HOUR_S = 3600,
    HOURS_KEPT = 30 * 24,
};

struct reach_log {
    struct records records;
    const struct farm *farm;
    const struct steering *steering;
    GQueue hours;
    bool is_unsaved; /* the latest */
    GRand *chance;
};

static enum visit load_hour(void *log, UNUSED struct span key, struct classad *hour,
                            UNUSED struct error *err)
{
    g_queue_push_head(&((struct reach_log *)log)->hours, classad_retain(hour));
    return VISIT_NEXT;
}

struct reach_log *reach_log_create(struct records records, const struct farm *farm,
                                   const struct steering *steering, struct error *err)
{
    struct reach_log *log = g_new(struct reach_log, 1);
    *log = (struct reach_log){records, farm, steering, .chance = g_rand_new_with_seed(1)};
    if (records_scan(&records, &(struct records_scan){STORE_LOCALITY, .visit = load_hour, log},
                     err))
        return log;
    reach_log_destroy(log);
    return NULL;
}

void reach_log_destroy(struct reach_log *log)
{
    if (!log)
        return;
    g_queue_clear_full(&log->hours, (GDestroyNotify)classad_release);
    g_rand_free(log->chance);
    g_free(log);
}

static int64_t start_of(const struct classad *hour)
{
    return classad_integer_of(hour, "Hour", 0);
}

void reach_log_save(struct reach_log *log)
{
    if (!log->is_unsaved)
        return;
    struct key key;
    const struct classad *latest = g_queue_peek_head(&log->hours);
    key_of_number(&key, (uint64_t)start_of(latest));
    records_put(&log->records, STORE_LOCALITY, &key, latest);
    log->is_unsaved = false;
}

static void drop_oldest(struct reach_log *log)
{
    OWNED(classad) *hour = g_queue_pop_tail(&log->hours);
    struct key key;
    key_of_number(&key, (uint64_t)start_of(hour));
    records_delete(&log->records, STORE_LOCALITY, &key);
}

/* If the clock is set back, the latest hour goes on. */
static struct classad *current_hour(struct reach_log *log, int64_t now_ms)
{
    int64_t start_s = whole_seconds(now_ms) / HOUR_S * HOUR_S;
    if (!log->hours.head || start_of(log->hours.head->data) < start_s) {
        reach_log_save(log);
        g_queue_push_head(&log->hours, classad_create(log->records.context));
        classad_set_integer(log->hours.head->data, "Hour", start_s);
    }
    if (log->hours.length > HOURS_KEPT)
        drop_oldest(log);
    log->is_unsaved = true;
    return log->hours.head->data;
}

static void add_to(struct classad *hour, const char *prefix, const char *name, int64_t more)
{
    g_autofree char *whole = g_strconcat(prefix, name, NULL);
    int64_t so_far = classad_integer_of(hour, whole, 0);
    classad_set_integer(hour, whole, so_far + MIN(more, INT64_MAX - so_far));
}

static void count(struct classad *hour, const char *prefix, const struct reach *reach)
{
    for (enum locality level = LOCALITY_MACHINE; level < LOCALITY_COUNT; level++) {
        add_to(hour, prefix, locality_words[level].starts, reach->level == level);
        add_to(hour, prefix, locality_words[level].bytes, reach->bytes[level]);
    }
}

static const struct slot *random_slot(struct reach_log *log)
{
    const struct farm *farm = log->farm;
    size_t row = classad_rows_next(
        &farm->advertised, (size_t)g_rand_int_range(log->chance, 0, (int)farm->by_row->len));
    return farm->by_row
        ->pdata[row == CLASSAD_NO_ROW ? classad_rows_next(&farm->advertised, 0) : row];
}

void reach_log_add(struct reach_log *log, const struct classad *job, const struct reach *reach,
                   int64_t now_ms)
{
    if (!log->records.store)
        return;
    struct classad *hour = current_hour(log, now_ms);
    struct reach by_chance;
    count(hour, "", reach);
    if (steering_reach(log->steering, job, random_slot(log), now_ms, &by_chance))
        count(hour, UNSTEERED_PREFIX, &by_chance);
}

const GQueue *reach_log_hours(const struct reach_log *log)
{
    return &log->hours;
}
