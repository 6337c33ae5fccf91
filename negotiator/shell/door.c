#include "negotiator/shell/door.h"

#include <inttypes.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "common/net/gate.h"
#include "common/security/access.h"

enum {
    STRANGER_LIMIT = 1024,
    LOCAL_STRANGER_LIMIT = 256,
    SPARE_DESCRIPTORS = 64, /* for files, and for administrators */
    COMPLAINTS_PER_MINUTE = 60,
};

struct door {
    struct daemon *daemon;
    struct door_handlers handlers;
    struct listener *listener;
    struct gate *gate;     /* or NULL */
    struct keyring *loans; /* likewise, as are the next two */
    struct gate *local_gate;
    struct event *revocation; /* it owns an inotify descriptor */
    GHashTable *counts;       /* of passes, by holder() */
    int64_t inside;
    int64_t descriptors; /* that passes may use */
    int64_t minute;
    int complaints; /* in that minute */
};

/* Anyone can knock, and must not be able to push everything else out of the log. */
static void complain(void *arg, const char *who, const char *cause)
{
    struct door *door = arg;
    int64_t minute = g_get_monotonic_time() / G_TIME_SPAN_MINUTE;
    door->complaints = minute == door->minute ? door->complaints + 1 : 1;
    door->minute = minute;
    if (door->complaints <= COMPLAINTS_PER_MINUTE)
        note(&door->daemon->notes, LOG_LEVEL_WARNING, "turned away %s: %s%s", who, cause,
             door->complaints < COMPLAINTS_PER_MINUTE ? "" : "; no more of these this minute");
}

static char *holder(const struct pass *pass)
{
    return g_strconcat(role_names[pass->claimed], " ", pass->name, NULL);
}

static int count_of(const struct door *door, const struct pass *pass)
{
    g_autofree char *key = holder(pass);
    return GPOINTER_TO_INT(g_hash_table_lookup(door->counts, key));
}

static void count(struct door *door, const struct pass *pass, int change)
{
    g_autofree char *key = holder(pass);
    int total = count_of(door, pass) + change;
    door->inside += change;
    if (total > 0)
        g_hash_table_insert(door->counts, g_steal_pointer(&key), GINT_TO_POINTER(total));
    else
        g_hash_table_remove(door->counts, key);
}

void door_return(struct door *door, struct pass *pass)
{
    count(door, pass, -1);
    g_free(pass->name);
    g_free(pass->address);
    g_free(pass);
}

/* The one that knows every token. */
static const struct keyring *keyring_of(const struct door *door)
{
    return door->daemon->keyring ? door->daemon->keyring : door->loans;
}

static bool grant(const struct door *door, const struct pass *pass, enum role *role,
                  struct error *err)
{
    bool provisions = pass->claimed == ROLE_PROVISIONER;
    *role = provisions ? ROLE_READER : pass->claimed;
    if (pass->address && !keyring_honours(keyring_of(door), &pass->token))
        return error_set(err, "token %s has been revoked", pass->token.id);
    if (pass->claimed == ROLE_WORKER)
        return error_set(err, "a worker's token is only for 'croft worker --key'");
    struct applicant applicant = {*role, provisions ? pass->token.name : pass->name, pass->address};
    return pass->is_own || access_grant(door->daemon->settings, &applicant, role, err);
}

bool door_confirms(const struct door *door, const struct pass *pass, struct error *err)
{
    enum role role;
    return grant(door, pass, &role, err) &&
           (role == pass->role || error_set(err, "the access lists have changed; connect again"));
}

/* The pass has been counted already. */
static bool check_room(const struct door *door, const struct pass *pass, struct error *err)
{
    const struct access_settings *access = &door->daemon->settings->access;
    if (pass->role == ROLE_ADMINISTRATOR)
        return true;
    if (count_of(door, pass) > access->max_connections_each)
        return error_set(err, "%s has %" PRId64 " connections already (MAX_CONNECTIONS_PER_USER)",
                         pass->name, access->max_connections_each);
    if (door->inside > MIN(access->max_connections, door->descriptors))
        return error_set(
            err, "the negotiator has %" PRId64 " connections already (%s)", door->inside - 1,
            door->inside > access->max_connections ? "MAX_CONNECTIONS" : "its limit on open files");
    return true;
}

static void consider(struct door *door, struct channel channel, struct pass wanted)
{
    struct pass *pass = g_memdup2(&wanted, sizeof wanted);
    count(door, pass, 1);
    struct error err;
    if (grant(door, pass, &pass->role, &err) && check_room(door, pass, &err)) {
        door->handlers.entered(door->handlers.arg, channel, pass);
        return;
    }
    g_autofree char *who = holder(pass);
    complain(door, who, err.cause);
    channel_refuse(&channel, err.cause);
    door_return(door, pass);
}

static void on_local(void *door, int fd, uid_t uid)
{
    bool is_own = uid == 0 || uid == geteuid();
    consider(door, (struct channel){.fd = fd},
             (struct pass){.name = account_name(uid),
                           .claimed = is_own ? ROLE_ADMINISTRATOR : ROLE_USER,
                           .is_own = is_own});
}

/* A provisioner gets a name that no user can have, and so none of a job owner's rights. */
static void on_proved(void *door, struct channel channel, const struct token *token,
                      const char *address)
{
    const char *mark = token->role == ROLE_PROVISIONER ? "provisioner:" : "";
    consider(door, channel,
             (struct pass){.name = g_strconcat(mark, token->name, NULL),
                           .claimed = token->role,
                           .address = g_strdup(address),
                           .token = *token});
}

