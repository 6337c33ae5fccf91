/* ad.h: an ad, a counted set of named expressions.
 *
 * Names ignore letter case and keep their first spelling. An ad may stand on a base ad, whose
 * attributes show through unless it sets or removes them: the jobs of a cluster share one. */
#pragma once

#include "classad/expr.h"

struct classad;

struct classad_attribute {
    const struct classad_string *name;
    const struct classad_expr *expr;
};

/* The caller owns the result. An ad keeps a reference to its base. */
struct classad *classad_create(struct classad_context *context);
struct classad *classad_create_on(struct classad *base);

/* Every attribute that shows in `ad`, in a new ad without a base. */
struct classad *classad_flatten(const struct classad *ad);

/* A new ad on the same base, with the same attributes of its own. */
struct classad *classad_copy(const struct classad *ad);

/* A new ad on `base` that reads as `ad` does and stores only the differences. */
struct classad *classad_rebase(const struct classad *ad, struct classad *base);

/* Both accept NULL. */
struct classad *classad_retain(const struct classad *ad);
void classad_release(struct classad *ad);
DEFINE_OWNED(classad, classad_release)

/* An empty array of ads, which releases them. */
GPtrArray *classad_array_create(void);

struct classad_context *classad_context_of(const struct classad *ad);
struct classad *classad_base(const struct classad *ad);

/* Puts an ad that has no base on `base`, keeping all that it sets or removes. */
void classad_set_base(struct classad *ad, struct classad *base);

/* NULL if absent. The result is borrowed from the ad. */
const struct classad_expr *classad_get(const struct classad *ad, const char *name);
const struct classad_expr *classad_find(const struct classad *ad,
                                        const struct classad_string *name);

/* The ad takes its own reference to `expr`; NULL removes the attribute. */
void classad_set(struct classad *ad, const char *name, const struct classad_expr *expr);
void classad_put(struct classad *ad, struct classad_attribute attribute);
void classad_remove(struct classad *ad, const char *name);

void classad_set_value(struct classad *ad, const char *name, struct classad_value value);
void classad_set_boolean(struct classad *ad, const char *name, bool truth);
void classad_set_integer(struct classad *ad, const char *name, int64_t integer);
void classad_set_real(struct classad *ad, const char *name, double real);
void classad_set_string(struct classad *ad, const char *name, const char *text);

/* Makes room for that many more attributes at once, which only saves time. */
void classad_reserve(struct classad *ad, size_t more);

/* Gives back the spare room of a small ad that is to be kept for long, which only saves memory.
 * A copy that is made then takes still less. */
void classad_trim(struct classad *ad);

/* Sets in `ad` every attribute that shows in `from`. */
void classad_update(struct classad *ad, const struct classad *from);

/* Steps through the attributes that show, in no useful order, while the ad stays unchanged:
 *
 *     for (struct classad_cursor at = {.ad = ad}; classad_next(&at);)
 *         use(at.attribute);
 *
 * With `own`, only through what the ad itself stores; a removal then has a NULL `expr`. */
struct classad_cursor {
    const struct classad *ad;
    bool own;
    struct classad_attribute attribute;
    const struct classad *layer;
    size_t place;
};
bool classad_next(struct classad_cursor *cursor);

size_t classad_count(const struct classad *ad);

/* Roughly how long the ad's own attributes are as text, not counting escapes. */
size_t classad_own_bytes(const struct classad *ad);

/* The attributes that show, as struct classad_attribute, by name without regard to case. */
GArray *classad_sorted(const struct classad *ad);

/* The same for what the ad itself stores, removals included. */
GArray *classad_sorted_own(const struct classad *ad);

/* Whether two ads show the same attributes. Equal ads have equal hashes. */
bool classad_equal(const struct classad *a, const struct classad *b);
uint32_t classad_hash(const struct classad *ad);
