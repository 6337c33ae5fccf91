#include "startd/pilot/order.h"

#include <inttypes.h>

#include "classad/eval.h"
#include "classad/files.h"

static bool read_ad(struct order *order, struct error *err)
{
    g_autofree char *text = NULL;
    g_autoptr(GError) failure = NULL;
    size_t length = 0;
    struct classad_error fault;
    if (!g_file_get_contents(ORDER_FILE, &text, &length, &failure))
        return error_set(err, "%s; only a startd starts this program", failure->message);
    order->ad = classad_decode(order->context, text, length, &fault);
    return order->ad || error_at(err, (struct origin){ORDER_FILE, fault.line}, "%s", fault.cause);
}

/* A string that is computed would not last. */
const char *order_text(const struct order *order, const char *name)
{
    const struct classad_value *value = classad_expr_literal(classad_get(order->ad, name));
    return value && value->type == CLASSAD_STRING ? value->string->text : "";
}

struct order *order_read(struct error *err)
{
    OWNED(order) *order = g_new0(struct order, 1);
    order->context = classad_context_create(0);
    if (!read_ad(order, err))
        return NULL;
    const struct classad *ad = order->ad;
    order->id = (struct claim_id){job_id_of(ad), (int32_t)classad_integer_of(ad, "Attempt", 1)};
    order->role = task_role_of(ad);
    order->task = order_text(order, "TaskName");
    order->directory = order_text(order, "TaskDirectory");
    order->serial = classad_integer_of(ad, "TaskSerial", 0);
    order->draws_ranges = classad_boolean_of(ad, "TaskDrawsRanges", false);
    order->has_payload = !classad_boolean_of(ad, "TaskHasNoPayload", false);
    order->merges = classad_boolean_of(ad, "TaskMerges", false);
    order->outputs = ad_strings(ad, "TaskOutputs");
    g_autofree char *pieces = task_pieces_name(order->task);
    order->pieces_directory = g_build_filename(order->directory, pieces, NULL);
    g_autofree char *serial = order_numbered(order, "${SN}");
    classad_set_string(order->ad, "Task_SN", serial);
    if (order->role < TASK_ROLE_COUNT && *order->task && *order->directory == '/')
        return g_steal_pointer(&order);
    error_set(err, "this job is not one that a task has made");
    return NULL;
}

void order_destroy(struct order *order)
{
    if (!order)
        return;
    g_strfreev(order->outputs);
    g_free(order->pieces_directory);
    classad_release(order->ad);
    classad_context_destroy(order->context);
    g_free(order);
}

char *order_numbered(const struct order *order, const char *text)
{
    GString *numbered = g_string_new(text);
    g_autofree char *serial = g_strdup_printf("%06" PRId64, order->serial);
    g_string_replace(numbered, "${SN}", serial, 0);
    return g_string_free(numbered, false);
}

json_t *order_call_hook(const struct order *order, const char *program, const char *point,
                        json_t *question, struct error *err)
{
    static const char *const texts[][2] = {{"taskName", "TaskName"},
                                           {"userName", "Owner"},
                                           {"vo", "TaskExperiment"},
                                           {"dataset", "TaskDataset"}};
    json_object_set_new(question, "hook", json_string(point));
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (*order_text(order, texts[i][1]))
            json_object_set_new(question, texts[i][0], json_text(order_text(order, texts[i][1])));
    int64_t at_once = classad_integer_of(order->ad, "HooksAtOnce", 1);
    struct hook hook = {program, classad_integer_of(order->ad, "HookTimeLimitMs", 0),
                        MAX(at_once, 1)};
    return hook_call(hook, question, err);
}
