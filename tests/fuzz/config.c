/* config.c: a main configuration file, with every knob in it expanded and all settings made. */
#include "common/config/macros.h"
#include "common/config/settings.h"
#include "tests/fuzz/pen.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct config_request request = {.path = pen_hold(bytes, length), .subsystem = "STARTD"};
    struct error err = {0};
    OWNED(classad_context) *context = classad_context_create(1);
    OWNED(config) *config = config_load(&request, &err);
    OWNED(settings) *settings = config ? settings_create(config, ~0U, context, &err) : NULL;
    if (!settings)
        g_assert_cmpstr(err.cause, !=, "");
    const GPtrArray *macros = config ? macros_all(config_macros(config)) : NULL;
    for (size_t i = 0; macros && i < macros->len; i++) {
        const struct macro *macro = macros->pdata[i];
        g_autofree char *value = NULL;
        if (macro->origin.file)
            config_value(config, macro->name, &value, &err);
    }
    return 0;
}
