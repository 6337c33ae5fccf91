/* job.c: why a job does not run, from its state down to the parts of inquest.h. */
#include <inttypes.h>

#include "common/task.h"
#include "negotiator/core/gangs/gang.h"
#include "negotiator/core/why/census.h"
#include "negotiator/core/why/inquest.h"
#include "negotiator/core/why/why.h"

enum {
    JOBS_SORTED_FIRST = 500,
    EXPLANATION_WORK = 400, /* in jobs that a page looks at */
};

struct inquest inquest_open(struct negotiator *negotiator, struct job *job, int64_t now_ms,
                            struct answer *answer)
{
    waiting_sort(negotiator->waiting, &(int){JOBS_SORTED_FIRST}, now_ms);
    struct job_class *class = classes_of_job(negotiator->classes, job->ad, now_ms);
    return (struct inquest){
        .negotiator = negotiator,
        .job = job,
        .submitter = accounts_of_job(negotiator->accounts, job->ad, now_ms),
        .class = class,
        .homes = classes_homes(negotiator->classes, class, now_ms),
        .now_ms = now_ms,
        .answer = answer,
    };
}

void inquest_close(struct inquest *inquest)
{
    classes_release(inquest->negotiator->classes, inquest->class);
}

static void tell_empty_pool(const struct inquest *inquest)
{
    const struct classad_expr *constraint =
        inquest->negotiator->setup.settings->negotiator.slot_constraint;
    answer_reason(inquest->answer, "no_machines", "waits for machines: the pool has none");
    if (constraint)
        answer_add(inquest->answer->details, "NEGOTIATOR_SLOT_CONSTRAINT admits only those with %s",
                   expr_phrase(constraint).text);
    answer_add(inquest->answer->proposals, "have an administrator add a machine");
}

static void tell_idle(struct negotiator *negotiator, struct job *job, int64_t now_ms,
                      struct answer *answer)
{
    AUTO_INQUEST inquest = inquest_open(negotiator, job, now_ms, answer);
    if (!classad_rows_any(&negotiator->farm->advertised)) {
        tell_empty_pool(&inquest);
    } else if (inquest.class->homeless) {
        inquest_homeless(&inquest);
        inquest_bars(&inquest, true);
    } else if (inquest.class->is_gang) {
        inquest_nodes(&inquest, inquest_bars(&inquest, false));
    } else {
        inquest_room(&inquest, inquest_bars(&inquest, false));
    }
}

static void tell_held(const struct job *job, struct answer *answer)
{
    answer_reason(answer, "held", "is held");
    answer_add(answer->details, "%s",
               classad_string_of(job->ad, "HoldReason", "No reason was given."));
    bool is_by_request = classad_integer_of(job->ad, "HoldReasonCode", 0) == HOLD_USER_REQUEST ||
                         classad_integer_of(job->ad, "HoldReasonCode", 0) == HOLD_SUBMITTED_ON_HOLD;
    answer_add(answer->proposals, is_by_request ? "release it" : "mend that, and release it");
    answer_add(answer->commands, "croft release %s", job_words(job->ad).text);
}

static void tell_claimed(const struct claims *claims, const struct job *job, int64_t now_ms,
                         struct answer *answer)
{
    const struct machine *machine = job->claim->slot->machine;
    if (job->status == JOB_RUNNING)
        answer_reason(answer, "running", "is running on %s", machine->name);
    else
        answer_reason(answer, "stopping", "is being stopped on %s", machine->name);
    if (job->claim->member)
        answer_add(answer->details, "Its %d nodes are %.300s.", job->claim->member->gang->count,
                   classad_string_of(job->ad, "AllRemoteHosts", ""));
    if (machine->peer)
        return;
    int64_t lease_end_ms = claims_lease_end_ms(claims, job->claim);
    answer_add(answer->details, "That machine has been out of touch for %s.",
               duration_words((double)(now_ms - machine->away_since_ms) / MS_PER_S).text);
    answer_foresee(answer, "Unless it comes back, it loses the job in %s.",
                   duration_words((double)MAX(lease_end_ms - now_ms, 0) / MS_PER_S).text);
}

