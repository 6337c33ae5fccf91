#include "common/web/page.h"

#include <glib.h>
#include <string.h>

/* How a Content-Security-Policy names the one script or style that it allows. */
static char *digest_of(const char *text)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[256 / 8];
    gsize size = sizeof digest;
    g_checksum_update(checksum, (const guchar *)text, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

/* Only `<` can end a script element or change how it is read, and JSON has one only in a string,
 * where an escape means the same. A line break is never in one, so indentation can be dropped. */
static void append_json(GString *html, const char *json)
{
    for (; *json; json++) {
        if (*json == '<')
            g_string_append(html, "\\u003c");
        else if (*json == '\n')
            json += strspn(json + 1, " ");
        else
            g_string_append_c(html, *json);
    }
}

static char *script_of(const struct web_page *page)
{
    return g_strconcat(web_script, page->script, NULL);
}

static char *style_of(const struct web_page *page)
{
    return g_strconcat(web_style, page->style, NULL);
}

char *web_page_policy(const struct web_page *page)
{
    g_autofree char *script = script_of(page), *script_digest = digest_of(script);
    g_autofree char *style = style_of(page), *style_digest = digest_of(style);
    return g_strdup_printf("default-src 'none'; script-src 'sha256-%s'; style-src 'sha256-%s'; "
                           "base-uri 'none'; form-action 'none'%s",
                           script_digest, style_digest, page->json ? "" : "; connect-src 'self'");
}

char *web_page_html(const struct web_page *page)
{
    g_autofree char *title = g_markup_escape_text(page->title, -1);
    g_autofree char *policy = web_page_policy(page);
    g_autofree char *script = script_of(page), *style = style_of(page);

    GString *html = g_string_new(NULL);
    g_string_printf(html,
                    "<!DOCTYPE html>\n"
                    "<html lang=\"en\">\n"
                    "<meta charset=\"utf-8\">\n"
                    "<meta http-equiv=\"Content-Security-Policy\" content=\"%s\">\n"
                    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                    "<title>%s</title>\n"
                    "<style>%s</style>\n"
                    "<noscript>This page needs JavaScript to draw itself.</noscript>\n"
                    "<script type=\"module\">%s</script>\n"
                    "<script type=\"application/json\" id=\"data\">",
                    policy, title, style, script);
    append_json(html, page->json ? page->json : "null");
    g_string_append(html, "</script>\n</html>\n");
    return g_string_free(html, FALSE);
}
