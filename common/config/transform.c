#include "common/config/transform.h"

#include "common/config/condition.h"
#include "common/config/evaluate.h"
#include "common/config/macros.h"
#include "common/config/text.h"

#define NO_STEP SIZE_MAX

/* An `if` whose `endif` is still to come. */
struct branch {
    struct origin origin;
    size_t test;      /* the step that skips the present part; NO_STEP in the `else` */
    size_t last_exit; /* the jump that ends the part before; until `endif`, it targets the one
                         before it */
};

struct reading {
    struct transform *transform;
    struct macros *knobs;
    struct classad_context *context;
    GArray *branches;
    struct origin origin; /* of the statement in hand */
    struct error *err;
};

static void step_clear(void *element)
{
    struct transform_step *step = element;
    g_free(step->name);
    g_free(step->text);
    g_clear_pointer(&step->pattern, g_regex_unref);
    classad_expr_release(step->expr);
}

void transform_destroy(struct transform *transform)
{
    if (!transform)
        return;
    g_free(transform->knob);
    g_array_unref(transform->steps);
    g_hash_table_unref(transform->knobs);
    g_free(transform);
}

static struct transform_step *step_at(const struct reading *reading, size_t index)
{
    return &g_array_index(reading->transform->steps, struct transform_step, index);
}

static size_t next_index(const struct reading *reading)
{
    return reading->transform->steps->len;
}

/* The result lasts until the next is added. */
static struct transform_step *add_step(struct reading *reading, enum transform_verb verb)
{
    struct transform_step step = {.verb = verb, .origin = reading->origin};
    g_array_append_val(reading->transform->steps, step);
    return step_at(reading, next_index(reading) - 1);
}

static bool has_macros(const char *text)
{
    return g_regex_match_simple("(?<!\\$)\\$\\w*\\(", text, G_REGEX_RAW, 0);
}

bool transform_check_name(const char *name, struct error *err)
{
    return (text_is_name(name) && !strchr(name, '.') && !g_ascii_isdigit(*name)) ||
           error_set(err, "\"%.200s\" is not the name of an attribute", name);
}

/* Takes the word at `*text`, and the blanks after it with any `=` or `,` among them. */
static bool take_name(struct reading *reading, const char **text, char **name)
{
    size_t length = strcspn(*text, BLANKS "=,");
    *name = g_strndup(*text, length);
    *text = text_skip_blanks(*text + length);
    *text = text_skip_blanks(*text + (**text == '=' || **text == ','));
    return has_macros(*name) || transform_check_name(*name, reading->err);
}

static bool take_expression(struct reading *reading, const char *text, struct transform_step *step)
{
    step->text = g_strdup(text);
    if (has_macros(text))
        return true;
    step->expr = evaluate_parse(reading->context, text, reading->err);
    return step->expr;
}

static bool take_name_or_pattern(struct reading *reading, const char **text,
                                 struct transform_step *step)
{
    if (**text != '/')
        return take_name(reading, text, &step->name);
    const char *close = strrchr(*text + 1, '/');
    g_autofree char *pattern = close ? g_strndup(*text + 1, close - *text - 1) : NULL;
    if (!pattern || has_macros(pattern))
        return error_set(reading->err, "a pattern stands between slashes, and has no macros");
    *text = text_skip_blanks(close + (close[1] == 'i' ? 2 : 1));
    g_autoptr(GError) fault = NULL;
    step->pattern = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, &fault);
    return step->pattern || error_set(reading->err, "%s", fault->message);
}

static bool expect_end(struct reading *reading, const char *text)
{
    return !*text || error_set(reading->err, "\"%.200s\" is more than the statement takes", text);
}

static bool read_setting(struct reading *reading, enum transform_verb verb, const char *text)
{
    struct transform_step *step = add_step(reading, verb);
    return take_name(reading, &text, &step->name) && take_expression(reading, text, step);
}

static bool read_move(struct reading *reading, enum transform_verb verb, const char *text)
{
    struct transform_step *step = add_step(reading, verb);
    if (!take_name_or_pattern(reading, &text, step))
        return false;
    if (verb == TRANSFORM_DELETE)
        return expect_end(reading, text);
    if (!step->pattern)
        return take_name(reading, &text, &step->text) && expect_end(reading, text);
    step->text = g_strdup(text);
    return (*text && !strpbrk(text, BLANKS) && g_regex_check_replacement(text, NULL, NULL)) ||
           error_set(reading->err, "\"%.200s\" is not a new name, such as Old\\1", text);
}

