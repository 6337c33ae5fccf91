#include "startd/pilot/yield.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/data_file.h"
#include "common/disk.h"
#include "startd/pilot/files.h"

/* A file that is to leave the scratch directory. */
struct departure {
    char *path;
    char *name;
    int32_t stream;
};

static void departure_clear(void *doomed)
{
    struct departure *departure = doomed;
    g_free(departure->path);
    g_free(departure->name);
}

static GArray *departures_create(void)
{
    GArray *departures = g_array_new(false, false, sizeof(struct departure));
    g_array_set_clear_func(departures, departure_clear);
    return departures;
}

static char *final_name(const struct order *order, const char *pattern, const char *path)
{
    g_autofree char *base = g_path_get_basename(path);
    const char *last_part = strrchr(pattern, '/');
    if (strstr(last_part ? last_part : pattern, "${SN}"))
        return g_steal_pointer(&base);
    return g_strdup_printf("%s.%06" PRId64 ".%s", order->task, order->serial, base);
}

static char *piece_name(const struct order *order, int64_t number, const char *path)
{
    g_autofree char *base = g_path_get_basename(path);
    return g_strdup_printf("%" PRId64 "/%" PRId64 ".%s", order->serial, number, base);
}

static char *list_path(const struct order *order)
{
    g_autofree char *name = task_list_name(order->task, order->serial);
    return g_build_filename(order->directory, name, NULL);
}

/* Should the job be lost before its result is accepted, the closing job deletes what this lists. */
static bool write_list(const struct order *order, const GArray *departures, struct error *err)
{
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < departures->len; i++) {
        char *name = g_array_index(departures, struct departure, i).name;
        g_autofree char *path = g_build_filename(order->directory, name, NULL);
        if (access(path, F_OK) == 0 || !g_hash_table_add(seen, name))
            return error_set(err, "there is an output %s already", path);
        g_string_append_c(g_string_append(names, name), '\0');
    }
    g_autofree char *path = list_path(order);
    g_autoptr(GError) failure = NULL;
    g_mkdir_with_parents(order->directory, 0777);
    return g_file_set_contents_full(path, names->str, (gssize)names->len, 0, 0666, &failure) ||
           error_set(err, "%s", failure->message);
}

static bool move_out(const char *directory, struct departure departure, GArray *outputs,
                     struct error *err)
{
    g_autofree char *to = g_build_filename(directory, departure.name, NULL);
    struct task_output output = {.stream = departure.stream};
    if (!data_check_length("an output's path", to, DATA_NAME_LIMIT_BYTES, err) ||
        !files_move(departure.path, to, &output.bytes, err))
        return false;
    output.name = g_strdup(departure.name);
    g_array_append_val(outputs, output);
    return true;
}

static bool depart(const struct order *order, const GArray *departures, bool are_pieces,
                   GArray *outputs, struct error *err)
{
    const char *directory = are_pieces ? order->pieces_directory : order->directory;
    if (departures->len == 0)
        return true;
    if (departures->len > OUTPUTS_LIMIT)
        return error_set(err, "it made more than %d outputs", OUTPUTS_LIMIT);
    if (!are_pieces && !write_list(order, departures, err))
        return false;
    for (guint i = 0; i < departures->len; i++)
        if (!move_out(directory, g_array_index(departures, struct departure, i), outputs, err))
            return false;
    return are_pieces || disk_sync_directory(directory, err);
}

static bool is_taken(const GArray *departures, const char *path)
{
    for (guint i = 0; i < departures->len && i <= OUTPUTS_LIMIT; i++)
        if (g_str_equal(g_array_index(departures, struct departure, i).path, path))
            return true;
    return false;
}

static bool is_stream(const char *path)
{
    return g_str_equal(path, PAYLOAD_OUTPUT) || g_str_equal(path, PAYLOAD_ERROR);
}

bool yield_job(const struct order *order, GArray *outputs, struct error *err)
{
    g_autoptr(GArray) departures = departures_create();
    for (int32_t stream = 0; order->outputs[stream]; stream++) {
        g_autofree char *pattern = order_numbered(order, order->outputs[stream]);
        g_autoptr(GPtrArray) paths = files_matching(pattern);
        if (paths->len == 0 && !files_is_pattern(pattern))
            return error_set(err, "it made no %s", pattern);
        for (guint i = 0; i < paths->len; i++) {
            const char *path = paths->pdata[i];
            if (is_taken(departures, path) || (is_stream(path) && files_is_pattern(pattern)))
                continue;
            struct departure departure = {g_strdup(path),
                                          order->merges
                                              ? piece_name(order, departures->len, path)
                                              : final_name(order, order->outputs[stream], path),
                                          stream};
            g_array_append_val(departures, departure);
        }
    }
    return depart(order, departures, order->merges, outputs, err);
}

