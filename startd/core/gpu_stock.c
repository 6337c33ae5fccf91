#include "startd/core/gpu_stock.h"

#include "classad/eval.h"
#include "common/config/evaluate.h"
#include "common/config/text.h"
#include "common/gpus.h"

enum {
    NAMED_GPU_LIMIT = 1024 /* more are only counted */
};

static const char *id_of(const GPtrArray *found, guint index)
{
    return classad_string_of(found->pdata[index], "Id", "");
}

static void name_gpus(struct stock *stock, const GPtrArray *found)
{
    guint count = (guint)stock->total[RESOURCE_GPUS];
    char **ids = stock->ids[RESOURCE_GPUS] = g_new0(char *, count + 1);
    for (guint i = 0; i < count; i++)
        ids[i] = count <= found->len ? g_strdup(id_of(found, i)) : g_strdup_printf("CUDA%u", i);
}

/* A GPU goes by its UUID, the start of that, or its number. */
static const struct classad *found_as(const GPtrArray *found, const char *id)
{
    const char *digits = text_after(id, "CUDA") ? text_after(id, "CUDA") : id;
    int64_t number = -1;
    g_ascii_string_to_signed(digits, 10, 0, INT32_MAX, &number, NULL);
    for (guint i = 0; i < found->len; i++)
        if (text_after(id, id_of(found, i)) ||
            classad_integer_of(found->pdata[i], "DeviceIndex", -2) == number)
            return found->pdata[i];
    return NULL;
}

static bool add_configured(struct classad *gpu, const struct named_text *knob, struct error *err)
{
    if (!knob->text)
        return true;
    OWNED(classad_expr) *expr = evaluate_parse(classad_context_of(gpu), knob->text, err);
    struct classad_value value = classad_eval(expr, (struct classad_env){0});
    if (value.type == CLASSAD_RECORD) {
        classad_update(gpu, value.record->ad);
        return true;
    }
    if (expr)
        error_set(err, "it must be an ad, such as [Capability = 8.0; NumaNode = 0]");
    return error_wrap(err, knob->origin, "%s", knob->knob);
}

static bool add_properties(struct stock *stock, const struct startd_setup *setup,
                           const GPtrArray *found, const char *id, struct error *err)
{
    const struct startd_settings *settings = &setup->settings->startd;
    const struct classad *known = found_as(found, id);
    struct classad *gpu =
        known ? classad_flatten(known) : classad_create(classad_context_of(setup->machine.facts));
    g_ptr_array_add(stock->gpus, gpu);
    if (!add_configured(gpu, &settings->common_gpu_properties, err))
        return false;
    g_autofree char *name = gpu_id_as_name(id);
    for (guint i = 0; i < settings->gpu_properties->len; i++) {
        const struct named_text *knob =
            &g_array_index(settings->gpu_properties, struct named_text, i);
        if (text_same(knob->name, name) && !add_configured(gpu, knob, err))
            return false;
    }
    return true;
}

bool gpu_stock_add(struct stock *stock, const struct startd_setup *setup, struct error *err)
{
    g_autoptr(GPtrArray) found =
        setup->machine.gpus ? g_ptr_array_ref(setup->machine.gpus) : g_ptr_array_new();
    if (!stock->has[RESOURCE_GPUS] && found->len > 0) {
        stock->has[RESOURCE_GPUS] = true;
        stock->total[RESOURCE_GPUS] = found->len;
    }
    int64_t count = stock->total[RESOURCE_GPUS];
    if (!stock->ids[RESOURCE_GPUS] && count > 0 && count <= NAMED_GPU_LIMIT)
        name_gpus(stock, found);
    for (char **id = stock->ids[RESOURCE_GPUS]; id && *id; id++)
        if (!add_properties(stock, setup, found, *id, err))
            return false;
    return true;
}

/* No two GPUs agree in these, and no job should care. */
static bool is_incidental(const char *property)
{
    static const char *const names[] = {"Id",         "DeviceIndex", "DevicePciBusId",
                                        "DeviceUuid", "NumaNode",    NULL};
    return text_is_among(property, names);
}

/* Takes from `common` what the GPU does not share. Returns whether they differ. */
static bool narrow(struct classad *common, const struct classad *first, const struct classad *gpu)
{
    const struct classad *both[] = {first, gpu};
    bool differ = false;
    for (size_t i = 0; i < G_N_ELEMENTS(both); i++) {
        for (struct classad_cursor at = {.ad = both[i]}; classad_next(&at);) {
            const struct classad_string *name = at.attribute.name;
            if (classad_find(first, name) == classad_find(gpu, name))
                continue;
            classad_remove(common, name->text);
            differ |= !is_incidental(name->text);
        }
    }
    return differ;
}

void gpu_stock_describe(const struct stock *stock, const struct slot_plan *plan, struct classad *ad)
{
    int64_t count = plan->amount[RESOURCE_GPUS], first = plan->first_unit[RESOURCE_GPUS];
    if (!stock->ids[RESOURCE_GPUS] || count == 0)
        return;
    char **ids = stock->ids[RESOURCE_GPUS] + first;
    struct classad **gpus = (struct classad **)stock->gpus->pdata + first;
    OWNED(classad) *common = classad_flatten(gpus[0]);
    bool are_mixed = false;
    for (int64_t i = 0; i < count; i++) {
        gpus_describe(ad, ids[i], gpus[i]);
        are_mixed |= narrow(common, gpus[0], gpus[i]);
    }
    gpus_set_available(ad, (const char *const *)ids, (size_t)count);
    if (are_mixed)
        classad_set_boolean(ad, MIXED_GPUS_ATTRIBUTE, true);
    for (struct classad_cursor at = {.ad = common}; classad_next(&at);) {
        g_autofree char *name = g_strconcat("GPUs_", at.attribute.name->text, NULL);
        if (!is_incidental(at.attribute.name->text))
            classad_set(ad, name, at.attribute.expr);
    }
}
