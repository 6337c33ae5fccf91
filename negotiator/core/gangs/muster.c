#include "negotiator/core/gangs/muster.h"

enum {
    STRAGGLING =
        8, /* times a job's run. The last of a thousand ordinary jobs may take about this */
    UNKNOWN_RUN_MS = 1800 * MS_PER_S,
};

struct ending {
    int64_t at_ms;
    const struct resources *portion;
};

/* One that has outlasted its submitter's usual jobs is given as long again as it has had. */
static int64_t end_of(const struct claim *claim, int64_t guess_ms)
{
    if (claim->borrowed && claim->evictable)
        return 0;
    if (claim->duration_ms > 0)
        return claim->since_ms + claim->duration_ms;
    if (guess_ms == NEVER)
        return NEVER;
    int64_t usual_ms = claim->since_ms + claim->submitter->typical_run.ms;
    return usual_ms > guess_ms ? usual_ms : guess_ms + MAX(guess_ms - claim->since_ms, 1);
}

static int compare_endings(gconstpointer left, gconstpointer right)
{
    const struct ending *a = left, *b = right;
    return (a->at_ms > b->at_ms) - (a->at_ms < b->at_ms);
}

int64_t slot_ready_ms(const struct slot *slot, const struct resources *room, int64_t guess_ms)
{
    struct resources free = slot_unclaimed(slot);
    if (slot->claims.length == 0 || (slot->partitionable && resources_fit(room, &free)))
        return 0;
    g_autoptr(GArray) endings = g_array_new(false, false, sizeof(struct ending));
    EACH_CLAIM_ON(claim, slot)
        g_array_append_vals(endings, &(struct ending){end_of(claim, guess_ms), claim->portion}, 1);
    g_array_sort(endings, compare_endings);
    for (guint i = 0; i < endings->len; i++) {
        const struct ending *ending = &g_array_index(endings, struct ending, i);
        resources_add(&free, ending->portion);
        if (resources_fit(room, &free))
            return ending->at_ms;
    }
    return NEVER;
}

/* What is sure to come free in time need not be kept twice: a job that waits for a GPU takes the
 * core of the job that has it, and the other cores stay at work. */
static void keep_room(const struct muster *muster, const struct hold *hold)
{
    struct resources coming = {0};
    EACH_CLAIM_ON(claim, hold->slot)
        if (claim->duration_ms > 0 && claim->since_ms + claim->duration_ms <= muster->expected_ms)
            resources_add(&coming, claim->portion);
    struct resources kept = resources_beyond(&hold->room, &coming);
    farm_keep(muster->farm, hold->slot, &kept);
}

static void look_at(struct muster *muster, struct hold *hold)
{
    hold->own_ready_ms = slot_ready_ms(hold->slot, &hold->room, NEVER);
    muster->clear -= hold->ready;
    hold->ready = hold_is_clear(hold);
    muster->clear += hold->ready;
    keep_room(muster, hold);
}

static void look_at_all(struct muster *muster)
{
    int64_t last_ms = 0;
    for (guint i = 0; i < muster->holds->len; i++)
        last_ms = MAX(last_ms, ((const struct hold *)muster->holds->pdata[i])->own_ready_ms);
    bool is_sooner = last_ms < muster->expected_ms;
    muster->expected_ms = MIN(muster->expected_ms, last_ms);
    for (guint i = 0; i < muster->holds->len; i++) {
        struct hold *hold = muster->holds->pdata[i];
        hold->expected_ms = muster->expected_ms;
        hold->obstructed = last_ms > 0;
        if (is_sooner)
            keep_room(muster, hold);
        if (!hold->obstructed)
            hold_evict_borrowers(hold, muster->outbox);
    }
}

struct muster *muster_create(struct farm *farm, struct negotiator_outbox *outbox, struct debt *debt,
                             const struct classad_rows *rows, const struct resources *room,
                             int64_t expected_ms, int64_t now_ms)
{
    struct muster *muster = g_new(struct muster, 1);
    *muster = (struct muster){farm, outbox, g_ptr_array_new(), .expected_ms = expected_ms,
                              .began_ms = now_ms};
    farm->musters++;
    classad_rows_copy(&muster->rows, rows);
    CLASSAD_ROWS_EACH(row, rows) {
        struct hold *hold = hold_create(farm->by_row->pdata[row], room);
        hold->debt = debt;
        hold->muster = muster;
        hold->slot->is_mustering = true;
        g_ptr_array_add(muster->holds, hold);
        look_at(muster, hold);
    }
    look_at_all(muster);
    return muster;
}

void muster_destroy(struct muster *muster)
{
    for (guint i = 0; i < muster->holds->len; i++) {
        struct hold *hold = muster->holds->pdata[i];
        hold->slot->is_mustering = false;
        hold_destroy(hold, muster->farm, muster->outbox);
    }
    muster->farm->musters--;
    g_ptr_array_unref(muster->holds);
    classad_rows_finish(&muster->rows);
    g_free(muster);
}

void muster_update(struct hold *hold)
{
    look_at(hold->muster, hold);
    look_at_all(hold->muster);
}

bool muster_lends_on_trust(const struct muster *muster, const struct job_class *class,
                           int64_t now_ms)
{
    int64_t run_ms =
        class->shape.duration_ms ? class->shape.duration_ms : muster->farm->typical_run.ms;
    int64_t horizon_ms = STRAGGLING * (run_ms ? run_ms : UNKNOWN_RUN_MS);
    bool is_far = now_ms + horizon_ms <= muster->expected_ms;
    bool is_stalled = now_ms >= muster->expected_ms && now_ms >= muster->began_ms + horizon_ms;
    return muster->clear < muster->holds->len && (is_far || is_stalled);
}
