/* intern.h: a context's strings, and the rest of its inside. */
#pragma once

#include "classad/context.h"
#include "classad/eval/arena.h"
#include "classad/syntax/registry.h"
#include "classad/value.h"

/* Names that mean something by themselves, unless an attribute hides them. */
enum classad_word {
    WORD_NONE,
    WORD_MY,     /* or self */
    WORD_TARGET, /* or other */
    WORD_PARENT,
    WORD_CURRENT_TIME,
};

struct classad_line_cache;
struct classad_pattern_cache;
struct classad_text;

enum {
    RECENT_NAME_BITS = 9,
    RECENT_NUMBER_BITS = 10,
};

struct classad_context {
    struct classad_registry strings;
    struct classad_registry nodes; /* some of them: see node.h */
    size_t node_count;
    GHashTable *texts; /* by ad: see classad_text() */
    GRand *random;
    struct classad_host host;
    struct classad_effort effort;
    struct classad *empty_ad;
    struct classad_value *stack;            /* the evaluator's */
    struct classad_arena scratch;           /* what the latest evaluation made */
    GPtrArray *kept;                        /* and the expressions that it parsed */
    struct classad_line_cache *lines;       /* made on first use, by files/ */
    struct classad_pattern_cache *patterns; /* made on first use, by functions/ */
    void (*destroy_lines)(struct classad_line_cache *lines);
    void (*destroy_patterns)(struct classad_pattern_cache *patterns);

    /* Programs use the same few names and numbers over and over. Each holds a reference. */
    const struct classad_string *recent_names[1 << RECENT_NAME_BITS]; /* by address of the text */
    struct classad_expr *recent_numbers[1 << RECENT_NUMBER_BITS];     /* by hash */
};

/* What lies behind an interned struct classad_string. */
struct interned {
    struct classad_string string;
    struct classad_expr *as_literal, *as_name; /* its nodes, while they exist */
    uint32_t hash; /* of the exact bytes, so that spellings of one word do not collide */
    uint32_t references;
    uint8_t word;
    char text[];
};

/* Returns a reference. `text` holds no NUL within `length`. */
const struct classad_string *classad_intern(struct classad_context *context, const char *text,
                                            size_t length);

/* The same for a name in a program's text, but borrowed until the next call. */
const struct classad_string *classad_name(struct classad_context *context, const char *text);

/* For interned strings only. */
void classad_string_release(struct classad_context *context, const struct classad_string *string);

static inline const struct classad_string *
classad_string_retain(const struct classad_string *string)
{
    ((struct interned *)string)->references++;
    return string;
}

static inline enum classad_word classad_string_word(const struct classad_string *string)
{
    return ((const struct interned *)string)->word;
}

uint32_t classad_folded_hash(const char *text, size_t length);

/* For GHashTables whose keys are names. */
guint classad_name_hash(gconstpointer name);
gboolean classad_name_equal(gconstpointer a, gconstpointer b);

/* Whether the ad, or its base, has ever had an attribute that hides MY or TARGET. */
bool classad_hides_words(const struct classad *ad);

/* How many attributes and removals the ad itself stores. */
size_t classad_own_count(const struct classad *ad);

/* The ad's text, which `create` makes if it is not known, and g_free() takes when the ad changes or
 * goes. NULL unless the ad has no base, and so many share it that the memory hardly counts. */
const struct classad_text *classad_text(const struct classad *ad,
                                        struct classad_text *(*create)(const struct classad *ad));

/* Promises that the ad will never change, so that what is learnt of it stays true. */
void classad_freeze(struct classad *ad);
bool classad_is_frozen(const struct classad *ad);

/* Records a removal in an ad that has no base yet. */
void classad_put_removal(struct classad *ad, const struct classad_string *name);
