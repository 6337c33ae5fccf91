#include "tools/simulator/faults/defragger.h"

#include "defrag/core/defrag.h"

struct defragger {
    struct scene *scene;
    struct defrag *core; /* NULL while it is down */
    struct uplink negotiator;
    struct alarm work;
};

static void send_messages(struct defragger *defragger)
{
    GArray *outbox = defrag_outbox(defragger->core);
    for (guint i = 0; i < outbox->len; i++)
        uplink_send(&defragger->negotiator, &g_array_index(outbox, struct message, i));
    g_array_set_size(outbox, 0);
    agenda_set(&defragger->scene->agenda, &defragger->work, defrag_next_work_ms(defragger->core));
}

static void on_work(void *arg)
{
    struct defragger *defragger = arg;
    defrag_work(defragger->core, defragger->scene->agenda.now_ms);
    send_messages(defragger);
}

static void on_up(void *arg)
{
    struct defragger *defragger = arg;
    defrag_connected(defragger->core, defragger->scene->agenda.now_ms);
    send_messages(defragger);
}

static void on_heard(void *arg, struct message *message)
{
    struct defragger *defragger = arg;
    defrag_receive(defragger->core, message, defragger->scene->agenda.now_ms);
    send_messages(defragger);
}

static void on_down(void *arg)
{
    struct defragger *defragger = arg;
    defrag_disconnected(defragger->core);
    send_messages(defragger);
}

void defragger_start(struct defragger *defragger)
{
    if (defragger->core)
        return;
    const struct simulation_setup *pool = &defragger->scene->setup->pool;
    defragger->core =
        defrag_create(&pool->defrag->defrag, pool->context, defragger->scene->setup->notes);
    uplink_open(&defragger->negotiator);
}

void defragger_kill(struct defragger *defragger)
{
    uplink_close(&defragger->negotiator, PARTING_KILLED);
    agenda_set(&defragger->scene->agenda, &defragger->work, NEVER);
    g_clear_pointer(&defragger->core, defrag_destroy);
}

struct defragger *defragger_create(struct seat seat)
{
    struct defragger *defragger = g_new(struct defragger, 1);
    *defragger = (struct defragger){
        .scene = seat.scene,
        .negotiator = {seat, "defrag", ROLE_ADMINISTRATOR,
                       .handlers = {on_up, on_heard, on_down, defragger}},
        .work = {on_work, .arg = defragger},
    };
    return defragger;
}

void defragger_destroy(struct defragger *defragger)
{
    defragger_kill(defragger);
    g_free(defragger);
}
