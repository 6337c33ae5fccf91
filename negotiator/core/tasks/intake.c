/* intake.c: a task's submission, and the numbering of its input.
 *
 * Files come from the submitter, from the catalogue or from another task. The last two are read
 * here after the task has been accepted, some in each step. */
#include "common/alternatives.h"
#include "common/nodes.h"
#include "negotiator/core/charging.h"
#include "negotiator/core/tasks/inside.h"
#include "queue/screening.h"
#include "queue/submission.h"

enum {
    FILES_PER_STEP = 2000
};

/* Numbering */

static int64_t events_of(const struct task_spec *spec, const struct data_file *file)
{
    if (spec->events_per_file)
        return spec->events_per_file;
    return file->events == DATA_UNKNOWN ? 1 : file->events;
}

static bool has_enough(const struct task *task)
{
    const struct task_spec *spec = task->is.spec;
    const struct task_progress *progress = &task->is.progress;
    return (spec->most_files && progress->files >= spec->most_files) ||
           (spec->most_events && progress->events >= spec->most_events);
}

/* A job that starts at a local file must start at its block. */
static void note_replicas(struct task *task, const struct data_file *file, struct run units)
{
    struct task_progress *progress = &task->is.progress;
    if (progress->files == 0 || file->lumi_block != progress->last_block)
        progress->block_start = units.first;
    progress->last_block = file->lumi_block;
    if (task->is.spec->respects_blocks && file->lumi_block != DATA_UNKNOWN)
        units = (struct run){.first = progress->block_start,
                             .count = run_end(units) - progress->block_start};
    for (guint i = 0; i < file->replicas->len; i++)
        inputs_note_local(&task->is.ledger, data_file_replica(file, i)->machine, units);
    progress->has_replicas |= file->replicas->len > 0;
}

static void number_file(struct task *task, const struct data_file *file)
{
    const struct task_spec *spec = task->is.spec;
    struct task_progress *progress = &task->is.progress;
    int64_t events = events_of(spec, file);
    if (spec->by_event && spec->most_events)
        events = MIN(events, spec->most_events - progress->events);
    events = MIN(events, DATA_NUMBER_LIMIT - progress->events);
    if (has_enough(task) || (spec->by_event && events == 0))
        return;
    struct input_file input = {{.first = progress->units, .count = spec->by_event ? events : 1},
                               progress->files,
                               file->bytes,
                               events,
                               .block = file->lumi_block};
    g_strlcpy(input.name, file->name, sizeof input.name);
    inputs_put(&task->is.ledger, MAIN_INPUT, &input);
    note_replicas(task, file, input.units);
    bool is_counted = spec->events_per_file || file->events != DATA_UNKNOWN;
    progress->counts_events |= is_counted;
    progress->uncounted_files += !is_counted;
    progress->files++;
    progress->events += events;
    progress->units += input.units.count;
    progress->bytes = MIN(progress->bytes + file->bytes, INT64_MAX / 2);
}

static void add_file(struct task *task, int64_t input, const struct data_file *file)
{
    struct task_progress *progress = &task->is.progress;
    if (input != MAIN_INPUT) {
        struct input_file secondary = {
            {.first = progress->secondary_files[input - 1]++, .count = 1}, .bytes = file->bytes};
        g_strlcpy(secondary.name, file->name, sizeof secondary.name);
        inputs_put(&task->is.ledger, (int)input, &secondary);
    } else if (task->is.spec->respects_blocks) {
        inputs_set_aside(&task->is.ledger, file, progress->next_name++);
    } else {
        number_file(task, file);
    }
}

/* What the submitter does not say of a file, the catalogue may. */
static void add_named_file(struct task *task, int64_t input, const struct data_file *named)
{
    const struct catalogue *catalogue = task->tasks->catalogue;
    OWNED(data_file) *known = catalogue ? catalogue_find(catalogue, named->name) : NULL;
    bool says_more = named->events != DATA_UNKNOWN || named->replicas->len > 0;
    add_file(task, input, known && !says_more ? known : named);
}

