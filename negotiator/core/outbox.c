#include "negotiator/core/outbox.h"

static void letter_clear(void *letter)
{
    message_clear(&((struct letter *)letter)->message);
}

void outbox_init(struct negotiator_outbox *outbox)
{
    outbox->writes = batch_create();
    outbox->letters = g_array_new(false, false, sizeof(struct letter));
    g_array_set_clear_func(outbox->letters, letter_clear);
}

void outbox_finish(struct negotiator_outbox *outbox)
{
    batch_destroy(outbox->writes);
    g_array_unref(outbox->letters);
}

void outbox_post(struct negotiator_outbox *outbox, peer_id to, struct message message)
{
    struct letter letter = {to, message};
    g_array_append_val(outbox->letters, letter);
}
