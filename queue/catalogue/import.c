#include "queue/catalogue/chores.h"
#include "queue/catalogue/replicas.h"

void import_stage(struct tables *tables, const struct import_message *part, uint64_t number)
{
    for (size_t i = 0; i < part->files->len; i++)
        tables_put_file(tables, staged_shelf(number), part->files->pdata[i]);
}

/* "n1" and "n1.example.org" have one place, under the longer name once that has been given. */
static void site(struct tables *tables, const struct siting *siting)
{
    struct shelf shelf = places_shelf(siting->level);
    g_autofree char *name = g_ascii_strdown(siting->name, -1);
    g_autofree char *placed = tables_placed_name(tables, siting->level, name);
    bool gains_domain = placed && strlen(placed) < strlen(name);
    if (placed && (gains_domain || !*siting->within))
        tables_delete(tables, shelf, placed);
    if (*siting->within)
        tables_put_text(tables, shelf, placed && !gains_domain ? placed : name, siting->within);
}

void import_switch_in(struct tables *tables, const struct import_message *last, uint64_t number,
                      struct progress *progress)
{
    for (size_t i = 0; i < last->sitings->len; i++)
        site(tables, &g_array_index(last->sitings, struct siting, i));
    *progress = (struct progress){progress->step, number, .replaces = last->replaces};
    g_strlcpy(progress->source, last->source, sizeof progress->source);
}

/* Some files in order, and the name that follows them. */
struct run {
    GPtrArray *files;
    size_t taken;
    char *next;
};

static void run_clear(struct run *run)
{
    g_ptr_array_unref(run->files);
    g_free(run->next);
}

#define AUTO_RUN __attribute__((cleanup(run_clear))) struct run

/* NULL comes after every name. */
static const char *earlier(const char *a, const char *b)
{
    return !a || (b && strcmp(b, a) < 0) ? b : a;
}

static const char *run_name(const struct run *run)
{
    if (run->taken == run->files->len)
        return run->next;
    return ((const struct data_file *)run->files->pdata[run->taken])->name;
}

static const struct data_file *run_take(struct run *run, const char *name)
{
    return g_strcmp0(run_name(run), name) == 0 ? run->files->pdata[run->taken++] : NULL;
}

/* A listing that replaces another concerns every file, and any other only those that it names. */
static GPtrArray *concerned_files(struct tables *tables, const struct progress *progress,
                                  const GPtrArray *listed, char **next)
{
    if (progress->replaces)
        return tables_files(tables, FILES_SHELF, progress->next, next);
    GPtrArray *files = data_file_array_create();
    for (size_t i = 0; i < listed->len; i++) {
        const char *name = ((const struct data_file *)listed->pdata[i])->name;
        if (tables_step_is_full(tables)) {
            *next = g_strdup(name);
            break;
        }
        struct data_file *file = tables_file(tables, FILES_SHELF, name);
        if (file)
            g_ptr_array_add(files, file);
    }
    return files;
}

bool import_merge_step(struct tables *tables, struct progress *progress,
                       struct catalogue_outcome *counts)
{
    struct shelf shelf = staged_shelf(progress->merging);
    AUTO_RUN staged = {0};
    AUTO_RUN stored = {0};
    staged.files = tables_files(tables, shelf, progress->next, &staged.next);
    stored.files = concerned_files(tables, progress, staged.files, &stored.next);

    const char *end = earlier(staged.next, stored.next), *name;
    while (g_strcmp0(name = earlier(run_name(&staged), run_name(&stored)), end) != 0) {
        const struct data_file *listed = run_take(&staged, name), *was = run_take(&stored, name);
        OWNED(data_file) *now =
            replicas_after_import(was, listed, progress->source, progress->replaces);
        tables_update(tables, was, now, counts);
        if (listed)
            tables_delete(tables, shelf, name);
    }
    if (end)
        g_strlcpy(progress->next, end, sizeof progress->next);
    else
        *progress = (struct progress){.step = progress->step};
    return !end;
}

void import_sweep_step(struct tables *tables, uint64_t number)
{
    g_autoptr(GPtrArray) names = tables_names(tables, staged_shelf(number), "", STEP_NAMES);
    for (size_t i = 0; i < names->len; i++)
        tables_delete(tables, staged_shelf(number), names->pdata[i]);
}

/* A step may be committed between any two reads. If the last finds the file still unmerged, then it
 * was so for the first two as well. */
struct data_file *import_look_through(struct tables *tables, uint64_t number, const char *name)
{
    OWNED(data_file) *listed = tables_file(tables, staged_shelf(number), name);
    OWNED(data_file) *known = tables_file(tables, FILES_SHELF, name);
    struct progress progress = tables_progress(tables);
    if (progress.merging != number || strcmp(name, progress.next) < 0)
        return tables_file(tables, FILES_SHELF, name);
    if (!known && !listed)
        return NULL;
    return replicas_after_import(known, listed, progress.source, progress.replaces);
}