static bool read_requirements(struct reading *reading, enum transform_verb verb, const char *text)
{
    if (reading->branches->len > 0)
        return error_set(reading->err, "REQUIREMENTS is for the whole, and cannot be in an `if`");
    return take_expression(reading, text, add_step(reading, verb));
}

static bool read_label(UNUSED struct reading *reading, UNUSED enum transform_verb verb,
                       UNUSED const char *text)
{
    return true;
}

static bool read_end(struct reading *reading, UNUSED enum transform_verb verb, const char *text)
{
    return !*text || error_set(reading->err, "croft does not make several jobs out of one");
}

static struct branch *innermost(const struct reading *reading)
{
    GArray *branches = reading->branches;
    return branches->len ? &g_array_index(branches, struct branch, branches->len - 1) : NULL;
}

static bool add_test(struct reading *reading, const char *condition)
{
    innermost(reading)->test = next_index(reading);
    add_step(reading, TRANSFORM_IF)->text = g_strdup(condition);
    return has_macros(condition) ||
           condition_holds(reading->knobs, condition, NOWHERE, &(bool){false}, reading->err);
}

static bool read_if(struct reading *reading, UNUSED enum transform_verb verb, const char *text)
{
    struct branch branch = {.origin = reading->origin, .last_exit = NO_STEP};
    g_array_append_val(reading->branches, branch);
    return add_test(reading, text);
}

static bool end_part(struct reading *reading)
{
    struct branch *branch = innermost(reading);
    if (!branch || branch->test == NO_STEP)
        return error_set(reading->err, "there is no `if` to continue");
    add_step(reading, TRANSFORM_JUMP)->target = branch->last_exit;
    branch->last_exit = next_index(reading) - 1;
    step_at(reading, branch->test)->target = next_index(reading);
    branch->test = NO_STEP;
    return true;
}

static bool read_elif(struct reading *reading, UNUSED enum transform_verb verb, const char *text)
{
    return end_part(reading) && add_test(reading, text);
}

static bool read_else(struct reading *reading, enum transform_verb verb, const char *text)
{
    const char *condition = text_after_word(text, "if");
    return condition ? read_elif(reading, verb, condition)
                     : expect_end(reading, text) && end_part(reading);
}

static bool read_endif(struct reading *reading, UNUSED enum transform_verb verb,
                       UNUSED const char *text)
{
    const struct branch *branch = innermost(reading);
    if (!branch)
        return error_set(reading->err, "there is no `if` for this `endif`");
    if (branch->test != NO_STEP)
        step_at(reading, branch->test)->target = next_index(reading);
    for (size_t exit = branch->last_exit, earlier; exit != NO_STEP; exit = earlier) {
        earlier = step_at(reading, exit)->target;
        step_at(reading, exit)->target = next_index(reading);
    }
    g_array_set_size(reading->branches, reading->branches->len - 1);
    return true;
}

static const struct {
    const char *word;
    bool (*read)(struct reading *reading, enum transform_verb verb, const char *text);
    enum transform_verb verb;
} statements[] = {
    {"SET", read_setting, TRANSFORM_SET},
    {"DEFAULT", read_setting, TRANSFORM_DEFAULT},
    {"EVALSET", read_setting, TRANSFORM_EVALSET},
    {"EVALMACRO", read_setting, TRANSFORM_EVALMACRO},
    {"COPY", read_move, TRANSFORM_COPY},
    {"RENAME", read_move, TRANSFORM_RENAME},
    {"DELETE", read_move, TRANSFORM_DELETE},
    {"REQUIREMENTS", read_requirements, TRANSFORM_REQUIREMENTS},
    {"NAME", .read = read_label},
    {"TRANSFORM", .read = read_end},
    {"if", .read = read_if},
    {"elif", .read = read_elif},
    {"else", .read = read_else},
    {"endif", .read = read_endif},
};

