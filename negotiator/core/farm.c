#include "negotiator/core/farm.h"

#include <math.h>

#include "classad/print.h"
#include "common/config/text.h"
#include "common/gpus.h"
#include "negotiator/core/free_gpus.h"
#include "negotiator/core/gangs/blocks.h"

enum {
    SIZE_LIMIT = 16
};

static void slot_destroy(void *doomed)
{
    struct slot *slot = doomed;
    classad_release(slot->ad);
    g_free(slot->name);
    g_free(slot);
}

static void machine_destroy(void *doomed)
{
    struct machine *machine = doomed;
    g_ptr_array_unref(machine->slots);
    g_free(machine->name);
    g_free(machine);
}

struct farm *farm_create(const struct negotiator_setup *setup, struct toll *toll)
{
    struct farm *farm = g_new(struct farm, 1);
    *farm = (struct farm){
        .context = setup->context,
        .kinds = setup->kinds,
        .settings = setup->settings,
        .table = classad_table_create(setup->context),
        .toll = toll,
        .emptied = classad_table_create(setup->context),
        .machines = g_tree_new_full(text_compare_keys, NULL, NULL, machine_destroy),
        .pre_job_rank.shared = true,
        .post_job_rank.shared = true,
        .by_row = g_ptr_array_new(),
        .spare_rows = g_array_new(false, false, sizeof(size_t)),
        .cores_only = classad_parse_builtin(setup->context, "Cpus"),
        .own_rank = classad_parse_builtin(setup->context, "MY.Rank"),
        .depth_first = classad_parse_builtin(setup->context, "-Cpus"),
        .sizes = classad_array_create(),
        .blocks = blocks_create(),
        .heeded_text = g_string_new(NULL),
        .heeded_names = classad_create(setup->context),
    };
    classad_table_be_frugal(farm->emptied);
    classad_table_limit(farm->table, (uint64_t)setup->settings->negotiator.jobs.max_steps);
    classad_table_limit(farm->emptied, (uint64_t)setup->settings->negotiator.jobs.max_steps);
    farm_heed(farm, setup->settings->negotiator.preemption_requirements);
    return farm;
}

void farm_destroy(struct farm *farm)
{
    if (!farm)
        return;
    classad_table_destroy(farm->table);
    classad_table_destroy(farm->emptied);
    classad_rows_finish(&farm->advertised);
    classad_rows_finish(&farm->unseen);
    classad_rows_finish(&farm->unmapped);
    classad_rows_finish(&farm->unblocked);
    blocks_destroy(farm->blocks);
    g_tree_unref(farm->machines);
    g_ptr_array_unref(farm->by_row);
    g_array_unref(farm->spare_rows);
    classad_rows_finish(&farm->open);
    classad_rows_finish(&farm->kept);
    classad_rows_finish(&farm->stale);
    classad_rows_finish(&farm->resting);
    classad_release(farm->sample);
    g_ptr_array_unref(farm->sizes);
    classad_release(farm->heeded_names);
    g_string_free(farm->heeded_text, true);
    classad_expr_release(farm->cores_only);
    classad_expr_release(farm->own_rank);
    classad_expr_release(farm->depth_first);
    g_free(farm);
}

struct machine *farm_machine(struct farm *farm, const char *name, int64_t now_ms)
{
    struct machine *machine = g_tree_lookup(farm->machines, name);
    if (machine)
        return machine;
    machine = g_new(struct machine, 1);
    *machine = (struct machine){
        .name = g_strdup(name),
        .away_since_ms = now_ms,
        .slots = g_ptr_array_new_with_free_func(slot_destroy),
    };
    g_tree_insert(farm->machines, machine->name, machine);
    return machine;
}

static size_t take_row(struct farm *farm)
{
    GArray *spare = farm->spare_rows;
    if (spare->len == 0) {
        g_ptr_array_add(farm->by_row, NULL);
        return farm->by_row->len - 1;
    }
    size_t row = g_array_index(spare, size_t, spare->len - 1);
    g_array_set_size(spare, spare->len - 1);
    return row;
}

struct slot *farm_slot(struct farm *farm, struct machine *machine, const char *name)
{
    for (size_t i = 0; i < machine->slots->len; i++)
        if (g_str_equal(((struct slot *)machine->slots->pdata[i])->name, name))
            return machine->slots->pdata[i];
    struct slot *slot = g_new(struct slot, 1);
    *slot = (struct slot){.machine = machine,
                          .name = g_strdup(name),
                          .row = take_row(farm),
                          .deadline_ms = NEVER,
                          .gone_ms = NEVER};
    farm->by_row->pdata[slot->row] = slot;
    g_ptr_array_add(machine->slots, slot);
    return slot;
}

