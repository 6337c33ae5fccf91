#include "tests/unit/simulator/world.h"

enum {
    START_S = 1800000000,
    RACKS = 3,
    CORE_MIB = 2048,
    LATE_S = 900,
};

int world_rack_of(int machine)
{
    return machine % RACKS;
}

bool world_has_room(const struct world *world, const struct plain_job *job, guint machine,
                    const struct resources *used)
{
    struct resources free =
        g_array_index(world->machines, struct machine_description, machine).total;
    resources_subtract(&free, used);
    return (job->rack == ANY_RACK || job->rack == world_rack_of((int)machine)) &&
           resources_shortfall(&job->request, &free) < 0;
}

bool world_seeds_chosen(const char *variable, guint64 *first, guint64 *last)
{
    const char *chosen = g_getenv(variable);
    if (!chosen)
        return false;
    char *rest = NULL;
    *first = g_ascii_strtoull(chosen, &rest, 10);
    *last = *rest == '-' ? g_ascii_strtoull(rest + 1, NULL, 10) : *first;
    return true;
}

static void clear_machine(void *element)
{
    struct machine_description *machine = element;
    g_free((char *)machine->name);
    classad_release(machine->facts);
}

static int64_t invent_farm(struct world *world, GRand *random)
{
    int64_t all_cores = 0;
    int count = g_rand_int_range(random, 1, world->size == WORLD_SMALL ? 5 : 14);
    for (int i = 0; i < count; i++) {
        int64_t cores = ONE_OF(random, 4, 8, 8, 16, 24);
        struct machine_description machine = {
            .name = g_strdup_printf("node%d", i),
            .total = {{cores, cores * ONE_OF(random, 1024, CORE_MIB, 4096), 1 << 24,
                       ONE_OF(random, 0, 0, 2)}},
            .facts = classad_create(world->context),
        };
        classad_set_integer(machine.facts, "Rack", world_rack_of(i));
        g_array_append_val(world->machines, machine);
        all_cores += cores;
    }
    return all_cores;
}

/* Each name begins with its parent's, and sorts after those before it. */
static void invent_tree(struct world *world, GRand *random, int64_t cores, GPtrArray *names)
{
    g_ptr_array_add(names, g_strdup(""));
    for (int i = 0, count = g_rand_int_range(random, 0, 7); i < count; i++) {
        const char *parent = g_rand_boolean(random) ? names->pdata[names->len - 1] : "";
        char *name = g_strdup_printf("%s%sg%d", parent, *parent ? "." : "", i);
        g_ptr_array_add(names, name);
        g_string_append_printf(world->config, "GROUP_NAMES = $(GROUP_NAMES) %s\n", name);
        if (g_rand_boolean(random))
            g_string_append_printf(world->config, "GROUP_QUOTA_DYNAMIC_%s = 0.%d\n", name,
                                   g_rand_int_range(random, 0, 7));
        else
            g_string_append_printf(world->config, "GROUP_QUOTA_%s = %d\n", name,
                                   g_rand_int_range(random, 0, (int)cores / 2));
        g_string_append_printf(world->config, "GROUP_ACCEPT_SURPLUS_%s = %s\n", name,
                               world->size == WORLD_SMALL || ONE_OF(random, 0, 1, 1) ? "true"
                                                                                     : "false");
    }
}

static struct plain_job invent_job(GRand *random, int64_t *at_s, int group_count)
{
    int64_t cores = ONE_OF(random, 1, 1, 1, 2, 4, 8, 16, 40);
    return (struct plain_job){
        .arrival_s = *at_s += ONE_OF(random, 0, 1, 30, 400),
        .group = g_rand_int_range(random, 0, group_count),
        .request = {{cores, cores * ONE_OF(random, 512, CORE_MIB, CORE_MIB, 6144), 0,
                     ONE_OF(random, 0, 0, 0, 0, 1)}},
        .rack = ONE_OF(random, ANY_RACK, ANY_RACK, ANY_RACK, 0, 2),
        .licences = ONE_OF(random, 0, 0, 0, 0, 1),
    };
}

static bool fits_somewhere(const struct world *world, const struct plain_job *job)
{
    for (guint machine = 0; machine < world->machines->len; machine++)
        if (world_has_room(world, job, machine, &(struct resources){0}))
            return true;
    return false;
}

static void invent_few_jobs(struct world *world, GRand *random, int group_count)
{
    int64_t at_s = 0;
    for (guint wanted = g_rand_int_range(random, 8, 30); world->jobs->len < wanted;) {
        int64_t next_s = at_s;
        struct plain_job job = invent_job(random, &next_s, group_count);
        if (!fits_somewhere(world, &job))
            continue;
        at_s = next_s;
        job.licences = ONE_OF(random, 0, 0, 0, 1, 3);
        job.lease_s = ONE_OF(random, 5, 30, 100, 100, 300);
        for (int count = ONE_OF(random, 1, 2, 6); count > 0; count--) {
            job.run_s = g_rand_int_range(random, 1, ONE_OF(random, 10, 300, 1200));
            g_array_append_val(world->jobs, job);
        }
    }
    struct plain_job last[] = {
        {at_s + LATE_S, 10, .request = {{1, 512}}, ANY_RACK, .licences = LICENCES},
        {at_s + LATE_S, 10, .request = {{1, 512}}, ANY_RACK, .licences = 1},
    };
    g_array_append_vals(world->jobs, last, G_N_ELEMENTS(last));
}

