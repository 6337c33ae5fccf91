#include "classad/files/input.h"

#include <errno.h>
#include <string.h>

enum {
    PIECE_BYTES = 128 << 10
};

void input_init(struct input *input, FILE *stream)
{
    char *buffer = g_malloc(PIECE_BYTES);
    *input = (struct input){
        .stream = stream,
        .buffer = buffer,
        .capacity = PIECE_BYTES,
        .next = buffer,
        .end = buffer,
        .line = 1,
        .ad_line = 1,
    };
}

void input_finish(struct input *input)
{
    g_free(input->buffer);
}

bool input_fill(struct input *input)
{
    size_t kept = input->end - input->next;
    if (!input->ended && input->ad_bytes + kept > INPUT_MAX_AD_BYTES)
        input->ended = input->ad_too_large = true;
    if (input->ended)
        return false;

    memmove(input->buffer, input->next, kept);
    if (kept > input->capacity / 2) {
        input->capacity *= 2;
        input->buffer = g_realloc(input->buffer, input->capacity);
    }
    size_t added = fread(input->buffer + kept, 1,
                         MIN(input->capacity - kept, MAX(kept, PIECE_BYTES)), input->stream);
    input->read_errno = ferror(input->stream) ? errno : 0;
    input->ended = input->read_errno || feof(input->stream);
    input->next = input->buffer;
    input->end = input->buffer + kept + added;
    return added > 0;
}

bool input_has(struct input *input, size_t offset, const char *text)
{
    for (; *text; text++)
        if (input_peek(input, offset++) != (unsigned char)*text)
            return false;
    return true;
}

size_t input_past(struct input *input, size_t offset, const char *text)
{
    for (; input_peek(input, offset) != EOF; offset++)
        if (input_has(input, offset, text))
            return offset + strlen(text);
    return offset;
}

size_t input_past_quoted(struct input *input, size_t offset)
{
    int quote = input_peek(input, offset++);
    for (int byte; (byte = input_peek(input, offset++)) != EOF;) {
        if (byte == quote)
            return offset;
        offset += byte == '\\';
    }
    return 0;
}

/* The offset past one piece of filler; `offset` itself if there is none. */
static size_t past_one_filler(struct input *input, size_t offset)
{
    int byte = input_peek(input, offset);
    if (byte != EOF && g_ascii_isspace(byte))
        return offset + 1;
    if (byte == '#' || input_has(input, offset, "//"))
        return input_past(input, offset, "\n");
    if (input_has(input, offset, "/*"))
        return input_past(input, offset + 2, "*/");
    return input_has(input, offset, BYTE_ORDER_MARK) ? offset + strlen(BYTE_ORDER_MARK) : offset;
}

size_t input_past_filler(struct input *input, size_t offset)
{
    for (size_t further; (further = past_one_filler(input, offset)) != offset;)
        offset = further;
    return offset;
}

void input_consume(struct input *input, size_t length)
{
    size_t newlines = 0;
    for (size_t i = 0; i < length; i++)
        newlines += input->next[i] == '\n';
    input_advance(input, length, newlines);
}

int input_skip_filler(struct input *input)
{
    input_consume(input, input_past_filler(input, 0));
    return input_peek(input, 0);
}

bool input_line(struct input *input, const char **text, size_t *length)
{
    const char *newline = NULL;
    do
        newline = memchr(input->next, '\n', input->end - input->next);
    while (!newline && input_fill(input));
    *text = input->next;
    *length = (newline ? newline : input->end) - input->next;
    input_advance(input, *length + (newline != NULL), newline != NULL);
    return newline || *length;
}

void input_begin_ad(struct input *input)
{
    input->ad_line = input->line;
    input->ad_bytes = 0;
}

bool input_expected(struct input *input, const char *what, struct classad_error *err)
{
    int byte = input_peek(input, 0);
    if (byte == EOF)
        return classad_fail(err, input->line, "expected %s, but the file ends", what);
    if (g_ascii_isgraph(byte))
        return classad_fail(err, input->line, "expected %s, not `%c`", what, byte);
    return classad_fail(err, input->line, "expected %s, not byte 0x%02X", what, byte);
}

bool input_check(const struct input *input, struct classad_error *err)
{
    if (input->read_errno)
        return classad_fail(err, 0, "%s", g_strerror(input->read_errno));
    if (input->ad_too_large || input->ad_bytes > INPUT_MAX_AD_BYTES)
        return classad_fail(err, input->ad_line, "this ad is larger than %d MiB",
                            INPUT_MAX_AD_BYTES >> 20);
    return true;
}
