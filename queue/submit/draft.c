#include "queue/submit/draft.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "classad/print.h"
#include "common/config/evaluate.h"
#include "common/config/expand.h"
#include "common/config/text.h"

enum {
    /* A text that comes once per job would otherwise be kept a million times. */
    MAX_REMEMBERED = 4096,
    TEXT_BLOCK_BYTES = 512,
};

struct draft_memory {
    GHashTable *commands; /* by name and alias */
    GHashTable *parsed;   /* text in a submit file's syntax to expression */
    GHashTable *composed; /* the same for new syntax */
    GHashTable *files;    /* path to struct file_facts */
    GHashTable *warnings;
    GStringChunk *texts;
    GString *scratch;
};

static void release_expr(void *expr)
{
    classad_expr_release(expr);
}

static GHashTable *table_by_text(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_value);
}

/* Spelling 0 is the name. NULL past the last. */
static const char *spelling(const struct submit_command *command, size_t index)
{
    if (index == 0)
        return command->name;
    if (!command->aliases[0])
        return index == 1 ? command->attribute : NULL;
    return index <= G_N_ELEMENTS(command->aliases) ? command->aliases[index - 1] : NULL;
}

struct draft *draft_create(const struct submit_request *request, struct macros *macros,
                           struct error *err)
{
    struct draft_memory *memory = g_new(struct draft_memory, 1);
    *memory = (struct draft_memory){
        .commands = text_table_create(NULL, NULL),
        .parsed = table_by_text(release_expr),
        .composed = table_by_text(release_expr),
        .files = table_by_text(g_free),
        .warnings = table_by_text(NULL),
        .texts = g_string_chunk_new(TEXT_BLOCK_BYTES),
        .scratch = g_string_new(NULL),
    };
    for (const struct submit_command *command = submit_commands; command->name; command++)
        for (size_t i = 0; spelling(command, i); i++)
            g_hash_table_insert(memory->commands, (void *)spelling(command, i), (void *)command);

    struct draft *draft = g_new(struct draft, 1);
    *draft = (struct draft){
        .request = request,
        .macros = macros,
        .submit_dir = g_get_current_dir(),
        .custom = text_table_create(NULL, NULL),
        .err = err,
        .memory = memory,
    };
    return draft;
}

void draft_destroy(struct draft *draft)
{
    struct draft_memory *memory = draft->memory;
    g_hash_table_unref(memory->commands);
    g_hash_table_unref(memory->parsed);
    g_hash_table_unref(memory->composed);
    g_hash_table_unref(memory->files);
    g_hash_table_unref(memory->warnings);
    g_string_chunk_free(memory->texts);
    g_string_free(memory->scratch, true);
    g_free(memory);
    classad_expr_release(draft->first_requirements);
    g_hash_table_unref(draft->custom);
    g_free(draft->submit_dir);
    g_free(draft);
}

void draft_begin(struct draft *draft, struct classad *ad)
{
    struct draft_memory *memory = draft->memory;
    draft->ad = ad;
    draft->is_first = !classad_base(ad);
    g_string_chunk_clear(memory->texts);
    GHashTable *tables[] = {memory->parsed, memory->composed};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        if (g_hash_table_size(tables[i]) > MAX_REMEMBERED)
            g_hash_table_remove_all(tables[i]);
}

static struct origin blamed_origin(const struct draft *draft)
{
    return draft->blamed ? draft->blamed->origin : draft->queue_origin;
}

void draft_fail(struct draft *draft, const char *format, ...)
{
    if (draft->failed)
        return;
    va_list args;
    va_start(args, format);
    g_autofree char *cause = g_strdup_vprintf(format, args);
    va_end(args);
    draft->failed = true;
    error_at(draft->err, blamed_origin(draft), "%s: %s",
             draft->blamed ? draft->blamed->name : "queue", cause);
}

void draft_warn(struct draft *draft, const char *format, ...)
{
    if (draft->request->dry_run)
        return;
    va_list args;
    va_start(args, format);
    char *text = g_strdup_vprintf(format, args);
    va_end(args);
    if (g_hash_table_add(draft->memory->warnings, text))
        text_warn(blamed_origin(draft), "%s", text);
}

const struct submit_command *draft_command(const struct draft *draft, const char *name)
{
    return g_hash_table_lookup(draft->memory->commands, name);
}

const struct macro *draft_macro(struct draft *draft, const struct submit_command *command)
{
    for (size_t i = 0; spelling(command, i); i++) {
        const struct macro *macro = macros_find_even_empty(draft->macros, spelling(command, i));
        if (macro && (macro->text->len || macro->varies))
            return macro;
    }
    return NULL;
}

static bool is_idle_value(const struct submit_command *command, const char *text)
{
    g_auto(GStrv) values = g_strsplit(command->idle_value ? command->idle_value : "", "|", -1);
    for (char **value = values; *value; value++)
        if (text_same(text, *value))
            return true;
    return false;
}

static bool asks_for_pending(const struct submit_command *command, const char *text)
{
    bool truth = true;
    return command->pending && !is_idle_value(command, text) &&
           !(text_boolean(text, &truth) && !truth);
}

