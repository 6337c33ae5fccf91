#include "tools/command.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

struct given {
    const struct command_option *option;
    bool present;
    const char *modifiers;
    GPtrArray *values;
};

struct arguments {
    const struct command *command;
    GArray *options; /* struct given, one for each that the command accepts */
    GPtrArray *operands;
};

static const struct command_option implied_options[] = {
    {.name = "config", .value = "FILE", .help = "The main configuration file"},
    {.name = "help", .alias = "h", .help = "Show this help"},
    {0},
};

static struct given *given_at(const struct arguments *arguments, size_t index)
{
    return &g_array_index(arguments->options, struct given, index);
}

static const struct given *given_named(const struct arguments *arguments, const char *name)
{
    for (size_t i = 0; i < arguments->options->len; i++)
        if (g_str_equal(given_at(arguments, i)->option->name, name))
            return given_at(arguments, i);
    g_error("croft %s has no option %s", arguments->command->name, name);
}

bool arguments_has(const struct arguments *arguments, const char *name)
{
    return given_named(arguments, name)->present;
}

const GPtrArray *arguments_values(const struct arguments *arguments, const char *name)
{
    return given_named(arguments, name)->values;
}

const char *arguments_value(const struct arguments *arguments, const char *name)
{
    const GPtrArray *values = arguments_values(arguments, name);
    return values->len ? values->pdata[values->len - 1] : NULL;
}

const char *arguments_modifiers(const struct arguments *arguments, const char *name)
{
    return given_named(arguments, name)->modifiers;
}

const GPtrArray *arguments_operands(const struct arguments *arguments)
{
    return arguments->operands;
}

bool arguments_integer(const struct arguments *arguments, const char *name, int64_t least,
                       int64_t most, int64_t *number)
{
    const char *text = arguments_value(arguments, name);
    if (!text || g_ascii_string_to_signed(text, 10, least, most, number, NULL))
        return true;
    usage_error(arguments, "--%s: \"%s\" is not a whole number from %" PRId64 " to %" PRId64, name,
                text, least, most);
    return false;
}

struct config_request arguments_config(const struct arguments *arguments, const char *subsystem)
{
    return (struct config_request){arguments_value(arguments, "config"), subsystem};
}

bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

int usage_error(const struct arguments *arguments, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    const char *name = arguments->command->name;
    fprintf(stderr, "croft %s: %s\nTry 'croft %s --help'.\n", name, text, name);
    return EXIT_USAGE;
}

int command_failed(const struct error *err)
{
    error_report(err);
    return EXIT_FAILURE;
}

char *command_option_form(const struct command_option *option)
{
    GString *form = g_string_new(NULL);
    if (option->alias)
        g_string_append_printf(form, "-%s, ", option->alias);
    g_string_append_printf(form, "--%s", option->name);
    if (option->value)
        g_string_append_printf(form, " %s%s", option->value, option->gathers ? "..." : "");
    return g_string_free(form, false);
}

static void print_option(const struct command_option *option)
{
    g_autofree char *form = command_option_form(option);
    printf("  %-26s %s\n", form, option->help);
}

static void print_help(const struct arguments *arguments)
{
    const struct command *command = arguments->command;
    printf("Usage: croft %s [OPTION...] %s\n%s.\n\n", command->name, command->operands,
           command->summary);
    for (size_t i = 0; i < arguments->options->len; i++)
        print_option(given_at(arguments, i)->option);
    printf("\nExample:\n  %s\n", command->example);
}

/* An exact name or alias wins. So that -cons stays -constraint, a start that one of the command's
 * own options shares with an implied one means the former. */
static struct given *find_option(const struct arguments *arguments, const char *name, int *matches)
{
    struct given *found = NULL;
    size_t own_count = arguments->options->len - (G_N_ELEMENTS(implied_options) - 1);
    *matches = 0;
    for (size_t i = 0; i < arguments->options->len; i++) {
        struct given *given = given_at(arguments, i);
        if (g_str_equal(given->option->name, name) || !g_strcmp0(given->option->alias, name)) {
            *matches = 1;
            return given;
        }
        bool may_abbreviate = !arguments->command->dashed_operands && (i < own_count || !found);
        if (may_abbreviate && *name && g_str_has_prefix(given->option->name, name)) {
            found = given;
            ++*matches;
        }
    }
    return *matches == 1 ? found : NULL;
}

static bool looks_like_option(const char *argument)
{
    return argument[0] == '-' && argument[1];
}

/* Reads the option at `**next` and its values, and moves past them. */
static int read_option(struct arguments *arguments, char ***next)
{
    char *argument = *(*next)++;
    char *start = argument + (argument[1] == '-' ? 2 : 1);
    char *suffix = start + strcspn(start, "=:");
    g_autofree char *name = g_strndup(start, suffix - start);
    int matches = 0;
    struct given *given = find_option(arguments, name, &matches);
    if (!given && arguments->command->dashed_operands) {
        g_ptr_array_add(arguments->operands, argument);
        return EXIT_SUCCESS;
    }
    if (!given)
        return usage_error(arguments, "%s option %s", matches ? "ambiguous" : "unknown", argument);

    const struct command_option *option = given->option;
    if ((*suffix == ':' && !option->modifiers) || (*suffix == '=' && !option->value))
        return usage_error(arguments, "--%s takes no \"%s\"", option->name, suffix);
    given->present = true;
    if (*suffix == ':')
        given->modifiers = suffix + 1;
    if (*suffix == '=')
        g_ptr_array_add(given->values, suffix + 1);
    else if (option->value && !**next)
        return usage_error(arguments, "--%s needs %s", option->name, option->value);
    else if (option->value)
        g_ptr_array_add(given->values, *(*next)++);
    while (option->gathers && **next && !looks_like_option(**next))
        g_ptr_array_add(given->values, *(*next)++);
    return EXIT_SUCCESS;
}

static int read_arguments(struct arguments *arguments, char **next)
{
    bool options_ended = false;
    int status = EXIT_SUCCESS;
    while (*next && status == EXIT_SUCCESS) {
        if (options_ended || !looks_like_option(*next)) {
            g_ptr_array_add(arguments->operands, *next++);
        } else if (g_str_equal(*next, "--")) {
            options_ended = true;
            next++;
        } else {
            status = read_option(arguments, &next);
        }
    }
    return status;
}

static void accept_options(struct arguments *arguments, const struct command_option *options)
{
    for (; options && options->name; options++) {
        struct given given = {.option = options, .modifiers = "", .values = g_ptr_array_new()};
        g_array_append_val(arguments->options, given);
    }
}

static void given_clear(void *given)
{
    g_ptr_array_unref(((struct given *)given)->values);
}

int command_run(const struct command *command, char **argv)
{
    g_autoptr(GArray) options = g_array_new(false, false, sizeof(struct given));
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    g_array_set_clear_func(options, given_clear);
    struct arguments arguments = {command, options, operands};
    accept_options(&arguments, command->options);
    accept_options(&arguments, implied_options);

    int status = read_arguments(&arguments, argv);
    if (status != EXIT_SUCCESS)
        return status;
    if (!arguments_has(&arguments, "help"))
        return command->run(&arguments);
    print_help(&arguments);
    return EXIT_SUCCESS;
}
