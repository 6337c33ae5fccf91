/* config_val.c: `croft config-val`, which shows what the configuration says and why. */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "build_info.h"
#include "common/config/defaults.h"
#include "common/config/knobs.h"
#include "common/config/macros.h"
#include "common/config/text.h"
#include "tools/command.h"
#include "tools/manual.h"

static void print_assignment(const char *verb, const char *name, const char *text,
                             struct origin origin)
{
    printf("  %s ", verb);
    if (!origin.file)
        printf("the default");
    else if (origin.line == 0)
        printf("%s", origin.file);
    else
        printf("%s:%d", origin.file, origin.line);
    printf(": %s = %s\n", name, text);
}

/* Latest first. */
static void print_history(const struct macro *macro, const char *first_verb)
{
    for (size_t i = macro->history->len; i-- > 0;) {
        const struct macro_assignment *at =
            &g_array_index(macro->history, struct macro_assignment, i);
        bool is_latest = i + 1 == macro->history->len;
        print_assignment(is_latest ? first_verb : "over", macro->name, at->written, at->origin);
    }
}

static void print_origins(const struct config *config, const char *name)
{
    struct macros *macros = config_macros(config);
    const struct macro *macro = macros_find_even_empty(macros, name);
    if (!macro)
        return;
    if (!macro->origin.file) {
        print_assignment("from", name, macro->text->str, NOWHERE);
        return;
    }
    print_history(macro, "from");
    const GPtrArray *all = macros_all(macros);
    for (size_t i = 0; i < all->len; i++) {
        const struct macro *plain = all->pdata[i];
        if (plain != macro && text_same(plain->name, name))
            print_history(plain, "over");
    }
    if (default_text(name))
        print_assignment("over", name, default_text(name), NOWHERE);
}

static bool print_value(const struct config *config, const char *name, bool verbose)
{
    g_autofree char *value = NULL;
    struct error err;
    if (!config_value(config, name, &value, &err)) {
        error_report(&err);
        return false;
    }
    if (!value)
        fprintf(stderr, "Not defined: %s\n", name);
    else if (verbose)
        printf("%s = %s\n", name, value);
    else
        puts(value);
    if (verbose)
        print_origins(config, name);
    return value;
}

static const char *section_title(enum settings_section section)
{
    switch (section) {
    case SETTINGS_HOST:
        return "Host";
    case SETTINGS_ACCESS:
        return "Access";
    case SETTINGS_LOG:
        return "Logs";
    case SETTINGS_NEGOTIATOR:
        return "Negotiator";
    case SETTINGS_SLOTS:
        return "Slots";
    case SETTINGS_STARTD:
        return "Startd";
    case SETTINGS_KEEPER:
        return "Keeper";
    case SETTINGS_DEFRAG:
        return "Defragmentation";
    case SETTINGS_SUBMIT:
        return "Submit";
    case SETTINGS_PROVISION:
        return "Provisioning";
    }
    return "Loading";
}

static const char *shown_default(const struct knob *knob)
{
    return knob->default_text ? knob->default_text : knob->fallback;
}

static void print_knobs_as_json(void)
{
    json_auto_t *rows = json_array();
    EACH_KNOB(knob)
        json_array_append_new(rows, json_pack("{ss ss? ss ss ss? ss}", "name", knob->name, "alias",
                                              knob->alias, "section", section_title(knob->section),
                                              "type", knob->type->name, "default",
                                              shown_default(knob), "help", knob->help));
    json_dumpf(rows, stdout, JSON_INDENT(2));
    putchar('\n');
}

static void print_knob(const struct knob *knob)
{
    g_autoptr(GString) row = g_string_new(NULL);
    g_string_printf(row, "`%s`", knob->name);
    if (knob->alias)
        g_string_append_printf(row, ", `%s`", knob->alias);
    g_string_append_printf(row, "\t%s\t", knob->type->name);
    if (shown_default(knob))
        g_string_append_printf(row, "`%s`", shown_default(knob));
    g_string_append_printf(row, "\t%s", knob->help);
    /* The page is the same wherever croft is installed. */
    g_string_replace(row, "`" CROFT_STATE_DIR "`", "`lib/croft` in Meson's `localstatedir`", 0);
    g_string_replace(row, "|", "\\|", 0);
    g_string_replace(row, "\t", " | ", 0);
    printf("| %s |\n", row->str);
}

/* In Markdown: this is docs/knobs.md. */
static void print_knobs(void)
{
    puts("# Knobs\n\n"
         "The knobs that croft acts on, as `croft config-val --knobs` prints them. Any other name "
         "is\n"
         "an ordinary macro. A number may be written as an expression, such as `18 * $(HOUR)`.");
    const struct knob *previous = NULL;
    EACH_KNOB(knob) {
        if (!previous || knob->section != previous->section)
            printf("\n## %s\n\n| Knob | Type | Default | Meaning |\n|---|---|---|---|\n",
                   section_title(knob->section));
        print_knob(knob);
        previous = knob;
    }
}

/* For croft_config(5). */
static void print_knobs_as_scdoc(void)
{
    const struct knob *previous = NULL;
    EACH_KNOB(knob) {
        if (!previous || knob->section != previous->section)
            printf("## %s\n\n", section_title(knob->section));
        const char *by_default = shown_default(knob);
        g_autofree char *names = g_strjoin(", ", knob->name, knob->alias, NULL);
        g_autofree char *kind = g_strjoin("; by default ", knob->type->name, by_default, NULL);
        manual_print_entry(names, kind, knob->help);
        previous = knob;
    }
}

static int run(const struct arguments *arguments)
{
    const GPtrArray *names = arguments_operands(arguments);
    bool lists_knobs = arguments_has(arguments, "knobs");
    if (lists_knobs == (names->len > 0))
        return usage_error(arguments, "give either the knobs to look up, or --knobs");
    bool as_json = arguments_has(arguments, "json");
    bool as_scdoc = arguments_has(arguments, "scdoc");
    if ((as_json || as_scdoc) && !lists_knobs)
        return usage_error(arguments, "--%s goes with --knobs", as_json ? "json" : "scdoc");
    if (lists_knobs) {
        (as_json ? print_knobs_as_json : as_scdoc ? print_knobs_as_scdoc : print_knobs)();
        return EXIT_SUCCESS;
    }

    struct config_request request =
        arguments_config(arguments, arguments_value(arguments, "subsystem"));
    struct error err;
    OWNED(config) *config = config_load(&request, &err);
    if (!config)
        return command_failed(&err);
    bool all_defined = true;
    for (size_t i = 0; i < names->len; i++)
        all_defined &= print_value(config, names->pdata[i], arguments_has(arguments, "verbose"));
    return all_defined ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command config_val_command = {
    .name = "config-val",
    .operands = "KNOB...",
    .summary = "Print the expanded values of configuration knobs",
    .example = "croft config-val --subsystem STARTD --verbose START",
    .options =
        (const struct command_option[]){
            {.name = "subsystem", .value = "NAME", .help = "Answer as that daemon would"},
            {.name = "verbose", .help = "Also say where each was set, and what that replaced"},
            {.name = "knobs", .help = "List the knobs that croft acts on"},
            {.name = "json", .help = "With --knobs: as JSON"},
            {.name = "scdoc", .help = "With --knobs: as the source of a man page"},
            {0},
        },
    .run = run,
};
