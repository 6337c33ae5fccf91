/* job_strings.c: a job's arguments and environment, between their spellings. */
#include <stdlib.h>
#include <string.h>

#include "classad/functions/builtins.h"
#include "classad/words.h"

enum spelling {
    SPELLING_UNKNOWN,
    SPELLING_OLD,
    SPELLING_NEW,
};

enum {
    WORDS_COST_FACTOR = 16 /* a vector of short words is that much larger than their text */
};

/* The optional second argument: HTCondor's "V1" or "V2". */
static enum spelling spelling_of(const struct call *call)
{
    struct classad_value version = call->count > 1 ? call->args[1] : classad_integer(SPELLING_NEW);
    bool known = version.type == CLASSAD_INTEGER &&
                 (version.integer == SPELLING_OLD || version.integer == SPELLING_NEW);
    return known ? (enum spelling)version.integer : SPELLING_UNKNOWN;
}

/* Whether the value is a string, and the evaluation can afford to split it. */
static bool may_split(const struct call *call, struct classad_value value)
{
    return value.type == CLASSAD_STRING &&
           evaluation_spend(call->evaluation, (size_t)WORDS_COST_FACTOR * value.string->length);
}

struct classad_value builtin_args_to_list(const struct call *call)
{
    enum spelling spelling = spelling_of(call);
    if (spelling == SPELLING_UNKNOWN || !may_split(call, call->args[0]))
        return CLASSAD_ERROR_VALUE;
    const char *text = call->args[0].string->text;
    struct classad_error err;
    g_auto(GStrv) words =
        spelling == SPELLING_OLD ? classad_words_split_old(text) : classad_words_split(text, &err);
    if (!words)
        return CLASSAD_ERROR_VALUE;
    g_autoptr(GArray) values = call_values_create();
    for (char **word = words; *word; word++) {
        struct classad_value value = call_text(call, *word);
        g_array_append_val(values, value);
    }
    return call_list(call, values);
}

struct classad_value builtin_list_to_args(const struct call *call)
{
    enum spelling spelling = spelling_of(call);
    if (spelling == SPELLING_UNKNOWN || call->args[0].type != CLASSAD_LIST)
        return CLASSAD_ERROR_VALUE;
    const struct classad_list *list = call->args[0].list;
    char **words = evaluation_take(call->evaluation, (list->count + 1) * sizeof *words);
    words[list->count] = NULL;
    for (size_t i = 0; i < list->count; i++) {
        struct classad_value word = evaluation_element(call->evaluation, list, i);
        if (word.type != CLASSAD_STRING ||
            (spelling == SPELLING_OLD && strpbrk(word.string->text, " \t\r\n")))
            return CLASSAD_ERROR_VALUE;
        words[i] = (char *)word.string->text;
    }
    g_autofree char *text =
        spelling == SPELLING_OLD ? g_strjoinv(" ", words) : classad_words_join(words);
    return call_text(call, text);
}

static int compare_variable_names(const void *a, const void *b)
{
    const char *left = *(char *const *)a;
    const char *right = *(char *const *)b;
    size_t left_length = strcspn(left, "=");
    size_t right_length = strcspn(right, "=");
    int order = memcmp(left, right, MIN(left_length, right_length));
    return order ? order : (left_length > right_length) - (left_length < right_length);
}

/* Sorts `entries`, which is NULL if they were faulty. */
static struct classad_value environment_text(const struct call *call, char **entries)
{
    if (!entries)
        return CLASSAD_ERROR_VALUE;
    qsort(entries, g_strv_length(entries), sizeof *entries, compare_variable_names);
    g_autofree char *text = classad_words_join(entries);
    return call_text(call, text);
}

struct classad_value builtin_env_v1_to_v2(const struct call *call)
{
    if (!may_split(call, call->args[0]))
        return call_refuse(call);
    struct classad_error err;
    g_auto(GStrv) entries = classad_environment_split_old(call->args[0].string->text, &err);
    return environment_text(call, entries);
}

struct classad_value builtin_merge_environment(const struct call *call)
{
    struct classad_error err;
    g_autoptr(GString) all = g_string_new(NULL);
    for (size_t i = 0; i < call->count; i++) {
        if (call->args[i].type == CLASSAD_UNDEFINED)
            continue;
        if (!may_split(call, call->args[i]))
            return CLASSAD_ERROR_VALUE;
        /* Checked alone, lest one argument close the quote that another left open. */
        g_auto(GStrv) words = classad_words_split(call->args[i].string->text, &err);
        if (!words)
            return CLASSAD_ERROR_VALUE;
        g_string_append_printf(all, " %s", call->args[i].string->text);
    }
    g_auto(GStrv) entries = classad_environment_split(all->str, &err);
    return environment_text(call, entries);
}
