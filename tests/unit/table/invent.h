/* invent.h: random expressions and ads, from so few names that they keep running into each other.
 */
#pragma once

#include "classad/ad.h"

struct inventor {
    struct classad_context *context;
    GRand *random;
    int variety;     /* how many different numbers and strings there are */
    double wildness; /* the chance that an attribute is an expression rather than a literal */
    double gaps;     /* the chance that it is missing, or of an unexpected type */
};

const char *invent_name(struct inventor *inventor);
struct classad_expr *invent_expr(struct inventor *inventor, int depth);

/* Mostly a weighted sum of comparisons with strings, as is the rank of a job that follows its data.
 */
struct classad_expr *invent_rank(struct inventor *inventor);

/* For the attribute of that name; NULL for a gap. */
struct classad_expr *invent_attribute(struct inventor *inventor, const char *name);

/* Machines tend to have the names early in the alphabet, and jobs the late ones. */
struct classad *invent_ad(struct inventor *inventor, bool machine);
