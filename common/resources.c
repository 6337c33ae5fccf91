#include "common/resources.h"

enum {
    NAME_LIMIT = 64
};

static int append_kind(struct resource_kinds *kinds, const char *name)
{
    kinds->kind[kinds->count] = (struct resource_kind){
        .name = g_strdup(name),
        .total_slot = g_strconcat("TotalSlot", name, NULL),
        .consumption = g_strconcat("Consumption", name, NULL),
        .request = g_strconcat("Request", name, NULL),
        .provisioned = g_strconcat(name, "Provisioned", NULL),
    };
    return kinds->count++;
}

struct resource_kinds *resource_kinds_create(void)
{
    struct resource_kinds *kinds = g_new0(struct resource_kinds, 1);
    append_kind(kinds, "Cpus");
    append_kind(kinds, "Memory");
    append_kind(kinds, "Disk");
    append_kind(kinds, "GPUs");
    return kinds;
}

void resource_kinds_destroy(struct resource_kinds *kinds)
{
    for (int i = 0; kinds && i < kinds->count; i++) {
        struct resource_kind *kind = &kinds->kind[i];
        g_free(kind->name);
        g_free(kind->total_slot);
        g_free(kind->consumption);
        g_free(kind->request);
        g_free(kind->provisioned);
    }
    g_free(kinds);
}

int resource_kinds_find(const struct resource_kinds *kinds, const char *name)
{
    for (int i = 0; i < kinds->count; i++)
        if (g_ascii_strcasecmp(kinds->kind[i].name, name) == 0)
            return i;
    return -1;
}

static bool is_usable_name(const char *name)
{
    size_t length = strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_");
    return g_ascii_isalpha(*name) && !name[length] && length <= NAME_LIMIT;
}

int resource_kinds_add(struct resource_kinds *kinds, const char *name, struct error *err)
{
    int known = resource_kinds_find(kinds, name);
    if (known >= 0)
        return known;
    if (!is_usable_name(name))
        error_set(err, "\"%.80s\" cannot name a resource: use a letter, then letters, digits or _",
                  name);
    else if (kinds->count == RESOURCE_KIND_LIMIT)
        error_set(err, "%s is one kind of resource too many: the limit is %d", name,
                  RESOURCE_KIND_LIMIT);
    else
        return append_kind(kinds, name);
    return -1;
}

void resources_add(struct resources *sum, const struct resources *more)
{
    for (int i = 0; i < RESOURCE_KIND_LIMIT; i++)
        sum->amount[i] += more->amount[i];
}

void resources_subtract(struct resources *sum, const struct resources *less)
{
    for (int i = 0; i < RESOURCE_KIND_LIMIT; i++)
        sum->amount[i] -= less->amount[i];
}

struct resources resources_least(const struct resources *a, const struct resources *b)
{
    struct resources least;
    for (int i = 0; i < RESOURCE_KIND_LIMIT; i++)
        least.amount[i] = MIN(a->amount[i], b->amount[i]);
    return least;
}

struct resources resources_beyond(const struct resources *some, const struct resources *other)
{
    struct resources excess;
    for (int i = 0; i < RESOURCE_KIND_LIMIT; i++)
        excess.amount[i] = MAX(some->amount[i] - other->amount[i], 0);
    return excess;
}

bool resources_help(const struct resources *some, const struct resources *want,
                    const struct resources *room)
{
    for (int i = 0; i < RESOURCE_KIND_LIMIT; i++)
        if (some->amount[i] > 0 && want->amount[i] > room->amount[i])
            return true;
    return false;
}

int resources_shortfall(const struct resources *want, const struct resources *room)
{
    for (int i = 0; i < RESOURCE_KIND_LIMIT; i++)
        if (want->amount[i] > room->amount[i])
            return i;
    return -1;
}
