#include "tools/bundle/pool/shift.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/host.h"
#include "common/instant.h"
#include "tools/bundle/offspring.h"
#include "tools/bundle/pool/crew.h"
#include "tools/bundle/pool/inbox.h"
#include "tools/bundle/pool/reckoning.h"

enum {
    GLANCE_MS = 100,
    REST_FACTOR = 50, /* so that a large pool spends little of its time on our questions */
    LONGEST_REST_MS = 10000,
    QUIET_MS = 3000,      /* after its chance to be matched, a job that has not started will not */
    LAST_NODE_MS = 60000, /* how long stragglers are waited for, if only they could give work */
    FIRST_NODE_MS = 300000,
    VACATE_MS = 10000, /* Together with the crew's leaving, less than Slurm's usual 30 s. */
    KILL_MS = 3000,
};

struct shift {
    const struct bundle_plan *plan;
    struct report *report;
    struct head *head;
    struct inbox *inbox;
    struct reckoning *reckoning;
    struct crew *crew; /* NULL on one machine */
    struct glance glance;
    int64_t active_ms; /* when something last ran or arrived */
    int64_t joined_ms; /* when a node last joined, or the launcher was called */
    int64_t manned_ms; /* when there last was a node */
    bool has_stopped;  /* a daemon has, in good order */
};

static void reap(struct shift *shift)
{
    int status = 0;
    for (pid_t pid; (pid = offspring_reap(&status));)
        if (shift->crew)
            crew_note_end(shift->crew, pid, status);
}

/* True if a signal comes first. */
static bool is_signalled_by(struct shift *shift, int64_t until_ms)
{
    do {
        if (offspring_await(until_ms))
            return true;
        reap(shift);
    } while (monotonic_ms() < until_ms);
    return false;
}

static void announce_nodes(const struct shift *shift, int64_t joined_before, int64_t present_before)
{
    int64_t present = shift->glance.nodes, expected = shift->plan->nodes;
    if (shift->report->nodes > joined_before)
        fprintf(stderr, "The pool in %s has %" PRId64 " of %s.\n", shift->head->pool->directory,
                shift->report->nodes, count_words(expected, "node").text);
    if (present < present_before && !shift->glance.is_closing)
        remark(NULL, NOWHERE, "%s left the pool; %" PRId64 " of %" PRId64 " go on",
               count_words(present_before - present, "node").text, present, shift->report->nodes);
}

/* False if the negotiator did not answer; it is then about to be started again. */
static bool observe(struct shift *shift, struct error *err)
{
    struct glance before = shift->glance;
    int64_t joined_before = shift->report->nodes;
    if (!reckoning_glance(shift->reckoning, &shift->glance, err)) {
        shift->glance = before;
        return false;
    }
    announce_nodes(shift, joined_before, before.nodes);
    const struct glance *glance = &shift->glance;
    bool has_arrivals = inbox_take_arrivals(shift->inbox);
    int64_t now_ms = monotonic_ms();
    shift->glance.has_work |= has_arrivals;
    if (glance->has_running || has_arrivals || glance->has_work != before.has_work ||
        job_id_compare(glance->last, before.last) != 0)
        shift->active_ms = now_ms;
    if (glance->nodes > before.nodes)
        shift->joined_ms = now_ms;
    if (glance->nodes > 0)
        shift->manned_ms = now_ms;
    return true;
}

static int64_t quiet_ms(const struct shift *shift)
{
    const struct negotiator_settings *negotiator = &shift->head->session->settings->negotiator;
    return QUIET_MS + (negotiator->mode == MODE_CYCLE ? negotiator->interval_ms : 0);
}

static bool is_out_of_work(const struct shift *shift)
{
    int64_t now_ms = monotonic_ms();
    if (shift->glance.has_running || now_ms < shift->active_ms + shift->plan->linger_ms)
        return false;
    if (!shift->glance.has_work)
        return true;
    bool expects_more = shift->report->nodes < shift->plan->nodes;
    return shift->glance.nodes > 0 && now_ms >= shift->active_ms + quiet_ms(shift) &&
           now_ms >= shift->joined_ms + MAX(expects_more ? LAST_NODE_MS : 0, quiet_ms(shift));
}

static bool is_manned(const struct shift *shift, struct error *err)
{
    if (monotonic_ms() >= shift->manned_ms + FIRST_NODE_MS)
        return error_set(err, "no node has joined the pool; see the logs in %s, and --address",
                         shift->head->pool->host.log_dir);
    return !shift->crew || shift->glance.nodes > 0 || crew_is_there(shift->crew, err);
}

