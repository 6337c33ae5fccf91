/* prio.c: `croft prio`. */
#include <stdlib.h>

#include "tools/pool/act.h"

static bool is_step(const char *operand)
{
    return (*operand == '+' || *operand == '-') && g_ascii_isdigit(operand[1]);
}

static int set_priority(const struct arguments *arguments, struct session *session)
{
    int64_t priority = 0;
    if (!arguments_integer(arguments, "priority", INT32_MIN, INT32_MAX, &priority))
        return EXIT_USAGE;
    OWNED(classad) *changes = classad_create(session->context);
    classad_set_integer(changes, "JobPrio", priority);
    g_autofree char *participle = g_strdup_printf("given priority %d", (int)priority);
    struct act act = {ACTION_EDIT, "reprioritize", participle, NOT_BEING_REMOVED,
                      .changes = changes};
    return act_on_operands(&act, arguments_operands(arguments), arguments, session);
}

static int change_priority(const struct arguments *arguments, struct session *session)
{
    const GPtrArray *operands = arguments_operands(arguments);
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    g_autoptr(GPtrArray) steps = g_ptr_array_new();
    for (size_t i = 0; i < operands->len; i++)
        g_ptr_array_add(is_step(operands->pdata[i]) ? steps : jobs, operands->pdata[i]);
    if (steps->len + arguments_has(arguments, "priority") != 1)
        return usage_error(arguments, "give one of -p N, +N and -N");
    if (steps->len == 0)
        return set_priority(arguments, session);

    const char *text = steps->pdata[0];
    gint64 step = 0;
    if (!g_ascii_string_to_signed(text, 10, -INT32_MAX, INT32_MAX, &step, NULL))
        return usage_error(arguments, "\"%s\" is not a whole number of at most %d", text,
                           INT32_MAX);
    g_autofree char *participle =
        g_strdup_printf("%s in priority by %d", step < 0 ? "lowered" : "raised", abs((int)step));
    struct act act = {ACTION_SHIFT_PRIORITY, "reprioritize", participle, NOT_BEING_REMOVED,
                      .priority_step = (int32_t)step};
    return act_on_operands(&act, jobs, arguments, session);
}

static int run(const struct arguments *arguments)
{
    return session_run(arguments, change_priority);
}

const struct command prio_command = {
    .name = "prio",
    .operands = "[+N | -N] " ACT_OPERANDS,
    .summary = "Change the order of your jobs: the highest priority starts first",
    .example = "croft prio +10 12.3",
    .options =
        (const struct command_option[]){
            {.name = "priority", .alias = "p", .value = "N", .help = "Set the priority to N"},
            CONSTRAINT_OPTION,
            ALL_JOBS_OPTION,
            {0},
        },
    .run = run,
};
