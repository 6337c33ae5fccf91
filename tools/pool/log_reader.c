#include "tools/pool/log_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "classad/files/input.h"
#include "queue/event.h"

enum {
    EVENT_LIMIT_BYTES = 1 << 20,
    CHUNK_BYTES = 1 << 16,
};

struct log_reader {
    struct log_reader_setup setup;
    struct log_state state;
    GRegex *heading;
    GHashTable *ended; /* every job seen, by job_key(), to whether it has ended */
    bool stopped;

    ino_t inode;
    off_t offset;
    int line;
    GString *text;     /* of the event being read */
    size_t line_start; /* of its last line, which may be incomplete */

    int inotify; /* -1 if the user has too many: the caller's time limit then does its work */
    int watch;
};

struct log_reader *log_reader_create(struct log_reader_setup setup)
{
    struct log_reader *reader = g_new(struct log_reader, 1);
    *reader = (struct log_reader){
        .setup = setup,
        .heading = g_regex_new("^(\\d{3}) \\((\\d{1,10})\\.(-?\\d{1,10})\\.-?\\d+\\) ",
                               G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL),
        .ended = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .text = g_string_new(NULL),
        .inotify = inotify_init1(IN_CLOEXEC | IN_NONBLOCK),
        .watch = -1,
    };
    return reader;
}

void log_reader_destroy(struct log_reader *reader)
{
    if (!reader)
        return;
    if (reader->inotify >= 0)
        close(reader->inotify);
    g_regex_unref(reader->heading);
    g_hash_table_unref(reader->ended);
    g_string_free(reader->text, true);
    g_free(reader);
}

const struct log_state *log_reader_state(const struct log_reader *reader)
{
    return &reader->state;
}

static char *job_key(struct job_id id)
{
    return g_strdup_printf("%d.%d", id.cluster, id.proc);
}

bool log_reader_saw_end(const struct log_reader *reader, struct job_id id)
{
    g_autofree char *key = job_key(id);
    return g_hash_table_lookup(reader->ended, key) != NULL;
}

/* A job that is submitted after its end is another job of that id, from a later queue. Events
 * that may follow an end, such as a DAG's post script, bring no job back. */
static void count_event(struct log_reader *reader, const struct log_event *event)
{
    g_autofree char *key = job_key(event->id);
    void *had_ended = NULL;
    bool was_unfinished =
        g_hash_table_lookup_extended(reader->ended, key, NULL, &had_ended) && !had_ended;
    bool ends = event->type == EVENT_TERMINATED || event->type == EVENT_ABORTED;
    bool begins = event->type == EVENT_SUBMIT || (event->type == EVENT_EXECUTE && !had_ended);
    reader->state.events++;
    if (!ends && !begins)
        return;
    reader->state.unfinished += begins - was_unfinished;
    reader->state.finished += ends && !had_ended;
    g_hash_table_insert(reader->ended, g_steal_pointer(&key), GINT_TO_POINTER(ends));
}

static int32_t captured_number(const GMatchInfo *match, int group)
{
    g_autofree char *digits = g_match_info_fetch(match, group);
    return (int32_t)g_ascii_strtoll(digits, NULL, 10);
}

static bool matters(const struct job_id *only, struct job_id id)
{
    return !only ||
           (only->cluster == id.cluster && (only->proc == EVERY_PROC || only->proc == id.proc));
}

/* Whatever comes before the heading is not an event, and is passed over. */
static void take_event(struct log_reader *reader)
{
    const char *text = reader->text->str;
    g_autoptr(GMatchInfo) match = NULL;
    if (g_str_has_prefix(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    if (!g_regex_match(reader->heading, text, 0, &match))
        return;
    struct log_event event = {
        .type = captured_number(match, 1),
        .id = {captured_number(match, 2), captured_number(match, 3)},
        .text = text,
    };
    if (!matters(reader->setup.only, event.id))
        return;
    count_event(reader, &event);
    reader->stopped = !reader->setup.visit(reader->setup.arg, &event);
}

static bool last_line_is_dots(const struct log_reader *reader)
{
    const char *line = reader->text->str + reader->line_start;
    return g_str_has_prefix(line, "...") && !line[3 + strspn(line + 3, " \t\r\n")];
}

static void end_line(struct log_reader *reader)
{
    if (last_line_is_dots(reader)) {
        take_event(reader);
        g_string_truncate(reader->text, 0);
    }
    reader->line_start = reader->text->len;
}

/* NULs are dropped: a network file system shows them where a write is still on its way. */
static bool take_bytes(struct log_reader *reader, const char *bytes, size_t length,
                       struct error *err)
{
    for (size_t i = 0; i < length && !reader->stopped; i++) {
        if (bytes[i] != '\0' && bytes[i] != '\r')
            g_string_append_c(reader->text, bytes[i]);
        if (bytes[i] == '\n') {
            end_line(reader);
            reader->line++;
        }
    }
    return reader->text->len <= EVENT_LIMIT_BYTES ||
           error_at(err, (struct origin){reader->setup.path, reader->line + 1},
                    "not a job event log: no event ends within %d bytes", EVENT_LIMIT_BYTES);
}

static bool read_from(struct log_reader *reader, int fd, struct error *err)
{
    struct origin file = {reader->setup.path, 0};
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return error_at(err, file, "not a regular file");
    if (status.st_ino != reader->inode || status.st_size < reader->offset) {
        reader->inode = status.st_ino;
        reader->offset = reader->line = 0;
        reader->line_start = g_string_truncate(reader->text, 0)->len;
    }
    reader->state.modified_s = status.st_mtime;

    char chunk[CHUNK_BYTES];
    ssize_t length = 0;
    while (!reader->stopped && (length = pread(fd, chunk, sizeof chunk, reader->offset)) > 0) {
        reader->offset += length;
        if (!take_bytes(reader, chunk, length, err))
            return false;
    }
    if (last_line_is_dots(reader)) {
        g_string_append_c(reader->text, '\n'); /* An editor may have dropped the final one. */
        end_line(reader);
    }
    return length >= 0 || error_at(err, file, "%s", g_strerror(errno));
}

/* The directory is watched only for the file to appear: jobs may be busy in it. */
static void renew_watch(struct log_reader *reader)
{
    uint32_t changes = IN_MODIFY | IN_ATTRIB | IN_MOVE_SELF;
    int watch = inotify_add_watch(reader->inotify, reader->setup.path, changes);
    if (watch < 0) {
        g_autofree char *directory = g_path_get_dirname(reader->setup.path);
        watch = inotify_add_watch(reader->inotify, directory, IN_CREATE | IN_MOVED_TO);
    }
    if (reader->watch >= 0 && reader->watch != watch)
        inotify_rm_watch(reader->inotify, reader->watch);
    reader->watch = watch;
}

/* Opening the file anew each time also makes a network file system look again. */
bool log_reader_catch_up(struct log_reader *reader, struct error *err)
{
    renew_watch(reader);
    int fd = open(reader->setup.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    reader->state.exists = fd >= 0;
    if (fd < 0)
        return errno == ENOENT ||
               error_at(err, (struct origin){reader->setup.path, 0}, "%s", g_strerror(errno));
    bool succeeded = read_from(reader, fd, err);
    close(fd);
    return succeeded;
}

void log_reader_await_change(struct log_reader *reader, int limit_ms)
{
    char discarded[4096];
    if (poll(&(struct pollfd){.fd = reader->inotify, .events = POLLIN}, 1, limit_ms) > 0)
        while (read(reader->inotify, discarded, sizeof discarded) > 0)
            continue;
}
