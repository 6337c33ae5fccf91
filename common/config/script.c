#include "common/config/script.h"

#include "common/config/condition.h"
#include "common/config/expand.h"
#include "common/config/templates.h"
#include "common/config/text.h"

/* An `if` whose `endif` is still to come. */
struct branch {
    struct origin origin;
    bool taken;   /* the present part is */
    bool settled; /* no later part can be */
    bool in_else;
};

struct source {
    struct script *script;
    struct lines *lines;
    GArray *branches;
    struct origin origin; /* of the statement in hand */
    struct error *err;
};

static bool is_submit_file(const struct source *source)
{
    return source->script->queue;
}

static char *expanded(const struct source *source, const char *text, size_t length)
{
    g_autofree char *copy = g_strndup(text, length);
    return expand(source->script->macros, copy, source->origin, source->err);
}

static struct branch *innermost(const struct source *source)
{
    GArray *branches = source->branches;
    return branches->len ? &g_array_index(branches, struct branch, branches->len - 1) : NULL;
}

static bool is_taken(const struct source *source)
{
    const struct branch *branch = innermost(source);
    return !branch || branch->taken;
}

/* `condition` is NULL for a plain `else`. */
static bool enter_part(struct source *source, const char *condition)
{
    struct branch *branch = innermost(source);
    if (!branch || branch->in_else)
        return error_at(source->err, source->origin,
                        branch ? "this `if` has had its `else`" : "there is no `if` to continue");
    branch->in_else = !condition;
    branch->taken = !branch->settled;
    if (branch->taken && condition &&
        !condition_holds(source->script->macros, condition, source->origin, &branch->taken,
                         source->err))
        return false;
    branch->settled |= branch->taken;
    return true;
}

static bool run_if(struct source *source, const char *condition)
{
    struct branch branch = {.origin = source->origin, .settled = !is_taken(source)};
    g_array_append_val(source->branches, branch);
    return enter_part(source, condition);
}

static bool run_else(struct source *source, const char *rest)
{
    const char *condition = text_after_word(rest, "if");
    if (!condition && *rest && *rest != '#')
        return error_at(source->err, source->origin, "\"%.200s\" cannot follow `else`", rest);
    return enter_part(source, condition);
}

static bool run_endif(struct source *source, UNUSED const char *rest)
{
    if (!innermost(source))
        return error_at(source->err, source->origin, "there is no `if` for this `endif`");
    g_array_set_size(source->branches, source->branches->len - 1);
    return true;
}

/* Splits "OPTIONS : TEXT". The options are expanded, and the caller's; NULL on failure. */
static char *split_at_colon(const struct source *source, const char *rest, const char **text)
{
    const char *colon = strchr(rest, ':');
    if (!colon) {
        error_at(source->err, source->origin, "a colon is missing before or in \"%.200s\"", rest);
        return NULL;
    }
    *text = text_skip_blanks(colon + 1);
    return expanded(source, rest, colon - rest);
}

static char *message_of(const struct source *source, const char *rest)
{
    const char *text = NULL;
    g_autofree char *options = split_at_colon(source, rest, &text);
    return options ? expanded(source, text, strlen(text)) : NULL;
}

static bool run_error(struct source *source, const char *rest)
{
    g_autofree char *message = message_of(source, rest);
    return message && error_at(source->err, source->origin, "%s", message);
}

static bool run_warning(struct source *source, const char *rest)
{
    g_autofree char *message = message_of(source, rest);
    if (message)
        remark(source->script->warnings, source->origin, "%s", message);
    return message;
}

static bool run_include(struct source *source, const char *rest)
{
    const char *text = NULL;
    g_autofree char *options = split_at_colon(source, rest, &text);
    g_autofree char *what = options ? expanded(source, text, strlen(text)) : NULL;
    if (!what)
        return false;
    const char *after_ifexist = text_after_word(options, "ifexist");
    const char *kind = after_ifexist ? after_ifexist : options;
    bool is_command = text_after_word(kind, "command") || lines_source_is_command(what);
    if (*kind && !text_after_word(kind, "command"))
        return error_at(source->err, source->origin, "`include` has no option \"%s\"", kind);
    if (after_ifexist && !is_command && !g_file_test(what, G_FILE_TEST_EXISTS))
        return true;
    struct lines *lines = is_command && !lines_source_is_command(what)
                              ? lines_from_command(what, source->err)
                              : lines_from_source(what, source->err);
    if (!lines && after_ifexist && is_command) {
        remark(source->script->warnings, source->origin, "%s", source->err->cause);
        return true;
    }
    return script_run(source->script, lines, source->origin, source->err);
}

/* The length of the name at the start of `text`, which may hold $(...). */
static size_t name_length(const char *text)
{
    const char *end = text;
    while (*end && !strchr(BLANKS "=:@,(", *end) && !g_str_has_prefix(end, "+=")) {
        const char *close = g_str_has_prefix(end, "$(") ? text_closing(end + 1) : NULL;
        end = (close ? close : end) + 1;
    }
    return end - text;
}

/* Runs the NAME or NAME(ARGUMENTS) at `*list`, and moves past it. */
static bool use_next(struct source *source, const char *category, const char **list)
{
    size_t length = name_length(*list);
    g_autofree char *name = expanded(source, *list, length);
    if (!name)
        return false;
    const char *open = text_skip_blanks(*list + length);
    const char *close = *open == '(' ? text_closing(open) : NULL;
    if (length == 0 || (*open == '(' && !close))
        return error_at(source->err, source->origin, "\"%.200s\" is not a template", *list);
    *list = close ? close + 1 : open;
    *list += strspn(*list, "," BLANKS);

    g_autofree char *arguments = close ? g_strndup(open + 1, close - open - 1) : g_strdup("");
    g_autofree char *text = template_text(category, name, arguments, source->err);
    struct lines *lines = text ? lines_on_behalf_of(text, source->origin) : NULL;
    return script_run(source->script, lines, source->origin, source->err);
}

