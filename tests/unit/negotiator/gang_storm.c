/* Jobs of several nodes while machines leave, nodes fail and the negotiator restarts, at random. */
#include "tests/unit/negotiator/stage.h"

enum {
    MACHINES = 5,
    CORES = 4,
    JOBS = 25,
    STEPS = 400,
    SEEDS = 30,
};

struct guest {
    struct claim_id id;
    int64_t cores; /* 0 once it has ended */
    char *eviction;
    struct ended_message result;
};

struct storm {
    struct stage *stage;
    GRand *random;
    GArray *guests[MACHINES];
    bool is_away[MACHINES];
};

static void guest_clear(void *guest)
{
    g_free(((struct guest *)guest)->eviction);
}

static struct guest *guest_at(const struct storm *storm, int machine, guint index)
{
    return &g_array_index(storm->guests[machine], struct guest, index);
}

static void report_end(struct storm *storm, int machine, const struct guest *guest)
{
    struct ended_message ended = guest->result;
    ended.reason = ended.outcome == CLAIM_EVICTED ? g_strdup(guest->eviction) : NULL;
    if (!storm->is_away[machine])
        stage_send(storm->stage, N0 + machine, (struct message){MESSAGE_ENDED, .ended = ended});
    else
        g_free(ended.reason);
}

static void take_claim(struct storm *storm, int machine, const struct claim_message *claim)
{
    struct guest guest = {claim->id, .cores = claim->portion.amount[RESOURCE_CPUS]};
    int64_t used = guest.cores;
    for (guint i = 0; i < storm->guests[machine]->len; i++) {
        g_assert_false(claim_id_equal(guest_at(storm, machine, i)->id, claim->id));
        used += guest_at(storm, machine, i)->cores;
    }
    g_assert_cmpint(used, <=, CORES);
    g_array_append_val(storm->guests[machine], guest);
    stage_start(storm->stage, N0 + machine, claim->id);
}

static void take_order(struct storm *storm, int machine, const struct message *order)
{
    for (guint i = 0; i < storm->guests[machine]->len; i++) {
        struct guest *guest = guest_at(storm, machine, i);
        if (!claim_id_equal(guest->id, order->stop))
            continue;
        if (order->kind == MESSAGE_FORGET && guest->cores == 0)
            g_array_remove_index(storm->guests[machine], i--);
        else if (order->kind != MESSAGE_FORGET && !guest->eviction)
            guest->eviction = g_strdup(order->kind == MESSAGE_EVICT ? order->evict.reason : "stop");
    }
}

static void read_letters(struct storm *storm)
{
    GArray *heard = storm->stage->heard;
    while (heard->len > 0) {
        struct letter letter =
            stage_take(storm->stage, g_array_index(heard, struct letter, 0).message.kind);
        AUTO_MESSAGE message = letter.message;
        int machine = (int)letter.to - N0;
        g_assert_cmpint(message.kind, !=, MESSAGE_FAILURE);
        if (message.kind == MESSAGE_CLAIM)
            take_claim(storm, machine, &message.claim);
        else if (message.kind == MESSAGE_STOP || message.kind == MESSAGE_EVICT ||
                 message.kind == MESSAGE_FORGET)
            take_order(storm, machine, &message);
    }
}

static void join(struct storm *storm, int machine)
{
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(struct claim_id));
    for (guint i = 0; i < storm->guests[machine]->len; i++)
        g_array_append_val(ids, guest_at(storm, machine, i)->id);
    storm->is_away[machine] = false;
    stage_join(storm->stage, N0 + machine, "Cpus = 4", (struct claim_id *)ids->data, ids->len);
    for (guint i = 0; i < storm->guests[machine]->len; i++)
        if (guest_at(storm, machine, i)->cores == 0)
            report_end(storm, machine, guest_at(storm, machine, i));
}

static void end_one(struct storm *storm, int machine, bool may_fail)
{
    for (guint i = 0; i < storm->guests[machine]->len; i++) {
        struct guest *guest = guest_at(storm, machine, i);
        if (guest->cores == 0)
            continue;
        int luck = may_fail ? g_rand_int_range(storm->random, 0, 10) : 2;
        if (luck == 0 && !guest->eviction)
            guest->eviction = g_strdup("the owner came back");
        guest->cores = 0;
        guest->result = (struct ended_message){guest->id, storm->stage->now_ms,
                                               guest->eviction ? CLAIM_EVICTED : CLAIM_EXITED,
                                               .code = luck == 1};
        report_end(storm, machine, guest);
        return;
    }
}

