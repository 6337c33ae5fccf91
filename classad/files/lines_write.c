/* lines_write.c: writes ads with an attribute on each line: the long form, and the exact one. */
#include <string.h>

#include "classad/files/forms.h"
#include "classad/print.h"
#include "classad/syntax/intern.h"

enum {
    USUAL_LINE_BYTES = 30
};

struct line {
    const struct classad_string *name;
    size_t start;
};

/* An ad in the exact form. One more line marks the end, and the bytes follow it. */
struct classad_text {
    size_t count;
    struct line lines[];
};

static void make_room(GString *out, size_t lines)
{
    size_t length = out->len;
    g_string_truncate(g_string_set_size(out, length + lines * USUAL_LINE_BYTES), length);
}

static void append_line(GString *out, struct classad_attribute attribute, enum classad_style style)
{
    classad_print_name(out, attribute.name);
    if (attribute.expr)
        classad_print(g_string_append_len(out, " = ", 3), attribute.expr, style);
    g_string_append_c(out, '\n');
}

static void append_lines(GString *out, const GArray *attributes, enum classad_style style)
{
    make_room(out, attributes->len);
    for (size_t i = 0; i < attributes->len; i++)
        append_line(out, g_array_index(attributes, struct classad_attribute, i), style);
}

void classad_write_long(GString *out, const struct classad *ad)
{
    g_autoptr(GArray) attributes = classad_sorted(ad);
    append_lines(out, attributes, CLASSAD_STYLE_LONG);
}

void classad_encode(GString *out, const struct classad *ad)
{
    g_autoptr(GArray) attributes = classad_sorted_own(ad);
    append_lines(out, attributes, CLASSAD_STYLE_EXACT);
}

static struct classad_text *text_create(const struct classad *ad)
{
    g_autoptr(GArray) attributes = classad_sorted(ad);
    size_t count = attributes->len;
    size_t head_bytes = sizeof(struct classad_text) + (count + 1) * sizeof(struct line);
    struct classad_text *text = g_malloc(head_bytes);
    g_autoptr(GString) bytes = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        struct classad_attribute attribute = g_array_index(attributes, struct classad_attribute, i);
        text->lines[i] = (struct line){attribute.name, bytes->len};
        append_line(bytes, attribute, CLASSAD_STYLE_EXACT);
    }
    text->lines[count] = (struct line){.start = bytes->len};
    text->count = count;
    text = g_realloc(text, head_bytes + bytes->len);
    memcpy((char *)text + head_bytes, bytes->str, bytes->len);
    return text;
}

static void copy_lines(GString *out, const struct classad_text *text, size_t from, size_t before)
{
    const char *bytes = (const char *)&text->lines[text->count + 1];
    size_t start = text->lines[from].start;
    g_string_append_len(out, bytes + start, (gssize)(text->lines[before].start - start));
}

/* The first line from `from` on whose name does not come before `name`. */
static size_t line_for(const struct classad_text *text, size_t from,
                       const struct classad_string *name)
{
    while (from < text->count && text->lines[from].name != name &&
           g_ascii_strcasecmp(text->lines[from].name->text, name->text) < 0)
        from++;
    return from;
}

static void merge_with_base(GString *out, const struct classad *ad, const struct classad_text *base)
{
    g_autoptr(GArray) own = classad_sorted_own(ad);
    make_room(out, base->count + own->len);
    size_t done = 0;
    for (size_t i = 0; i < own->len; i++) {
        struct classad_attribute attribute = g_array_index(own, struct classad_attribute, i);
        size_t next = line_for(base, done, attribute.name);
        copy_lines(out, base, done, next);
        done = next +
               (next < base->count && classad_name_equal(base->lines[next].name, attribute.name));
        if (attribute.expr)
            append_line(out, attribute, CLASSAD_STYLE_EXACT);
    }
    copy_lines(out, base, done, base->count);
}

/* Most of a job's lines are its cluster's, and are printed once for all of them. */
void classad_encode_whole(GString *out, const struct classad *ad)
{
    const struct classad *base = classad_base(ad);
    const struct classad_text *text = base ? classad_text(base, text_create) : NULL;
    if (text) {
        merge_with_base(out, ad, text);
        return;
    }
    g_autoptr(GArray) attributes = classad_sorted(ad);
    append_lines(out, attributes, CLASSAD_STYLE_EXACT);
}
