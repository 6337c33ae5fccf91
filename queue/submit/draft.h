/* draft.h: the job ad being made, as a rule sees it.
 *
 * The first fault sticks: later calls do no harm, so a rule need not check each one. What is
 * costly (parsing, looking at files) is remembered for the whole submission. */
#pragma once

#include "classad/eval.h"
#include "common/config/macros.h"
#include "queue/submit/commands.h"
#include "queue/submit/submit.h"

struct draft {
    const struct submit_request *request;
    struct macros *macros;
    char *submit_dir;
    struct classad *ad;
    bool is_first;      /* of its cluster; a later job keeps this one's value of what it omits */
    GHashTable *custom; /* names set by +X, which no command overrides */
    struct classad_expr *first_requirements; /* as the first job's author wrote them, or NULL */

    bool varies; /* something read since this was cleared may differ for the next job */
    bool failed;
    const struct macro *blamed; /* the command last found */
    struct origin queue_origin; /* blamed where there is none */
    struct error *err;

    struct draft_memory *memory;
};

struct draft *draft_create(const struct submit_request *request, struct macros *macros,
                           struct error *err);
void draft_destroy(struct draft *draft);

/* Starts on another ad, which is borrowed. Texts and expressions returned so far become invalid. */
void draft_begin(struct draft *draft, struct classad *ad);

/* The row of the table with that name or alias, or NULL. */
const struct submit_command *draft_command(const struct draft *draft, const char *name);

/* The macro that gives the command under any of its names, or NULL. */
const struct macro *draft_macro(struct draft *draft, const struct submit_command *command);

/* A command's value, expanded and trimmed; NULL if absent or empty. */
const char *draft_read(struct draft *draft, const struct submit_command *command);
const char *draft_text(struct draft *draft, const char *name);
bool draft_boolean(struct draft *draft, const char *name, bool otherwise);

/* Blames the command last read. */
void draft_fail(struct draft *draft, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Says each text once in a submission, and nothing in a dry run. */
void draft_warn(struct draft *draft, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The user's text as an expression; NULL for NULL, or on a fault. */
const struct classad_expr *draft_parse(struct draft *draft, const char *text);

/* A NULL `expr` removes the attribute. */
void draft_set(struct draft *draft, const char *name, const struct classad_expr *expr);
void draft_set_string(struct draft *draft, const char *name, const char *text);
void draft_set_integer(struct draft *draft, const char *name, int64_t integer);
void draft_set_boolean(struct draft *draft, const char *name, bool truth);

/* Applies the rule to another command, if that is present, and says whether it was. */
bool draft_apply(struct draft *draft, const char *name, submit_rule *rule);

/* For expressions that a rule composes. This appends `expr` after `joint`, which is " && " or
 * " || " and is left out at the start, in parentheses only if it would otherwise come apart. */
void draft_join(GString *text, const char *joint, const struct classad_expr *expr);
void draft_set_composed(struct draft *draft, const char *name, const char *text);

struct file_facts {
    int failure; /* an errno if it cannot be reached, else 0 */
    bool is_directory, is_readable, is_writable, is_executable;
    int64_t size_kib; /* of a directory, -1 until a rule has worked it out */
};

struct file_facts *draft_file(struct draft *draft, const char *absolute_path);
