#include "tools/simulator/dataset.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tools/simulator/inputs/zipf.h"
#include "tools/simulator/machines.h"

static char *file_name(const struct dataset *dataset, int64_t number)
{
    return g_strdup_printf("%s/%" PRId64, dataset->name, number);
}

static int compare_numbers(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* Of 5 files, 1 1 5 5 become 1 2 4 5. */
static void spread_out(int64_t *numbers, int64_t count, int64_t highest)
{
    qsort(numbers, (size_t)count, sizeof *numbers, compare_numbers);
    for (int64_t i = 1; i < count; i++)
        numbers[i] = MAX(numbers[i], numbers[i - 1] + 1);
    for (int64_t i = 0; i < count; i++)
        numbers[i] = MIN(numbers[i], highest - (count - 1 - i));
}

void dataset_draw(const struct dataset *dataset, int64_t count, double popularity, GRand *random,
                  struct classad *job)
{
    g_autofree int64_t *numbers = g_new(int64_t, count);
    for (int64_t i = 0; i < count; i++)
        numbers[i] = zipf_draw(random, dataset->file_count, popularity);
    spread_out(numbers, count, dataset->file_count);

    struct classad_context *context = classad_context_of(job);
    g_autoptr(GPtrArray) names =
        g_ptr_array_new_with_free_func((GDestroyNotify)classad_expr_release);
    for (int64_t i = 0; i < count; i++) {
        g_autofree char *name = file_name(dataset, numbers[i]);
        g_ptr_array_add(names, classad_expr_from_text(context, name));
    }
    struct classad_list list = {names->len, .exprs = (struct classad_expr **)names->pdata};
    OWNED(classad_expr) *files =
        classad_expr_from_value(context, (struct classad_value){CLASSAD_LIST, .list = &list});
    classad_set(job, DATA_FILES_ATTRIBUTE, files);
}

/* Shuffles only as much of the array as is dealt. */
static const char *deal(GPtrArray *hosts, guint index, GRand *random)
{
    int drawn = g_rand_int_range(random, (int)index, (int)hosts->len);
    char *host = hosts->pdata[drawn];
    hosts->pdata[drawn] = hosts->pdata[index];
    hosts->pdata[index] = host;
    return host;
}

void dataset_scatter(const struct dataset *dataset, const GArray *machines, uint32_t seed,
                     struct catalogue *catalogue)
{
    g_autoptr(GRand) random =
        g_rand_new_with_seed_array((uint32_t[]){seed, g_str_hash(dataset->name)}, 2);
    g_autoptr(GPtrArray) hosts = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < machines->len; i++)
        g_ptr_array_add(
            hosts,
            g_ascii_strdown(g_array_index(machines, struct machine_description, i).name, -1));
    for (int64_t number = 1; number <= dataset->file_count; number++) {
        g_autofree char *name = file_name(dataset, number);
        OWNED(data_file) *file = data_file_create(name);
        file->bytes = dataset->file_bytes;
        for (guint i = 0; i < MIN(dataset->replicas, hosts->len); i++)
            data_file_add_replica(file, deal(hosts, i, random), "", "feeder");
        catalogue_add(catalogue, file);
    }
}
