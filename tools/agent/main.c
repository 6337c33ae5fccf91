/* main.c: croft-agent, which writes a user's job events to their logs, and moves the jobs' files.
 *
 * One WANT_EVENTS is outstanding unless a disk is full, and the negotiator is silent while it has
 * none. So to learn that nothing is pending, an agent that is asked to stop sends a trivial query
 * after it: answers come in order, and a PAGE with no EVENTS before it means that there were none.
 */
#include <stdlib.h>

#include "classad/eval.h"
#include "common/daemon/daemon.h"
#include "common/disk.h"
#include "common/net/link.h"
#include "common/net/wire.h"
#include "common/roster.h"
#include "tools/agent/chores.h"
#include "tools/agent/crew.h"
#include "tools/agent/enrolment.h"
#include "tools/agent/journal.h"

enum {
    DRAIN_LIMIT_S = 30,
    TRANSFERS_AT_ONCE = 10,
};

struct agent {
    struct daemon *daemon;
    char *host; /* the SubmitHost of its jobs, or NULL */
    struct journal *journal;
    struct crew *crew;
    struct chores *chores;
    struct wire wire;
    struct link *link;
    bool linked;
    int64_t written_through; /* of what came over this connection */
    bool owes_request;       /* for the next events, which would confirm the last */
    struct event *retry;     /* of the logs that wait for room */
    bool draining;
    bool events_since_probe;
    int status;
};

static void send_message(struct agent *agent, const struct message *message)
{
    link_send_message(agent->link, &agent->wire, message);
}

static void ask_for_events(struct agent *agent)
{
    agent->owes_request = false;
    send_message(agent, &(struct message){.kind = MESSAGE_WANT_EVENTS,
                                          .written_through = agent->written_through,
                                          .agent_host = agent->host});
}

static void send_probe(struct agent *agent)
{
    AUTO_MESSAGE probe = {
        .kind = MESSAGE_QUERY,
        .query = {QUERY_JOBS, selection_create(), g_ptr_array_new()},
    };
    struct job_id unused_id = {INT32_MAX, INT32_MAX};
    g_array_append_val(probe.query.selection.ids, unused_id);
    agent->events_since_probe = false;
    send_message(agent, &probe);
}

static void write_logs(struct agent *agent)
{
    struct error err;
    enum journal_state state = journal_write(agent->journal, &err);
    if (state == JOURNAL_FAILED)
        agent->status = daemon_fail(agent->daemon, &err);
    else if (state != JOURNAL_FULL && agent->owes_request)
        ask_for_events(agent);
    daemon_wake_at(agent->retry,
                   state == JOURNAL_WRITTEN ? NEVER : daemon_now_ms() + DISK_RETRY_MS);
}

static void on_retry(UNUSED evutil_socket_t fd, UNUSED short what, void *agent)
{
    write_logs(agent);
}

static void write_events(struct agent *agent, const GPtrArray *events)
{
    if (agent->status != EXIT_SUCCESS)
        return;
    journal_take(agent->journal, events);
    if (events->len > 0)
        agent->written_through =
            classad_integer_of(events->pdata[events->len - 1], "EventNumber", 0);
    agent->events_since_probe = agent->owes_request = true;
    write_logs(agent);
}

static void answer(const struct agent *agent, const struct call_message *ring)
{
    struct error err;
    if (!crew_answer(agent->crew, ring, &err))
        note(&agent->daemon->notes, LOG_LEVEL_WARNING, "cannot answer the call for job %d.%d: %s",
             ring->id.job.cluster, ring->id.job.proc, err.cause);
}

static void on_frame(void *arg, const uint8_t *bytes, size_t length)
{
    struct agent *agent = arg;
    AUTO_MESSAGE message = {0};
    if (!link_decode(agent->link, &agent->wire, bytes, length, &message))
        return;
    if (message.kind == MESSAGE_EVENTS)
        write_events(agent, message.events.ads);
    else if (message.kind == MESSAGE_CALL)
        answer(agent, &message.call);
    else if (message.kind == MESSAGE_FAILURE)
        link_reset(agent->link, message.failure);
    else if (message.kind != MESSAGE_PAGE || !agent->draining)
        link_reset(agent->link, "a message that was not asked for");
    else if (agent->events_since_probe)
        send_probe(agent);
    else
        event_base_loopbreak(agent->daemon->base);
}

/* The journal drops whatever the negotiator repeats. */
static void on_up(void *arg)
{
    struct agent *agent = arg;
    note(&agent->daemon->notes, LOG_LEVEL_INFO, "connected to the negotiator");
    agent->linked = true;
    agent->written_through = 0;
    ask_for_events(agent);
    chores_note_return(agent->chores);
}

static void on_down(void *arg, const char *cause)
{
    struct agent *agent = arg;
    note(&agent->daemon->notes, LOG_LEVEL_WARNING, "lost the negotiator: %s",
         cause ? cause : "it closed the connection");
    agent->linked = agent->owes_request = false;
    if (agent->draining)
        event_base_loopbreak(agent->daemon->base);
}

/* Whatever this leaves unwritten, the negotiator keeps for the next agent. */
static void drain(struct agent *agent)
{
    agent->draining = true;
    send_probe(agent);
    event_base_loopexit(agent->daemon->base, &(struct timeval){.tv_sec = DRAIN_LIMIT_S});
    event_base_dispatch(agent->daemon->base);
}

static int serve(struct daemon *daemon, struct journal *journal)
{
    OWNED(resource_kinds) *kinds = resource_kinds_create();
    const struct host_settings *host = &daemon->settings->host;
    g_autofree char *name = roster_pool_is_shared(host) ? g_strdup(host->full_hostname) : NULL;
    g_autofree char *kept_root = g_build_filename(daemon->state_dir, "kept", NULL);
    OWNED(enrolment) *enrolment = name ? enrolment_create(daemon) : NULL;
    OWNED(crew) *crew = crew_create(daemon_route(daemon), kept_root, TRANSFERS_AT_ONCE);
    OWNED(chores) *chores = chores_create(daemon, name, kept_root);
    struct agent agent = {daemon, name, journal, crew, chores, .wire = {daemon->context, kinds}};
    agent.link = daemon_link(daemon, (struct link_handlers){on_up, on_frame, on_down, &agent});
    agent.retry = evtimer_new(daemon->base, on_retry, &agent);
    write_logs(&agent);
    if (agent.status == EXIT_SUCCESS) {
        daemon_ready(daemon);
        agent.status = daemon_run(daemon);
    }
    if (agent.status == EXIT_SUCCESS && agent.linked)
        drain(&agent);
    if (agent.status == EXIT_SUCCESS && enrolment)
        enrolment_take_leave(enrolment);
    event_free(agent.retry);
    link_destroy(agent.link);
    return agent.status;
}

int main(int argc, char **argv)
{
    OWNED(daemon) *daemon = daemon_start(argc, argv, "agent");
    g_autofree char *path = g_build_filename(daemon->state_dir, "agent.state", NULL);
    struct error err;
    OWNED(journal) *journal = journal_open(path, &daemon->notes, &err);
    return journal ? serve(daemon, journal) : daemon_fail(daemon, &err);
}
