#include "classad/files/pattern.h"

#include <string.h>

#include "classad/syntax/intern.h"

enum {
    MISFITS_BEFORE_CHANGE = 16 /* in a row: learning a pattern costs as much as a misfit does */
};

struct pattern_line {
    const struct classad_string *name;
    uint32_t start;        /* in the text */
    uint32_t prefix_bytes; /* of `name = `; 0 if it is written in any other way */
    bool is_lacking;       /* in the ad being read */
};

struct pattern {
    struct classad_context *context;
    struct classad *base; /* NULL while the ad being read is to become the pattern */
    GString *text;
    GArray *lines;       /* one for each name, and a last one that marks the end of the text */
    GHashTable *numbers; /* of those lines, from 1, by name */
    bool has_duplicates; /* so that it cannot serve */
    int misfits;

    struct classad *ad; /* being read; NULL before its first line */
    size_t next;        /* the line that is expected */
    size_t departures;
    bool has_skipped;
};

static struct pattern_line *line_at(const struct pattern *pattern, size_t index)
{
    return &g_array_index(pattern->lines, struct pattern_line, index);
}

static size_t line_count_of(const struct pattern *pattern)
{
    return pattern->lines->len - 1;
}

static void forget(struct pattern *pattern)
{
    g_clear_pointer(&pattern->base, classad_release);
    g_string_truncate(pattern->text, 0);
    g_array_set_size(pattern->lines, 0);
    g_array_set_size(pattern->lines, 1);
    g_hash_table_remove_all(pattern->numbers);
    pattern->has_duplicates = false;
    pattern->misfits = 0;
}

struct pattern *pattern_create(struct classad_context *context)
{
    struct pattern *pattern = g_new(struct pattern, 1);
    *pattern = (struct pattern){
        .context = context,
        .text = g_string_new(NULL),
        .lines = g_array_new(false, true, sizeof(struct pattern_line)),
        .numbers = g_hash_table_new(classad_name_hash, classad_name_equal),
    };
    forget(pattern);
    return pattern;
}

void pattern_destroy(struct pattern *pattern)
{
    classad_release(pattern->ad);
    classad_release(pattern->base);
    g_string_free(pattern->text, true);
    g_array_unref(pattern->lines);
    g_hash_table_unref(pattern->numbers);
    g_free(pattern);
}

static void begin_ad(struct pattern *pattern)
{
    if (pattern->ad)
        return;
    pattern->ad =
        pattern->base ? classad_create_on(pattern->base) : classad_create(pattern->context);
    if (pattern->departures > 0) /* in the ad before, which is the best guess */
        classad_reserve(pattern->ad, pattern->departures);
    pattern->departures = 0;
}

static size_t common_bytes(const char *a, const char *b, size_t length)
{
    enum {
        STRIDE = 32
    };
    size_t same = 0;
    while (same + STRIDE <= length && memcmp(a + same, b + same, STRIDE) == 0)
        same += STRIDE;
    for (uint64_t left, right; same + sizeof left <= length; same += sizeof left) {
        memcpy(&left, a + same, sizeof left);
        memcpy(&right, b + same, sizeof right);
        if (left != right)
            return same + (size_t)__builtin_ctzll(GUINT64_TO_LE(left ^ right)) / CHAR_BIT;
    }
    while (same < length && a[same] == b[same])
        same++;
    return same;
}

size_t pattern_follow(struct pattern *pattern, const char *text, size_t length, size_t *line_count)
{
    if (!pattern->base)
        return 0;
    const struct pattern_line *first = line_at(pattern, pattern->next), *line = first;
    const struct pattern_line *end = line_at(pattern, line_count_of(pattern));
    size_t reach = first->start + common_bytes(text, pattern->text->str + first->start,
                                               MIN(length, end->start - first->start));
    while (line < end && line[1].start <= reach)
        line++;
    if (line > first)
        begin_ad(pattern);
    pattern->next += line - first;
    *line_count += line - first;
    return line->start - first->start;
}

