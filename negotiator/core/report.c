#include "negotiator/core/report.h"

#include "classad/eval.h"

/* These keep a report to a few megabytes. */
enum {
    TENANT_LIMIT = 20000,
    FREE_SITE_LIMIT = 4096,
};

/* The daemon is given this many slots to choose from, and more for each hold that is lacking. */
enum {
    LEAST_CHOICE = 64,
    CHOICE_PER_HOLD = 2,
};

static void add_tenants(struct needs *needs, const struct slot *slot)
{
    guint first = needs->tenants->len;
    g_array_set_size(needs->tenants, first + slot->claims.length);
    struct tenant *tenant = &g_array_index(needs->tenants, struct tenant, first);
    EACH_CLAIM_ON(claim, slot)
        *tenant++ = (struct tenant){
            .portion = *claim->portion,
            .started_ms = claim->since_ms,
            .ends_by_ms = claim->duration_ms ? claim->since_ms + claim->duration_ms : NEVER,
            .typical_ms = claim->submitter->typical_run.ms,
            .borrower = claim->borrowed,
        };
}

static void add_site(struct needs *needs, const struct slot *slot)
{
    struct site site = {(int64_t)slot->row, slot_unclaimed(slot),
                        .held_for = slot->hold ? slot->hold->debt->id : 0};
    if (needs->tenants->len < TENANT_LIMIT && slot->claims.length > 0) {
        add_tenants(needs, slot);
        site.tenant_count = slot->claims.length;
    }
    g_array_append_val(needs->sites, site);
}

static void add_sites(struct needs *needs, const struct farm *farm,
                      const struct classad_rows *homes, size_t wanted, size_t *next_row)
{
    size_t row_count = farm->by_row->len, first = *next_row, free_sites = 0;
    for (size_t i = 0; i < row_count; i++) {
        const struct slot *slot = farm->by_row->pdata[(first + i) % row_count];
        if (!slot || !slot->partitionable || slot->machine->drain)
            continue;
        if (slot->hold && !slot->hold->preempts && !slot->hold->muster) {
            add_site(needs, slot);
        } else if (!slot->hold && classad_rows_has(homes, slot->row) &&
                   needs->tenants->len < TENANT_LIMIT &&
                   free_sites++ < MIN(wanted, FREE_SITE_LIMIT)) {
            add_site(needs, slot);
            *next_row = slot->row + 1;
        }
    }
}

/* A slot that has the room already, and will not have the job, is no home just now. */
static bool refuses_now(struct farm *farm, const struct classes *classes,
                        const struct job_class *class, const struct site *site, int64_t now_ms)
{
    if (!resources_fit(&class->shape.per_node, &site->free))
        return false;
    struct classad *slot = farm_slot_ad(farm, farm->by_row->pdata[site->slot]);
    struct classad_env env = {class->ad, slot, whole_seconds(now_ms)};
    return !classad_is_true(classad_eval(classes_condition(classes), env));
}

static void add_need(struct needs *needs, struct farm *farm, const struct classes *classes,
                     const struct debt *debt, int64_t now_ms)
{
    const struct job_class *class = debt->lane->class;
    struct need need = {debt->id, class->shape.per_node, debt_jobs_due(debt) - debt->preempting,
                        g_array_new(false, false, sizeof(guint))};
    for (guint i = 0; i < needs->sites->len; i++) {
        const struct site *site = &g_array_index(needs->sites, struct site, i);
        if (!site->held_for && classad_rows_has(&class->homes, site->slot) &&
            !refuses_now(farm, classes, class, site, now_ms))
            g_array_append_val(need.homes, i);
    }
    g_array_append_val(needs->needs, need);
}

struct needs report_needs(struct farm *farm, struct classes *classes, const GPtrArray *debts,
                          size_t *next_row, int64_t now_ms)
{
    struct needs needs = needs_create();
    needs.farm_cores = farm->cores;
    AUTO_ROWS homes = {0};
    size_t wanted = LEAST_CHOICE;
    for (guint i = 0; i < debts->len; i++) {
        const struct debt *debt = debts->pdata[i];
        wanted += CHOICE_PER_HOLD * (size_t)(debt_jobs_due(debt) - debt->rooms);
        classad_rows_add_all(&homes, classes_homes(classes, debt->lane->class, now_ms));
    }
    /* Room for them all at once, since the array may come to megabytes. */
    g_array_set_size(needs.tenants, (guint)MIN(farm->claim_count, TENANT_LIMIT));
    g_array_set_size(needs.tenants, 0);
    add_sites(&needs, farm, &homes, wanted, next_row);
    for (guint i = 0; i < debts->len; i++)
        add_need(&needs, farm, classes, debts->pdata[i], now_ms);
    return needs;
}
