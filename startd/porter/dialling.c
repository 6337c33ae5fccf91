#include "startd/porter/dialling.h"

#include <errno.h>
#include <inttypes.h>

#include "common/host.h"
#include "common/instant.h"
#include "common/net/local_socket.h"
#include "common/transfer/cargo.h"

enum {
    FIRST_DELAY_MS = 20,
    LAST_DELAY_MS = 10000,
    RINGING_LIMIT_MS = 60000,
    BREAKS_LIMIT = 100,
};

enum upshot {
    UPSHOT_DONE,
    UPSHOT_FAILED,
    UPSHOT_BROKE,
    UPSHOT_AWAY,
    UPSHOT_LATER, /* the agent is busy, or a daemon on the way is down */
};

bool dialling_parse_claim(struct dialling *dialling, const char *text)
{
    const char *dot = strrchr(text, '.');
    g_autofree char *job = dot ? g_strndup(text, dot - text) : NULL;
    char *end = NULL;
    dialling->id.attempt = dot ? (int32_t)g_ascii_strtoll(dot + 1, &end, 10) : 0;
    dialling->node = end && *end == ':' ? (int32_t)g_ascii_strtoll(end + 1, NULL, 10) : 0;
    return job && job_id_parse(job, &dialling->id.job);
}

bool dialling_open(const char *gateway, struct channel *line, struct error *err)
{
    *line = (struct channel){.fd = local_socket_connect(gateway, true, err)};
    if (line->fd < 0)
        return false;
    line_set_patience(line, LINE_SILENCE_LIMIT_MS);
    channel_greet(line);
    g_autoptr(GByteArray) frame = g_byte_array_new();
    return channel_read_frame(line, true, frame, err) &&
           frame_check_greeting(frame->data, frame->len, err);
}

static enum upshot call_on(const struct dialling *dialling, const struct channel *line,
                           struct fault *fault)
{
    struct call_message ask = {CALL_ASK, dialling->topic, .id = dialling->id,
                               .node = dialling->node};
    enum call_step step = CALL_BUSY;
    fault->number = 0;
    if (!call_ask(line, ask, (int)MIN(dialling->patience_ms, RINGING_LIMIT_MS), &step, &fault->err))
        return UPSHOT_LATER;
    if (step != CALL_GO)
        return step == CALL_REFUSED ? UPSHOT_FAILED
               : step == CALL_AWAY  ? UPSHOT_AWAY
                                    : UPSHOT_LATER;
    if (dialling->converse(dialling->arg, line, fault))
        return UPSHOT_DONE;
    return fault->number ? UPSHOT_FAILED : UPSHOT_BROKE;
}

static enum upshot call_once(const struct dialling *dialling, struct fault *fault)
{
    AUTO_CHANNEL line;
    return dialling_open(dialling->gateway, &line, &fault->err) ? call_on(dialling, &line, fault)
                                                                : UPSHOT_LATER;
}

/* While the negotiator is out of reach, it is the job's lease that sets the limit. */
bool dialling_persist(const struct dialling *dialling, struct fault *fault)
{
    int64_t away_since_ms = monotonic_ms();
    int breaks = 0;
    for (int delay_ms = FIRST_DELAY_MS;; delay_ms = MIN(delay_ms * 3 / 2, LAST_DELAY_MS)) {
        enum upshot upshot = call_once(dialling, fault);
        if (upshot == UPSHOT_DONE || upshot == UPSHOT_FAILED)
            return upshot == UPSHOT_DONE;
        if (upshot == UPSHOT_BROKE && ++breaks == BREAKS_LIMIT)
            return fault_say(fault, ECONNRESET, "the connection broke %d times", breaks);
        if (upshot != UPSHOT_AWAY)
            away_since_ms = monotonic_ms() + delay_ms;
        else if (monotonic_ms() - away_since_ms >= dialling->patience_ms)
            return fault_say(fault, CARGO_AGENT_AWAY, "%s, after %" PRId64 " s of trying",
                             fault->err.cause, whole_seconds(dialling->patience_ms));
        g_usleep(g_random_int_range(delay_ms / 2, delay_ms) * G_TIME_SPAN_MILLISECOND);
    }
}
