#include "classad/eval/evaluation.h"
#include "classad/table/inside.h"

/* How much a table may remember before it forgets everything and learns again what is in use. */
enum {
    BUDGET_BYTES = 4 << 20,
    BUDGET_BYTES_PER_ROW = 4 << 10,
};

struct classad_table *classad_table_create(struct classad_context *context)
{
    struct classad_table *table = g_new0(struct classad_table, 1);
    table->context = context;
    table->ads = classad_array_create();
    table->generation = 1;
    table->last_step = UINT64_MAX;
    table->burdened = g_ptr_array_new_with_free_func((GDestroyNotify)term_finish);
    vocabulary_init(&table->vocabulary, context);
    return table;
}

static void forget_strings(struct classad_table *table)
{
    for (uint32_t place = 0; place < table->strings.capacity; place++)
        if (table->strings.marks[place])
            classad_string_release(table->context, table->strings.items[place]);
    classad_registry_finish(&table->strings);
}

static void forget_terms(struct classad_table *table)
{
    g_ptr_array_set_size(table->burdened, 0);
    classad_registry_finish(&table->terms);
    forget_strings(table);
    classad_arena_reset(&table->arena);
    table->kept_bytes = 0;
    table->vocabulary.doubted = false;
    table->generation++;
}

void classad_table_destroy(struct classad_table *table)
{
    if (!table)
        return;
    forget_terms(table);
    g_ptr_array_unref(table->burdened);
    classad_arena_finish(&table->arena);
    classad_arena_finish(&table->sketch);
    vocabulary_finish(&table->vocabulary);
    classad_rows_finish(&table->all);
    classad_rows_finish(&table->irregular);
    g_ptr_array_unref(table->ads);
    g_free(table);
}

void classad_table_be_frugal(struct classad_table *table)
{
    table->frugal = true;
}

void classad_table_limit(struct classad_table *table, uint64_t steps)
{
    table->query_steps = steps;
}

void table_refresh(struct classad_table *table)
{
    size_t budget_bytes =
        (table->frugal ? 0 : BUDGET_BYTES) + (size_t)table->ads->len * BUDGET_BYTES_PER_ROW;
    if (table->vocabulary.doubted || table->arena.total_bytes + table->kept_bytes > budget_bytes)
        forget_terms(table);
}

static bool is_itself(const void *item, const void *sought)
{
    return item == sought;
}

static bool holds_string(const struct classad_table *table, const struct classad_string *string)
{
    return classad_registry_find(&table->strings, registry_hash_address(string), is_itself, string);
}

struct classad_value table_keep(struct classad_table *table, struct classad_value value)
{
    if (value.type == CLASSAD_LIST || value.type == CLASSAD_RECORD)
        return (struct classad_value){.type = value.type};
    if (evaluation_string_bytes(value) > TERM_STRING_BYTES)
        return UNKNOWN_VALUE;
    if (value.type != CLASSAD_STRING || holds_string(table, value.string))
        return value;
    value.string = classad_intern(table->context, value.string->text, value.string->length);
    if (holds_string(table, value.string)) {
        classad_string_release(table->context, value.string);
        return value;
    }
    classad_registry_add(&table->strings, registry_hash_address(value.string),
                         (void *)value.string);
    table->kept_bytes += KEPT_OBJECT_BYTES + value.string->length;
    return value;
}

static void record_change(struct classad_table *table, size_t row, uint64_t bits)
{
    table->changes[table->change_count++ % CHANGE_RING] = (struct change){row, bits};
    for (; bits; bits &= bits - 1)
        table->bit_changed_at[__builtin_ctzll(bits)] = table->change_count;
}

static void review_regularity(struct classad_table *table, size_t row)
{
    if (classad_hides_words(table->ads->pdata[row]))
        classad_rows_add(&table->irregular, row);
    else
        classad_rows_remove(&table->irregular, row);
}

/* Columns have a fixed length, so growing forgets them; it comes in steps to keep that rare. */
static void make_room(struct classad_table *table, size_t row)
{
    size_t length = (row + row / 8 + 64) / 64 * 64;
    for (size_t added = table->ads->len; added < length; added++)
        classad_rows_add(&table->all, added);
    g_ptr_array_set_size(table->ads, (int)length);
    forget_terms(table);
}

void classad_table_set(struct classad_table *table, size_t row, const struct classad *ad)
{
    if (row >= table->ads->len)
        make_room(table, row);
    struct classad *replaced = table->ads->pdata[row];
    table->ads->pdata[row] = classad_retain(ad);
    classad_release(replaced);
    if (ad)
        vocabulary_learn_row(&table->vocabulary, ad);
    record_change(table, row, UINT64_MAX);
    review_regularity(table, row);
}

void classad_table_changed(struct classad_table *table, size_t row, const char *name)
{
    record_change(table, row,
                  vocabulary_learn_change(&table->vocabulary, table->ads->pdata[row], name));
    if (classad_string_word(classad_name(table->context, name)) != WORD_NONE)
        review_regularity(table, row);
}

struct classad *classad_table_project(struct classad_table *table, const struct classad_expr *expr,
                                      const struct classad *other, unsigned *traits)
{
    struct reach reach = vocabulary_reach(&table->vocabulary, expr, other);
    *traits = reach.traits;
    if (!(reach.traits & CLASSAD_READS_ANY_NAME))
        return reach.projection;
    *traits |= CLASSAD_READS_CLOCK | CLASSAD_VARIES; /* what is read by any name may be anything */
    classad_release(reach.projection);
    struct classad *base = classad_base(other);
    return base ? classad_rebase(other, base) : classad_flatten(other);
}

uint64_t classad_table_vocabulary(const struct classad_table *table)
{
    return table->vocabulary.version;
}

bool classad_table_was_read(const struct classad_table *table, const char *name)
{
    const struct attribute *attribute =
        vocabulary_find(&table->vocabulary, classad_name(table->context, name));
    return attribute && attribute->consulted;
}

bool classad_table_computes(const struct classad_table *table, const struct classad_string *name)
{
    const struct attribute *attribute = vocabulary_find(&table->vocabulary, name);
    return attribute && attribute->forms->len > 0;
}

struct classad_table_statistics classad_table_statistics(const struct classad_table *table)
{
    return table->statistics;
}
