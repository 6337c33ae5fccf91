#include "tools/bundle/metaq/flags.h"

#include "classad/files/input.h"
#include "common/config/text.h"
#include "common/spelling.h"
#include "tools/bundle/clock_time.h"
#include "tools/simulator/inputs/notation.h"

#define MARK "#METAQ"

enum flag {
    FLAG_NODES,
    FLAG_GPUS,
    FLAG_TIME,
    FLAG_LOG, /* From here on, a flag without a value is as good as none. */
    FLAG_PROJECT,
    FLAG_MACHINE,
    FLAG_COUNT,
};

static const char *const names[FLAG_COUNT] = {
    [FLAG_NODES] = "NODES", [FLAG_GPUS] = "GPUS",       [FLAG_TIME] = "MIN_WC_TIME",
    [FLAG_LOG] = "LOG",     [FLAG_PROJECT] = "PROJECT", [FLAG_MACHINE] = "MACHINE",
};

struct reading {
    struct flags *flags;
    struct origin at;
    const struct remarks *remarks;
    bool needs_mark;
    bool seen[FLAG_COUNT];
    int misspelt_line[FLAG_COUNT];
};

static bool assign(struct reading *reading, enum flag flag, const char *value, struct error *err)
{
    struct flags *flags = reading->flags;
    if (!value)
        return flag >= FLAG_LOG || error_set(err, "a blank and a value must follow");
    switch (flag) {
    case FLAG_NODES:
        return notation_integer(value, 0, COUNT_LIMIT, &flags->need.size.nodes, err);
    case FLAG_GPUS:
        return notation_integer(value, 0, COUNT_LIMIT, &flags->need.size.gpus, err);
    case FLAG_TIME:
        return clock_time_parse(value, &flags->need.time_ms, err);
    case FLAG_LOG:
        flags->log = g_strdup(value);
        flags->log_line = reading->at.line;
        return true;
    case FLAG_PROJECT:
        flags->project = g_strdup(value);
        return true;
    default:
        return true;
    }
}

static void note_unknown(struct reading *reading, const char *word)
{
    struct spelling spelling = {.typed = word};
    for (enum flag flag = 0; flag < FLAG_LOG; flag++)
        spelling_offer(&spelling, names[flag]);
    for (enum flag flag = 0; flag < FLAG_LOG; flag++)
        if (spelling.nearest == names[flag] && !reading->misspelt_line[flag])
            reading->misspelt_line[flag] = reading->at.line;
    if (!spelling.nearest && word[0] != '#')
        remark(reading->remarks, reading->at, "there is no flag %.80s; it is ignored", word);
}

/* METAQ looks for a flag's name anywhere in the line, and so finds NODES in a project's name. Here
 * it must be in the second word. */
static bool read_line(struct reading *reading, const char *line, struct error *err)
{
    g_auto(GStrv) all_words = text_split(line, BLANKS);
    char **words = all_words;
    if (words[0] && strstr(words[0], MARK))
        words++;
    else if (reading->needs_mark || !words[0] || words[0][0] == '#')
        return true;
    if (!words[0])
        return true;
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++) {
        if (!strstr(words[0], names[flag]))
            continue;
        bool is_first = !reading->seen[flag];
        reading->seen[flag] = true;
        return !is_first || assign(reading, flag, words[1], err) ||
               error_wrap(err, reading->at, "%s", names[flag]);
    }
    note_unknown(reading, words[0]);
    return true;
}

/* To take a misspelt NODES for none would put the task on top of others. */
static bool check_spelling(const struct reading *reading, struct error *err)
{
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
        if (reading->misspelt_line[flag] && !reading->seen[flag])
            return error_at(err, (struct origin){reading->at.file, reading->misspelt_line[flag]},
                            "there is no such flag; did you mean %s?", names[flag]);
    return true;
}

static const char *after_byte_order_mark(const char *text)
{
    return text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
}

static bool read_lines(struct reading *reading, const char *text, size_t size, struct error *err)
{
    const char *end = text + size;
    if (g_str_has_prefix(text, "\xFF\xFE") || g_str_has_prefix(text, "\xFE\xFF"))
        return error_at(err, (struct origin){reading->at.file, 1},
                        "this is UTF-16; save it as UTF-8");
    for (const char *line = after_byte_order_mark(text); line < end;) {
        const char *newline = memchr(line, '\n', end - line);
        size_t length = (newline ? newline : end) - line;
        reading->at.line++;
        if (!reading->needs_mark || memmem(line, length, MARK, strlen(MARK))) {
            g_autofree char *copy = g_strndup(line, length);
            if (!read_line(reading, copy, err))
                return false;
        }
        line += length + 1;
    }
    return check_spelling(reading, err);
}

bool flags_of_task(const char *text, size_t size, const char *path, const struct remarks *remarks,
                   struct flags *flags, struct error *err)
{
    const char *start = after_byte_order_mark(text), *line_end = start + strcspn(start, "\r\n");
    bool names_interpreter = strncmp(start, "#!", strlen("#!")) == 0;
    bool is_program = strncmp(text, "\177ELF", strlen("\177ELF")) == 0;
    *flags = (struct flags){.wants_bash = !names_interpreter && !is_program,
                            .wants_mending = !is_program && (start != text || *line_end == '\r')};
    if (size == 0)
        return error_at(err, (struct origin){path, 0}, "the file is empty");
    if (!is_program && line_end[0] == '\r' && line_end[1] != '\n')
        return error_at(err, (struct origin){path, 1},
                        "its lines end in bare carriage returns; save it with Unix line ends");
    struct reading reading = {flags, {path, 0}, remarks, .needs_mark = true};
    return read_lines(&reading, text, size, err);
}

bool flags_of_folder(const char *text, size_t size, const char *path, struct flags *flags,
                     struct error *err)
{
    *flags = (struct flags){0};
    return read_lines(&(struct reading){.flags = flags, .at = {path, 0}}, text, size, err);
}

void flags_mend_script(GString *script)
{
    size_t kept = 0;
    for (size_t i = after_byte_order_mark(script->str) - script->str; i < script->len; i++)
        if (script->str[i] != '\r' || (i + 1 < script->len && script->str[i + 1] != '\n'))
            script->str[kept++] = script->str[i];
    g_string_truncate(script, kept);
}

void flags_clear(struct flags *flags)
{
    g_free(flags->project);
    g_free(flags->log);
    *flags = (struct flags){0};
}
