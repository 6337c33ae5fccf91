/* data.c: `croft data`, which hands over to one of its verbs. */
#include <stdlib.h>

#include "classad/files/input.h"
#include "queue/catalogue/inventory.h"
#include "tools/data/verbs.h"

enum {
    MANY = INT_MAX
};

static const struct verb {
    const char *name;
    data_verb *run;
    unsigned least, most; /* operands */
    const char *operands;
    const char *options; /* between blanks */
} verbs[] = {
    {"import", data_import, 1, MANY, "listings, or - for stdin", " source replace json "},
    {"add", data_add, 0, 1, "one file",
     " size machine path dataset events lumi-block rack rack-group source json "},
    {"remove", data_remove, 0, MANY, "files, or - for stdin",
     " machine dataset place ignore-unknown json "},
    {"where", data_where, 1, MANY, "files, or - for stdin", " constraint json "},
    {"list", data_list, 0, 1, "one dataset at most", " constraint json "},
    {"datasets", data_datasets, 0, MANY, "datasets", " constraint json "},
    {"racks", data_racks, 0, MANY, "machines", " constraint json "},
    {"place", data_place, 1, 1, "one machine", " json "},
};

static const struct command_option options[] = {
    {.name = "source",
     .value = "NAME",
     .help = "Whose word this is, such as a storage system's; by default " DEFAULT_SOURCE},
    {.name = "replace", .help = "Drop all else that the source has said of files"},
    {.name = "size", .value = "BYTES", .help = "The file's size"},
    {.name = "machine", .value = "HOST", .help = "The machine that has the replica"},
    {.name = "path", .value = "PATH", .help = "Where it is on that machine"},
    {.name = "dataset", .value = "NAME", .help = "The file's dataset, or the one to remove"},
    {.name = "events", .value = "N", .help = "How many events the file holds"},
    {.name = "lumi-block", .value = "N", .help = "Its luminosity block"},
    {.name = "rack", .value = "NAME", .help = "The machine's rack"},
    {.name = "rack-group", .value = "NAME", .help = "The rack's group"},
    {.name = "place", .value = "HOST", .help = "Forget which rack this machine is in"},
    {.name = "ignore-unknown", .help = "Remove what the catalogue has, though it lacks the rest"},
    CONSTRAINT_OPTION,
    {.name = "json", .help = "Print JSON"},
    {0},
};

static void add_names_on_stdin(GPtrArray *names)
{
    g_autofree char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, stdin) >= 0;) {
        char *name = line + (g_str_has_prefix(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
        if (*g_strstrip(name))
            g_ptr_array_add(names, g_strdup(name));
    }
}

GPtrArray *data_named_files(const struct errand *errand)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < errand->operands->len; i++) {
        if (g_str_equal(errand->operands->pdata[i], "-"))
            add_names_on_stdin(names);
        else
            g_ptr_array_add(names, g_strdup(errand->operands->pdata[i]));
    }
    return names;
}

static int check_usage(const struct arguments *arguments, const struct verb *verb, size_t operands)
{
    if (operands < verb->least || operands > verb->most)
        return usage_error(arguments, "%s takes %s", verb->name, verb->operands);
    for (const struct command_option *option = options; option->name; option++) {
        g_autofree char *word = g_strdup_printf(" %s ", option->name);
        if (arguments_has(arguments, option->name) && !strstr(verb->options, word))
            return usage_error(arguments, "--%s does not go with %s", option->name, verb->name);
        /* As from a script's unset variable: `remove FILE --machine ""` must not widen. */
        if (!g_strcmp0(arguments_value(arguments, option->name), ""))
            return usage_error(arguments, "--%s is empty", option->name);
    }
    return EXIT_SUCCESS;
}

static int run_verb(const struct arguments *arguments, const struct verb *verb)
{
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    for (size_t i = 1; i < arguments_operands(arguments)->len; i++)
        g_ptr_array_add(operands, arguments_operands(arguments)->pdata[i]);
    if (check_usage(arguments, verb, operands->len) != EXIT_SUCCESS)
        return EXIT_USAGE;
    struct error err;
    struct config_request config = arguments_config(arguments, "TOOL");
    OWNED(session) *session = session_create(&config, &err);
    return session ? verb->run(&(struct errand){arguments, operands, session})
                   : command_failed(&err);
}

static int run(const struct arguments *arguments)
{
    const GPtrArray *operands = arguments_operands(arguments);
    for (size_t i = 0; operands->len > 0 && i < G_N_ELEMENTS(verbs); i++)
        if (g_str_equal(operands->pdata[0], verbs[i].name))
            return run_verb(arguments, &verbs[i]);
    return verb_error(arguments);
}

const struct command data_command = {
    .name = "data",
    .operands = "import LISTING... [--source NAME] [--replace]\n"
                "       croft data add FILE --size BYTES [--machine HOST [--path PATH]]\n"
                "       croft data add [--machine HOST] --rack NAME [--rack-group NAME]\n"
                "       croft data remove (FILE... | --dataset NAME) [--machine HOST]\n"
                "       croft data remove (--machine HOST | --place HOST)\n"
                "       croft data where FILE...\n"
                "       croft data (list [DATASET] | datasets [NAME]... | racks [HOST]...)\n"
                "       croft data place HOST",
    .verbs = "import add remove where list datasets racks place",
    .summary = "Say where files are, or change the catalogue",
    .example = "croft data import --source dcache --replace listing.csv",
    .options = options,
    .run = run,
};
