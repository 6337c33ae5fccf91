#include "startd/launch/data_files.h"

#include "classad/eval.h"
#include "common/locality.h"

/* Those of a list that is written out, which outlast an evaluation; else none. */
static GPtrArray *items_of(const struct classad_expr *expr)
{
    GPtrArray *items = g_ptr_array_new();
    struct classad_value list = classad_eval(expr, (struct classad_env){0});
    for (size_t i = 0; list.type == CLASSAD_LIST && list.list->exprs && i < list.list->count; i++)
        g_ptr_array_add(items, list.list->exprs[i]);
    return items;
}

static char *text_at(const GPtrArray *items, size_t index)
{
    const struct classad_value *item =
        index < items->len ? classad_expr_literal(items->pdata[index]) : NULL;
    return item && item->type == CLASSAD_STRING ? (char *)item->string->text : NULL;
}

/* By name, and borrowed from the ad. A path that a line cannot hold is left out. */
static GHashTable *local_paths(const struct classad *job)
{
    GHashTable *paths = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) pairs = items_of(classad_get(job, LOCAL_DATA_FILES_ATTRIBUTE));
    for (size_t i = 0; i < pairs->len; i++) {
        g_autoptr(GPtrArray) pair = items_of(pairs->pdata[i]);
        char *name = text_at(pair, 0);
        char *path = text_at(pair, 1);
        if (name && path && !strchr(path, '\n'))
            g_hash_table_insert(paths, name, path);
    }
    return paths;
}

char *data_files_listing(const struct classad *job)
{
    g_autoptr(GPtrArray) names = job_data_files(job);
    if (!names)
        return NULL;
    g_autoptr(GHashTable) paths = local_paths(job);
    GString *listing = g_string_new(NULL);
    for (size_t i = 0; i < names->len; i++) {
        const char *path = g_hash_table_lookup(paths, names->pdata[i]);
        g_autofree char *name = g_strdelimit(g_strdup(names->pdata[i]), "\t\n", '?');
        g_string_append_printf(listing, "%s\t%s\n", name, path ? path : "");
    }
    return g_string_free(listing, false);
}
