/* loop.h: what a `queue` statement asks for.
 *
 *     queue [COUNT] [[NAMES] (in | from | matching [files | dirs]) [SLICE] ITEMS]
 */
#pragma once

#include "common/config/lines.h"
#include "common/config/macros.h"

struct loop {
    struct origin origin;
    int64_t count;               /* jobs for each item */
    char **names;                /* of the variables; none for a plain `queue` */
    GPtrArray *items;            /* strings; one empty item for a plain `queue` */
    int64_t start, stop, stride; /* the items to use, within range */
};

/* `text` follows the word `queue`. A list in parentheses may go on in `lines`. NULL on failure. */
struct loop *loop_parse(struct macros *macros, const char *text, struct lines *lines,
                        struct error *err);
void loop_destroy(struct loop *loop);
DEFINE_OWNED(loop, loop_destroy)

int64_t loop_item_count(const struct loop *loop);

/* Gives `field` the start of `*item`, up to a comma or blanks, and moves past that. The last
 * field takes all that is left. */
void loop_take_field(const char **item, bool is_last, GString *field);
