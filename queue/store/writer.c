#include "queue/store/writer.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/disk.h"
#include "queue/store/batch.h"

#define LOCK_UNTIL_RETURN(writer)                                                                  \
    UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&(writer)->lock)

enum {
    BACKLOG_LIMIT_BYTES = 256 << 20,
    SEARCH_LIMIT_BYTES = 8 << 20,
};

struct writer {
    struct lmdb_store *store;
    GThread *thread;
    int event_fd;

    GMutex lock; /* guards the rest */
    GCond changed;
    struct batch *waiting;
    const struct batch *committing; /* or NULL */
    uint64_t added;
    uint64_t durable;
    enum writer_state state;
    struct error failure;
    bool closing;
};

/* Called with the lock, which it lets go of while the disk works. */
static void commit_waiting(struct writer *writer)
{
    OWNED(batch) *batch = batch_create();
    batch_take(batch, writer->waiting);
    uint64_t last = writer->added;
    writer->committing = batch;

    g_mutex_unlock(&writer->lock);
    struct error failure;
    bool committed = lmdb_store_commit(writer->store, batch, &failure);
    g_mutex_lock(&writer->lock);

    writer->committing = NULL;
    if (committed) {
        writer->durable = last;
        writer->state = WRITER_SOUND;
    } else {
        batch_take(batch, writer->waiting);
        batch_take(writer->waiting, batch);
        writer->state = lmdb_store_lacked_room(writer->store) ? WRITER_STALLED : WRITER_FAILED;
        writer->failure = failure;
    }
    g_cond_broadcast(&writer->changed);
    eventfd_write(writer->event_fd, 1);
}

/* Called with the lock. False if the writer is to close instead. */
static bool await_retry(struct writer *writer)
{
    int64_t at_us = g_get_monotonic_time() + DISK_RETRY_MS * G_TIME_SPAN_MILLISECOND;
    while (!writer->closing)
        if (!g_cond_wait_until(&writer->changed, &writer->lock, at_us))
            return true;
    return false;
}

static void *write_until_closed(void *arg)
{
    struct writer *writer = arg;

    /* Signals are the event loop's, and a limit on file size should be an error, not SIGXFSZ. */
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);

    LOCK_UNTIL_RETURN(writer);
    while (writer->state == WRITER_SOUND ||
           (writer->state == WRITER_STALLED && await_retry(writer))) {
        if (!batch_is_empty(writer->waiting))
            commit_waiting(writer);
        else if (writer->closing)
            break;
        else
            g_cond_wait(&writer->changed, &writer->lock);
    }
    return NULL;
}

struct writer *writer_create(struct lmdb_store *store, struct error *err)
{
    int event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (event_fd < 0) {
        error_errno(err, "cannot start the queue's writer");
        return NULL;
    }
    struct writer *writer = g_new(struct writer, 1);
    *writer = (struct writer){.store = store, .event_fd = event_fd, .waiting = batch_create()};
    g_mutex_init(&writer->lock);
    g_cond_init(&writer->changed);
    writer->thread = g_thread_new("writer", write_until_closed, writer);
    return writer;
}

void writer_destroy(struct writer *writer)
{
    if (!writer)
        return;
    g_mutex_lock(&writer->lock);
    writer->closing = true;
    g_cond_broadcast(&writer->changed);
    g_mutex_unlock(&writer->lock);
    g_thread_join(writer->thread);

    g_cond_clear(&writer->changed);
    g_mutex_clear(&writer->lock);
    batch_destroy(writer->waiting);
    close(writer->event_fd);
    g_free(writer);
}

uint64_t writer_add(struct writer *writer, struct batch *batch)
{
    LOCK_UNTIL_RETURN(writer);
    if (batch_is_empty(batch))
        return writer->added;
    while (writer->state == WRITER_SOUND && batch_size_bytes(writer->waiting) > BACKLOG_LIMIT_BYTES)
        g_cond_wait(&writer->changed, &writer->lock);
    batch_take(writer->waiting, batch);
    g_cond_broadcast(&writer->changed);
    return ++writer->added;
}

/* To search a large batch would hold everybody up for longer than it saves. */
static bool may_write_to(const struct batch *batch, enum store_table table, struct span key)
{
    if (batch_size_bytes(batch) > SEARCH_LIMIT_BYTES)
        return true;
    for (struct batch_cursor at = {.batch = batch}; batch_next(&at);)
        if (at.table == table && at.key.length == key.length &&
            memcmp(at.key.bytes, key.bytes, key.length) == 0)
            return true;
    return false;
}

bool writer_is_behind_on(struct writer *writer, enum store_table table, struct span key)
{
    LOCK_UNTIL_RETURN(writer);
    return may_write_to(writer->waiting, table, key) ||
           (writer->committing && may_write_to(writer->committing, table, key));
}

int writer_descriptor(const struct writer *writer)
{
    return writer->event_fd;
}

enum writer_state writer_progress(struct writer *writer, uint64_t *durable, struct error *err)
{
    LOCK_UNTIL_RETURN(writer);
    eventfd_t commits;
    eventfd_read(writer->event_fd, &commits);
    *durable = writer->durable;
    if (writer->state != WRITER_SOUND)
        *err = writer->failure;
    return writer->state;
}

void writer_flush(struct writer *writer)
{
    LOCK_UNTIL_RETURN(writer);
    while (writer->state == WRITER_SOUND && writer->durable < writer->added)
        g_cond_wait(&writer->changed, &writer->lock);
}
