#include "tools/bundle/metaq/task_order.h"

#include <sys/wait.h>

#include "tools/bundle/offspring.h"

static bool has_succeeded(int status, struct error *err)
{
    /* 1 is what grep says when it lets nothing through. */
    return (WIFEXITED(status) && WEXITSTATUS(status) <= 1) ||
           error_set(err, "the command %s", offspring_fate(status).text);
}

GPtrArray *task_order(GTree *tasks, const char *command, struct error *err)
{
    g_autoptr(GString) paths = g_string_new(NULL);
    g_autoptr(GPtrArray) unsortable = g_ptr_array_new();
    for (GTreeNode *node = g_tree_node_first(tasks); node; node = g_tree_node_next(node)) {
        if (strchr(g_tree_node_key(node), '\n'))
            g_ptr_array_add(unsortable, g_tree_node_value(node));
        else
            g_string_append_c(g_string_append(paths, g_tree_node_key(node)), '\n');
    }
    int status = 0;
    g_autofree char *sorted =
        offspring_ask((const char *[]){"bash", "-c", command, NULL}, paths, &status, err);
    if (!sorted || !has_succeeded(status, err)) {
        error_wrap(err, NOWHERE, "METAQ_SORT_TASKS");
        return NULL;
    }
    GPtrArray *order = g_ptr_array_new();
    g_autoptr(GHashTable) placed = g_hash_table_new(NULL, NULL);
    for (char *rest = sorted, *path; (path = strsep(&rest, "\n"));) {
        void *task = g_tree_lookup(tasks, path);
        if (task && g_hash_table_add(placed, task))
            g_ptr_array_add(order, task);
    }
    g_ptr_array_extend(order, unsortable, NULL, NULL);
    return order;
}
