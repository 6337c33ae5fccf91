/* call.h: what the built-in functions share in reading arguments and making results. */
#pragma once

#include "classad/functions/function.h"

/* Whether any argument has the type, and whether all of them do. */
bool call_any_is(const struct call *call, enum classad_type type);
bool call_all_are(const struct call *call, enum classad_type type);

/* The commonest answer to unfit arguments: `undefined` if one is that and none is `error`. */
struct classad_value call_refuse(const struct call *call);

/* The text of a string argument, or `otherwise` if it was left out or is no string. */
const char *call_text_or(const struct call *call, size_t index, const char *otherwise);

/* What string(), real() and int() make of a value. `undefined` and `error` stay as they are. */
struct classad_value call_to_string(const struct call *call, struct classad_value value);
struct classad_value call_to_real(struct classad_value value);
struct classad_value call_to_integer(struct classad_value value);

/* Truncates. `error` for NaN and for what does not fit. */
struct classad_value call_integer_from(double real);

/* The number that `text` starts with: an integer if it is written as one. Otherwise `error`. */
struct classad_value call_read_number(const char *text);

/* Each makes a copy that lasts as long as the evaluation's result. */
struct classad_value call_text(const struct call *call, const char *text);
struct classad_value call_buffer(const struct call *call, const GString *buffer);
struct classad_value call_list(const struct call *call, const GArray *values);

/* Appends to a result in the making, and pays for it. False if the evaluation is abandoned. */
bool call_append(const struct call *call, GString *out, const char *text, size_t length);

/* An empty array of struct classad_value. */
GArray *call_values_create(void);

/* Every element of a list, evaluated; fewer if the evaluation is abandoned. */
GArray *call_elements(const struct call *call, const struct classad_list *list);

/* The items of a string list as string values: trimmed, and without the empty ones. */
GArray *call_items(const struct call *call, const char *text, const char *delimiters);

static inline struct classad_value value_at(const GArray *values, size_t index)
{
    return g_array_index(values, struct classad_value, index);
}
