/* down.c: `croft down`, which stops a personal pool. */
#include <stdio.h>
#include <stdlib.h>

#include "tools/command.h"
#include "tools/pool/personal.h"

static bool any_alive(const struct personal_pool *pool)
{
    for (enum pool_daemon daemon = 0; daemon < POOL_DAEMON_COUNT; daemon++)
        if (processes_find(personal_pool_processes(pool), daemon))
            return true;
    return false;
}

/* The jobs of a keeper that was killed are still running. Only a new one can stop them. */
static void replace_lost_keeper(const struct personal_pool *pool)
{
    struct error err;
    struct processes processes = personal_pool_processes(pool);
    if (processes_lost(processes, POOL_KEEPER) && !processes_start(processes, POOL_KEEPER, &err)) {
        error_wrap(&err, NOWHERE, "jobs may be left running");
        error_report(&err);
    }
}

static bool stop_pool(struct personal_pool *pool, bool *was_up, struct error *err)
{
    if (!g_file_test(pool->host.run_dir, G_FILE_TEST_IS_DIR))
        return true;
    if (!personal_pool_lock(pool, err))
        return false;
    replace_lost_keeper(pool);
    *was_up = any_alive(pool);
    return processes_stop(personal_pool_processes(pool), ~0U, err);
}

static int run(const struct arguments *arguments)
{
    const GPtrArray *operands = arguments_operands(arguments);
    if (operands->len != 1)
        return usage_error(arguments, "name the pool's directory");
    struct error err;
    bool was_up = false;
    OWNED(personal_pool) *pool = personal_pool_at(operands->pdata[0], &err);
    if (!pool || !stop_pool(pool, &was_up, &err))
        return command_failed(&err);
    printf(was_up ? "The pool in %s has stopped.\n" : "No pool is running in %s.\n",
           pool->directory);
    return EXIT_SUCCESS;
}

const struct command down_command = {
    .name = "down",
    .operands = "DIR",
    .summary = "Stop a personal pool; its jobs run again after the next `up`",
    .example = "croft down ~/pool",
    .run = run,
};
