#include "tools/simulator/results/hunger.h"

#include "tools/simulator/results/shapes.h"

enum {
    LOOK_INTERVAL_S = 60,
    OVERDUE_S = 300,
};

static const double scant_fraction = 0.1;

/* The jobs that one cohort has in one group. */
struct line {
    int64_t waiting_jobs;
    int64_t waiting_cpus;
    int64_t queued_sum_s; /* of those that wait */
    double held;          /* slot weight */
};

struct watch {
    double held;
    double due; /* summed during a look */
    struct drought present, longest;
};

struct group_lines {
    double quota;
    int64_t youngest_started_s; /* when the youngest job to have started was queued */
    int waiting_lines[COHORT_KIND_COUNT];
    bool in_drought;
    struct line whole;
    struct line shapes[SHAPE_CLASS_COUNT];
};

/* All jobs of a queue are in one group. */
struct queue_line {
    int group;
    struct line line;
};

struct hunger {
    double weight_per_core;
    int64_t now_s;
    int64_t next_look_s;
    size_t counts[COHORT_KIND_COUNT];
    struct watch *watches[COHORT_KIND_COUNT];
    struct group_lines *groups;
    struct queue_line *queues;
};

/* Quotas that promise more than there is shrink alike. */
static void set_quotas(struct hunger *hunger, const struct simulated_farm *farm)
{
    const struct simulated_group *groups = (const struct simulated_group *)farm->groups->data;
    double promised = 0;
    for (size_t i = 0; i < farm->groups->len; i++)
        promised += groups[i].own_quota;
    double scale = promised > farm->weight ? farm->weight / promised : 1;
    for (size_t i = 0; i < farm->groups->len; i++)
        hunger->groups[i].quota = groups[i].own_quota * scale;
}

struct hunger *hunger_create(const struct simulated_farm *farm, size_t queue_count)
{
    struct hunger *hunger = g_new(struct hunger, 1);
    *hunger = (struct hunger){
        .weight_per_core = farm->weight / (double)MAX(farm->cores, 1),
        .counts = {farm->groups->len, SHAPE_CLASS_COUNT, queue_count},
        .groups = g_new0(struct group_lines, farm->groups->len),
        .queues = g_new0(struct queue_line, queue_count),
    };
    for (int kind = 0; kind < COHORT_KIND_COUNT; kind++)
        hunger->watches[kind] = g_new0(struct watch, hunger->counts[kind]);
    set_quotas(hunger, farm);
    return hunger;
}

void hunger_destroy(struct hunger *hunger)
{
    if (!hunger)
        return;
    for (int kind = 0; kind < COHORT_KIND_COUNT; kind++)
        g_free(hunger->watches[kind]);
    g_free(hunger->groups);
    g_free(hunger->queues);
    g_free(hunger);
}

/* Where a job counts, by kind. Only a feeder's job has the last. */
struct places {
    int count;
    struct line *lines[COHORT_KIND_COUNT];
    int cohorts[COHORT_KIND_COUNT];
};

static struct places places_of(struct hunger *hunger, const struct simulated_job *job)
{
    struct group_lines *group = &hunger->groups[job->group];
    int shape = shape_class_of(job), queue = job->arrival.queue;
    struct places places = {
        COHORT_QUEUE, {&group->whole, &group->shapes[shape]}, {job->group, shape, queue}};
    if (queue >= 0) {
        hunger->queues[queue].group = job->group;
        places.lines[places.count++] = &hunger->queues[queue].line;
    }
    return places;
}

void hunger_count_waiting(struct hunger *hunger, const struct simulated_job *job, int64_t since_s,
                          int change)
{
    struct places places = places_of(hunger, job);
    for (int kind = 0; kind < places.count; kind++) {
        struct line *line = places.lines[kind];
        bool waited = line->waiting_jobs > 0;
        line->waiting_jobs += change;
        line->waiting_cpus += change * MAX(job->cpus, 1);
        line->queued_sum_s += change * since_s;
        hunger->groups[job->group].waiting_lines[kind] += (line->waiting_jobs > 0) - waited;
    }
}

