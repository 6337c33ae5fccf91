/* keeper_talk.h: the core's actions as requests to the keeper, and its reports as news. */
#pragma once

#include "common/net/link.h"
#include "common/net/wire.h"
#include "startd/core/startd.h"

struct keeper_talk {
    struct startd *core;
    struct link *link;
    struct wire wire;
    const struct settings *settings;
};

/* For any action but STARTD_SEND. A job that cannot be launched ends at once, which adds to the
 * core's outbox. */
void keeper_talk_perform(const struct keeper_talk *talk, const struct startd_action *action,
                         int64_t now_ms);

/* Has a porter answer the call of a `croft tail`. */
void keeper_talk_answer(const struct keeper_talk *talk, const struct call_message *ring);

/* False if the bytes are no report. */
bool keeper_talk_hear(const struct keeper_talk *talk, const uint8_t *bytes, size_t length,
                      int64_t now_ms);
