/* fit.c: whether a startd would take the slots. */
#include "common/roster.h"
#include "startd/core/division.h"
#include "tools/check/checks.h"

static const int64_t AMPLE = INT64_C(1) << 32;

static bool try_machine(const struct inspection *inspection, const struct settings *settings,
                        struct machine_description machine)
{
    struct startd_setup setup = {inspection->kinds, settings, .machine = machine};
    struct error err;
    OWNED(startd) *startd = startd_create(&setup, 0, &err);
    if (startd)
        return true;
    if (inspection->machines)
        error_wrap(&err, NOWHERE, "on %s", machine.name);
    findings_add_fault(inspection->findings, &err);
    return false;
}

void check_fit(const struct inspection *inspection)
{
    const struct settings *settings = readings_find(inspection->readings, "STARTD")->settings;
    const GArray *machines = inspection->machines;
    if (!settings)
        return;
    if (machines) {
        for (guint i = 0; i < machines->len; i++)
            if (!try_machine(inspection, settings,
                             g_array_index(machines, struct machine_description, i)))
                break;
        return;
    }
    /* Slots that are meant for other hosts can still be wrongly written. */
    bool runs_here = roster_of(&settings->host) & 1U << POOL_STARTD;
    OWNED(classad) *facts = classad_create(inspection->readings->context);
    struct machine_description host = {
        .name = settings->host.full_hostname,
        .total.amount[RESOURCE_CPUS] = runs_here ? settings->startd.cpus : SLOT_LIMIT,
        .total.amount[RESOURCE_MEMORY] = runs_here ? settings->startd.memory_mib : AMPLE,
        .total.amount[RESOURCE_DISK] = AMPLE,
        .swap_kib = AMPLE,
        .facts = facts,
    };
    try_machine(inspection, settings, host);
}
