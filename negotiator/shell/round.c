#include "negotiator/shell/round.h"

#include "common/daemon/reconfig.h"
#include "negotiator/core/requests.h"

enum phase {
    PHASE_IDLE,
    PHASE_SETTLING,
    PHASE_CHECKING,
    PHASE_REJOINING,
};

struct member {
    peer_id peer; /* first, to serve as a key */
    char *title;
    pid_t pid;
    int64_t checks; /* still to be answered; all but the last are of rounds that gave up on it */
};

struct round {
    struct daemon *daemon;
    struct peers *peers;
    struct negotiator *const *core;
    GHashTable *members;    /* by peer */
    struct event *progress; /* all that follows from news is done there, outside peers' handlers */
    struct event *alarm;
    bool hangup_pending;

    enum phase phase;
    peer_id asker; /* 0 after SIGHUP */
    int64_t patience_ms;
    bool overdue;
    char *fault;        /* the first, or NULL */
    GHashTable *absent; /* the former members that have yet to rejoin */
    GPtrArray *renewed; /* an ad for each daemon that has adopted the configuration */
};

static void member_destroy(void *doomed)
{
    struct member *member = doomed;
    g_free(member->title);
    g_free(member);
}

static guint hash_process(gconstpointer key)
{
    const struct member *member = key;
    return g_str_hash(member->title) ^ (guint)member->pid;
}

static gboolean same_process(gconstpointer left, gconstpointer right)
{
    const struct member *a = left, *b = right;
    return a->pid == b->pid && g_str_equal(a->title, b->title);
}

static void post(const struct round *round, peer_id to, struct message message)
{
    peers_post(round->peers, &(struct letter){to, message}, 0);
    message_clear(&message);
}

static void order(const struct round *round, const struct member *member, enum reconfig_step step)
{
    post(round, member->peer,
         (struct message){MESSAGE_RECONFIG, .reconfig = {step, .text = g_strdup("")}});
}

/* Takes `fault`. */
static void find_fault(struct round *round, char *fault)
{
    if (round->fault)
        g_free(fault);
    else
        round->fault = fault;
}

static void find_refusal(struct round *round, const char *title, const char *cause)
{
    find_fault(round, g_strdup_printf("%s (says %s)", cause, title));
}

static void enter(struct round *round, enum phase phase)
{
    round->phase = phase;
    round->overdue = false;
    daemon_wake_at(round->alarm,
                   phase == PHASE_IDLE ? NEVER : daemon_now_ms() + round->patience_ms);
    round_stir(round);
}

/* Who is waited for */

static gboolean has_pid(void *member, UNUSED void *same, void *pid)
{
    return ((const struct member *)member)->pid == *(const pid_t *)pid;
}

static gboolean owes_verdict(void *member, UNUSED void *same, UNUSED void *arg)
{
    return ((const struct member *)member)->checks > 0;
}

static gboolean is_anyone(UNUSED void *member, UNUSED void *same, UNUSED void *arg)
{
    return true;
}

/* A daemon that has just lost its connection must not be left out for that. */
static char *awaited_to_settle(const struct round *round)
{
    static const char *const neighbours[] = {"startd", "defrag"};
    for (size_t i = 0; round->asker && i < G_N_ELEMENTS(neighbours); i++) {
        pid_t pid = daemon_find(&round->daemon->settings->host, neighbours[i]);
        if (pid && !g_hash_table_find(round->members, has_pid, &pid))
            return g_strdup_printf("the %s has not joined the pool", neighbours[i]);
    }
    return requests_anyone_is_submitting(*round->core) ? g_strdup("a submission is still under way")
                                                       : NULL;
}

/* What the phase still waits for, in words; or NULL. */
static char *awaited(const struct round *round)
{
    if (round->phase == PHASE_SETTLING)
        return awaited_to_settle(round);
    if (round->phase == PHASE_CHECKING) {
        const struct member *silent =
            round->asker ? g_hash_table_find(round->members, owes_verdict, NULL) : NULL;
        return silent ? g_strconcat(silent->title, " does not answer", NULL) : NULL;
    }
    const struct member *absent = g_hash_table_find(round->absent, is_anyone, NULL);
    return absent ? g_strconcat(absent->title, " has not come back", NULL) : NULL;
}

