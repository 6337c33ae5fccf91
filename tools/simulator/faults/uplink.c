#include "tools/simulator/faults/uplink.h"

enum {
    FIRST_PAUSE_MS = 5,
    LAST_PAUSE_MS = MS_PER_S,
};

static struct wire wire_of(const struct uplink *uplink)
{
    const struct simulation_setup *pool = &uplink->seat.scene->setup->pool;
    return (struct wire){pool->context, pool->kinds};
}

static void dial_later(struct uplink *uplink)
{
    struct agenda *agenda = &uplink->seat.scene->agenda;
    uplink->pause_ms = CLAMP(2 * uplink->pause_ms, FIRST_PAUSE_MS, LAST_PAUSE_MS);
    agenda_set(agenda, &uplink->dial, agenda->now_ms + uplink->pause_ms);
}

static void on_heard(void *arg, GBytes *frame)
{
    const struct uplink *uplink = arg;
    struct wire wire = wire_of(uplink);
    AUTO_MESSAGE message = {0};
    if (scene_decode(uplink->seat.scene, &wire, frame, &message))
        uplink->handlers.heard(uplink->handlers.arg, &message);
}

static void on_lost(void *arg)
{
    struct uplink *uplink = arg;
    uplink->end = NULL;
    dial_later(uplink);
    if (uplink->handlers.down)
        uplink->handlers.down(uplink->handlers.arg);
}

static void dial(void *arg)
{
    struct uplink *uplink = arg;
    uplink->end =
        central_dial(uplink->seat.central, uplink->seat.cable, uplink->user, uplink->role);
    if (!uplink->end) {
        dial_later(uplink);
        return;
    }
    uplink->pause_ms = 0;
    end_listen(uplink->end, (struct end_handlers){on_heard, on_lost, uplink});
    uplink->handlers.up(uplink->handlers.arg);
}

void uplink_open(struct uplink *uplink)
{
    uplink->dial = (struct alarm){dial, .arg = uplink};
    agenda_set(&uplink->seat.scene->agenda, &uplink->dial, 0);
}

void uplink_close(struct uplink *uplink, enum parting parting)
{
    agenda_set(&uplink->seat.scene->agenda, &uplink->dial, NEVER);
    end_close(g_steal_pointer(&uplink->end), parting);
}

void uplink_send(const struct uplink *uplink, const struct message *message)
{
    struct wire wire = wire_of(uplink);
    if (uplink->end)
        end_send(uplink->end, wire_encode(&wire, message));
}

void uplink_post(const struct uplink *uplink, struct message message)
{
    uplink_send(uplink, &message);
    message_clear(&message);
}
