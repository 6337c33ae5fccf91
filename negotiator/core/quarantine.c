#include "negotiator/core/quarantine.h"

#include <inttypes.h>

enum {
    OWNERS_TO_CLOSE = 2,
    MACHINES_PER_QUARANTINE = 4,
    LONGEST_FACTOR = 16,
    CLAIMS_ASKED = 512, /* of the submitter's oldest */
    SUCCESS_LIMIT = 10000,

    /* A job elsewhere does well once it has lasted so much longer than those that failed. */
    OUTLASTING_FACTOR = 4,
    OUTLASTING_MS = 5 * MS_PER_S,
};

/* One owner's quick failures on a machine. */
struct complaint {
    char *owner;
    int64_t failures;
    int64_t longest_ms;
    bool is_upheld;
};

/* A machine on which no job has done well since one failed quickly. */
struct suspect {
    char *machine;
    int64_t since_ms;
    GArray *complaints; /* in the order of their first failures */
    int upheld;
    int64_t until_ms; /* NEVER unless some are upheld */
    int64_t factor;   /* by which the next quarantine is longer than the first */
};

struct success {
    char *machine;
    int64_t at_ms;
};

struct quarantine {
    struct farm *farm;
    const struct quarantine_settings *settings;
    const struct notes *notes;
    GHashTable *suspects; /* by machine */
    GPtrArray *confined;  /* those with a complaint upheld */
    GHashTable
        *successes; /* the latest, by owner and program; kept only while there are suspects */
};

static void complaint_clear(void *complaint)
{
    g_free(((struct complaint *)complaint)->owner);
}

static void suspect_destroy(void *doomed)
{
    struct suspect *suspect = doomed;
    g_array_unref(suspect->complaints);
    g_free(suspect->machine);
    g_free(suspect);
}

static void success_destroy(void *success)
{
    g_free(((struct success *)success)->machine);
    g_free(success);
}

struct quarantine *quarantine_create(struct farm *farm, const struct notes *notes)
{
    struct quarantine *quarantine = g_new(struct quarantine, 1);
    *quarantine = (struct quarantine){
        .farm = farm,
        .settings = &farm->settings->negotiator.quarantine,
        .notes = notes,
        .suspects = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, suspect_destroy),
        .confined = g_ptr_array_new(),
        .successes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, success_destroy),
    };
    return quarantine;
}

void quarantine_destroy(struct quarantine *quarantine)
{
    if (!quarantine)
        return;
    g_hash_table_unref(quarantine->suspects);
    g_ptr_array_unref(quarantine->confined);
    g_hash_table_unref(quarantine->successes);
    g_free(quarantine);
}

static struct complaint *complaint_at(const struct suspect *suspect, guint index)
{
    return &g_array_index(suspect->complaints, struct complaint, index);
}

static const char *first_upheld(const struct suspect *suspect)
{
    guint index = 0;
    while (!complaint_at(suspect, index)->is_upheld)
        index++;
    return complaint_at(suspect, index)->owner;
}

static char *reason_for(const struct suspect *suspect)
{
    return suspect->upheld >= OWNERS_TO_CLOSE
               ? g_strdup("every job fails here at once")
               : g_strdup_printf("the jobs of %s fail here at once", first_upheld(suspect));
}

static struct classad *confined_ad(const struct suspect *suspect, struct classad *ad)
{
    struct classad *confined = classad_create_on(ad);
    g_autofree char *reason = reason_for(suspect);
    classad_set_boolean(confined, "Quarantined", suspect->upheld >= OWNERS_TO_CLOSE);
    classad_set_string(confined, "QuarantineReason", reason);
    classad_set_integer(confined, "QuarantineEnd", whole_seconds(suspect->until_ms));
    if (suspect->upheld < OWNERS_TO_CLOSE)
        classad_set_string(confined, "QuarantinedOwner", first_upheld(suspect));
    OWNED(classad_expr) *requirements = classad_parse_builtin(
        classad_context_of(ad),
        "!MY.Quarantined && TARGET.Owner =!= MY.QuarantinedOwner && MY.UsualRequirements");
    classad_set(confined, "UsualRequirements", classad_get(ad, "Requirements"));
    classad_set(confined, "Requirements", requirements);
    return confined;
}

bool quarantine_advertise(struct quarantine *quarantine, struct machine *machine,
                          struct classad *ad, int64_t now_ms, struct error *err)
{
    const struct suspect *suspect = g_hash_table_lookup(quarantine->suspects, machine->name);
    OWNED(classad) *shown =
        suspect && suspect->upheld ? confined_ad(suspect, ad) : classad_retain(ad);
    return farm_advertise(quarantine->farm, machine, shown, now_ms, err);
}

