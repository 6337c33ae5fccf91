#include "tools/ad_file.h"

#include <errno.h>

#include "classad/files.h"

typedef bool visitor(void *arg, struct classad *ad, struct origin at, struct error *err);

static bool read_stream(struct classad_context *context, FILE *stream, const char *name,
                        visitor *visit, void *arg, struct error *err)
{
    OWNED(classad_reader) *reader = classad_reader_create(context, stream);
    for (;;) {
        OWNED(classad) *ad = NULL;
        struct classad_error fault;
        if (!classad_reader_next(reader, &ad, &fault))
            return error_at(err, (struct origin){name, fault.line}, "%s", fault.cause);
        if (!ad)
            return true;
        if (!visit(arg, ad, (struct origin){name, classad_reader_line(reader)}, err))
            return false;
    }
}

bool ad_file_read(struct classad_context *context, const char *path, visitor *visit, void *arg,
                  struct error *err)
{
    if (g_str_equal(path, "-"))
        return read_stream(context, stdin, "<stdin>", visit, arg, err);
    FILE *stream = fopen(path, "re");
    if (!stream)
        return error_at(err, (struct origin){path, 0}, "%s", g_strerror(errno));
    bool read = read_stream(context, stream, path, visit, arg, err);
    fclose(stream);
    return read;
}
