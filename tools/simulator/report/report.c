#include <errno.h>
#include <stdio.h>

#include "common/web/page.h"
#include "tools/simulator/report/script.h"
#include "tools/simulator/results.h"

/* Written in place, so that the path may be a link, a pipe or /dev/stdout. */
static bool write_text(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return false;
    bool written = fputs(text, file) != EOF;
    return fclose(file) == 0 && written;
}

bool report_write(const char *path, const GPtrArray *variants, struct error *err)
{
    g_autofree char *json = results_json(variants);
    g_autofree char *html = web_page_html(&(struct web_page){
        .title = "croft simulation",
        .script = report_script,
        .json = json,
    });
    return write_text(path, html) ||
           error_at(err, (struct origin){.file = path}, "cannot write: %s", g_strerror(errno));
}
