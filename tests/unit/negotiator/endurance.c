/* The core over a long life: its memory, and its books under random events. */
#include <malloc.h>

#include "tests/unit/negotiator/stage.h"

#ifndef __has_feature
#define __has_feature(feature) 0 /* GCC has a macro instead */
#endif

#if defined __SANITIZE_ADDRESS__ || __has_feature(address_sanitizer)
/* NOLINTNEXTLINE(clang-diagnostic-reserved-identifier): the sanitizer's own */
size_t __sanitizer_get_current_allocated_bytes(void);
#define allocated_bytes __sanitizer_get_current_allocated_bytes
#define JOBS_THROUGH 100000 /* it runs ten times slower */
#else
static size_t allocated_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}
#define JOBS_THROUGH 1000000
#endif

enum {
    MACHINE_COUNT = PEER_LIMIT - FIRST_MACHINE,
    BATCH = 500,
    BOSS = FIRST_MACHINE, /* an administrator, who may charge jobs to any account */
};

/* A store that takes every write and keeps none, as the disk would look from the core's memory. */
static bool scan_nothing(UNUSED struct store *store, UNUSED const struct store_scan *scan,
                         UNUSED struct error *err)
{
    return true;
}

static void run_batch(struct stage *stage, int first)
{
    g_autoptr(GPtrArray) each = g_ptr_array_new_with_free_func(g_free);
    for (int n = first; n < first + BATCH; n++)
        g_ptr_array_add(each,
                        g_strdup_printf("Rank = 3 * (Machine == \"n%d\" || Machine == \"x%d\")"
                                        " + %d * (Rack == \"r%d\"); Note%d = %d",
                                        n % MACHINE_COUNT, n, n, n % 8, n, n));
    g_autofree char *shared =
        g_strdup_printf("AccountingGroup = \"u%d\"; RequestDisk = %d; ConcurrencyLimits = \"l%d\"; "
                        "UserLog = \"/log\"",
                        first, first / BATCH + 1, first);
    stage_offer(stage, BOSS, shared, BATCH, (char **)each->pdata);
    stage_send(stage, BOSS, (struct message){.kind = MESSAGE_COMMIT});

    size_t count = 0, claims = 0;
    g_autofree struct letter *letters = g_array_steal(stage->heard, &count);
    for (struct letter *letter = letters; letter < letters + count; letter++) {
        if (letter->message.kind == MESSAGE_CLAIM) {
            stage_start(stage, letter->to, letter->message.claim.id);
            stage_end(stage, letter->to, letter->message.claim.id, CLAIM_EXITED);
            claims++;
        }
        message_clear(&letter->message);
    }
    g_assert_cmpuint(claims, ==, BATCH);
    g_array_set_size(stage->heard, 0);
    OWNED(batch) *written = batch_create();
    batch_take(written, negotiator_outbox(stage->negotiator)->writes);
    stage_pass(stage, 3600);
}

static void check_memory_stays_flat(struct store *store, int job_count)
{
    OWNED(stage) *stage = stage_create_forgetful("");
    stage->setup.store = store;
    stage_restart(stage);
    for (int i = 0; i < MACHINE_COUNT; i++) {
        g_autofree char *machine = g_strdup_printf("Cpus = 32; Rack = \"r%d\"", i / 8);
        stage_join(stage, FIRST_MACHINE + i, machine, NULL, 0);
    }
    /* What is cached comes and goes, so compare the peaks of the first and the last fifth. */
    size_t peak[5] = {0};
    for (int first = 0; first < job_count; first += BATCH) {
        run_batch(stage, first);
        size_t *fifth = &peak[first / (job_count / 5)];
        *fifth = MAX(*fifth, allocated_bytes());
    }
    g_test_message("peak bytes over %d jobs: %zu at first, %zu at last", job_count, peak[0],
                   peak[4]);
    g_assert_cmpuint(peak[4], <, peak[0] + (512 << 10));
}

static void test_memory_stays_flat(void)
{
    check_memory_stays_flat(NULL, JOBS_THROUGH);
}

