/* call.h: a blocking end's part in putting a call through. message.h has the whole exchange. */
#pragma once

#include "common/message.h"
#include "common/transfer/line.h"

/* `call` carries no ad. Any thread may do so. Sets `*step` to the negotiator's last, with its
 * reason in `err`. A FAILURE is CALL_REFUSED, and a callee that lets it ring for `patience_ms` is
 * CALL_AWAY. False if the line breaks first. */
bool call_ask(const struct channel *line, struct call_message call, int patience_ms,
              enum call_step *step, struct error *err);

/* The same for a step that is answered at once. True for CALL_GO. */
bool call_through(const struct channel *line, struct call_message call, struct error *err);