bool intake_check_counts(const struct task *task, struct error *err)
{
    return !task->is.spec->by_event || task->is.progress.uncounted_files == 0 ||
           error_set(err, "nEventsPerFile: a task that is split by event needs it, unless the "
                          "catalogue has the events of every file");
}

static void offer_units_from(struct task *task, int64_t first)
{
    ledger_make_ready(&task->is.ledger,
                      (struct run){.first = first, .count = task->is.progress.units - first});
}

/* Reading. Each returns true when there is no more. */

static bool read_dataset(struct task *task, int64_t input, const char *dataset)
{
    const struct catalogue *catalogue = task->tasks->catalogue;
    char **next = &task->is.progress.next_file;
    g_autoptr(GPtrArray) names = catalogue_names(catalogue, CATALOGUE_MEMBERS, dataset,
                                                 *next ? *next : "", FILES_PER_STEP + 1);
    for (guint i = 0; i < MIN(names->len, FILES_PER_STEP); i++) {
        OWNED(data_file) *file = catalogue_find(catalogue, names->pdata[i]);
        if (file && g_str_equal(file->dataset, dataset))
            add_file(task, input, file);
    }
    bool is_over = names->len <= FILES_PER_STEP || (input == MAIN_INPUT && has_enough(task));
    g_free(*next);
    *next = is_over ? NULL : g_strdup(names->pdata[FILES_PER_STEP]);
    return is_over;
}

static int add_parents_product(struct task *task, const struct task *parent,
                               const struct product *product)
{
    g_autoptr(GPtrArray) files = data_file_array_create();
    for (guint i = 0; i < product->outputs->len; i++) {
        const struct task_output *output = &g_array_index(product->outputs, struct task_output, i);
        g_autofree char *path = g_build_filename(parent->is.spec->directory, output->name, NULL);
        if (output->stream != task->is.spec->parent_stream)
            continue;
        struct data_file *file = data_file_create(path);
        file->bytes = output->bytes;
        g_ptr_array_add(files, file);
    }
    if (files->len == 1 && parent->is.progress.counts_events)
        ((struct data_file *)files->pdata[0])->events = product->events;
    for (guint i = 0; i < files->len; i++)
        add_file(task, MAIN_INPUT, files->pdata[i]);
    return 1 + (int)files->len;
}

/* False if it must wait to be stirred by the parent. */
static bool parent_has_news(const struct task *task)
{
    const struct task *parent = tasks_find(task->tasks, task->is.progress.parent);
    return !parent || task_has_ended(&parent->is) ||
           (task->is.spec->follows_parent &&
            task->is.progress.listed < parent->is.progress.next_output);
}

static bool read_parent(struct task *task)
{
    struct task_progress *progress = &task->is.progress;
    const struct task *parent = tasks_find(task->tasks, progress->parent);
    if (!parent)
        return true;
    AUTO_PRODUCT product = {0};
    for (int work = 0; work < FILES_PER_STEP; progress->listed = product.number + 1) {
        if (!products_first(task_shelf(parent, SHELF_OUTPUTS), progress->listed, &product)) {
            progress->listed = parent->is.progress.next_output;
            return task_has_ended(&parent->is) || has_enough(task);
        }
        work += add_parents_product(task, parent, &product);
    }
    return has_enough(task);
}

static bool read_secondaries(struct task *task)
{
    struct task_progress *progress = &task->is.progress;
    int64_t index = progress->secondary;
    if (index >= task->is.spec->secondary_count)
        return true;
    bool was_sent = progress->secondary_files[index] > 0 && !progress->next_file;
    if (was_sent || read_dataset(task, index + 1, task->is.spec->secondaries[index].dataset))
        progress->secondary++;
    return false;
}

