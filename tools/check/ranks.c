/* ranks.c: whether the pre-job rank leaves ties for a job's own Rank to break.
 *
 * It is tried on slots that differ as those of a working farm do, so its form does not matter. */
#include "classad/eval.h"
#include "startd/core/startd.h"
#include "tools/check/checks.h"

enum {
    PROBE_COUNT = 16,
    /* A few tiers, such as idle and busy or new and old, still leave a job a choice. */
    MOST_TIERS = 4,
};

/* The Nth probe has N steps of each. */
static const struct {
    const char *name;
    double step;
} variables[] = {
    {"Cpus", 1},         {"Memory", 2000},       {"Disk", 1e7},
    {"LoadAvg", 1},      {"TotalLoadAvg", 1},    {"CondorLoadAvg", 1},
    {"SlotID", 1},       {"NumDynamicSlots", 1}, {"KFlops", 1e5},
    {"Mips", 1000},      {"TotalCpus", 4},       {"TotalSlotCpus", 4},
    {"DetectedCpus", 4}, {"TotalMemory", 16000}, {"TotalSlotMemory", 16000},
};

static struct classad *create_probe(const struct inspection *inspection,
                                    const struct startd_settings *startd, guint index)
{
    const GArray *machines = inspection->machines;
    struct classad *slot =
        machines ? classad_create_on(g_array_index(machines, struct machine_description,
                                                   index * machines->len / PROBE_COUNT)
                                         .facts)
                 : classad_create(inspection->readings->context);
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        classad_set_real(slot, variables[i].name, variables[i].step * (index + 1));
    classad_set_boolean(slot, "PartitionableSlot", true);
    if (startd->rank)
        classad_set(slot, "Rank", startd->rank);
    else
        classad_set_integer(slot, "Rank", 0);
    return slot;
}

static guint count_tiers(const struct inspection *inspection, const struct startd_settings *startd,
                         const struct classad_expr *rank)
{
    OWNED(classad) *job = classad_create(inspection->readings->context);
    classad_set_integer(job, "RequestCpus", 1);
    classad_set_integer(job, "RequestMemory", 2000);
    classad_set_integer(job, "RequestDisk", 1000);
    double values[PROBE_COUNT];
    g_autoptr(GHashTable) tiers = g_hash_table_new(g_double_hash, g_double_equal);
    for (guint i = 0; i < PROBE_COUNT; i++) {
        OWNED(classad) *slot = create_probe(inspection, startd, i);
        values[i] = classad_number_or(classad_eval(rank, (struct classad_env){slot, job, 0}), 0);
        g_hash_table_add(tiers, &values[i]);
    }
    return g_hash_table_size(tiers);
}

void check_ranks(const struct inspection *inspection)
{
    const struct reading *negotiator = readings_find(inspection->readings, "NEGOTIATOR");
    const struct reading *startd = readings_find(inspection->readings, "STARTD");
    if (!negotiator->settings || !startd->settings)
        return;
    guint tiers = count_tiers(inspection, &startd->settings->startd,
                              negotiator->settings->negotiator.pre_job_rank);
    if (tiers <= MOST_TIERS)
        return;
    bool is_the_machines = count_tiers(inspection, &(struct startd_settings){0},
                                       negotiator->settings->negotiator.pre_job_rank) <= MOST_TIERS;
    const char *knob = is_the_machines ? "RANK" : "NEGOTIATOR_PRE_JOB_RANK";
    findings_add(inspection->findings, FINDING_RANK,
                 config_origin((is_the_machines ? startd : negotiator)->config, knob),
                 "%s comes before a job's own Rank and leaves it few ties to break (%u values on "
                 "%d sample slots); to pack or spread jobs, use NEGOTIATOR_POST_JOB_RANK",
                 knob, tiers, PROBE_COUNT);
}