/* An event without a name says that others were lost, or that the directory has gone. */
static void on_revocation(evutil_socket_t fd, UNUSED short what, void *arg)
{
    const struct door *door = arg;
    _Alignas(struct inotify_event) char events[4096];
    ssize_t length = read(fd, events, sizeof events);
    for (ssize_t at = 0; at < length;) {
        const struct inotify_event *event = (const void *)(events + at);
        door->handlers.revoked(door->handlers.arg, event->len ? event->name : NULL);
        at += (ssize_t)(sizeof *event + event->len);
    }
}

static bool watch_records(struct door *door, const struct keyring *keyring, struct error *err)
{
    const char *records = keyring_records(keyring);
    int fd =
        door->revocation ? event_get_fd(door->revocation) : inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (fd >= 0 && !door->revocation)
        door->revocation =
            event_new(door->daemon->base, fd, EV_READ | EV_PERSIST, on_revocation, door);
    if (fd < 0 || inotify_add_watch(fd, records, IN_DELETE | IN_MOVED_FROM | IN_MOVE_SELF) < 0)
        return error_errno(err, "cannot watch %s for tokens that are revoked", records);
    event_add(door->revocation, NULL);
    return true;
}

static bool open_gate(struct door *door, struct error *err)
{
    const struct daemon *daemon = door->daemon;
    int64_t strangers = CLAMP(door->descriptors / 4, 1, STRANGER_LIMIT);
    door->descriptors -= strangers;
    door->gate = gate_create(daemon->base, &daemon->settings->host, daemon->keyring, strangers,
                             (struct gate_handlers){on_proved, complain, door}, err);
    return door->gate != NULL;
}

static bool open_socket(struct door *door, struct error *err)
{
    const struct host_settings *host = &door->daemon->settings->host;
    g_autofree char *path = wire_negotiator_socket(host);
    door->listener = listener_create(door->daemon->base, path, on_local, door, err);
    if (!door->listener)
        return false;
    listener_hurry(door->listener);
    return !host->account.text || listener_admit(door->listener, LISTENER_ANYONE, err);
}

static bool open_loans(struct door *door, struct error *err)
{
    const struct daemon *daemon = door->daemon;
    const struct host_settings *host = &daemon->settings->host;
    g_autofree char *directory = keyring_loans_directory(host->spool_dir);
    if (geteuid() == 0)
        return error_set(err, "a negotiator that runs as root takes no workers");
    if (!door->loans)
        door->loans = keyring_open(directory, err);
    if (!door->loans || !watch_records(door, door->loans, err))
        return false;
    if (daemon->keyring)
        keyring_attach(daemon->keyring, door->loans);
    door->local_gate = gate_create_local(daemon->base, host, keyring_of(door), LOCAL_STRANGER_LIMIT,
                                         (struct gate_handlers){on_proved, complain, door}, err);
    return door->local_gate != NULL;
}

static bool reopen_loans(struct door *door, struct error *err)
{
    g_autofree char *directory = keyring_loans_directory(door->daemon->settings->host.spool_dir);
    return geteuid() == 0 || access(directory, F_OK) != 0 || open_loans(door, err);
}

/* A login may have characters that a token's name may not. */
static char *name_of_loan(const struct pass *pass, const char *word)
{
    g_autofree char *borrower = g_strdup(pass->address ? pass->token.name : pass->name);
    g_strcanon(borrower, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-", '-');
    return g_strjoin(".", word, borrower, NULL);
}

bool door_lend(struct door *door, const struct pass *pass, const struct loan_message *loan,
               struct classad *answer, struct error *err)
{
    if (pass->claimed != ROLE_PROVISIONER && pass->role != ROLE_ADMINISTRATOR)
        return error_set(err, "only a provisioner or an administrator may have keys for workers; "
                              "see 'croft token create provisioner NAME'");
    if (strchr(loan->name, '.'))
        return error_set(err, "a worker's own name has no dot");
    g_autofree char *name = name_of_loan(pass, loan->name);
    if (!token_check_name(name, err) || (!door->local_gate && !open_loans(door, err)))
        return false;
    classad_set_string(answer, "Name", name);
    if (loan->duration_ms == 0)
        return keyring_recall(door->loans, name, err);

    struct token token;
    int64_t until_s = whole_seconds(daemon_now_ms() + loan->duration_ms);
    if (!keyring_lend(door->loans, name, until_s, &token, err))
        return false;
    g_autofree char *text = token_text(&token);
    classad_set_string(answer, "Token", text);
    note(&door->daemon->notes, LOG_LEVEL_INFO, "lent a key for the worker %s", name);
    return true;
}

struct door *door_create(struct daemon *daemon, struct door_handlers handlers, struct error *err)
{
    struct door *door = g_new(struct door, 1);
    *door = (struct door){
        .daemon = daemon,
        .handlers = handlers,
        .counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .descriptors = sysconf(_SC_OPEN_MAX) - SPARE_DESCRIPTORS,
    };
    if (!open_socket(door, err) ||
        (daemon->keyring && !(watch_records(door, daemon->keyring, err) && open_gate(door, err))) ||
        !reopen_loans(door, err))
        g_clear_pointer(&door, door_destroy);
    return door;
}

void door_shut(struct door *door)
{
    g_clear_pointer(&door->listener, listener_destroy);
    g_clear_pointer(&door->gate, gate_destroy);
    g_clear_pointer(&door->local_gate, gate_destroy);
    if (!door->revocation)
        return;
    int fd = event_get_fd(door->revocation);
    g_clear_pointer(&door->revocation, event_free);
    close(fd);
}

void door_destroy(struct door *door)
{
    if (!door)
        return;
    door_shut(door);
    keyring_destroy(door->loans);
    g_hash_table_unref(door->counts);
    g_free(door);
}
