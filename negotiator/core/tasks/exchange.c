/* exchange.c: results from running jobs, and ranges for those that draw them. */
#include "negotiator/core/tasks/inside.h"
#include "queue/lifecycle.h"

enum {
    COMPLAINT_BYTES = 1000,
    RUNS_PER_JOB = 2 * RANGES_LIMIT, /* so that what one job holds stays small */
};

static void note_complaint(struct hand *hand, const char *complaint)
{
    if (!complaint)
        return;
    g_free(hand->complaint);
    hand->complaint = g_strndup(complaint, COMPLAINT_BYTES);
}

static bool leads_downwards(const char *name)
{
    g_autofree char *enclosed = g_strconcat("/", name, "/", NULL);
    return !strstr(enclosed, "/../") && !strstr(enclosed, "/./") && !strstr(enclosed, "//");
}

/* The closing job, and other users' tasks, will take them to lie below the output directory. */
static bool has_plain_names(struct hand *hand, const struct result *result)
{
    for (guint i = 0; result->outputs && i < result->outputs->len; i++) {
        const char *name = g_array_index(result->outputs, struct task_output, i).name;
        if (!leads_downwards(name) ||
            strlen(hand->task->is.spec->directory) + 1 + strlen(name) > DATA_NAME_LIMIT_BYTES) {
            note_complaint(hand, "an output's name is too long, or leads out of its directory");
            return false;
        }
    }
    return true;
}

static void count_outputs(struct hand *hand, const struct result *result)
{
    for (guint i = 0; result->outputs && i < result->outputs->len; i++)
        hand->is.output_bytes =
            MIN(hand->is.output_bytes + g_array_index(result->outputs, struct task_output, i).bytes,
                INT64_MAX / 2);
}

static void take_whole(struct hand *hand, const struct result *result)
{
    struct task *task = hand->task;
    bool is_merge = hand->is.role == AS_MERGE;
    if (result->kind != RESULT_DONE || hand->is.is_reported ||
        !(is_merge || (role_takes_units(hand->is.role) && !task_draws_ranges(task))) ||
        !has_plain_names(hand, result))
        return;
    hand->is.is_reported = true;
    count_outputs(hand, result);
    if (is_merge) {
        yield_accept_merge(hand, result->outputs);
        return;
    }
    g_autoptr(GArray) runs = ledger_settle_all(&task->is.ledger, &hand->holding);
    yield_accept(task, runs, hand->is.events, result->outputs);
}

static void take_range(struct hand *hand, const struct result *result)
{
    struct task *task = hand->task;
    struct run run;
    if (!task_draws_ranges(task) || hand->holding.runs->len > 2 * RUNS_PER_JOB ||
        !ledger_settle(&task->is.ledger, &hand->holding, result->first, result->count, &run))
        return;
    if (result->kind == RESULT_UNTOUCHED) {
        hand->is.drawn -= run.count;
        ledger_make_ready(&task->is.ledger, run);
    } else if (result->kind == RESULT_DONE && has_plain_names(hand, result)) {
        g_autoptr(GArray) runs = g_array_append_val(run_array_create(), run);
        hand->is.events += run.count;
        count_outputs(hand, result);
        yield_accept(task, runs, run.count, result->outputs);
    } else {
        ending_charge_range(task, run, hand->complaint);
    }
}

/* Neighbouring results are mostly of one slice, which is then looked at once. */
static void take_results(struct hand *hand, const GArray *results)
{
    const struct result *all = (const struct result *)results->data;
    for (guint i = 0; i < results->len; i++) {
        note_complaint(hand, all[i].complaint);
        hand->is.scratch_kib = MAX(hand->is.scratch_kib, all[i].scratch_kib);
        (all[i].count == 0 ? take_whole : take_range)(hand, &all[i]);
    }
    int64_t slice = hand->task->is.spec->events_per_merge;
    for (guint i = 0; task_draws_ranges(hand->task) && i < results->len; i++)
        if (all[i].count > 0 && (i == 0 || all[i].first / slice != all[i - 1].first / slice))
            yield_check_ripeness(hand->task, (struct run){.first = all[i].first, .count = 1});
}

/* Ranges */

/* Ranges lie on a grid that starts anew with each merged output, so none is part of two. */
static int64_t range_end(const struct task_spec *spec, int64_t first)
{
    int64_t slice_start = first / spec->events_per_merge * spec->events_per_merge;
    int64_t end = first + spec->range_events - (first - slice_start) % spec->range_events;
    return MIN(end, slice_start + spec->events_per_merge);
}

