/* order.h: what a pilot is to do, from the ad that its startd leaves in the scratch directory.
 *
 * That has the job's attributes whose names begin with Task, and a few of the machine's settings.
 */
#pragma once

#include "common/hook.h"
#include "common/task.h"

#define ORDER_FILE ".task.ad"

enum {
    ORDER_MESSAGE_BYTES = 1 << 20 /* the most that a pilot sends at once */
};

/* The strings are the ad's. */
struct order {
    struct classad_context *context;
    struct classad *ad;
    struct claim_id id;
    enum task_role role;
    const char *task;
    const char *directory;
    int64_t serial;
    bool draws_ranges;
    bool has_payload;
    bool merges;
    char **outputs;
    char *pieces_directory;
};

/* NULL on failure. */
struct order *order_read(struct error *err);
void order_destroy(struct order *order);
DEFINE_OWNED(order, order_destroy)

/* Empty if the order has none. */
const char *order_text(const struct order *order, const char *name);

/* The caller's copy with ${SN} filled in. */
char *order_numbered(const struct order *order, const char *text);

/* Calls the site's hook. `question` is given what every hook is told. */
json_t *order_call_hook(const struct order *order, const char *program, const char *point,
                        json_t *question, struct error *err);
