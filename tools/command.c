#include "tools/command.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "common/spelling.h"

struct given {
    const struct command_option *option;
    bool present;
    GPtrArray *values;
};

struct arguments {
    const struct command *command;
    GArray *options; /* struct given, one for each that the command accepts */
    GArray *uses;    /* struct option_use */
    GPtrArray *operands;
    bool as_htcondor;
};

const struct command_option implied_options[] = {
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

const struct option_use *arguments_uses(const struct arguments *arguments)
{
    static const struct option_use none = {0};
    return arguments->uses->len ? &g_array_index(arguments->uses, struct option_use, 0) : &none;
}

bool arguments_are_htcondors(const struct arguments *arguments)
{
    return arguments->as_htcondor;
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
    return (struct config_request){.path = arguments_value(arguments, "config"), subsystem};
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

int verb_error(const struct arguments *arguments)
{
    const char *typed = arguments->operands->len ? arguments->operands->pdata[0] : "";
    g_auto(GStrv) verbs = g_strsplit(arguments->command->verbs, " ", -1);
    struct spelling spelling = {.typed = typed};
    for (char **verb = verbs; *verb; verb++)
        spelling_offer(&spelling, *verb);
    if (spelling.nearest)
        return usage_error(arguments, "there is no \"%s\"; did you mean \"%s\"?", typed,
                           spelling.nearest);
    g_autofree char *last = g_steal_pointer(&verbs[g_strv_length(verbs) - 1]);
    g_autofree char *others = g_strjoinv(", ", verbs);
    return usage_error(arguments, "say %s or %s", others, last);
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
    g_autoptr(GString) idle = g_string_new(NULL);
    for (size_t i = 0; i < arguments->options->len; i++) {
        const struct command_option *option = given_at(arguments, i)->option;
        if (option->help)
            print_option(option);
        else
            g_string_append_printf(idle, " --%s", option->name);
    }
    if (idle->len > 0)
        printf("\nAccepted, and without effect:%s\n", idle->str);
    printf("\nExample:\n  %s\n", command->example);
}

/* From worst to best. */
enum fit {
    FIT_NONE,
    FIT_IMPLIED_START, /* so that -con is --constraint, and not --config */
    FIT_START,
    FIT_PAST_ALIAS,
    FIT_EXACT,
};

static enum fit fit_of(const struct arguments *arguments, size_t index, const char *typed)
{
    const struct command_option *option = given_at(arguments, index)->option;
    if (g_str_equal(option->name, typed) || !g_strcmp0(option->alias, typed))
        return FIT_EXACT;
    if (!*typed || !g_str_has_prefix(option->name, typed))
        return FIT_NONE;
    bool is_implied = index >= arguments->options->len - (G_N_ELEMENTS(implied_options) - 1);
    if (!is_implied && option->alias && g_str_has_prefix(typed, option->alias))
        return FIT_PAST_ALIAS;
    if (arguments->command->dashed_operands)
        return FIT_NONE;
    return is_implied ? FIT_IMPLIED_START : FIT_START;
}

/* Those that fit best, as struct given. */
static GPtrArray *find_options(const struct arguments *arguments, const char *typed)
{
    GPtrArray *found = g_ptr_array_new();
    enum fit best = FIT_IMPLIED_START;
    for (size_t i = 0; i < arguments->options->len; i++) {
        enum fit fit = fit_of(arguments, i, typed);
        if (fit > best)
            g_ptr_array_set_size(found, 0);
        if (fit >= best)
            g_ptr_array_add(found, given_at(arguments, i));
        best = MAX(best, fit);
    }
    return found;
}

static int refuse_ambiguous(const struct arguments *arguments, const char *argument,
                            const GPtrArray *found)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < found->len; i++)
        g_string_append_printf(names, "%s--%s", i ? " or " : "",
                               ((const struct given *)found->pdata[i])->option->name);
    return usage_error(arguments, "ambiguous option %s: %s?", argument, names->str);
}