void hunger_count_running(struct hunger *hunger, const struct simulated_job *job, int64_t queued_s,
                          int change)
{
    struct group_lines *group = &hunger->groups[job->group];
    group->youngest_started_s = MAX(group->youngest_started_s, queued_s);
    struct places places = places_of(hunger, job);
    for (int kind = 0; kind < places.count; kind++) {
        places.lines[kind]->held += change * job->weight;
        hunger->watches[kind][places.cohorts[kind]].held += change * job->weight;
    }
}

static double due_to(const struct hunger *hunger, const struct group_lines *group,
                     enum cohort_kind kind, const struct line *line, int64_t now_s)
{
    if (line->waiting_jobs == 0)
        return 0;
    int64_t queued_s = line->queued_sum_s / line->waiting_jobs;
    bool its_turn =
        kind == COHORT_GROUP || group->in_drought || group->youngest_started_s > queued_s;
    if (!its_turn || now_s - queued_s < OVERDUE_S)
        return 0;
    double part = group->quota / MAX(group->waiting_lines[kind], 1);
    double asked = line->held + (double)line->waiting_cpus * hunger->weight_per_core;
    return hunger->counts[COHORT_QUEUE] > 0 ? part : MIN(part, asked);
}

static bool in_drought(const struct watch *watch)
{
    return watch->due > 0 && watch->held < watch->due * scant_fraction;
}

static void reckon_dues(struct hunger *hunger, int64_t now_s)
{
    for (size_t i = 0; i < hunger->counts[COHORT_GROUP]; i++) {
        struct group_lines *group = &hunger->groups[i];
        struct watch *watch = &hunger->watches[COHORT_GROUP][i];
        watch->due = due_to(hunger, group, COHORT_GROUP, &group->whole, now_s);
        group->in_drought = in_drought(watch);
        for (int shape = 0; group->whole.waiting_jobs > 0 && shape < SHAPE_CLASS_COUNT; shape++)
            hunger->watches[COHORT_SHAPE][shape].due +=
                due_to(hunger, group, COHORT_SHAPE, &group->shapes[shape], now_s);
    }
    for (size_t i = 0; i < hunger->counts[COHORT_QUEUE]; i++) {
        const struct queue_line *queue = &hunger->queues[i];
        hunger->watches[COHORT_QUEUE][i].due =
            due_to(hunger, &hunger->groups[queue->group], COHORT_QUEUE, &queue->line, now_s);
    }
}

static void extend_drought(struct watch *watch, int64_t from_s, int64_t to_s)
{
    struct drought *present = &watch->present;
    if (present->length_s == 0)
        present->from_s = from_s;
    present->length_s = to_s - present->from_s;
    if (present->length_s > watch->longest.length_s)
        watch->longest = *present;
}

/* What is so at `from_s` counts until the next look, at `to_s`. */
static void look(struct hunger *hunger, int64_t from_s, int64_t to_s)
{
    reckon_dues(hunger, from_s);
    for (int kind = 0; kind < COHORT_KIND_COUNT; kind++) {
        for (size_t i = 0; i < hunger->counts[kind]; i++) {
            struct watch *watch = &hunger->watches[kind][i];
            if (in_drought(watch))
                extend_drought(watch, from_s, to_s);
            else
                watch->present.length_s = 0;
            watch->due = 0;
        }
    }
}

void hunger_pass(struct hunger *hunger, int64_t from_s, int64_t to_s)
{
    while (hunger->next_look_s < to_s) {
        /* Once every waiting job is overdue, more time changes nobody's due. */
        bool settled = hunger->next_look_s >= from_s + OVERDUE_S;
        int64_t skipped = settled ? (to_s - 1 - hunger->next_look_s) / LOOK_INTERVAL_S : 0;
        int64_t until_s = hunger->next_look_s + (1 + skipped) * LOOK_INTERVAL_S;
        look(hunger, hunger->next_look_s, until_s);
        hunger->next_look_s = until_s;
    }
    hunger->now_s = to_s;
}

struct drought hunger_longest_drought(const struct hunger *hunger, enum cohort_kind kind,
                                      size_t index)
{
    struct drought drought = hunger->watches[kind][index].longest;
    drought.length_s = MIN(drought.length_s, hunger->now_s - drought.from_s);
    drought.starved = drought.length_s >= HUNGER_STARVED_S;
    return drought;
}
