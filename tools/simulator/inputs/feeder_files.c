#include "tools/simulator/inputs/feeder_files.h"

#include <inttypes.h>

#include "common/config/text.h"
#include "tools/simulator/inputs/notation.h"

#define MAX_FILE_BYTES (INT64_C(1) << 40)

enum {
    DEFAULT_FILE_COUNT = 10000,
    DEFAULT_FILE_BYTES = 1 << 30,
    MAX_REPLICAS = 100,
    MAX_POPULARITY = 10,
    MAX_SLOWDOWN = 100,
    MAX_NAME_LENGTH = 200,
};

struct feeder_files feeder_files_default(struct origin at)
{
    return (struct feeder_files){
        .dataset = {NULL, DEFAULT_FILE_COUNT, DEFAULT_FILE_BYTES, .replicas = 1, .at = at},
        .slowdown = {1, 1, 1, 1},
    };
}

bool feeder_files_read_per_job(struct draft *draft, const char *text, struct error *err)
{
    return notation_integer(text, 0, DATA_FILE_LIMIT, &draft->row->files.per_job, err);
}

bool feeder_files_read_size(struct draft *draft, const char *text, struct error *err)
{
    bool is_bare = g_ascii_isdigit(strchr(text, '\0')[-1]);
    g_autofree char *with_unit = g_strconcat(text, is_bare ? "MB" : "", NULL);
    int64_t *bytes = &draft->row->files.dataset.file_bytes;
    return (text_size(with_unit, 1, bytes) && *bytes > 0 && *bytes <= MAX_FILE_BYTES) ||
           error_set(err, "\"%.80s\" is not a size such as 2GB, above 0 and up to 1TB", text);
}

bool feeder_files_read_total(struct draft *draft, const char *text, struct error *err)
{
    return notation_integer(text, 1, FEEDER_MAX_COPIES, &draft->row->files.dataset.file_count, err);
}

bool feeder_files_read_replicas(struct draft *draft, const char *text, struct error *err)
{
    return notation_integer(text, 1, MAX_REPLICAS, &draft->row->files.dataset.replicas, err);
}

bool feeder_files_read_dataset(struct draft *draft, const char *text, UNUSED struct error *err)
{
    draft->row->files.dataset.name = g_strdup(text);
    return true;
}

bool feeder_files_read_popularity(struct draft *draft, const char *text, struct error *err)
{
    return notation_real(text, 0, MAX_POPULARITY, &draft->row->files.popularity, err);
}

bool feeder_files_read_slowdown(struct draft *draft, const char *text, struct error *err)
{
    g_auto(GStrv) items = g_strsplit(text, ",", PLACE_COUNT + 1);
    if (g_strv_length(items) != PLACE_COUNT)
        return error_set(err, "give factors for the rack, the rack group and further: 1.1,1.3,2");
    double *factors = draft->row->files.slowdown + LOCALITY_RACK;
    for (int i = 0; i < PLACE_COUNT; i++)
        if (!notation_real(items[i], 1, MAX_SLOWDOWN, &factors[i], err))
            return false;
    return true;
}

struct library {
    GHashTable *datasets; /* by name */
    int64_t copies;
};

struct library *library_create(void)
{
    struct library *library = g_new0(struct library, 1);
    library->datasets = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    return library;
}

void library_destroy(struct library *library)
{
    if (library)
        g_hash_table_unref(library->datasets);
    g_free(library);
}

static bool check_same(const struct dataset *known, const struct dataset *dataset,
                       struct error *err)
{
    return (known->file_count == dataset->file_count && known->file_bytes == dataset->file_bytes &&
            known->replicas == dataset->replicas) ||
           error_set(err,
                     "line %d gives the dataset %.80s another total_files, file_size or replicas; "
                     "make them agree, or name another dataset",
                     known->at.line, known->name);
}

bool library_add(struct library *library, struct feeder_row *row, struct error *err)
{
    struct dataset *dataset = &row->files.dataset;
    if (row->files.per_job == 0)
        return true;
    if (!dataset->name)
        dataset->name = g_strdup(row->queue);
    if (strlen(dataset->name) > MAX_NAME_LENGTH)
        return error_set(err, "the dataset's name is longer than %d bytes", MAX_NAME_LENGTH);
    if (row->files.per_job > dataset->file_count)
        return error_set(err, "files: a job cannot read %" PRId64 " of %" PRId64 " total_files",
                         row->files.per_job, dataset->file_count);
    const struct dataset *known = g_hash_table_lookup(library->datasets, dataset->name);
    if (known)
        return check_same(known, dataset, err);
    g_hash_table_insert(library->datasets, dataset->name, g_memdup2(dataset, sizeof *dataset));
    library->copies += dataset->file_count * dataset->replicas;
    return library->copies <= FEEDER_MAX_COPIES ||
           error_set(err, "the rows' files have more than %d copies", FEEDER_MAX_COPIES);
}
