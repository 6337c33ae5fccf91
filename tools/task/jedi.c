#include "tools/task/jedi.h"

#include "common/config/text.h"
#include "common/task.h"

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static void append_to(json_t *keys, const char *key, const char *text)
{
    if (!json_object_get(keys, key))
        json_object_set_new(keys, key, json_array());
    json_array_append_new(json_object_get(keys, key), json_string(text));
}

static bool check_members(json_t *object, const char *const *known, struct error *err)
{
    const char *name;
    json_t *value;
    if (!json_is_object(object))
        return error_set(err, "it must be an object");
    json_object_foreach(object, name, value)
        if (!g_strv_contains(known, name))
            return error_set(err, "%.200s: no such key", name);
    return true;
}

/* The first is the main input. */
static bool take_input(json_t *keys, const json_t *piece, bool is_main, struct error *err)
{
    const char *dataset = text_at(piece, "dataset"), *start = strstr(text_at(piece, "value"), "${");
    if (!dataset || !start)
        return error_set(err, "an input needs a dataset, and a placeholder in its value");
    if (is_main && json_object_get(keys, "inputDataset"))
        return error_set(err, "the task has inputDataset already");
    if (is_main) {
        json_object_set_new(keys, "inputDataset", json_string(dataset));
        return true;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%.*s %s", (int)strcspn(start + 2, "/}"), start + 2, dataset);
    static const char *const shares[] = {"ratio", "nFilesPerJob"};
    for (size_t i = 0; i < G_N_ELEMENTS(shares); i++)
        if (json_object_get(piece, shares[i]))
            g_string_append_printf(text, " %s=%.15g", shares[i],
                                   json_number_value(json_object_get(piece, shares[i])));
    append_to(keys, "secondaries", text->str);
    return true;
}

/* Its name is the end of the value, as in "--outputFile=skim.${SN}.root". */
static bool take_output(json_t *keys, const json_t *piece, struct error *err)
{
    g_auto(GStrv) words = text_split(text_at(piece, "value"), BLANKS "=");
    const char *dataset = text_at(piece, "dataset"), *known = text_at(keys, "outputDataset");
    if (!*words)
        return error_set(err, "an output needs a name in its value");
    if (dataset && known && !g_str_equal(dataset, known))
        return error_set(err, "a task has one output dataset");
    append_to(keys, "outputs", words[g_strv_length(words) - 1]);
    if (dataset)
        json_object_set_new(keys, "outputDataset", json_string(dataset));
    return true;
}

static bool take_piece(json_t *keys, json_t *piece, int *inputs, GString *line, struct error *err)
{
    static const char *const members[] = {"type",         "value",   "param_type",
                                          "dataset",      "padding", "ratio",
                                          "nFilesPerJob", "hidden",  NULL};
    if (json_is_string(piece)) {
        g_string_append_printf(line, "%s ", json_string_value(piece));
        return true;
    }
    if (!check_members(piece, members, err))
        return false;
    const char *kind = text_at(piece, "param_type"), *value = text_at(piece, "value");
    if (!value)
        return error_set(err, "it has no value");
    if (!json_is_true(json_object_get(piece, "hidden")))
        g_string_append_printf(line, "%s%s", value,
                               json_is_false(json_object_get(piece, "padding")) ? "" : " ");
    if (!kind || g_str_equal(kind, "number"))
        return true;
    if (g_str_equal(kind, "input"))
        return take_input(keys, piece, (*inputs)++ == 0, err);
    return g_str_equal(kind, "output")
               ? take_output(keys, piece, err)
               : error_set(err, "param_type must be input, output or number");
}

static bool flatten_pieces(json_t *keys, const char *key, struct error *err)
{
    const json_t *pieces = json_object_get(keys, key);
    g_autoptr(GString) line = g_string_new(NULL);
    int inputs = 0;
    if (!json_is_array(pieces))
        return true;
    for (size_t i = 0; i < json_array_size(pieces); i++)
        if (!take_piece(keys, json_array_get(pieces, i), &inputs, line, err))
            return error_wrap(err, NOWHERE, "%s: piece %zu", key, i + 1);
    json_object_set_new(keys, key, json_string(line->str));
    return true;
}

static bool flatten_merge(json_t *keys, struct error *err)
{
    static const char *const members[] = {"transPath", "jobParameters", NULL};
    json_t *merge = json_object_get(keys, "mergeSpec");
    if (!merge)
        return true;
    if (!check_members(merge, members, err))
        return error_wrap(err, NOWHERE, "mergeSpec");
    json_object_set(keys, "mergeTransPath", json_object_get(merge, "transPath"));
    json_object_set(keys, "mergeJobParameters", json_object_get(merge, "jobParameters"));
    json_object_del(keys, "mergeSpec");
    return true;
}

bool jedi_flatten(json_t *keys, struct error *err)
{
    if (json_is_object(json_object_get(keys, "log"))) {
        append_to(keys, "logs", PAYLOAD_OUTPUT);
        append_to(keys, "logs", PAYLOAD_ERROR);
        json_object_del(keys, "log");
    }
    if (!flatten_pieces(keys, "jobParameters", err) || !flatten_merge(keys, err))
        return false;
    if (json_is_string(json_object_get(keys, "jobParameters")) &&
        !*text_skip_blanks(text_at(keys, "jobParameters")))
        json_object_del(keys, "jobParameters");
    return true;
}
