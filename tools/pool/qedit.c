/* qedit.c: `croft qedit`. */
#include <stdlib.h>

#include "common/config/text.h"
#include "tools/pool/act.h"

static bool is_attribute_name(const char *text)
{
    return text_is_name(text) && !strchr(text, '.') && !g_ascii_isdigit(*text);
}

/* Job ids come first. Without any, and unless an option selects, the first word is an owner. */
static size_t count_job_operands(const struct arguments *arguments)
{
    const GPtrArray *operands = arguments_operands(arguments);
    size_t count = 0;
    while (count < operands->len && g_ascii_isdigit(*(const char *)operands->pdata[count]))
        count++;
    bool has_selection =
        arguments_has(arguments, "constraint") || arguments_has(arguments, "owner");
    return count > 0 || has_selection ? count : MIN(operands->len, 1);
}

/* Reads NAME VALUE or NAME=VALUE at `*next`, and moves past it. Returns the exit status. */
static int read_change(const struct arguments *arguments, size_t *next, struct classad *changes)
{
    const GPtrArray *operands = arguments_operands(arguments);
    const char *word = operands->pdata[(*next)++], *equals = strchr(word, '=');
    g_autofree char *name = text_trimmed(word, strcspn(word, "="));
    if (!is_attribute_name(name))
        return usage_error(arguments, "\"%s\" is not the name of an attribute", name);
    if (!equals && *next == operands->len)
        return usage_error(arguments, "%s needs a value", name);

    struct error err;
    const char *text = equals ? equals + 1 : operands->pdata[(*next)++];
    OWNED(classad_expr) *value = argument_expression(classad_context_of(changes), text, &err);
    if (!value) {
        error_wrap(&err, NOWHERE, "%s", name);
        return command_failed(&err);
    }
    classad_set(changes, name, value);
    return EXIT_SUCCESS;
}

static int edit(const struct arguments *arguments, struct session *session)
{
    const GPtrArray *operands = arguments_operands(arguments);
    size_t next = count_job_operands(arguments);
    if (next == operands->len)
        return usage_error(arguments, "name the jobs, then an attribute and its value");
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    g_ptr_array_extend(jobs, (GPtrArray *)arguments_values(arguments, "owner"), NULL, NULL);
    for (size_t i = 0; i < next; i++)
        g_ptr_array_add(jobs, operands->pdata[i]);

    OWNED(classad) *changes = classad_create(session->context);
    int status = EXIT_SUCCESS;
    while (status == EXIT_SUCCESS && next < operands->len)
        status = read_change(arguments, &next, changes);
    struct act act = {ACTION_EDIT, "edit", "edited", NOT_BEING_REMOVED, .changes = changes};
    return status == EXIT_SUCCESS ? act_on(&act, jobs, arguments, session) : status;
}

static int run(const struct arguments *arguments)
{
    return session_run(arguments, edit);
}

const struct command qedit_command = {
    .name = "qedit",
    .operands = "{CLUSTER[.PROC]... | OWNER} {NAME VALUE | NAME=VALUE}...",
    .summary = "Change attributes of jobs in the queue",
    .example = "croft qedit 12 RequestMemory 4096 JobBatchName '\"retry\"'",
    .options =
        (const struct command_option[]){
            CONSTRAINT_OPTION,
            {.name = "owner", .value = "OWNER", .help = "That user's jobs"},
            {0},
        },
    .dashed_operands = true,
    .run = run,
};
