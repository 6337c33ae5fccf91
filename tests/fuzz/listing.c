/* listing.c: a listing of files or racks. The negotiator must take each part that the tool makes.
 */
#include "common/net/wire.h"
#include "queue/catalogue/inventory.h"
#include "tests/fuzz/pen.h"

static void check_part(const struct message *part)
{
    struct wire wire = {0};
    g_autoptr(GBytes) frame = wire_encode(&wire, part);
    AUTO_MESSAGE received = {0};
    struct error err;
    if (!wire_decode(&wire, g_bytes_get_data(frame, NULL), g_bytes_get_size(frame), &received,
                     &err))
        g_error("the negotiator would refuse it: %s", err.cause);
}

static bool import(const char *path, struct error *err)
{
    OWNED(inventory) *inventory = inventory_create();
    if (!inventory_read(inventory, path, err))
        return false;
    for (bool last = false; !last;) {
        AUTO_MESSAGE part = {0};
        if (!inventory_next_part(inventory, DEFAULT_SOURCE, &part, err))
            return false;
        check_part(&part);
        last = part.import.last;
    }
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct error err = {0};
    if (!import(pen_hold(bytes, length), &err))
        g_assert_cmpstr(err.cause, !=, "");
    return 0;
}