/* Hands out the start of `ready`, within one file. */
static bool hand_out(struct hand *hand, struct run ready, const char *machine, guint most,
                     GArray *ranges)
{
    struct task *task = hand->task;
    struct input_file file;
    if (!inputs_file_at(&task->is.ledger, MAIN_INPUT, ready.first, &file))
        return false;
    ready = run_within(ready, ready.first, run_end(file.units));
    g_autofree char *path = *file.name ? orders_path_of(task, file.name, machine) : NULL;
    int64_t next = ready.first;
    while (next < run_end(ready) && ranges->len < most) {
        int64_t end = range_end(task->is.spec, next);
        struct range range = {next, MIN(end, run_end(ready)) - next, next - file.units.first,
                              g_strdup(path ? path : "")};
        g_array_append_val(ranges, range);
        next += range.count;
    }
    ledger_hold(&task->is.ledger, &hand->holding, ready.first, next - ready.first);
    hand->is.drawn += next - ready.first;
    return true;
}

/* Near the end, a worker that fetched far ahead would keep the others idle. */
static guint fair_share(const struct hand *hand, const struct claim *claim, int64_t wanted)
{
    const struct task *task = hand->task;
    int64_t workers = 0;
    for (enum task_role role = 0; role_takes_units(role); role++)
        workers += task->count[role][HAND_RUNNING];
    int64_t share = task->is.ledger.units[UNITS_READY] / task->is.spec->range_events / workers;
    return (guint)MIN(wanted, MAX(share, claim->portion->amount[RESOURCE_CPUS]));
}

/* False if there are no more for it. */
static bool draw(struct hand *hand, const struct claim *claim, int64_t wanted, GArray *ranges)
{
    g_autofree char *machine = g_ascii_strdown(
        claim->slot->ad ? classad_string_of(claim->slot->ad, "Machine", "") : "", -1);
    guint most = fair_share(hand, claim, wanted);
    for (int64_t from = hand->is.from; ranges->len < most;) {
        struct run ready;
        if (hand->holding.runs->len >= RUNS_PER_JOB ||
            !ledger_find(&hand->task->is.ledger, UNITS_READY, from, &ready, NULL) ||
            ready.first >= hand->is.to ||
            !hand_out(hand, run_within(ready, from, hand->is.to), machine, most, ranges))
            return false;
        const struct range *last = &g_array_index(ranges, struct range, ranges->len - 1);
        from = last->first + last->count;
        if (from >= hand->is.to)
            return false;
    }
    return true;
}

static int64_t stop_by_ms(const struct hand *hand, const struct claim *claim)
{
    int64_t deadline_ms = cutting_deadline_ms(claim->slot);
    if (claim->duration_ms > 0)
        deadline_ms = MIN(deadline_ms, claim->since_ms + claim->duration_ms);
    int64_t lead_ms = (int64_t)(hand->task->is.spec->lead_s * MS_PER_S);
    return deadline_ms == NEVER ? NEVER : MAX(deadline_ms - lead_ms, 0);
}

static bool may_draw(const struct hand *hand, const struct job *job)
{
    const struct task_progress *progress = &hand->task->is.progress;
    return task_draws_ranges(hand->task) && role_takes_units(hand->is.role) &&
           progress->halt == HALT_NONE && progress->state < TASK_FINISHING &&
           job->status == JOB_RUNNING;
}

struct ranges_message tasks_exchange(struct tasks *tasks, const struct machine *machine,
                                     const struct ranges_message *request, int64_t now_ms)
{
    struct ranges_message answer = ranges_message_create(request->id, request->serial);
    struct hand *hand = hand_find(tasks, request->id.job);
    const struct job *job = hand ? queue_find(tasks->queue, hand->id) : NULL;
    if (!job || !job->claim || job->claim->slot->machine != machine ||
        !claim_id_equal(job_claim_id(job), request->id)) {
        answer.is_void = answer.is_exhausted = true;
        return answer;
    }
    take_results(hand, request->results);
    answer.stop_by_ms = stop_by_ms(hand, job->claim);
    answer.is_exhausted = !may_draw(hand, job) || now_ms >= answer.stop_by_ms ||
                          !draw(hand, job->claim, request->wanted, answer.ranges);
    hand->is.was_turned_away |= answer.is_exhausted && request->wanted > 0;
    hand_save(hand);
    task_changed(hand->task);
    return answer;
}