size_t pattern_expects(const struct pattern *pattern, const char *line, size_t length,
                       const struct classad_string **name)
{
    const struct pattern_line *expected = line_at(pattern, pattern->next);
    *name = expected->name;
    bool starts_so = pattern->base && expected->prefix_bytes <= length &&
                     !memcmp(line, pattern->text->str + expected->start, expected->prefix_bytes);
    return starts_so ? expected->prefix_bytes : 0;
}

static void learn_line(struct pattern *pattern, const char *line, size_t length,
                       const struct classad_string *name)
{
    if (g_hash_table_contains(pattern->numbers, name)) {
        pattern->has_duplicates = true;
        return;
    }
    size_t prefix_bytes = name->length + strlen(" = ");
    bool is_plain = prefix_bytes <= length && !memcmp(line, name->text, name->length) &&
                    !memcmp(line + name->length, " = ", strlen(" = "));
    struct pattern_line *learnt = line_at(pattern, line_count_of(pattern));
    learnt->name = name;
    learnt->prefix_bytes = is_plain ? prefix_bytes : 0;
    g_hash_table_insert(pattern->numbers, (void *)name, GUINT_TO_POINTER(pattern->lines->len));
    g_string_append_c(g_string_append_len(pattern->text, line, (gssize)length), '\n');
    g_array_append_vals(pattern->lines, &(struct pattern_line){.start = pattern->text->len}, 1);
}

static void skip_to(struct pattern *pattern, size_t index)
{
    for (; pattern->next < index; pattern->next++)
        pattern->has_skipped = line_at(pattern, pattern->next)->is_lacking = true;
}

/* Moves on past the pattern's line of that name. Returns the ad's first spelling of the name. */
static const struct classad_string *pass_name(struct pattern *pattern,
                                              const struct classad_string *name)
{
    size_t number = name == line_at(pattern, pattern->next)->name
                        ? pattern->next + 1
                        : GPOINTER_TO_SIZE(g_hash_table_lookup(pattern->numbers, name));
    if (number > pattern->next) {
        skip_to(pattern, number - 1);
        pattern->next = number;
        return name;
    }
    struct pattern_line *passed = number ? line_at(pattern, number - 1) : NULL;
    if (!passed || !passed->is_lacking)
        return passed ? passed->name : name;
    passed->is_lacking = false;
    return name;
}

static bool is_last_passed(const struct pattern *pattern, struct classad_attribute attribute)
{
    return attribute.name == line_at(pattern, pattern->next - 1)->name &&
           attribute.expr == classad_find(pattern->base, attribute.name);
}

void pattern_depart(struct pattern *pattern, const char *line, size_t length,
                    struct classad_attribute attribute)
{
    begin_ad(pattern);
    if (pattern->base) {
        size_t expected = pattern->next;
        attribute.name = pass_name(pattern, attribute.name);
        if (pattern->next > expected + 1 && is_last_passed(pattern, attribute))
            return;
        pattern->departures++;
    } else {
        learn_line(pattern, line, length, attribute.name);
    }
    classad_put(pattern->ad, attribute);
}

bool pattern_has_ad(const struct pattern *pattern)
{
    return pattern->ad != NULL;
}

static void remove_lacking(struct pattern *pattern)
{
    skip_to(pattern, line_count_of(pattern));
    for (size_t i = 0; pattern->has_skipped && i < line_count_of(pattern); i++) {
        struct pattern_line *line = line_at(pattern, i);
        if (line->is_lacking)
            classad_put_removal(pattern->ad, line->name);
        pattern->departures += line->is_lacking;
        line->is_lacking = false;
    }
    pattern->has_skipped = false;
    pattern->next = 0;
}

struct classad *pattern_take_ad(struct pattern *pattern)
{
    if (!pattern->ad)
        return NULL;
    if (!pattern->base && !pattern->has_duplicates) {
        pattern->base = g_steal_pointer(&pattern->ad);
        classad_freeze(pattern->base);
        return classad_create_on(pattern->base);
    }
    if (pattern->base)
        remove_lacking(pattern);
    bool fits = 2 * pattern->departures <= line_count_of(pattern);
    pattern->misfits = fits ? 0 : pattern->misfits + 1;
    if (pattern->has_duplicates || pattern->misfits == MISFITS_BEFORE_CHANGE)
        forget(pattern);
    return g_steal_pointer(&pattern->ad);
}
