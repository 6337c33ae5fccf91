#include "startd/pilot/uplink.h"

#include "common/net/link.h"

enum {
    RESULTS_AT_ONCE = 200
};

/* The nth result has the serial n. */
struct uplink {
    const struct order *order;
    struct wire wire;
    struct link *link;
    struct event *flush; /* so that all that one turn of the loop brings goes together */
    struct uplink_listener listener;
    bool is_up;
    bool is_void;
    int64_t wanted, asked;
    GArray *unsafe; /* the results after `safe_serial` */
    int64_t safe_serial;
    guint sent; /* how many of those */
};

static void send_next(struct uplink *uplink)
{
    AUTO_MESSAGE message = {MESSAGE_RANGES, .ranges = ranges_message_create(uplink->order->id, 0)};
    struct ranges_message *request = &message.ranges;
    request->wanted = MIN(uplink->wanted - uplink->asked, RANGES_LIMIT);
    uplink->asked += request->wanted;
    while (uplink->sent < uplink->unsafe->len && request->results->len < RESULTS_AT_ONCE) {
        struct result copy =
            result_copy(&g_array_index(uplink->unsafe, struct result, uplink->sent++));
        g_array_append_val(request->results, copy);
    }
    request->serial = uplink->safe_serial + uplink->sent;
    link_send_message(uplink->link, &uplink->wire, &message);
}

static void on_flush(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct uplink *uplink = arg;
    while (uplink->is_up && (uplink->asked < uplink->wanted || uplink->sent < uplink->unsafe->len))
        send_next(uplink);
}

/* It speaks at once, since the startd keeps few connections that have not. */
static void on_up(void *arg)
{
    struct uplink *uplink = arg;
    uplink->is_up = true;
    uplink->asked = uplink->sent = 0;
    send_next(uplink);
    event_active(uplink->flush, 0, 0);
}

static void on_down(void *arg, UNUSED const char *cause)
{
    ((struct uplink *)arg)->is_up = false;
}

static void on_frame(void *arg, const uint8_t *bytes, size_t length)
{
    struct uplink *uplink = arg;
    AUTO_MESSAGE message = {0};
    if (!link_decode(uplink->link, &uplink->wire, bytes, length, &message) ||
        message.kind != MESSAGE_RANGES)
        return;
    struct ranges_message *answer = &message.ranges;
    guint safe = (guint)CLAMP(answer->serial - uplink->safe_serial, 0, uplink->unsafe->len);
    if (safe > 0)
        g_array_remove_range(uplink->unsafe, 0, safe);
    uplink->safe_serial += safe;
    uplink->sent -= MIN(safe, uplink->sent);
    uplink->is_void |= answer->is_void;
    int64_t served =
        answer->is_exhausted ? uplink->wanted : MIN(answer->ranges->len, uplink->wanted);
    uplink->wanted -= served;
    uplink->asked = MAX(uplink->asked - served, 0);
    if (uplink->listener.hear)
        uplink->listener.hear(uplink->listener.arg, answer);
}

struct uplink *uplink_create(struct event_base *base, const struct order *order)
{
    struct uplink *uplink = g_new(struct uplink, 1);
    *uplink = (struct uplink){
        order,
        {order->context, resource_kinds_create()},
        link_create(base, order_text(order, "Socket"),
                    (struct link_handlers){on_up, on_frame, on_down, uplink}),
        event_new(base, -1, 0, on_flush, uplink),
        .unsafe = result_array_create(),
    };
    return uplink;
}

void uplink_destroy(struct uplink *uplink)
{
    if (!uplink)
        return;
    link_destroy(uplink->link);
    event_free(uplink->flush);
    g_array_unref(uplink->unsafe);
    resource_kinds_destroy(uplink->wire.kinds);
    g_free(uplink);
}

void uplink_listen(struct uplink *uplink, struct uplink_listener listener)
{
    uplink->listener = listener;
}

void uplink_want_range(struct uplink *uplink)
{
    uplink->wanted++;
    event_active(uplink->flush, 0, 0);
}

void uplink_report(struct uplink *uplink, struct result result)
{
    g_array_append_val(uplink->unsafe, result);
    event_active(uplink->flush, 0, 0);
}

bool uplink_is_settled(const struct uplink *uplink)
{
    return uplink->unsafe->len == 0;
}

bool uplink_is_void(const struct uplink *uplink)
{
    return uplink->is_void;
}
