#include "tests/unit/faults/users.h"

struct agent {
    struct books *books;
    struct uplink negotiator;
    int64_t written_through;
};

struct users {
    struct agenda *agenda;
    struct books *books;
    struct agent agents[2];
    struct uplink meddler, reader;
    struct alarm whim;
    int64_t meddling_ms;
    enum query_subject subject;
};

static void want_events(void *arg)
{
    const struct agent *agent = arg;
    uplink_post(&agent->negotiator, (struct message){.kind = MESSAGE_WANT_EVENTS,
                                                     .written_through = agent->written_through});
}

static void on_events(void *arg, struct message *message)
{
    struct agent *agent = arg;
    g_assert_cmpint(message->kind, ==, MESSAGE_EVENTS);
    for (guint i = 0; i < message->events.ads->len; i++) {
        outcomes_hear_event(agent->books, message->events.ads->pdata[i]);
        agent->written_through =
            classad_integer_of(message->events.ads->pdata[i], "EventNumber", 0);
    }
    want_events(agent);
}

static void act(const struct users *users, enum job_action action, const struct job_id *id)
{
    struct act_message order = {action, .selection = selection_create()};
    g_array_append_vals(order.selection.ids, id, id != NULL);
    uplink_post(&users->meddler, (struct message){.kind = MESSAGE_ACT, .act = order});
}

static void drain(const struct users *users)
{
    const GArray *machines = users->books->world->machines;
    int64_t machine = agenda_draw(users->agenda, machines->len - 1);
    struct drain_message order = {agenda_draw(users->agenda, DRAIN_SCHEDULE_COUNT - 1),
                                  selection_create(), NEVER, .reason = g_strdup("on a whim"),
                                  .resume = true};
    g_ptr_array_add(order.selection.owners,
                    g_strdup(g_array_index(machines, struct machine_description, machine).name));
    uplink_post(&users->meddler, (struct message){.kind = MESSAGE_DRAIN, .drain = order});
}

/* NULL if the queue is empty. */
static struct job_book *some_queued_job(const struct users *users)
{
    const GPtrArray *jobs = users->books->jobs;
    for (int64_t i = 0, first = agenda_draw(users->agenda, jobs->len); i < jobs->len; i++) {
        struct job_book *job = jobs->pdata[(first + i) % jobs->len];
        if (job->stored.is_queued)
            return job;
    }
    return NULL;
}

static void meddle(void *arg)
{
    struct users *users = arg;
    struct job_book *job = some_queued_job(users);
    int64_t dice = agenda_draw(users->agenda, 9);
    if (job && dice < 2) {
        job->removal_asked = true;
        act(users, ACTION_REMOVE, &job->id);
    } else if (job && dice < 6) {
        act(users, ACTION_HOLD, &job->id);
        if (dice == 2)
            act(users, ACTION_RELEASE, &job->id);
    } else if (dice < 9) {
        users_release_all(users);
    } else {
        drain(users);
    }
    agenda_set(users->agenda, &users->whim,
               users->agenda->now_ms + agenda_draw(users->agenda, 2 * users->meddling_ms));
}

static void ask(const struct users *users, GBytes *cursor)
{
    struct query_message query = {users->subject, selection_create(), g_ptr_array_new()};
    query.selection.cursor = cursor;
    uplink_post(&users->reader, (struct message){.kind = MESSAGE_QUERY, .query = query});
}

static void on_page(void *arg, struct message *message)
{
    const struct users *users = arg;
    g_assert_cmpint(message->kind, ==, MESSAGE_PAGE);
    for (guint i = 0; i < message->page.ads->len; i++)
        outcomes_read(users->books, users->subject, message->page.ads->pdata[i]);
    if (message->page.cursor)
        ask(users, g_steal_pointer(&message->page.cursor));
}

static void on_reader_up(void *users)
{
    ask(users, NULL);
}

static void on_meddler_up(UNUSED void *arg)
{
}

static void on_meddled(UNUSED void *arg, struct message *message)
{
    g_assert_cmpint(message->kind, ==, MESSAGE_PAGE);
}

struct users *users_create(struct seat seat, struct books *books, int64_t meddling_ms)
{
    struct users *users = g_new(struct users, 1);
    *users = (struct users){
        .agenda = &seat.scene->agenda,
        .books = books,
        .meddler = {seat, "root", ROLE_ADMINISTRATOR,
                    .handlers = {on_meddler_up, on_meddled, .arg = users}},
        .reader = {seat, "root", ROLE_ADMINISTRATOR,
                   .handlers = {on_reader_up, on_page, .arg = users}},
        .whim = {meddle, .arg = users},
        .meddling_ms = meddling_ms,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(users->agents); i++) {
        struct agent *agent = &users->agents[i];
        *agent = (struct agent){books,
                                .negotiator = {seat, i ? "even" : "odd", ROLE_USER,
                                               .handlers = {want_events, on_events, .arg = agent}}};
        uplink_open(&agent->negotiator);
    }
    uplink_open(&users->meddler);
    agenda_set(users->agenda, &users->whim, meddling_ms ? 0 : NEVER);
    return users;
}

void users_destroy(struct users *users)
{
    users_calm(users);
    for (size_t i = 0; i < G_N_ELEMENTS(users->agents); i++)
        uplink_close(&users->agents[i].negotiator, PARTING_KILLED);
    uplink_close(&users->meddler, PARTING_KILLED);
    uplink_close(&users->reader, PARTING_KILLED);
    g_free(users);
}

void users_calm(struct users *users)
{
    agenda_set(users->agenda, &users->whim, NEVER);
}

void users_release_all(struct users *users)
{
    act(users, ACTION_RELEASE, NULL);
}

void users_list(struct users *users, enum query_subject subject)
{
    users->subject = subject;
    uplink_close(&users->reader, PARTING_KILLED);
    uplink_open(&users->reader);
}
