#include "tools/check/readings.h"

#include "common/config/text.h"
#include "common/daemon/nature.h"
#include "common/host.h"

static void reading_clear(void *doomed)
{
    struct reading *reading = doomed;
    settings_destroy(reading->settings);
    config_destroy(reading->config);
}

static bool read_as(struct readings *readings, const char *path, const char *subsystem,
                    unsigned sections, struct findings *findings)
{
    struct error err;
    struct config_request request = {path, subsystem, findings_inbox(findings, FINDING_LOADING)};
    struct reading reading = {.config = config_load(&request, &err)};
    if (!reading.config) {
        findings_add_fault(findings, &err);
        return false;
    }
    reading.settings = settings_create(reading.config, sections, readings->context, &err);
    if (!reading.settings)
        settings_find_faults(reading.config, sections, readings->context,
                             findings_inbox(findings, FINDING_FAULT));
    g_array_append_val(readings->all, reading);
    return true;
}

struct readings *readings_create(const char *path, struct findings *findings)
{
    OWNED(readings) *readings = g_new(struct readings, 1);
    *readings = (struct readings){host_context_create(0),
                                  g_array_new(false, false, sizeof(struct reading))};
    g_array_set_clear_func(readings->all, reading_clear);
    for (const struct nature *nature = natures; nature->name; nature++)
        if (!read_as(readings, path, nature->name, nature->sections, findings))
            return NULL;
    if (!read_as(readings, path, "SUBMIT", SETTINGS_HOST | SETTINGS_SUBMIT, findings) ||
        !read_as(readings, path, "PROVISION", SETTINGS_HOST | SETTINGS_PROVISION, findings) ||
        !read_as(readings, path, "TOOL", SETTINGS_HOST, findings))
        return NULL;
    return g_steal_pointer(&readings);
}

void readings_destroy(struct readings *readings)
{
    if (!readings)
        return;
    g_array_unref(readings->all);
    classad_context_destroy(readings->context);
    g_free(readings);
}

const struct reading *readings_find(const struct readings *readings, const char *subsystem)
{
    for (guint i = 0; i < readings->all->len; i++)
        if (text_same(config_subsystem(readings_at(readings, i)->config), subsystem))
            return readings_at(readings, i);
    return NULL;
}