/* A slot can shrink under its claims when its startd comes back with other settings. */
struct resources slot_unclaimed(const struct slot *slot)
{
    return resources_beyond(&slot->total, &slot->used);
}

int64_t slot_idle_cores(const struct slot *slot)
{
    bool is_taken = !slot->partitionable && slot->claims.length > 0;
    return is_taken ? 0 : slot_unclaimed(slot).amount[RESOURCE_CPUS];
}

struct room slot_room(const struct slot *slot)
{
    struct room room = {slot_unclaimed(slot), slot->deadline_ms};
    if (slot->machine->drain)
        room.free = (struct resources){0};
    else if (slot->hold)
        room.free = resources_beyond(&room.free, &slot->kept);
    return room;
}

static void recount(int64_t *sum, int64_t *part, int64_t now)
{
    *sum += now - *part;
    *part = now;
}

static void review(struct farm *farm, struct slot *slot)
{
    bool available = slot->ad && (slot->partitionable || slot->claims.length == 0) &&
                     !classad_rows_has(&farm->resting, slot->row);
    int64_t cores = slot->total.amount[RESOURCE_CPUS] - slot->used.amount[RESOURCE_CPUS];
    cores = available ? MAX(cores, 0) : 0;
    int64_t kept = slot->machine->drain ? cores : MIN(cores, slot->kept.amount[RESOURCE_CPUS]);
    (cores > kept ? classad_rows_add : classad_rows_remove)(&farm->open, slot->row);
    (kept > 0 ? classad_rows_add : classad_rows_remove)(&farm->kept, slot->row);
    recount(&farm->open_cores, &slot->open_cores, cores - kept);
    recount(&farm->held_cores, &slot->held_cores, slot->hold && !slot->is_mustering ? kept : 0);
    farm->changed_rows[farm->version++ % FARM_RECENT_CHANGES] = (uint32_t)slot->row;
}

void farm_keep(struct farm *farm, struct slot *slot, const struct resources *for_hold)
{
    slot->kept = *for_hold;
    review(farm, slot);
}

static void show(struct farm *farm, struct slot *slot, const char *name, int64_t number)
{
    classad_set_integer(slot->ad, name, number);
    classad_table_changed(farm->table, slot->row, name);
}

static void show_room(struct farm *farm, struct slot *slot)
{
    classad_rows_remove(&farm->stale, slot->row);
    struct resources left = slot_unclaimed(slot);
    for (int i = 0; i < farm->kinds->count; i++)
        if (slot->total.amount[i] > 0)
            show(farm, slot, farm->kinds->kind[i].name, left.amount[i]);
    show(farm, slot, "NumDynamicSlots", slot->foreign_claims + slot->claims.length);
    if (!slot->has_mixed_gpus)
        return;
    free_gpus_show(farm, slot);
    classad_table_changed(farm->table, slot->row, AVAILABLE_GPUS_ATTRIBUTE);
}

struct classad *farm_slot_ad(struct farm *farm, struct slot *slot)
{
    if (classad_rows_has(&farm->stale, slot->row))
        show_room(farm, slot);
    return slot->ad;
}

void farm_refresh(struct farm *farm, const struct classad_rows *rows)
{
    AUTO_ROWS stale = {0};
    if (classad_rows_overlap(&farm->stale, rows))
        classad_rows_add_common(&stale, &farm->stale, rows);
    CLASSAD_ROWS_EACH(row, &stale)
        show_room(farm, farm->by_row->pdata[row]);
}

static bool tells_of_room(const struct farm *farm, const char *name)
{
    for (int i = 0; i < farm->kinds->count; i++)
        if (text_same(name, farm->kinds->kind[i].name))
            return true;
    return text_same(name, "NumDynamicSlots") || text_same(name, AVAILABLE_GPUS_ATTRIBUTE);
}

bool farm_room_may_be_read(const struct farm *farm, const struct classad_expr *expr,
                           const struct classad *job)
{
    const struct classad_dependencies *read = classad_expr_dependencies(expr);
    for (size_t i = 0; i < read->count; i++) {
        const struct classad_expr *own = classad_find(job, read->names[i]);
        if ((own && !classad_expr_literal(own)) || tells_of_room(farm, read->names[i]->text) ||
            classad_table_computes(farm->table, read->names[i]))
            return true;
    }
    return read->traits & CLASSAD_READS_ANY_NAME;
}

static void change_room(struct farm *farm, struct slot *slot)
{
    if (slot->ad && slot->partitionable)
        classad_rows_add(&farm->stale, slot->row);
    review(farm, slot);
}

void farm_take(struct farm *farm, struct slot *slot, const struct resources *portion)
{
    resources_add(&slot->used, portion);
    farm->claim_count++;
    change_room(farm, slot);
}

