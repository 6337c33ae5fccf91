#include "queue/task/inputs.h"

enum {
    STALE_FILES_AT_ONCE = 2000
};

void inputs_put(const struct ledger *ledger, int input, const struct input_file *file)
{
    g_autoptr(GString) value = g_string_sized_new(128);
    pack_number(value, file->units.first);
    pack_number(value, file->ordinal);
    pack_number(value, file->bytes);
    pack_number(value, file->events);
    pack_number(value, file->block);
    pack_text(value, file->name);
    shelf_put(ledger_shelf(ledger, SHELF_INPUTS, input), run_end(file->units) - 1, value);
}

bool inputs_file_at(const struct ledger *ledger, int input, int64_t unit, struct input_file *file)
{
    struct row row;
    if (!shelf_first(ledger_shelf(ledger, SHELF_INPUTS, input), unit, &row))
        return false;
    int64_t first = unpack_number(&row);
    file->units = (struct run){.first = first, .count = row.number + 1 - first};
    file->ordinal = unpack_number(&row);
    file->bytes = unpack_number(&row);
    file->events = unpack_number(&row);
    file->block = unpack_number(&row);
    g_strlcpy(file->name, unpack_text(&row), sizeof file->name);
    return true;
}

/* Files of no known block come first. */
static struct task_shelf aside_shelf(const struct ledger *ledger, int64_t block)
{
    return ledger_shelf(ledger, SHELF_UNSORTED, (uint64_t)(block - DATA_UNKNOWN));
}

void inputs_set_aside(const struct ledger *ledger, const struct data_file *file, int64_t sequence)
{
    g_autoptr(GString) value = g_string_new(NULL);
    pack_number(value, file->bytes);
    pack_number(value, file->events);
    pack_text(value, file->name);
    for (guint i = 0; i < file->replicas->len; i++)
        pack_text(value, data_file_replica(file, i)->machine);
    shelf_put(aside_shelf(ledger, file->lumi_block), sequence, value);
}

struct data_file *inputs_take_aside(const struct ledger *ledger, int64_t *block, int64_t *sequence)
{
    struct row row;
    if (!shelf_first(aside_shelf(ledger, *block), *sequence, &row) &&
        !shelf_first_of_kind(aside_shelf(ledger, *block + 1), &row))
        return NULL;
    int64_t bytes = unpack_number(&row), events = unpack_number(&row);
    struct data_file *file = data_file_create(unpack_text(&row));
    file->bytes = bytes;
    file->events = events;
    file->lumi_block = *block = (int64_t)row.which + DATA_UNKNOWN;
    while (row.rest.length > 0)
        data_file_add_replica(file, unpack_text(&row), "", "");
    *sequence = row.number;
    shelf_delete(aside_shelf(ledger, *block), *sequence);
    return file;
}

/* By FNV-1a of the name without its domain. Two machines that shared a shelf would only cost some
 * locality. */
static struct task_shelf local_shelf(const struct ledger *ledger, const char *machine)
{
    uint64_t hash = UINT64_C(14695981039346656037);
    for (; *machine && *machine != '.'; machine++)
        hash = (hash ^ (uint8_t)g_ascii_tolower(*machine)) * UINT64_C(1099511628211);
    return ledger_shelf(ledger, SHELF_LOCAL, hash);
}

void inputs_note_local(const struct ledger *ledger, const char *machine, struct run units)
{
    g_autoptr(GString) value = g_string_new(NULL);
    pack_number(value, units.first);
    shelf_put(local_shelf(ledger, machine), run_end(units) - 1, value);
}

bool inputs_next_local(const struct ledger *ledger, const char *machine, int64_t from,
                       struct run *ready)
{
    struct task_shelf shelf = local_shelf(ledger, machine);
    struct row row;
    for (int i = 0; i < STALE_FILES_AT_ONCE && shelf_first(shelf, from, &row); i++) {
        int64_t first = unpack_number(&row), end = row.number + 1;
        if (ledger_find(ledger, UNITS_READY, first, ready, NULL) && ready->first < end) {
            *ready = run_within(*ready, first, end);
            return true;
        }
        shelf_delete(shelf, end - 1);
        from = end;
    }
    return false;
}
