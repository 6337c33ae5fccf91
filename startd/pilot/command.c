#include "startd/pilot/command.h"

#include <inttypes.h>

#include "classad/eval.h"

#define RUN_SCRIPT ".run.sh"

/* Placeholders */

/* NULL if the order has no value of that name. */
static char **values_of(const struct order *order, const char *name)
{
    g_autofree char *attribute = g_strconcat("Task_", name, NULL);
    struct classad_value value =
        classad_eval(classad_get(order->ad, attribute), (struct classad_env){0});
    if (value.type == CLASSAD_LIST)
        return ad_strings(order->ad, attribute);
    if (value.type != CLASSAD_STRING && value.type != CLASSAD_INTEGER)
        return NULL;
    char **one = g_new0(char *, 2);
    one[0] = value.type == CLASSAD_STRING ? g_strdup(value.string->text)
                                          : g_strdup_printf("%" PRId64, value.integer);
    return one;
}

static bool append_list_file(GString *word, const char *name, char **values, struct error *err)
{
    g_autofree char *relative = g_strconcat(".", name, ".txt", NULL);
    g_autofree char *path = g_canonicalize_filename(relative, NULL);
    g_autoptr(GString) lines = g_string_new(NULL);
    g_autoptr(GError) failure = NULL;
    for (; *values; values++)
        g_string_append_c(g_string_append(lines, *values), '\n');
    g_string_append(word, path);
    return g_file_set_contents_full(path, lines->str, -1, 0, 0666, &failure) ||
           error_set(err, "%s", failure->message);
}

/* As Python reads it, and as JEDI writes it. */
static void append_literal(GString *word, char **values)
{
    g_string_append_c(word, '[');
    for (char **value = values; *value; value++) {
        g_autoptr(GString) quoted = g_string_new(*value);
        g_string_replace(quoted, "\\", "\\\\", 0);
        g_string_replace(quoted, "'", "\\'", 0);
        g_string_append_printf(word, "%s'%s'", value == values ? "" : ", ", quoted->str);
    }
    g_string_append_c(word, ']');
}

struct placeholder {
    char name[64];
    int form; /* the letter after a slash, or 0 */
    size_t length;
};

static bool read_placeholder(const char *text, struct placeholder *found)
{
    if (!g_str_has_prefix(text, "${"))
        return false;
    size_t length = strspn(text + 2, G_CSET_A_2_Z G_CSET_DIGITS "_");
    const char *end = text + 2 + length;
    bool has_form = end[0] == '/' && end[1] && strchr("LTF", end[1]);
    *found =
        (struct placeholder){.form = has_form ? end[1] : 0, .length = length + (has_form ? 5 : 3)};
    g_strlcpy(found->name, text + 2, MIN(length + 1, sizeof found->name));
    return length > 0 && end[has_form ? 2 : 0] == '}';
}

/* A list that is a word by itself becomes a word for each item. What is not known stays, since it
 * may be meant for a shell. */
static bool fill_in(const struct order *order, const char *text, GStrvBuilder *words,
                    struct error *err)
{
    g_autoptr(GString) word = g_string_new(NULL);
    for (const char *at = text; *at;) {
        struct placeholder found;
        g_auto(GStrv) values = read_placeholder(at, &found) ? values_of(order, found.name) : NULL;
        if (!values) {
            g_string_append_c(word, *at++);
            continue;
        }
        if (!found.form && found.length == strlen(text)) {
            g_strv_builder_addv(words, (const char **)values);
            return true;
        }
        g_autofree char *joined = g_strjoinv(",", values);
        if (found.form == 'T')
            append_literal(word, values);
        else if (found.form != 'F')
            g_string_append(word, joined);
        else if (!append_list_file(word, found.name, values, err))
            return false;
        at += found.length;
    }
    g_strv_builder_add(words, word->str);
    return true;
}

/* The site's hook */

static json_t *describe(const struct order *order, const struct payload_command *command)
{
    json_t *words = json_array(), *environment = json_object();
    for (char **word = command->words; *word; word++)
        json_array_append_new(words, json_text(*word));
    for (char **entry = command->environment; *entry; entry++) {
        g_auto(GStrv) parts = g_strsplit(*entry, "=", 2);
        if (parts[0] && parts[1])
            json_object_set_new(environment, parts[0], json_text(parts[1]));
    }
    return json_pack("{s:s, s:I, s:o, s:o}", "role", task_role_names[order->role], "serial",
                     (json_int_t)order->serial, "command", words, "environment", environment);
}

static bool take_words(const json_t *words, struct payload_command *command, struct error *err)
{
    g_autoptr(GStrvBuilder) taken = g_strv_builder_new();
    size_t count = 0;
    while (json_is_string(json_array_get(words, count)))
        g_strv_builder_add(taken, json_string_value(json_array_get(words, count++)));
    g_strfreev(command->words);
    command->words = g_strv_builder_end(taken);
    return (count > 0 && count == json_array_size(words)) ||
           error_set(err, "command: it must be a list of texts");
}