void farm_give_back(struct farm *farm, struct slot *slot, const struct resources *portion)
{
    resources_subtract(&slot->used, portion);
    farm->claim_count--;
    change_room(farm, slot);
}

bool farm_note_start(struct farm *farm, struct slot *slot)
{
    if (slot->has_mixed_gpus)
        change_room(farm, slot);
    return slot->has_mixed_gpus;
}

static void change_roster(struct farm *farm, const struct slot *slot)
{
    int sign = slot->ad ? 1 : -1;
    tally_change(&farm->weight, slot->weight, sign);
    farm->cores += sign * slot->total.amount[RESOURCE_CPUS];
    farm->slots_with_preferences += slot->has_preferences ? sign : 0;
    (slot->ad ? classad_rows_add : classad_rows_remove)(&farm->advertised, slot->row);
    classad_rows_add(&farm->unseen, slot->row);
    classad_rows_add(&farm->unmapped, slot->row);
    classad_rows_add(&farm->unblocked, slot->row);
    classad_rows_remove(&farm->stale, slot->row);
    classad_table_set(farm->table, slot->row, slot->ad);
    farm->roster_version++;
}

void farm_withdraw(struct farm *farm, struct slot *slot)
{
    if (!slot->ad)
        return;
    g_clear_pointer(&slot->ad, classad_release);
    change_roster(farm, slot);
    review(farm, slot);
}

void farm_heed(struct farm *farm, const struct classad_expr *expr)
{
    const struct classad_dependencies *found = expr ? classad_expr_dependencies(expr) : NULL;
    bool is_news = false;
    for (size_t i = 0; found && i < found->count; i++) {
        is_news |= !classad_find(farm->heeded_names, found->names[i]);
        classad_set_boolean(farm->heeded_names, found->names[i]->text, true);
    }
    if (!is_news)
        return;
    classad_print(g_string_append(farm->heeded_text, " && ("), expr, CLASSAD_STYLE_EXACT);
    g_string_append_c(farm->heeded_text, ')');
}

static void take_sample(struct farm *farm, const struct classad *ad)
{
    farm->sample = classad_retain(ad);
    for (int i = 0; i < farm->kinds->count; i++)
        farm_heed(farm, classad_get(ad, farm->kinds->kind[i].consumption));
}

/* NULL for cores. */
static const struct classad_expr *price_on(const struct farm *farm, const struct classad *slot)
{
    const struct classad_expr *price = farm->settings->slots.weight;
    if (!price && slot)
        price = classad_get(slot, "SlotWeight");
    return price == farm->cores_only ? NULL : price;
}

static void note_size(struct farm *farm, const struct classad *ad, const struct resources *total)
{
    if (!price_on(farm, ad) || farm->sizes->len == SIZE_LIMIT)
        return;
    for (guint i = 0; i < farm->sizes->len; i++) {
        struct resources known = slot_ad_resources(farm->sizes->pdata[i], farm->kinds);
        known.amount[RESOURCE_DISK] = total->amount[RESOURCE_DISK]; /* no two have the same */
        if (memcmp(&known, total, sizeof known) == 0)
            return;
    }
    g_ptr_array_add(farm->sizes, classad_retain(ad));
}

bool farm_wants(const struct farm *farm, const struct classad *ad, int64_t now_ms)
{
    const struct classad_expr *constraint = farm->settings->negotiator.slot_constraint;
    struct classad_env env = {.my = ad, .now_s = whole_seconds(now_ms)};
    return !constraint || classad_is_true(classad_eval(constraint, env));
}

/* One that has come over a connection is whole, and mostly like any other slot's. On a much larger
 * sample, though, it would store a removal for all that it lacks. */
static struct classad *thinned(const struct farm *farm, const struct classad *ad)
{
    bool pays =
        farm->sample && !classad_base(ad) && classad_count(farm->sample) < 2 * classad_count(ad);
    return pays ? classad_rebase(ad, farm->sample) : classad_retain(ad);
}

bool farm_advertise(struct farm *farm, struct machine *machine, struct classad *ad, int64_t now_ms,
                    struct error *err)
{
    const char *name = classad_string_of(ad, "Name", NULL);
    if (!name)
        return error_set(err, "a slot has no Name");
    struct slot *slot = farm_slot(farm, machine, name);
    farm_withdraw(farm, slot);
    if (!slot_ad_learn_kinds(ad, farm->kinds, err))
        return error_wrap(err, NOWHERE, "%s", slot->name);
    if (!farm_wants(farm, ad, now_ms))
        return true;

