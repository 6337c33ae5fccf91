/* sizing.c: what a task's jobs cost, as declared and then as measured, and so how large to make
 * them.
 *
 * Costs are per event, and a file whose events nobody has counted is one event. */
#include <math.h>

#include "common/config/text.h"
#include "negotiator/core/tasks/inside.h"

enum {
    KIB = 1024,
    MEMORY_STEP_MIB = 128, /* so that jobs made at different times are of one class */
    SCOUT_EVENTS = 100,
    SCOUT_RANGES_PER_CORE = 2,
    JOBS_THAT_SET_MEMORY = 100, /* after the scouts; one odd file later on must not burden all */
};

static const double MEMORY_MARGIN = 1.1;
static const double LEAST_SHARE = 1.0 / 16;

static int64_t template_cores(const struct task *task)
{
    return task->shape.per_node.amount[RESOURCE_CPUS];
}

double sizing_event_s(const struct task *task)
{
    const struct task_progress *progress = &task->is.progress;
    double core_s = progress->measured_events > 0 ? (double)progress->measured_core_ms / MS_PER_S /
                                                        (double)progress->measured_events
                                                  : task->is.spec->event_s;
    return core_s / (double)template_cores(task);
}

static double event_output_bytes(const struct task *task)
{
    const struct task_progress *progress = &task->is.progress;
    return progress->measured_events > 0
               ? (double)progress->measured_output_bytes / (double)progress->measured_events
               : task->is.spec->event_output_kb * KIB;
}

static double event_scratch_bytes(const struct task *task)
{
    return fmax((double)task->is.progress.event_scratch_bytes, event_output_bytes(task));
}

/* A worker's outputs leave its scratch directory as they are made. */
int64_t sizing_scratch_kib(const struct task *task, double events)
{
    double kib = task_draws_ranges(task) ? 0 : events * event_scratch_bytes(task) / KIB;
    return (int64_t)fmin(ceil(kib) + (double)(task->is.spec->scratch_mb * KIB),
                         (double)RESOURCE_AMOUNT_LIMIT);
}

double sizing_events_in_scratch(const struct task *task, int64_t scratch_kib)
{
    double bytes = event_scratch_bytes(task);
    return bytes > 0 ? (double)(scratch_kib - task->is.spec->scratch_mb * KIB) * KIB / bytes
                     : INFINITY;
}

static bool has_set_size(const struct task_spec *spec)
{
    return spec->events_per_job || spec->files_per_job || spec->input_gb_per_job > 0;
}

/* Small enough to leave most of the task to be sized by what it finds. */
static void size_by_guess(const struct task *task, struct budget *budget)
{
    const struct task_spec *spec = task->is.spec;
    int64_t share = task->is.progress.units / spec->scouts / 10;
    if (spec->by_event)
        budget->events = (double)CLAMP(share, 1, SCOUT_EVENTS);
    else
        budget->files = 1;
}

static void size_by_cost(const struct task *task, struct budget *budget)
{
    const struct task_spec *spec = task->is.spec;
    double job_s = spec->job_s, output_bytes = event_output_bytes(task);
    if (task->shape.duration_ms > 0)
        job_s = fmin(job_s, (double)task->shape.duration_ms / MS_PER_S / 2);
    budget->events = (job_s - spec->base_s) / sizing_event_s(task);
    if (output_bytes > 0)
        budget->events = fmin(budget->events, spec->output_gb_per_job * GB / output_bytes);
    budget->events = fmax(budget->events, 1);
}

struct budget sizing_budget(const struct task *task, enum task_role role)
{
    const struct task_spec *spec = task->is.spec;
    struct budget budget = {
        spec->events_per_job ? (double)spec->events_per_job : INFINITY,
        spec->input_gb_per_job > 0 ? spec->input_gb_per_job * GB : INFINITY,
        spec->files_per_job ? spec->files_per_job : spec->most_files_per_job,
    };
    if (task_draws_ranges(task) && role == AS_SCOUT)
        budget.events = fmin(budget.events, (double)spec->range_events * SCOUT_RANGES_PER_CORE *
                                                (double)template_cores(task));
    else if (has_set_size(spec))
        return budget;
    else if (role == AS_SCOUT || sizing_event_s(task) <= 0)
        size_by_guess(task, &budget);
    else
        size_by_cost(task, &budget);
    return budget;
}

