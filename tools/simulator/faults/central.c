#include "tools/simulator/faults/central.h"

#include "queue/store/batch.h"

enum {
    WORK_PATIENCE_MS = 5
};

struct central {
    struct scene *scene;
    struct memory_store *store;
    struct negotiator *core; /* NULL while it is down, and then the rest is empty */
    struct wire wire;
    GTree *callers; /* by id */
    peer_id last_id;
    struct alarm work;

    struct batch *waiting, *committing;
    uint64_t begun, durable; /* commits */
    struct alarm commit;
    GQueue held; /* struct held_frame */
};

struct caller {
    struct central *central;
    peer_id id;
    char *user;
    struct end *end;
};

struct held_frame {
    peer_id to;
    uint64_t after_commit;
    GBytes *bytes;
};

static void held_frame_destroy(void *arg)
{
    struct held_frame *frame = arg;
    g_bytes_unref(frame->bytes);
    g_free(frame);
}

static void release_frames(struct central *central)
{
    struct held_frame *frame;
    while ((frame = g_queue_peek_head(&central->held)) && frame->after_commit <= central->durable) {
        const struct caller *caller = g_tree_lookup(central->callers, GSIZE_TO_POINTER(frame->to));
        if (caller)
            end_send(caller->end, g_steal_pointer(&frame->bytes));
        held_frame_destroy(g_queue_pop_head(&central->held));
    }
}

static void begin_commit(struct central *central)
{
    if (central->begun > central->durable || batch_is_empty(central->waiting))
        return;
    struct agenda *agenda = &central->scene->agenda;
    batch_take(central->committing, central->waiting);
    central->begun++;
    agenda_set(agenda, &central->commit,
               agenda_soon(agenda, central->scene->setup->faults.commit_ms));
}

static void write_to_disk(struct central *central)
{
    TELL_WITNESS(&central->scene->setup->witness, committed, central->committing);
    memory_store_commit(central->store, central->committing);
}

static void on_committed(void *arg)
{
    struct central *central = arg;
    write_to_disk(central);
    central->durable++;
    release_frames(central);
    begin_commit(central);
}

/* Work waits for a pause in the input, so what has arrived may come before it or after. */
static void schedule_work(struct central *central)
{
    struct agenda *agenda = &central->scene->agenda;
    int64_t due_ms = negotiator_next_work_ms(central->core);
    if (due_ms > agenda->now_ms)
        agenda_set(agenda, &central->work, due_ms);
    else
        agenda_set_by(agenda, &central->work, agenda_soon(agenda, WORK_PATIENCE_MS) + 1);
}

static void finish_step(struct central *central, struct step step)
{
    struct negotiator_outbox *outbox = negotiator_outbox(central->core);
    step.outbox = outbox;
    TELL_WITNESS(&central->scene->setup->witness, stepped, &step);
    batch_take(central->waiting, outbox->writes);
    begin_commit(central);
    for (guint i = 0; i < outbox->letters->len; i++) {
        const struct letter *letter = &g_array_index(outbox->letters, struct letter, i);
        struct held_frame frame = {letter->to, central->begun + !batch_is_empty(central->waiting),
                                   wire_encode(&central->wire, &letter->message)};
        g_queue_push_tail(&central->held, g_memdup2(&frame, sizeof frame));
    }
    g_array_set_size(outbox->letters, 0);
    release_frames(central);
    schedule_work(central);
}

static void on_work(void *arg)
{
    struct central *central = arg;
    negotiator_work(central->core, central->scene->agenda.now_ms);
    finish_step(central, (struct step){0});
}

static void on_heard(void *arg, GBytes *frame)
{
    const struct caller *caller = arg;
    struct central *central = caller->central;
    AUTO_MESSAGE message = {0};
    if (!scene_decode(central->scene, &central->wire, frame, &message))
        return;
    negotiator_receive(central->core, caller->id, &message, central->scene->agenda.now_ms);
    finish_step(central, (struct step){caller->id, caller->user, .message = &message});
}

static void on_lost(void *arg)
{
    const struct caller *caller = arg;
    struct central *central = caller->central;
    negotiator_disconnected(central->core, caller->id, central->scene->agenda.now_ms);
    finish_step(central, (struct step){caller->id, .user = caller->user});
    g_tree_remove(central->callers, GSIZE_TO_POINTER(caller->id));
}

struct end *central_dial(struct central *central, struct cable *cable, const char *user,
                         enum role role)
{
    if (!central->core || cable_is_cut(cable))
        return NULL;
    struct caller *caller = g_new(struct caller, 1);
    *caller = (struct caller){central, ++central->last_id, .user = g_strdup(user)};
    struct end *theirs = cable_connect(cable, &caller->end);
    end_listen(caller->end, (struct end_handlers){on_heard, on_lost, caller});
    g_tree_insert(central->callers, GSIZE_TO_POINTER(caller->id), caller);
    negotiator_connected(central->core, caller->id, user, role);
    return theirs;
}

void central_start(struct central *central)
{
    if (central->core)
        return;
    struct scene *scene = central->scene;
    const struct simulation_setup *pool = &scene->setup->pool;
    resource_kinds_destroy(central->wire.kinds);
    central->wire = (struct wire){pool->context, resource_kinds_create()};
    struct negotiator_setup setup = {pool->context,       central->wire.kinds,
                                     pool->negotiator,    memory_store_reader(central->store),
                                     scene->setup->notes, .catalogue = pool->catalogue};
    central->core = negotiator_create(&setup, scene->agenda.now_ms, &scene->err);
    scene->failed |= !central->core;
    if (!central->core)
        return;
    TELL_WITNESS(&scene->setup->witness, negotiator_began);
    finish_step(central, (struct step){0});
}

static void stop(struct central *central, enum parting parting)
{
    struct agenda *agenda = &central->scene->agenda;
    agenda_set(agenda, &central->work, NEVER);
    agenda_set(agenda, &central->commit, NEVER);
    batch_clear(central->committing);
    batch_clear(central->waiting);
    central->begun = central->durable = central->last_id = 0;
    g_queue_clear_full(&central->held, held_frame_destroy);
    for (GTreeNode *node = g_tree_node_first(central->callers); node; node = g_tree_node_next(node))
        end_close(((struct caller *)g_tree_node_value(node))->end, parting);
    g_tree_remove_all(central->callers);
    g_clear_pointer(&central->core, negotiator_destroy);
}

void central_kill(struct central *central, enum parting parting)
{
    if (central->begun > central->durable && agenda_draw(&central->scene->agenda, 1))
        write_to_disk(central);
    stop(central, parting);
}

static void caller_destroy(void *arg)
{
    struct caller *caller = arg;
    g_free(caller->user);
    g_free(caller);
}

static int compare_ids(gconstpointer a, gconstpointer b, UNUSED void *arg)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

struct central *central_create(struct scene *scene)
{
    struct central *central = g_new(struct central, 1);
    *central = (struct central){
        .scene = scene,
        .store = memory_store_create(),
        .callers = g_tree_new_full(compare_ids, NULL, NULL, caller_destroy),
        .work = {on_work, .arg = central},
        .waiting = batch_create(),
        .committing = batch_create(),
        .commit = {on_committed, .arg = central},
    };
    return central;
}

void central_destroy(struct central *central)
{
    stop(central, PARTING_VANISHED);
    g_tree_unref(central->callers);
    batch_destroy(central->waiting);
    batch_destroy(central->committing);
    resource_kinds_destroy(central->wire.kinds);
    memory_store_destroy(central->store);
    g_free(central);
}
