/* up.c: `croft up`, which starts a personal pool, or whichever of its daemons has died. */
#include <stdio.h>
#include <stdlib.h>

#include "tools/pool/personal_config.h"
#include "tools/pool/personal_web.h"
#include "tools/pool/session.h"

enum {
    SLOTS_LIMIT_S = 120,
    SLOTS_RECHECK_US = 20000,
};

/* Adds a bit to `started` for each. */
static bool start_missing(const struct personal_pool *pool, unsigned *started, struct error *err)
{
    for (enum pool_daemon daemon = 0; daemon < POOL_DAEMON_COUNT; daemon++) {
        if (processes_find(personal_pool_processes(pool), daemon))
            continue;
        if (!processes_start(personal_pool_processes(pool), daemon, err))
            return false;
        *started |= 1U << daemon;
    }
    return true;
}

static bool check_all_alive(const struct personal_pool *pool, struct error *err)
{
    for (enum pool_daemon daemon = 0; daemon < POOL_DAEMON_COUNT; daemon++)
        if (!processes_find(personal_pool_processes(pool), daemon))
            return error_set(err, "the %s has stopped; see the logs in %s",
                             pool_daemon_names[daemon], pool->host.log_dir);
    return true;
}

static bool await_slots(const struct personal_pool *pool, struct session *session,
                        struct error *err)
{
    int64_t deadline_us = g_get_monotonic_time() + SLOTS_LIMIT_S * G_TIME_SPAN_SECOND;
    while (g_get_monotonic_time() < deadline_us) {
        AUTO_MESSAGE request = query_create(QUERY_SLOTS, "Name");
        OWNED(classad) *slot = NULL;
        bool answered = session_first(session, &request, &slot, err);
        if (!check_all_alive(pool, err) || !answered)
            return false;
        if (slot)
            return true;
        g_usleep(SLOTS_RECHECK_US);
    }
    return error_set(err, "the machine has not joined the pool; see the logs in %s",
                     pool->host.log_dir);
}

static bool reconfigure(const struct session *session, struct error *err)
{
    AUTO_MESSAGE reply = {0};
    return ask_to_reconfigure(session->client, RECONFIG_PATIENCE_MS, &reply, err);
}

static bool has_new_negotiator(unsigned started)
{
    return started & 1U << POOL_NEGOTIATOR;
}

static bool start_pool(const struct personal_pool *pool, bool with_web, unsigned *started,
                       struct error *err)
{
    OWNED(session) *session =
        session_create(&(struct config_request){.path = pool->config_path, "TOOL"}, err);
    return session && personal_config_check(pool, &session->settings->host, err) &&
           (!with_web || personal_web_turn_on(pool, err)) && start_missing(pool, started, err) &&
           await_slots(pool, session, err) &&
           (!with_web || has_new_negotiator(*started) || reconfigure(session, err));
}

static void print_summary(const struct personal_pool *pool, unsigned started)
{
    printf("The pool in %s is up", pool->directory);
    const char *before = "; started: ";
    for (enum pool_daemon daemon = 0; daemon < POOL_DAEMON_COUNT; daemon++) {
        if (started & 1U << daemon) {
            printf("%s%s", before, pool_daemon_names[daemon]);
            before = ", ";
        }
    }
    g_autofree char *quoted = g_shell_quote(pool->config_path);
    printf(". To use it:\n  export CROFT_CONFIG=%s\n", quoted);
}

static int run(const struct arguments *arguments)
{
    const GPtrArray *operands = arguments_operands(arguments);
    if (operands->len != 1)
        return usage_error(arguments, "name the pool's directory");
    if (arguments_has(arguments, "config"))
        return usage_error(arguments, "a personal pool reads DIR/config.d, and takes no --config");

    struct error err;
    OWNED(personal_pool) *pool = personal_pool_prepare(operands->pdata[0], &err);
    if (!pool)
        return command_failed(&err);
    unsigned started = 0;
    bool with_web = arguments_has(arguments, "web");
    if (!start_pool(pool, with_web, &started, &err)) {
        error_report(&err);
        if (!processes_stop(personal_pool_processes(pool), started, &err))
            error_report(&err);
        return EXIT_FAILURE;
    }
    print_summary(pool, started);
    g_autofree char *address =
        with_web || has_new_negotiator(started) ? personal_web_address(pool) : NULL;
    if (address)
        printf("Its live view is at %s\n", address);
    return EXIT_SUCCESS;
}

const struct command up_command = {
    .name = "up",
    .operands = "DIR",
    .summary = "Start a personal pool in DIR, or whichever of its daemons has died",
    .example = "croft up ~/pool && export CROFT_CONFIG=~/pool/croft_config",
    .options =
        (const struct command_option[]){
            {.name = "web",
             .help = "Turn on the dashboard and the metrics, and print their address"},
            {0},
        },
    .run = run,
};
