/* listing.h: answers to queries about jobs, the history, slots, groups and submitters. */
#pragma once

#include "negotiator/core/negotiator.h"
#include "negotiator/core/selection.h"

/* `*answer` becomes the caller's either way. It fails if the store cannot be read, or a group is
 * asked for that does not exist. */
bool listing_page(struct negotiator *negotiator, struct query_message *query,
                  const struct asker *asker, struct page_message *answer, struct error *err);
