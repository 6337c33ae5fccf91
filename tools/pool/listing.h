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
    {.name = "long", .alias = "l", .help = "Print the ads in long form"},                          \
    {.name = "json", .help = "Print the ads as JSON"},                                             \
    {.name = "attributes", .value = "A,B", .help = "Print only these attributes of the ads"},      \
    {.name = "wide", .help = "Changes nothing: no column is ever cut short"}
/* clang-format on */

struct listing {
    enum query_subject subject;
    const char *constraint; /* that the command's own options imply, or NULL */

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

/* The name of one of LISTING_OPTIONS that was given, or NULL. */
const char *listing_option_given(const struct arguments *arguments);
