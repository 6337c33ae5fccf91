/* files.h: ads in bulk: the long, new and JSON forms, and the exact form that programs exchange. */
#pragma once

#include <stdio.h>

#include "classad/ad.h"

enum classad_format {
    CLASSAD_FORMAT_LONG,
    CLASSAD_FORMAT_NEW,
    CLASSAD_FORMAT_JSON,
};

/* Reads one ad at a time, in whichever form the stream holds. The stream stays the caller's. */
struct classad_reader;
struct classad_reader *classad_reader_create(struct classad_context *context, FILE *stream);
void classad_reader_destroy(struct classad_reader *reader);
DEFINE_OWNED(classad_reader, classad_reader_destroy)

/* On success `*ad` is the caller's, or NULL at the end of the stream. It may stand on a base that
 * it shares with others of the stream. After a failure, only destroy the reader. */
bool classad_reader_next(struct classad_reader *reader, struct classad **ad,
                         struct classad_error *err);

/* The line on which the ad last returned begins. */
int classad_reader_line(const struct classad_reader *reader);

/* Appends ads to `out`, which the caller may empty between calls. Start with a zero `count`. */
struct classad_writer {
    enum classad_format format;
    GString *out;
    size_t count;
};
void classad_writer_add(struct classad_writer *writer, const struct classad *ad);
void classad_writer_finish(struct classad_writer *writer);

/* Appends what `ad` itself stores, leaving out its base: a line `name = expression` in exact
 * style for each attribute, and a line `name` for each removal, sorted. */
void classad_encode(GString *out, const struct classad *ad);

/* The same for every attribute that shows. */
void classad_encode_whole(GString *out, const struct classad *ad);

/* The reverse: an ad without a base, ready for classad_set_base(). NULL on failure. Lines seen
 * lately are not parsed again. */
struct classad *classad_decode(struct classad_context *context, const char *text, size_t length,
                               struct classad_error *err);
