/* hands.c: the books on a task's jobs. */
#include "negotiator/core/tasks/inside.h"

enum {
    RECORD_NUMBERS = sizeof(struct hand_record) / sizeof(int64_t)
};

static int64_t holder_of(struct job_id id)
{
    return (int64_t)id.cluster << 32 | id.proc;
}

static struct job_id id_of(int64_t holder)
{
    return (struct job_id){(int32_t)(holder >> 32), (int32_t)(holder & INT32_MAX)};
}

struct hand *hand_find(const struct tasks *tasks, struct job_id id)
{
    int64_t holder = holder_of(id);
    return g_hash_table_size(tasks->hands) ? g_hash_table_lookup(tasks->hands, &holder) : NULL;
}

struct hand *hand_add(struct task *task, struct job_id id, struct hand_record record)
{
    struct hand *hand = g_new(struct hand, 1);
    *hand = (struct hand){{holder_of(id), run_array_create()},       id,     task,
                          record.is_bound ? HAND_BOUND : HAND_BLANK, record, .link.data = hand};
    g_hash_table_add(task->tasks->hands, hand);
    g_queue_push_tail_link(&task->hands, &hand->link);
    task->count[record.role][hand->phase]++;
    task->crowd->jobs++;
    return hand;
}

/* Those that wait stay at the end of the list, where the search for them begins. */
void hand_enter(struct hand *hand, enum hand_phase phase)
{
    struct task *task = hand->task;
    task->count[hand->is.role][hand->phase]--;
    task->count[hand->is.role][hand->phase = phase]++;
    g_queue_unlink(&task->hands, &hand->link);
    (phase == HAND_RUNNING ? g_queue_push_head_link : g_queue_push_tail_link)(&task->hands,
                                                                              &hand->link);
}

void hand_save(struct hand *hand)
{
    int64_t numbers[RECORD_NUMBERS];
    memcpy(numbers, &hand->is, sizeof numbers);
    g_autoptr(GString) value = g_string_sized_new(sizeof numbers + 1);
    pack_text(value, hand->complaint);
    for (int i = 0; i < RECORD_NUMBERS; i++)
        pack_number(value, numbers[i]);
    shelf_put(task_shelf(hand->task, SHELF_JOBS), hand->holding.holder, value);
}

static void restore_hand(struct task *task, struct row *row)
{
    char *complaint = g_strdup(unpack_text(row));
    int64_t numbers[RECORD_NUMBERS];
    for (int i = 0; i < RECORD_NUMBERS; i++)
        numbers[i] = unpack_number(row);
    struct hand_record record;
    memcpy(&record, numbers, sizeof record);
    record.role = CLAMP(record.role, 0, TASK_ROLE_COUNT - 1);
    struct hand *hand = hand_add(task, id_of(row->number), record);
    hand->complaint = complaint;
    const struct job *job = queue_find(task->tasks->queue, hand->id);
    if (job && job->claim)
        hand_enter(hand, HAND_RUNNING);
}

void hands_restore(struct task *task)
{
    for (struct row row = {0}; shelf_first(task_shelf(task, SHELF_JOBS), row.number + 1, &row);)
        restore_hand(task, &row);
    for (struct run run = {0};
         ledger_find(&task->is.ledger, UNITS_HELD, run_end(run), &run, NULL);) {
        struct hand *hand = hand_find(task->tasks, id_of(run.holder));
        if (hand)
            g_array_append_val(hand->holding.runs, run);
    }
}

void hand_give_back(struct hand *hand)
{
    struct task *task = hand->task;
    g_autoptr(GArray) runs = ledger_settle_all(&task->is.ledger, &hand->holding);
    for (guint i = 0; i < runs->len; i++)
        ledger_make_ready(&task->is.ledger, g_array_index(runs, struct run, i));
    if (hand->is.role == AS_MERGE)
        yield_pass_pieces(hand, NULL);
    task_changed(task);
}

void hand_free(struct hand *hand)
{
    struct task *task = hand->task;
    task->count[hand->is.role][hand->phase]--;
    task->crowd->jobs--;
    g_queue_unlink(&task->hands, &hand->link);
    g_hash_table_remove(task->tasks->hands, hand);
    g_array_unref(hand->holding.runs);
    g_free(hand->complaint);
    g_free(hand);
}

void hand_drop(struct hand *hand)
{
    struct task *task = hand->task;
    shelf_delete(task_shelf(task, SHELF_JOBS), hand->holding.holder);
    hand_free(hand);
    tasks_stir_all(task->tasks, LIST_THROTTLED);
    task_changed(task);
}

void hand_withdraw(struct hand *hand, const char *reason, int64_t now_ms)
{
    struct claims *claims = hand->task->tasks->claims;
    struct job *job = queue_find(claims->queue, hand->id);
    if (!job || !job->claim) {
        hand_give_back(hand);
        hand_drop(hand);
    }
    if (job)
        claims_obey(claims, job, &(struct verdict){VERDICT_REMOVE, .reason = (char *)reason},
                    now_ms);
}

/* Whoever removed it would otherwise see another take its place, for ever. */
void tasks_job_removed(struct tasks *tasks, struct job_id id, const char *reason)
{
    struct hand *hand = hand_find(tasks, id);
    if (!hand)
        return;
    g_autofree char *why =
        g_strdup_printf("its waiting job %d.%d was removed: %s", id.cluster, id.proc, reason);
    task_halt(hand->task, HALT_PAUSED, why);
    hand_give_back(hand);
    hand_drop(hand);
}