/* The phases */

static void begin(struct round *round, peer_id asker, int64_t patience_ms)
{
    round->asker = asker;
    round->patience_ms = patience_ms;
    round->renewed = classad_array_create();
    enter(round, PHASE_SETTLING);
}

static void ask_for_verdict(const struct round *round, struct member *member)
{
    if (!round->asker)
        return;
    member->checks++;
    order(round, member, RECONFIG_CHECK);
}

static void check(struct round *round)
{
    struct reconfig *own = round->daemon->reconfig;
    struct error err;
    if (!reconfig_check(own, round->asker ? RECONFIG_WITH_POOL : RECONFIG_ALONE, &err)) {
        g_autofree char *title = reconfig_title(own);
        g_autofree char *cause = error_text(&err);
        find_refusal(round, title, cause);
    }
    GHashTableIter at;
    g_hash_table_iter_init(&at, round->members);
    for (void *member; !round->fault && g_hash_table_iter_next(&at, &member, NULL);)
        ask_for_verdict(round, member);
    enter(round, PHASE_CHECKING);
}

static void count_as_renewed(struct round *round, const char *title)
{
    struct classad *ad = classad_create(round->daemon->context);
    classad_set_string(ad, "Name", title);
    g_ptr_array_add(round->renewed, ad);
}

static void adopt(struct round *round)
{
    g_autofree char *title = reconfig_title(round->daemon->reconfig);
    count_as_renewed(round, title);
    GHashTableIter at;
    g_hash_table_iter_init(&at, round->members);
    for (struct member *member; g_hash_table_iter_next(&at, (void **)&member, NULL);) {
        if (round->asker)
            order(round, member, RECONFIG_ADOPT);
        peers_dismiss(round->peers, member->peer);
        count_as_renewed(round, member->title);
        g_hash_table_iter_steal(&at);
        g_hash_table_add(round->absent, member);
    }
    reconfig_adopt(round->daemon->reconfig);
    enter(round, PHASE_REJOINING);
}

static void conclude(struct round *round)
{
    g_autofree char *fault = g_steal_pointer(&round->fault);
    g_autoptr(GPtrArray) renewed = g_steal_pointer(&round->renewed);
    struct message answer = {MESSAGE_PAGE, .page.ads = fault ? NULL : g_steal_pointer(&renewed)};
    if (fault) {
        const char *outcome = round->phase == PHASE_REJOINING
                                  ? "the new configuration is in force all the same"
                                  : "nothing has changed";
        answer =
            (struct message){MESSAGE_FAILURE, .failure = g_strdup_printf("%s; %s", fault, outcome)};
        note(&round->daemon->notes, LOG_LEVEL_WARNING, "reconfig: %s", answer.failure);
    }
    post(round, round->asker, answer);
    g_hash_table_remove_all(round->absent);
    enter(round, PHASE_IDLE);
}

static void on_progress(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    static void (*const ends[])(struct round *) = {
        [PHASE_SETTLING] = check, [PHASE_CHECKING] = adopt, [PHASE_REJOINING] = conclude};
    struct round *round = arg;
    g_autofree char *missing = awaited(round);
    if (missing && round->overdue)
        find_fault(round, g_strdup(missing));
    if (missing && !round->fault)
        return;
    (round->fault ? conclude : ends[round->phase])(round);
    peers_resume(round->peers);
    if (round->hangup_pending)
        round_hangup(round);
}

static void expel_if_dawdling(void *arg, const struct caller *caller)
{
    const struct round *round = arg;
    if (caller->role != ROLE_ADMINISTRATOR && requests_peer_is_submitting(*round->core, caller->id))
        peers_expel(round->peers, caller->id,
                    "the pool could not wait any longer to be reconfigured; nothing was queued, so "
                    "submit again");
}

static void on_alarm(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct round *round = arg;
    round->overdue = true;
    if (round->phase == PHASE_SETTLING)
        peers_each(round->peers, expel_if_dawdling, round);
    round_stir(round);
}