    OWNED(classad) *advertised = thinned(farm, ad);
    slot->ad = classad_create_on(advertised);
    slot->partitionable = slot_ad_is_partitionable(ad);
    slot->deadline_ms = deadline_ms_in(ad, SLOT_DEADLINE_ATTRIBUTE);
    slot->gone_ms = deadline_ms_in(ad, SLOT_GONE_ATTRIBUTE);
    slot->has_mixed_gpus = classad_boolean_of(ad, MIXED_GPUS_ATTRIBUTE, false);
    farm->has_had_mixed_gpus |= slot->has_mixed_gpus;
    slot->total = slot_ad_resources(ad, farm->kinds);
    slot->weight = farm_price(farm, ad, &slot->total, NULL, now_ms);
    const struct classad_expr *rank = classad_get(ad, "Rank");
    slot->has_preferences = rank && !classad_expr_literal(rank);
    farm_heed(farm, rank);
    if (!farm->sample)
        take_sample(farm, ad);
    note_size(farm, ad, &slot->total);
    slot->rounds_like_sample = slot_ads_round_alike(ad, farm->sample, farm->kinds);
    slot->foreign_claims = CLAMP(classad_integer_of(ad, "NumDynamicSlots", 0), 0, INT32_MAX);
    change_roster(farm, slot);
    change_room(farm, slot);
    farm_slot_ad(farm, slot); /* so that the table knows of every attribute that will be shown */
    return true;
}

void farm_tidy(struct farm *farm, struct machine *machine)
{
    for (size_t i = machine->slots->len; i-- > 0;) {
        const struct slot *slot = machine->slots->pdata[i];
        if (slot->ad || slot->claims.length > 0)
            continue;
        farm->by_row->pdata[slot->row] = NULL;
        classad_rows_remove(&farm->resting, slot->row);
        g_array_append_val(farm->spare_rows, slot->row);
        g_ptr_array_remove_index(machine->slots, i);
    }
    if (!machine->peer && machine->slots->len == 0)
        g_tree_remove(farm->machines, machine->name);
}

struct classad_table *farm_emptied(struct farm *farm)
{
    CLASSAD_ROWS_EACH(row, &farm->unseen) {
        const struct slot *slot = farm->by_row->pdata[row];
        classad_table_set(farm->emptied, row, slot && slot->ad ? classad_base(slot->ad) : NULL);
    }
    classad_rows_empty(&farm->unseen);
    return farm->emptied;
}

bool farm_room_settles(struct farm *farm, const struct classad_query *query,
                       const struct shape *shape)
{
    if (farm->has_had_mixed_gpus && classad_get(query->other, "RequireGPUs"))
        return false;
    struct classad_floor floors[1 + RESOURCE_KIND_LIMIT] = {{"NumDynamicSlots", INT64_MIN}};
    for (int i = 0; i < farm->kinds->count; i++)
        floors[1 + i] =
            (struct classad_floor){farm->kinds->kind[i].name, shape->per_node.amount[i]};
    return classad_table_ignores_surplus(farm->table, query, floors, 1 + farm->kinds->count);
}

bool farm_clocks_are_read(const struct farm *farm)
{
    static const char *const clocks[] = {"ClockMin", "ClockDay", "MyCurrentTime"};
    for (size_t i = 0; i < G_N_ELEMENTS(clocks); i++)
        if (classad_table_was_read(farm->table, clocks[i]))
            return true;
    return false;
}

void farm_rest(struct farm *farm, struct slot *slot)
{
    classad_rows_add(&farm->resting, slot->row);
    review(farm, slot);
}

void farm_end_rest(struct farm *farm)
{
    CLASSAD_ROWS_EACH(row, &farm->resting) {
        classad_rows_remove(&farm->resting, row);
        review(farm, farm->by_row->pdata[row]);
    }
}

double farm_price(const struct farm *farm, struct classad *slot, const struct resources *portion,
                  const struct classad *job, int64_t now_ms)
{
    const struct classad_expr *price = price_on(farm, slot);
    double cores = (double)portion->amount[RESOURCE_CPUS];
    if (!price)
        return cores;

    OWNED(classad) *taken = slot ? classad_create_on(slot) : classad_create(farm->context);
    slot_ad_set_resources(taken, farm->kinds, portion);
    struct classad_env env = {taken, job, whole_seconds(now_ms)};
    double weight = classad_number_or(classad_eval(price, env), -1);
    return weight >= 0 && isfinite(weight) ? weight : cores;
}

double farm_quote(const struct farm *farm, const struct resources *request,
                  const struct classad *job, int64_t now_ms)
{
    double least = INFINITY;
    for (guint i = 0; i < farm->sizes->len; i++) {
        struct resources total = slot_ad_resources(farm->sizes->pdata[i], farm->kinds);
        if (resources_fit(request, &total))
            least = fmin(least, farm_price(farm, farm->sizes->pdata[i], request, job, now_ms));
    }
    return isfinite(least) ? least : farm_price(farm, farm->sample, request, job, now_ms);
}
