/* input.h: a stream, read in large pieces, that knows which line it is on.
 *
 * A failure to read, or to find an end within the limit, looks like the end of the stream to the
 * parsers; whoever drives them asks input_check() afterwards. */
#pragma once

#include <stdio.h>

#include "classad/context.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

enum {
    INPUT_MAX_AD_BYTES = 16 << 20
};

struct input {
    FILE *stream;
    char *buffer;
    size_t capacity;
    const char *next; /* the first byte not yet consumed */
    const char *end;
    int line;        /* of `next` */
    int ad_line;     /* where the ad being read begins */
    size_t ad_bytes; /* how much of it has been consumed */
    bool ended;
    int read_errno;
    bool ad_too_large;
};

void input_init(struct input *input, FILE *stream);
void input_finish(struct input *input);

/* Reads more, which may move what `next` points at. False if there is no more. */
bool input_fill(struct input *input);

/* The byte that far past `next`, or EOF. */
static inline int input_peek(struct input *input, size_t offset)
{
    while (offset >= (size_t)(input->end - input->next))
        if (!input_fill(input))
            return EOF;
    return (unsigned char)input->next[offset];
}

bool input_has(struct input *input, size_t offset, const char *text);

/* The offset just past the next `text` from `offset` on, or that of the end of the stream. */
size_t input_past(struct input *input, size_t offset, const char *text);

/* For the quote at `offset`, the offset just past the one that closes it; 0 if none does. */
size_t input_past_quoted(struct input *input, size_t offset);

/* The first offset from `offset` on that is not in a blank, a comment or a byte order mark. */
size_t input_past_filler(struct input *input, size_t offset);

void input_consume(struct input *input, size_t length);

/* The same for one who knows how many lines that is. */
static inline void input_advance(struct input *input, size_t length, size_t newlines)
{
    input->next += length;
    input->ad_bytes += length;
    input->line = (int)MIN(input->line + newlines, INT_MAX);
}

/* Consumes filler, and returns the byte after it. */
int input_skip_filler(struct input *input);

/* Consumes a line. It comes without its newline, and lasts until the next use of `input`. */
bool input_line(struct input *input, const char **text, size_t *length);

/* Starts counting towards the limit anew. */
void input_begin_ad(struct input *input);

/* Fails with "expected `what`" and what stands at `next` instead. */
bool input_expected(struct input *input, const char *what, struct classad_error *err);

/* False if the stream did not really end where it seemed to. */
bool input_check(const struct input *input, struct classad_error *err);
