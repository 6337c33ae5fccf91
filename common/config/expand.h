/* expand.h: text with its $(MACROS) and $FUNCTIONS() replaced.
 *
 * What a replacement yields is not read again, so $(DOLLAR)(X) gives "$(X)". A cycle, or an
 * expansion that outgrows MACRO_MAX_BYTES or a budget of work, is a fault at the line of the
 * macro in which that is noticed. */
#pragma once

#include "common/config/macros.h"

enum {
    EXPAND_MAX_DEPTH = 200
};

/* Start one with `macros`, `origin` and `err`, and the rest zero. */
struct expansion {
    struct macros *macros;
    struct origin origin; /* of the text now being read */
    struct error *err;
    bool varies; /* the same text may give another result next time */

    const struct expansion_step *step;
    int depth;
    size_t work_bytes;
};

/* Each appends to `out`. */
bool expand_text(struct expansion *expansion, const char *text, GString *out);
bool expand_macro(struct expansion *expansion, const struct macro *macro, GString *out);

/* The trimmed expansion of `text`, to g_free(); NULL on failure. */
char *expand(struct macros *macros, const char *text, struct origin origin, struct error *err);

/* Records a fault in the text now being read, and returns false. */
bool expansion_fail(struct expansion *expansion, const char *format, ...) G_GNUC_PRINTF(2, 3);
