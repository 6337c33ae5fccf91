/* listing.h: what the commands that list share: selecting ads, and every way of printing them
 * other than the command's own table. */
#pragma once

#include "tools/pool/session.h"

/* clang-format off */
#define LISTING_OPTIONS                                                                            \
    CONSTRAINT_OPTION,                                                                             \
    {.name = "limit", .alias = "match", .value = "N", .help = "Stop after N ads"},                 \
    {.name = "autoformat", .alias = "af", .value = "EXPR", .gathers = true, .modifiers = true,     \
     .help = "Print these values; -af:h adds headings, -af:j job ids"},                            \
    {.name = "format", .alias = "f", .value = "FORMAT EXPR", .is_pair = true,                      \
     .help = "Print a value as printf would; may be repeated"},                                    \
    {.name = "long", .alias = "l", .modifiers = true,                                              \
     .help = "Print the ads in long form; -long:new in new form"},                                 \
    {.name = "json", .help = "Print the ads as JSON"},                                             \
    {.name = "attributes", .value = "A,B", .help = "Print only these attributes of the ads"},      \
    {.name = "wide", .alias = "w", .modifiers = true}
/* clang-format on */

struct listing {
    enum query_subject subject;
    const char *constraint; /* that the command's own options imply, or NULL */
    const char *owner;      /* the same: one more operand, or NULL */
    struct period period;   /* for QUERY_USAGE */

    /* The command's own table. */
    const char *attributes; /* those that it reads, separated by blanks; none for all */
    void (*add)(void *arg, const struct classad *ad); /* must keep no reference to it */
    void (*print)(void *arg);

    /* If only totals are wanted: -long, -json and -af then show the one ad that this fills in,
     * after `add` has seen all the others. */
    void (*summarize)(void *arg, struct classad *totals);
    void *arg;
};

/* The command's options must include LISTING_OPTIONS. Returns the exit status. */
int listing_run(const struct listing *listing, const struct arguments *arguments);

/* Narrows the query by the operands, --constraint, and what `listing` implies. Returns
 * the exit status. */
int listing_select(struct query_message *query, const struct listing *listing,
                   const struct arguments *arguments, struct classad_context *context);

/* The name of the last of LISTING_OPTIONS that was given, or NULL. */
const char *listing_option_given(const struct arguments *arguments);
