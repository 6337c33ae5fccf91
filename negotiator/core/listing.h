/* listing.h: answers to queries about jobs, the history and slots. */
#pragma once

#include "negotiator/core/farm.h"
#include "queue/queue.h"

/* `*answer` becomes the caller's either way. It fails only if the store cannot be read. */
bool listing_page(const struct queue *queue, const struct farm *farm, struct query_message *query,
                  int64_t now_ms, struct page_message *answer, struct error *err);
