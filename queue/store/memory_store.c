#include <string.h>

#include "queue/store/batch.h"

struct memory_store {
    struct store reader;
    GTree *tables[STORE_TABLE_COUNT]; /* sets of struct entry */
};

/* The key comes first, so that a bare span serves to look an entry up. */
struct entry {
    struct span key;
    struct span value;
    char bytes[];
};

static struct entry *entry_create(struct span key, struct span value)
{
    struct entry *entry = g_malloc(sizeof *entry + key.length + value.length);
    entry->key = (struct span){entry->bytes, key.length};
    entry->value = (struct span){entry->bytes + key.length, value.length};
    memcpy(entry->bytes, key.bytes, key.length);
    memcpy(entry->bytes + key.length, value.bytes, value.length);
    return entry;
}

static int compare_keys(const void *left, const void *right, UNUSED void *arg)
{
    const struct span *a = left, *b = right;
    int order = memcmp(a->bytes, b->bytes, MIN(a->length, b->length));
    return order ? order : (a->length > b->length) - (a->length < b->length);
}

static GTreeNode *first_node(GTree *table, const struct store_scan *scan)
{
    if (scan->from.length == 0)
        return scan->backwards ? g_tree_node_last(table) : g_tree_node_first(table);
    if (!scan->backwards)
        return g_tree_lower_bound(table, &scan->from);
    GTreeNode *beyond = g_tree_upper_bound(table, &scan->from);
    return beyond ? g_tree_node_previous(beyond) : g_tree_node_last(table);
}

static bool scan_table(struct store *reader, const struct store_scan *scan,
                       UNUSED struct error *err)
{
    struct memory_store *store = (struct memory_store *)reader;
    GTreeNode *node = first_node(store->tables[scan->table], scan);
    while (node) {
        const struct entry *entry = g_tree_node_key(node);
        if (!scan->visit(scan->arg, entry->key, entry->value))
            break;
        node = scan->backwards ? g_tree_node_previous(node) : g_tree_node_next(node);
    }
    return true;
}

struct memory_store *memory_store_create(void)
{
    struct memory_store *store = g_new(struct memory_store, 1);
    store->reader.scan = scan_table;
    for (int i = 0; i < STORE_TABLE_COUNT; i++)
        store->tables[i] = g_tree_new_full(compare_keys, NULL, g_free, NULL);
    return store;
}

void memory_store_destroy(struct memory_store *store)
{
    for (int i = 0; store && i < STORE_TABLE_COUNT; i++)
        g_tree_unref(store->tables[i]);
    g_free(store);
}

struct store *memory_store_reader(struct memory_store *store)
{
    return &store->reader;
}

void memory_store_commit(struct memory_store *store, struct batch *batch)
{
    if (batch_is_empty(batch))
        return;
    for (struct batch_cursor at = {.batch = batch}; batch_next(&at);) {
        if (at.deletes)
            g_tree_remove(store->tables[at.table], &at.key);
        else
            g_tree_replace(store->tables[at.table], entry_create(at.key, at.value), NULL);
    }
    batch_clear(batch);
}
