#include "tools/simulate/levels.h"

#include <inttypes.h>

#include "common/words.h"
#include "tools/simulate/rows.h"

static const char *const level_titles[LOCALITY_COUNT] = {
    [LOCALITY_MACHINE] = "on the machine",
    [LOCALITY_RACK] = "in the rack",
    [LOCALITY_RACK_GROUP] = "in the rack group",
    [LOCALITY_REMOTE] = "remote",
};

static const char *const tier_titles[PLACE_COUNT] = {
    [LOCALITY_MACHINE] = "between machines",
    [LOCALITY_RACK] = "between racks",
    [LOCALITY_RACK_GROUP] = "between rack groups",
};

/* What any of the variants has to show. */
struct contents {
    bool levels, bytes, unsteered;
};

/* NULL if there are no such results, or they have no levels. */
static const struct level_result *level_of(const struct results *results, enum locality level)
{
    return results && results->levels->len > 0 ? results_level(results, level) : NULL;
}

static struct contents contents_of(const GPtrArray *variants)
{
    struct contents any = {0};
    for (size_t i = 0; i < variants->len; i++) {
        const struct level_result *nearest = level_of(variant_at(variants, i), LOCALITY_MACHINE);
        any.levels |= nearest != NULL;
        any.bytes |= nearest && nearest->bytes + nearest->bytes_beyond > 0;
        any.unsteered |= variant_at(variants, i)->unsteered != NULL;
    }
    return any;
}

static void add_share(struct table *table, const struct level_result *level)
{
    table_add(table, "%s", level ? percent_words(level->share).text : "-");
}

static void add_traffic(struct table *table, const struct level_result *level)
{
    table_add(table, "%s", level ? bytes_words(level->bytes_beyond).text : "-");
}

static void print_shares(const GPtrArray *variants, bool unsteered)
{
    OWNED(table) *table = rows_begin_table(variants, "DATA", ">STARTED >SHARE");
    if (unsteered)
        table_add_column(table, "UNSTEERED", true);
    for (int level = 0; level < LOCALITY_COUNT; level++) {
        for (size_t i = 0; i < variants->len; i++) {
            const struct level_result *own = level_of(variant_at(variants, i), level);
            rows_begin(table, variants, i, level_titles[level]);
            table_add(table, "%" PRId64, own ? own->started : 0);
            add_share(table, own);
            if (unsteered)
                add_share(table, level_of(variant_at(variants, i)->unsteered, level));
        }
    }
    table_flush(table);
}

static void print_traffic(const GPtrArray *variants, bool unsteered)
{
    OWNED(table) *table = rows_begin_table(variants, "NETWORK", ">CARRIED");
    if (unsteered)
        table_add_column(table, "UNSTEERED", true);
    for (int place = 0; place < PLACE_COUNT; place++) {
        for (size_t i = 0; i < variants->len; i++) {
            rows_begin(table, variants, i, tier_titles[place]);
            add_traffic(table, level_of(variant_at(variants, i), place));
            if (unsteered)
                add_traffic(table, level_of(variant_at(variants, i)->unsteered, place));
        }
    }
    table_flush(table);
}

void levels_print(const GPtrArray *variants)
{
    struct contents any = contents_of(variants);
    if (any.levels)
        print_shares(variants, any.unsteered);
    if (any.bytes)
        print_traffic(variants, any.unsteered);
}
