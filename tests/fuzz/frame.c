/* frame.c: a frame as a greeting and as a message. What decodes must be fit to pass on. */
#include "common/net/frame.h"

#include "common/net/wire.h"
#include "tests/fuzz/target.h"

/* NULL if it is refused. */
static GBytes *pass_on(const void *bytes, size_t length, struct error *err)
{
    OWNED(classad_context) *context = classad_context_create(1);
    OWNED(resource_kinds) *kinds = resource_kinds_create();
    struct wire wire = {context, kinds};
    AUTO_MESSAGE message = {0};
    return wire_decode(&wire, bytes, length, &message, err) ? wire_encode(&wire, &message) : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct error err = {0};
    if (frame_check_length(length, true, &err))
        frame_check_greeting(bytes, length, &err);
    err = (struct error){0};
    g_autoptr(GBytes) once = pass_on(bytes, length, &err);
    if (!once) {
        g_assert_cmpstr(err.cause, !=, "");
        return 0;
    }
    g_autoptr(GBytes) twice = pass_on(g_bytes_get_data(once, NULL), g_bytes_get_size(once), &err);
    if (!twice)
        g_error("what was accepted is refused when passed on: %s", err.cause);
    return 0;
}
