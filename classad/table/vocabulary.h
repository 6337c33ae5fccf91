/* vocabulary.h: what a table has seen of each attribute in its rows.
 *
 * It only ever widens, so a conclusion drawn from it is true of every row until `doubted` is
 * set. Its size follows the rows, never the ads that they are matched against. */
#pragma once

#include "classad/ad.h"
#include "classad/syntax/registry.h"

enum {
    FORM_LIMIT = 48,
    REACH_ATTRIBUTES = 4,
};

struct attribute {
    const struct classad_string *name;
    uint64_t bit; /* once consulted: stands for it, and perhaps others, in what terms read */
    bool sometimes_absent;
    bool sometimes_literal;
    bool too_many_forms;
    GPtrArray *forms;      /* the distinct expressions other than literals, up to the limit */
    GPtrArray *references; /* every name that any of them mentions, even past the limit */
    unsigned traits;       /* and their traits */
    bool consulted;        /* a conclusion rests on it */
};

struct vocabulary {
    struct classad_context *context;
    struct classad_registry attributes; /* by name */
    GPtrArray *all;                     /* the same, which this owns */
    GPtrArray *everywhere;              /* the attributes that no row has lacked */
    struct classad
        *known_base;        /* a frozen one that rows stand on and that holds no news; or NULL */
    GPtrArray *beyond_base; /* those of `everywhere` that it lacks */
    size_t consulted_count;
    bool has_seen_rows;
    bool doubted;
    uint64_t version; /* rises with the references and traits */
};

void vocabulary_init(struct vocabulary *vocabulary, struct classad_context *context);
void vocabulary_finish(struct vocabulary *vocabulary);

void vocabulary_learn_row(struct vocabulary *vocabulary, const struct classad *ad);

/* Returns the attribute's bit, or 0 if no term can have read it. */
uint64_t vocabulary_learn_change(struct vocabulary *vocabulary, const struct classad *ad,
                                 const char *name);

/* NULL if no row has ever had it. The second is for one who will rely on the answer. */
struct attribute *vocabulary_find(const struct vocabulary *vocabulary,
                                  const struct classad_string *name);
struct attribute *vocabulary_consult(struct vocabulary *vocabulary,
                                     const struct classad_string *name);

/* All that an expression can come to read, in a row or in `other`, by following names. */
struct reach {
    struct classad *projection; /* the part of `other`; the caller's */
    uint64_t row_bits;
    size_t attribute_count;                               /* of the rows */
    const struct attribute *attributes[REACH_ATTRIBUTES]; /* the first of those */
    unsigned traits;
};
struct reach vocabulary_reach(struct vocabulary *vocabulary, const struct classad_expr *expr,
                              const struct classad *other);