/* Writing records and events is most of the work, so this one is shorter. */
static void test_records_leave_nothing_behind(void)
{
    check_memory_stays_flat(&(struct store){scan_nothing}, 100000);
}

enum {
    CORES = 8,
    CAP = 10,
    SMALL_FARM = 4,
};

/* A claim as its machine knows it. */
struct held {
    peer_id machine;
    struct claim_id id;
    int64_t cpus;
    bool capped;
    bool stopping;
};

struct world {
    struct stage *stage;
    GRand *random;
    GArray *held;
    int32_t last_cluster;
    int submitted;
};

static struct held *held_at(const struct world *world, size_t index)
{
    return &g_array_index(world->held, struct held, index);
}

static int below(const struct world *world, size_t limit)
{
    return g_rand_int_range(world->random, 0, (int)limit);
}

static void hear_claim(struct world *world, const struct letter *letter)
{
    const struct claim_message *claim = &letter->message.claim;
    const char *group = classad_string_of(claim->job, "AccountingGroup", "");
    struct held added = {letter->to, claim->id, claim->portion.amount[RESOURCE_CPUS],
                         g_str_has_prefix(group, "capped."), false};
    int64_t on_machine = added.cpus, in_capped = added.capped ? added.cpus : 0;
    for (size_t i = 0; i < world->held->len; i++) {
        const struct held *held = held_at(world, i);
        g_assert_cmpint(job_id_compare(held->id.job, added.id.job), !=, 0);
        on_machine += held->machine == added.machine ? held->cpus : 0;
        in_capped += held->capped ? held->cpus : 0;
    }
    g_assert_cmpint(on_machine, <=, CORES);
    g_assert_cmpint(in_capped, <=, CAP);
    g_array_append_val(world->held, added);
}

static void hear_all(struct world *world)
{
    for (size_t i = 0; i < world->stage->heard->len; i++) {
        const struct letter *letter = &g_array_index(world->stage->heard, struct letter, i);
        g_assert_cmpint(letter->message.kind, !=, MESSAGE_FAILURE);
        if (letter->message.kind == MESSAGE_CLAIM)
            hear_claim(world, letter);
        for (size_t j = 0; letter->message.kind == MESSAGE_STOP && j < world->held->len; j++)
            held_at(world, j)->stopping |=
                claim_id_equal(held_at(world, j)->id, letter->message.stop);
    }
    g_array_set_size(world->stage->heard, 0);
}

static void rejoin(struct world *world, peer_id machine)
{
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(struct claim_id));
    for (size_t i = 0; i < world->held->len; i++)
        if (held_at(world, i)->machine == machine)
            g_array_append_val(ids, held_at(world, i)->id);
    stage_join(world->stage, machine, "Cpus = 8", (struct claim_id *)ids->data, ids->len);
    hear_all(world);
}

static void end_one(struct world *world, enum claim_outcome outcome)
{
    size_t index = (size_t)below(world, world->held->len);
    struct held held = *held_at(world, index);
    g_array_remove_index_fast(world->held, index);
    stage_end(world->stage, held.machine, held.id, held.stopping ? CLAIM_EVICTED : outcome);
}

static void submit_some(struct world *world)
{
    static const char *const users[] = {"capped.a.u", "capped.b.u", "open.u", "open.v", "plain"};
    g_autofree char *shared = g_strdup_printf("AccountingGroup = \"%s\"; RequestCpus = %d",
                                              users[below(world, 5)], 1 << below(world, 4));
    int count = 1 + below(world, 4);
    world->last_cluster = stage_submit(world->stage, BOSS, shared, count);
    world->submitted += count;
}

/* Not ACTION_ABANDON, which by design gives away room that a machine still holds. */
static void act_on_some(struct world *world)
{
    struct job_id id = {world->last_cluster - below(world, 5), below(world, 3) - 1};
    struct act_message act = {.action = below(world, ACTION_ABANDON), .priority_step = 1};
    if (act.action == ACTION_EDIT)
        act.changes =
            stage_ad(world->stage, below(world, 2) ? "RequestCpus = 1" : "RequestCpus = 2");
    g_free(stage_request(world->stage, BOSS, act, id));
}

