#include "tools/provision/core/likeness.h"

#include <inttypes.h>

#include "common/slot_ad.h"
#include "startd/core/startd.h"

#define AMPLE_DISK_KIB (INT64_C(1) << 40)

/* For jobs that ask about the slot's time in their Requirements. */
static struct classad *with_deadline(struct classad *slot, const struct resource_settings *resource)
{
    struct classad *ad = classad_create_on(slot);
    g_autofree char *text =
        g_strdup_printf("time() + %" PRId64, whole_seconds(resource->lifetime_ms));
    OWNED(classad_expr) *deadline = classad_parse_builtin(classad_context_of(ad), text);
    classad_set(ad, SLOT_DEADLINE_ATTRIBUTE, deadline);
    return ad;
}

static GPtrArray *advertised_slots(struct startd *startd, const struct resource_settings *resource)
{
    startd_keeper_ready(startd, NEVER, 0);
    startd_connected(startd, 0);
    GPtrArray *slots = classad_array_create();
    const GArray *outbox = startd_outbox(startd);
    for (guint i = 0; i < outbox->len; i++) {
        const struct startd_action *action = &g_array_index(outbox, struct startd_action, i);
        if (action->kind != STARTD_SEND || action->message.kind != MESSAGE_MACHINE)
            continue;
        const GPtrArray *announced = action->message.machine.slots;
        for (guint j = 0; j < announced->len; j++)
            g_ptr_array_add(slots, with_deadline(announced->pdata[j], resource));
    }
    return slots;
}

GPtrArray *likeness_create(const struct resource_settings *resource, const struct settings *worker,
                           struct classad *facts, struct resource_kinds *kinds, struct error *err)
{
    struct startd_setup setup = {
        .kinds = kinds,
        .settings = worker,
        .machine = {.name = worker->host.full_hostname, .facts = facts},
    };
    int64_t *total = setup.machine.total.amount;
    total[RESOURCE_CPUS] = worker->startd.cpus;
    total[RESOURCE_MEMORY] = worker->startd.memory_mib;
    total[RESOURCE_DISK] = worker->startd.disk_kib ? worker->startd.disk_kib : AMPLE_DISK_KIB;
    total[RESOURCE_GPUS] = resource->gpus;
    OWNED(startd) *startd = startd_create(&setup, 0, err);
    return startd ? advertised_slots(startd, resource) : NULL;
}
