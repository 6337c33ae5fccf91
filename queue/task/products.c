#include "queue/task/products.h"

void product_clear(struct product *product)
{
    g_clear_pointer(&product->runs, g_array_unref);
    g_clear_pointer(&product->outputs, g_array_unref);
}

int64_t product_bytes(const struct product *product)
{
    int64_t bytes = 0;
    for (guint i = 0; i < product->outputs->len; i++)
        bytes += g_array_index(product->outputs, struct task_output, i).bytes;
    return bytes;
}

int64_t product_units(const struct product *product)
{
    return holding_units(&(struct holding){.runs = product->runs});
}

void products_put(struct task_shelf shelf, const struct product *product)
{
    g_autoptr(GString) value = g_string_sized_new(128);
    pack_number(value, product->events);
    pack_number(value, product->runs->len);
    for (guint i = 0; i < product->runs->len; i++) {
        pack_number(value, g_array_index(product->runs, struct run, i).first);
        pack_number(value, g_array_index(product->runs, struct run, i).count);
    }
    for (guint i = 0; i < product->outputs->len; i++) {
        const struct task_output *output = &g_array_index(product->outputs, struct task_output, i);
        pack_number(value, output->bytes);
        pack_number(value, output->stream);
        pack_text(value, output->name);
    }
    shelf_put(shelf, product->number, value);
}

bool products_first(struct task_shelf shelf, int64_t from, struct product *product)
{
    struct row row;
    product_clear(product);
    if (!shelf_first(shelf, from, &row))
        return false;
    *product = (struct product){row.number, unpack_number(&row), run_array_create(),
                                output_array_create()};
    for (int64_t runs = unpack_number(&row); runs > 0 && row.rest.length > 0; runs--) {
        struct run run = {.first = unpack_number(&row)};
        run.count = unpack_number(&row);
        g_array_append_val(product->runs, run);
    }
    while (row.rest.length > 0) {
        struct task_output output = {.bytes = unpack_number(&row)};
        output.stream = (int32_t)((uint64_t)unpack_number(&row) % STREAM_LIMIT);
        output.name = g_strdup(unpack_text(&row));
        g_array_append_val(product->outputs, output);
    }
    return true;
}

void names_put(struct task_shelf shelf, int64_t number, const char *name)
{
    g_autoptr(GString) value = g_string_new(NULL);
    pack_text(value, name);
    shelf_put(shelf, number, value);
}

GPtrArray *names_from(struct task_shelf shelf, int64_t *from, size_t most)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (struct row row; names->len < most && shelf_first(shelf, *from, &row);) {
        *from = row.number + 1;
        g_ptr_array_add(names, g_strdup(unpack_text(&row)));
    }
    return names;
}

void names_delete_before(struct task_shelf shelf, int64_t end)
{
    for (struct row row = {0}; shelf_first(shelf, row.number, &row) && row.number < end;)
        shelf_delete(shelf, row.number);
}
