/* forms.h: one ad in each of the forms, for reader.c and writer.c. */
#pragma once

#include "classad/files.h"
#include "classad/files/input.h"

enum {
    JSON_MAX_DEPTH = 200 /* of arrays and objects within an ad */
};

/* Each consumes one ad and gives it to the caller, or fails. The long form's gives NULL if only
 * lines to skip were left; the others start at the ad's opening bracket. */
typedef bool form_reader(struct classad_context *context, struct input *input, struct classad **ad,
                         struct classad_error *err);
form_reader classad_read_long, classad_read_new, classad_read_json;

typedef void form_writer(GString *out, const struct classad *ad);
form_writer classad_write_long, classad_write_new, classad_write_json;
