#include "negotiator/core/gangs/blocks.h"

#include "classad/print.h"

/* Both names are NULL for a row without a slot. */
struct address {
    char *group;
    char *machine;
    guint block;
    guint ordinal; /* of the machine, from 1 */
};

struct blocks {
    GArray *by_row; /* struct address */
    guint count;
    bool has_siblings; /* some machine has several slots */
};

static void address_clear(void *element)
{
    struct address *address = element;
    g_free(address->group);
    g_free(address->machine);
}

struct blocks *blocks_create(void)
{
    struct blocks *blocks = g_new0(struct blocks, 1);
    blocks->by_row = g_array_new(false, true, sizeof(struct address));
    g_array_set_clear_func(blocks->by_row, address_clear);
    return blocks;
}

void blocks_destroy(struct blocks *blocks)
{
    g_array_unref(blocks->by_row);
    g_free(blocks);
}

/* In a dump each slot stands for a machine of the slot's own name. */
static const char *startd_of(const struct slot *slot)
{
    const char *at = strchr(slot->name, '@');
    return at && g_str_equal(slot->name, slot->machine->name) ? at + 1 : slot->machine->name;
}

static struct address address_of(const struct farm *farm, const struct slot *slot)
{
    if (!slot || !slot->ad)
        return (struct address){0};
    const char *attribute = farm->settings->negotiator.block_attribute;
    struct classad_value value =
        attribute ? classad_eval_attribute(attribute, (struct classad_env){.my = slot->ad})
                  : CLASSAD_UNDEFINED_VALUE;
    OWNED(classad_expr) *literal = classad_expr_from_value(farm->context, value);
    GString *group = g_string_new(NULL);
    classad_print(group, literal, CLASSAD_STYLE_EXACT);
    return (struct address){g_string_free(group, false), .machine = g_strdup(startd_of(slot))};
}

static int compare_addresses(gconstpointer left, gconstpointer right)
{
    const struct address *a = *(struct address *const *)left, *b = *(struct address *const *)right;
    int by_group = strcmp(a->group, b->group);
    return by_group ? by_group : strverscmp(a->machine, b->machine);
}

static void renumber(struct blocks *blocks, int64_t block_size)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    for (guint row = 0; row < blocks->by_row->len; row++)
        if (g_array_index(blocks->by_row, struct address, row).machine)
            g_ptr_array_add(sorted, &g_array_index(blocks->by_row, struct address, row));
    g_ptr_array_sort(sorted, compare_addresses);
    g_autoptr(GHashTable) ordinals = g_hash_table_new(g_str_hash, g_str_equal);
    blocks->count = 0;
    blocks->has_siblings = false;
    int64_t machines = 0; /* in the latest block */
    for (guint i = 0; i < sorted->len; i++) {
        struct address *address = sorted->pdata[i], *last = i ? sorted->pdata[i - 1] : NULL;
        bool is_new_group = !last || !g_str_equal(last->group, address->group);
        bool is_new_machine = is_new_group || !g_str_equal(last->machine, address->machine);
        if (is_new_group || (is_new_machine && machines == block_size)) {
            blocks->count++;
            machines = 0;
        }
        machines += is_new_machine;
        address->block = blocks->count - 1;
        guint sibling = GPOINTER_TO_UINT(g_hash_table_lookup(ordinals, address->machine));
        blocks->has_siblings |= sibling > 0;
        address->ordinal = sibling ? sibling : i + 1;
        g_hash_table_insert(ordinals, address->machine, GUINT_TO_POINTER(address->ordinal));
    }
}

/* Slots are advertised again and again, mostly where they were. */
static const struct blocks *current_blocks(struct farm *farm)
{
    struct blocks *blocks = farm->blocks;
    if (!classad_rows_any(&farm->unblocked))
        return blocks;
    bool has_changed = false;
    g_array_set_size(blocks->by_row, farm->by_row->len);
    CLASSAD_ROWS_EACH(row, &farm->unblocked) {
        struct address *known = &g_array_index(blocks->by_row, struct address, row);
        struct address present = address_of(farm, farm->by_row->pdata[row]);
        has_changed |=
            g_strcmp0(known->group, present.group) || g_strcmp0(known->machine, present.machine);
        present.block = known->block;
        present.ordinal = known->ordinal;
        address_clear(known);
        *known = present;
    }
    classad_rows_empty(&farm->unblocked);
    if (has_changed)
        renumber(blocks, farm->settings->negotiator.block_size);
    return blocks;
}

guint blocks_machine_of_row(struct farm *farm, size_t row)
{
    return g_array_index(current_blocks(farm)->by_row, struct address, row).ordinal;
}

void blocks_keep_one_per_machine(struct farm *farm, struct classad_rows *rows)
{
    if (!current_blocks(farm)->has_siblings)
        return;
    AUTO_ROWS seen = {0};
    CLASSAD_ROWS_EACH(row, rows) {
        guint machine = blocks_machine_of_row(farm, row);
        if (classad_rows_has(&seen, machine))
            classad_rows_remove(rows, row);
        classad_rows_add(&seen, machine);
    }
}

static guint block_at(const struct blocks *blocks, size_t row)
{
    return g_array_index(blocks->by_row, struct address, row).block;
}

guint blocks_of_row(struct farm *farm, size_t row)
{
    return block_at(current_blocks(farm), row);
}

GArray *blocks_census(struct farm *farm, const struct classad_rows *rows)
{
    const struct blocks *blocks = current_blocks(farm);
    GArray *census = g_array_set_size(g_array_new(false, true, sizeof(guint)), blocks->count);
    CLASSAD_ROWS_EACH(row, rows)
        g_array_index(census, guint, block_at(blocks, row))++;
    return census;
}

void blocks_keep_ample(struct farm *farm, struct classad_rows *rows, int32_t nodes)
{
    g_autoptr(GArray) census = blocks_census(farm, rows);
    CLASSAD_ROWS_EACH(row, rows)
        if (g_array_index(census, guint, block_at(farm->blocks, row)) < (guint)nodes)
            classad_rows_remove(rows, row);
}

void blocks_keep_one(struct farm *farm, struct classad_rows *rows, guint block)
{
    const struct blocks *blocks = current_blocks(farm);
    CLASSAD_ROWS_EACH(row, rows)
        if (block_at(blocks, row) != block)
            classad_rows_remove(rows, row);
}

int32_t blocks_most_machines(struct farm *farm, const struct classad_rows *rows)
{
    AUTO_ROWS machines = {0};
    classad_rows_copy(&machines, rows);
    blocks_keep_one_per_machine(farm, &machines);
    g_autoptr(GArray) census = blocks_census(farm, &machines);
    guint most = 0;
    for (guint i = 0; i < census->len; i++)
        most = MAX(most, g_array_index(census, guint, i));
    return (int32_t)most;
}