static int refuse_unknown(const struct arguments *arguments, const char *argument,
                          const char *typed)
{
    for (const struct referral *each = arguments->command->referrals; each && each->option; each++)
        if (*typed && g_str_has_prefix(each->option, typed))
            return usage_error(arguments, "for %s, use `%s`", argument, each->instead);
    struct spelling spelling = {.typed = typed};
    for (size_t i = 0; i < arguments->options->len; i++)
        spelling_offer(&spelling, given_at(arguments, i)->option->name);
    if (!spelling.nearest)
        return usage_error(arguments, "unknown option %s", argument);
    return usage_error(arguments, "unknown option %s; did you mean --%s?", argument,
                       spelling.nearest);
}

static bool looks_like_option(const char *argument)
{
    return argument[0] == '-' && argument[1] && !g_ascii_isdigit(argument[1]);
}

/* `suffix` is what follows the option's name in its own argument. */
static int read_values(struct arguments *arguments, struct given *given, char *suffix, char ***next)
{
    const struct command_option *option = given->option;
    if ((*suffix == ':' && !option->modifiers) || (*suffix == '=' && !option->value))
        return usage_error(arguments, "--%s takes no \"%s\"", option->name, suffix);
    size_t first = given->values->len, least = first + (option->value != NULL) + option->is_pair;
    if (*suffix == '=')
        g_ptr_array_add(given->values, suffix + 1);
    while (**next &&
           (given->values->len < least || (option->gathers && !looks_like_option(**next))))
        g_ptr_array_add(given->values, *(*next)++);
    if (given->values->len < least)
        return usage_error(arguments, "--%s needs %s", option->name, option->value);

    struct option_use use = {option->name, *suffix == ':' ? suffix + 1 : "",
                             .count = given->values->len - first};
    g_array_append_val(arguments->uses, use);
    given->present = true;
    return EXIT_SUCCESS;
}

/* Reads the option at `**next` and its values, and moves past them. */
static int read_option(struct arguments *arguments, char ***next)
{
    char *argument = *(*next)++;
    char *start = argument + (argument[1] == '-' ? 2 : 1);
    char *suffix = start + strcspn(start, "=:");
    g_autofree char *typed = g_strndup(start, suffix - start);
    g_autoptr(GPtrArray) found = find_options(arguments, typed);
    if (found->len == 1)
        return read_values(arguments, found->pdata[0], suffix, next);
    if (found->len > 1)
        return refuse_ambiguous(arguments, argument, found);
    if (!arguments->command->dashed_operands)
        return refuse_unknown(arguments, argument, typed);
    g_ptr_array_add(arguments->operands, argument);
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

/* Only now, since the arrays of values move as they grow. */
static void point_uses_at_values(const struct arguments *arguments)
{
    for (size_t i = 0; i < arguments->options->len; i++) {
        const struct given *given = given_at(arguments, i);
        size_t taken = 0;
        for (size_t j = 0; j < arguments->uses->len; j++) {
            struct option_use *use = &g_array_index(arguments->uses, struct option_use, j);
            if (use->name != given->option->name || use->count == 0)
                continue;
            use->values = (char *const *)given->values->pdata + taken;
            taken += use->count;
        }
    }
}

static void accept_options(struct arguments *arguments, const struct command_option *options)
{
    for (; options && options->name; options++) {
        struct given given = {.option = options, .values = g_ptr_array_new()};
        g_array_append_val(arguments->options, given);
    }
}

static void given_clear(void *given)
{
    g_ptr_array_unref(((struct given *)given)->values);
}

int command_run(const struct command *command, char **argv, bool as_htcondor)
{
    g_autoptr(GArray) options = g_array_new(false, false, sizeof(struct given));
    g_autoptr(GArray) uses = g_array_new(true, false, sizeof(struct option_use));
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    g_array_set_clear_func(options, given_clear);
    struct arguments arguments = {command, options, uses, operands, as_htcondor};
    accept_options(&arguments, command->options);
    accept_options(&arguments, implied_options);

    int status = read_arguments(&arguments, argv);
    if (status != EXIT_SUCCESS)
        return status;
    point_uses_at_values(&arguments);
    if (!arguments_has(&arguments, "help"))
        return command->run(&arguments);
    print_help(&arguments);
    return EXIT_SUCCESS;
}
