#include "queue/task/shelf.h"

#include "queue/records.h"

enum {
    NUMBER_BYTES = sizeof(uint64_t),
    KIND_PREFIX_BYTES = NUMBER_BYTES + 1,
    SHELF_PREFIX_BYTES = KIND_PREFIX_BYTES + NUMBER_BYTES,
};

static struct span key_of_row(struct key *key, struct task_shelf shelf, int64_t number)
{
    key_of_number(key, (uint64_t)shelf.task);
    key->bytes[key->length++] = shelf.kind;
    key_append_number(key, shelf.which);
    key_append_number(key, (uint64_t)number);
    return key_span(key);
}

static bool find(struct task_shelf shelf, int64_t from, size_t prefix_bytes, struct row *row)
{
    struct key start;
    struct span key;
    if (!overlay_first(shelf.overlay, key_of_row(&start, shelf, MAX(from, 0)), prefix_bytes, &key,
                       &row->rest))
        return false;
    row->which = key_number((struct span){key.bytes, MIN(key.length, SHELF_PREFIX_BYTES)});
    row->number = (int64_t)key_number(key);
    return true;
}

bool shelf_first(struct task_shelf shelf, int64_t from, struct row *row)
{
    return find(shelf, from, SHELF_PREFIX_BYTES, row);
}

bool shelf_first_of_kind(struct task_shelf shelf, struct row *row)
{
    return find(shelf, 0, KIND_PREFIX_BYTES, row);
}

void shelf_put(struct task_shelf shelf, int64_t number, const GString *value)
{
    struct key key;
    overlay_put(shelf.overlay, key_of_row(&key, shelf, number),
                value ? (struct span){value->str, value->len} : (struct span){"", 0});
}

void shelf_delete(struct task_shelf shelf, int64_t number)
{
    struct key key;
    overlay_delete(shelf.overlay, key_of_row(&key, shelf, number));
}

bool shelves_clear(struct overlay *overlay, int64_t task, int most)
{
    struct key from;
    key_of_number(&from, (uint64_t)task);
    for (struct span key, value; most-- > 0;) {
        if (!overlay_first(overlay, key_span(&from), NUMBER_BYTES, &key, &value))
            return true;
        memcpy(from.bytes, key.bytes, from.length = key.length);
        overlay_delete(overlay, key_span(&from));
    }
    return false;
}

void pack_number(GString *value, int64_t number)
{
    uint64_t big_endian = GUINT64_TO_BE((uint64_t)number);
    g_string_append_len(value, (const char *)&big_endian, sizeof big_endian);
}

void pack_text(GString *value, const char *text)
{
    g_string_append_c(g_string_append(value, text ? text : ""), '\0');
}

static struct span advance(struct row *row, size_t bytes)
{
    struct span taken = {row->rest.bytes, MIN(bytes, row->rest.length)};
    row->rest =
        (struct span){(const char *)taken.bytes + taken.length, row->rest.length - taken.length};
    return taken;
}

int64_t unpack_number(struct row *row)
{
    return (int64_t)key_number(advance(row, NUMBER_BYTES));
}

const char *unpack_text(struct row *row)
{
    size_t length = strnlen(row->rest.bytes, row->rest.length);
    struct span text = advance(row, length + 1);
    return text.length > length ? text.bytes : "";
}
