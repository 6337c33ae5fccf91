#include "tools/simulator/population.h"

#include "tools/simulator/payloads.h"

enum {
    PROC_BITS = 30,
    TASKS_CLUSTERS = 1000000000, /* in a trace, well above a workload's own */
};

static void *serial_of(struct job_id id)
{
    return GSIZE_TO_POINTER((size_t)id.cluster << PROC_BITS | (size_t)id.proc);
}

void population_init(struct population *population, const struct simulation_setup *setup)
{
    *population = (struct population){
        .observers = setup->observers,
        .observer_count = setup->observer_count,
        .by_serial = g_hash_table_new(NULL, NULL),
    };
}

void population_finish(struct population *population, int64_t now_ms)
{
    for (GList *link = population->by_age.head, *next; link; link = next) {
        struct resident *resident = link->data;
        next = link->next;
        population_meet_fate(population, resident, resident->identity ? FATE_RUNNING : FATE_WAITING,
                             now_ms);
    }
    g_hash_table_unref(population->by_serial);
}

static struct resident *add(struct population *population, struct job_id id, struct arrival arrival,
                            int64_t now_ms)
{
    struct resident *resident = g_new(struct resident, 1);
    *resident = (struct resident){
        .job = {.arrival = arrival, .queued_ms = now_ms},
        .id = id,
        .link.data = resident,
    };
    g_hash_table_insert(population->by_serial, serial_of(resident->id), resident);
    g_queue_push_tail_link(&population->by_age, &resident->link);
    return resident;
}

struct resident *population_add(struct population *population, struct arrival arrival,
                                int64_t now_ms)
{
    int64_t serial = population->arrived++;
    struct job_id id = {1 + (int32_t)(serial >> PROC_BITS), (int32_t)(serial % (1 << PROC_BITS))};
    return add(population, id, arrival, now_ms);
}

struct resident *population_adopt(struct population *population, struct job_id id,
                                  struct classad *ad, int64_t now_ms)
{
    struct arrival arrival = {{TASKS_CLUSTERS + id.cluster % TASKS_CLUSTERS, id.proc},
                              .queue = -1,
                              .ad = classad_retain(ad),
                              .real_wait_ms = -1};
    return add(population, id, arrival, now_ms);
}

void population_announce(const struct population *population, const struct resident *resident)
{
    TELL_OBSERVERS(population, arrived, &resident->job);
}

struct resident *population_find(const struct population *population, struct job_id id)
{
    return g_hash_table_lookup(population->by_serial, serial_of(id));
}

void population_start(struct population *population, struct resident *resident)
{
    population->running++;
    population->busy_cores += simulated_cores(&resident->job);
    TELL_OBSERVERS(population, started, &resident->job);
}

void population_meet_fate(struct population *population, struct resident *resident,
                          enum job_fate fate, int64_t now_ms)
{
    TELL_OBSERVERS(population, met_fate, &resident->job, fate, now_ms);
    if (resident->identity) {
        population->running--;
        population->busy_cores -= simulated_cores(&resident->job);
        g_clear_pointer(&resident->identity, classad_release);
        g_clear_pointer(&resident->job.others, g_array_unref);
        g_clear_pointer(&resident->payload, payload_destroy);
    }
    if (fate == FATE_EVICTED)
        return;
    g_hash_table_remove(population->by_serial, serial_of(resident->id));
    g_queue_unlink(&population->by_age, &resident->link);
    classad_release(resident->job.arrival.ad);
    g_free(resident);
}
