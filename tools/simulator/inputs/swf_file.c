#include "tools/simulator/inputs/swf_file.h"

#include <errno.h>
#include <unistd.h>
#include <zlib.h>

#include "classad/files/input.h"
#include "common/config/text.h"
#include "tools/simulator/inputs/notation.h"
#include "tools/simulator/inputs/source.h"

enum {
    MAX_LINE_BYTES = 1 << 16,
    MAX_DIGITS = 12,
};

struct swf_file {
    gzFile stream;
    char *name;
    int line;
    bool past_header;
    struct swf_header header;

    /* What is read but not yet used lies between these, and is followed by a NUL. */
    char *next;
    char *end;
    char buffer[2 * MAX_LINE_BYTES + 1];
};

struct swf_file *swf_file_open(const char *path, struct error *err)
{
    bool is_stdin = g_str_equal(path, "-");
    gzFile stream = is_stdin ? gzdopen(dup(STDIN_FILENO), "r") : gzopen(path, "re");
    if (!stream) {
        error_at(err, (struct origin){path, 0}, "%s", g_strerror(errno));
        return NULL;
    }
    struct swf_file *file = g_new0(struct swf_file, 1);
    file->stream = stream;
    file->name = g_strdup(is_stdin ? "<stdin>" : path);
    file->next = file->end = file->buffer;
    return file;
}

void swf_file_close(struct swf_file *file)
{
    gzclose(file->stream);
    g_free(file->name);
    g_free(file);
}

struct swf_header swf_file_header(const struct swf_file *file)
{
    return file->header;
}

const char *swf_file_name(const struct swf_file *file)
{
    return file->name;
}

/* Leaves a whole line, with its end, in the buffer, unless that is too long or the last. */
static bool refill(struct swf_file *file, struct error *err)
{
    size_t kept = (size_t)(file->end - file->next);
    if (kept >= MAX_LINE_BYTES || gzeof(file->stream))
        return true;
    file->next = memmove(file->buffer, file->next, kept);
    int count = gzread(file->stream, file->buffer + kept, sizeof file->buffer - 1 - kept);
    int status = Z_OK;
    gzerror(file->stream, &status);
    if (status == Z_ERRNO)
        return error_set(err, "%s", g_strerror(errno));
    if (status != Z_OK)
        return error_set(err, "the compressed data is %s somewhere past this line",
                         status == Z_BUF_ERROR ? "cut short" : "damaged");
    file->end = file->buffer + kept + count;
    *file->end = '\0';
    return true;
}

/* `*line` is NULL at the end, and otherwise lasts until the next call. */
static bool next_line(struct swf_file *file, const char **line, struct error *err)
{
    file->line += file->line < INT_MAX;
    if (!refill(file, err))
        return false;
    char *start = file->next;
    char *stop = start + strcspn(start, "\r\n");
    if (stop - start >= MAX_LINE_BYTES - 1)
        return error_set(err, "this line is longer than %d KiB", MAX_LINE_BYTES >> 10);
    if (!*stop && stop < file->end)
        return error_set(err, "a NUL byte: this is binary or UTF-16, and must be saved as UTF-8");
    file->next = stop + (*stop != '\0') + (stop[0] == '\r' && stop[1] == '\n');
    *stop = '\0';
    const char *marked = file->line == 1 ? text_after(start, BYTE_ORDER_MARK) : NULL;
    *line = start == file->end ? NULL : text_skip_blanks(marked ? marked : start);
    return true;
}

static bool read_comment(struct swf_file *file, const char *comment, struct error *err)
{
    g_auto(GStrv) words = text_split(comment, ";:" BLANKS);
    if (file->past_header || g_strv_length(words) < 2)
        return true;
    if (text_same(words[0], "MaxJobs"))
        g_ascii_string_to_signed(words[1], 10, 0, INT64_MAX, &file->header.job_count, NULL);
    return !text_same(words[0], "UnixStartTime") || g_str_equal(words[1], "-1") ||
           notation_integer(words[1], 0, SOURCE_LATEST_S, &file->header.start_s, err) ||
           error_wrap(err, NOWHERE, "UnixStartTime");
}

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static bool is_blank(char letter)
{
    return letter == ' ' || letter == '\t';
}

/* Returns what follows, or NULL. strtod() would take most of a replay's time. */
static const char *read_number(const char *text, int64_t *number)
{
    bool negative = *text == '-';
    const char *digits = text + negative, *at = digits;
    int64_t size = 0;
    for (; is_digit(*at) && at - digits < MAX_DIGITS; at++)
        size = 10 * size + (*at - '0');
    if (at == digits)
        return NULL;
    if (*at == '.') {
        size += is_digit(at[1]) && at[1] >= '5';
        at += 1 + strspn(at + 1, G_CSET_DIGITS);
    }
    *number = negative ? -size : size;
    return !*at || is_blank(*at) ? at : NULL;
}

static bool read_record(const char *rest, struct swf_record *record, struct error *err)
{
    for (int i = 0; i < SWF_FIELD_COUNT; i++) {
        if (!*rest)
            return error_set(err, "this record has %d of %d fields", i, SWF_FIELD_COUNT);
        const char *field = rest;
        if (!(rest = read_number(field, &record->field[i]))) {
            g_autofree char *word = g_strndup(field, strcspn(field, BLANKS));
            g_autofree char *shown = g_strescape(word, NULL);
            return error_set(err, "field %d: \"%.80s\" is not a number of at most %d digits", i + 1,
                             shown, MAX_DIGITS);
        }
        while (is_blank(*rest))
            rest++;
    }
    return !*rest || *rest == ';' ||
           error_set(err, "this record has more than %d fields", SWF_FIELD_COUNT);
}

static bool read_next(struct swf_file *file, struct swf_record *record, struct error *err)
{
    const char *line = NULL;
    do {
        if (!next_line(file, &line, err) ||
            (line && *line == ';' && !read_comment(file, line, err)))
            return false;
    } while (line && (!*line || *line == ';'));
    file->past_header = true;
    record->line = line ? file->line : 0;
    return !line || read_record(line, record, err);
}

bool swf_file_next(struct swf_file *file, struct swf_record *record, struct error *err)
{
    return read_next(file, record, err) ||
           notation_place(err, (struct origin){file->name, file->line});
}
