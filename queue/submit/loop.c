#include "queue/submit/loop.h"

#include <glob.h>

#include "common/config/evaluate.h"
#include "common/config/expand.h"
#include "common/config/text.h"

#define SEPARATORS "," BLANKS

enum item_source {
    ITEMS_IN,
    ITEMS_FROM,
    ITEMS_MATCHING,
    ITEMS_NONE,
};

void loop_destroy(struct loop *loop)
{
    if (!loop)
        return;
    g_ptr_array_unref(loop->items);
    g_strfreev(loop->names);
    g_free(loop);
}

/* Ends `text` before its keyword. `*rest` becomes what follows that. */
static enum item_source cut_at_keyword(char *text, const char **rest)
{
    static const char *const keywords[] = {"in", "from", "matching"};
    for (char *word = text; *word; word += strspn(word, BLANKS)) {
        for (enum item_source source = ITEMS_IN; source < ITEMS_NONE; source++) {
            *rest = text_after_word(word, keywords[source]);
            if (*rest) {
                *word = '\0';
                return source;
            }
        }
        word += strcspn(word, BLANKS);
    }
    return ITEMS_NONE;
}

/* Takes the names off the end of `text`, which leaves the count. */
static char **cut_names(char *text)
{
    char *names = text + strlen(text);
    for (char *start = names; start > text; names = start) {
        while (start > text && strchr(SEPARATORS, start[-1]))
            start--;
        const char *end = start;
        while (start > text && !strchr(SEPARATORS, start[-1]))
            start--;
        if (g_ascii_isdigit(*start) || start + text_name_length(start) != end)
            break;
    }
    char **split = text_split_list(*text_skip_blanks(names) ? names : "Item");
    *names = '\0';
    return split;
}

static bool read_count(struct loop *loop, struct macros *macros, char *text, struct error *err)
{
    if (*g_strstrip(text) && !evaluate_integer(macros_context(macros), text, &loop->count, err))
        return false;
    return loop->count >= 0 || error_set(err, "the number of jobs cannot be negative");
}

static void read_bound(const GMatchInfo *match, int group, int64_t *bound)
{
    g_autofree char *digits = g_match_info_fetch(match, group);
    if (digits && *digits)
        *bound = g_ascii_strtoll(digits, NULL, 10);
}

/* Moves past a Python slice, if there is one. [ab]*.dat and [12]*.dat are patterns. */
static bool read_slice(struct loop *loop, const char **text, struct error *err)
{
    if (**text != '[')
        return true;
    g_autoptr(GRegex) slice =
        g_regex_new("^\\[ *(-?\\d+)? *(?:: *(-?\\d+)? *(?:: *(-?\\d+)? *)?)?\\](?:\\s+|(?=\\()|$)",
                    G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(slice, *text, 0, &match))
        return true;
    read_bound(match, 1, &loop->start);
    read_bound(match, 2, &loop->stop);
    read_bound(match, 3, &loop->stride);
    *text = text_skip_blanks(strchr(*text, ']') + 1);
    return loop->stride > 0 || error_set(err, "the step of a slice must be above 0");
}

static int64_t within_items(const struct loop *loop, int64_t bound)
{
    int64_t count = loop->items->len;
    return bound < 0 ? MAX(count + bound, 0) : MIN(bound, count);
}

static void add_items(struct loop *loop, enum item_source source, const char *line)
{
    g_auto(GStrv) items = source == ITEMS_FROM ? text_split(line, "") : text_split_list(line);
    for (char **item = items; *item; item++)
        g_ptr_array_add(loop->items, g_strdup(*item));
}

/* `text` follows the opening parenthesis. */
static bool read_list(struct loop *loop, enum item_source source, const char *text,
                      struct lines *lines, struct error *err)
{
    bool ends_here = g_str_has_suffix(text, ")");
    g_autofree char *first = g_strndup(text, strlen(text) - ends_here);
    add_items(loop, source, first);
    if (ends_here)
        return true;
    for (const char *line; (line = lines_next(lines));) {
        if (*line == ')')
            return !line[1] || error_at(err, lines_origin(lines), "nothing may follow the `)`");
        add_items(loop, source, line);
    }
    return error_set(err, "the list must end with `)`, last on this line or alone on a later one");
}

