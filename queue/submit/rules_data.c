/* rules_data.c: the files that a job reads, which draw it to their machines. */
#include "common/config/text.h"
#include "common/locality.h"
#include "queue/submit/draft.h"

#define SEPARATORS ",\n"

/* From the opening quote on. Returns the end of the item. */
static const char *read_quoted(struct draft *draft, const char *at, GString *name)
{
    for (at++; *at && (*at != '"' || at[1] == '"'); at++) {
        at += *at == '"';
        g_string_append_c(name, *at);
    }
    if (!*at) {
        draft_fail(draft, "the quote before %.200s is not closed", name->str);
        return at;
    }
    at += 1 + strspn(at + 1, " \t\r");
    if (*at && !strchr(SEPARATORS, *at))
        draft_fail(draft, "a comma must follow \"%.200s\"", name->str);
    return at;
}

/* Moves `*at` past the next name, which may be empty. The caller frees it. */
static char *read_name(struct draft *draft, const char **at)
{
    const char *start = *at + strspn(*at, SEPARATORS BLANKS);
    if (*start != '"') {
        *at = start + strcspn(start, SEPARATORS);
        return text_trimmed(start, (size_t)(*at - start));
    }
    GString *name = g_string_new(NULL);
    *at = read_quoted(draft, start, name);
    return g_string_free(name, false);
}

/* As expressions, each once. */
static GPtrArray *read_names(struct draft *draft, const char *text)
{
    GPtrArray *names = g_ptr_array_new_with_free_func((GDestroyNotify)classad_expr_release);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    while (*text && !draft->failed) {
        char *name = read_name(draft, &text);
        if (g_hash_table_add(seen, name) && *name)
            g_ptr_array_add(names, classad_expr_from_text(draft->request->context, name));
        if (strpbrk(name, "\t\n"))
            draft_fail(draft, "\"%.200s\" holds a tab or a line break; commas separate names",
                       name);
        if (names->len > DATA_FILE_LIMIT)
            draft_fail(draft, "a job may have at most %d data files", DATA_FILE_LIMIT);
    }
    return names;
}

/* A job that names none must not be sent after those of its cluster's first. */
void rule_data_files(struct draft *draft, const struct submit_command *command, const char *text)
{
    if (!text) {
        draft_set(draft, command->attribute, NULL);
        return;
    }
    g_autoptr(GPtrArray) names = read_names(draft, text);
    struct classad_list list = {names->len, .exprs = (struct classad_expr **)names->pdata};
    OWNED(classad_expr) *expr = classad_expr_from_value(
        draft->request->context, (struct classad_value){CLASSAD_LIST, .list = &list});
    draft_set(draft, command->attribute, names->len > 0 ? expr : NULL);
}
