#include "tools/pool/personal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

struct personal_pool *personal_pool_at(const char *directory, struct error *err)
{
    char *real = realpath(directory, NULL);
    if (!real) {
        error_at(err, (struct origin){directory, 0}, "%s", g_strerror(errno));
        return NULL;
    }
    struct personal_pool *pool = g_new(struct personal_pool, 1);
    *pool = (struct personal_pool){
        .directory = real,
        .config_path = g_build_filename(real, "croft_config", NULL),
        .host.log_dir = g_build_filename(real, "log", NULL),
        .host.spool_dir = g_build_filename(real, "spool", NULL),
        .host.execute_dir = g_build_filename(real, "execute", NULL),
        .host.run_dir = g_build_filename(real, "run", NULL),
        .lock = -1,
    };
    return pool;
}

void personal_pool_destroy(struct personal_pool *pool)
{
    if (!pool)
        return;
    if (pool->lock >= 0)
        close(pool->lock);
    free(pool->directory);
    g_free(pool->config_path);
    g_free(pool->host.log_dir);
    g_free(pool->host.spool_dir);
    g_free(pool->host.execute_dir);
    g_free(pool->host.run_dir);
    g_free(pool);
}

bool personal_pool_lock(struct personal_pool *pool, struct error *err)
{
    g_autofree char *path = g_build_filename(pool->host.run_dir, "control.lock", NULL);
    pool->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return (pool->lock >= 0 && flock(pool->lock, LOCK_EX) == 0) ||
           error_errno(err, "cannot lock %s", path);
}

struct processes personal_pool_processes(const struct personal_pool *pool)
{
    return (struct processes){pool->config_path, &pool->host};
}
