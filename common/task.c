#include "common/task.h"

#include <inttypes.h>

#include "classad/eval.h"
#include "common/data_file.h"
#include "common/instant.h"

static GArray *array_create(size_t element_bytes, GDestroyNotify clear)
{
    GArray *array = g_array_new(false, true, element_bytes);
    g_array_set_clear_func(array, clear);
    return array;
}

static void range_clear(void *range)
{
    g_free(((struct range *)range)->file);
}

static void output_clear(void *output)
{
    g_free(((struct task_output *)output)->name);
}

static void result_clear(void *doomed)
{
    struct result *result = doomed;
    g_clear_pointer(&result->outputs, g_array_unref);
    g_free(result->complaint);
}

GArray *range_array_create(void)
{
    return array_create(sizeof(struct range), range_clear);
}

GArray *output_array_create(void)
{
    return array_create(sizeof(struct task_output), output_clear);
}

GArray *result_array_create(void)
{
    return array_create(sizeof(struct result), result_clear);
}

struct result result_copy(const struct result *result)
{
    struct result copy = *result;
    copy.outputs = result->outputs ? g_array_ref(result->outputs) : NULL;
    copy.complaint = g_strdup(result->complaint);
    return copy;
}

void array_move(GArray *to, GArray *from, size_t most)
{
    size_t count = MIN(most, from->len);
    if (count == 0)
        return;
    g_array_append_vals(to, from->data, count);
    memset(from->data, 0, count * g_array_get_element_size(from));
    g_array_remove_range(from, 0, count);
}

struct task_message task_message_create(enum task_verb verb, const char *name)
{
    return (struct task_message){verb, g_strdup(name), .files = data_file_array_create()};
}

struct ranges_message ranges_message_create(struct claim_id id, int64_t serial)
{
    return (struct ranges_message){id, serial, .results = result_array_create(),
                                   .ranges = range_array_create(), .stop_by_ms = NEVER};
}

void task_message_clear(struct task_message *message)
{
    g_free(message->name);
    g_bytes_unref(message->cursor);
    classad_release(message->parameters);
    classad_release(message->job);
    g_clear_pointer(&message->files, g_ptr_array_unref);
}

void ranges_message_clear(struct ranges_message *message)
{
    g_clear_pointer(&message->results, g_array_unref);
    g_clear_pointer(&message->ranges, g_array_unref);
}

const char *const task_role_names[TASK_ROLE_COUNT] = {
    [AS_ORDINARY] = "ordinary", [AS_SCOUT] = "scout",       [AS_JUMBO] = "jumbo",
    [AS_MERGE] = "merge",       [AS_REGISTER] = "register", [AS_CLOSE] = "close",
};

enum task_role task_role_of(const struct classad *job)
{
    const char *name = classad_string_of(job, "TaskRole", "");
    enum task_role role = 0;
    while (role < TASK_ROLE_COUNT && !g_str_equal(name, task_role_names[role]))
        role++;
    return role;
}

void ad_set_strings(struct classad *ad, const char *name, char *const *strings, size_t count)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new_full(count, (GDestroyNotify)classad_expr_release);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(items, classad_expr_from_text(classad_context_of(ad), strings[i]));
    struct classad_list list = {count, .exprs = (struct classad_expr **)items->pdata};
    classad_set_value(ad, name, (struct classad_value){CLASSAD_LIST, .list = &list});
}

char **ad_strings(const struct classad *ad, const char *name)
{
    g_autoptr(GStrvBuilder) strings = g_strv_builder_new();
    struct classad_value list = classad_eval(classad_get(ad, name), (struct classad_env){0});
    for (size_t i = 0; list.type == CLASSAD_LIST && list.list->exprs && i < list.list->count; i++) {
        const struct classad_value *item = classad_expr_literal(list.list->exprs[i]);
        if (item && item->type == CLASSAD_STRING)
            g_strv_builder_add(strings, item->string->text);
    }
    return g_strv_builder_end(strings);
}

char *task_pieces_name(const char *task)
{
    return g_strdup_printf(".%s.pieces", task);
}

char *task_list_name(const char *task, int64_t serial)
{
    return g_strdup_printf(".%s.%06" PRId64 ".list", task, serial);
}