static void invent_many_jobs(struct world *world, GRand *random, int group_count)
{
    int64_t at_s = 0;
    for (int batches = g_rand_int_range(random, 5, 40); batches > 0; batches--) {
        struct plain_job job = invent_job(random, &at_s, group_count);
        for (int count = ONE_OF(random, 1, 4, 30); count > 0; count--) {
            job.run_s = g_rand_int_range(random, 1, ONE_OF(random, 10, 600, 3000));
            g_array_append_val(world->jobs, job);
        }
    }
}

static int64_t next_ms(const struct workload *workload)
{
    const struct world *world = (const struct world *)workload;
    if (world->next_job == world->jobs->len)
        return NEVER;
    return (START_S + g_array_index(world->jobs, struct plain_job, world->next_job).arrival_s) *
           MS_PER_S;
}

static struct classad *ad_of(const struct world *world, const struct plain_job *job, guint number)
{
    struct classad *ad = classad_create(world->context);
    const GArray *groups = world->settings->negotiator.groups;
    if (job->group > 0)
        classad_set_string(ad, "AcctGroup",
                           g_array_index(groups, struct group_settings, job->group - 1).name);
    classad_set_string(ad, "Owner", number / 10 % 2 ? "even" : "odd");
    classad_set_integer(ad, "QDate", START_S + job->arrival_s);
    for (int kind = 0; kind < world->kinds->count; kind++)
        classad_set_integer(ad, world->kinds->kind[kind].request, job->request.amount[kind]);
    classad_set_integer(ad, "WantRack", job->rack);
    OWNED(classad_expr) *requirements =
        classad_parse_builtin(world->context, "WantRack < 0 || WantRack == Rack");
    classad_set(ad, "Requirements", requirements);
    if (number / 4 % 5 == 0)
        classad_set_boolean(ad, "Evictable", true);
    if (number / 4 % 5 == 1)
        classad_set_integer(ad, "AllowedJobDuration", (job->run_s + 299) / 300 * 300);
    if (number / 16 % 2) {
        OWNED(classad_expr) *rank = classad_parse_builtin(world->context, "Rack == Liked");
        classad_set(ad, "Rank", rank);
        classad_set_integer(ad, "Liked", number % RACKS);
    }
    g_autofree char *limits = g_strdup_printf("licence:%d", job->licences);
    if (job->licences)
        classad_set_string(ad, "ConcurrencyLimits", limits);
    if (job->lease_s)
        classad_set_integer(ad, "JobLeaseDuration", job->lease_s);
    classad_set_string(ad, "UserLog", "/log");
    return ad;
}

static bool take(struct workload *workload, UNUSED int64_t now_ms, struct arrival *arrival,
                 UNUSED struct error *err)
{
    struct world *world = (struct world *)workload;
    guint number = world->next_job++;
    const struct plain_job *job = &g_array_index(world->jobs, struct plain_job, number);
    *arrival = (struct arrival){{(int32_t)number + 1, 0},
                                -1,
                                ad_of(world, job, number),
                                job->run_s * MS_PER_S,
                                .real_wait_ms = -1};
    return true;
}

struct world *world_create(uint32_t seed, enum world_size size, const char *policy)
{
    static const struct workload_methods methods = {.next_ms = next_ms, .take = take};
    struct world *world = g_new(struct world, 1);
    *world = (struct world){
        .workload = {&methods, .start_ms = (int64_t)START_S * MS_PER_S},
        .size = size,
        .context = classad_context_create(seed),
        .kinds = resource_kinds_create(),
        .config = g_string_new(NULL),
        .machines = g_array_new(false, false, sizeof(struct machine_description)),
        .jobs = g_array_new(false, false, sizeof(struct plain_job)),
    };
    g_array_set_clear_func(world->machines, clear_machine);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    invent_tree(world, random, invent_farm(world, random), names);
    (size == WORLD_SMALL ? invent_few_jobs : invent_many_jobs)(world, random, (int)names->len);
    g_string_append_printf(world->config, "LICENCE_LIMIT = %d\n%s\n", LICENCES, policy);

    struct error err;
    world->settings =
        settings_from_text(world->config->str, ~(unsigned)SETTINGS_LOG, world->context, &err);
    if (!world->settings)
        g_error("%s", err.cause);
    return world;
}

void world_destroy(struct world *world)
{
    if (!world)
        return;
    settings_destroy(world->settings);
    g_array_unref(world->machines);
    g_array_unref(world->jobs);
    g_string_free(world->config, true);
    resource_kinds_destroy(world->kinds);
    classad_context_destroy(world->context);
    g_free(world);
}