static bool read_main(struct task *task)
{
    const struct task_spec *spec = task->is.spec;
    if (spec->parent)
        return read_parent(task);
    return !spec->dataset || task->is.progress.listed > 0 ||
           read_dataset(task, MAIN_INPUT, spec->dataset);
}

static bool sort_by_block(struct task *task)
{
    int64_t block = DATA_UNKNOWN, sequence = 0;
    for (int i = 0; i < FILES_PER_STEP; i++) {
        OWNED(data_file) *file = inputs_take_aside(&task->is.ledger, &block, &sequence);
        if (!file)
            return true;
        number_file(task, file);
    }
    return false;
}

void intake_step(struct task *task, int64_t now_ms)
{
    static bool (*const steps[])(struct task *) = {read_secondaries, read_main, sort_by_block};
    const struct tasks *tasks = task->tasks;
    struct task_progress *progress = &task->is.progress;
    if (progress->stage < 0 || progress->stage >= INTAKE_OVER ||
        (progress->stage == INTAKE_MAIN && task->is.spec->parent && !parent_has_news(task)))
        return;
    if (overlay_is_backed_up(tasks->overlay) ||
        (tasks->catalogue && catalogue_is_merging(tasks->catalogue))) {
        task_enlist(task, LIST_HELD_UP);
        return;
    }
    int64_t first = progress->units;
    struct error err;
    progress->stage += steps[progress->stage](task);
    if (!intake_check_counts(task, &err)) {
        task_set_reason(task, "%s", err.cause);
        task_enter(task, TASK_BROKEN, now_ms);
    }
    offer_units_from(task, first);
    task_changed(task);
}

bool intake_allows_work(const struct task *task)
{
    const struct task_progress *progress = &task->is.progress;
    return progress->stage == INTAKE_OVER ||
           (task->is.spec->follows_parent && progress->stage != INTAKE_SECONDARIES);
}

/* Submitting */

static bool check_template(const struct tasks *tasks, const struct asker *asker,
                           struct classad *job, struct error *err)
{
    static const char *const endings[] = {"OnExitRemove", "OnExitHold", "JobMaxRetries"};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        if (classad_get(job, endings[i]))
            return error_set(err, "max_retries, success_exit_code and on_exit_*: a task retries "
                                  "its input itself; see maxAttempt");
    if (job_node_count(job) != 1 || classad_get(job, ALTERNATIVES_ATTRIBUTE))
        return error_set(err, "machine_count and alternatives: each job of a task has one machine, "
                              "and is cut to the room that it gets");
    if (g_ascii_strcasecmp(classad_string_of(job, "ShouldTransferFiles", "NO"), "NO") != 0)
        return error_set(err, "should_transfer_files: a task's jobs must share the file system of "
                              "its output directory");
    if (!asker->is_administrator &&
        !g_str_equal(classad_string_of(job, "Owner", asker->user), asker->user))
        return error_set(err, "you are %s to this pool, and cannot submit as another", asker->user);
    classad_set_string(job, "Owner", asker->user);
    classad_set_integer(job, "JobStatus", JOB_IDLE);
    classad_remove(job, "Iwd");
    return asker->is_administrator || charging_check(tasks->groups, job, err) ||
           error_wrap(err, NOWHERE, "workingGroup");
}

/* The site has the same say as in any job. */
static bool try_a_job(const struct task *task, int64_t now_ms, struct error *err)
{
    const struct tasks *tasks = task->tasks;
    OWNED(classad) *shared = making_template(task, AS_ORDINARY);
    g_autoptr(GPtrArray) ads = classad_array_create();
    g_ptr_array_add(ads, classad_create(tasks->farm->context));
    struct submission *trial =
        submission_create(tasks->queue, task_owner(&task->is), tasks->farm->sample);
    int32_t cluster = 0;
    bool is_sound = submission_new_cluster(trial, &cluster, err) &&
                    submission_add(trial, cluster, shared, ads, now_ms, err);
    submission_destroy(trial);
    return is_sound || error_wrap(err, NOWHERE, "its jobs would be refused");
}

