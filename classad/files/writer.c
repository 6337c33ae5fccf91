#include "classad/files/forms.h"

static const struct layout {
    form_writer *write;
    const char *opening;
    const char *between;
    const char *after_each;
    const char *closing;
} layouts[] = {
    [CLASSAD_FORMAT_LONG] = {classad_write_long, "", "", "\n", ""},
    [CLASSAD_FORMAT_NEW] = {classad_write_new, "{\n", ",\n", "", "}\n"},
    [CLASSAD_FORMAT_JSON] = {classad_write_json, "[\n", ",\n", "", "]\n"},
};

void classad_writer_add(struct classad_writer *writer, const struct classad *ad)
{
    const struct layout *layout = &layouts[writer->format];
    g_string_append(writer->out, writer->count++ ? layout->between : layout->opening);
    layout->write(writer->out, ad);
    g_string_append(writer->out, layout->after_each);
}

void classad_writer_finish(struct classad_writer *writer)
{
    const struct layout *layout = &layouts[writer->format];
    if (!writer->count)
        g_string_append(writer->out, layout->opening);
    g_string_append(writer->out, layout->closing);
}