/* News */

void round_stir(struct round *round)
{
    if (round->phase != PHASE_IDLE)
        event_active(round->progress, 0, 0);
}

void round_hangup(struct round *round)
{
    round->hangup_pending = round->phase != PHASE_IDLE;
    if (!round->hangup_pending)
        begin(round, 0, RECONFIG_PATIENCE_MS);
}

bool round_puts_off(const struct round *round, peer_id from, const struct message *message)
{
    switch (message->kind) {
    case MESSAGE_RECONFIG:
        return round->phase != PHASE_IDLE && message->reconfig.step == RECONFIG_ASK;
    case MESSAGE_TASK:
    case MESSAGE_NEW_CLUSTER:
        return (round->phase == PHASE_SETTLING || round->phase == PHASE_CHECKING) &&
               !requests_peer_is_submitting(*round->core, from);
    case MESSAGE_QUERY:
        return round->phase == PHASE_REJOINING &&
               (message->query.subject == QUERY_SLOTS || message->query.subject == QUERY_GROUPS ||
                is_why_subject(message->query.subject));
    case MESSAGE_DRAIN:
        return round->phase == PHASE_REJOINING;
    default:
        return false;
    }
}

static void enrol(struct round *round, peer_id peer, const struct reconfig_message *message)
{
    struct member *member = g_new(struct member, 1);
    *member = (struct member){.peer = peer, .title = g_strdup(message->text), .pid = message->pid};
    g_hash_table_add(round->members, member);
    g_hash_table_remove(round->absent, member);
    if (round->phase == PHASE_CHECKING)
        ask_for_verdict(round, member);
}

static void take_verdict(struct round *round, peer_id from, const char *fault)
{
    struct member *member = g_hash_table_lookup(round->members, &from);
    bool is_current = member && member->checks > 0 && --member->checks == 0;
    if (is_current && round->phase == PHASE_CHECKING && round->asker && *fault)
        find_refusal(round, member->title, fault);
}

bool round_hears(const struct caller *caller, const struct message *message)
{
    if (message->kind != MESSAGE_RECONFIG)
        return false;
    enum reconfig_step step = message->reconfig.step;
    bool as_itself =
        step == RECONFIG_VERDICT ||
        (step == RECONFIG_ENROL && name_is_on_host(message->reconfig.text, caller->user));
    return caller->role == ROLE_ADMINISTRATOR || (caller->role == ROLE_MACHINE && as_itself);
}

void round_receive(struct round *round, peer_id from, const struct reconfig_message *message)
{
    if (message->step == RECONFIG_ASK)
        begin(round, from, message->patience_ms);
    else if (message->step == RECONFIG_ENROL)
        enrol(round, from, message);
    else if (message->step == RECONFIG_VERDICT)
        take_verdict(round, from, message->text);
}

void round_peer_left(struct round *round, peer_id peer)
{
    const struct member *member = g_hash_table_lookup(round->members, &peer);
    if (member && round->phase == PHASE_CHECKING && round->asker)
        find_fault(round, g_strconcat(member->title, " has left", NULL));
    g_hash_table_remove(round->members, &peer);
}

struct round *round_create(struct daemon *daemon, struct peers *peers,
                           struct negotiator *const *core)
{
    struct round *round = g_new(struct round, 1);
    *round = (struct round){
        .daemon = daemon,
        .peers = peers,
        .core = core,
        .members = g_hash_table_new_full(g_int64_hash, g_int64_equal, member_destroy, NULL),
        .absent = g_hash_table_new_full(hash_process, same_process, member_destroy, NULL),
        .progress = event_new(daemon->base, -1, 0, on_progress, round),
        .alarm = evtimer_new(daemon->base, on_alarm, round),
    };
    return round;
}

void round_destroy(struct round *round)
{
    if (!round)
        return;
    event_free(round->progress);
    event_free(round->alarm);
    g_hash_table_unref(round->members);
    g_hash_table_unref(round->absent);
    g_clear_pointer(&round->renewed, g_ptr_array_unref);
    g_free(round->fault);
    g_free(round);
}
