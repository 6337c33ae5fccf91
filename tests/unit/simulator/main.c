/* Random worlds, audited. CROFT_WORLDS=FIRST-LAST chooses other seeds, for a long search or to
 * look into a failure. */
#include "tests/unit/simulator/auditor.h"

struct regime {
    const char *name;
    const char *policy;
    unsigned causes; /* a bit for each idle cause that some world must show, and no other may */
    bool evicts;     /* in some world; or else in none */
};

#define BIT(cause) (1U << (cause))
#define PLAIN_CAUSES                                                                               \
    (BIT(IDLE_NO_DEMAND) | BIT(IDLE_QUOTA) | BIT(IDLE_FRAGMENTED) | BIT(IDLE_STRANDED))

static const struct regime regimes[] = {
    {"no-defrag", "DEFRAG_POLICY = none", PLAIN_CAUSES, .evicts = false},
    {"cycle", "NEGOTIATOR_MODE = cycle", PLAIN_CAUSES | BIT(IDLE_CYCLE), .evicts = false},
    {"demand", "", PLAIN_CAUSES | BIT(IDLE_HELD), .evicts = true},
    {"demand-in-cycles", "NEGOTIATOR_MODE = cycle\nDEFRAG_POLICY = demand",
     PLAIN_CAUSES | BIT(IDLE_CYCLE) | BIT(IDLE_HELD), .evicts = true},
    {"rate", "DEFRAG_DRAINING_MACHINES_PER_HOUR = 4\nDEFRAG_DRAINING_START_EXPR = Evictable",
     PLAIN_CAUSES | BIT(IDLE_HELD), .evicts = true},
    {"preemption",
     "ALLOW_PSLOT_PREEMPTION = true\nPREEMPTION_REQUIREMENTS = true\n"
     "MAXJOBRETIREMENTTIME = 100",
     PLAIN_CAUSES | BIT(IDLE_HELD), .evicts = true},
    {"rank", "ALLOW_PSLOT_PREEMPTION = true\nRANK = RequestCpus\nDEFRAG_POLICY = none",
     PLAIN_CAUSES, .evicts = true},
};

static struct audit audit_seed(const struct regime *regime, uint32_t seed)
{
    OWNED(world) *world = world_create(seed, WORLD_LARGE, regime->policy);
    struct audit audit = audit_world(world);
    if (audit.fault)
        g_error("CROFT_WORLDS=%u-%u fails %s, under\n%s", seed, seed, audit.fault,
                world->config->str);
    return audit;
}

static void test_invariants(const void *arg)
{
    const struct regime *regime = arg;
    guint64 first = 1, last = 60;
    bool chosen = world_seeds_chosen("CROFT_WORLDS", &first, &last);
    unsigned causes = 0;
    bool evicts = false;
    for (guint64 seed = first; seed <= last; seed++) {
        struct audit audit = audit_seed(regime, (uint32_t)seed);
        evicts |= audit.evicted > 0;
        for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
            causes |= audit.idle_core_s[cause] > 0 ? BIT(cause) : 0;
    }
    if (chosen)
        return;
    g_assert_cmphex(causes, ==, regime->causes);
    g_assert_cmpint(evicts, ==, regime->evicts);
}

static void test_runs_repeat(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(regimes); i++) {
        uint32_t digest = audit_seed(&regimes[i], 7).digest;
        g_assert_cmphex(audit_seed(&regimes[i], 8).digest, !=, digest);
        g_assert_cmphex(audit_seed(&regimes[i], 7).digest, ==, digest);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(regimes); i++) {
        g_autofree char *path = g_strconcat("/simulator/invariants-hold/", regimes[i].name, NULL);
        g_test_add_data_func(path, &regimes[i], test_invariants);
    }
    g_test_add_func("/simulator/runs-repeat", test_runs_repeat);
    return g_test_run();
}
