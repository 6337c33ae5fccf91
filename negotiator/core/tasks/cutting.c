/* cutting.c: the input of a blank job, once it has a place. */
#include <math.h>

#include "negotiator/core/drain.h"
#include "negotiator/core/hold.h"
#include "negotiator/core/tasks/inside.h"

struct cutter {
    struct task *task;
    struct hand *hand;
    struct budget budget;
    struct budget used;
    int64_t block;
    struct run span; /* taken, but not yet held */
};

static void hold_span(struct cutter *cutter)
{
    ledger_hold(&cutter->task->is.ledger, &cutter->hand->holding, cutter->span.first,
                cutter->span.count);
}

/* A block that is cut by file stays whole, unless the task says how many files a job has. */
static bool must_finish_block(const struct cutter *cutter, const struct input_file *file)
{
    const struct task_spec *spec = cutter->task->is.spec;
    return spec->respects_blocks && !spec->by_event && !spec->files_per_job &&
           file->block != DATA_UNKNOWN && cutter->used.files < DATA_FILE_LIMIT;
}

/* How many of those units of the file fit. The first always does. */
static int64_t units_that_fit(const struct cutter *cutter, const struct input_file *file,
                              int64_t offered)
{
    bool is_first = cutter->used.files == 0;
    if (!is_first && cutter->task->is.spec->respects_blocks && file->block != cutter->block)
        return 0;
    if (must_finish_block(cutter, file))
        return offered;
    if (cutter->used.files >= cutter->budget.files)
        return 0;
    double units = (double)file->units.count, fit = (double)offered;
    if (file->events > 0)
        fit =
            fmin(fit, (cutter->budget.events - cutter->used.events) * units / (double)file->events);
    if (file->bytes > 0)
        fit = fmin(fit, (cutter->budget.bytes - cutter->used.bytes) * units / (double)file->bytes);
    return (int64_t)fmax(fit, is_first);
}

/* Takes from the start of `ready`, within one file. False if the job is full. */
static bool take(struct cutter *cutter, struct run ready)
{
    struct input_file file;
    if (!inputs_file_at(&cutter->task->is.ledger, MAIN_INPUT, ready.first, &file))
        return false;
    int64_t offered = run_within(ready, ready.first, run_end(file.units)).count;
    int64_t count = units_that_fit(cutter, &file, offered);
    if (count == 0)
        return false;
    if (ready.first != run_end(cutter->span)) {
        hold_span(cutter);
        cutter->span = (struct run){.first = ready.first};
    }
    cutter->span.count += count;
    cutter->block = file.block;
    cutter->used.files++;
    cutter->used.events += (double)(cutter->task->is.spec->by_event ? count : file.events);
    cutter->used.bytes += (double)file.bytes * (double)count / (double)file.units.count;
    return count == offered;
}

static bool next_ready(const struct task *task, int64_t from, struct run *ready)
{
    if (!ledger_find(&task->is.ledger, UNITS_READY, from, ready, NULL))
        return false;
    *ready = run_within(*ready, from, INT64_MAX);
    return true;
}

/* Events are passed on as a number to skip and a number to do, so they must be neighbours. */
static void take_in_order(struct cutter *cutter, int64_t from)
{
    bool allows_gaps = !cutter->task->is.spec->by_event;
    struct run ready;
    if (!next_ready(cutter->task, from, &ready))
        return;
    while (take(cutter, ready)) {
        from = run_end(cutter->span);
        ready = run_within(ready, from, INT64_MAX);
        if (ready.count == 0 && !(allows_gaps && next_ready(cutter->task, from, &ready)))
            return;
    }
}

/* A job that can have local files has no others. */
static void take_near(struct cutter *cutter, const char *machine)
{
    const struct task *task = cutter->task;
    const struct ledger *ledger = &task->is.ledger;
    struct run local;
    if (!task->is.progress.has_replicas || !inputs_next_local(ledger, machine, 0, &local))
        take_in_order(cutter, 0);
    else if (task->is.spec->by_event || task->is.spec->respects_blocks)
        take_in_order(cutter, local.first);
    else
        while (take(cutter, local) && inputs_next_local(ledger, machine, run_end(local), &local))
            continue;
}

/* The room */

enum {
    DELIVERY_MS = 5 * MS_PER_S
};

