#include "queue/catalogue/chores.h"
#include "queue/catalogue/replicas.h"

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct harvested_file *)a)->name,
                  ((const struct harvested_file *)b)->name);
}

static void take_news(struct tables *tables, struct chore *chore, const struct harvested_file *news)
{
    OWNED(data_file) *was = tables_file(tables, FILES_SHELF, news->name);
    OWNED(data_file) *now = was ? data_file_copy(was) : data_file_create(news->name);
    if (news->path) {
        now->bytes = news->bytes;
        replicas_harvest(now, chore->machine, news->path);
    } else {
        replicas_vanish(now, chore->machine);
    }
    tables_update(tables, was, now, &chore->outcome);

    /* A startd that only repeats itself costs no write. */
    struct shelf shelf = harvest_shelf(chore->machine);
    g_autofree char *entry = tables_text(tables, shelf, news->name);
    if (news->path && !entry)
        tables_put_text(tables, shelf, news->name, "");
    if (!news->path && entry)
        tables_delete(tables, shelf, news->name);
}

/* The sort is stable, so the last of those with one name is the latest. */
static bool take_some_news(struct tables *tables, struct chore *chore)
{
    GArray *files = chore->message.harvest.files;
    if (chore->taken == 0)
        g_array_sort(files, compare_names);
    while (chore->taken < files->len && !tables_step_is_full(tables)) {
        const struct harvested_file *news =
            &g_array_index(files, struct harvested_file, chore->taken++);
        if (chore->taken == files->len || compare_names(news, news + 1) != 0)
            take_news(tables, chore, news);
    }
    return chore->taken == files->len;
}

static bool drop_unmentioned(struct tables *tables, struct chore *chore)
{
    const struct harvest_message *harvest = &chore->message.harvest;
    g_autoptr(GPtrArray) names =
        tables_names(tables, harvest_shelf(chore->machine), chore->next, STEP_NAMES + 1);
    for (size_t i = 0; i < names->len; i++) {
        struct harvested_file vanished = {.name = names->pdata[i]};
        if (harvest->before && *harvest->before && strcmp(vanished.name, harvest->before) >= 0)
            break;
        if (i == STEP_NAMES || tables_step_is_full(tables)) {
            g_free(chore->next);
            chore->next = g_strdup(vanished.name);
            return false;
        }
        if (!g_array_binary_search(harvest->files, &vanished, compare_names, NULL))
            take_news(tables, chore, &vanished);
    }
    return true;
}

bool harvest_step(struct tables *tables, struct chore *chore)
{
    const struct harvest_message *harvest = &chore->message.harvest;
    if (chore->next)
        return drop_unmentioned(tables, chore);
    if (!take_some_news(tables, chore))
        return false;
    chore->next = g_strdup(harvest->from ? harvest->from : "");
    return !harvest->complete;
}
