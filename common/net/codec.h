/* codec.h: the two directions of each kind of message, which wire.c pairs up in a table. */
#pragma once

#include "common/net/croft.pb-c.h"
#include "common/net/wire.h"

struct encoder {
    const struct wire *wire;
    GPtrArray *scratch; /* what the envelope points to, unless it borrows from the message */
};

struct decoder {
    const struct wire *wire;
    struct error *err;
};

/* Fills in the envelope's body. */
typedef void encode_body(struct encoder *encoder, const struct message *in, Croft__Envelope *out);

/* Checks and copies the body. On failure `out` is partly filled in, and fit to be cleared. */
typedef bool decode_body(struct decoder *decoder, const Croft__Envelope *in, struct message *out);

encode_body encode_failure, encode_machine, encode_slot, encode_claim, encode_started, encode_stop,
    encode_ended, encode_forget, encode_nothing, encode_done, encode_cluster, encode_jobs,
    encode_query, encode_act, encode_page, encode_evict, encode_drain, encode_holds, encode_needs,
    encode_want_events, encode_events, encode_adjust, encode_reconfig, encode_harvest,
    encode_import, encode_unlist, encode_call, encode_task, encode_ranges, encode_loan;

decode_body decode_failure, decode_machine, decode_slot, decode_claim, decode_started, decode_stop,
    decode_ended, decode_forget, decode_nothing, decode_done, decode_cluster, decode_jobs,
    decode_query, decode_act, decode_page, decode_evict, decode_drain, decode_holds, decode_needs,
    decode_want_events, decode_events, decode_adjust, decode_reconfig, decode_harvest,
    decode_import, decode_unlist, decode_call, decode_task, decode_ranges, decode_loan;
