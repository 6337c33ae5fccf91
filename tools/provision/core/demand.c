#include "tools/provision/core/demand.h"

#include "common/alternatives.h"
#include "common/config/text.h"
#include "common/nodes.h"

static guint hash_ad(gconstpointer ad)
{
    return classad_hash(ad);
}

static gboolean equal_ads(gconstpointer a, gconstpointer b)
{
    return classad_equal(a, b);
}

static void need_destroy(void *doomed)
{
    struct job_need *need = doomed;
    g_ptr_array_unref(need->shapes);
    g_free(need);
}

struct demand *demand_create(void)
{
    struct demand *demand = g_new(struct demand, 1);
    *demand = (struct demand){g_ptr_array_new_with_free_func(need_destroy),
                              g_hash_table_new(hash_ad, equal_ads)};
    return demand;
}

void demand_destroy(struct demand *demand)
{
    if (!demand)
        return;
    g_hash_table_unref(demand->by_ad);
    g_ptr_array_unref(demand->needs);
    g_free(demand);
}

int64_t demand_nodes_of(const struct classad *shape)
{
    int64_t nodes = job_node_count(shape);
    return MAX(nodes, 1);
}

static struct job_need *need_create(const struct classad *job)
{
    struct job_need *need = g_new(struct job_need, 1);
    *need = (struct job_need){classad_array_create(), .nodes = demand_nodes_of(job),
                              .cpus = classad_integer_of(job, "RequestCpus", 1)};
    g_ptr_array_add(need->shapes, classad_retain(job));
    for (int shape = 1, last = alternatives_count(job); shape <= last; shape++)
        g_ptr_array_add(need->shapes, alternatives_view(job, shape));
    return need;
}

void demand_add(struct demand *demand, const struct classad *job)
{
    struct job_need *need = g_hash_table_lookup(demand->by_ad, job);
    if (!need) {
        need = need_create(job);
        g_ptr_array_add(demand->needs, need);
        g_hash_table_insert(demand->by_ad, need->shapes->pdata[0], need);
    }
    need->count++;
}

static int compare_sizes(gconstpointer left, gconstpointer right)
{
    const struct job_need *a = *(struct job_need *const *)left,
                          *b = *(struct job_need *const *)right;
    if (a->nodes != b->nodes)
        return a->nodes > b->nodes ? -1 : 1;
    return (a->cpus < b->cpus) - (a->cpus > b->cpus);
}

void demand_sort(struct demand *demand)
{
    g_ptr_array_sort(demand->needs, compare_sizes);
}

/* Adds every name that the slot's Requirements lead to. False if there is no telling. */
static bool gather_references(const struct classad *slot, GTree *all)
{
    g_autoptr(GHashTable) seen = text_table_create(NULL, NULL);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_ptr_array_add(names, (char *)"Requirements");
    for (guint i = 0; i < names->len; i++) {
        const struct classad_expr *expr = classad_get(slot, names->pdata[i]);
        g_tree_insert(all, names->pdata[i], NULL);
        if (!expr || !g_hash_table_add(seen, names->pdata[i]))
            continue;
        const struct classad_dependencies *found = classad_expr_dependencies(expr);
        if (found->traits & CLASSAD_READS_ANY_NAME)
            return false;
        for (size_t j = 0; j < found->count; j++)
            g_ptr_array_add(names, (char *)found->names[j]->text);
    }
    return true;
}

char *demand_attributes(const GPtrArray *slots, const struct resource_kinds *kinds)
{
    g_autoptr(GTree) names = g_tree_new_full(text_compare_folded_keys, NULL, NULL, NULL);
    for (guint i = 0; i < slots->len; i++)
        if (!gather_references(slots->pdata[i], names))
            return g_strdup("");
    for (int kind = 0; kind < kinds->count; kind++)
        g_tree_insert(names, kinds->kind[kind].request, NULL);
    GString *list =
        g_string_new(NODE_COUNT_ATTRIBUTE " " ALTERNATIVES_ATTRIBUTE " " SHAPE_DURATION_ATTRIBUTE);
    for (GTreeNode *node = g_tree_node_first(names); node; node = g_tree_node_next(node))
        g_string_append_printf(list, " %s", (const char *)g_tree_node_key(node));
    return g_string_free(list, false);
}
