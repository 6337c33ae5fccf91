#include "tools/simulator/faults/network.h"

struct packet {
    GBytes *frame; /* NULL for the news that the other end has closed */
    int64_t due_ms;
};

struct end {
    struct connection *connection;
    struct end *other;
    struct end_handlers handlers;
    bool closed;
    GQueue coming; /* struct packet */
    struct alarm arrival;
    struct alarm despair;
};

struct connection {
    struct cable *cable;
    GList link;
    bool broken;
    struct end ends[2];
};

static struct agenda *agenda_of(const struct end *end)
{
    return end->connection->cable->agenda;
}

/* What tcp_watch() has the kernel keep to. */
static int64_t longest_patience_ms(const struct cable *cable)
{
    return cable->timeout_ms * 4 / 5;
}

static void packet_destroy(struct packet *packet)
{
    g_bytes_unref(packet->frame);
    g_free(packet);
}

static void expect_next(struct end *end)
{
    const struct packet *next = g_queue_peek_head(&end->coming);
    agenda_set(agenda_of(end), &end->arrival, next ? next->due_ms : NEVER);
}

static void keep_first(struct end *end, int64_t count)
{
    while (end->coming.length > count)
        packet_destroy(g_queue_pop_tail(&end->coming));
    expect_next(end);
}

/* Part of what is coming is all that ever will. */
static void strand(struct end *end)
{
    if (end->closed)
        return;
    struct agenda *agenda = agenda_of(end);
    keep_first(end, agenda_draw(agenda, end->coming.length));
    int64_t patience_ms = agenda_draw(agenda, longest_patience_ms(end->connection->cable));
    agenda_set_by(agenda, &end->despair, agenda->now_ms + patience_ms);
}

void end_send(struct end *end, GBytes *frame)
{
    struct end *to = end->other;
    if (to->closed || end->connection->broken) {
        g_bytes_unref(frame);
        return;
    }
    struct packet packet = {frame, agenda_soon(agenda_of(to), to->connection->cable->delay_ms)};
    g_queue_push_tail(&to->coming, g_memdup2(&packet, sizeof packet));
    if (to->coming.length == 1)
        expect_next(to);
}

void end_close(struct end *end, enum parting parting)
{
    if (!end)
        return;
    end->closed = true;
    keep_first(end, 0);
    agenda_set(agenda_of(end), &end->despair, NEVER);
    strand(end->other);
    if (parting == PARTING_KILLED)
        end_send(end, NULL);
    if (!end->other->closed)
        return;
    g_queue_unlink(&end->connection->cable->connections, &end->connection->link);
    g_free(end->connection);
}

static void give_up(void *arg)
{
    struct end *end = arg;
    struct end_handlers handlers = end->handlers;
    end_close(end, PARTING_VANISHED);
    handlers.lost(handlers.arg);
}

static void arrive(void *arg)
{
    struct end *end = arg;
    const struct cable *cable = end->connection->cable;
    if (cable_is_cut(cable)) {
        struct packet *first = g_queue_peek_head(&end->coming);
        first->due_ms = cable->cut_until_ms + agenda_draw(cable->agenda, cable->delay_ms);
        expect_next(end);
        return;
    }
    struct packet *packet = g_queue_pop_head(&end->coming);
    expect_next(end);
    if (packet->frame)
        end->handlers.heard(end->handlers.arg, packet->frame);
    else
        give_up(end);
    packet_destroy(packet);
}

struct end *cable_connect(struct cable *cable, struct end **other)
{
    struct connection *connection = g_new(struct connection, 1);
    *connection = (struct connection){cable, .link.data = connection};
    g_queue_push_tail_link(&cable->connections, &connection->link);
    for (int i = 0; i < 2; i++) {
        struct end *end = &connection->ends[i];
        *end = (struct end){connection, &connection->ends[1 - i], .arrival = {arrive, .arg = end},
                            .despair = {give_up, .arg = end}};
    }
    *other = &connection->ends[1];
    return &connection->ends[0];
}

void end_listen(struct end *end, struct end_handlers handlers)
{
    end->handlers = handlers;
}

static void try_patience(struct end *end)
{
    const struct cable *cable = end->connection->cable;
    int64_t longest_ms = longest_patience_ms(cable);
    int64_t limit_ms =
        cable->agenda->now_ms + longest_ms - agenda_draw(cable->agenda, longest_ms * 2 / 3);
    if (!end->closed && limit_ms < cable->cut_until_ms)
        agenda_set_by(cable->agenda, &end->despair, limit_ms);
}

void cable_cut(struct cable *cable, int64_t until_ms)
{
    cable->cut_until_ms = MAX(cable->cut_until_ms, until_ms);
    for (const GList *link = cable->connections.head; link; link = link->next) {
        struct connection *connection = link->data;
        try_patience(&connection->ends[0]);
        try_patience(&connection->ends[1]);
    }
}

void cable_jolt(struct cable *cable)
{
    for (const GList *link = cable->connections.head; link; link = link->next) {
        struct connection *connection = link->data;
        connection->broken = true;
        strand(&connection->ends[0]);
        strand(&connection->ends[1]);
    }
}
