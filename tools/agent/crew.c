#include "tools/agent/crew.h"

#include <sys/socket.h>

#include "tools/agent/transfer.h"

enum {
    /* Of rings whose callers have left. The negotiator lets far fewer wait. */
    BACKLOG_LIMIT = 2000
};

struct crew {
    struct route *route;
    char *kept_root;
    GThreadPool *threads;

    GMutex lock; /* for the rest */
    GCond changed;
    GPtrArray *at_work; /* struct task */
    bool stopping;
};

struct task {
    struct transfer transfer;
    uint64_t ticket;
    struct channel line;
};

static struct task *rival_of(const struct crew *crew, const struct task *task)
{
    for (size_t i = 0; i < crew->at_work->len; i++) {
        struct task *other = crew->at_work->pdata[i];
        if (job_id_compare(other->transfer.id.job, task->transfer.id.job) == 0)
            return other;
    }
    return NULL;
}

static void cut(void *task, UNUSED void *arg)
{
    shutdown(((const struct task *)task)->line.fd, SHUT_RDWR);
}

static bool clock_in(struct crew *crew, struct task *task)
{
    UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&crew->lock);
    for (struct task *rival; (rival = rival_of(crew, task));) {
        cut(rival, NULL);
        g_cond_wait(&crew->changed, &crew->lock);
    }
    if (!crew->stopping)
        g_ptr_array_add(crew->at_work, task);
    return !crew->stopping;
}

static void clock_out(struct crew *crew, struct task *task)
{
    UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&crew->lock);
    g_ptr_array_remove_fast(crew->at_work, task);
    g_cond_broadcast(&crew->changed);
}

static bool is_stopping(struct crew *crew)
{
    UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&crew->lock);
    return crew->stopping;
}

static bool connect_task(const struct crew *crew, struct task *task)
{
    struct call_message answer = {CALL_ANSWER, task->transfer.topic, task->transfer.id,
                                  .ticket = task->ticket};
    struct error err;
    if (!route_open(crew->route, &task->line, &err))
        return false;
    line_set_patience(&task->line, LINE_SILENCE_LIMIT_MS);
    return call_through(&task->line, answer, &err);
}

static void perform(void *item, void *arg)
{
    struct crew *crew = arg;
    g_autofree struct task *task = item;
    if (!is_stopping(crew) && connect_task(crew, task) && clock_in(crew, task)) {
        transfer_converse(&task->transfer, &task->line);
        clock_out(crew, task);
    }
    channel_close(&task->line);
    cargo_destroy(task->transfer.cargo);
}

bool crew_answer(struct crew *crew, const struct call_message *ring, struct error *err)
{
    if (ring->step != CALL_RING || !ring->cargo)
        return error_set(err, "it names no files");
    if (g_thread_pool_unprocessed(crew->threads) >= BACKLOG_LIMIT)
        return error_set(err, "%d others wait", BACKLOG_LIMIT);
    struct cargo *cargo = cargo_create(ring->cargo, err);
    if (!cargo)
        return false;
    struct task task = {
        .transfer = {crew->route, crew->kept_root, ring->topic, ring->id, cargo},
        .ticket = ring->ticket,
        .line.fd = -1,
    };
    g_thread_pool_push(crew->threads, g_memdup2(&task, sizeof task), NULL);
    return true;
}

struct crew *crew_create(const struct route *route, const char *kept_root, int thread_limit)
{
    struct crew *crew = g_new(struct crew, 1);
    *crew = (struct crew){
        .route = route_retain(route),
        .kept_root = g_strdup(kept_root),
        .threads = g_thread_pool_new(perform, crew, thread_limit, false, NULL),
        .at_work = g_ptr_array_new(),
    };
    g_mutex_init(&crew->lock);
    g_cond_init(&crew->changed);
    return crew;
}

void crew_destroy(struct crew *crew)
{
    if (!crew)
        return;
    g_mutex_lock(&crew->lock);
    crew->stopping = true;
    g_ptr_array_foreach(crew->at_work, cut, NULL);
    g_mutex_unlock(&crew->lock);
    g_thread_pool_free(crew->threads, false, true);

    g_mutex_clear(&crew->lock);
    g_cond_clear(&crew->changed);
    g_ptr_array_unref(crew->at_work);
    g_free(crew->kept_root);
    route_release(crew->route);
    g_free(crew);
}