static bool take_environment(json_t *changes, struct payload_command *command, struct error *err)
{
    const char *name;
    json_t *value;
    if (!json_is_object(changes))
        return error_set(err, "environment: it must be an object");
    json_object_foreach(changes, name, value) {
        if (strchr(name, '=') || !(json_is_string(value) || json_is_null(value)))
            return error_set(err, "environment: %.200s must be a name with a text or null", name);
        command->environment =
            json_is_null(value)
                ? g_environ_unsetenv(command->environment, name)
                : g_environ_setenv(command->environment, name, json_string_value(value), true);
    }
    return true;
}

static bool modify(const struct order *order, struct payload_command *command, struct error *err)
{
    const char *program = order_text(order, "Modifier");
    if (!*program)
        return true;
    g_autoptr(json_t) question = describe(order, command);
    g_autoptr(json_t) answer = order_call_hook(order, program, "modify", question, err);
    if (!answer)
        return false;
    json_t *words = json_object_get(answer, "command");
    json_t *environment = json_object_get(answer, "environment");
    return ((!words || take_words(words, command, err)) &&
            (!environment || take_environment(environment, command, err))) ||
           error_wrap(err, NOWHERE, "the site's hook %s", program);
}

/* The site's run template */

static char *quoted_words(char *const *words, size_t most)
{
    GString *line = g_string_new(NULL);
    for (size_t i = 0; i < most && words[i]; i++) {
        g_autofree char *quoted = g_shell_quote(words[i]);
        g_string_append_printf(line, "%s%s", i ? " " : "", quoted);
    }
    return g_string_free(line, false);
}

/* In one pass, so that no value is searched for fields. */
static GString *fill_template(const struct order *order, char *const *words, const char *text)
{
    g_autofree char *here = g_get_current_dir();
    struct {
        const char *field;
        char *value;
    } fields[] = {
        {"{command}", quoted_words(words, SIZE_MAX)},
        {"{transformation}", quoted_words(words, 1)},
        {"{jobPars}", quoted_words(words + 1, SIZE_MAX)},
        {"{working_dir}", g_shell_quote(here)},
        {"{taskName}", g_shell_quote(order->task)},
        {"{vo}", g_shell_quote(order_text(order, "TaskExperiment"))},
        {"{taskID}", g_strdup_printf("%" PRId64, classad_integer_of(order->ad, "TaskId", 0))},
        {"{jobID}", g_strdup_printf("%d.%d", order->id.job.cluster, order->id.job.proc)},
    };
    GString *script = g_string_new(NULL);
    for (const char *at = text; *at;) {
        size_t i = 0;
        while (i < G_N_ELEMENTS(fields) && !g_str_has_prefix(at, fields[i].field))
            i++;
        if (i < G_N_ELEMENTS(fields) && (at == text || at[-1] != '$')) {
            g_string_append(script, fields[i].value);
            at += strlen(fields[i].field);
        } else {
            g_string_append_c(script, *at++);
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        g_free(fields[i].value);
    return script;
}

static bool use_template(const struct order *order, struct payload_command *command,
                         struct error *err)
{
    const char *path = order_text(order, "RunTemplate");
    g_autofree char *text = NULL;
    g_autoptr(GError) failure = NULL;
    if (!*path)
        return true;
    if (!g_file_get_contents(path, &text, NULL, &failure))
        return error_set(err, "TASK_RUN_TEMPLATE: %s", failure->message);
    g_autoptr(GString) script = fill_template(order, command->words, text);
    g_strfreev(command->words);
    const char *alone[] = {"./" RUN_SCRIPT, NULL}, *by_shell[] = {"/bin/sh", RUN_SCRIPT, NULL};
    command->words = g_strdupv((char **)(g_str_has_prefix(text, "#!") ? alone : by_shell));
    return g_file_set_contents_full(RUN_SCRIPT, script->str, -1, 0, 0700, &failure) ||
           error_set(err, "%s", failure->message);
}

bool payload_command_make(const struct order *order, char *const *words,
                          struct payload_command *command, struct error *err)
{
    g_autoptr(GStrvBuilder) filled = g_strv_builder_new();
    g_strv_builder_add(filled, *words++);
    for (; *words; words++)
        if (!fill_in(order, *words, filled, err))
            return false;
    command->words = g_strv_builder_end(filled);
    command->environment = g_get_environ();
    return modify(order, command, err) && use_template(order, command, err);
}

void payload_command_clear(struct payload_command *command)
{
    g_strfreev(command->words);
    g_strfreev(command->environment);
}
