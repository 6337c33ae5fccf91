/* match_macros.h: what a job leaves for the machine to fill in.
 *
 *     $$(Name)           the slot's attribute
 *     $$(Name:default)   the same, or the default if it is undefined
 *     $$([expression])   evaluated with the job as MY and the slot as TARGET
 *     $$(DOLLARDOLLAR)   $$
 *
 * A string is put in without its quotes. What is put in is not searched again. */
#pragma once

#include "classad/eval.h"
#include "common/error.h"

/* `env` has the job as MY and the slot as TARGET. What is put in is taken off `*budget_bytes`.
 * The caller frees the result. NULL if a macro has no value or the budget is spent. */
char *match_macros_expand(const char *text, struct classad_env env, size_t *budget_bytes,
                          struct error *err);

/* The same for paths on the submit host, which a machine must not be able to redirect: a value
 * that could lead to another directory, or make another item of a list, is a failure. */
char *match_macros_expand_in_paths(const char *text, struct classad_env env, size_t *budget_bytes,
                                   struct error *err);