static bool may_name_dataset(const struct task *task, const struct asker *asker)
{
    g_autofree char *own = g_strdup_printf("user.%s.", asker->user);
    const char *group = classad_string_of(task->is.job, "AcctGroup", NULL);
    g_autofree char *groups = group ? g_strdup_printf("group.%s.", group) : NULL;
    return asker->is_administrator || g_str_has_prefix(task->dataset, own) ||
           (groups && g_str_has_prefix(task->dataset, groups));
}

/* Only administrators change the catalogue at will, so a task gets a new dataset of its own. */
static bool check_dataset(const struct task *task, const struct asker *asker, struct error *err)
{
    const struct catalogue *catalogue = task->tasks->catalogue;
    if (!task->dataset)
        return true;
    if (!may_name_dataset(task, asker))
        return error_set(err,
                         "outputDataset: it must begin with \"user.%s.\", or with \"group.\", "
                         "the task's group and a dot",
                         asker->user);
    return !catalogue || catalogue_dataset(catalogue, task->dataset).files == 0 ||
           error_set(err, "outputDataset: the catalogue has %s already", task->dataset);
}

static bool check_uniqueness(const struct task *task, const struct asker *asker, struct error *err)
{
    int64_t owned = 0, most = task->tasks->settings->negotiator.tasks.max_per_owner;
    EACH_TASK(other, task->tasks) {
        if (other == task || other->is.progress.state == TASK_LEAVING)
            continue;
        bool is_own = g_str_equal(task_owner(&other->is), asker->user);
        owned += is_own;
        if (is_own && g_str_equal(other->is.spec->name, task->is.spec->name))
            return error_set(err, "taskName: you have a task %s already", task->is.spec->name);
        if (task->dataset && !g_strcmp0(other->dataset, task->dataset))
            return error_set(err, "outputDataset: %s is the output of task %" PRId64, task->dataset,
                             other->is.id);
    }
    return owned < most || error_set(err, "%s has %" PRId64 " tasks already (MAX_TASKS_PER_OWNER)",
                                     asker->user, most);
}

static bool find_parent(struct task *task, const struct asker *asker, struct error *err)
{
    const struct task_spec *spec = task->is.spec;
    if (!spec->parent)
        return true;
    struct task *parent = tasks_named(task->tasks, asker->user, spec->parent, err);
    if (!parent)
        return error_wrap(err, NOWHERE, "parentTask");
    if (!parent->dataset || spec->parent_stream >= MAX(g_strv_length(parent->is.spec->outputs), 1))
        return error_set(err, "parentTask: %s has no such output", spec->parent);
    task->is.progress.parent = parent->is.id;
    g_array_append_val(parent->followers, task->is.id);
    return true;
}

static bool check_lead_time(const struct task *task, struct error *err)
{
    double most_s = (double)task->shape.duration_ms / MS_PER_S;
    return !task_draws_ranges(task) || most_s == 0 || task->is.spec->lead_s < most_s ||
           error_set(err, "leadTime: it leaves a worker nothing of its allowed_job_duration");
}

/* Cluster numbers are never used twice, so one serves as the task's. */
static bool begin(struct tasks *tasks, const struct asker *asker, int64_t *upload,
                  const struct task_message *part, struct error *err)
{
    OWNED(classad) *job = classad_flatten(part->job);
    struct task_record record;
    if (tasks->queue->counters.cluster >= INT32_MAX - 1)
        return error_set(err, "this queue has used up its cluster numbers");
    if (!screening_vet(job, tasks->farm->sample, asker->now_ms, err) ||
        !check_template(tasks, asker, job, err) ||
        !task_record_init(&record, tasks->overlay, tasks->queue->counters.cluster + 1,
                          part->parameters, job, err))
        return false;
    struct task *task = task_adopt(tasks, &record, asker->now_ms);
    *upload = ++tasks->queue->counters.cluster;
    task->is.progress.priority = classad_integer_of(job, "JobPrio", 0);
    task_record_save_definition(&tasks->queue->records, &task->is);
    task_changed(task);
    return check_lead_time(task, err) && check_uniqueness(task, asker, err) &&
           check_dataset(task, asker, err) && find_parent(task, asker, err) &&
           try_a_job(task, asker->now_ms, err);
}

