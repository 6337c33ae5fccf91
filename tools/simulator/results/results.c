#include "tools/simulator/results.h"

static const struct {
    const char *key;
    const char *title;
} causes[IDLE_CAUSE_COUNT] = {
    [IDLE_NO_DEMAND] = {"no_demand", "no demand"},
    [IDLE_QUOTA] = {"quota", "quota"},
    [IDLE_FRAGMENTED] = {"fragmented", "fragmented"},
    [IDLE_STRANDED] = {"stranded", "stranded by memory"},
    [IDLE_HELD] = {"held", "held or draining"},
    [IDLE_CYCLE] = {"cycle", "waiting for a cycle"},
    [IDLE_LOCALITY] = {"locality", "waiting for a nearer place"},
};

const char *idle_cause_title(enum idle_cause cause)
{
    return causes[cause].title;
}

const char *idle_cause_key(enum idle_cause cause)
{
    return causes[cause].key;
}

static void clear_cohort(void *cohort)
{
    g_free(((struct cohort *)cohort)->name);
}

static void clear_group(void *pointer)
{
    struct group_result *group = pointer;
    clear_cohort(&group->own);
    g_clear_pointer(&group->cores, g_array_unref);
}

static void clear_machine(void *pointer)
{
    struct machine_result *machine = pointer;
    g_free(machine->name);
    g_free(machine->rack);
}

static void clear_level(void *level)
{
    g_array_unref(((struct level_result *)level)->jobs);
}

static void free_array(GArray *array, GDestroyNotify clear)
{
    if (!array)
        return;
    g_array_set_clear_func(array, clear);
    g_array_unref(array);
}

void results_destroy(struct results *results)
{
    if (!results)
        return;
    for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
        free_array(results->idle_cores[cause], NULL);
    free_array(results->groups, clear_group);
    free_array(results->shapes, clear_cohort);
    free_array(results->queues, clear_cohort);
    free_array(results->machines, clear_machine);
    free_array(results->skipped, NULL);
    free_array(results->levels, clear_level);
    results_destroy(results->unsteered);
    clear_cohort(&results->all);
    g_free(results->description);
    g_free(results->label);
    g_free(results);
}
