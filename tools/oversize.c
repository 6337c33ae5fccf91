#include "tools/oversize.h"

#include <inttypes.h>

#include "classad/eval.h"
#include "common/config/text.h"
#include "common/shape.h"

enum {
    REQUEST_LIMIT = 16
};

struct request {
    struct job_id job;
    struct resources amounts;
};

struct oversize {
    struct resource_kinds *kinds;
    GArray *requests; /* none of which fits within another */
};

struct oversize *oversize_create(void)
{
    struct oversize *oversize = g_new(struct oversize, 1);
    *oversize = (struct oversize){resource_kinds_create(),
                                  g_array_new(false, false, sizeof(struct request))};
    return oversize;
}

void oversize_destroy(struct oversize *oversize)
{
    resource_kinds_destroy(oversize->kinds);
    g_array_unref(oversize->requests);
    g_free(oversize);
}

void oversize_note(struct oversize *oversize, const struct classad *job)
{
    struct shape shape;
    if (!shape_of_job(job, NULL, oversize->kinds, 0, &shape, NULL))
        return;
    GArray *requests = oversize->requests;
    for (guint i = requests->len; i-- > 0;) {
        const struct resources *known = &g_array_index(requests, struct request, i).amounts;
        if (resources_fit(&shape.per_node, known))
            return;
        if (resources_fit(known, &shape.per_node))
            g_array_remove_index(requests, i);
    }
    if (requests->len < REQUEST_LIMIT)
        g_array_append_vals(requests, &(struct request){job_id_of(job), shape.per_node}, 1);
}

struct search {
    const struct resource_kinds *kinds;
    const struct resources *wanted;
    struct resources nearest; /* the slot that has the greatest part of what it lacks most */
    double nearest_part;      /* below 0 until a slot is seen */
};

static bool look_at_slot(void *arg, const struct classad *slot)
{
    struct search *search = arg;
    struct resources total = {0};
    double part = 1;
    for (int i = 0; i < search->kinds->count; i++) {
        total.amount[i] = classad_integer_of(slot, search->kinds->kind[i].total_slot, 0);
        if (search->wanted->amount[i] > 0)
            part = MIN(part, (double)total.amount[i] / (double)search->wanted->amount[i]);
    }
    if (part > search->nearest_part) {
        search->nearest = total;
        search->nearest_part = part;
    }
    return part < 1;
}

/* In the kinds that are wanted and of which the nearest slot has too little. */
static char *spell(const struct search *search, const struct resources *amounts)
{
    static const char *const units[] = {
        [RESOURCE_CPUS] = "cores",
        [RESOURCE_MEMORY] = "MiB of memory",
        [RESOURCE_DISK] = "KiB of disk",
        [RESOURCE_GPUS] = "GPUs",
    };
    GString *words = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (search->wanted->amount[i] > search->nearest.amount[i])
            g_string_append_printf(words, "%s%" PRId64 " %s", words->len ? " and " : "",
                                   amounts->amount[i], units[i]);
    return g_string_free(words, false);
}

void oversize_warn(const struct oversize *oversize, struct session *session,
                   struct origin submit_file)
{
    for (guint i = 0; i < oversize->requests->len; i++) {
        const struct request *request = &g_array_index(oversize->requests, struct request, i);
        struct search search = {oversize->kinds, &request->amounts, .nearest_part = -1};
        AUTO_MESSAGE query = query_create(
            QUERY_PARENT_SLOTS, "TotalSlotCpus TotalSlotMemory TotalSlotDisk TotalSlotGPUs");
        struct error err;
        if (!session_each(session, &query, look_at_slot, &search, &err) || search.nearest_part < 0)
            return;
        if (search.nearest_part >= 1)
            continue;
        g_autofree char *wanted = spell(&search, search.wanted),
                        *had = spell(&search, &search.nearest);
        text_warn(submit_file,
                  "job %d.%d fits no machine in the pool: it asks for %s, and the nearest has %s",
                  request->job.cluster, request->job.proc, wanted, had);
    }
}
