/* submit.c: a submit file, up to its first few jobs, which must be fit to send. */
#include "queue/submit/submit.h"

#include "classad/files.h"
#include "tests/fuzz/pen.h"

enum {
    MOST_JOBS = 10
};

static bool new_cluster(UNUSED void *jobs, int32_t *cluster, UNUSED struct error *err)
{
    *cluster = 7;
    return true;
}

static bool add_job(void *jobs, struct classad *job, struct error *err)
{
    OWNED(classad) *whole = classad_flatten(job);
    g_autoptr(GString) text = g_string_new(NULL);
    classad_encode(text, whole);
    struct classad_error fault = {0};
    OWNED(classad) *sent = classad_decode(classad_context_of(job), text->str, text->len, &fault);
    if (!sent)
        g_error("%s does not decode: %s", text->str, fault.cause);
    return ++*(int *)jobs < MOST_JOBS || error_set(err, "enough");
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct error err = {0};
    OWNED(classad_context) *context = classad_context_create(1);
    OWNED(settings) *settings =
        settings_from_text("", SETTINGS_HOST | SETTINGS_SUBMIT, context, &err);
    g_autoptr(GPtrArray) nothing = g_ptr_array_new();
    struct submit_request request = {
        .path = pen_hold(bytes, length),
        .prepended = nothing,
        .appended = nothing,
        .settings = settings,
        .context = context,
        .owner = "ann",
        .now_s = 1700000000,
        .dry_run = length % 2,
    };
    int jobs = 0;
    if (!submit_file(&request, &(struct submit_sink){new_cluster, add_job, .arg = &jobs}, &err))
        g_assert_cmpstr(err.cause, !=, "");
    return 0;
}
