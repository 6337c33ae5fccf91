/* reader.c: telling the forms apart, and finding the ads in a stream.
 *
 * A stream that starts with a bracket is a series of ads and lists of ads. Two bytes tell which:
 *
 *     [ {    a JSON list          [ other    an ad in new form
 *     { [    a new-form list      { other    a JSON ad
 *
 * [] and {} are empty lists. Any other stream is in long form. */
#include "classad/files/forms.h"

enum stream_kind {
    STREAM_UNSEEN,
    STREAM_LONG,
    STREAM_BRACKETED,
};

struct classad_reader {
    struct classad_context *context;
    struct input input;
    struct pattern *pattern;
    enum stream_kind kind;
    char list_closer; /* of the list that the last ad stood in; otherwise NUL */
};

struct classad_reader *classad_reader_create(struct classad_context *context, FILE *stream)
{
    struct classad_reader *reader = g_new0(struct classad_reader, 1);
    reader->context = context;
    reader->pattern = pattern_create(context);
    input_init(&reader->input, stream);
    return reader;
}

void classad_reader_destroy(struct classad_reader *reader)
{
    if (!reader)
        return;
    input_finish(&reader->input);
    pattern_destroy(reader->pattern);
    g_free(reader);
}

int classad_reader_line(const struct classad_reader *reader)
{
    return reader->input.ad_line;
}

static bool detect_kind(struct classad_reader *reader, struct classad_error *err)
{
    struct input *input = &reader->input;
    if (input_has(input, 0, "\xFF\xFE") || input_has(input, 0, "\xFE\xFF") ||
        input_peek(input, 0) == '\0' || input_peek(input, 1) == '\0')
        return classad_fail(err, 1, "this is UTF-16 or binary: save it as UTF-8 text");
    if (input_has(input, 0, "\x1F\x8B"))
        return classad_fail(err, 1, "this is compressed: unpack it with gunzip");
    int first = input_peek(input, input_past_filler(input, 0));
    reader->kind = first == '[' || first == '{' ? STREAM_BRACKETED : STREAM_LONG;
    return true;
}

/* Moves to the next ad of the list, or out of the list. */
static bool continue_list(struct classad_reader *reader, struct classad_error *err)
{
    struct input *input = &reader->input;
    bool is_json = reader->list_closer == ']';
    int mark = input_skip_filler(input);
    if (mark != ',' && mark != reader->list_closer)
        return input_expected(input, is_json ? "`,` or `]`" : "`,` or `}`", err);
    input_consume(input, 1);
    if (mark == reader->list_closer)
        reader->list_closer = '\0';
    else if (input_skip_filler(input) != (is_json ? '{' : '['))
        return input_expected(input, "an ad", err);
    return true;
}

/* Moves past empty lists, and into the next list if that is where the next ad stands. */
static void enter_list(struct classad_reader *reader)
{
    struct input *input = &reader->input;
    for (int opener; (opener = input_skip_filler(input)) == '[' || opener == '{';) {
        char closer = opener == '[' ? ']' : '}';
        size_t offset = input_past_filler(input, 1);
        int second = input_peek(input, offset);
        if (second == (opener == '[' ? '{' : '[')) {
            reader->list_closer = closer;
            input_consume(input, offset);
        }
        if (second != closer)
            return;
        input_consume(input, offset + 1);
    }
}

static bool read_bracketed(struct classad_reader *reader, struct classad **ad,
                           struct classad_error *err)
{
    struct input *input = &reader->input;
    input_begin_ad(input);
    if (reader->list_closer && !continue_list(reader, err))
        return false;
    if (!reader->list_closer)
        enter_list(reader);
    input_begin_ad(input);
    switch (input_peek(input, 0)) {
    case EOF:
        return true;
    case '[':
        return classad_read_new(reader->context, input, ad, err);
    case '{':
        return classad_read_json(reader->context, input, ad, err);
    default:
        return input_expected(input, "an ad", err);
    }
}

bool classad_reader_next(struct classad_reader *reader, struct classad **ad,
                         struct classad_error *err)
{
    OWNED(classad) *next = NULL;
    bool read = reader->kind != STREAM_UNSEEN || detect_kind(reader, err);
    if (read && reader->kind == STREAM_LONG)
        read = classad_read_long(reader->context, reader->pattern, &reader->input, &next, err);
    else if (read)
        read = read_bracketed(reader, &next, err);
    read = input_check(&reader->input, err) && read;
    *ad = read ? g_steal_pointer(&next) : NULL;
    return read;
}