const char *draft_read(struct draft *draft, const struct submit_command *command)
{
    const struct macro *macro = draft_macro(draft, command);
    if (!macro || draft->failed)
        return NULL;
    GString *scratch = g_string_truncate(draft->memory->scratch, 0);
    struct expansion expansion = {.macros = draft->macros, .err = draft->err};
    draft->failed = !expand_macro(&expansion, macro, scratch);
    draft->varies |= expansion.varies;
    if (draft->failed || !*g_strstrip(scratch->str))
        return NULL;
    draft->blamed = macro;
    if (asks_for_pending(command, scratch->str))
        draft_warn(draft, "%s is recorded in the job, but croft does not carry it out yet",
                   command->pending);
    return g_string_chunk_insert(draft->memory->texts, scratch->str);
}

const char *draft_text(struct draft *draft, const char *name)
{
    return draft_read(draft, draft_command(draft, name));
}

bool draft_boolean(struct draft *draft, const char *name, bool otherwise)
{
    const char *text = draft_text(draft, name);
    bool truth = otherwise;
    struct error fault;
    if (text && !evaluate_boolean(draft->request->context, text, &truth, &fault))
        draft_fail(draft, "%s", fault.cause);
    return truth;
}

bool draft_apply(struct draft *draft, const char *name, submit_rule *rule)
{
    const struct submit_command *command = draft_command(draft, name);
    const char *text = draft_read(draft, command);
    if (text)
        rule(draft, command, text);
    return text;
}

const struct classad_expr *draft_parse(struct draft *draft, const char *text)
{
    struct classad_expr *expr = text ? g_hash_table_lookup(draft->memory->parsed, text) : NULL;
    if (expr || !text)
        return expr;
    struct error fault;
    expr = evaluate_parse(draft->request->context, text, &fault);
    if (expr)
        g_hash_table_insert(draft->memory->parsed, g_strdup(text), expr);
    else
        draft_fail(draft, "%s", fault.cause);
    return expr;
}

void draft_set(struct draft *draft, const char *name, const struct classad_expr *expr)
{
    if (classad_get(draft->ad, name) != expr && !g_hash_table_contains(draft->custom, name))
        classad_set(draft->ad, name, expr);
}

void draft_set_string(struct draft *draft, const char *name, const char *text)
{
    if (strchr(text, '\n'))
        draft_fail(draft, "%s cannot hold a line break", name);
    OWNED(classad_expr) *expr = classad_expr_from_text(draft->request->context, text);
    draft_set(draft, name, expr);
}

static void set_value(struct draft *draft, const char *name, struct classad_value value)
{
    OWNED(classad_expr) *expr = classad_expr_from_value(draft->request->context, value);
    draft_set(draft, name, expr);
}

void draft_set_integer(struct draft *draft, const char *name, int64_t integer)
{
    set_value(draft, name, classad_integer(integer));
}

void draft_set_boolean(struct draft *draft, const char *name, bool truth)
{
    set_value(draft, name, classad_boolean(truth));
}

/* Whether printed text has, outside any brackets or quotes, an operator weaker than `joint`. */
static bool comes_apart(const char *text, const char *joint)
{
    int depth = 0;
    char quote = '\0';
    for (const char *at = text; *at; at++) {
        if (quote && *at == '\\')
            at++;
        else if (*at == quote)
            quote = '\0';
        else if (!quote && strchr("\"'", *at))
            quote = *at;
        else if (!quote)
            depth += !!strchr("([{", *at) - !!strchr(")]}", *at);
        bool is_choice = at[0] == '?' && at[1] != '=';
        bool is_or = at[0] == '|' && at[1] == '|' && strchr(joint, '&');
        if (!quote && depth == 0 && (is_choice || is_or))
            return true;
    }
    return false;
}

void draft_join(GString *text, const char *joint, const struct classad_expr *expr)
{
    if (!expr)
        return;
    g_string_append(text, text->len ? joint : "");
    size_t start = text->len;
    classad_print(text, expr, CLASSAD_STYLE_EXACT);
    if (comes_apart(text->str + start, joint))
        g_string_append_c(g_string_insert_c(text, (gssize)start, '('), ')');
}

void draft_set_composed(struct draft *draft, const char *name, const char *text)
{
    struct classad_expr *expr = g_hash_table_lookup(draft->memory->composed, text);
    if (!expr) {
        struct classad_error fault;
        expr =
            classad_parse(draft->request->context, text, strlen(text), CLASSAD_SYNTAX_NEW, &fault);
        if (!expr) {
            draft_fail(draft, "%s: %s", name, fault.cause);
            return;
        }
        g_hash_table_insert(draft->memory->composed, g_strdup(text), expr);
    }
    draft_set(draft, name, expr);
}

struct file_facts *draft_file(struct draft *draft, const char *absolute_path)
{
    struct file_facts *facts = g_hash_table_lookup(draft->memory->files, absolute_path);
    if (facts)
        return facts;
    facts = g_new0(struct file_facts, 1);
    g_hash_table_insert(draft->memory->files, g_strdup(absolute_path), facts);
    struct stat status;
    if (stat(absolute_path, &status) < 0) {
        facts->failure = errno;
        return facts;
    }
    facts->is_directory = S_ISDIR(status.st_mode);
    facts->is_readable = access(absolute_path, R_OK) == 0;
    facts->is_writable = access(absolute_path, W_OK) == 0;
    facts->is_executable = status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH);
    facts->size_kib = facts->is_directory ? -1 : (status.st_size + 1023) / 1024;
    return facts;
}
