#include "tools/task/description.h"

#include "classad/files/input.h"
#include "common/config/text.h"
#include "tools/task/key_lines.h"
#include "tools/task/template.h"

struct origin description_origin(const struct description *description, const char *key)
{
    return (struct origin){description->request.path,
                           GPOINTER_TO_INT(g_hash_table_lookup(description->lines, key))};
}

/* The key as the file has it, which may not be the name under which it is checked. */
static const char *as_written(const struct description *description, const char *key)
{
    static const char *const aliases[][2] = {{"executable", "transPath"},
                                             {"mergeTransPath", "mergeSpec.transPath"},
                                             {"mergeJobParameters", "mergeSpec.jobParameters"}};
    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++)
        if (g_str_equal(key, aliases[i][0]) &&
            g_hash_table_contains(description->lines, aliases[i][1]))
            return aliases[i][1];
    return key;
}

bool description_blame(const struct description *description, struct error *err)
{
    g_autofree char *named = g_strndup(err->cause, strcspn(err->cause, ":"));
    g_autofree char *rest = g_strdup(err->cause + strlen(named));
    const char *key = as_written(description, named);
    bool is_elsewhere = *err->file && key == named;
    return !is_elsewhere && error_at(err, description_origin(description, key), "%s%s", key, rest);
}

const char *description_text(const struct description *description, const char *key)
{
    return json_string_value(json_object_get(description->keys, key));
}

bool description_call_hook(const struct description *description, const char *point,
                           json_t *question, json_t **answer, struct error *err)
{
    const struct hook_settings *hooks = &description->request.settings->host.hooks;
    const char *program = hook_find(hooks, point, description_text(description, "vo"));
    *answer = NULL;
    if (!program || description->request.is_simulated)
        return true;
    json_object_set_new(question, "hook", json_string(point));
    json_object_set_new(question, "userName", json_text(description->request.owner));
    json_object_set(question, "taskName", json_object_get(description->keys, "taskName"));
    json_object_set(question, "vo", json_object_get(description->keys, "vo"));
    *answer =
        hook_call((struct hook){program, hooks->time_limit_ms, hooks->most_at_once}, question, err);
    return *answer != NULL;
}

static bool read_json(struct description *description, const char *text, size_t length,
                      struct error *err)
{
    json_error_t fault;
    json_t *keys = json_loadb(text, length, JSON_REJECT_DUPLICATES, &fault);
    if (!keys)
        return error_at(err, (struct origin){description->request.path, fault.line}, "%s",
                        fault.text);
    json_decref(description->keys);
    description->keys = keys;
    key_lines_note(description->lines, text);
    return json_is_object(keys) || error_set(err, "a task is one JSON object");
}

struct description *description_read(const struct description_request *request, struct error *err)
{
    OWNED(description) *description = g_new(struct description, 1);
    *description =
        (struct description){*request, json_object(), classad_create(request->context),
                             .lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    g_autofree char *contents = NULL;
    g_autoptr(GError) failure = NULL;
    size_t length = 0;
    if (!g_file_get_contents(request->path, &contents, &length, &failure)) {
        error_set(err, "%s", failure->message);
        return NULL;
    }
    size_t mark = g_str_has_prefix(contents, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    const char *text = contents + mark;
    bool is_json = *text_skip_blanks(text) == '{' || g_str_has_suffix(request->path, ".json");
    bool is_read =
        (strlen(contents) == length || error_set(err, "it holds a NUL: save it as UTF-8")) &&
        (!is_json || read_json(description, text, length - mark, err)) &&
        template_make(description, is_json ? NULL : text, err);
    return is_read || description_blame(description, err) ? g_steal_pointer(&description) : NULL;
}

void description_destroy(struct description *description)
{
    if (!description)
        return;
    json_decref(description->keys);
    json_decref(description->commands);
    classad_release(description->parameters);
    classad_release(description->job);
    task_spec_destroy(description->spec);
    g_hash_table_unref(description->lines);
    g_free(description);
}
