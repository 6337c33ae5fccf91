/* orders.c: what a job's pilot is told, in attributes of the job.
 *
 * The value of the placeholder ${X} is the attribute Task_X. The pilot fills them in, after the
 * arguments have been split, so no file's name is ever read as anything but a name. */
#include <math.h>

#include "negotiator/core/tasks/inside.h"

enum {
    FILES_PER_REGISTRATION = 1000,
    STRAYS_PER_CLOSING = 5000,
};

static void set_names(struct classad *job, const char *attribute, const GPtrArray *names)
{
    ad_set_strings(job, attribute, (char **)names->pdata, names->len);
}

static GPtrArray *names_create(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

char *orders_path_of(const struct task *task, const char *name, const char *machine)
{
    const struct catalogue *catalogue = task->tasks->catalogue;
    const struct task_spec *spec = task->is.spec;
    bool may_be_listed = task->is.progress.has_replicas || spec->secondary_count > 0;
    OWNED(data_file) *file = catalogue && may_be_listed ? catalogue_find(catalogue, name) : NULL;
    const char *elsewhere = NULL;
    for (guint i = 0; file && i < file->replicas->len; i++) {
        const struct replica *replica = data_file_replica(file, i);
        if (*replica->path && is_same_host(replica->machine, machine))
            return g_strdup(replica->path);
        if (*replica->path && !elsewhere)
            elsewhere = replica->path;
    }
    if (spec->input_prefix)
        return g_strconcat(spec->input_prefix, name, NULL);
    return g_strdup(elsewhere && *name != '/' ? elsewhere : name);
}

static GArray *files_of(const struct task *task, const GArray *runs)
{
    GArray *files = g_array_new(false, false, sizeof(struct input_file));
    for (guint i = 0; i < runs->len; i++) {
        struct run run = g_array_index(runs, struct run, i);
        struct input_file file;
        for (int64_t unit = run.first;
             unit < run_end(run) && inputs_file_at(&task->is.ledger, MAIN_INPUT, unit, &file);
             unit = run_end(file.units))
            g_array_append_val(files, file);
    }
    return files;
}

static void name_data(const GArray *files, struct classad *job)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < files->len; i++)
        g_ptr_array_add(names, g_array_index(files, struct input_file, i).name);
    set_names(job, DATA_FILES_ATTRIBUTE, names);
}

void orders_name_data(const struct task *task, const GArray *runs, struct classad *job)
{
    g_autoptr(GArray) files = files_of(task, runs);
    name_data(files, job);
}

/* Secondaries */

struct pick {
    const struct task *task;
    int input;
    const char *machine;
    int64_t next; /* those before it have been picked */
    GPtrArray *paths;
};

/* A secondary that runs short begins again. */
static void pick_files(struct pick *pick, int64_t from, int64_t to)
{
    int64_t all = pick->task->is.progress.secondary_files[pick->input - 1];
    struct input_file file;
    for (pick->next = MAX(pick->next, from);
         pick->next < to && pick->paths->len < MIN(all, DATA_FILE_LIMIT); pick->next++)
        if (inputs_file_at(&pick->task->is.ledger, pick->input, pick->next % all, &file))
            g_ptr_array_add(pick->paths, orders_path_of(pick->task, file.name, pick->machine));
}

static void give_secondary(const struct hand *hand, int index, const GArray *files,
                           const char *machine, struct classad *job)
{
    const struct secondary *secondary = &hand->task->is.spec->secondaries[index];
    g_autoptr(GPtrArray) paths = names_create();
    struct pick pick = {hand->task, index + 1, machine, .paths = paths};
    if (secondary->files_per_job)
        pick_files(&pick, (hand->is.serial - 1) * secondary->files_per_job,
                   hand->is.serial * secondary->files_per_job);
    else if (secondary->ratio == 0)
        pick_files(&pick, 0, INT64_MAX);
    for (guint i = 0; secondary->ratio > 0 && i < files->len; i++) {
        double ordinal = (double)g_array_index(files, struct input_file, i).ordinal;
        pick_files(&pick, (int64_t)(ordinal * secondary->ratio),
                   (int64_t)ceil((ordinal + 1) * secondary->ratio));
    }
    g_autofree char *attribute = g_strconcat("Task_", secondary->placeholder, NULL);
    set_names(job, attribute, paths);
}

/* Each role */

static void give_files(const struct hand *hand, const GArray *files, const char *machine,
                       struct classad *job)
{
    const struct task *task = hand->task;
    int64_t first = g_array_index(hand->holding.runs, struct run, 0).first;
    g_autoptr(GPtrArray) paths = names_create();
    for (guint i = 0; i < files->len && !task->is.spec->has_no_input; i++)
        g_ptr_array_add(
            paths, orders_path_of(task, g_array_index(files, struct input_file, i).name, machine));
    set_names(job, "Task_IN", paths);
    if (task->is.progress.has_replicas)
        name_data(files, job);
    bool by_event = task->is.spec->by_event;
    classad_set_integer(job, "Task_SKIPEVENTS",
                        first - g_array_index(files, struct input_file, 0).units.first);
    classad_set_integer(job, "Task_MAXEVENTS", by_event ? holding_units(&hand->holding) : -1);
    classad_set_integer(job, "Task_FIRSTEVENT", by_event ? first + 1 : 1);
    classad_set_integer(job, "Task_RNDMSEED", first + 1);
}

