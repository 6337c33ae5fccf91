/* starvation.c: who would starve, by running the workload in the simulator. */
#include <inttypes.h>

#include "common/words.h"
#include "defrag/core/defrag.h"
#include "tools/check/checks.h"
#include "tools/simulate/trial.h"

static void tell_if_starved(const char *what, const struct cohort *cohort, struct origin at,
                            const char *advice, struct findings *findings)
{
    if (cohort->starved)
        findings_add(findings, FINDING_STARVED, at,
                     "%s %s would starve: from %s on it holds under a tenth of its due for %s, and "
                     "a job waits up to %s%s",
                     what, cohort->name, duration_words(cohort->drought_from_s).text,
                     duration_words(cohort->drought_s).text,
                     duration_words(cohort->waits.longest_s).text, advice);
}

/* The knob that keeps room from being held for large jobs, or NULL. */
static const char *knob_against_holds(const struct defrag_settings *defrag)
{
    if (defrag_policy_in_force(defrag) == DEFRAG_DEMAND)
        return NULL;
    if (defrag->policy != DEFRAG_AUTO)
        return "DEFRAG_POLICY";
    return defrag->machines_per_hour > 0 ? "DEFRAG_DRAINING_MACHINES_PER_HOUR" : "NEGOTIATOR_MODE";
}

static void review_shapes(const struct inspection *inspection, const GArray *shapes,
                          struct origin workload)
{
    const struct reading *defrag = readings_find(inspection->readings, "DEFRAG");
    const char *knob = knob_against_holds(&defrag->settings->defrag);
    for (guint i = 0; i < shapes->len; i++) {
        const struct cohort *shape = &g_array_index(shapes, struct cohort, i);
        tell_if_starved("the shape", shape, knob ? config_origin(defrag->config, knob) : workload,
                        knob ? "; DEFRAG_POLICY = demand holds room for large jobs" : "",
                        inspection->findings);
        if (shape->misfits > 0)
            findings_add(inspection->findings, FINDING_MISFIT, workload,
                         "no machine would take %s of the shape %s",
                         count_words(shape->misfits, "job").text, shape->name);
    }
}

static void review_groups(const struct inspection *inspection, const GArray *groups)
{
    const struct config *config = readings_find(inspection->readings, "NEGOTIATOR")->config;
    for (guint i = 0; i < groups->len; i++) {
        const struct cohort *group = &g_array_index(groups, struct group_result, i).own;
        tell_if_starved("the group", group, quota_origin(config, group->name), "",
                        inspection->findings);
    }
}

void check_starvation(const struct inspection *inspection, const struct plan *plan)
{
    struct error err;
    struct progress progress = {0};
    struct trial *trial = trial_create(plan, plan->variants->pdata[0], &progress, &err);
    struct results *results = trial ? trial_run(trial, &err) : NULL;
    trial_destroy(trial);
    if (!results) {
        findings_add_fault(inspection->findings, &err);
        return;
    }
    struct origin workload = {.file = plan->workload_path};
    review_groups(inspection, results->groups);
    review_shapes(inspection, results->shapes, workload);
    for (guint i = 0; i < results->queues->len; i++)
        tell_if_starved("the queue", &g_array_index(results->queues, struct cohort, i), workload,
                        "", inspection->findings);
    results_destroy(results);
}
