/* provision.c: `croft provision`, which gets workers for waiting jobs, and the commands to it. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/daemon/daemon.h"
#include "common/daemon/pid_file.h"
#include "common/words.h"
#include "tools/pool/moment.h"
#include "tools/provision/records.h"
#include "tools/provision/service.h"
#include "tools/provision/show.h"

struct errand {
    const struct arguments *arguments;
    char *const *operands; /* after the verb */
    struct session *session;
    const char *directory;
};

static bool is_at_work(const struct errand *errand)
{
    return pid_file_holder(errand->directory, "provision") != 0;
}

static int serve(const struct errand *errand)
{
    struct error err;
    if (geteuid() == 0)
        error_set(&err, "workers run jobs as the provisioner's user, which cannot be root");
    else if (service_run(errand->session, errand->directory, &err))
        return EXIT_SUCCESS;
    return command_failed(&err);
}

static int show(const struct errand *errand)
{
    struct error err;
    OWNED(books) *books =
        records_load(errand->directory, &errand->session->settings->provision, &err);
    if (!books)
        return command_failed(&err);
    for (guint i = 0; i < books->resources->len; i++)
        if (!records_load_order(errand->directory, books->resources->pdata[i], &err))
            return command_failed(&err);
    show_books(books, is_at_work(errand), arguments_has(errand->arguments, "json"),
               daemon_now_ms());
    return EXIT_SUCCESS;
}

static void confirm(const struct errand *errand, const struct resource *resource)
{
    const struct order *order = &resource->order;
    const struct resource_settings *settings = resource->settings;
    if (order->kind == ORDER_RESET)
        printf("%s follows the demand again.\n", settings->name);
    else
        printf("%s is to have at %s %s.\n", settings->name,
               order->kind == ORDER_BOOST ? "least" : "most",
               count_words(MIN(order->workers, settings->most_workers), "worker").text);
    if (order->workers > settings->most_workers)
        fprintf(stderr, "croft: PROVISION_%s_MAX_WORKERS allows no more\n", settings->name);
    if (!is_at_work(errand))
        fputs("croft: no provisioner is running; the next one will obey\n", stderr);
}

static int give(const struct errand *errand, enum order_kind kind)
{
    struct order order = {kind, .given_ms = daemon_now_ms(), .until_ms = NEVER};
    const char *until = arguments_value(errand->arguments, "until");
    struct error err;
    if (kind != ORDER_RESET &&
        !g_ascii_string_to_signed(errand->operands[1], 10, 0, INT32_MAX, &order.workers, NULL))
        return usage_error(errand->arguments, "\"%.80s\" is not a number of workers",
                           errand->operands[1]);
    if (until && !moment_parse_deadline(until, &order.until_ms, &err))
        return usage_error(errand->arguments, "--until: %s", err.cause);
    OWNED(books) *books = books_create(&errand->session->settings->provision, "");
    struct resource *resource = books_resource(books, errand->operands[0]);
    if (!resource) {
        error_set(&err, "PROVISION_RESOURCES has no \"%.80s\"", errand->operands[0]);
        return command_failed(&err);
    }
    resource->order = order;
    if (!records_save_order(errand->directory, resource, &err))
        return command_failed(&err);
    confirm(errand, resource);
    return EXIT_SUCCESS;
}

static int throttle(const struct errand *errand)
{
    return give(errand, ORDER_THROTTLE);
}

static int boost(const struct errand *errand)
{
    return give(errand, ORDER_BOOST);
}

static int reset(const struct errand *errand)
{
    return give(errand, ORDER_RESET);
}

static const struct verb {
    const char *name;
    guint operands;
    int (*run)(const struct errand *errand);
} verbs[] = {
    {"status", 0, show}, {"throttle", 2, throttle}, {"boost", 2, boost}, {"reset", 1, reset}};

static int run_errand(const struct arguments *arguments, int (*act)(const struct errand *errand))
{
    if (arguments_has(arguments, "json") && act != show)
        return usage_error(arguments, "--json goes with status");
    if (arguments_has(arguments, "until") && act != throttle && act != boost)
        return usage_error(arguments, "--until goes with throttle and boost");
    struct error err;
    struct config_request config = arguments_config(arguments, "PROVISION");
    OWNED(session) *session =
        session_create_with(&config, SETTINGS_PROVISION | SETTINGS_NEGOTIATOR, &err);
    if (!session)
        return command_failed(&err);
    if (session->settings->provision.resources->len == 0) {
        error_set(&err, "PROVISION_RESOURCES names no place to get workers from");
        return command_failed(&err);
    }
    const GPtrArray *operands = arguments_operands(arguments);
    g_autofree char *directory = records_directory(session->settings);
    return act(&(struct errand){
        arguments, operands->len ? (char *const *)operands->pdata + 1 : NULL, session, directory});
}

static int run(const struct arguments *arguments)
{
    const GPtrArray *operands = arguments_operands(arguments);
    if (operands->len == 0)
        return run_errand(arguments, serve);
    for (const struct verb *verb = verbs; verb < verbs + G_N_ELEMENTS(verbs); verb++)
        if (operands->len == 1 + verb->operands && g_str_equal(operands->pdata[0], verb->name))
            return run_errand(arguments, verb->run);
    return usage_error(arguments, "say status, throttle RESOURCE N, boost RESOURCE N or reset "
                                  "RESOURCE; or nothing, to run the provisioner");
}

const struct command provision_command = {
    .name = "provision",
    .operands = "[status | throttle RESOURCE N | boost RESOURCE N | reset RESOURCE]",
    .verbs = "status throttle boost reset",
    .summary = "Get workers for waiting jobs from Slurm or a cloud; watch or steer that",
    .example = "croft provision boost cluster 4 --until 2h",
    .options =
        (const struct command_option[]){
            {.name = "until",
             .value = "TIME",
             .help = "When a throttle or boost ends: 90m, 08:00 or 2031-05-06T08:00"},
            {.name = "json", .help = "Show the status as JSON"},
            {0},
        },
    .run = run,
};
