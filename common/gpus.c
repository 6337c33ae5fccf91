#include "common/gpus.h"

#include "classad/eval.h"
#include "common/instant.h"

char *gpu_id_as_name(const char *id)
{
    return g_strcanon(g_strdup(id), G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, '_');
}

static char *attribute_of(const char *id)
{
    g_autofree char *name = gpu_id_as_name(id);
    return g_strconcat("GPUs_", name, NULL);
}

static void set_parsed(struct classad *ad, const char *name, const char *text)
{
    OWNED(classad_expr) *expr = classad_parse_builtin(classad_context_of(ad), text);
    classad_set(ad, name, expr);
}

void gpus_describe(struct classad *slot, const char *id, const struct classad *properties)
{
    OWNED(classad) *own = classad_flatten(properties);
    classad_set_string(own, "Id", id);
    g_autofree char *attribute = attribute_of(id);
    struct classad_scope scope = {.ad = own};
    classad_set_value(slot, attribute, (struct classad_value){CLASSAD_RECORD, .record = &scope});
}

void gpus_set_available(struct classad *slot, const char *const *ids, size_t count)
{
    g_autoptr(GString) list = g_string_new("{");
    for (size_t i = 0; i < count; i++) {
        g_autofree char *attribute = attribute_of(ids[i]);
        g_string_append_printf(list, "%s%s", i ? "," : "", attribute);
    }
    set_parsed(slot, AVAILABLE_GPUS_ATTRIBUTE, g_string_append_c(list, '}')->str);
}

/* By the very test that `croft submit` puts in the job's Requirements. */
bool gpu_suits(struct classad *slot, const char *id, const struct classad *job, int64_t now_ms)
{
    if (!classad_get(job, "RequireGPUs"))
        return true;
    OWNED(classad) *alone = classad_create_on(slot);
    gpus_set_available(alone, &id, 1);
    OWNED(classad_expr) *test = classad_parse_builtin(
        classad_context_of(slot), "countMatches(MY.RequireGPUs, TARGET.AvailableGPUs) >= 1");
    return classad_is_true(
        classad_eval(test, (struct classad_env){job, alone, whole_seconds(now_ms)}));
}
