#include "negotiator/core/why/census.h"

/* These keep an answer within about a tenth of a second. */
enum {
    SLOT_LIMIT = 2048,
    STEP_ALLOWANCE = 10000000,
};

const char *slot_host(const struct slot *slot)
{
    const struct classad_value *host = classad_expr_literal(classad_get(slot->ad, "Machine"));
    return host && host->type == CLASSAD_STRING ? host->string->text : slot->machine->name;
}

int64_t count_hosts(const struct farm *farm, const struct classad_rows *rows)
{
    g_autoptr(GHashTable) hosts = g_hash_table_new(g_str_hash, g_str_equal);
    CLASSAD_ROWS_EACH(row, rows)
        g_hash_table_add(hosts, (char *)slot_host(farm->by_row->pdata[row]));
    return g_hash_table_size(hosts);
}

uint64_t census_last_step(const struct farm *farm)
{
    return farm->toll->effort->steps + STEP_ALLOWANCE;
}

struct meeting census_meeting(const struct census *census, const struct outlook *outlook)
{
    return meeting_of(census->farm, census->job, outlook->slot, census->view, census->now_ms);
}

static void outlook_clear(void *outlook)
{
    g_array_unref(((struct outlook *)outlook)->obstacles);
}

static struct outlook judge(const struct census *census, struct slot *slot)
{
    struct outlook outlook = {.slot = slot};
    struct meeting meeting = census_meeting(census, &outlook);
    outlook.obstacles = obstacles_find(&meeting);
    for (guint i = 0; i < outlook.obstacles->len; i++)
        outlook.effort += obstacle_at(outlook.obstacles, i)->effort;
    return outlook;
}

/* Between equals, one where the job would not have to wait. */
static int compare_outlooks(gconstpointer left, gconstpointer right)
{
    const struct outlook *a = left, *b = right;
    if (a->effort != b->effort)
        return a->effort < b->effort ? -1 : 1;
    return (a->slot->open_cores < b->slot->open_cores) -
           (a->slot->open_cores > b->slot->open_cores);
}

static void keep_best_of_each_host(GArray *outlooks)
{
    g_autoptr(GHashTable) hosts = g_hash_table_new(g_str_hash, g_str_equal);
    g_array_sort(outlooks, compare_outlooks);
    struct outlook *all = (struct outlook *)outlooks->data;
    guint kept = 0;
    for (guint i = 0; i < outlooks->len; i++) {
        if (g_hash_table_add(hosts, (char *)slot_host(all[i].slot)))
            all[kept++] = all[i];
        else
            outlook_clear(&all[i]);
    }
    g_array_set_size(outlooks, kept);
}

/* However many there are, the largest in each kind are among them. */
static void take_sample(const struct farm *farm, const struct classad_rows *rows,
                        struct classad_rows *sample)
{
    size_t count = classad_rows_count(rows, SIZE_MAX), passed = 0;
    const struct slot *largest[RESOURCE_KIND_LIMIT] = {0};
    CLASSAD_ROWS_EACH(row, rows) {
        if (passed++ * SLOT_LIMIT % count < SLOT_LIMIT)
            classad_rows_add(sample, row);
        const struct slot *slot = farm->by_row->pdata[row];
        for (int kind = 0; kind < farm->kinds->count; kind++)
            if (!largest[kind] || slot->total.amount[kind] > largest[kind]->total.amount[kind])
                largest[kind] = slot;
    }
    for (int kind = 0; largest[0] && kind < farm->kinds->count; kind++)
        classad_rows_add(sample, largest[kind]->row);
}

struct census *census_take(struct farm *farm, const struct classad *job,
                           const struct classad_rows *rows, enum slot_view view, int64_t now_ms)
{
    struct census *census = g_new(struct census, 1);
    *census = (struct census){farm,
                              job,
                              rows,
                              view,
                              now_ms,
                              g_array_new(false, false, sizeof(struct outlook)),
                              census_last_step(farm),
                              count_hosts(farm, rows)};
    AUTO_ROWS sample = {0};
    take_sample(farm, rows, &sample);
    CLASSAD_ROWS_EACH(row, &sample) {
        struct outlook outlook = judge(census, farm->by_row->pdata[row]);
        g_array_append_val(census->outlooks, outlook);
        if (farm->toll->effort->steps > census->last_step - STEP_ALLOWANCE / 2)
            break;
    }
    keep_best_of_each_host(census->outlooks);
    g_array_set_clear_func(census->outlooks, outlook_clear);
    return census;
}

void census_destroy(struct census *census)
{
    if (census)
        g_array_unref(census->outlooks);
    g_free(census);
}

const struct obstacle *census_find(const struct census *census, const struct outlook *outlook,
                                   const struct obstacle *obstacle)
{
    const void *key = obstacle_key(obstacle, census->farm->kinds);
    for (guint i = 0; i < outlook->obstacles->len; i++)
        if (obstacle_key(obstacle_at(outlook->obstacles, i), census->farm->kinds) == key)
            return obstacle_at(outlook->obstacles, i);
    return NULL;
}

static bool is_accounted_for(const struct census *census, const struct outlook *outlook,
                             const GPtrArray *chief)
{
    for (guint i = 0; i < chief->len; i++)
        if (census_find(census, outlook, chief->pdata[i]))
            return true;
    return false;
}

/* NULL if every machine is accounted for. */
static const struct obstacle *commonest_of_the_rest(const struct census *census,
                                                    const GPtrArray *chief)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    const struct obstacle *commonest = NULL;
    guint most = 0;
    for (guint i = 0; i < census->outlooks->len; i++) {
        const struct outlook *outlook = census_outlook(census, i);
        guint unnamed = is_accounted_for(census, outlook, chief) ? 0 : outlook->obstacles->len;
        for (guint j = 0; j < unnamed; j++) {
            void *key =
                (void *)obstacle_key(obstacle_at(outlook->obstacles, j), census->farm->kinds);
            guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, key)) + 1;
            g_hash_table_insert(counts, key, GUINT_TO_POINTER(count));
            if (count > most)
                commonest = obstacle_at(outlook->obstacles, j);
            most = MAX(most, count);
        }
    }
    return commonest;
}

static bool is_everywhere(const struct census *census, const struct obstacle *obstacle)
{
    for (guint i = 0; i < census->outlooks->len; i++)
        if (!census_find(census, census_outlook(census, i), obstacle))
            return false;
    return true;
}

GPtrArray *census_chief_obstacles(const struct census *census, size_t most)
{
    GPtrArray *chief = g_ptr_array_new();
    if (census->outlooks->len == 0)
        return chief;
    const GArray *of_first = census_outlook(census, 0)->obstacles;
    for (guint i = 0; i < of_first->len; i++)
        if (is_everywhere(census, obstacle_at(of_first, i)))
            g_ptr_array_add(chief, (void *)obstacle_at(of_first, i));
    for (const struct obstacle *next;
         chief->len < most && (next = commonest_of_the_rest(census, chief));)
        g_ptr_array_add(chief, (void *)next);
    return chief;
}
