#include "tools/pool/adjust.h"

#include <stdio.h>
#include <stdlib.h>

#include "tools/pool/listing.h"
#include "tools/table.h"

bool adjust_read_value(const struct arguments *arguments, const char *text, double *value)
{
    char *end = NULL;
    *value = g_ascii_strtod(text, &end);
    if (end > text && !*end && *value >= 0 && *value <= ADJUST_VALUE_LIMIT)
        return true;
    usage_error(arguments, "\"%s\" is not a number from 0 to %g", text, ADJUST_VALUE_LIMIT);
    return false;
}

static bool ask(const struct arguments *arguments, struct adjust_message adjust, struct error *err)
{
    struct config_request config = arguments_config(arguments, "TOOL");
    OWNED(session) *session = session_create(&config, err);
    if (!session)
        return false;
    OWNED(client) *client = client_connect(&session->settings->host, session->context, err);
    struct message request = {.kind = MESSAGE_ADJUST, .adjust = adjust};
    AUTO_MESSAGE reply = {0};
    return client && client_ask(client, &request, MESSAGE_DONE, &reply, err);
}

int adjust_run(const struct arguments *arguments, struct adjust_message adjust, const char *news)
{
    const char *misplaced = listing_option_given(arguments);
    if (misplaced)
        return usage_error(arguments, "--%s is for listing, and does not go with a change",
                           misplaced);
    if (!*adjust.name)
        return usage_error(arguments, "the name is empty");
    struct error err;
    if (!ask(arguments, adjust, &err))
        return command_failed(&err);
    g_autofree char *name = printable_text(adjust.name);
    printf("%s: %s\n", name, news);
    return EXIT_SUCCESS;
}
