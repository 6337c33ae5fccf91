/* listing.h: answers to queries about jobs, the history, slots, groups and submitters. */
#pragma once

#include "negotiator/core/negotiator.h"

/* `*answer` becomes the caller's either way. It fails if the store cannot be read, or a group is
 * asked for that does not exist. */
bool listing_page(struct negotiator *negotiator, struct query_message *query, int64_t now_ms,
                  struct page_message *answer, struct error *err);
