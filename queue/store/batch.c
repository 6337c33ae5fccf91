#include "queue/store/batch.h"

#include <string.h>

/* One buffer of records, each a header, a key and a value, so that a write allocates nothing. */
struct batch {
    GString *records;
};

struct header {
    size_t value_length;
    uint16_t key_length;
    uint8_t table;
    bool deletes;
};

struct batch *batch_create(void)
{
    struct batch *batch = g_new(struct batch, 1);
    batch->records = g_string_new(NULL);
    return batch;
}

void batch_destroy(struct batch *batch)
{
    if (batch)
        g_string_free(batch->records, true);
    g_free(batch);
}

static void append(struct batch *batch, enum store_table table, bool deletes, struct span key,
                   struct span value)
{
    g_assert(table < STORE_TABLE_COUNT && key.length > 0 && key.length <= STORE_KEY_LIMIT_BYTES);
    struct header header = {
        .value_length = value.length,
        .key_length = key.length,
        .table = table,
        .deletes = deletes,
    };
    g_string_append_len(batch->records, (const char *)&header, sizeof header);
    g_string_append_len(batch->records, key.bytes, (gssize)key.length);
    g_string_append_len(batch->records, value.bytes, (gssize)value.length);
}

void batch_put(struct batch *batch, enum store_table table, struct span key, struct span value)
{
    append(batch, table, false, key, value);
}

void batch_delete(struct batch *batch, enum store_table table, struct span key)
{
    append(batch, table, true, key, (struct span){0});
}

void batch_take(struct batch *batch, struct batch *from)
{
    if (batch_is_empty(batch)) {
        GString *empty = batch->records;
        batch->records = from->records;
        from->records = empty;
    } else {
        g_string_append_len(batch->records, from->records->str, (gssize)from->records->len);
        batch_clear(from);
    }
}

bool batch_is_empty(const struct batch *batch)
{
    return batch->records->len == 0;
}

size_t batch_size_bytes(const struct batch *batch)
{
    return batch->records->len;
}

/* Gives the memory back, since one large submission would otherwise be paid for for ever. */
void batch_clear(struct batch *batch)
{
    g_string_free(batch->records, true);
    batch->records = g_string_new(NULL);
}

bool batch_next(struct batch_cursor *cursor)
{
    if (cursor->offset == cursor->batch->records->len)
        return false;
    const char *record = cursor->batch->records->str + cursor->offset;
    struct header header;
    memcpy(&header, record, sizeof header);
    cursor->table = header.table;
    cursor->deletes = header.deletes;
    cursor->key = (struct span){record + sizeof header, header.key_length};
    cursor->value = (struct span){record + sizeof header + header.key_length, header.value_length};
    cursor->offset += sizeof header + header.key_length + header.value_length;
    return true;
}
