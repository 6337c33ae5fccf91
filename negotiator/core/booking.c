#include "negotiator/core/booking.h"

static void charge(struct claims *claims, const struct claim *claim, int count, int64_t now_ms)
{
    accounts_charge(claims->accounts, claim->submitter, claim->weight, count, now_ms);
    concurrency_charge(claims->concurrency, claim->limits, count);
}

static double cores_of(const struct claim *claim)
{
    return (double)claim->portion->amount[RESOURCE_CPUS];
}

static struct claim *add(struct claims *claims, struct job *job, const struct placement *placement,
                         struct submitter *submitter, int64_t now_ms)
{
    struct claim *claim = g_new(struct claim, 1);
    *claim = (struct claim){
        .job = job,
        .slot = placement->slot,
        .weight = placement->weight,
        .submitter = submitter,
        .limits = job->claim ? NULL : concurrency_needs(claims->concurrency, job->ad),
        .since_ms = now_ms,
        .first_ms = now_ms,
        .borrowed = placement->borrowed,
    };
    if (!job->claim)
        job->claim = claim;
    claim_set_portion(claim, &placement->portion);
    claim_enlist(claim);
    farm_take(claims->farm, claim->slot, claim->portion);
    charge(claims, claim, 1, now_ms);
    return claim;
}

struct claim *booking_begin(struct claims *claims, struct job *job, const struct job_class *class,
                            const struct placement *placement, int64_t now_ms)
{
    struct claim *claim = add(claims, job, placement, job->lane->submitter, now_ms);
    meters_change(claims->meters, claim->submitter, cores_of(claim), now_ms);
    claim->duration_ms = class->shape.duration_ms;
    claim->evictable = class->evictable;
    debts_claim_began(claims->debts, job->lane, claim);
    return claim;
}

struct claim *booking_restore(struct claims *claims, struct job *job,
                              const struct claim_terms *terms, int64_t now_ms)
{
    struct machine *machine = farm_machine(claims->farm, terms->startd, now_ms);
    struct placement placement = {farm_slot(claims->farm, machine, terms->slot), terms->portion,
                                  .weight = terms->weight};
    placement.slot->gone_ms = terms->gone_ms;
    /* Charged as of the stored priority, since the job ran all the while that we were down. */
    struct submitter *submitter = accounts_of_job(claims->accounts, job->ad, now_ms);
    struct claim *claim = add(claims, job, &placement, submitter, submitter->updated_ms);
    meters_resume(claims->meters, submitter, cores_of(claim), now_ms);
    claim->since_ms = classad_integer_of(job->ad, "JobCurrentStartDate", 0) * MS_PER_S;
    claim->duration_ms = shape_duration_ms(job->ad);
    claim->evictable = job_accepts_eviction(job->ad);
    claims->lease_check_ms = MIN(claims->lease_check_ms, claims_lease_end_ms(claims, claim));
    return claim;
}

void booking_offer(struct claims *claims, const struct claim *claim, struct classad *ad)
{
    const struct slot *slot = claim->slot;
    struct claim_message offer = {job_claim_id(claim->job), g_strdup(slot->name), *claim->portion,
                                  ad};
    outbox_post(claims->outbox, slot->machine->peer,
                (struct message){.kind = MESSAGE_CLAIM, .claim = offer});
    note(claims->notes, LOG_LEVEL_DEBUG, "job %d.%d goes to %s", offer.id.job.cluster,
         offer.id.job.proc, slot->name);
}

void booking_discharge(struct claims *claims, const struct claim *claim, int64_t now_ms)
{
    charge(claims, claim, -1, now_ms);
    meters_change(claims->meters, claim->submitter, -cores_of(claim), now_ms);
}

void booking_vacate(struct claims *claims, struct claim *claim, int64_t now_ms)
{
    struct slot *slot = claim->slot;
    struct resources portion = *claim->portion;
    claim_discard(claim);
    farm_give_back(claims->farm, slot, &portion);
    debts_room_freed(claims->debts, slot);
    drains_room_freed(claims->drains, slot->machine, now_ms);
    matcher_stir(claims->matcher);
}
