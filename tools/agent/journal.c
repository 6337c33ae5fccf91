#include "tools/agent/journal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "classad/eval.h"
#include "common/disk.h"
#include "tools/agent/event_text.h"
#include "tools/agent/log_file.h"

/* The file is a GVariant: version, last number, and (path, offset, text) for each
 * append. One that is cut short reads as version 0. */
#define APPEND_TYPE "(ayxay)"
#define STATE_TYPE "(uxa" APPEND_TYPE ")"

enum {
    STATE_VERSION = 1,
    BACKLOG_LIMIT_BYTES = 1 << 20, /* which is saved anew with each batch */
};

struct journal {
    char *path;
    const struct notes *notes;
    int64_t last_number;
    GPtrArray *appends; /* struct log_append, of the batch in hand */
    bool is_saved;
    bool awaits_room; /* for the state file */
};

static GVariant *encode(const struct journal *journal)
{
    GVariantBuilder appends;
    g_variant_builder_init(&appends, G_VARIANT_TYPE("a" APPEND_TYPE));
    for (size_t i = 0; i < journal->appends->len; i++) {
        const struct log_append *append = journal->appends->pdata[i];
        g_variant_builder_add(&appends, "(^ayx^ay)", append->path, append->earliest_offset,
                              append->text->str);
    }
    return g_variant_ref_sink(
        g_variant_new(STATE_TYPE, STATE_VERSION, journal->last_number, &appends));
}

static bool decode(struct journal *journal, GBytes *bytes, struct error *err)
{
    g_autoptr(GVariant) state =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(STATE_TYPE), bytes, false));
    g_autoptr(GVariantIter) appends = NULL;
    uint32_t version = 0;
    g_variant_get(state, STATE_TYPE, &version, &journal->last_number, &appends);
    if (version > STATE_VERSION)
        return error_at(err, (struct origin){journal->path, 0},
                        "has format %" PRIu32 ", and this agent knows only %d", version,
                        STATE_VERSION);
    const char *path = NULL;
    const char *text = NULL;
    int64_t offset = 0;
    while (g_variant_iter_next(appends, "(^&ayx^&ay)", &path, &offset, &text)) {
        struct log_append *append = log_append_plan(path);
        append->earliest_offset = MAX(offset, 0);
        append->perhaps_begun = true;
        g_string_assign(append->text, text);
        g_ptr_array_add(journal->appends, append);
    }
    return true;
}

static bool load(struct journal *journal, struct error *err)
{
    g_autoptr(GError) failure = NULL;
    char *contents = NULL;
    size_t length = 0;
    if (!g_file_get_contents(journal->path, &contents, &length, &failure))
        return failure->code == G_FILE_ERROR_NOENT || error_set(err, "%s", failure->message);
    g_autoptr(GBytes) bytes = g_bytes_new_take(contents, length);
    return decode(journal, bytes, err);
}

/* GLib's own atomic replacement would wait for the disk. Returns 0 or an errno. */
static int replace_state(const struct journal *journal)
{
    g_autoptr(GVariant) state = encode(journal);
    g_autofree char *draft = g_strconcat(journal->path, ".new", NULL);
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return errno;
    ssize_t length = (ssize_t)g_variant_get_size(state);
    errno = ENOSPC; /* what a short write means */
    bool written = write(fd, g_variant_get_data(state), length) == length;
    return close(fd) == 0 && written && rename(draft, journal->path) == 0 ? 0 : errno;
}

static bool save(struct journal *journal, struct error *err)
{
    if (journal->is_saved)
        return true;
    int code = replace_state(journal);
    if (code)
        error_set(err, "cannot write %s: %s", journal->path, g_strerror(code));
    if (disk_lacks_room(code) && !journal->awaits_room)
        note(journal->notes, LOG_LEVEL_WARNING, "%s; all events wait for room", err->cause);
    journal->awaits_room = disk_lacks_room(code);
    journal->is_saved = !code;
    return journal->is_saved;
}

/* False if it is to be tried again. */
static bool settle(const struct journal *journal, struct log_append *append)
{
    bool was_waiting = append->lacked_room;
    struct error failure;
    if (!log_append_perform(append, &failure) && !(was_waiting && append->lacked_room))
        note(journal->notes, LOG_LEVEL_WARNING, "%s: %s; events for this log %s", append->path,
             failure.cause, append->lacked_room ? "wait for room" : "are lost");
    return !append->lacked_room;
}

/* Returns the size of what is left. */
static size_t perform_appends(struct journal *journal)
{
    size_t count = 0, left_bytes = 0;
    g_autofree struct log_append **appends =
        (struct log_append **)g_ptr_array_steal(journal->appends, &count);
    for (size_t i = 0; i < count; i++) {
        if (settle(journal, appends[i])) {
            log_append_destroy(appends[i]);
            journal->is_saved = false;
        } else {
            g_ptr_array_add(journal->appends, appends[i]);
            left_bytes += appends[i]->text->len;
        }
    }
    return left_bytes;
}

enum journal_state journal_write(struct journal *journal, struct error *err)
{
    size_t left_bytes = save(journal, err) ? perform_appends(journal) : SIZE_MAX;
    if (left_bytes == SIZE_MAX || !save(journal, err))
        return journal->awaits_room ? JOURNAL_FULL : JOURNAL_FAILED;
    if (left_bytes > BACKLOG_LIMIT_BYTES)
        return JOURNAL_FULL;
    return journal->appends->len > 0 ? JOURNAL_BEHIND : JOURNAL_WRITTEN;
}

struct journal *journal_open(const char *path, const struct notes *notes, struct error *err)
{
    struct journal *journal = g_new(struct journal, 1);
    *journal = (struct journal){
        .path = g_strdup(path),
        .notes = notes,
        .appends = g_ptr_array_new_with_free_func((GDestroyNotify)log_append_destroy),
    };
    if (!load(journal, err))
        g_clear_pointer(&journal, journal_destroy);
    return journal;
}

void journal_destroy(struct journal *journal)
{
    if (!journal)
        return;
    g_ptr_array_unref(journal->appends);
    g_free(journal->path);
    g_free(journal);
}

static void plan_event(struct journal *journal, GHashTable *by_path, const struct classad *event)
{
    const char *path = classad_string_of(event, "UserLog", "");
    struct log_append *append = g_hash_table_lookup(by_path, path);
    if (!append) {
        append = log_append_plan(path);
        g_ptr_array_add(journal->appends, append);
        g_hash_table_insert(by_path, append->path, append);
    }
    if (!event_text_append(append->text, event))
        note(journal->notes, LOG_LEVEL_WARNING, "%s: an event of unknown type is left out",
             append->path);
}

void journal_take(struct journal *journal, const GPtrArray *events)
{
    g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < journal->appends->len; i++) {
        struct log_append *append = journal->appends->pdata[i];
        g_hash_table_insert(by_path, append->path, append);
    }
    for (size_t i = 0; i < events->len; i++) {
        int64_t number = classad_integer_of(events->pdata[i], "EventNumber", 0);
        if (number > journal->last_number) {
            plan_event(journal, by_path, events->pdata[i]);
            journal->last_number = number;
            journal->is_saved = false;
        }
    }
}
