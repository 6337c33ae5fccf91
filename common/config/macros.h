/* macros.h: named text, as configuration and submit files define it. expand.h makes use of it.
 *
 * Names ignore letter case. Text is kept unexpanded, except that a macro's mention of itself
 * is replaced at once, so that `X = $(X) more` extends X. Empty text counts as undefined. */
#pragma once

#include "common/error.h"

enum {
    MACRO_MAX_BYTES = 4 << 20
};

struct macro_assignment {
    char *written;
    struct origin origin;
};

struct macro {
    char *name; /* as first spelled */
    GString *text;
    struct origin origin; /* NOWHERE for a built-in one */
    GArray *history;      /* struct macro_assignment, oldest first; empty for a built-in one */
    GArray *block_lines;  /* int: where each line of a `@=` block was written; or NULL */
    bool varies;          /* its owner changes the text between expansions */
    bool used;            /* it has been looked up */
};

struct macros;

/* Answers for a name that nobody has set, with text to g_free() or NULL. */
typedef char *macros_builtin(void *arg, const char *name);

/* With a `prefix`, which may be NULL, PREFIX.X stands for X wherever it is set. */
struct macros *macros_create(const char *prefix, macros_builtin *builtin, void *arg);
void macros_destroy(struct macros *macros);
DEFINE_OWNED(macros, macros_destroy)

/* The origin's file name must outlast the table. */
bool macros_assign(struct macros *macros, const char *name, const char *text, struct origin origin,
                   struct error *err);

/* The macro of exactly that name, made empty if it is new, for its owner to fill in. */
struct macro *macros_declare(struct macros *macros, const char *name);

/* NULL if undefined. A built-in result lasts until the next assignment. */
struct macro *macros_find(struct macros *macros, const char *name);

/* The same, but also finds one that was set to nothing. */
struct macro *macros_find_even_empty(struct macros *macros, const char *name);

/* Where that line of its text was written, counting from 0. */
struct origin macro_line_origin(const struct macro *macro, size_t line);

/* For an owner whose built-in macros have changed; and for one who begins afresh. */
void macros_forget_builtins(struct macros *macros);
void macros_forget_all(struct macros *macros);

/* Every struct macro that is not built in, oldest first. */
const GPtrArray *macros_all(const struct macros *macros);

/* In which macro functions evaluate their expressions. */
struct classad_context *macros_context(struct macros *macros);
