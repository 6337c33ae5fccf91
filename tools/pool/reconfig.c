/* reconfig.c: `croft reconfig`, which has all the daemons take a new configuration, or none. */
#include <stdio.h>
#include <stdlib.h>

#include "classad/eval.h"
#include "common/config/text.h"
#include "common/instant.h"
#include "tools/pool/session.h"
#include "tools/table.h"

enum {
    LONGEST_PATIENCE_S = 3600
};

static void print_daemons(const GPtrArray *ads)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < ads->len; i++)
        g_ptr_array_add(names, printable_text(classad_string_of(ads->pdata[i], "Name", "?")));
    g_ptr_array_sort(names, text_compare_elements);
    for (guint i = 0; i < names->len; i++)
        printf("%s has the new configuration\n", (const char *)names->pdata[i]);
}

static int ask(struct client *client, int64_t patience_ms)
{
    AUTO_MESSAGE reply = {0};
    struct error err;
    if (ask_to_reconfigure(client, patience_ms, &reply, &err)) {
        print_daemons(reply.page.ads);
        return EXIT_SUCCESS;
    }
    /* A daemon's refusal begins with its own file and line. */
    g_autofree char *cause = printable_text(err.cause);
    fprintf(stderr, "%s\n", cause);
    return EXIT_FAILURE;
}

static int run(const struct arguments *arguments)
{
    int64_t patience_s = whole_seconds(RECONFIG_PATIENCE_MS);
    if (arguments_operands(arguments)->len > 0)
        return usage_error(arguments, "the whole pool is reconfigured, so nothing can be named");
    if (!arguments_integer(arguments, "timeout", 1, LONGEST_PATIENCE_S, &patience_s))
        return EXIT_USAGE;

    struct error err;
    struct config_request config = arguments_config(arguments, "TOOL");
    OWNED(session) *session = session_create(&config, &err);
    OWNED(client) *client =
        session ? client_connect(&session->settings->host, session->context, &err) : NULL;
    return client ? ask(client, patience_s * MS_PER_S) : command_failed(&err);
}

const struct command reconfig_command = {
    .name = "reconfig",
    .operands = "",
    .summary = "Apply the configuration files to the running pool, whole or not at all",
    .example = "echo 'NUM_CPUS = 16' > ~/pool/config.d/cores && croft reconfig",
    .options =
        (const struct command_option[]){
            {.name = "timeout",
             .value = "SECONDS",
             .help = "How long to wait for a daemon or a submission; by default 30"},
            {0},
        },
    .run = run,
};