static void do_something(struct world *world)
{
    int dice = below(world, 100);
    if (dice < 20) {
        submit_some(world);
    } else if (dice < 40) {
        act_on_some(world);
    } else if (dice < 43) {
        stage_restart(world->stage);
        for (peer_id machine = FIRST_MACHINE; machine < FIRST_MACHINE + SMALL_FARM; machine++)
            rejoin(world, machine);
    } else if (dice < 48) {
        peer_id machine = FIRST_MACHINE + (peer_id)below(world, SMALL_FARM);
        stage_leave(world->stage, machine);
        hear_all(world);
        rejoin(world, machine);
    } else if (world->held->len > 0) {
        end_one(world, dice < 90 ? CLAIM_EXITED : CLAIM_EVICTED);
    }
    hear_all(world);
}

/* No waiting job that its cap allows may fit anywhere. */
static void check_nothing_idles(struct world *world)
{
    int64_t used[SMALL_FARM] = {0}, in_capped = 0, most_free = 0;
    for (size_t i = 0; i < world->held->len; i++) {
        used[held_at(world, i)->machine - FIRST_MACHINE] += held_at(world, i)->cpus;
        in_capped += held_at(world, i)->capped ? held_at(world, i)->cpus : 0;
    }
    for (size_t i = 0; i < SMALL_FARM; i++)
        most_free = MAX(most_free, CORES - used[i]);
    g_autofree char *could_start =
        g_strdup_printf("JobStatus == 1 && ClaimedSlot is undefined && RequestCpus <= %d && "
                        "(RequestCpus <= %d || !regexp(\"^capped\", AccountingGroup))",
                        (int)most_free, (int)(CAP - in_capped));
    g_autofree char *answers = stage_list(world->stage, QUERY_JOBS, could_start);
    g_assert_null(strstr(answers, "true"));
}

static void live_a_random_life(uint32_t seed)
{
    OWNED(stage) *stage = stage_create("GROUP_NAMES = capped capped.a capped.b open\n"
                                       "GROUP_QUOTA_capped = 10\nGROUP_QUOTA_capped.a = 7\n"
                                       "GROUP_QUOTA_DYNAMIC_open = 0.5\n"
                                       "GROUP_ACCEPT_SURPLUS = true\n"
                                       "GROUP_ACCEPT_SURPLUS_capped = false\n");
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GArray) held = g_array_new(false, false, sizeof(struct held));
    struct world world = {stage, random, held, .last_cluster = 1};
    g_test_message("seed %u", seed);
    for (peer_id machine = FIRST_MACHINE; machine < FIRST_MACHINE + SMALL_FARM; machine++)
        rejoin(&world, machine);
    for (int step = 0; step < 300; step++) {
        do_something(&world);
        check_nothing_idles(&world);
    }
    for (; held->len > 0; hear_all(&world))
        end_one(&world, CLAIM_EXITED);

    /* Each job has left exactly once, or is held. */
    g_autofree char *left = stage_list(stage, QUERY_HISTORY, "JobStatus == 3 || JobStatus == 4");
    g_autofree char *stayed = stage_list(stage, QUERY_JOBS, "JobStatus == 5");
    g_autofree char *both = g_strconcat(left, stayed, NULL);
    g_auto(GStrv) pieces = g_strsplit(both, "true", -1);
    g_assert_null(strstr(both, "false"));
    g_assert_cmpint(g_strv_length(pieces) - 1, ==, world.submitted);
}

static void test_books_balance(void)
{
    for (uint32_t seed = 1; seed <= 30; seed++)
        live_a_random_life(seed);
}

void add_endurance_tests(void)
{
    g_test_add_func("/negotiator/memory_stays_flat_as_different_jobs_pass", test_memory_stays_flat);
    g_test_add_func("/negotiator/memory_stays_flat_while_writing_records",
                    test_records_leave_nothing_behind);
    g_test_add_func("/negotiator/books_balance_under_random_events", test_books_balance);
}