/* No lease ends with jobs still running, since a machine would have stopped them by then. */
static void outlast_leases(struct storm *storm)
{
    for (int machine = 0; machine < MACHINES; machine++)
        for (int i = 0; storm->is_away[machine] && i < CORES; i++)
            end_one(storm, machine, true);
    stage_pass(storm->stage, DEFAULT_LEASE_S);
}

static void step(struct storm *storm)
{
    int machine = g_rand_int_range(storm->random, 0, MACHINES);
    int luck = g_rand_int_range(storm->random, 0, 100);
    if (storm->is_away[machine] && luck < 60) {
        join(storm, machine);
    } else if (luck < 6) {
        stage_leave(storm->stage, N0 + machine);
        storm->is_away[machine] = true;
    } else if (luck == 60) {
        stage_restart(storm->stage);
        memset(storm->is_away, true, sizeof storm->is_away);
    } else if (luck == 61) {
        outlast_leases(storm);
    } else if (luck < 68) {
        struct job_id id = JOB(g_rand_int_range(storm->random, 1, JOBS + 1), 0);
        for (enum job_action action = ACTION_HOLD; luck > 61 && action <= ACTION_RELEASE; action++)
            g_free(stage_act(storm->stage, N0 + MACHINES, action, id));
    } else {
        end_one(storm, machine, true);
    }
    if (luck < 60 && luck % 2)
        end_one(storm, machine, true);
    read_letters(storm);
}

static void submit_jobs(struct storm *storm)
{
    static const char *const extras[] = {"", "Evictable = true", "AllowedJobDuration = 5000",
                                         "ParallelShutdownPolicy = \"WAIT_FOR_ALL\"",
                                         "Alternatives = {[MinHosts = 1; RequestCpus = 3]}"};
    for (int i = 0; i < JOBS; i++) {
        g_autofree char *job = g_strdup_printf(
            "MinHosts = %d; RequestCpus = %d; %s", g_rand_int_range(storm->random, 1, MACHINES + 1),
            g_rand_int_range(storm->random, 1, CORES + 1),
            extras[g_rand_int_range(storm->random, 0, G_N_ELEMENTS(extras))]);
        stage_submit(storm->stage, i % 2 ? USER1 : USER2, job, 1);
    }
}

static void weather(guint32 seed)
{
    OWNED(stage) *stage = stage_create("QUARANTINE_FAILURES = 0");
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct storm storm = {stage, .random = random};
    g_test_message("seed %u", seed);
    for (int machine = 0; machine < MACHINES; machine++) {
        storm.guests[machine] = g_array_new(false, false, sizeof(struct guest));
        g_array_set_clear_func(storm.guests[machine], guest_clear);
        storm.is_away[machine] = true;
    }
    submit_jobs(&storm);
    for (int i = 0; i < STEPS; i++) {
        stage_pass(stage, i % 8 == 0);
        read_letters(&storm);
        step(&storm);
    }
    for (int i = 0; i < JOBS * MACHINES * 2; i++) {
        if (storm.is_away[i % MACHINES])
            join(&storm, i % MACHINES);
        read_letters(&storm);
        end_one(&storm, i % MACHINES, false);
        read_letters(&storm);
    }
    expect_jobs("ClusterId", "");
    expect_slots("Cpus", "4 4 4 4 4");
    g_autofree char *history = stage_list(stage, QUERY_HISTORY, "NumJobCompletions");
    g_assert_cmpuint(strspn(history, "1 "), ==, 2 * JOBS - 1);
    for (int machine = 0; machine < MACHINES; machine++) {
        g_assert_cmpuint(storm.guests[machine]->len, ==, 0);
        g_array_unref(storm.guests[machine]);
    }
}

static void test_every_job_ends_once_and_nothing_is_left(void)
{
    const char *more = g_getenv("CROFT_SEEDS");
    for (guint32 seed = 1; seed <= (more ? g_ascii_strtoull(more, NULL, 10) : SEEDS); seed++)
        weather(seed);
}

void add_gang_storm(void)
{
    g_test_add_func("/gangs/storm", test_every_job_ends_once_and_nothing_is_left);
}
