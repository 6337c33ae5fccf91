#include "classad/syntax/name_set.h"

#include <glib.h>

enum {
    FIRST_NAMES = 4,
    FEW_NAMES = 16,
};

static bool same_name(const void *a, const void *b)
{
    return classad_string_same_folded(a, b);
}

static bool has(const struct name_set *set, const struct classad_string *name)
{
    if (set->count > FEW_NAMES)
        return classad_registry_find(&set->index, name->folded_hash, same_name, name) != NULL;
    for (size_t i = 0; i < set->count; i++)
        if (set->names[i]->folded_hash == name->folded_hash && same_name(set->names[i], name))
            return true;
    return false;
}

void name_set_add(struct name_set *set, const struct classad_string *name)
{
    if (has(set, name))
        return;
    bool is_full = set->count >= FIRST_NAMES && (set->count & (set->count - 1)) == 0;
    if (is_full || !set->names)
        set->names =
            g_renew(const struct classad_string *, set->names, MAX(2 * set->count, FIRST_NAMES));
    set->names[set->count++] = name;
    for (size_t i = set->index.count; set->count > FEW_NAMES && i < set->count; i++)
        classad_registry_add(&set->index, set->names[i]->folded_hash, (void *)set->names[i]);
}

void name_set_finish(struct name_set *set)
{
    g_free(set->names);
    classad_registry_finish(&set->index);
}
