#include "queue/task/ledger.h"

struct run run_within(struct run run, int64_t from, int64_t to)
{
    int64_t end = MIN(run_end(run), to);
    run.first = MAX(run.first, from);
    run.count = MAX(end - run.first, 0);
    return run;
}

static struct task_shelf shelf_of(const struct ledger *ledger, enum unit_state state)
{
    return ledger_shelf(ledger, (enum shelf_kind)state, 0);
}

bool ledger_find(const struct ledger *ledger, enum unit_state state, int64_t unit, struct run *run,
                 char **why)
{
    struct row row;
    if (ledger->runs[state] == 0 || !shelf_first(shelf_of(ledger, state), unit, &row))
        return false;
    run->first = unpack_number(&row);
    run->count = row.number + 1 - run->first;
    run->failures = unpack_number(&row);
    run->holder = unpack_number(&row);
    if (why)
        *why = g_strdup(unpack_text(&row));
    return true;
}

bool ledger_is_open_within(const struct ledger *ledger, int64_t from, int64_t to)
{
    struct run run;
    return (ledger_find(ledger, UNITS_HELD, from, &run, NULL) && run.first < to) ||
           (ledger_find(ledger, UNITS_READY, from, &run, NULL) && run.first < to);
}

static void add(struct ledger *ledger, enum unit_state state, struct run run, const char *why)
{
    if (run.count == 0)
        return;
    g_autoptr(GString) value = g_string_sized_new(32);
    pack_number(value, run.first);
    pack_number(value, run.failures);
    pack_number(value, run.holder);
    pack_text(value, why);
    shelf_put(shelf_of(ledger, state), run_end(run) - 1, value);
    ledger->units[state] += run.count;
    ledger->runs[state]++;
}

static void take_out(struct ledger *ledger, enum unit_state state, struct run run)
{
    shelf_delete(shelf_of(ledger, state), run_end(run) - 1);
    ledger->units[state] -= run.count;
    ledger->runs[state]--;
}

static bool precedes(struct run a, struct run b)
{
    return run_end(a) == b.first && a.failures == b.failures;
}

void ledger_make_ready(struct ledger *ledger, struct run run)
{
    struct run neighbour;
    if (run.count == 0)
        return;
    if (ledger_find(ledger, UNITS_READY, run_end(run), &neighbour, NULL) &&
        precedes(run, neighbour)) {
        take_out(ledger, UNITS_READY, neighbour);
        run.count += neighbour.count;
    }
    if (ledger_find(ledger, UNITS_READY, run.first - 1, &neighbour, NULL) &&
        precedes(neighbour, run)) {
        take_out(ledger, UNITS_READY, neighbour);
        run.first = neighbour.first;
        run.count += neighbour.count;
    }
    run.holder = 0;
    add(ledger, UNITS_READY, run, NULL);
}

void ledger_fail(struct ledger *ledger, struct run run, const char *why)
{
    run.holder = 0;
    add(ledger, UNITS_FAILED, run, why);
}

bool ledger_retry(struct ledger *ledger, int most)
{
    for (struct run run = {0}; most-- > 0;) {
        if (!ledger_find(ledger, UNITS_FAILED, run_end(run), &run, NULL))
            return true;
        take_out(ledger, UNITS_FAILED, run);
        ledger_make_ready(ledger, (struct run){.first = run.first, .count = run.count});
    }
    return false;
}

void ledger_write_off(struct ledger *ledger, const char *why)
{
    for (struct run run = {0}; ledger_find(ledger, UNITS_READY, run_end(run), &run, NULL);) {
        take_out(ledger, UNITS_READY, run);
        ledger_fail(ledger, run, why);
    }
}

int64_t holding_units(const struct holding *holding)
{
    int64_t units = 0;
    for (guint i = 0; i < holding->runs->len; i++)
        units += g_array_index(holding->runs, struct run, i).count;
    return units;
}

void ledger_assign(struct ledger *ledger, struct holding *holding, struct run run)
{
    if (run.count == 0)
        return;
    run.holder = holding->holder;
    add(ledger, UNITS_HELD, run, NULL);
    g_array_append_val(holding->runs, run);
}

void ledger_hold(struct ledger *ledger, struct holding *holding, int64_t first, int64_t count)
{
    struct run ready;
    if (count == 0 || !ledger_find(ledger, UNITS_READY, first, &ready, NULL))
        return;
    struct run taken = run_within(ready, first, first + count);
    take_out(ledger, UNITS_READY, ready);
    add(ledger, UNITS_READY, run_within(ready, 0, first), NULL);
    add(ledger, UNITS_READY, run_within(ready, first + count, INT64_MAX), NULL);
    ledger_assign(ledger, holding, taken);
}

bool ledger_settle(struct ledger *ledger, struct holding *holding, int64_t first, int64_t count,
                   struct run *settled)
{
    for (guint i = holding->runs->len; count > 0 && i-- > 0;) {
        struct run held = g_array_index(holding->runs, struct run, i);
        if (first < held.first || first + count > run_end(held))
            continue;
        g_array_remove_index(holding->runs, i);
        take_out(ledger, UNITS_HELD, held);
        ledger_assign(ledger, holding, run_within(held, 0, first));
        ledger_assign(ledger, holding, run_within(held, first + count, INT64_MAX));
        *settled = run_within(held, first, first + count);
        return true;
    }
    return false;
}

GArray *run_array_create(void)
{
    return g_array_new(false, false, sizeof(struct run));
}

GArray *ledger_settle_all(struct ledger *ledger, struct holding *holding)
{
    GArray *runs = holding->runs;
    holding->runs = run_array_create();
    for (guint i = 0; i < runs->len; i++)
        take_out(ledger, UNITS_HELD, g_array_index(runs, struct run, i));
    run_array_tidy(runs);
    return runs;
}

static int compare_runs(const void *left, const void *right)
{
    const struct run *a = left, *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

void run_array_tidy(GArray *runs)
{
    g_array_sort(runs, compare_runs);
    struct run *all = (struct run *)runs->data;
    guint kept = 0;
    for (guint i = 0; i < runs->len; i++) {
        if (kept > 0 && precedes(all[kept - 1], all[i]))
            all[kept - 1].count += all[i].count;
        else
            all[kept++] = all[i];
    }
    g_array_set_size(runs, kept);
}
