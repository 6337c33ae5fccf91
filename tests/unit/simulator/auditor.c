#include "tests/unit/simulator/auditor.h"

enum standing {
    NOT_YET,
    WAITS,
    RUNS,
    GONE,
};

struct books {
    const struct world *world;
    struct audit audit;
    GArray *groups;
    enum standing *standings; /* by job */
    struct resources *used;   /* by machine */
    int64_t *subtree_cores;   /* by group */
    int64_t licences;
    int64_t farm_cores, busy_cores;
    int64_t now_ms;
};

#define DEMAND(books, condition)                                                                   \
    do {                                                                                           \
        if (!(condition) && !(books)->audit.fault)                                                 \
            (books)->audit.fault =                                                                 \
                g_strdup_printf("at %" G_GINT64_FORMAT " s, %s: %s",                               \
                                whole_seconds((books)->now_ms), __func__, #condition);             \
    } while (0)

static guint number_of(const struct simulated_job *job)
{
    return (guint)job->arrival.id.cluster - 1;
}

static const struct plain_job *plain(const struct books *books, guint number)
{
    return &g_array_index(books->world->jobs, struct plain_job, number);
}

static const struct simulated_group *group_at(const struct books *books, int index)
{
    return &g_array_index(books->groups, struct simulated_group, index);
}

static bool has_room(const struct books *books, const struct plain_job *job, guint machine,
                     bool if_empty)
{
    return world_has_room(books->world, job, machine,
                          if_empty ? &(struct resources){0} : &books->used[machine]);
}

static bool has_room_anywhere(const struct books *books, const struct plain_job *job, bool if_empty)
{
    for (guint machine = 0; machine < books->world->machines->len; machine++)
        if (has_room(books, job, machine, if_empty))
            return true;
    return false;
}

static bool is_entitled(const struct books *books, const struct plain_job *job)
{
    for (int at = job->group; at >= 0; at = group_at(books, at)->parent) {
        int64_t cores = books->subtree_cores[at] + job->request.amount[RESOURCE_CPUS];
        if (!group_at(books, at)->accept_surplus &&
            (double)cores > group_at(books, at)->quota + 1e-6)
            return false;
    }
    return books->licences + job->licences <= LICENCES;
}

static void enter(struct books *books, const struct simulated_job *job, int sign)
{
    (sign > 0 ? resources_add : resources_subtract)(&books->used[job->first.machine],
                                                    &job->portion);
    int64_t cores = sign * job->portion.amount[RESOURCE_CPUS];
    for (int at = job->group; at >= 0; at = group_at(books, at)->parent)
        books->subtree_cores[at] += cores;
    books->busy_cores += cores;
    books->licences += (int64_t)sign * plain(books, number_of(job))->licences;
    books->audit.digest = books->audit.digest * 31 + number_of(job) +
                          (uint32_t)job->first.machine * 7 + (uint32_t)books->now_ms;
}

static void on_began(void *arg, const struct simulated_farm *farm)
{
    struct books *books = arg;
    books->groups = g_array_copy((GArray *)farm->groups);
    books->subtree_cores = g_new0(int64_t, farm->groups->len);
    books->farm_cores = farm->cores;
    books->now_ms = farm->start_ms;
}

static void on_arrived(void *arg, const struct simulated_job *job)
{
    struct books *books = arg;
    DEMAND(books, books->standings[number_of(job)] == NOT_YET);
    DEMAND(books, job->group == plain(books, number_of(job))->group);
    books->standings[number_of(job)] = WAITS;
}

static void on_started(void *arg, const struct simulated_job *job)
{
    struct books *books = arg;
    const struct plain_job *wanted = plain(books, number_of(job));
    const struct machine_description *machine =
        &g_array_index(books->world->machines, struct machine_description, job->first.machine);
    DEMAND(books, books->standings[number_of(job)] == WAITS);
    DEMAND(books, has_room(books, wanted, (guint)job->first.machine, false));
    DEMAND(books, is_entitled(books, wanted));
    DEMAND(books, resources_shortfall(&wanted->request, &job->portion) < 0);
    books->standings[number_of(job)] = RUNS;
    enter(books, job, 1);
    DEMAND(books, resources_shortfall(&books->used[job->first.machine], &machine->total) < 0);
}

static void on_fate(void *arg, const struct simulated_job *job, enum job_fate fate, int64_t now_ms)
{
    struct books *books = arg;
    const struct plain_job *wanted = plain(books, number_of(job));
    enum standing *standing = &books->standings[number_of(job)];
    bool ran = fate == FATE_COMPLETED || fate == FATE_EVICTED;
    DEMAND(books, *standing == (ran ? RUNS : WAITS));
    DEMAND(books, fate != FATE_COMPLETED || now_ms - job->started_ms == wanted->run_s * MS_PER_S);
    DEMAND(books, (fate == FATE_MISFIT) == !has_room_anywhere(books, wanted, true));
    DEMAND(books, fate != FATE_WAITING || !is_entitled(books, wanted));
    if (ran)
        enter(books, job, -1);
    *standing = fate == FATE_EVICTED ? WAITS : GONE;
    books->audit.completed += fate == FATE_COMPLETED;
    books->audit.evicted += fate == FATE_EVICTED;
    books->audit.misfits += fate == FATE_MISFIT;
}

static void check_causes(struct books *books, const int64_t *idle)
{
    bool one_could_start = false, one_is_entitled = false, one_is_not = false;
    for (guint number = 0; number < books->world->jobs->len; number++) {
        if (books->standings[number] != WAITS)
            continue;
        bool entitled = is_entitled(books, plain(books, number));
        one_could_start |= entitled && has_room_anywhere(books, plain(books, number), false);
        *(entitled ? &one_is_entitled : &one_is_not) = true;
    }
    bool has_cycles = books->world->settings->negotiator.mode == MODE_CYCLE;
    DEMAND(books, has_cycles || !one_could_start || idle[IDLE_HELD] > 0);
    DEMAND(books, idle[IDLE_HELD] > 0 || one_could_start == (idle[IDLE_CYCLE] > 0));
    DEMAND(books, one_is_entitled || idle[IDLE_FRAGMENTED] + idle[IDLE_STRANDED] == 0);
    DEMAND(books, one_is_not || idle[IDLE_QUOTA] == 0);
}

static void on_passed(void *arg, const struct stretch *stretch)
{
    struct books *books = arg;
    DEMAND(books, stretch->from_ms == books->now_ms && stretch->to_ms > stretch->from_ms);
    DEMAND(books, stretch->busy_cores == books->busy_cores);
    int64_t cores = stretch->busy_cores;
    for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
        DEMAND(books, stretch->idle_cores[cause] >= 0);
        cores += stretch->idle_cores[cause];
        books->audit.idle_core_s[cause] +=
            stretch->idle_cores[cause] * whole_seconds(stretch->to_ms - stretch->from_ms);
    }
    DEMAND(books, cores == books->farm_cores);
    check_causes(books, stretch->idle_cores);
    books->now_ms = stretch->to_ms;
}

struct audit audit_world(struct world *world)
{
    g_autofree enum standing *standings = g_new0(enum standing, world->jobs->len);
    g_autofree struct resources *used = g_new0(struct resources, world->machines->len);
    struct books books = {world, .standings = standings, .used = used};
    struct observer observer = {on_began, on_arrived, on_started, on_fate, on_passed, &books};
    struct simulation_setup setup = {
        .context = world->context,
        .kinds = world->kinds,
        .negotiator = world->settings,
        .startd = world->settings,
        .defrag = world->settings,
        .machines = world->machines,
        .workload = &world->workload,
        .observers = &observer,
        .observer_count = 1,
    };
    struct error err;
    if (!simulation_run(&setup, &err))
        g_error("%s", err.cause);
    for (guint number = 0; number < world->jobs->len; number++)
        DEMAND(&books, standings[number] == GONE);
    g_array_unref(books.groups);
    g_free(books.subtree_cores);
    return books.audit;
}
