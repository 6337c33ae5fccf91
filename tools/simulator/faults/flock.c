#include "tools/simulator/faults/flock.h"

#include "classad/eval.h"

/* By then the kernel has written a file to the disk by itself. */
enum {
    WRITEBACK_MS = 30 * MS_PER_S
};

struct flock {
    struct scene *scene;
    int machine;
    struct flock_listener changes;
    GPtrArray *charges;
    GQueue forgotten; /* those whose files a crash may bring back, the oldest first */
};

struct charge {
    struct flock *flock;
    struct dossier file;
    int64_t changed_ms; /* when the file last did */
    struct alarm next;  /* its start, or its end */
    int64_t left_ms;    /* of its run, while it is suspended */
    bool suspended, signalled;
};

static struct agenda *agenda_of(const struct charge *charge)
{
    return &charge->flock->scene->agenda;
}

static int64_t in_a_moment(const struct charge *charge)
{
    return agenda_soon(agenda_of(charge), charge->flock->scene->setup->faults.local_ms);
}

static struct run run_of(const struct charge *charge)
{
    const struct dossier *file = &charge->file;
    return (struct run){file->offer.id, charge->flock->machine, file->offer.job,
                        file->offer.portion, file->started_ms};
}

static void report_change(struct charge *charge)
{
    charge->changed_ms = agenda_of(charge)->now_ms;
    charge->flock->changes.report(charge->flock->changes.arg, &charge->file);
}

static void end_process(struct charge *charge, bool finished)
{
    if (charge->file.ended_ms != NEVER)
        return;
    agenda_set(agenda_of(charge), &charge->next, NEVER);
    charge->file.ended_ms = agenda_of(charge)->now_ms;
    charge->file.finished = finished;
    struct run run = run_of(charge);
    if (run.started_ms != NEVER)
        TELL_WITNESS(&charge->flock->scene->setup->witness, run_ended, &run, finished);
}

static void begin_process(struct charge *charge)
{
    charge->file.started_ms = agenda_of(charge)->now_ms;
    int64_t run_ms = classad_integer_of(charge->file.offer.job, JOB_RUN_ATTRIBUTE, 0);
    agenda_set(agenda_of(charge), &charge->next, charge->file.started_ms + run_ms);
    struct run run = run_of(charge);
    TELL_WITNESS(&charge->flock->scene->setup->witness, run_began, &run);
}

static void on_next(void *arg)
{
    struct charge *charge = arg;
    if (charge->file.started_ms == NEVER && !charge->signalled)
        begin_process(charge);
    else
        end_process(charge, !charge->signalled);
    report_change(charge);
}

static void set_suspended(struct charge *charge, bool suspended)
{
    if (suspended == charge->suspended || charge->signalled || charge->file.started_ms == NEVER)
        return;
    struct agenda *agenda = agenda_of(charge);
    charge->suspended = suspended;
    if (suspended)
        charge->left_ms = charge->next.at_ms - agenda->now_ms;
    agenda_set(agenda, &charge->next, suspended ? NEVER : agenda->now_ms + charge->left_ms);
}

static void stop_by(struct charge *charge, int64_t at_ms)
{
    set_suspended(charge, false);
    charge->signalled = true;
    agenda_set_by(agenda_of(charge), &charge->next, at_ms);
}

static void charge_destroy(void *arg)
{
    struct charge *charge = arg;
    end_process(charge, false);
    dossier_clear(&charge->file);
    g_free(charge);
}

static void add_charge(struct flock *flock, const struct dossier *job)
{
    struct charge *charge = g_new(struct charge, 1);
    *charge = (struct charge){flock, dossier_copy(job), flock->scene->agenda.now_ms,
                              .next = {on_next, .arg = charge}};
    charge->file.started_ms = charge->file.ended_ms = NEVER;
    g_ptr_array_add(flock->charges, charge);
    agenda_set(agenda_of(charge), &charge->next, in_a_moment(charge));
}

static bool is_on_disk(const struct charge *charge)
{
    return charge->changed_ms + WRITEBACK_MS <= agenda_of(charge)->now_ms;
}

