/* products.h: accepted results: which units each stands for, and its files.
 *
 * A product is a piece while it waits to be merged, and otherwise one of the task's outputs. */
#pragma once

#include "common/task.h"
#include "queue/task/ledger.h"

struct product {
    int64_t number; /* on its shelf: a piece's first unit, or an output's ordinal */
    int64_t events;
    GArray *runs;    /* struct run */
    GArray *outputs; /* struct task_output */
};

void product_clear(struct product *product);
#define AUTO_PRODUCT __attribute__((cleanup(product_clear))) struct product

int64_t product_bytes(const struct product *product);
int64_t product_units(const struct product *product);

void products_put(struct task_shelf shelf, const struct product *product);

/* Replaces `product`, which may be all zero, by the first from that number on. */
bool products_first(struct task_shelf shelf, int64_t from, struct product *product);

/* Shelves of bare names. The result is the caller's, with the numbers from `*from` on, which
 * becomes the number after the last. */
void names_put(struct task_shelf shelf, int64_t number, const char *name);
GPtrArray *names_from(struct task_shelf shelf, int64_t *from, size_t most);
void names_delete_before(struct task_shelf shelf, int64_t end);
