#include "negotiator/core/why/answer.h"

#include <inttypes.h>

#include "classad/print.h"

#define FORMATTED(text, format)                                                                    \
    va_list args;                                                                                  \
    va_start(args, format);                                                                        \
    g_autofree char *(text) = g_strdup_vprintf(format, args);                                      \
    va_end(args)

struct answer *answer_create(struct classad_context *context)
{
    struct answer *answer = g_new(struct answer, 1);
    *answer = (struct answer){
        .ad = classad_create(context),
        .job_changes = classad_create(context),
        .reasons = g_ptr_array_new_with_free_func(g_free),
        .details = g_ptr_array_new_with_free_func(g_free),
        .proposals = g_ptr_array_new_with_free_func(g_free),
        .commands = g_ptr_array_new_with_free_func(g_free),
        .settings = g_ptr_array_new_with_free_func(g_free),
    };
    return answer;
}

void answer_destroy(struct answer *answer)
{
    if (!answer)
        return;
    classad_release(answer->ad);
    classad_release(answer->job_changes);
    g_ptr_array_unref(answer->reasons);
    g_ptr_array_unref(answer->details);
    g_ptr_array_unref(answer->proposals);
    g_ptr_array_unref(answer->commands);
    g_ptr_array_unref(answer->settings);
    g_free(answer->outlook);
    g_free(answer);
}

void answer_reason(struct answer *answer, const char *word, const char *format, ...)
{
    FORMATTED(summary, format);
    if (answer->reasons->len == 0)
        classad_set_string(answer->ad, "Summary", summary);
    answer_add(answer->reasons, "%s", word);
}

void answer_add(GPtrArray *texts, const char *format, ...)
{
    FORMATTED(text, format);
    if (!g_ptr_array_find_with_equal_func(texts, text, g_str_equal, NULL))
        g_ptr_array_add(texts, g_steal_pointer(&text));
}

void answer_foresee(struct answer *answer, const char *format, ...)
{
    FORMATTED(outlook, format);
    g_free(answer->outlook);
    answer->outlook = g_steal_pointer(&outlook);
}

void set_text_list(struct classad *ad, const char *name, const GPtrArray *texts)
{
    g_autoptr(GPtrArray) items =
        g_ptr_array_new_with_free_func((GDestroyNotify)classad_expr_release);
    for (guint i = 0; i < texts->len; i++)
        g_ptr_array_add(items, classad_expr_from_text(classad_context_of(ad), texts->pdata[i]));
    struct classad_list list = {items->len, .exprs = (struct classad_expr **)items->pdata};
    classad_set_value(ad, name, (struct classad_value){CLASSAD_LIST, .list = &list});
}

static void add_edit_command(struct answer *answer)
{
    g_autoptr(GArray) changes = classad_sorted(answer->job_changes);
    g_autoptr(GString) command = g_string_new(job_words(answer->ad).text);
    for (guint i = 0; i < changes->len; i++) {
        struct classad_attribute change = g_array_index(changes, struct classad_attribute, i);
        g_autoptr(GString) value = g_string_new(NULL);
        classad_print(value, change.expr, CLASSAD_STYLE_LONG);
        g_autofree char *quoted = g_shell_quote(value->str);
        bool is_plain = !value->str[strspn(value->str, G_CSET_DIGITS G_CSET_a_2_z)];
        g_string_append_printf(command, " %s %s", shell_phrase(change.name->text).text,
                               is_plain ? value->str : quoted);
    }
    if (changes->len > 0)
        answer_add(answer->commands, "croft qedit %s", command->str);
}

struct classad *answer_finish(struct answer *answer)
{
    struct classad *ad = answer->ad;
    g_autoptr(GString) remedy = g_string_new(NULL);
    g_autofree char *proposals = series_of(answer->proposals, "and");
    if (*proposals)
        g_string_printf(remedy, "To start it, %s.%s", proposals, answer->outlook ? " " : "");
    g_string_append(remedy, answer->outlook ? answer->outlook : "");
    add_edit_command(answer);

    classad_set_string(ad, "Remedy", remedy->str);
    set_text_list(ad, "Reasons", answer->reasons);
    set_text_list(ad, "Details", answer->details);
    set_text_list(ad, "Commands", answer->commands);
    set_text_list(ad, "ConfigChanges", answer->settings);
    struct classad_scope changes = {.ad = answer->job_changes};
    classad_set_value(ad, "JobChanges", (struct classad_value){CLASSAD_RECORD, .record = &changes});
    return classad_retain(ad);
}

struct phrase phrase_of(const char *format, ...)
{
    static const char more[] = "...";
    FORMATTED(text, format);
    struct phrase phrase;
    if (g_strlcpy(phrase.text, text, sizeof phrase.text) >= sizeof phrase.text) {
        char *end =
            g_utf8_find_prev_char(phrase.text, phrase.text + sizeof phrase.text - strlen(more));
        memcpy(end ? end : phrase.text, more, sizeof more);
    }
    return phrase;
}

struct phrase expr_phrase(const struct classad_expr *expr)
{
    g_autoptr(GString) text = g_string_new(NULL);
    classad_print(text, expr, CLASSAD_STYLE_LONG);
    return phrase_of("%s", text->str);
}

struct phrase value_phrase(struct classad_value value)
{
    g_autoptr(GString) text = g_string_new(NULL);
    classad_print_value(text, value, CLASSAD_STYLE_LONG);
    return phrase_of("%s", text->str);
}

/* One that is too long is left out, since half a quotation would not be safe to paste. */
struct phrase shell_phrase(const char *word)
{
    bool is_plain = *word && !word[strspn(word, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-@")];
    g_autofree char *quoted = is_plain ? g_strdup(word) : g_shell_quote(word);
    return phrase_of("%s", strlen(quoted) < sizeof(struct phrase) ? quoted : "...");
}

struct phrase amount_phrase(const struct resource_kinds *kinds, int kind, int64_t amount)
{
    if (kind == RESOURCE_CPUS || kind == RESOURCE_GPUS)
        return phrase_of("%s", count_words(amount, kind == RESOURCE_CPUS ? "core" : "GPU").text);
    const char *unit = kind == RESOURCE_MEMORY ? "MB of memory"
                       : kind == RESOURCE_DISK ? "KB of disk"
                                               : kinds->kind[kind].name;
    return phrase_of("%" PRId64 " %s", amount, unit);
}

struct words job_words(const struct classad *job)
{
    struct job_id id = job_id_of(job);
    return words_of("%d.%d", id.cluster, id.proc);
}

char *series_of(const GPtrArray *texts, const char *last_link)
{
    GString *series = g_string_new(NULL);
    for (guint i = 0; i < texts->len; i++) {
        if (i > 0 && i + 1 == texts->len)
            g_string_append_printf(series, " %s ", last_link);
        else if (i > 0)
            g_string_append(series, ", ");
        g_string_append(series, texts->pdata[i]);
    }
    return g_string_free(series, false);
}