static bool read_statement(struct reading *reading, const char *line)
{
    size_t length = text_name_length(line);
    g_autofree char *word = g_strndup(line, length);
    const char *rest = text_skip_blanks(line + length);
    if (length > 0 && *rest == '=') {
        if (text_same(word, "REQUIREMENTS") || text_after(word, "MY."))
            return error_set(reading->err, "this would only set a macro: write `REQUIREMENTS "
                                           "expression` or `SET attribute expression`");
        struct transform_step *step = add_step(reading, TRANSFORM_MACRO);
        step->name = g_steal_pointer(&word);
        step->text = g_strdup(text_skip_blanks(rest + 1));
        return true;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(statements); i++)
        if (text_same(word, statements[i].word))
            return statements[i].read(reading, statements[i].verb, rest);
    return error_set(reading->err, "\"%.200s\" is not a statement that croft carries out", line);
}

/* Macro functions know nothing of the job, so those that evaluate are handed a value. The others
 * that are refused would look outside the negotiator's core. NULL on failure. */
static char *with_job_values(const char *text, struct error *err)
{
    g_autoptr(GRegex) strings =
        g_regex_new("\\$STRING\\((?i:MY)\\.(\\w+)\\)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) numbers = g_regex_new("\\$(INT|REAL)\\((?i:MY)\\.", G_REGEX_RAW, 0, NULL);
    g_autofree char *half =
        g_regex_replace(strings, text, -1, 0, "$(" TRANSFORM_VALUE_PREFIX "\\1)", 0, NULL);
    if (!g_regex_match_simple("\\$(EVAL\\(|ENV\\(|RANDOM_|STRING\\((?i:MY)\\.)", half, G_REGEX_RAW,
                              0))
        return g_regex_replace(numbers, half, -1, 0, "$\\1(" TRANSFORM_VALUE_PREFIX, 0, NULL);
    error_set(err, "a transform cannot use $ENV, $EVAL, $RANDOM_*, or $STRING with a format: "
                   "EVALMACRO computes a macro");
    return NULL;
}

static bool keep_mentioned(struct reading *reading, const char *text);

static bool keep_knob(struct reading *reading, const char *name)
{
    const struct macro *macro = macros_find(reading->knobs, name);
    if (!macro || g_hash_table_contains(reading->transform->knobs, name))
        return true;
    char *text = with_job_values(macro->text->str, reading->err);
    if (!text)
        return error_wrap(reading->err, NOWHERE, "it may need %s", name);
    g_hash_table_insert(reading->transform->knobs, g_strdup(name), text);
    return keep_mentioned(reading, text);
}

/* For a name such as Limit_$(MY.Owner). */
static bool keep_family(struct reading *reading, const char *prefix)
{
    const GPtrArray *all = macros_all(reading->knobs);
    for (size_t i = 0; i < all->len; i++) {
        const char *name = ((const struct macro *)all->pdata[i])->name;
        if (text_after(name, prefix) && !keep_knob(reading, name))
            return false;
    }
    return true;
}

/* Settings outlive their configuration, so the knobs that may be asked for are copied: whatever
 * is a word in a macro or a macro function, or follows `defined`. */
static bool keep_mentioned(struct reading *reading, const char *text)
{
    g_autoptr(GRegex) mentions =
        g_regex_new("(?:\\$\\w*\\(|(?i:defined)\\s|\\G(?!^)\\s*,)\\s*([\\w.]+)(?=(\\$?))",
                    G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    bool ok = true;
    for (g_regex_match(mentions, text, 0, &match); ok && g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_autofree char *dollar = g_match_info_fetch(match, 2);
        ok = *dollar ? keep_family(reading, name) : keep_knob(reading, name);
    }
    return ok;
}

static bool read_statements(struct reading *reading, const struct macro *macro)
{
    g_auto(GStrv) lines = g_strsplit(macro->text->str, "\n", -1);
    for (size_t i = 0; lines[i]; i++) {
        reading->origin = macro_line_origin(macro, i);
        g_autofree char *line = with_job_values(g_strstrip(lines[i]), reading->err);
        if (!line || !keep_mentioned(reading, line) || (*line && !read_statement(reading, line)))
            return false;
    }
    const struct branch *open = innermost(reading);
    return !open || error_at(reading->err, open->origin, "this `if` has no `endif`");
}

/* In the order in which they are carried out. */
static const struct {
    const char *prefix;
    enum transform_verb verb;
} record_verbs[] = {
    {"copy_", TRANSFORM_COPY},
    {"delete_", TRANSFORM_DELETE},
    {"set_", TRANSFORM_SET},
    {"eval_set_", TRANSFORM_EVALSET},
};

static bool is_record_entry(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(record_verbs); i++)
        if (text_after(name, record_verbs[i].prefix))
            return true;
    return text_same(name, "Requirements") || text_same(name, "Name");
}

static bool add_record_step(struct reading *reading, enum transform_verb verb, const char *name,
                            const struct classad_expr *expr)
{
    struct transform_step *step = add_step(reading, verb);
    step->name = g_strdup(name);
    step->expr = classad_expr_retain(expr);
    const struct classad_value *copy = classad_expr_literal(expr);
    if (verb == TRANSFORM_COPY)
        step->text = g_strdup(copy && copy->type == CLASSAD_STRING ? copy->string->text : "");
    return (!name || transform_check_name(name, reading->err)) &&
           (!step->text || transform_check_name(step->text, reading->err) ||
            error_wrap(reading->err, NOWHERE, "copy_%s needs a name in quotes", name));
}

static bool add_record_steps(struct reading *reading, const struct classad *record)
{
    g_autoptr(GArray) sorted = classad_sorted(record);
    const struct classad_attribute *entries = (struct classad_attribute *)sorted->data;
    for (size_t i = 0; i < sorted->len; i++)
        if (!is_record_entry(entries[i].name->text))
            return error_set(reading->err,
                             "%.200s is not Requirements, copy_*, delete_*, set_* or eval_set_*",
                             entries[i].name->text);
    if (classad_get(record, "Requirements"))
        add_record_step(reading, TRANSFORM_REQUIREMENTS, NULL, classad_get(record, "Requirements"));
    for (size_t verb = 0; verb < G_N_ELEMENTS(record_verbs); verb++) {
        for (size_t i = 0; i < sorted->len; i++) {
            const char *name = text_after(entries[i].name->text, record_verbs[verb].prefix);
            if (name && !add_record_step(reading, record_verbs[verb].verb, name, entries[i].expr))
                return false;
        }
    }
    return true;
}

static bool read_record(struct reading *reading, const struct config *config,
                        const struct macro *macro)
{
    if (strcasestr(macro->text->str, "$(MY."))
        return error_set(reading->err, "$(MY.*) is for the notation with SET: write the bare name");
    g_autofree char *text = NULL;
    if (!config_value(config, reading->transform->knob, &text, reading->err))
        return false;
    struct classad_error fault;
    OWNED(classad_expr) *expr =
        classad_parse(reading->context, text, strlen(text), CLASSAD_SYNTAX_NEW, &fault);
    if (!expr)
        return error_at(reading->err, macro_line_origin(macro, MAX(fault.line, 1) - 1), "%s",
                        fault.cause);
    struct classad_value value = evaluate_alone(expr);
    if (value.type != CLASSAD_RECORD)
        return error_set(reading->err, "it begins with `[`, but is not one record");
    OWNED(classad) *record = classad_flatten(value.record->ad);
    return add_record_steps(reading, record);
}

struct transform *transform_read(const struct config *config, const char *knob,
                                 struct classad_context *context, struct error *err)
{
    struct transform *transform = g_new(struct transform, 1);
    *transform = (struct transform){
        .knob = g_strdup(knob),
        .steps = g_array_new(false, false, sizeof(struct transform_step)),
        .knobs = text_table_create(g_free, g_free),
    };
    g_array_set_clear_func(transform->steps, step_clear);
    const struct macro *macro = macros_find_even_empty(config_macros(config), knob);
    g_autoptr(GArray) branches = g_array_new(false, false, sizeof(struct branch));
    struct reading reading = {transform, config_macros(config), context,
                              branches,  macro->origin,         err};
    bool is_record = *text_skip_blanks(macro->text->str) == '[';
    if (is_record ? read_record(&reading, config, macro) : read_statements(&reading, macro))
        return transform;
    error_wrap(err, reading.origin, "%s", knob);
    transform_destroy(transform);
    return NULL;
}