/* The slots were accepted as they are, so they cannot be refused now. */
static void advertise_again(struct quarantine *quarantine, const char *name, bool was_confined,
                            int64_t now_ms)
{
    struct machine *machine = g_tree_lookup(quarantine->farm->machines, name);
    for (size_t i = 0; machine && i < machine->slots->len; i++) {
        const struct slot *slot = machine->slots->pdata[i];
        if (!slot->ad)
            continue;
        const struct classad *shown = classad_base(slot->ad);
        OWNED(classad) *own = classad_retain(was_confined ? classad_base(shown) : shown);
        struct error ignored;
        quarantine_advertise(quarantine, machine, own, now_ms, &ignored);
    }
}

static void uphold(struct quarantine *quarantine, struct suspect *suspect,
                   struct complaint *complaint, int64_t now_ms)
{
    bool was_confined = suspect->upheld++ > 0;
    complaint->is_upheld = true;
    if (!was_confined)
        g_ptr_array_add(quarantine->confined, suspect);
    suspect->until_ms = now_ms + suspect->factor * quarantine->settings->duration_ms;
    advertise_again(quarantine, suspect->machine, was_confined, now_ms);
    g_autofree char *reason = reason_for(suspect);
    note(quarantine->notes, LOG_LEVEL_WARNING, "machine %s is in quarantine for %" PRId64 " s: %s",
         suspect->machine, whole_seconds(suspect->until_ms - now_ms), reason);
}

/* The counts stay, so that a relapse costs each owner only one more job. */
static void lift(struct quarantine *quarantine, struct suspect *suspect, int64_t now_ms)
{
    for (guint i = 0; i < suspect->complaints->len; i++)
        complaint_at(suspect, i)->is_upheld = false;
    suspect->upheld = 0;
    suspect->until_ms = NEVER;
    suspect->factor = MIN(2 * suspect->factor, LONGEST_FACTOR);
    g_ptr_array_remove(quarantine->confined, suspect);
    advertise_again(quarantine, suspect->machine, true, now_ms);
    note(quarantine->notes, LOG_LEVEL_INFO, "machine %s is out of quarantine", suspect->machine);
}

static char *program_of(const struct job *job)
{
    g_autofree char *owner = g_strdup(job_owner(job));
    return g_strdup_printf("%s\n%.500s", owner, classad_string_of(job->ad, "Cmd", ""));
}

static bool agree_in(const struct job *a, const struct job *b, const char *attribute)
{
    return classad_get(a->ad, attribute) == classad_get(b->ad, attribute);
}

static bool does_well_elsewhere(const struct quarantine *quarantine, const struct suspect *suspect,
                                const struct claim *failed, int64_t longest_ms, int64_t now_ms)
{
    g_autofree char *program = program_of(failed->job);
    const struct success *success = g_hash_table_lookup(quarantine->successes, program);
    if (success && success->at_ms >= suspect->since_ms &&
        !g_str_equal(success->machine, suspect->machine))
        return true;
    int64_t long_ms =
        MIN(quarantine->settings->quick_ms, MAX(OUTLASTING_FACTOR * longest_ms, OUTLASTING_MS));
    const struct claim *other = claim_at(failed->submitter->claims.head);
    for (int asked = 0; other && asked < CLAIMS_ASKED;
         other = claim_at(other->in_submitter.next), asked++) {
        const struct machine *machine = other->slot->machine;
        if (claim_has_started(other) && now_ms - other->since_ms > long_ms && machine->peer &&
            machine != failed->slot->machine && agree_in(other->job, failed->job, "Cmd") &&
            agree_in(other->job, failed->job, "Owner"))
            return true;
    }
    return false;
}

static struct suspect *suspect_named(struct quarantine *quarantine, const char *machine,
                                     int64_t now_ms)
{
    struct suspect *suspect = g_hash_table_lookup(quarantine->suspects, machine);
    if (suspect)
        return suspect;
    suspect = g_new(struct suspect, 1);
    *suspect = (struct suspect){g_strdup(machine), now_ms,
                                g_array_new(false, false, sizeof(struct complaint)),
                                .until_ms = NEVER, .factor = 1};
    g_array_set_clear_func(suspect->complaints, complaint_clear);
    g_hash_table_insert(quarantine->suspects, suspect->machine, suspect);
    return suspect;
}

