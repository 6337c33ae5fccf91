#include "common/needs.h"

static void need_clear(void *need)
{
    g_clear_pointer(&((struct need *)need)->homes, g_array_unref);
}

struct needs needs_create(void)
{
    struct needs needs = {
        .needs = g_array_new(false, true, sizeof(struct need)),
        .sites = g_array_new(false, false, sizeof(struct site)),
        .tenants = g_array_new(false, false, sizeof(struct tenant)),
    };
    g_array_set_clear_func(needs.needs, need_clear);
    return needs;
}

void needs_clear(struct needs *needs)
{
    g_clear_pointer(&needs->needs, g_array_unref);
    g_clear_pointer(&needs->sites, g_array_unref);
    g_clear_pointer(&needs->tenants, g_array_unref);
}
