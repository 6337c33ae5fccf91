/* rules_policy.c: how the job is accounted for, ordered, held and retried. */
#include <inttypes.h>
#include <stdlib.h>

#include "classad/print.h"
#include "common/config/evaluate.h"
#include "common/config/text.h"
#include "common/job.h"
#include "queue/submit/draft.h"

enum {
    DEFAULT_MAX_RETRIES = 2
};

static void check_one_word(struct draft *draft, const char *name)
{
    if (name && strpbrk(name, BLANKS "\""))
        draft_fail(draft, "\"%.200s\" cannot hold blanks or quotes", name);
}

void rule_accounting(struct draft *draft, const struct submit_command *command, const char *group)
{
    check_one_word(draft, group);
    const char *user = draft_text(draft, "accounting_group_user");
    check_one_word(draft, user);
    bool is_nice = draft_boolean(draft, "nice_user", false);
    if (!draft_apply(draft, "max_job_retirement_time", rule_expression) && is_nice)
        draft_set_integer(draft, "MaxJobRetirementTime", 0);
    if (is_nice && !group)
        group = "nice-user";
    if (!group && !user)
        return;

    user = user ? user : draft->request->owner;
    g_autofree char *both = group ? g_strconcat(group, ".", user, NULL) : g_strdup(user);
    if (group)
        draft_set_string(draft, command->attribute, group);
    draft_set_string(draft, "AcctGroupUser", user);
    draft_set_string(draft, "AccountingGroup", both);
}

static bool is_limit(const char *text)
{
    const char *after_name = text + text_name_length(text);
    if (*after_name != ':')
        return !*after_name;
    char *end = NULL;
    double amount = g_ascii_strtod(after_name + 1, &end);
    return after_name > text && !*end && amount > 0 && amount <= G_MAXINT32;
}

void rule_limits(struct draft *draft, const struct submit_command *command, const char *text)
{
    const char *computed = draft_text(draft, "concurrency_limits_expr");
    if (computed && text)
        draft_fail(draft, "this cannot be combined with concurrency_limits");
    if (computed)
        rule_expression(draft, command, computed);
    if (!text)
        return;
    g_autofree char *folded = g_ascii_strdown(text, -1);
    g_auto(GStrv) limits = text_split_list(folded);
    for (char **limit = limits; *limit; limit++)
        if (!is_limit(*limit))
            draft_fail(draft, "\"%.200s\" is not NAME or NAME:AMOUNT", *limit);
    qsort(limits, g_strv_length(limits), sizeof *limits, text_compare_elements);
    g_autofree char *joined = g_strjoinv(",", limits);
    draft_set_string(draft, command->attribute, joined);
}

void rule_graceful_removal(struct draft *draft, const struct submit_command *command,
                           const char *text)
{
    bool is_wanted = false;
    rule_expression(draft, command, text);
    if (!draft->failed && !(text_boolean(text, &is_wanted) && is_wanted))
        draft_warn(draft, "a job that is removed always gets its kill_sig first");
}

void rule_hold(struct draft *draft, const struct submit_command *command, UNUSED const char *text)
{
    bool held = draft_boolean(draft, command->name, false);
    draft_set_integer(draft, "JobStatus", held ? JOB_HELD : JOB_IDLE);
    if (held) {
        draft_set_integer(draft, "HoldReasonCode", HOLD_SUBMITTED_ON_HOLD);
        draft_set_string(draft, "HoldReason", "submitted on hold at user's request");
    } else {
        draft_set(draft, "HoldReasonCode", NULL);
        draft_set(draft, "HoldReason", NULL);
    }
}

void rule_notification(struct draft *draft, const struct submit_command *command, const char *text)
{
    static const char *const occasions[] = {"Never", "Always", "Complete", "Error", "Start"};
    for (size_t number = 0; number < G_N_ELEMENTS(occasions); number++) {
        if (text_same(text, occasions[number])) {
            draft_set_integer(draft, command->attribute, (int64_t)number);
            return;
        }
    }
    draft_fail(draft, "\"%.200s\" is not Never, Always, Complete, Error or Start", text);
}

/* retry_until is an exit code or a condition. */
static void join_retry_until(GString *done, const struct classad_expr *until)
{
    bool is_constant = until && classad_expr_dependencies(until)->count == 0;
    struct classad_value code = is_constant ? evaluate_alone(until) : CLASSAD_UNDEFINED_VALUE;
    if (code.type == CLASSAD_INTEGER)
        g_string_append_printf(done, " || ExitCode =?= %" PRId64, code.integer);
    else
        draft_join(done, " || ", until);
}

void rule_retries(struct draft *draft, const struct submit_command *command, const char *text)
{
    const struct classad_expr *own = draft_parse(draft, text);
    const struct classad_expr *until = draft_parse(draft, draft_text(draft, "retry_until"));
    bool has_limit = draft_apply(draft, "max_retries", rule_integer);
    bool has_code = draft_apply(draft, "success_exit_code", rule_integer);
    if (!has_limit && !has_code && !until) {
        if (own)
            draft_set(draft, command->attribute, own);
        return;
    }
    if (!draft_text(draft, "on_exit_hold"))
        draft_set_boolean(draft, "OnExitHold", false);
    if (!has_limit)
        draft_set_integer(draft, "JobMaxRetries", DEFAULT_MAX_RETRIES);
    g_autoptr(GString) done = g_string_new("NumJobCompletions > JobMaxRetries || ExitCode =?= ");
    g_string_append(done, has_code ? "JobSuccessExitCode" : "0");
    join_retry_until(done, until);
    draft_join(done, " || ", own);
    draft_set_composed(draft, command->attribute, done->str);
}

void rule_rank(struct draft *draft, const struct submit_command *command, const char *text)
{
    const struct submit_settings *site = &draft->request->settings->submit;
    if (!text && !draft->is_first)
        return;
    const struct classad_expr *rank = text ? draft_parse(draft, text) : site->default_rank;
    if (rank && site->more_rank) {
        g_autoptr(GString) sum = g_string_new("(");
        classad_print(sum, rank, CLASSAD_STYLE_EXACT);
        classad_print(g_string_append(sum, ") + ("), site->more_rank, CLASSAD_STYLE_EXACT);
        draft_set_composed(draft, command->attribute, g_string_append(sum, ")")->str);
    } else if (rank || site->more_rank) {
        draft_set(draft, command->attribute, rank ? rank : site->more_rank);
    }
}
