#include "queue/task/overlay.h"

#include "queue/records.h"

enum {
    BACKLOG_ENTRIES = 20000
};

/* No task has the number 0. */
static const uint8_t STAMP_KEY[sizeof(uint64_t)] = {0};

/* The key comes first, so that a bare span serves to look an entry up. */
struct entry {
    struct span key;
    struct span value;
    bool is_deleted;
    uint64_t stamp;
    GList link;
    char bytes[];
};

struct overlay {
    struct store *store;
    GTree *entries;
    GQueue by_age;
    uint64_t stamp; /* of the step that is under way */
    GString *found; /* a key and a value from the store */
    bool has_failed;
    struct error fault;
};

static int compare_keys(const void *left, const void *right, UNUSED void *arg)
{
    const struct span *a = left, *b = right;
    int order = memcmp(a->bytes, b->bytes, MIN(a->length, b->length));
    return order ? order : (a->length > b->length) - (a->length < b->length);
}

static void scan(struct overlay *overlay, struct span from,
                 bool (*visit)(void *arg, struct span key, struct span value), void *arg)
{
    struct store_scan request = {STORE_LEDGER, from, .visit = visit, .arg = arg};
    if (overlay->store && !overlay->has_failed)
        overlay->has_failed = !overlay->store->scan(overlay->store, &request, &overlay->fault);
}

static bool read_stamp(void *stamp, struct span key, struct span value)
{
    if (key.length == sizeof STAMP_KEY)
        *(uint64_t *)stamp = key_number(value);
    return false;
}

static uint64_t committed_stamp(struct overlay *overlay)
{
    uint64_t stamp = 0;
    scan(overlay, (struct span){STAMP_KEY, sizeof STAMP_KEY}, read_stamp, &stamp);
    return stamp;
}

struct overlay *overlay_create(struct store *store)
{
    struct overlay *overlay = g_new0(struct overlay, 1);
    overlay->store = store;
    overlay->entries = g_tree_new_full(compare_keys, NULL, g_free, NULL);
    overlay->found = g_string_new(NULL);
    overlay->stamp = committed_stamp(overlay) + 1;
    return overlay;
}

void overlay_destroy(struct overlay *overlay)
{
    if (!overlay)
        return;
    g_tree_unref(overlay->entries);
    g_string_free(overlay->found, true);
    g_free(overlay);
}

static void drop(struct overlay *overlay, struct entry *entry)
{
    g_queue_unlink(&overlay->by_age, &entry->link);
    g_tree_remove(overlay->entries, entry);
}

static void write_entry(struct overlay *overlay, struct span key, struct span value,
                        bool is_deleted)
{
    struct entry *old = g_tree_lookup(overlay->entries, &key);
    if (is_deleted && !overlay->store) {
        if (old)
            drop(overlay, old);
        return;
    }
    struct entry *entry = g_malloc(sizeof *entry + key.length + value.length);
    *entry = (struct entry){{entry->bytes, key.length},
                            {entry->bytes + key.length, value.length},
                            is_deleted,
                            overlay->stamp,
                            .link.data = entry};
    memcpy(entry->bytes, key.bytes, key.length);
    memcpy(entry->bytes + key.length, value.bytes, value.length);
    if (old)
        g_queue_unlink(&overlay->by_age, &old->link);
    g_queue_push_tail_link(&overlay->by_age, &entry->link);
    g_tree_replace(overlay->entries, entry, entry);
}

void overlay_put(struct overlay *overlay, struct span key, struct span value)
{
    write_entry(overlay, key, value, false);
}

void overlay_delete(struct overlay *overlay, struct span key)
{
    write_entry(overlay, key, (struct span){"", 0}, true);
}

struct search {
    struct overlay *overlay;
    struct span prefix;
    const struct entry *own; /* the first that is kept here and not deleted; or NULL */
    size_t key_length;       /* of an earlier one in the store; or 0 */
};

static bool has_prefix(struct span key, struct span prefix)
{
    return key.length >= prefix.length && memcmp(key.bytes, prefix.bytes, prefix.length) == 0;
}

static bool consider_stored(void *arg, struct span key, struct span value)
{
    struct search *search = arg;
    if (!has_prefix(key, search->prefix) ||
        (search->own && compare_keys(&key, search->own, NULL) >= 0))
        return false;
    if (g_tree_lookup(search->overlay->entries, &key))
        return true;
    GString *found = g_string_truncate(search->overlay->found, 0);
    g_string_append_len(found, key.bytes, (gssize)key.length);
    g_string_append_len(found, value.bytes, (gssize)value.length);
    search->key_length = key.length;
    return false;
}

bool overlay_first(struct overlay *overlay, struct span from, size_t prefix_bytes, struct span *key,
                   struct span *value)
{
    struct search search = {overlay, .prefix = {from.bytes, prefix_bytes}};
    for (GTreeNode *node = g_tree_lower_bound(overlay->entries, &from); node && !search.own;
         node = g_tree_node_next(node)) {
        const struct entry *entry = g_tree_node_value(node);
        if (!has_prefix(entry->key, search.prefix))
            break;
        search.own = entry->is_deleted ? NULL : entry;
    }
    if (!search.own || compare_keys(search.own, &from, NULL) != 0)
        scan(overlay, from, consider_stored, &search);
    if (search.key_length) {
        const GString *found = overlay->found;
        *key = (struct span){found->str, search.key_length};
        *value = (struct span){found->str + key->length, found->len - key->length};
    } else if (search.own) {
        *key = search.own->key;
        *value = search.own->value;
    }
    return search.key_length || search.own;
}

static void drop_committed(struct overlay *overlay)
{
    uint64_t stamp = committed_stamp(overlay);
    for (struct entry *oldest; (oldest = g_queue_peek_head(&overlay->by_age));) {
        if (oldest->stamp > stamp)
            break;
        drop(overlay, oldest);
    }
}

static bool is_of_this_step(const struct overlay *overlay, const GList *link)
{
    return link && ((const struct entry *)link->data)->stamp == overlay->stamp;
}

void overlay_end_step(struct overlay *overlay, struct batch *writes)
{
    const GList *link = overlay->by_age.tail;
    if (!overlay->store || !is_of_this_step(overlay, link))
        return;
    while (is_of_this_step(overlay, link->prev))
        link = link->prev;
    for (; link; link = link->next) {
        const struct entry *entry = link->data;
        if (entry->is_deleted)
            batch_delete(writes, STORE_LEDGER, entry->key);
        else
            batch_put(writes, STORE_LEDGER, entry->key, entry->value);
    }
    struct key stamp;
    key_of_number(&stamp, overlay->stamp++);
    batch_put(writes, STORE_LEDGER, (struct span){STAMP_KEY, sizeof STAMP_KEY}, key_span(&stamp));
    drop_committed(overlay);
}

bool overlay_is_backed_up(struct overlay *overlay)
{
    if (!overlay->store || overlay->by_age.length < BACKLOG_ENTRIES)
        return false;
    drop_committed(overlay);
    return overlay->by_age.length >= BACKLOG_ENTRIES;
}

bool overlay_check(const struct overlay *overlay, struct error *err)
{
    if (overlay->has_failed)
        *err = overlay->fault;
    return !overlay->has_failed;
}