/* A task makes each job afresh from its template, so an edit would help only this one. */
static void tell_of_task(const struct job *job, struct answer *answer)
{
    static const char *const purposes[TASK_ROLE_COUNT] = {
        [AS_SCOUT] = "It is a scout: the rest of the task waits for those.",
        [AS_ORDINARY] = "The task makes more jobs as these start.",
        [AS_JUMBO] = "It is a jumbo job: the task's ordinary jobs go on without it.",
        [AS_MERGE] = "It merges outputs: the task cannot end without it.",
        [AS_REGISTER] = "It registers outputs: the task cannot end without it.",
        [AS_CLOSE] = "It closes the task, which cannot end without it.",
    };
    enum task_role role = task_role_of(job->ad);
    if (role == TASK_ROLE_COUNT)
        return;
    int64_t task = classad_integer_of(job->ad, "TaskId", 0);
    answer_add(answer->details, "It belongs to task %s (%" PRId64 "). %s",
               classad_string_of(job->ad, "TaskName", ""), task, purposes[role]);
    if (classad_get(answer->job_changes, "JobPrio")) {
        answer_add(answer->commands, "croft task priority %" PRId64 " %" PRId64, task,
                   classad_integer_of(answer->job_changes, "JobPrio", 0));
        classad_remove(answer->job_changes, "JobPrio");
    }
    if (classad_next(&(struct classad_cursor){.ad = answer->job_changes}))
        answer_add(
            answer->details,
            "An edit changes only this job: for all, change the task's file and submit it anew.");
}

struct classad *why_job(struct negotiator *negotiator, struct job *job, int64_t now_ms)
{
    OWNED(answer) *answer = answer_create(negotiator->setup.context);
    struct job_id id = job_id_of(job->ad);
    classad_set_integer(answer->ad, "ClusterId", id.cluster);
    classad_set_integer(answer->ad, "ProcId", id.proc);
    if (job->status == JOB_HELD)
        tell_held(job, answer);
    else if (job->claim)
        tell_claimed(&negotiator->claims, job, now_ms, answer);
    else if (job->status == JOB_IDLE)
        tell_idle(negotiator, job, now_ms, answer);
    else if (job->status == JOB_REMOVED || job->status == JOB_COMPLETED)
        answer_reason(answer, "ended",
                      job->status == JOB_REMOVED ? "was removed" : "has completed");
    else /* a dump's, which has no claims */
        answer_reason(answer, "running", "is running on %s",
                      classad_string_of(job->ad, "RemoteHost", "some machine"));
    tell_of_task(job, answer);
    return answer_finish(answer);
}

struct classad *why_job_in_public(struct negotiator *negotiator, struct job *job, int64_t now_ms)
{
    OWNED(answer) *answer = answer_create(negotiator->setup.context);
    answer->is_public = true;
    tell_idle(negotiator, job, now_ms, answer);
    return answer_finish(answer);
}

struct roundup {
    struct negotiator *negotiator;
    struct page *page;
    int64_t now_ms;
    GHashTable *by_kind; /* the page's ads */
};

/* Jobs of one kind wait for the same reasons, though each in its own place in the queue. */
static char *kind_of(const struct job *job)
{
    if (job->lane && job->lane->submitter)
        return g_strdup_printf("%s %x", job->lane->submitter->name, job->lane->class->hash);
    return g_strdup_printf("%d %d %x", job_id_of(job->ad).cluster, job->status,
                           g_str_hash(classad_string_of(job->ad, "HoldReason", "")));
}

static void round_up(void *arg, struct job *job, UNUSED struct classad *view)
{
    struct roundup *roundup = arg;
    g_autofree char *kind = kind_of(job);
    struct classad *ad = g_hash_table_lookup(roundup->by_kind, kind);
    if (!ad) {
        ad = why_job(roundup->negotiator, job, roundup->now_ms);
        classad_set_string(ad, "Kind", kind);
        page_add(roundup->page, ad);
        roundup->page->looked_at += EXPLANATION_WORK;
        g_hash_table_insert(roundup->by_kind, g_steal_pointer(&kind), ad);
    }
    classad_set_integer(ad, "Alike", classad_integer_of(ad, "Alike", -1) + 1);
}

void why_jobs(struct negotiator *negotiator, const struct selection *selection, struct page *page,
              const struct asker *asker)
{
    g_autoptr(GHashTable) by_kind = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    waiting_sort(negotiator->waiting, &(int){JOBS_SORTED_FIRST}, asker->now_ms);
    selection_each_job(selection, negotiator->queue, page, asker, round_up,
                       &(struct roundup){negotiator, page, asker->now_ms, by_kind});
}
