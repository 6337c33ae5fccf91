#include "tools/completion.h"

#include <stdio.h>

void completion_offer(const char *typed, const char *prefix, const char *word)
{
    g_autofree char *whole = g_strconcat(prefix, word, NULL);
    if (g_str_has_prefix(whole, typed))
        puts(whole);
}

/* With as many dashes as were typed. */
static void offer_options(const char *typed, const struct command_option *options)
{
    for (; options && options->name; options++)
        if (options->help)
            completion_offer(typed, typed[1] == '-' ? "--" : "-", options->name);
}

void completion_print(const struct command *command, char **words)
{
    size_t count = g_strv_length(words);
    const char *typed = count ? words[count - 1] : "";
    if (*typed == '-') {
        offer_options(typed, command->options);
        offer_options(typed, implied_options);
    } else if (count <= 1 && command->verbs) {
        g_auto(GStrv) verbs = g_strsplit(command->verbs, " ", -1);
        for (char **verb = verbs; *verb; verb++)
            completion_offer(typed, "", *verb);
    }
}
