#include "tools/pool/status_locality.h"

#include <stdio.h>
#include <stdlib.h>

#include "classad/eval.h"
#include "common/locality.h"
#include "tools/pool/cells.h"
#include "tools/pool/listing.h"

enum {
    USUAL_HOURS = 24
};

struct counts {
    double starts[LOCALITY_COUNT];
    double bytes[LOCALITY_COUNT];
};

struct view {
    struct table *table;
    int64_t hours_shown, hour_limit;
    struct counts total, unsteered;
};

static double number_of(const struct classad *hour, const char *prefix, const char *name)
{
    g_autofree char *whole = g_strconcat(prefix, name, NULL);
    return classad_real_of(hour, whole, 0);
}

static void add_counts(struct counts *counts, const struct classad *hour, const char *prefix)
{
    for (int level = 0; level < LOCALITY_COUNT; level++) {
        counts->starts[level] += number_of(hour, prefix, locality_words[level].starts);
        counts->bytes[level] += number_of(hour, prefix, locality_words[level].bytes);
    }
}

static void add_cells(struct table *table, const struct counts *counts)
{
    double starts = 0;
    for (int level = 0; level < LOCALITY_COUNT; level++)
        starts += counts->starts[level];
    table_add(table, "%.0f", starts);
    for (int level = 0; level < LOCALITY_COUNT; level++)
        table_add(table, "%.1f%%", 100 * counts->starts[level] / MAX(starts, 1));
    for (int level = 0; level < LOCALITY_COUNT; level++)
        table_add(table, "%.2f", counts->bytes[level] / 1e9);
}

static void add_hour(void *arg, const struct classad *hour)
{
    struct view *view = arg;
    if (view->hours_shown == view->hour_limit)
        return;
    view->hours_shown++;
    struct counts counts = {0};
    add_counts(&counts, hour, "");
    add_counts(&view->total, hour, "");
    add_counts(&view->unsteered, hour, UNSTEERED_PREFIX);
    cell_date(view->table, classad_integer_of(hour, "Hour", 0));
    add_cells(view->table, &counts);
}

static void print_view(void *arg)
{
    struct view *view = arg;
    if (view->hours_shown == 0) {
        puts("No job with data_files, or with a rank of Machine, Rack or RackGroup, has started.");
        return;
    }
    table_add(view->table, "Total");
    add_cells(view->table, &view->total);
    table_add(view->table, "Unsteered");
    add_cells(view->table, &view->unsteered);
    table_flush(view->table);
    puts("\nUnsteered is an estimate: the same jobs in slots drawn at random.");
}

int status_locality(const struct arguments *arguments)
{
    if (arguments_operands(arguments)->len > 0 || arguments_has(arguments, "compact") ||
        arguments_has(arguments, "totals"))
        return usage_error(arguments, "--locality does not go with names, --compact or --totals");
    OWNED(table) *table = table_create("Hour >Starts >Machine >Rack >RackGroup >Remote "
                                       ">MachineGB >RackGB >RackGroupGB >RemoteGB",
                                       "  ");
    struct view view = {table,
                        .hour_limit = arguments_has(arguments, "limit") ? INT64_MAX : USUAL_HOURS};
    struct listing listing = {
        .subject = QUERY_LOCALITY,
        .attributes = "",
        .add = add_hour,
        .print = print_view,
        .arg = &view,
    };
    return listing_run(&listing, arguments);
}