static struct complaint *complaint_of(struct suspect *suspect, const char *owner)
{
    for (guint i = 0; i < suspect->complaints->len; i++)
        if (g_str_equal(complaint_at(suspect, i)->owner, owner))
            return complaint_at(suspect, i);
    g_array_append_vals(suspect->complaints, &(struct complaint){.owner = g_strdup(owner)}, 1);
    return complaint_at(suspect, suspect->complaints->len - 1);
}

static bool has_room_for(const struct quarantine *quarantine, const struct suspect *suspect)
{
    int most = MAX(g_tree_nnodes(quarantine->farm->machines) / MACHINES_PER_QUARANTINE, 1);
    return suspect->upheld > 0 || (int)quarantine->confined->len < most;
}

static void count_failure(struct quarantine *quarantine, const struct claim *claim, int64_t run_ms,
                          int64_t now_ms)
{
    struct suspect *suspect = suspect_named(quarantine, claim->slot->machine->name, now_ms);
    struct complaint *complaint = complaint_of(suspect, job_owner(claim->job));
    complaint->longest_ms = MAX(complaint->longest_ms, run_ms);
    if (++complaint->failures >= quarantine->settings->failures && !complaint->is_upheld &&
        has_room_for(quarantine, suspect) &&
        does_well_elsewhere(quarantine, suspect, claim, complaint->longest_ms, now_ms))
        uphold(quarantine, suspect, complaint, now_ms);
}

static void remember_success(struct quarantine *quarantine, const struct claim *claim,
                             int64_t now_ms)
{
    if (g_hash_table_size(quarantine->successes) == SUCCESS_LIMIT)
        g_hash_table_remove_all(quarantine->successes);
    struct success success = {g_strdup(claim->slot->machine->name), now_ms};
    g_hash_table_insert(quarantine->successes, program_of(claim->job),
                        g_memdup2(&success, sizeof success));
}

/* A job that began before the trouble says nothing of it; nor does another user's, of a machine
 * that is closed to one. */
static void count_success(struct quarantine *quarantine, const struct claim *claim, int64_t now_ms)
{
    remember_success(quarantine, claim, now_ms);
    struct suspect *suspect = g_hash_table_lookup(quarantine->suspects, claim->slot->machine->name);
    if (suspect && !suspect->upheld && claim->since_ms >= suspect->since_ms)
        g_hash_table_remove(quarantine->suspects, suspect->machine);
}

/* Holds for breaking a limit or a policy show that the job ran. */
static bool is_failure(const struct ended_message *ended)
{
    if (ended->outcome != CLAIM_FAILED)
        return ended->outcome == CLAIM_SIGNALLED || ended->code != 0;
    return (ended->code >= HOLD_FAILED_TO_CREATE_PROCESS && ended->code <= HOLD_BAD_INITIAL_DIR) ||
           ended->code == HOLD_NO_ACCOUNT;
}

static bool is_expected(const struct job *job, const struct ended_message *ended)
{
    return ended->outcome == CLAIM_EXITED &&
           ended->code == classad_integer_of(job->ad, "JobSuccessExitCode", 0);
}

void quarantine_observe(struct quarantine *quarantine, const struct claim *claim,
                        const struct ended_message *ended, int64_t now_ms)
{
    if (quarantine->settings->failures == 0 ||
        (!ended_by_itself(ended) && ended->outcome != CLAIM_FAILED))
        return;
    int64_t run_ms = ended->at_ms - claim->since_ms;
    if (is_failure(ended) && run_ms <= quarantine->settings->quick_ms &&
        !is_expected(claim->job, ended))
        count_failure(quarantine, claim, run_ms, now_ms);
    else if (ended_by_itself(ended) && g_hash_table_size(quarantine->suspects) > 0)
        count_success(quarantine, claim, now_ms);
}

static struct suspect *first_due(const struct quarantine *quarantine)
{
    struct suspect *first = NULL;
    for (guint i = 0; i < quarantine->confined->len; i++) {
        struct suspect *suspect = quarantine->confined->pdata[i];
        if (!first || suspect->until_ms < first->until_ms)
            first = suspect;
    }
    return first;
}

int64_t quarantine_due_ms(const struct quarantine *quarantine)
{
    const struct suspect *first = first_due(quarantine);
    return first ? first->until_ms : NEVER;
}

bool quarantine_work(struct quarantine *quarantine, int64_t now_ms)
{
    if (quarantine_due_ms(quarantine) > now_ms)
        return false;
    lift(quarantine, first_due(quarantine), now_ms);
    return true;
}
