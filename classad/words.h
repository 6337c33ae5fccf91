/* words.h: HTCondor's spellings of a job's arguments and environment.
 *
 * New style separates words by blanks and protects them with single quotes, a doubled one
 * standing for itself: a 'b c' 'it''s'. Old style has no quoting; an old environment is
 * separated by semicolons. The double quotes that a submit file adds are not part of either. */
#pragma once

#include "classad/context.h"

/* Each returns a vector for g_strfreev(), or NULL if a quote is left open. */
char **classad_words_split(const char *text, struct classad_error *err);
char **classad_words_split_old(const char *text);

/* Vectors of NAME=value, a later value replacing an earlier one in its place. NULL if an entry
 * has no name or no `=`. */
char **classad_environment_split(const char *text, struct classad_error *err);
char **classad_environment_split_old(const char *text, struct classad_error *err);

/* New style, quoted as HTCondor does it: a b' 'c. The caller frees the result. */
char *classad_words_join(char *const *words);
