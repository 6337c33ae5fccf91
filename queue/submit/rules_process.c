/* rules_process.c: the universe, arguments and environment of the job's process. */
#include "classad/words.h"
#include "common/config/text.h"
#include "common/nodes.h"
#include "queue/submit/draft.h"

static const struct universe {
    const char *name;
    int number; /* 0 if its jobs cannot work here */
    const char *image_command;
    const char *wish;
} universes[] = {
    {"vanilla", .number = 5},
    {"docker", 5, "docker_image", "WantDocker"},
    {"container", 5, "container_image", "WantContainer"},
    {"scheduler", .number = 7},
    {"parallel", .number = UNIVERSE_PARALLEL},
    {"local", .number = 12},
    {.name = "standard"},
    {.name = "pvm"},
    {.name = "mpi"},
    {.name = "globus"},
    {.name = "grid"},
    {.name = "java"},
    {.name = "vm"},
};

static const struct universe *universe_named(struct draft *draft, const char *name)
{
    int64_t number = -1;
    g_ascii_string_to_signed(name, 10, 1, G_MAXINT, &number, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(universes); i++) {
        if (!text_same(universes[i].name, name) && universes[i].number != number)
            continue;
        if (universes[i].number == 0)
            draft_fail(draft, "croft cannot run jobs of the %s universe", name);
        return &universes[i];
    }
    draft_fail(draft, "\"%.200s\" is not a universe", name);
    return universes;
}

/* An image makes a vanilla job a docker or container job. */
void rule_universe(struct draft *draft, const struct submit_command *command, const char *text)
{
    const struct universe *universe = universe_named(draft, text ? text : "vanilla");
    bool has_docker_image = draft_text(draft, "docker_image");
    if (universe == universes && (has_docker_image || draft_text(draft, "container_image")))
        universe = universe_named(draft, has_docker_image ? "docker" : "container");
    if (universe->image_command && !has_docker_image && !draft_text(draft, universe->image_command))
        draft_fail(draft, "this universe needs a %s", universe->image_command);
    if (universe->wish)
        draft_set_boolean(draft, universe->wish, true);
    if (universe->number == UNIVERSE_PARALLEL && !draft_text(draft, "machine_count"))
        draft_fail(draft, "this universe needs a machine_count");
    if (!draft->failed && universe->number != universes->number &&
        universe->number != UNIVERSE_PARALLEL)
        draft_warn(draft, "croft has no %s universe, so the job will run as a vanilla one",
                   universe->name);
    if (text)
        draft_set_integer(draft, command->attribute, universe->number);
}

/* What stands between the double quotes of the new style, where "" is one. NULL on a fault. */
static char *inside_quotes(struct draft *draft, const char *text)
{
    g_autoptr(GString) inside = g_string_new(NULL);
    const char *at = text + 1;
    for (; *at && (at[0] != '"' || at[1] == '"'); at += *at == '"' ? 2 : 1)
        g_string_append_c(inside, *at);
    if (at[0] && !at[1])
        return g_strdup(inside->str);
    if (*at)
        draft_fail(draft, "text follows the closing double quote; inside, write \"\" for one");
    else
        draft_fail(draft, "the double quote is not closed");
    return NULL;
}

typedef char **splitter(const char *text, struct classad_error *err);

/* NULL for NULL, or on a fault. */
static char **split_with(struct draft *draft, splitter *split, const char *text)
{
    struct classad_error fault;
    char **words = text ? split(text, &fault) : NULL;
    if (text && !words)
        draft_fail(draft, "%s", fault.cause);
    return words;
}

static void set_new_arguments(struct draft *draft, char *const *words)
{
    g_autofree char *joined = classad_words_join(words);
    draft_set_string(draft, "Arguments", joined);
    draft_set(draft, "Args", NULL);
}

static void set_old_arguments(struct draft *draft, const char *text)
{
    g_autoptr(GString) joined = g_string_new(NULL);
    for (const char *at = text; *at; at++) {
        if (*at == '"')
            draft_fail(draft, "write \\\" for a double quote, or put all in double quotes");
        at += at[0] == '\\' && at[1] == '"';
        if (!g_ascii_isspace(*at))
            g_string_append_c(joined, *at);
        else if (!g_ascii_isspace(at[1]))
            g_string_append_c(joined, ' ');
    }
    draft_set_string(draft, "Args", joined->str);
    draft_set(draft, "Arguments", NULL);
}

void rule_arguments(struct draft *draft, UNUSED const struct submit_command *command,
                    const char *text)
{
    const char *shell = draft_text(draft, "shell");
    if (shell) {
        set_new_arguments(draft, (char *[]){(char *)"-c", (char *)shell, NULL});
    } else if (text && *text == '"') {
        g_autofree char *inside = inside_quotes(draft, text);
        g_auto(GStrv) words = split_with(draft, classad_words_split, inside);
        if (words)
            set_new_arguments(draft, words);
    } else if (text) {
        set_old_arguments(draft, text);
    }
}

char **draft_words(struct draft *draft, const char *text)
{
    g_autofree char *inside = *text == '"' ? inside_quotes(draft, text) : g_strdup(text);
    return split_with(draft, classad_words_split, inside);
}

/* A name must match a pattern, if there are any, and none of those that begin with `!`. */
static bool is_wanted(const char *name, char **patterns)
{
    g_autofree char *folded = g_ascii_strup(name, -1);
    bool any_positive = false;
    bool matched = false;
    for (; *patterns; patterns++) {
        bool negative = **patterns == '!';
        bool matches = g_pattern_match_simple(*patterns + negative, folded);
        if (negative && matches)
            return false;
        any_positive |= !negative;
        matched |= matches;
    }
    return matched || !any_positive;
}

/* Values that span lines, such as a shell's functions, have no spelling in an ad's long form. */
static void import_environment(GTree *variables, const char *wanted)
{
    bool all = false;
    if (text_boolean(wanted, &all) && !all)
        return;
    g_autofree char *folded = g_ascii_strup(all ? "" : wanted, -1);
    g_auto(GStrv) patterns = text_split(folded, ",;" BLANKS);
    g_auto(GStrv) environment = g_get_environ();
    for (char **entry = environment; *entry; entry++) {
        g_autofree char *name = g_strndup(*entry, strcspn(*entry, "="));
        if (*name && strchr(*entry, '=') && !strchr(*entry, '\n') && is_wanted(name, patterns))
            g_tree_insert(variables, g_steal_pointer(&name), g_strdup(*entry));
    }
}

void rule_environment(struct draft *draft, const struct submit_command *command, const char *text)
{
    bool is_new = text && *text == '"';
    g_autofree char *inside = is_new ? inside_quotes(draft, text) : NULL;
    g_auto(GStrv) entries = is_new ? split_with(draft, classad_environment_split, inside)
                                   : split_with(draft, classad_environment_split_old, text);
    const char *wanted = draft_text(draft, "getenv");
    if (!entries && !wanted)
        return;

    g_autoptr(GTree) variables = g_tree_new_full(text_compare_keys, NULL, g_free, g_free);
    if (wanted)
        import_environment(variables, wanted);
    for (char **entry = entries; entry && *entry; entry++)
        g_tree_insert(variables, g_strndup(*entry, strcspn(*entry, "=")), g_strdup(*entry));

    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    for (GTreeNode *node = g_tree_node_first(variables); node; node = g_tree_node_next(node))
        g_ptr_array_add(sorted, g_tree_node_value(node));
    g_ptr_array_add(sorted, NULL);
    g_autofree char *joined = classad_words_join((char **)sorted->pdata);
    draft_set_string(draft, command->attribute, joined);
}
