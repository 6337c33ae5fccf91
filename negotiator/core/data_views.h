/* data_views.h: the catalogue as clients see it. docs/catalogue.md lists the attributes. */
#pragma once

#include "negotiator/core/atlas.h"

struct data_views;

/* `catalogue` may be NULL, which is as if it were empty. */
struct data_views *data_views_create(const struct catalogue *catalogue, struct atlas *atlas,
                                     struct classad_context *context);
void data_views_destroy(struct data_views *views);

static inline bool is_data_subject(enum query_subject subject)
{
    return subject >= QUERY_FILES && subject <= QUERY_DATASET_FILES;
}

struct page;

/* Offers the ads of the query's next page to `visit`, which borrows them. */
bool data_views_each(struct data_views *views, const struct query_message *query, struct page *page,
                     void (*visit)(void *arg, struct classad *ad), void *arg, struct error *err);
