/* Random worlds, audited. CROFT_WORLDS=FIRST-LAST chooses other seeds, for a long search or to
 * look into a failure. */
#include "tests/unit/simulator/auditor.h"

struct regime {
    const char *name;
    const char *policy;
    unsigned causes; /* a bit for each idle cause that some world must show, and no other may */
};

#define BIT(cause) (1U << (cause))
#define PLAIN_CAUSES                                                                               \
    (BIT(IDLE_NO_DEMAND) | BIT(IDLE_QUOTA) | BIT(IDLE_FRAGMENTED) | BIT(IDLE_STRANDED))

static const struct regime regimes[] = {
    {"event", "", PLAIN_CAUSES},
    {"cycle", "NEGOTIATOR_MODE = cycle", PLAIN_CAUSES | BIT(IDLE_CYCLE)},
};

static struct audit audit_seed(const struct regime *regime, uint32_t seed)
{
    OWNED(world) *world = world_create(seed, regime->policy);
    struct audit audit = audit_world(world);
    if (audit.fault)
        g_error("CROFT_WORLDS=%u-%u fails %s, under\n%s", seed, seed, audit.fault,
                world->config->str);
    return audit;
}

static void test_invariants(const void *arg)
{
    const struct regime *regime = arg;
    const char *chosen = g_getenv("CROFT_WORLDS");
    char *rest = NULL;
    guint64 first = g_ascii_strtoull(chosen ? chosen : "1-60", &rest, 10);
    guint64 last = g_ascii_strtoull(rest + (*rest == '-'), NULL, 10);
    unsigned causes = 0;
    for (guint64 seed = first; seed <= last; seed++) {
        struct audit audit = audit_seed(regime, (uint32_t)seed);
        for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
            causes |= audit.idle_core_s[cause] > 0 ? BIT(cause) : 0;
    }
    if (!chosen)
        g_assert_cmphex(causes, ==, regime->causes);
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
