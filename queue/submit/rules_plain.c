/* rules_plain.c: commands that become one attribute, by its type. */
#include <signal.h>

#include "common/config/evaluate.h"
#include "common/config/text.h"
#include "queue/submit/draft.h"

void rule_string(struct draft *draft, const struct submit_command *command, const char *text)
{
    draft_set_string(draft, command->attribute, text);
}

static char *without_quotes(const char *text)
{
    size_t length = strlen(text);
    bool quoted = length >= 2 && text[0] == '"' && text[length - 1] == '"';
    return quoted ? g_strndup(text + 1, length - 2) : g_strdup(text);
}

void rule_unquoted(struct draft *draft, const struct submit_command *command, const char *text)
{
    g_autofree char *bare = without_quotes(text);
    draft_set_string(draft, command->attribute, bare);
}

void rule_list(struct draft *draft, const struct submit_command *command, const char *text)
{
    g_autofree char *bare = without_quotes(text);
    g_auto(GStrv) items = text_split(bare, ",\n");
    g_autofree char *joined = g_strjoinv(",", items);
    draft_set_string(draft, command->attribute, joined);
}

void rule_boolean(struct draft *draft, const struct submit_command *command,
                  UNUSED const char *text)
{
    draft_set_boolean(draft, command->attribute, draft_boolean(draft, command->name, false));
}

void rule_integer(struct draft *draft, const struct submit_command *command, const char *text)
{
    int64_t integer = 0;
    struct error fault;
    if (evaluate_integer(draft->request->context, text, &integer, &fault))
        draft_set_integer(draft, command->attribute, integer);
    else
        draft_fail(draft, "%s", fault.cause);
}

void rule_seconds(struct draft *draft, const struct submit_command *command, const char *text)
{
    int64_t seconds = 0;
    struct error fault;
    if (!evaluate_integer(draft->request->context, text, &seconds, &fault))
        draft_fail(draft, "%s", fault.cause);
    else if (seconds < 0 || seconds > INT32_MAX)
        draft_fail(draft, "the time must be from 0 to %d seconds", INT32_MAX);
    else
        draft_set_integer(draft, command->attribute, seconds);
}

void rule_expression(struct draft *draft, const struct submit_command *command, const char *text)
{
    draft_set(draft, command->attribute, draft_parse(draft, text));
}

static void set_size(struct draft *draft, const struct submit_command *command, const char *text,
                     int64_t unit_bytes)
{
    int64_t units = 0;
    if (text_size(text, unit_bytes, &units))
        draft_set_integer(draft, command->attribute, units);
    else if (g_ascii_isdigit(*text) && g_str_has_suffix(text, "iB"))
        draft_fail(draft, "\"%.200s\": write the unit as K, M, G or T, which are powers of 1024",
                   text);
    else
        rule_request(draft, command, text);
}

void rule_kib(struct draft *draft, const struct submit_command *command, const char *text)
{
    set_size(draft, command, text, 1 << 10);
}

void rule_mib(struct draft *draft, const struct submit_command *command, const char *text)
{
    set_size(draft, command, text, 1 << 20);
}

void rule_signal(struct draft *draft, const struct submit_command *command, const char *text)
{
    const char *bare = text_after(text, "SIG");
    int64_t number = 0;
    g_ascii_string_to_signed(text, 10, 1, NSIG, &number, NULL);
    for (int signal = 1; signal < NSIG; signal++) {
        const char *name = sigabbrev_np(signal);
        if (name && (signal == number || text_same(name, bare ? bare : text))) {
            g_autofree char *full = g_strconcat("SIG", name, NULL);
            draft_set_string(draft, command->attribute, full);
            return;
        }
    }
    draft_fail(draft, "\"%.200s\" is not a signal", text);
}

void rule_custom(struct draft *draft, const struct submit_command *command, const char *text)
{
    const struct classad_expr *expr = draft_parse(draft, text ? text : "undefined");
    if (is_standard_request(command->attribute))
        check_request(draft, command->attribute, expr);
    if (classad_get(draft->ad, command->attribute) != expr)
        classad_set(draft->ad, command->attribute, expr);
}
