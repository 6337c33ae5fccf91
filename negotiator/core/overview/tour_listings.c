/* tour_listings.c: the lists that answers to queries give as they are. */
#include "classad/eval.h"
#include "negotiator/core/listing.h"
#include "negotiator/core/overview/figures.h"

enum {
    HOURS_SHOWN = 24,
    HOUR_S = 3600,
};

/* `row_of` gives NULL for an ad to leave out. */
static bool add_page(struct tour *tour, enum query_subject subject, json_t *rows,
                     json_t *(*row_of)(const struct tour *tour, const struct classad *ad))
{
    AUTO_MESSAGE request = {MESSAGE_QUERY,
                            .query = {subject, selection_create(), g_ptr_array_new()}};
    AUTO_MESSAGE answer = {.kind = MESSAGE_PAGE};
    request.query.selection.cursor = g_steal_pointer(&tour->cursor);
    struct error unused; /* only names that are asked for, and the store, can be at fault */
    listing_page(tour->negotiator, &request.query, &(struct asker){"", .now_ms = tour->now_ms},
                 &answer.page, &unused);
    for (guint i = 0; i < answer.page.ads->len; i++) {
        json_t *row = row_of(tour, answer.page.ads->pdata[i]);
        if (row)
            json_array_append_new(rows, row);
    }
    tour->cursor = g_steal_pointer(&answer.page.cursor);
    return !tour->cursor;
}

static json_t *text_of(const struct classad *ad, const char *name)
{
    return text_json(classad_string_of(ad, name, NULL));
}

static json_t *real_of(const struct classad *ad, const char *name)
{
    double real = classad_real_of(ad, name, 0);
    return isfinite(real) ? json_real(real) : json_null();
}

static json_t *group_row(UNUSED const struct tour *tour, const struct classad *ad)
{
    return json_object_of(
        {"name", text_of(ad, "Name")}, {"parent", text_of(ad, "Parent")},
        {"quota", real_of(ad, "Quota")}, {"allocation", real_of(ad, "Allocation")},
        {"in_use", real_of(ad, "InUse")}, {"waiting", real_of(ad, "Waiting")},
        {"accepts_surplus", json_boolean(classad_boolean_of(ad, "AcceptSurplus", false))});
}

bool tour_groups(struct tour *tour)
{
    return add_page(tour, QUERY_GROUPS, tour->overview->rows[LIST_GROUPS], group_row);
}

static json_t *submitter_row(UNUSED const struct tour *tour, const struct classad *ad)
{
    if (!classad_boolean_of(ad, "HasJobs", false))
        return NULL;
    return json_object_of(
        {"name", text_of(ad, "Name")}, {"group", text_of(ad, "AccountingGroup")},
        {"priority", real_of(ad, "Priority")},
        {"running_jobs", json_integer(classad_integer_of(ad, "ResourcesUsed", 0))},
        {"in_use", real_of(ad, "WeightedResourcesUsed")});
}

bool tour_submitters(struct tour *tour)
{
    return add_page(tour, QUERY_SUBMITTERS, tour->overview->rows[LIST_SUBMITTERS], submitter_row);
}

static json_t *by_level(const struct classad *hour, const char *prefix, bool in_bytes)
{
    json_t *counts = json_object();
    for (int level = 0; level < LOCALITY_COUNT; level++) {
        const struct locality_words *words = &locality_words[level];
        g_autofree char *name = g_strconcat(prefix, in_bytes ? words->bytes : words->starts, NULL);
        json_add(counts, words->name, classad_integer_of(hour, name, 0));
    }
    return counts;
}

static json_t *hour_row(const struct tour *tour, const struct classad *hour)
{
    int64_t start_s = classad_integer_of(hour, "Hour", 0);
    if (start_s <= whole_seconds(tour->now_ms) - (int64_t)HOURS_SHOWN * HOUR_S)
        return NULL;
    return json_object_of({"hour", json_integer(start_s)}, {"starts", by_level(hour, "", false)},
                          {"bytes", by_level(hour, "", true)},
                          {"unsteered_starts", by_level(hour, UNSTEERED_PREFIX, false)},
                          {"unsteered_bytes", by_level(hour, UNSTEERED_PREFIX, true)});
}

bool tour_locality(struct tour *tour)
{
    return add_page(tour, QUERY_LOCALITY, tour->overview->rows[LIST_LOCALITY], hour_row);
}