int64_t cutting_deadline_ms(const struct slot *slot)
{
    const struct drain *drain = slot->machine->drain;
    return drain ? MIN(drain->deadline_ms, slot->deadline_ms) : slot->deadline_ms;
}

/* With its cores' share of what else is free. */
static int64_t scratch_on_offer_kib(const struct placement *placement)
{
    struct resources free = slot_unclaimed(placement->slot);
    const int64_t *portion = placement->portion.amount;
    double share = (double)portion[RESOURCE_CPUS] / (double)MAX(free.amount[RESOURCE_CPUS], 1);
    int64_t shared_kib = (int64_t)((double)free.amount[RESOURCE_DISK] * fmin(share, 1));
    return MAX(shared_kib, portion[RESOURCE_DISK]);
}

/* 0 if the room is the job's for as long as it likes. A machine with a deadline measures the job
 * against it again, a moment later. */
static int64_t seconds_on_offer(const struct job *job, const struct placement *placement,
                                int64_t now_ms)
{
    const struct slot *slot = placement->slot;
    int64_t end_ms = slot->deadline_ms == NEVER ? NEVER : slot->deadline_ms - DELIVERY_MS;
    if (placement->borrowed)
        end_ms = MIN(end_ms, slot->hold ? slot->hold->expected_ms : cutting_deadline_ms(slot));
    int64_t least_ms = shape_duration_ms(job->ad);
    bool is_for_a_time = end_ms != NEVER && least_ms > 0 && now_ms + least_ms <= end_ms;
    return is_for_a_time ? whole_seconds(end_ms - now_ms) : 0;
}

static void ask_for_scratch(struct hand *hand, struct job *job, struct placement *placement,
                            int64_t now_ms)
{
    int64_t *disk_kib = &placement->portion.amount[RESOURCE_DISK];
    int64_t needed_kib = sizing_scratch_kib(hand->task, (double)hand->is.events);
    int64_t offered_kib = scratch_on_offer_kib(placement);
    if (MIN(needed_kib, offered_kib) <= *disk_kib)
        return;
    hand->is.blank_disk_kib = MAX(classad_integer_of(job->ad, "RequestDisk", 0), 1);
    *disk_kib = MIN(needed_kib, offered_kib);
    classad_set_integer(job->ad, "RequestDisk", *disk_kib);
    placement->weight = farm_price(hand->task->tasks->farm, placement->slot->ad,
                                   &placement->portion, job->ad, now_ms);
}

/* A duration of the template's own is a limit that the user chose, and stays. */
static void set_duration(struct hand *hand, struct classad *job, int64_t offered_s)
{
    if (hand->task->shape.duration_ms > 0)
        return;
    hand->is.blank_duration_s = whole_seconds(shape_duration_ms(job));
    hand->is.is_timed = offered_s > 0;
    if (offered_s > 0)
        classad_set_integer(job, SHAPE_DURATION_ATTRIBUTE, offered_s);
    else if (hand->is.blank_duration_s > 0)
        classad_remove(job, SHAPE_DURATION_ATTRIBUTE);
}

void cutting_undo(struct hand *hand, struct classad *job)
{
    if (hand->is.blank_disk_kib > 0)
        classad_set_integer(job, "RequestDisk", hand->is.blank_disk_kib);
    if (hand->is.blank_duration_s > 0)
        classad_set_integer(job, SHAPE_DURATION_ATTRIBUTE, hand->is.blank_duration_s);
    hand->is = (struct hand_record){.role = hand->is.role};
}

static bool cut_files(struct hand *hand, struct job *job, struct placement *placement,
                      int64_t now_ms)
{
    struct task *task = hand->task;
    struct cutter cutter = {task, hand, .budget = sizing_budget(task, hand->is.role)};
    double *events = &cutter.budget.events, event_s = sizing_event_s(task) * TIME_MARGIN;
    int64_t offered_s = seconds_on_offer(job, placement, now_ms);
    *events = fmin(*events, sizing_events_in_scratch(task, scratch_on_offer_kib(placement)));
    if (offered_s > 0 && event_s > 0)
        *events = fmin(*events, ((double)offered_s - task->is.spec->base_s) / event_s);
    if (hand->is.role == AS_SCOUT)
        take_in_order(&cutter, task->is.progress.cursor);
    else
        take_near(&cutter, classad_string_of(placement->slot->ad, "Machine", ""));
    if (cutter.used.files == 0)
        return false;
    hold_span(&cutter);
    hand->is.from = g_array_index(hand->holding.runs, struct run, 0).first;
    hand->is.to = run_end(cutter.span);
    hand->is.events = (int64_t)cutter.used.events;
    ask_for_scratch(hand, job, placement, now_ms);
    set_duration(hand, job->ad, offered_s);
    return true;
}

