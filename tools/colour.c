#include "tools/colour.h"

#include <unistd.h>

bool output_is_screen(void)
{
    return isatty(STDOUT_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

/* Asked for every cell of a long table, and so remembered. */
static bool is_wanted(void)
{
    static bool known, wanted;
    if (!known) {
        const char *refusal = g_getenv("NO_COLOR");
        wanted = output_is_screen() && !(refusal && *refusal);
        known = true;
    }
    return wanted;
}

void colour_append(GString *out, enum colour colour, const char *text)
{
    if (colour != COLOUR_PLAIN && *text && is_wanted())
        g_string_append_printf(out, "\033[%dm%s\033[m", colour, text);
    else
        g_string_append(out, text);
}
