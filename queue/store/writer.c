#include "queue/store/writer.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "queue/store/batch.h"

#define LOCK_UNTIL_RETURN(writer)                                                                  \
    UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&(writer)->lock)

enum {
    BACKLOG_LIMIT_BYTES = 256 << 20
};

struct writer {
    struct lmdb_store *store;
    GThread *thread;
    int event_fd;
    struct error failure; /* the thread's own until `failed` is set */

    GMutex lock; /* guards the rest */
    GCond changed;
    struct batch *waiting;
    uint64_t added;
    uint64_t durable;
    bool failed;
    bool closing;
};

/* Called with the lock, which it lets go of while the disk works. */
static void commit_waiting(struct writer *writer)
{
    OWNED(batch) *batch = batch_create();
    batch_take(batch, writer->waiting);
    uint64_t last = writer->added;

    g_mutex_unlock(&writer->lock);
    bool committed = lmdb_store_commit(writer->store, batch, &writer->failure);
    g_mutex_lock(&writer->lock);

    if (committed)
        writer->durable = last;
    writer->failed = !committed;
    g_cond_broadcast(&writer->changed);
    eventfd_write(writer->event_fd, 1);
}

static void *write_until_closed(void *arg)
{
    struct writer *writer = arg;

    /* Signals are the event loop's, and a limit on file size should be an error, not SIGXFSZ. */
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);

    LOCK_UNTIL_RETURN(writer);
    while (!writer->failed) {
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
    while (!writer->failed && batch_size_bytes(writer->waiting) > BACKLOG_LIMIT_BYTES)
        g_cond_wait(&writer->changed, &writer->lock);
    batch_take(writer->waiting, batch);
    g_cond_broadcast(&writer->changed);
    return ++writer->added;
}

int writer_descriptor(const struct writer *writer)
{
    return writer->event_fd;
}

bool writer_progress(struct writer *writer, uint64_t *durable, struct error *err)
{
    LOCK_UNTIL_RETURN(writer);
    eventfd_t commits;
    eventfd_read(writer->event_fd, &commits);
    *durable = writer->durable;
    if (writer->failed)
        *err = writer->failure;
    return !writer->failed;
}

void writer_flush(struct writer *writer)
{
    LOCK_UNTIL_RETURN(writer);
    while (!writer->failed && writer->durable < writer->added)
        g_cond_wait(&writer->changed, &writer->lock);
}