static void give_input(const struct hand *hand, const char *machine, struct classad *job)
{
    g_autoptr(GArray) files = files_of(hand->task, hand->holding.runs);
    if (files->len > 0)
        give_files(hand, files, machine, job);
    for (int i = 0; i < hand->task->is.spec->secondary_count; i++)
        give_secondary(hand, i, files, machine, job);
}

static void give_pieces(const struct hand *hand, struct classad *job)
{
    struct task_shelf shelf =
        ledger_shelf(&hand->task->is.ledger, SHELF_PIECES, hand->holding.holder);
    GPtrArray *streams[STREAM_LIMIT] = {0};
    AUTO_PRODUCT piece = {.number = -1};
    while (products_first(shelf, piece.number + 1, &piece)) {
        for (guint i = 0; i < piece.outputs->len; i++) {
            const struct task_output *output = &g_array_index(piece.outputs, struct task_output, i);
            if (!streams[output->stream])
                streams[output->stream] = names_create();
            g_ptr_array_add(streams[output->stream], g_strdup(output->name));
        }
    }
    for (int i = 0; i < STREAM_LIMIT; i++) {
        g_autoptr(GPtrArray) names = streams[i];
        g_autofree char *attribute = g_strdup_printf("TaskPieces%d", i);
        if (names)
            set_names(job, attribute, names);
    }
}

static void give_registration(struct hand *hand, struct classad *job)
{
    const struct task *task = hand->task;
    g_autoptr(GPtrArray) lines = names_create();
    AUTO_PRODUCT product = {0};
    hand->is.to = task->is.progress.registered;
    while (lines->len < FILES_PER_REGISTRATION &&
           products_first(task_shelf(task, SHELF_OUTPUTS), hand->is.to, &product)) {
        for (guint i = 0; i < product.outputs->len; i++) {
            const struct task_output *output =
                &g_array_index(product.outputs, struct task_output, i);
            int64_t events = task->is.progress.counts_events ? product.events : DATA_UNKNOWN;
            g_ptr_array_add(lines, g_strdup_printf("%" PRId64 " %" PRId64 " %s", output->bytes,
                                                   events, output->name));
        }
        hand->is.to = product.number + 1;
    }
    if (lines->len < FILES_PER_REGISTRATION)
        hand->is.to = task->is.progress.next_output;
    set_names(job, "TaskFiles", lines);
    hand->is.retracted_to = 0;
    g_autoptr(GPtrArray) retracted = names_from(task_shelf(task, SHELF_RETRACTED),
                                                &hand->is.retracted_to, FILES_PER_REGISTRATION);
    set_names(job, "TaskRemovedFiles", retracted);
}

static void give_hook(const struct task *task, const char *point, struct classad *job)
{
    const char *program = closing_hook(task, point);
    if (program)
        classad_set_string(job, "TaskHook", program);
}

static void give_closing(struct hand *hand, struct classad *job)
{
    const struct task *task = hand->task;
    hand->is.to = 0;
    g_autoptr(GPtrArray) strays =
        names_from(task_shelf(task, SHELF_STRAYS), &hand->is.to, STRAYS_PER_CLOSING);
    set_names(job, "TaskFiles", strays);
    classad_set_integer(job, "TaskOutputFiles", task->is.progress.output_files);
    classad_set_integer(job, "TaskOutputBytes", task->is.progress.output_bytes);
    if (!shelf_first(task_shelf(task, SHELF_STRAYS), hand->is.to, &(struct row){0}))
        give_hook(task, "FREEZE", job);
}

static void number_streams(const struct hand *hand, struct classad *job)
{
    static const char *const streams[] = {"Out", "Err"};
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++) {
        const char *pattern = classad_string_of(hand->task->is.job, streams[i], "");
        if (!strstr(pattern, "${SN}"))
            continue;
        g_autoptr(GString) path = g_string_new(pattern);
        g_autofree char *serial = g_strdup_printf("%06" PRId64, hand->is.serial);
        g_string_replace(path, "${SN}", serial, 0);
        classad_set_string(job, streams[i], path->str);
    }
}

void orders_give(struct hand *hand, struct classad *job, const struct placement *placement)
{
    g_autofree char *machine =
        g_ascii_strdown(classad_string_of(placement->slot->ad, "Machine", ""), -1);
    classad_set_integer(job, "TaskSerial", hand->is.serial);
    classad_set_integer(job, "TaskEvents", hand->is.events);
    classad_set_integer(job, "Task_CORES", placement->portion.amount[RESOURCE_CPUS]);
    number_streams(hand, job);
    if (role_takes_units(hand->is.role)) {
        give_input(hand, machine, job);
    } else if (hand->is.role == AS_MERGE) {
        give_pieces(hand, job);
    } else if (hand->is.role == AS_REGISTER) {
        give_registration(hand, job);
        give_hook(hand->task, "REGISTER", job);
    } else {
        give_closing(hand, job);
    }
}

void orders_trim(struct classad *job)
{
    if (classad_get(job, "TaskFiles"))
        classad_remove(job, "TaskFiles");
    if (classad_get(job, "TaskRemovedFiles"))
        classad_remove(job, "TaskRemovedFiles");
    for (int i = 0; i < STREAM_LIMIT && task_role_of(job) == AS_MERGE; i++) {
        g_autofree char *attribute = g_strdup_printf("TaskPieces%d", i);
        if (classad_get(job, attribute))
            classad_remove(job, attribute);
    }
}
