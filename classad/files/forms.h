/* forms.h: one ad in each of the forms, for reader.c and writer.c. */
#pragma once

#include "classad/files.h"
#include "classad/files/input.h"
#include "classad/files/pattern.h"

enum {
    JSON_MAX_DEPTH = 200 /* of arrays and objects within an ad */
};

/* Each consumes one ad, from its opening bracket, and gives it to the caller, or fails. */
typedef bool form_reader(struct classad_context *context, struct input *input, struct classad **ad,
                         struct classad_error *err);
form_reader classad_read_new, classad_read_json;

/* The same, but it gives NULL if only lines to skip were left. */
bool classad_read_long(struct classad_context *context, struct pattern *pattern,
                       struct input *input, struct classad **ad, struct classad_error *err);

typedef void form_writer(GString *out, const struct classad *ad);
form_writer classad_write_long, classad_write_new, classad_write_json;
