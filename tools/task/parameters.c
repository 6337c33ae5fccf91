#include "tools/task/parameters.h"

#include <unistd.h>

#include "classad/eval.h"
#include "classad/words.h"
#include "common/config/text.h"
#include "tools/task/jedi.h"

static bool refine(struct description *description, struct error *err)
{
    g_autoptr(json_t) question = json_pack("{s:O}", "task", description->keys);
    g_autoptr(json_t) changes = NULL;
    if (!description_call_hook(description, "refine", question, &changes, err))
        return false;
    const char *key;
    json_t *value;
    json_object_foreach(changes, key, value) {
        if (json_is_null(value))
            json_object_del(description->keys, key);
        else
            json_object_set(description->keys, key, value);
    }
    return true;
}

static bool set_list(struct classad *ad, const char *key, const json_t *list, struct error *err)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!json_is_string(json_array_get(list, i)))
            return error_set(err, "%.200s: item %zu is not a text", key, i + 1);
        g_ptr_array_add(items, (char *)json_string_value(json_array_get(list, i)));
    }
    /* That one is sent as the task's files, and may be of any length. */
    ad_set_strings(ad, key, (char **)items->pdata, text_same(key, "pfnList") ? 0 : items->len);
    return true;
}

static bool set_parameter(struct classad *ad, const char *key, json_t *value, struct error *err)
{
    const struct task_key *known = task_key_named(key);
    if (!*key)
        return error_set(err, "a key has no name");
    if (known && !g_str_equal(known->name, key))
        return error_set(err, "%.200s: no such key; did you mean %s?", key, known->name);
    if (json_is_string(value) && known && known->type == KEY_TEXTS) {
        g_autoptr(json_t) one = json_pack("[O]", value);
        return set_list(ad, key, one, err);
    }
    if (json_is_array(value))
        return set_list(ad, key, value, err);
    if (json_is_string(value))
        classad_set_string(ad, key, json_string_value(value));
    else if (json_is_integer(value))
        classad_set_integer(ad, key, json_integer_value(value));
    else if (json_is_real(value))
        classad_set_real(ad, key, json_real_value(value));
    else if (json_is_boolean(value))
        classad_set_boolean(ad, key, json_is_true(value));
    else if (!json_is_null(value))
        classad_set_value(ad, key, CLASSAD_ERROR_VALUE);
    return true;
}

static void make_absolute(json_t *keys, const char *key)
{
    const char *path = json_string_value(json_object_get(keys, key));
    g_autofree char *absolute = path && *path ? g_canonicalize_filename(path, NULL) : NULL;
    if (absolute)
        json_object_set_new(keys, key, json_text(absolute));
}

static void fill_in_paths(struct description *description)
{
    const char *name = description_text(description, "taskName");
    if (name && !json_object_get(description->keys, "outputDirectory"))
        json_object_set_new(description->keys, "outputDirectory", json_sprintf("%s.out", name));
    make_absolute(description->keys, "outputDirectory");
    make_absolute(description->keys, "mergeTransPath");
}

static bool is_placeholder(const struct task_spec *spec, const char *name, bool of_merge)
{
    static const char *const of_all[] = {"SN", "CORES", NULL};
    static const char *const of_input[] = {"IN",         "MAXEVENTS", "SKIPEVENTS",
                                           "FIRSTEVENT", "RNDMSEED",  NULL};
    if (g_strv_contains(of_all, name))
        return true;
    if (of_merge) {
        const char *number = text_after(name + (g_str_has_prefix(name, "TRN_") ? 4 : 0), "OUTPUT");
        return number && g_ascii_string_to_unsigned(
                             number, 10, 0, MAX(g_strv_length(spec->outputs), 1) - 1, NULL, NULL);
    }
    for (int i = 0; i < spec->secondary_count; i++)
        if (g_str_equal(spec->secondaries[i].placeholder, name))
            return true;
    return !spec->range_events && g_strv_contains(of_input, name);
}

char *parameters_arguments(const struct description *description, const char *key,
                           struct error *err)
{
    const char *line = description_text(description, key);
    for (const char *at = line; (at = strstr(at, "${")); at++) {
        g_autofree char *name = g_strndup(at + 2, strcspn(at + 2, "/}"));
        if (!is_placeholder(description->spec, name, g_str_has_prefix(key, "merge"))) {
            error_set(err, "%s: ${%.100s} is not a placeholder that it can have", key, name);
            return NULL;
        }
    }
    g_auto(GStrv) words = NULL;
    g_autoptr(GError) fault = NULL;
    if (g_shell_parse_argv(line, NULL, &words, &fault))
        return classad_words_join(words);
    error_set(err, "%s: %s", key, fault->message);
    return NULL;
}

static bool check_merge(struct description *description, struct error *err)
{
    const char *program = description->spec->merge_executable;
    if (program && !description->request.is_simulated && access(program, X_OK) != 0)
        return error_errno(err, "mergeTransPath: cannot run %s", program);
    if (!description->spec->merge_arguments)
        return true;
    g_autofree char *arguments = parameters_arguments(description, "mergeJobParameters", err);
    if (arguments)
        classad_set_string(description->parameters, "mergeJobParameters", arguments);
    return arguments != NULL;
}

static bool check_one_input(const struct description *description, struct error *err)
{
    static const char *const sources[] = {"inputDataset", "inputList", "inputGlob", "pfnList",
                                          "parentTask"};
    const char *first = description->spec->has_no_input ? "noInput" : NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        if (!classad_get(description->parameters, sources[i]))
            continue;
        if (first)
            return error_set(err, "%s: a task has one main input, and this has %s", sources[i],
                             first);
        first = sources[i];
    }
    if (first || !description->spec->most_events)
        return first ||
               error_set(err, "the task needs inputDataset, inputList, inputGlob, pfnList, "
                              "parentTask or nEvents");
    classad_set_boolean(description->parameters, "noInput", true);
    return true;
}

static bool make_spec(struct description *description, struct error *err)
{
    task_spec_destroy(description->spec);
    description->spec = task_spec_create(description->parameters, err);
    return description->spec != NULL;
}

bool parameters_make(struct description *description, struct error *err)
{
    if (!refine(description, err) || !jedi_flatten(description->keys, err))
        return false;
    description->commands = json_incref(json_object_get(description->keys, COMMANDS_KEY));
    json_object_del(description->keys, COMMANDS_KEY);
    const char *directory = description_text(description, "outputDirectory");
    if (directory && *directory == '~')
        return error_set(err, "outputDirectory: only a shell knows what ~ is: write the path out");
    fill_in_paths(description);
    const char *key;
    json_t *value;
    json_object_foreach(description->keys, key, value)
        if (!set_parameter(description->parameters, key, value, err))
            return false;
    const char *user = description_text(description, "userName");
    if (user && !description->request.is_simulated &&
        !g_str_equal(user, description->request.owner))
        return error_set(err, "userName: you are %s", description->request.owner);
    return make_spec(description, err) && check_one_input(description, err) &&
           make_spec(description, err) && check_merge(description, err);
}
