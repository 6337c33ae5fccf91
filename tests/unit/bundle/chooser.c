/* The METAQ chooser: stories of a few tasks, and random workloads held to its promises. */
#include "tools/bundle/metaq/chooser.h"

#include "common/instant.h"

enum {
    MOST_TASKS = 300
};

struct story {
    struct chooser *chooser;
    int64_t now_s;
    size_t count;
    struct candidate candidates[MOST_TASKS];
    struct tenant tenants[MOST_TASKS];
};

static void story_destroy(struct story *story)
{
    chooser_destroy(story->chooser);
    g_free(story);
}

DEFINE_OWNED(story, story_destroy)

static struct chooser_rules rules_for(int64_t nodes, int64_t gpus, int64_t deadline_s)
{
    struct size total = {nodes, gpus};
    return (struct chooser_rules){.total = total,
                                  .most = total,
                                  .most_running = MOST_TASKS,
                                  .deadline_ms = deadline_s * MS_PER_S,
                                  .folder_count = 2};
}

static struct story *begin(struct chooser_rules rules)
{
    struct story *story = g_new0(struct story, 1);
    story->chooser = chooser_create(rules);
    chooser_open(story->chooser, 0, true);
    chooser_open(story->chooser, 1, true);
    return story;
}

/* Tasks are known by letters, in the order in which they are made. */
static void offer_in(struct story *story, size_t folder, int64_t nodes, int64_t gpus,
                     int64_t time_s)
{
    struct candidate *candidate = &story->candidates[story->count++];
    *candidate = (struct candidate){.need = {{nodes, gpus}, time_s * MS_PER_S}, .folder = folder};
    chooser_offer(story->chooser, candidate);
}

static void offer(struct story *story, int64_t nodes, int64_t time_s)
{
    offer_in(story, 1, nodes, 0, time_s);
}

/* -1 if none starts. */
static ptrdiff_t start_one(struct story *story)
{
    struct candidate *next = chooser_next(story->chooser, story->now_s * MS_PER_S);
    if (!next)
        return -1;
    ptrdiff_t task = next - story->candidates;
    story->tenants[task] = (struct tenant){.need = next->need, .start_ms = story->now_s * MS_PER_S};
    chooser_withdraw(story->chooser, next);
    chooser_start(story->chooser, &story->tenants[task]);
    return task;
}

static void expect(struct story *story, int64_t now_s, const char *ending, const char *starting)
{
    story->now_s = now_s;
    for (; *ending; ending++)
        chooser_end(story->chooser, &story->tenants[*ending - 'a']);
    g_autoptr(GString) started = g_string_new(NULL);
    for (ptrdiff_t task; (task = start_one(story)) >= 0;)
        g_string_append_c(started, (char)('a' + task));
    g_assert_cmpstr(started->str, ==, starting);
}

static void test_backfill(void)
{
    OWNED(story) *story = begin(rules_for(4, 0, 1000));
    offer(story, 3, 60);
    offer(story, 4, 60);
    offer(story, 1, 90);
    offer(story, 1, 0);
    offer(story, 1, 30);
    offer(story, 1, 31);
    expect(story, 0, "", "ae");
    expect(story, 30, "e", "");
    expect(story, 60, "a", "b");
    expect(story, 120, "b", "cdf");
}

static void test_spare_room(void)
{
    OWNED(story) *story = begin(rules_for(6, 0, 1000));
    offer(story, 3, 60);
    offer(story, 5, 60);
    offer(story, 1, 900);
    offer(story, 1, 900);
    expect(story, 0, "", "ac");
    expect(story, 60, "a", "b");
}

static void test_two_counters(void)
{
    OWNED(story) *story = begin(rules_for(2, 4, 1000));
    offer_in(story, 1, 0, 3, 0);
    offer_in(story, 1, 0, 4, 0);
    offer_in(story, 1, 0, 1, 0);
    offer_in(story, 1, 2, 0, 0);
    expect(story, 0, "", "ad");
    expect(story, 5, "a", "b");
}

static void test_overrun(void)
{
    OWNED(story) *story = begin(rules_for(2, 0, 1000));
    offer(story, 1, 10);
    offer(story, 2, 10);
    offer(story, 1, 1);
    offer(story, 1, 1);
    expect(story, 0, "", "ac");
    expect(story, 50, "c", "");
    expect(story, 70, "a", "b");
}

static void test_deadline(void)
{
    OWNED(story) *story = begin(rules_for(2, 0, 100));
    offer(story, 3, 1);
    offer(story, 1, 101);
    offer(story, 1, 0);
    offer(story, 2, 60);
    offer(story, 1, 50);
    expect(story, 0, "", "c");
    expect(story, 40, "", "");
    expect(story, 41, "", "e");
    static const enum task_obstacle obstacles[] = {TASK_TOO_LARGE, TASK_TOO_LONG, TASK_NOT_REACHED};
    for (size_t i = 0; i < G_N_ELEMENTS(obstacles); i++)
        g_assert_cmpint(chooser_obstacle(story->chooser, 1, story->candidates[i].need, 0), ==,
                        obstacles[i]);
}

