#include "tools/simulator/results.h"

const char *idle_cause_title(enum idle_cause cause)
{
    static const char *const titles[IDLE_CAUSE_COUNT] = {
        [IDLE_NO_DEMAND] = "no demand",
        [IDLE_QUOTA] = "quota",
        [IDLE_FRAGMENTED] = "fragmented",
        [IDLE_STRANDED] = "stranded by memory",
        [IDLE_HELD] = "held or draining",
        [IDLE_CYCLE] = "waiting for a cycle",
        [IDLE_LOCALITY] = "waiting for a nearer place",
    };
    return titles[cause];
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

static void clear_task(void *pointer)
{
    struct task_result *task = pointer;
    g_free(task->name);
    g_free(task->state);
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
    free_array(results->tasks, clear_task);
    free_array(results->levels, clear_level);
    results_destroy(results->unsteered);
    clear_cohort(&results->all);
    g_free(results->description);
    g_free(results->label);
    g_free(results);
}
