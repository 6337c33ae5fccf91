#include "tools/pool/act.h"

#include <stdio.h>
#include <stdlib.h>

#include "classad/eval.h"
#include "common/config/text.h"

/* What one operand stands for, or the options if there is none. */
struct target {
    struct message request;
    char *description; /* "1.0", or for a set of jobs " in cluster 1" */
    bool single;
    int64_t changed;
    int64_t refused;
    bool has_warned;
};

static void target_clear(void *arg)
{
    struct target *target = arg;
    message_clear(&target->request);
    g_free(target->description);
}

static bool count_answer(void *arg, const struct classad *job)
{
    struct target *target = arg;
    struct job_id id = job_id_of(job);
    const char *refusal = classad_string_of(job, "Refusal", NULL);
    if (refusal)
        fprintf(stderr, "Job %d.%d %s\n", id.cluster, id.proc, refusal);
    g_auto(GStrv) warnings = text_split(classad_string_of(job, "Warnings", NULL), "\n");
    for (char **warning = warnings; *warning && !target->has_warned; warning++)
        text_warn(NOWHERE, "%s", *warning);
    target->has_warned |= *warnings != NULL;
    ++*(refusal ? &target->refused : &target->changed);
    return true;
}

/* False if the target matched nothing, or something was refused. */
static bool report(const struct act *act, const struct target *target)
{
    const char *description = target->description;
    if (target->refused > 0) {
        if (!target->single)
            fprintf(stderr, "Couldn't %s all jobs%s\n", act->verb, description);
        return false;
    }
    if (target->changed > 0 && target->single)
        printf("Job %s %s\n", description, act->participle);
    else if (target->changed > 0)
        printf("All jobs%s have been %s\n", description, act->participle);
    else if (target->single)
        fprintf(stderr, "Job %s not found\n", description);
    else
        fprintf(stderr, "There are no jobs%s to %s\n", description, act->verb);
    return target->changed > 0 || !*description; /* --all names nothing, so it cannot miss. */
}

static void describe(struct target *target, const GPtrArray *constraints)
{
    const struct selection *selection = &target->request.act.selection;
    const struct job_id *id = selection->ids->len ? (struct job_id *)selection->ids->data : NULL;
    GString *text = g_string_new(NULL);
    target->single = id && id->proc != EVERY_PROC;
    if (target->single)
        g_string_printf(text, "%d.%d", id->cluster, id->proc);
    else if (id)
        g_string_printf(text, " in cluster %d", id->cluster);
    else if (selection->owners->len)
        g_string_printf(text, " of user \"%s\"", (const char *)selection->owners->pdata[0]);
    for (size_t i = 0; i < constraints->len; i++)
        g_string_append_printf(text, " %s (%s)", i == 0 ? "matching constraint" : "and",
                               (const char *)constraints->pdata[i]);
    target->description = g_string_free(text, false);
}

/* `operand` may be NULL. Returns the exit status. */
static int prepare(struct target *target, const struct act *act, const char *operand,
                   const struct arguments *arguments, struct classad_context *context)
{
    target->request = (struct message){
        .kind = MESSAGE_ACT,
        .act = {act->action, selection_create(), g_strdup(act->reason),
                classad_retain(act->changes), act->priority_step},
    };
    struct selection *selection = &target->request.act.selection;
    if (operand && *operand == '-')
        return usage_error(arguments, "unknown option %s", operand);
    if (operand && !selection_add_job_operand(selection, operand))
        return usage_error(arguments, "\"%s\" is not a job id", operand);

    struct error err;
    const GPtrArray *constraints = arguments_values(arguments, "constraint");
    describe(target, constraints);
    if (!selection_require_each(selection, context, constraints, &err) ||
        (!target->single && !selection_require(selection, context, act->applies_to, &err)))
        return command_failed(&err);
    return EXIT_SUCCESS;
}

static int perform(const struct act *act, GArray *targets, struct session *session)
{
    int status = EXIT_SUCCESS;
    for (size_t i = 0; i < targets->len; i++) {
        struct target *target = &g_array_index(targets, struct target, i);
        struct error err;
        if (!session_each(session, &target->request, count_answer, target, &err))
            return command_failed(&err);
        if (!report(act, target))
            status = EXIT_FAILURE;
    }
    return status;
}

/* Nothing is done until every operand has been understood. */
int act_on(const struct act *act, const GPtrArray *jobs, const struct arguments *arguments,
           struct session *session)
{
    g_autoptr(GArray) targets = g_array_new(false, true, sizeof(struct target));
    g_array_set_clear_func(targets, target_clear);
    g_array_set_size(targets, MAX(jobs->len, 1));
    for (size_t i = 0; i < targets->len; i++) {
        int status = prepare(&g_array_index(targets, struct target, i), act,
                             jobs->len ? jobs->pdata[i] : NULL, arguments, session->context);
        if (status != EXIT_SUCCESS)
            return status;
    }
    return perform(act, targets, session);
}

int act_on_operands(const struct act *act, const GPtrArray *jobs, const struct arguments *arguments,
                    struct session *session)
{
    bool has_operands = jobs->len > 0;
    bool all = arguments_has(arguments, "all");
    if (!has_operands && !all && !arguments_has(arguments, "constraint"))
        return usage_error(arguments, "name the jobs to %s, or give --constraint or --all",
                           act->verb);
    if (has_operands && all)
        return usage_error(arguments, "--all does not go with job ids or owners");
    return act_on(act, jobs, arguments, session);
}