static bool run_use(struct source *source, const char *rest)
{
    const char *list = NULL;
    g_autofree char *category = split_at_colon(source, rest, &list);
    bool ok = category && use_next(source, category, &list);
    while (ok && *list)
        ok = use_next(source, category, &list);
    return ok;
}

static bool run_queue(struct source *source, const char *rest)
{
    if (!is_submit_file(source))
        return error_at(source->err, source->origin, "`queue` belongs in a submit file");
    return source->script->queue(source->script->arg, rest, source->lines, source->err);
}

/* Reads up to the line "@tag", adding the number of each line to `numbers`. NULL if that never
 * comes. */
static char *read_block(const struct source *source, const char *tag, GArray *numbers)
{
    g_autofree char *end = g_strconcat("@", tag, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    for (const char *line; (line = lines_next(source->lines));) {
        if (g_str_equal(line, end))
            return g_strdup(text->str);
        g_string_append(g_string_append(text, text->len ? "\n" : ""), line);
        int number = lines_origin(source->lines).line;
        g_array_append_val(numbers, number);
    }
    error_at(source->err, source->origin, "the block has no line \"%.200s\" to end it", end);
    return NULL;
}

/* `block_lines` may be NULL. */
static bool assign(struct source *source, const char *written_name, const char *text,
                   GArray *block_lines)
{
    bool is_attribute = is_submit_file(source) && *written_name == '+';
    g_autofree char *name = expanded(source, written_name + is_attribute, strlen(written_name));
    if (!name)
        return false;
    if (!text_is_name(name))
        return error_at(source->err, source->origin,
                        "\"%.200s\" is not a name: use letters, digits, `_` and `.`", name);
    g_autofree char *full_name = g_strconcat(is_attribute ? "MY." : "", name, NULL);
    if (!macros_assign(source->script->macros, full_name, text, source->origin, source->err))
        return false;
    if (block_lines)
        macros_declare(source->script->macros, full_name)->block_lines = g_array_ref(block_lines);
    return true;
}

static bool run_assignment(struct source *source, const char *line)
{
    g_autofree char *name = g_strndup(line, name_length(line));
    const char *sign = text_skip_blanks(line + strlen(name));
    if (g_str_has_prefix(sign, "@=")) {
        g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(int));
        g_autofree char *text = read_block(source, text_skip_blanks(sign + 2), numbers);
        return text && (!is_taken(source) || assign(source, name, text, numbers));
    }
    bool is_heading = *line == '[' && g_str_has_suffix(name, "]") && !*sign;
    if (!is_taken(source) || is_heading)
        return true;

    size_t sign_length = g_str_has_prefix(sign, "+=") ? 2 : 1;
    bool is_odd_sign = sign_length == 2 || (*sign == ':' && !is_submit_file(source));
    if (*sign != '=' && !is_odd_sign)
        return error_at(source->err, source->origin, "\"%.200s\" is not NAME = VALUE", line);
    if (is_odd_sign)
        remark(source->script->warnings, source->origin, "`%.*s` is read as `=`, and replaces %s",
               (int)sign_length, sign, name);
    return assign(source, name, text_skip_blanks(sign + sign_length), NULL);
}

static bool run_statement(struct source *source, const char *line)
{
    static const struct {
        const char *word;
        bool (*run)(struct source *source, const char *rest);
        bool steers; /* it counts even in a branch that is not taken */
    } keywords[] = {
        {"if", run_if, true},
        {"elif", enter_part, true},
        {"else", run_else, true},
        {"endif", run_endif, true},
        {"include", run_include, false},
        {"@include", run_include, false},
        {"use", run_use, false},
        {"queue", run_queue, false},
        {"error", run_error, false},
        {"warning", run_warning, false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(keywords); i++) {
        const char *rest = text_after_word(line, keywords[i].word);
        if (!rest || *rest == '=' || g_str_has_prefix(rest, "@="))
            continue;
        return !(keywords[i].steers || is_taken(source)) || keywords[i].run(source, rest);
    }
    return !*line || run_assignment(source, line);
}

static bool run_lines(struct script *script, struct lines *lines, struct error *err)
{
    g_autoptr(GArray) branches = g_array_new(false, false, sizeof(struct branch));
    struct source source = {.script = script, .lines = lines, .branches = branches, .err = err};
    for (const char *line; (line = lines_next(lines));) {
        source.origin = lines_origin(lines);
        if (!run_statement(&source, line))
            return false;
    }
    const struct branch *open = innermost(&source);
    return !open || error_at(err, open->origin, "this `if` has no `endif`");
}

bool script_run(struct script *script, struct lines *lines, struct origin origin, struct error *err)
{
    OWNED(lines) *owned = lines;
    if (!lines) {
        g_autofree char *cause = g_strdup(err->cause);
        return !*err->file && error_at(err, origin, "%s", cause);
    }
    if (script->depth == SCRIPT_MAX_DEPTH)
        return error_at(err, origin, "includes are nested more than %d deep: is there a loop?",
                        SCRIPT_MAX_DEPTH);
    if (++script->sources > SCRIPT_MAX_SOURCES)
        return error_at(err, origin, "more than %d files are read", SCRIPT_MAX_SOURCES);
    script->depth++;
    bool ok = run_lines(script, owned, err);
    script->depth--;
    return ok;
}
