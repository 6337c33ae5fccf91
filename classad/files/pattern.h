/* pattern.h: an ad of a long-form dump, kept with its text, for later ads to be read against.
 *
 * Most lines of an ad are those of an earlier ad, in the same order. A run of such lines costs one
 * comparison of bytes and no memory, since the new ad stands on the pattern's:
 *
 *     pattern          next ad          which stores
 *     Arch = "x86"     Arch = "x86"
 *     Cpus = 8         Cpus = 4         Cpus = 4
 *     GPUs = 1                          the removal of GPUs
 *     State = "Idle"   State = "Idle"
 */
#pragma once

#include "classad/ad.h"

struct pattern;

struct pattern *pattern_create(struct classad_context *context);
void pattern_destroy(struct pattern *pattern);

/* An ad is given line by line, and then taken. After a failure, only destroy the pattern. */

/* Takes in the whole lines at the start of `text` that go on as the pattern does. Returns how many
 * bytes they are, and adds how many lines to `*line_count`. */
size_t pattern_follow(struct pattern *pattern, const char *text, size_t length, size_t *line_count);

/* If the line starts as the pattern's next does, with `name = `, the length of that; otherwise 0.
 */
size_t pattern_expects(const struct pattern *pattern, const char *line, size_t length,
                       const struct classad_string **name);

/* Takes in any other line, as it stood but for its newline, and what it means. */
void pattern_depart(struct pattern *pattern, const char *line, size_t length,
                    struct classad_attribute attribute);

/* Whether any line has been taken in since the last ad. */
bool pattern_has_ad(const struct pattern *pattern);

/* The caller's; NULL if there is none. */
struct classad *pattern_take_ad(struct pattern *pattern);
