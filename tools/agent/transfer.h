/* transfer.h: the agent's side of one call that moves files. */
#pragma once

#include "common/net/route.h"
#include "common/transfer/call.h"
#include "common/transfer/cargo.h"

struct transfer {
    const struct route *route;
    const char *kept_root;
    enum call_topic topic;
    struct claim_id id;
    struct cargo *cargo;
};

/* Blocks. It is for the porter to report a fault, or to call again. */
void transfer_converse(const struct transfer *transfer, const struct channel *line);
