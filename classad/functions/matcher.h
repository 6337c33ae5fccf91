/* matcher.h: PCRE2 patterns, compiled once and matched at the evaluation's expense.
 *
 * What a match costs does not depend on whether its pattern was compiled already, so neither
 * does any result. */
#pragma once

#include "classad/eval/evaluation.h"

enum {
    PATTERN_MAX_GROUPS = 10 /* that can be asked for: \0 to \9 */
};

struct pattern;

/* `options` are letters among "imsx"; others are ignored. NULL if the pattern is faulty. The
 * result lasts until the next call, so evaluate nothing while holding it. */
struct pattern *pattern_get(struct evaluation *evaluation, const char *text, const char *options);

/* Looks from byte `from` on, with `moving_on` for a match that is not an empty one right there.
 * Gives true or false, or `error` if the search takes too much. */
struct classad_value pattern_search(struct pattern *pattern, struct evaluation *evaluation,
                                    const struct classad_string *subject, size_t from,
                                    bool moving_on);

struct span {
    size_t start;
    size_t end;
};

/* Where a group of the latest match lies, 0 being all of it. One that took no part is empty.
 * False if the pattern has no such group. */
bool pattern_group(const struct pattern *pattern, unsigned group, struct span *span);
