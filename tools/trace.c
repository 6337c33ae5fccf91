#include "tools/trace.h"

#include <inttypes.h>
#include <stdio.h>

struct trace {
    const char *path;
    FILE *file;
};

struct trace *trace_create(const char *path, struct error *err)
{
    FILE *file = fopen(path, "we");
    if (!file) {
        error_errno(err, "cannot write %s", path);
        return NULL;
    }
    fputs("job,machine,start,end,outcome,slot,owner,cpus,memory,locality\n", file);
    return g_memdup2(&(struct trace){path, file}, sizeof(struct trace));
}

/* An apostrophe in front keeps a spreadsheet from taking the text for a formula. */
static void put_text(FILE *file, const char *text)
{
    bool quoted = strpbrk(text, ",\"\r\n") != NULL;
    fputs(quoted ? ",\"" : ",", file);
    if (*text && strchr("=+-@\t\r", *text))
        putc('\'', file);
    for (; *text; text++) {
        if (*text == '"')
            putc('"', file);
        putc(*text, file);
    }
    fputs(quoted ? "\"" : "", file);
}

void trace_add(struct trace *trace, const struct stay *stay)
{
    FILE *file = trace->file;
    fprintf(file, "%d.%d", stay->job.cluster, stay->job.proc);
    put_text(file, stay->machine);
    fprintf(file, ",%" PRId64 ",", stay->start_s);
    if (!g_str_equal(stay->outcome, "running"))
        fprintf(file, "%" PRId64, stay->end_s);
    put_text(file, stay->outcome);
    put_text(file, stay->slot);
    put_text(file, stay->owner);
    fprintf(file, ",%" PRId64 ",%" PRId64, stay->portion->amount[RESOURCE_CPUS],
            stay->portion->amount[RESOURCE_MEMORY]);
    fprintf(file, ",%s\n", stay->reach ? locality_words[stay->reach->level].name : "");
}

bool trace_flush(struct trace *trace, struct error *err)
{
    return (fflush(trace->file) == 0 && !ferror(trace->file)) ||
           error_errno(err, "cannot write %s", trace->path);
}

void trace_destroy(struct trace *trace)
{
    if (trace)
        fclose(trace->file);
    g_free(trace);
}
