/* ad_file.c: each ad of a file is written in every form, and comes back whole from the exact one.
 */
#include "classad/files.h"
#include "tests/fuzz/target.h"

static void check_ad(const struct classad *ad)
{
    g_autoptr(GString) text = g_string_new(NULL);
    OWNED(classad) *whole = classad_flatten(ad);
    classad_encode(text, whole);
    struct classad_error err = {0};
    OWNED(classad) *again = classad_decode(classad_context_of(ad), text->str, text->len, &err);
    /* A number that is not finite has no literal, and comes back as the call that makes it. */
    if (!again || (!classad_equal(ad, again) && !strstr(text->str, "real(\"")))
        g_error("%s does not decode the same. %s", text->str, err.cause);
    for (enum classad_format format = 0; format <= CLASSAD_FORMAT_JSON; format++) {
        struct classad_writer writer = {.format = format, .out = text};
        classad_writer_add(&writer, ad);
        classad_writer_finish(&writer);
    }
}

static void read_ads(FILE *stream)
{
    OWNED(classad_context) *context = classad_context_create(1);
    OWNED(classad_reader) *reader = classad_reader_create(context, stream);
    struct classad_error err = {0};
    for (struct classad *ad; classad_reader_next(reader, &ad, &err); classad_release(ad)) {
        if (!ad)
            return;
        check_ad(ad);
    }
    g_assert_cmpstr(err.cause, !=, "");
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    FILE *stream = fmemopen((void *)bytes, length, "r");
    read_ads(stream);
    fclose(stream);
    return 0;
}
