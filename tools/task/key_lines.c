#include "tools/task/key_lines.h"

static const char *closing_quote(const char *opening)
{
    const char *at = opening + 1;
    while (*at != '"')
        at += *at == '\\' ? 2 : 1;
    return at;
}

void key_lines_note(GHashTable *lines, const char *text)
{
    g_autofree char *outer = NULL;
    int line = 1, depth = 0;
    for (const char *at = text; *at; at++) {
        line += *at == '\n';
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        if (*at != '"')
            continue;
        const char *start = at + 1;
        at = closing_quote(at);
        if (depth > 2 || at[1 + strspn(at + 1, " \t\r\n")] != ':')
            continue;
        g_autofree char *key = g_strndup(start, at - start);
        g_hash_table_insert(lines, depth == 1 ? g_strdup(key) : g_strjoin(".", outer, key, NULL),
                            GINT_TO_POINTER(line));
        if (depth == 1) {
            g_free(outer);
            outer = g_steal_pointer(&key);
        }
    }
}