static void forget(struct flock *flock, guint index)
{
    while (flock->forgotten.head && is_on_disk(flock->forgotten.head->data))
        charge_destroy(g_queue_pop_head(&flock->forgotten));
    struct charge *charge = g_ptr_array_steal_index(flock->charges, index);
    charge->changed_ms = flock->scene->agenda.now_ms;
    g_queue_push_tail(&flock->forgotten, charge);
}

static void direct(struct charge *charge, enum startd_action_kind order, const struct dossier *job)
{
    int64_t linger_ms = charge->flock->scene->setup->faults.linger_ms;
    if (order == STARTD_INTERRUPT && !charge->signalled) {
        stop_by(charge, agenda_soon(agenda_of(charge), linger_ms));
    } else if (order == STARTD_KILL) {
        stop_by(charge, in_a_moment(charge));
    } else if (order == STARTD_SUSPEND || order == STARTD_CONTINUE) {
        set_suspended(charge, order == STARTD_SUSPEND);
    } else if (order == STARTD_RECORD) {
        classad_release(charge->file.identity);
        charge->file.identity = classad_retain(job->identity);
    }
}

static gboolean has_id(gconstpointer charge, gconstpointer id)
{
    return claim_id_equal(((const struct charge *)charge)->file.offer.id,
                          *(const struct claim_id *)id);
}

void flock_obey(struct flock *flock, enum startd_action_kind order, const struct dossier *job)
{
    guint index = 0;
    bool is_held = g_ptr_array_find_with_equal_func(flock->charges, &job->offer.id, has_id, &index);
    struct charge *charge = is_held ? flock->charges->pdata[index] : NULL;
    if (!charge && order == STARTD_RUN)
        add_charge(flock, job);
    else if (charge && charge->file.ended_ms == NEVER)
        direct(charge, order, job);
    else if (charge && order == STARTD_FORGET)
        forget(flock, index);
}

int64_t flock_expire(struct flock *flock, int64_t unattended_ms)
{
    int64_t next_ms = NEVER;
    for (guint i = 0; i < flock->charges->len; i++) {
        struct charge *charge = flock->charges->pdata[i];
        if (charge->file.ended_ms != NEVER)
            continue;
        if (charge->file.unattended_ms <= unattended_ms)
            stop_by(charge, in_a_moment(charge));
        else
            next_ms = MIN(next_ms, charge->file.unattended_ms);
    }
    return next_ms;
}

void flock_list(const struct flock *flock, struct flock_listener listener)
{
    for (guint i = 0; i < flock->charges->len; i++)
        listener.report(listener.arg, &((const struct charge *)flock->charges->pdata[i])->file);
}

/* A file without a result reads as that of a job which was evicted. */
static void lose_result(struct charge *charge)
{
    if (charge->file.finished)
        TELL_WITNESS(&charge->flock->scene->setup->witness, result_destroyed,
                     charge->file.offer.id);
    charge->file.finished = false;
}

void flock_crash(struct flock *flock)
{
    struct agenda *agenda = &flock->scene->agenda;
    for (guint i = flock->charges->len; i-- > 0;) {
        struct charge *charge = flock->charges->pdata[i];
        end_process(charge, false);
        if (is_on_disk(charge) || agenda_draw(agenda, 1))
            continue;
        lose_result(charge);
        if (agenda_draw(agenda, 1))
            g_ptr_array_remove_index(flock->charges, i);
    }
    for (struct charge *charge; (charge = g_queue_pop_head(&flock->forgotten));) {
        if (is_on_disk(charge) || agenda_draw(agenda, 1))
            charge_destroy(charge);
        else
            g_ptr_array_add(flock->charges, charge);
    }
}

struct flock *flock_create(struct scene *scene, int machine, struct flock_listener changes)
{
    struct flock *flock = g_new(struct flock, 1);
    *flock = (struct flock){scene, machine, changes,
                            .charges = g_ptr_array_new_with_free_func(charge_destroy)};
    return flock;
}

void flock_destroy(struct flock *flock)
{
    g_ptr_array_unref(flock->charges);
    g_queue_clear_full(&flock->forgotten, charge_destroy);
    g_free(flock);
}
