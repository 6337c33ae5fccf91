#include "queue/catalogue/sorter.h"

#include <stdio.h>
#include <unistd.h>

#include "common/heap.h"
#include "queue/catalogue/tables.h"

/* As it lies in memory and on disk: no other process reads it. */
struct record {
    struct origin at;
    uint32_t size; /* of it all, and a multiple of its alignment */
    uint32_t packed_length;
    char name[]; /* and then the packed file */
};

struct run {
    FILE *stream;
    struct record *record; /* the least that has not been handed out */
    size_t number;
    uint32_t place;
};

struct sorter {
    size_t memory_bytes;
    GString *records;
    GArray *offsets; /* size_t, into `records` */
    size_t handed_out;
    bool is_closed;
    GPtrArray *runs;
    struct heap merge; /* the runs that have a record left */
};

static bool run_before(const void *left, const void *right)
{
    const struct run *a = left, *b = right;
    int order = strcmp(a->record->name, b->record->name);
    return order ? order < 0 : a->number < b->number;
}

static const struct heap_order run_order = {run_before, offsetof(struct run, place)};

static void run_destroy(void *doomed)
{
    struct run *run = doomed;
    fclose(run->stream);
    g_free(run->record);
    g_free(run);
}

struct sorter *sorter_create(size_t memory_bytes)
{
    struct sorter *sorter = g_new(struct sorter, 1);
    *sorter = (struct sorter){
        .memory_bytes = memory_bytes,
        .records = g_string_new(NULL),
        .offsets = g_array_new(false, false, sizeof(size_t)),
        .runs = g_ptr_array_new_with_free_func(run_destroy),
        .merge.order = &run_order,
    };
    return sorter;
}

void sorter_destroy(struct sorter *sorter)
{
    if (!sorter)
        return;
    while (heap_first(&sorter->merge))
        heap_remove(&sorter->merge, heap_first(&sorter->merge));
    g_ptr_array_unref(sorter->runs);
    g_array_unref(sorter->offsets);
    g_string_free(sorter->records, true);
    g_free(sorter);
}

static struct record *record_at(const struct sorter *sorter, size_t offset)
{
    return (struct record *)(sorter->records->str + offset);
}

static const struct record *nth_record(const struct sorter *sorter, size_t index)
{
    return record_at(sorter, g_array_index(sorter->offsets, size_t, index));
}

static int compare_offsets(const void *a, const void *b, void *sorter)
{
    return strcmp(record_at(sorter, *(const size_t *)a)->name,
                  record_at(sorter, *(const size_t *)b)->name);
}

static bool disk_fault(struct error *err)
{
    return error_errno(err, "cannot sort the rows in %s, which TMPDIR can change", g_get_tmp_dir());
}

static FILE *nameless_file(void)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "croft-sort-XXXXXX", NULL);
    int fd = g_mkstemp(path);
    return fd >= 0 && unlink(path) == 0 ? fdopen(fd, "w+") : NULL;
}

static bool spill(struct sorter *sorter, struct error *err)
{
    struct run run = {.stream = nameless_file(), .number = sorter->runs->len};
    if (!run.stream)
        return disk_fault(err);
    g_ptr_array_add(sorter->runs, g_memdup2(&run, sizeof run));
    g_array_sort_with_data(sorter->offsets, compare_offsets, sorter);
    for (size_t i = 0; i < sorter->offsets->len; i++)
        if (fwrite(nth_record(sorter, i), nth_record(sorter, i)->size, 1, run.stream) != 1)
            return disk_fault(err);
    g_array_set_size(sorter->offsets, 0);
    g_string_truncate(sorter->records, 0);
    return fseek(run.stream, 0, SEEK_SET) == 0 || disk_fault(err);
}

bool sorter_add(struct sorter *sorter, struct sorted_row row, struct error *err)
{
    if (sorter->records->len >= sorter->memory_bytes && !spill(sorter, err))
        return false;
    GString *out = sorter->records;
    size_t start = out->len;
    g_array_append_val(sorter->offsets, start);
    g_string_set_size(out, start + sizeof(struct record));
    g_string_append_len(out, row.file->name, (gssize)strlen(row.file->name) + 1);
    size_t packed_start = out->len;
    data_file_pack(row.file, out);
    size_t packed_length = out->len - packed_start;
    while (out->len % _Alignof(struct record))
        g_string_append_c(out, '\0');
    *record_at(sorter, start) = (struct record){row.at, out->len - start, packed_length};
    return true;
}

/* Puts the run's next record, if it has one, among those to be merged. */
static bool read_on(struct sorter *sorter, struct run *run, struct error *err)
{
    struct record head;
    if (fread(&head, sizeof head, 1, run->stream) != 1)
        return !ferror(run->stream) || disk_fault(err);
    run->record = g_realloc(run->record, head.size);
    *run->record = head;
    if (fread(run->record->name, head.size - sizeof head, 1, run->stream) != 1)
        return disk_fault(err);
    heap_add(&sorter->merge, run);
    return true;
}

static bool close_input(struct sorter *sorter, struct error *err)
{
    sorter->is_closed = true;
    if (sorter->runs->len == 0) {
        g_array_sort_with_data(sorter->offsets, compare_offsets, sorter);
        return true;
    }
    bool sound = spill(sorter, err);
    for (size_t i = 0; sound && i < sorter->runs->len; i++)
        sound = read_on(sorter, sorter->runs->pdata[i], err);
    return sound;
}

static struct sorted_row row_of(const struct record *record)
{
    struct span packed = {record->name + strlen(record->name) + 1, record->packed_length};
    return (struct sorted_row){data_file_unpack(record->name, packed), record->at};
}

bool sorter_next(struct sorter *sorter, struct sorted_row *row, struct error *err)
{
    *row = (struct sorted_row){0};
    if (!sorter->is_closed && !close_input(sorter, err))
        return false;
    if (sorter->handed_out < sorter->offsets->len)
        *row = row_of(nth_record(sorter, sorter->handed_out++));
    struct run *least = heap_first(&sorter->merge);
    if (!least)
        return true;
    *row = row_of(least->record);
    heap_remove(&sorter->merge, least);
    return read_on(sorter, least, err);
}