static bool read_items(struct loop *loop, enum item_source source, const char *text,
                       struct lines *lines, struct error *err)
{
    if (*text == '(')
        return read_list(loop, source, text + 1, lines, err);
    if (strstr(text, " #") || strstr(text, "\t#"))
        return error_set(err, "a comment needs a line of its own");
    if (source != ITEMS_FROM) {
        add_items(loop, source, text);
        return true;
    }
    if (!*text)
        return error_set(err, "`from` needs a file, a command or a list");
    OWNED(lines) *file = lines_from_source(text, err);
    for (const char *line; file && (line = lines_next_plain(file));)
        g_ptr_array_add(loop->items, g_strdup(line));
    return file;
}

struct wanted {
    bool files, directories;
};

static struct wanted read_wanted(const char **text)
{
    static const struct {
        const char *word;
        struct wanted wanted;
    } kinds[] = {{"files", {true, false}}, {"dirs", {false, true}}, {"any", {true, true}}};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        const char *rest = text_after(*text, kinds[i].word);
        if (rest && *rest && strchr(BLANKS "(", *rest)) {
            *text = text_skip_blanks(rest);
            return kinds[i].wanted;
        }
    }
    return (struct wanted){true, true};
}

static void add_matches(struct loop *loop, const char *pattern, struct wanted wanted,
                        GHashTable *seen)
{
    glob_t found = {0};
    glob(pattern, GLOB_MARK, NULL, &found);
    bool any = false;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        if (!(g_str_has_suffix(path, "/") ? wanted.directories : wanted.files))
            continue;
        any = true;
        if (g_hash_table_add(seen, g_strdup(path)))
            g_ptr_array_add(loop->items, g_strdup(path));
    }
    globfree(&found);
    if (!any)
        text_warn(loop->origin, "nothing matches %s", pattern);
}

static void replace_patterns(struct loop *loop, struct wanted wanted)
{
    g_autoptr(GPtrArray) patterns = loop->items;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    loop->items = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < patterns->len; i++)
        add_matches(loop, patterns->pdata[i], wanted, seen);
}

static bool read_statement(struct loop *loop, struct macros *macros, char *text,
                           struct lines *lines, struct error *err)
{
    const char *rest = NULL;
    enum item_source source = cut_at_keyword(text, &rest);
    loop->names = source == ITEMS_NONE ? g_new0(char *, 1) : cut_names(text);
    if (!read_count(loop, macros, text, err))
        return false;
    if (source == ITEMS_NONE) {
        g_ptr_array_add(loop->items, g_strdup(""));
        return true;
    }
    struct wanted wanted = source == ITEMS_MATCHING ? read_wanted(&rest) : (struct wanted){0};
    if (!read_slice(loop, &rest, err) || !read_items(loop, source, rest, lines, err))
        return false;
    if (source == ITEMS_MATCHING)
        replace_patterns(loop, wanted);
    return true;
}

struct loop *loop_parse(struct macros *macros, const char *text, struct lines *lines,
                        struct error *err)
{
    struct loop *loop = g_new(struct loop, 1);
    *loop = (struct loop){
        .origin = lines_origin(lines),
        .count = 1,
        .items = g_ptr_array_new_with_free_func(g_free),
        .stop = INT64_MAX,
        .stride = 1,
    };
    g_autofree char *expanded = expand(macros, text, loop->origin, err);
    if (!expanded || !read_statement(loop, macros, expanded, lines, err)) {
        error_wrap(err, loop->origin, "queue");
        loop_destroy(loop);
        return NULL;
    }
    loop->start = within_items(loop, loop->start);
    loop->stop = within_items(loop, loop->stop);
    return loop;
}

int64_t loop_item_count(const struct loop *loop)
{
    return loop->start < loop->stop ? (loop->stop - loop->start - 1) / loop->stride + 1 : 0;
}

void loop_take_field(const char **item, bool is_last, GString *field)
{
    size_t length = is_last ? strlen(*item) : strcspn(*item, SEPARATORS);
    g_string_append_len(g_string_truncate(field, 0), *item, (gssize)length);
    const char *rest = text_skip_blanks(*item + length);
    *item = *rest == ',' ? text_skip_blanks(rest + 1) : rest;
}