static void test_newcomers(void)
{
    OWNED(story) *story = begin(rules_for(2, 0, 1000));
    offer(story, 1, 0);
    offer(story, 2, 0);
    expect(story, 0, "", "a");
    chooser_clear(story->chooser, 1);
    offer(story, 1, 0);
    chooser_offer(story->chooser, &story->candidates[1]);
    expect(story, 1, "", "");
    offer_in(story, 0, 1, 0, 0);
    expect(story, 2, "", "d");
    expect(story, 3, "ad", "b");
}

static void test_threshold(void)
{
    OWNED(story) *story = begin(rules_for(3, 0, 1000));
    chooser_set_threshold(story->chooser, 0, (struct need){.size.nodes = 3});
    offer(story, 1, 0);
    expect(story, 0, "", "a");
    offer_in(story, 0, 1, 0, 0);
    offer_in(story, 0, 1, 0, 0);
    expect(story, 1, "", "");
    expect(story, 2, "a", "bc");
}

static void test_sizes_relax(void)
{
    struct chooser_rules rules = rules_for(8, 0, 1000);
    rules.least.nodes = rules.most.nodes = 4;
    OWNED(story) *story = begin(rules);
    offer(story, 8, 0);
    offer(story, 1, 0);
    offer(story, 4, 0);
    offer(story, 4, 0);
    expect(story, 0, "", "cd");
    g_assert_false(chooser_relax(story->chooser, 0));
    expect(story, 0, "cd", "");
    g_assert_true(chooser_relax(story->chooser, 0));
    expect(story, 0, "", "a");
    expect(story, 0, "a", "");
    g_assert_true(chooser_relax(story->chooser, 0));
    expect(story, 0, "", "b");
}

static void test_cap(void)
{
    struct chooser_rules rules = rules_for(8, 0, 1000);
    rules.most_running = 2;
    OWNED(story) *story = begin(rules);
    for (int i = 0; i < 3; i++)
        offer(story, 0, 0);
    expect(story, 0, "", "ab");
    expect(story, 1, "b", "c");
}

static int64_t end_ms_of(const struct tenant *tenant)
{
    return tenant->start_ms + tenant->need.time_ms;
}

/* Ends the tasks that are due, and returns when the last of the others will be. */
static int64_t end_due(struct story *story, struct size total)
{
    int64_t last_ms = 0;
    for (struct tenant *tenant = story->tenants; tenant < story->tenants + story->count; tenant++) {
        if (tenant->place && end_ms_of(tenant) <= story->now_s * MS_PER_S)
            chooser_end(story->chooser, tenant);
        if (!tenant->place)
            continue;
        total.nodes -= tenant->need.size.nodes;
        total.gpus -= tenant->need.size.gpus;
        last_ms = MAX(last_ms, end_ms_of(tenant));
    }
    g_assert_true(total.nodes >= 0 && total.gpus >= 0);
    return last_ms;
}

/* Nothing is ever overfull, and a task that is owed starts by the end of those that ran then. */
static void test_random_workloads(void)
{
    for (guint32 seed = 1; seed <= 10; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        struct chooser_rules rules = rules_for(16, 8, 1000000);
        OWNED(story) *story = begin(rules);
        while (story->count < MOST_TASKS)
            offer_in(story, g_rand_int_range(random, 0, 2), 1 << g_rand_int_range(random, 0, 5),
                     g_rand_int_range(random, 0, 7), g_rand_int_range(random, 1, 20));
        int64_t promised_ms[MOST_TASKS] = {0};
        for (size_t started = 0; started < MOST_TASKS; story->now_s++) {
            end_due(story, rules.total);
            for (ptrdiff_t task; (task = start_one(story)) >= 0; started++)
                g_assert_true(!promised_ms[task] || story->now_s * MS_PER_S <= promised_ms[task]);
            int64_t last_ms = end_due(story, rules.total);
            const struct candidate *owed = chooser_owed(story->chooser);
            if (owed && !promised_ms[owed - story->candidates])
                promised_ms[owed - story->candidates] = last_ms;
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/metaq/only-what-ends-in-time-is-backfilled", test_backfill);
    g_test_add_func("/metaq/room-that-the-first-will-not-need-is-used", test_spare_room);
    g_test_add_func("/metaq/waiting-for-gpus-keeps-no-node-idle", test_two_counters);
    g_test_add_func("/metaq/understated-times-starve-nobody", test_overrun);
    g_test_add_func("/metaq/room-is-kept-only-while-there-is-time", test_deadline);
    g_test_add_func("/metaq/only-a-more-urgent-folder-displaces-the-first", test_newcomers);
    g_test_add_func("/metaq/a-folder-waits-for-its-threshold", test_threshold);
    g_test_add_func("/metaq/sizes-relax-only-to-fill-room", test_sizes_relax);
    g_test_add_func("/metaq/the-cap-counts-tasks-of-no-size", test_cap);
    g_test_add_func("/metaq/random-workloads-keep-the-promises", test_random_workloads);
    return g_test_run();
}
