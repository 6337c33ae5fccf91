#include "queue/catalogue/chores.h"
#include "queue/catalogue/replicas.h"

static void unlist(struct tables *tables, struct chore *chore, const struct data_file *was)
{
    const char *machine = chore->message.unlist.machine;
    for (size_t i = 0; i < was->replicas->len; i++) {
        const struct replica *replica = data_file_replica(was, i);
        if (replica_is_harvested(replica) && (!*machine || is_same_host(replica->machine, machine)))
            tables_delete(tables, harvest_shelf(replica->machine), was->name);
    }
    OWNED(data_file) *now = *machine ? data_file_copy(was) : NULL;
    if (now)
        replicas_unlist(now, machine);
    tables_update(tables, was, now, &chore->outcome);
}

/* A step's worth from `first` on. Returns where it stopped. */
static size_t unlist_named(struct tables *tables, struct chore *chore, const GPtrArray *names,
                           size_t first)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    size_t i = first, end = MIN(names->len, first + STEP_NAMES);
    for (; i < end && !tables_step_is_full(tables); i++) {
        OWNED(data_file) *file = tables_file(tables, FILES_SHELF, names->pdata[i]);
        if (file && g_hash_table_add(seen, names->pdata[i]))
            unlist(tables, chore, file);
    }
    return i;
}

bool unlist_step(struct tables *tables, struct chore *chore)
{
    const struct unlist_message *wanted = &chore->message.unlist;
    if (wanted->names->len > 0) {
        chore->taken = unlist_named(tables, chore, wanted->names, chore->taken);
        return chore->taken == wanted->names->len;
    }
    g_autofree char *from = chore->next ? g_steal_pointer(&chore->next) : g_strdup("");
    if (*wanted->dataset) {
        g_autoptr(GPtrArray) names =
            tables_names(tables, members_shelf(wanted->dataset), from, STEP_NAMES + 1);
        size_t done = unlist_named(tables, chore, names, 0);
        if (done < names->len)
            chore->next = g_ptr_array_steal_index(names, done);
    } else if (*wanted->machine) {
        /* An index by machine would have every step of an import write to thousands of pages. */
        g_autoptr(GPtrArray) files = tables_files(tables, FILES_SHELF, from, &chore->next);
        for (size_t i = 0; i < files->len; i++)
            unlist(tables, chore, files->pdata[i]);
    }
    return !chore->next;
}