static enum bundle_ending judge(struct shift *shift, struct error *err)
{
    if (!head_mend(shift->head, &shift->has_stopped, err))
        return BUNDLE_BROKEN;
    bool has_answered = observe(shift, err);
    const struct glance *glance = &shift->glance;
    if (monotonic_ms() >= shift->report->stop_ms || (glance->is_closing && !glance->has_claims))
        return BUNDLE_OUT_OF_TIME;
    if (shift->has_stopped)
        return glance->is_closing ? BUNDLE_OUT_OF_TIME : BUNDLE_SIGNALLED;
    if (has_answered && is_out_of_work(shift))
        return BUNDLE_OUT_OF_WORK;
    if (is_manned(shift, err))
        return BUNDLE_GOES_ON;
    return is_signalled_by(shift, monotonic_ms() + SIGNAL_LAG_MS) ? BUNDLE_SIGNALLED
                                                                  : BUNDLE_BROKEN;
}

static enum bundle_ending work_until_the_end(struct shift *shift, struct error *err)
{
    for (;;) {
        int64_t start_ms = monotonic_ms();
        enum bundle_ending ending = judge(shift, err);
        if (ending != BUNDLE_GOES_ON)
            return ending;
        int64_t rest_ms =
            CLAMP(REST_FACTOR * (monotonic_ms() - start_ms), GLANCE_MS, LONGEST_REST_MS);
        if (is_signalled_by(shift, MIN(start_ms + rest_ms, shift->report->stop_ms)))
            return BUNDLE_SIGNALLED;
    }
}

static bool pass_over(UNUSED void *arg, UNUSED const struct classad *ad)
{
    return true;
}

/* Through the negotiator, for launchers differ in what they make of a signal. The drain lapses with
 * our connection, so the next allocation finds none. True once no node has a claim. */
static bool evict(struct shift *shift, enum drain_schedule schedule, int64_t patience_ms)
{
    struct error err;
    for (int64_t until_ms = monotonic_ms() + patience_ms; monotonic_ms() < until_ms;) {
        AUTO_MESSAGE request = {
            .kind = MESSAGE_DRAIN,
            .drain = {schedule, selection_create(), NEVER,
                      .reason = g_strdup("the bundle is ending"), .lapses = true},
        };
        if (head_revive(shift->head, &err) &&
            session_each(shift->head->session, &request, pass_over, NULL, &err) &&
            reckoning_glance(shift->reckoning, &shift->glance, &err) && !shift->glance.has_claims)
            return true;
        is_signalled_by(shift, monotonic_ms() + GLANCE_MS);
    }
    return false;
}

static void wind_up(struct shift *shift)
{
    struct report *report = shift->report;
    int64_t end_s = time(NULL);
    if (!evict(shift, DRAIN_QUICK, VACATE_MS))
        evict(shift, DRAIN_FAST, KILL_MS);
    g_clear_pointer(&shift->crew, crew_dismiss);
    if (report->nodes > 0 && report->nodes < shift->plan->nodes)
        remark(NULL, NOWHERE, "only %" PRId64 " of %" PRId64 " nodes joined the pool",
               report->nodes, shift->plan->nodes);
    struct error err;
    g_autofree char *path = head_path(shift->head, "report.json");
    report->end_ms = monotonic_ms();
    if (!head_revive(shift->head, &err) || !reckoning_close(shift->reckoning, end_s, &err) ||
        !report_save(report, path, &err))
        error_report(&err);
}

static bool raise_nodes(struct shift *shift, struct error *err)
{
    shift->active_ms = shift->joined_ms = shift->manned_ms = monotonic_ms();
    if (!bundle_has_workers(shift->plan))
        return head_offer_itself(shift->head, err);
    shift->crew = crew_launch(shift->head, err);
    return shift->crew != NULL;
}

static bool work_in(struct head *head, struct report *report, struct error *err)
{
    OWNED(inbox) *inbox = inbox_open(head, report, err);
    OWNED(reckoning) *reckoning = inbox ? reckoning_open(head->session, report, err) : NULL;
    if (!reckoning)
        return false;
    struct shift shift = {head->plan, report, head, inbox, .reckoning = reckoning};
    bool took_all = inbox_take_operands(inbox, head->plan->files);
    if (!raise_nodes(&shift, err))
        return false;
    report->ending = work_until_the_end(&shift, err);
    wind_up(&shift);
    return report->ending != BUNDLE_BROKEN &&
           (took_all || error_set(err, "not every submit file was accepted"));
}

bool shift_work(struct bundle_plan *plan, struct report *report, struct error *err)
{
    if (report->stop_ms != NEVER)
        plan->deadline_s = whole_seconds(g_get_real_time() / G_TIME_SPAN_MILLISECOND +
                                         report->stop_ms - monotonic_ms());
    struct head *head = head_open(plan, err);
    bool has_worked = head && work_in(head, report, err);
    head_close(head);
    offspring_end();
    return has_worked;
}
