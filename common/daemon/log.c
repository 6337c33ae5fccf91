#include "common/daemon/log.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct log {
    const struct log_settings *settings;
    int fd;
    pid_t owner; /* a forked child may write, but leaves rotation to its parent */
    bool captures_output;
};

static const char *const level_names[] = {
    [LOG_LEVEL_ERROR] = "error",
    [LOG_LEVEL_WARNING] = "warning",
    [LOG_LEVEL_INFO] = "info",
    [LOG_LEVEL_DEBUG] = "debug",
};

void log_capture_output(struct log *log)
{
    log->captures_output = true;
    dup2(log->fd, STDOUT_FILENO);
    dup2(log->fd, STDERR_FILENO);
}

/* The daemons' account may write in LOG, and must not lead root's lines elsewhere with a link. */
static int open_for_appending(const char *path)
{
    struct stat file;
    bool may_follow = geteuid() != 0 || (lstat(path, &file) == 0 && file.st_uid == 0);
    return open(
        path, O_WRONLY | O_APPEND | O_CREAT | O_NOCTTY | O_CLOEXEC | (may_follow ? 0 : O_NOFOLLOW),
        0644);
}

/* On failure the log goes on in the file that it had. */
static bool reopen(struct log *log)
{
    int fd = open_for_appending(log->settings->path);
    if (fd < 0)
        return false;
    if (log->fd >= 0)
        close(log->fd);
    log->fd = fd;
    if (log->captures_output)
        log_capture_output(log);
    return true;
}

/* Age 0 is the log itself. */
static char *path_at_age(const char *path, int64_t age)
{
    if (age <= 1)
        return g_strconcat(path, age ? ".old" : "", NULL);
    return g_strdup_printf("%s.old.%" G_GINT64_FORMAT, path, age);
}

static bool exists_at_age(const char *path, int64_t age)
{
    g_autofree char *old = path_at_age(path, age);
    return access(old, F_OK) == 0;
}

static void rotate(const struct log_settings *settings)
{
    int64_t age = 0;
    while (age < settings->old_files && exists_at_age(settings->path, age))
        age++;
    if (age == 0)
        unlink(settings->path);
    for (; age > 0; age--) {
        g_autofree char *from = path_at_age(settings->path, age - 1);
        g_autofree char *to = path_at_age(settings->path, age);
        rename(from, to);
    }
}

/* Only a regular file is rotated: the path may well be /dev/null or /dev/stderr. */
static void make_room(struct log *log, size_t line_bytes)
{
    const struct log_settings *settings = log->settings;
    struct stat file;
    if (lstat(settings->path, &file) < 0) {
        reopen(log); /* Someone has moved it away. */
    } else if (S_ISREG(file.st_mode) && settings->max_bytes > 0 && file.st_size > 0 &&
               file.st_size + (int64_t)line_bytes > settings->max_bytes) {
        rotate(settings);
        reopen(log);
    }
}

/* Whatever could end the line or steer a terminal is spelled \xNN. */
static void append_escaped(GString *line, const char *text)
{
    while (*text) {
        gunichar character = g_utf8_get_char_validated(text, -1);
        if (g_unichar_validate(character) && g_unichar_isprint(character) &&
            g_unichar_break_type(character) != G_UNICODE_BREAK_MANDATORY) {
            g_string_append_unichar(line, character);
            text = g_utf8_next_char(text);
        } else {
            g_string_append_printf(line, "\\x%02x", (unsigned char)*text++);
        }
    }
}

static void write_line(void *arg, enum log_level level, const char *text)
{
    struct log *log = arg;
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%FT%T.%f%:z");
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s %s: ", time, level_names[level]);
    append_escaped(line, text);
    g_string_append_c(line, '\n');
    if (getpid() == log->owner)
        make_room(log, line->len);
    UNUSED ssize_t written = write(log->fd, line->str, line->len);
}

struct log *log_open(const struct log_settings *settings, struct error *err)
{
    struct log *log = g_new(struct log, 1);
    *log = (struct log){.settings = settings, .fd = -1, .owner = getpid()};
    if (reopen(log))
        return log;
    error_errno(err, "cannot open the log %s", settings->path);
    g_free(log);
    return NULL;
}

void log_close(struct log *log)
{
    if (log)
        close(log->fd);
    g_free(log);
}

void log_configure(struct log *log, const struct log_settings *settings)
{
    log->settings = settings;
    reopen(log);
}

struct notes log_notes(struct log *log)
{
    return (struct notes){.write = write_line, .arg = log, .most = log->settings->level};
}
