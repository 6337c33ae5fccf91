/* The ledger beside a plain array, over a store whose commits lag by a random number of steps. */
#include "queue/task/ledger.h"

enum {
    UNITS = 200,
    HOLDERS = 3,
    STEPS = 1500,
};

/* Any other value is a holder. */
enum {
    READY = -1,
    FAILED = -2,
    DONE = -3,
};

struct world {
    GRand *chance;
    struct memory_store *store;
    GQueue uncommitted; /* batches */
    struct ledger ledger;
    struct holding holdings[HOLDERS];
    int64_t model[UNITS];
};

static int64_t up_to(const struct world *world, int64_t end)
{
    return g_rand_int_range(world->chance, 0, (int32_t)end);
}

static void mark(struct world *world, struct run run, int64_t state)
{
    for (int64_t unit = run.first; unit < run_end(run); unit++)
        world->model[unit] = state;
}

static void hold_some(struct world *world, struct holding *holding)
{
    int64_t from = up_to(world, UNITS);
    struct run run;
    if (!ledger_find(&world->ledger, UNITS_READY, from, &run, NULL))
        return;
    run = run_within(run, from, MAX(from, run.first) + 1 + up_to(world, 9));
    ledger_hold(&world->ledger, holding, run.first, run.count);
    mark(world, run, holding->holder);
}

/* Mostly for units that the holder does not have, as late and repeated reports are. */
static void report_some(struct world *world, struct holding *holding)
{
    struct run said = {.first = up_to(world, UNITS - 2), .count = 1 + up_to(world, 2)}, run;
    bool is_its = world->model[said.first] == holding->holder &&
                  world->model[run_end(said) - 1] == holding->holder;
    if (!ledger_settle(&world->ledger, holding, said.first, said.count, &run)) {
        g_assert_false(is_its && said.count == 1);
        return;
    }
    g_assert_true(is_its && run.first == said.first && run.count == said.count);
    bool has_failed = up_to(world, 2);
    if (has_failed)
        ledger_fail(&world->ledger, run, "no luck");
    mark(world, run, has_failed ? FAILED : DONE);
}

static void give_back(struct world *world, struct holding *holding)
{
    g_autoptr(GArray) runs = ledger_settle_all(&world->ledger, holding);
    for (guint i = 0; i < runs->len; i++) {
        ledger_make_ready(&world->ledger, g_array_index(runs, struct run, i));
        mark(world, g_array_index(runs, struct run, i), READY);
    }
}

static void retry(struct world *world)
{
    g_assert_true(ledger_retry(&world->ledger, UNITS + 1));
    for (int unit = 0; unit < UNITS; unit++)
        world->model[unit] = world->model[unit] == FAILED ? READY : world->model[unit];
}

static void check(const struct world *world)
{
    int64_t found[UNITS];
    for (int unit = 0; unit < UNITS; unit++)
        found[unit] = DONE;
    for (enum unit_state state = 0; state < UNIT_STATE_COUNT; state++) {
        int64_t units = 0, runs = 0, last_end = -1;
        for (struct run run = {0}; ledger_find(&world->ledger, state, run_end(run), &run, NULL);
             runs++) {
            g_assert_false(state == UNITS_READY && run.first == last_end);
            last_end = run_end(run);
            units += run.count;
            for (int64_t unit = run.first; unit < run_end(run); unit++) {
                g_assert_cmpint(found[unit], ==, DONE);
                found[unit] = state == UNITS_HELD    ? run.holder
                              : state == UNITS_READY ? READY
                                                     : FAILED;
            }
        }
        g_assert_cmpint(units, ==, world->ledger.units[state]);
        g_assert_cmpint(runs, ==, world->ledger.runs[state]);
    }
    g_assert_cmpmem(found, sizeof found, world->model, sizeof world->model);
}

static void commit(struct world *world, guint leaving)
{
    while (world->uncommitted.length > leaving) {
        OWNED(batch) *batch = g_queue_pop_head(&world->uncommitted);
        memory_store_commit(world->store, batch);
    }
}

static void end_step(struct world *world)
{
    struct batch *writes = batch_create();
    overlay_end_step(world->ledger.overlay, writes);
    g_queue_push_tail(&world->uncommitted, writes);
    bool restarts = up_to(world, 100) == 0;
    commit(world, restarts ? 0 : up_to(world, 60));
    if (restarts) {
        overlay_destroy(world->ledger.overlay);
        world->ledger.overlay = overlay_create(memory_store_reader(world->store));
    }
}

static void test_the_ledger_agrees_with_an_array(void)
{
    OWNED(memory_store) *store = memory_store_create();
    g_autoptr(GRand) chance = g_rand_new_with_seed(g_test_rand_int());
    struct world world = {chance, store,
                          .ledger = {overlay_create(memory_store_reader(store)), .task = 7}};
    for (int i = 0; i < HOLDERS; i++)
        world.holdings[i] = (struct holding){i + 1, run_array_create()};
    ledger_make_ready(&world.ledger, (struct run){.count = UNITS});
    mark(&world, (struct run){.count = UNITS}, READY);
    for (int step = 0; step < STEPS; step++) {
        struct holding *holding = &world.holdings[up_to(&world, HOLDERS)];
        int64_t deed = up_to(&world, 100);
        if (deed == 0)
            retry(&world);
        else
            (deed < 5 ? give_back : deed < 30 ? hold_some : report_some)(&world, holding);
        end_step(&world);
        check(&world);
    }
    g_assert_true(shelves_clear(world.ledger.overlay, 7, UNITS + 1));
    g_assert_false(ledger_is_open_within(&world.ledger, 0, UNITS));
    commit(&world, 0);
    overlay_destroy(world.ledger.overlay);
    for (int i = 0; i < HOLDERS; i++)
        g_array_unref(world.holdings[i].runs);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/ledger/agrees_with_an_array", test_the_ledger_agrees_with_an_array);
    return g_test_run();
}