static int64_t files_in(const struct task *task, const char *dataset)
{
    const struct catalogue *catalogue = task->tasks->catalogue;
    return catalogue ? catalogue_dataset(catalogue, dataset).files : 0;
}

static bool check_inputs(const struct task *task, struct error *err)
{
    const struct task_spec *spec = task->is.spec;
    for (int i = 0; i < spec->secondary_count; i++) {
        const struct secondary *secondary = &spec->secondaries[i];
        int64_t sent = task->is.progress.secondary_files[i];
        int64_t files = sent ? sent : files_in(task, secondary->dataset);
        if (files == 0)
            return error_set(err, "secondaries: the catalogue has no dataset %.500s",
                             secondary->dataset);
        if (files > DATA_FILE_LIMIT && !secondary->ratio && !secondary->files_per_job)
            return error_set(err, "secondaries: %.500s has over %d files, too many for each job",
                             secondary->dataset, DATA_FILE_LIMIT);
    }
    if (task->is.progress.listed > 0 || spec->parent || spec->has_no_input)
        return true;
    if (!spec->dataset)
        return error_set(err, "the task has no input files");
    return files_in(task, spec->dataset) > 0 ||
           error_set(err, "inputDataset: the catalogue has no dataset %.500s", spec->dataset);
}

static bool take_files(struct task *task, const struct task_message *part, struct error *err)
{
    const struct task_spec *spec = task->is.spec;
    bool is_main = part->number == MAIN_INPUT;
    if (part->number < 0 || part->number > spec->secondary_count ||
        (is_main && part->files->len > 0 && (spec->parent || spec->has_no_input)))
        return error_set(err, "the task has no place for those files");
    for (guint i = 0; i < part->files->len; i++)
        add_named_file(task, part->number, part->files->pdata[i]);
    task->is.progress.listed += is_main ? part->files->len : 0;
    task_changed(task);
    return true;
}

static void admit(struct task *task, int64_t now_ms)
{
    const struct task_spec *spec = task->is.spec;
    if (spec->has_no_input) {
        OWNED(data_file) *nothing = data_file_create("");
        nothing->events = spec->most_events;
        number_file(task, nothing);
    }
    offer_units_from(task, 0);
    task->is.progress.submitted_s = whole_seconds(now_ms);
    task_enter(task, spec->skips_scouts ? TASK_RUNNING : TASK_SCOUTING, now_ms);
    if (spec->starts_paused)
        task_halt(task, HALT_PAUSED, "it was submitted so");
}

bool intake_submit(struct tasks *tasks, const struct asker *asker, int64_t *upload,
                   const struct task_message *part, struct task **accepted, struct error *err)
{
    if (!*upload == !part->parameters)
        return error_set(err, "a task's parameters must come once, in its first part");
    if (part->parameters && !begin(tasks, asker, upload, part, err))
        return false;
    struct task *task = tasks_find(tasks, *upload);
    if (!take_files(task, part, err) || !intake_check_counts(task, err) ||
        (part->last && !check_inputs(task, err)))
        return false;
    if (part->last) {
        admit(task, asker->now_ms);
        *accepted = task;
        *upload = 0;
    }
    return true;
}

void tasks_drop_upload(struct tasks *tasks, int64_t *upload)
{
    if (*upload)
        task_enter(tasks_find(tasks, *upload), TASK_LEAVING, 0);
    *upload = 0;
}