/* Workers of ranges are given no units yet, but a window from which they may draw. */

/* First the slices that others have left, so that merging keeps up; then the next; then any. */
static bool find_slice(struct task *task, struct run *ready)
{
    int64_t slice = task->is.spec->events_per_job;
    while (task->orphans->len > 0) {
        int64_t from = g_array_index(task->orphans, int64_t, task->orphans->len - 1);
        g_array_set_size(task->orphans, task->orphans->len - 1);
        if (next_ready(task, from, ready) && ready->first / slice == from / slice)
            return true;
    }
    if (next_ready(task, task->is.progress.cursor, ready))
        return true;
    task->is.progress.cursor = task->is.progress.units;
    bool is_found = next_ready(task, task->rover, ready) || next_ready(task, 0, ready);
    task->rover = is_found ? (ready->first / slice + 1) * slice : 0;
    return is_found;
}

static bool cut_window(struct hand *hand)
{
    struct task *task = hand->task;
    int64_t slice = task->is.spec->events_per_job;
    struct run ready;
    if (hand->is.role == AS_JUMBO) {
        hand->is.to = INT64_MAX;
        return task->is.ledger.units[UNITS_READY] > 0;
    }
    if (hand->is.role == AS_SCOUT ? !next_ready(task, task->is.progress.cursor, &ready)
                                  : !find_slice(task, &ready))
        return false;
    hand->is.from = hand->is.role == AS_SCOUT ? ready.first : ready.first / slice * slice;
    hand->is.to = hand->is.from + (int64_t)sizing_budget(task, hand->is.role).events;
    return true;
}

static bool cut(struct hand *hand, struct job *job, struct placement *placement, int64_t now_ms)
{
    struct task *task = hand->task;
    struct task_progress *progress = &task->is.progress;
    bool is_scout = hand->is.role == AS_SCOUT;
    if (progress->state != (is_scout ? TASK_SCOUTING : TASK_RUNNING) ||
        (is_scout && scouting_wanted(task) == 0) ||
        !(task_draws_ranges(task) ? cut_window(hand) : cut_files(hand, job, placement, now_ms)))
        return false;
    progress->scouts_cut += is_scout;
    if (is_scout || (task_draws_ranges(task) && hand->is.role == AS_ORDINARY))
        progress->cursor = MAX(progress->cursor, hand->is.to);
    return true;
}

bool tasks_cut(struct tasks *tasks, struct job *job, struct placement *placement, int64_t now_ms)
{
    struct hand *hand = hand_find(tasks, job->id);
    if (!hand)
        return true;
    struct task *task = hand->task;
    if (task->is.progress.halt != HALT_NONE || task_has_ended(&task->is) ||
        (hand->phase == HAND_BLANK && !cut(hand, job, placement, now_ms))) {
        hand_withdraw(hand, "its task has no work for it", now_ms);
        return false;
    }
    hand->is.serial = ++task->is.progress.serial;
    g_clear_pointer(&hand->complaint, g_free);
    hand_enter(hand, HAND_RUNNING);
    orders_give(hand, job->ad, placement);
    hand_save(hand);
    task_changed(task);
    return true;
}

GArray *cutting_by_file(const struct task *task, const GArray *runs)
{
    GArray *parts = run_array_create();
    for (guint i = 0; i < runs->len; i++) {
        struct input_file file;
        for (struct run rest = g_array_index(runs, struct run, i);
             rest.count > 0 && inputs_file_at(&task->is.ledger, MAIN_INPUT, rest.first, &file);
             rest = run_within(rest, run_end(file.units), INT64_MAX)) {
            struct run part = run_within(rest, rest.first, run_end(file.units));
            g_array_append_val(parts, part);
        }
    }
    return parts;
}