static double per_unit(const struct task *task, int64_t total)
{
    return (double)total / (double)MAX(task->is.progress.units, 1);
}

double sizing_units_per_job(const struct task *task, enum task_role role)
{
    const struct task_progress *progress = &task->is.progress;
    struct budget budget = sizing_budget(task, role);
    double units = fmin(budget.events / per_unit(task, progress->events),
                        budget.bytes / per_unit(task, progress->bytes));
    if (!task_draws_ranges(task))
        units = fmin(units, (double)budget.files / per_unit(task, progress->files));
    return isfinite(units) ? fmax(floor(units), 1) : 1;
}

double sizing_least_events(const struct task *task, enum task_role role)
{
    const struct task_spec *spec = task->is.spec;
    double units = sizing_units_per_job(task, role);
    if (!has_set_size(spec))
        units = spec->by_event ? ceil(units * LEAST_SHARE) : 1;
    return units * per_unit(task, task->is.progress.events);
}

/* Memory */

static int64_t largest_slot_mib(const struct farm *farm)
{
    int64_t largest = 0;
    CLASSAD_ROWS_EACH(row, &farm->advertised)
        largest =
            MAX(largest, ((struct slot *)farm->by_row->pdata[row])->total.amount[RESOURCE_MEMORY]);
    return largest;
}

int64_t sizing_memory_mib(const struct task *task, int64_t cores)
{
    const char *unit = task->is.spec->memory_unit;
    double scale = (double)cores / (double)template_cores(task);
    if (task->is.progress.peak_mib == 0 || (unit && text_same(unit, "MBPerCoreFixed")))
        return (int64_t)ceil((double)task->shape.per_node.amount[RESOURCE_MEMORY] * scale);
    double peak_mib = (double)task->is.progress.peak_mib * scale;
    int64_t wanted = (int64_t)ceil(peak_mib * MEMORY_MARGIN / MEMORY_STEP_MIB) * MEMORY_STEP_MIB;
    int64_t largest = largest_slot_mib(task->tasks->farm);
    return wanted > largest && (double)largest >= peak_mib ? largest : wanted;
}

int64_t sizing_more_memory_mib(const struct tasks *tasks, int64_t had_mib)
{
    int64_t largest = largest_slot_mib(tasks->farm);
    return MAX(MIN(2 * had_mib, largest), had_mib);
}

void sizing_learn_memory(struct task *task, struct usage usage)
{
    int64_t peak_mib = (int64_t)ceil((double)usage.peak_mib * (double)template_cores(task) /
                                     (double)MAX(usage.cores, 1));
    task->is.progress.peak_mib = MAX(task->is.progress.peak_mib, peak_mib);
}

/* Figures from jobs of days are far below the limit, but a machine could say anything. */
static void add_up(int64_t *sum, double more)
{
    *sum = (int64_t)fmin((double)*sum + more, 1e18);
}

void sizing_learn(struct task *task, const struct hand *hand, struct usage usage)
{
    const struct task_spec *spec = task->is.spec;
    struct task_progress *progress = &task->is.progress;
    if (hand->is.events == 0)
        return;
    double busy_ms = fmax((double)usage.wall_ms - spec->base_s * MS_PER_S, 1);
    add_up(&progress->measured_events, (double)hand->is.events);
    add_up(&progress->measured_core_ms, busy_ms * (double)usage.cores);
    add_up(&progress->measured_output_bytes, (double)hand->is.output_bytes);
    if (hand->is.serial > spec->scouts + JOBS_THAT_SET_MEMORY && progress->peak_mib > 0)
        return;
    sizing_learn_memory(task, usage);
    int64_t scratch_bytes = (hand->is.scratch_kib - spec->scratch_mb * KIB) * KIB / hand->is.events;
    progress->event_scratch_bytes = MAX(progress->event_scratch_bytes, scratch_bytes);
}