bool yield_range(const struct order *order, int64_t first, const char *path, GArray *outputs,
                 struct error *err)
{
    g_autofree char *name = piece_name(order, first, path);
    return move_out(order->pieces_directory, (struct departure){(char *)path, name, 0}, outputs,
                    err);
}

/* Merging */

static char **pieces_of(const struct order *order, int stream)
{
    g_autofree char *attribute = g_strdup_printf("TaskPieces%d", stream);
    char **pieces = ad_strings(order->ad, attribute);
    for (char **piece = pieces; *piece; piece++) {
        g_autofree char *name = *piece;
        *piece = g_build_filename(order->pieces_directory, name, NULL);
    }
    return pieces;
}

static const char *pattern_of(const struct order *order, int stream)
{
    return (guint)stream < g_strv_length(order->outputs) ? order->outputs[stream] : "events";
}

/* Beside the pieces, so that it needs no scratch space and no second copy. */
static char *merged_path(const struct order *order, int stream)
{
    g_autofree char *pattern = order_numbered(order, pattern_of(order, stream));
    g_autofree char *base = g_path_get_basename(pattern);
    g_autoptr(GString) name = g_string_new(g_strdelimit(base, "?[]", '_'));
    g_string_replace(name, "*", "merged", 0);
    return g_strdup_printf("%s/%" PRId64 "/%d/%s", order->pieces_directory, order->serial, stream,
                           name->str);
}

bool yield_prepare_merge(struct order *order, struct error *err)
{
    for (int stream = 0; stream < MAX((int)g_strv_length(order->outputs), 1); stream++) {
        g_auto(GStrv) pieces = pieces_of(order, stream);
        g_autofree char *merged = merged_path(order, stream);
        g_autofree char *parent = g_path_get_dirname(merged);
        g_autofree char *inputs = g_strdup_printf("Task_TRN_OUTPUT%d", stream);
        g_autofree char *output = g_strdup_printf("Task_OUTPUT%d", stream);
        ad_set_strings(order->ad, inputs, pieces, g_strv_length(pieces));
        classad_set_string(order->ad, output, merged);
        if (g_mkdir_with_parents(parent, 0777) != 0)
            return error_errno(err, "cannot make %s", parent);
        if (*pieces && !order->has_payload && !files_concatenate(pieces, merged, err))
            return false;
    }
    return true;
}

bool yield_merge(const struct order *order, GArray *outputs, struct error *err)
{
    g_autoptr(GArray) departures = departures_create();
    for (int32_t stream = 0; stream < STREAM_LIMIT; stream++) {
        g_auto(GStrv) pieces = pieces_of(order, stream);
        if (!*pieces)
            continue;
        char *path = merged_path(order, stream);
        struct departure departure = {path, final_name(order, pattern_of(order, stream), path),
                                      stream};
        g_array_append_val(departures, departure);
    }
    return depart(order, departures, false, outputs, err);
}

void yield_tidy(const struct order *order)
{
    g_autofree char *list = list_path(order);
    unlink(list);
    for (int stream = 0; order->role == AS_MERGE && stream < STREAM_LIMIT; stream++) {
        g_auto(GStrv) pieces = pieces_of(order, stream);
        for (char **piece = pieces; *piece; piece++)
            unlink(*piece);
    }
}

/* Logs */

static void copy_logs(const struct order *order, const char *pattern, bool even_if_empty)
{
    g_autofree char *numbered = order_numbered(order, pattern);
    g_autoptr(GPtrArray) paths = files_matching(numbered);
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        g_autofree char *to = g_strdup_printf("%s/logs/%s.%06" PRId64 "/%s", order->directory,
                                              order->task, order->serial, path);
        struct error err;
        if ((even_if_empty || files_size_kib(path) > 0) && !files_copy(path, to, &err))
            error_report(&err);
    }
}

void yield_logs(const struct order *order, bool has_failed)
{
    g_auto(GStrv) patterns = ad_strings(order->ad, "TaskLogs");
    for (char **pattern = patterns; order->has_payload && *pattern; pattern++)
        copy_logs(order, *pattern, true);
    if (!has_failed)
        return;
    copy_logs(order, PAYLOAD_OUTPUT, false);
    copy_logs(order, PAYLOAD_ERROR, false);
}
