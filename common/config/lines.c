#include "common/config/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "classad/files/input.h"
#include "common/config/text.h"

struct lines {
    char *text;
    char *next;
    int lines_read;
    struct origin origin;
    bool origin_is_fixed;
    GString *joined;
};

static struct lines *lines_create(char *text, const char *name)
{
    struct lines *lines = g_new0(struct lines, 1);
    lines->text = text;
    lines->next = text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    lines->origin.file = g_intern_string(name);
    lines->joined = g_string_new(NULL);
    return lines;
}

void lines_destroy(struct lines *lines)
{
    if (!lines)
        return;
    g_string_free(lines->joined, true);
    g_free(lines->text);
    g_free(lines);
}

/* The line on which `text` ends. */
static struct origin end_of(const char *text, const char *name)
{
    struct origin end = {name, 1};
    for (; *text; text++)
        end.line += *text == '\n';
    return end;
}

static bool read_all(int fd, const char *name, GString *text, struct error *err)
{
    char block[1 << 16];
    for (ssize_t count; (count = TEMP_FAILURE_RETRY(read(fd, block, sizeof block))) != 0;) {
        if (count < 0)
            return error_errno(err, "cannot read %s", name);
        g_string_append_len(text, block, count);
        if (memchr(block, '\0', count))
            return error_at(err, end_of(text->str, name),
                            "a NUL byte: this is binary or UTF-16, and must be saved as UTF-8");
        if (text->len > LINES_MAX_BYTES)
            return error_set(err, "%s is longer than %d MiB", name, LINES_MAX_BYTES >> 20);
    }
    return true;
}

static struct lines *lines_from_descriptor(int fd, const char *name, struct error *err)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (!read_all(fd, name, text, err))
        return NULL;
    return lines_create(g_string_free(g_steal_pointer(&text), false), name);
}

struct lines *lines_from_file(const char *path, struct error *err)
{
    if (g_str_equal(path, "-"))
        return lines_from_descriptor(STDIN_FILENO, "<stdin>", err);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        error_errno(err, "cannot read %s", path);
        return NULL;
    }
    struct lines *lines = lines_from_descriptor(fd, path, err);
    close(fd);
    return lines;
}

struct lines *lines_from_command(const char *command, struct error *err)
{
    g_auto(GStrv) words = NULL;
    g_autoptr(GError) failure = NULL;
    GPid child = 0;
    int output = -1;
    if (!g_shell_parse_argv(command, NULL, &words, &failure) ||
        !g_spawn_async_with_pipes(NULL, words, NULL,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
                                  &child, NULL, &output, NULL, &failure)) {
        error_set(err, "cannot run %s: %s", command, failure->message);
        return NULL;
    }
    g_autofree char *name = g_strconcat(command, " |", NULL);
    struct lines *lines = lines_from_descriptor(output, name, err);
    if (!lines)
        kill(child, SIGKILL);
    close(output);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    if (lines && !g_spawn_check_wait_status(status, &failure)) {
        error_set(err, "%s failed: %s", command, failure->message);
        lines_destroy(lines);
        return NULL;
    }
    return lines;
}

bool lines_source_is_command(const char *source)
{
    return g_str_has_suffix(source, "|");
}

struct lines *lines_from_source(const char *source, struct error *err)
{
    if (!lines_source_is_command(source))
        return lines_from_file(source, err);
    g_autofree char *command = text_trimmed(source, strlen(source) - 1);
    return lines_from_command(command, err);
}

struct lines *lines_from_text(const char *text, const char *name)
{
    return lines_create(g_strdup(text), name);
}

struct lines *lines_on_behalf_of(const char *text, struct origin origin)
{
    struct lines *lines = lines_from_text(text, origin.file);
    lines->origin.line = origin.line;
    lines->origin_is_fixed = true;
    return lines;
}

/* Cuts the next line out of the text, trimmed. */
static char *cut_line(struct lines *lines)
{
    char *line = lines->next;
    if (!*line)
        return NULL;
    char *end = line;
    while (*end && *end != '\n' && *end != '\r')
        end++;
    lines->next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    lines->lines_read++;
    *end = '\0';
    return g_strstrip(line);
}

const char *lines_next_plain(struct lines *lines)
{
    const char *line = cut_line(lines);
    while (line && !*line)
        line = cut_line(lines);
    if (!lines->origin_is_fixed)
        lines->origin.line = lines->lines_read;
    return line;
}

const char *lines_next(struct lines *lines)
{
    const char *line = lines_next_plain(lines);
    while (line && *line == '#')
        line = lines_next_plain(lines);
    if (!line || !g_str_has_suffix(line, "\\"))
        return line;

    g_string_truncate(lines->joined, 0);
    for (; line; line = cut_line(lines)) {
        if (*line == '#')
            continue;
        g_string_append(lines->joined, line);
        if (!g_str_has_suffix(line, "\\"))
            break;
        g_string_truncate(lines->joined, lines->joined->len - 1);
    }
    return lines->joined->str;
}

struct origin lines_origin(const struct lines *lines)
{
    return lines->origin;
}
