#include "tools/agent/warden.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/descriptor.h"
#include "common/host.h"
#include "tools/agent/enrolment.h"

enum {
    PARTICULARS_LIMIT_BYTES = 3 * PATH_MAX,
    FIRST_DELAY_MS = 100,
    ENROLLING_MS = 2 * MS_PER_S,    /* within which a live agent is expected to dial */
    LAST_DELAY_MS = 600 * MS_PER_S, /* an agent that lasts longer is started again promptly */
};

struct warden {
    struct daemon *daemon;
    int records; /* the directory, which the daemons' user may be able to rename */
    struct listener *listener;
    GHashTable *wards; /* by uid */
};

struct ward {
    struct warden *warden;
    uid_t uid;
    struct connection *agent; /* or NULL, and then the timer runs */
    struct event *timer;
    int64_t since_ms;
    int64_t delay_ms;
};

struct guise {
    const struct passwd *user;
    mode_t mask;
};

static char *record_of(const struct ward *ward)
{
    return g_strdup_printf("/proc/self/fd/%d/%u", ward->warden->records, ward->uid);
}

/* Starting */

static void become(void *arg)
{
    const struct guise *guise = arg;
    const struct passwd *user = guise->user;
    gid_t gid = user->pw_gid;
    uid_t uid = user->pw_uid;
    setsid();
    umask(guise->mask);
    if (uid != geteuid() && (initgroups(user->pw_name, gid) != 0 || setresgid(gid, gid, gid) != 0 ||
                             setresuid(uid, uid, uid) != 0))
        _exit(EXIT_FAILURE);
}

static char **environment_for(const struct passwd *user, char *const *particulars)
{
    static const char *const inherited[] = {"CROFT_CONFIG", "CONDOR_CONFIG", "LD_LIBRARY_PATH",
                                            "TZ"};
    char **variables = g_new0(char *, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(inherited); i++)
        if (g_getenv(inherited[i]))
            variables = g_environ_setenv(variables, inherited[i], g_getenv(inherited[i]), true);
    variables = g_environ_setenv(variables, "HOME", user->pw_dir, true);
    variables = g_environ_setenv(variables, "_CONDOR_AGENT_DIR", particulars[1], true);
    return g_environ_setenv(variables, "_CONDOR_USER_TOKEN_FILE", particulars[2], true);
}

static bool start_agent(const struct ward *ward, const char *record, struct error *err)
{
    g_auto(GStrv) particulars = g_strsplit(record, "\n", 3);
    if (g_strv_length(particulars) < 3)
        return error_set(err, "its record is damaged");
    const struct passwd *user = getpwuid(ward->uid);
    if (!user)
        return error_set(err, "there is no such user");
    g_autofree char *program = host_program_path("agent");
    const char *config = ward->warden->daemon->config_path;
    const char *argv[] = {program, config ? "--config" : NULL, config, NULL};
    g_auto(GStrv) variables = environment_for(user, particulars);
    struct guise guise = {user, g_ascii_strtoull(particulars[0], NULL, 8) & ACCESSPERMS};
    g_autoptr(GError) failure = NULL;
    return g_spawn_async(NULL, (char **)argv, variables,
                         G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL, become, &guise,
                         NULL, &failure) ||
           error_set(err, "%s", failure->message);
}

static void forget(struct ward *ward)
{
    g_hash_table_remove(ward->warden->wards, GUINT_TO_POINTER(ward->uid));
}

static void wait_longer(struct ward *ward, int64_t least_ms)
{
    ward->delay_ms = CLAMP(2 * ward->delay_ms, FIRST_DELAY_MS, LAST_DELAY_MS);
    daemon_wake_at(ward->timer, daemon_now_ms() + MAX(ward->delay_ms, least_ms));
}

/* If the agent was only slow to dial, its pid file stops the second one. */
static void on_overdue(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct ward *ward = arg;
    const struct notes *notes = &ward->warden->daemon->notes;
    g_autofree char *path = record_of(ward);
    g_autofree char *record = NULL;
    if (!g_file_get_contents(path, &record, NULL, NULL)) {
        forget(ward);
        return;
    }
    struct error err;
    if (start_agent(ward, record, &err))
        note(notes, LOG_LEVEL_INFO, "starting the agent of uid %u", ward->uid);
    else
        note(notes, LOG_LEVEL_WARNING, "cannot start the agent of uid %u: %s", ward->uid,
             err.cause);
    wait_longer(ward, ENROLLING_MS);
}

/* Watching */

static void ward_destroy(void *doomed)
{
    struct ward *ward = doomed;
    connection_destroy(ward->agent);
    event_free(ward->timer);
    g_free(ward);
}

static struct ward *ward_of(struct warden *warden, uid_t uid)
{
    struct ward *ward = g_hash_table_lookup(warden->wards, GUINT_TO_POINTER(uid));
    if (!ward) {
        ward = g_new(struct ward, 1);
        *ward = (struct ward){warden, uid,
                              .timer = evtimer_new(warden->daemon->base, on_overdue, ward)};
        g_hash_table_insert(warden->wards, GUINT_TO_POINTER(uid), ward);
    }
    return ward;
}

static void on_frame(void *arg, const uint8_t *bytes, size_t length)
{
    struct ward *ward = arg;
    g_autofree char *path = record_of(ward);
    g_autoptr(GError) failure = NULL;
    if (length == 0 || length > PARTICULARS_LIMIT_BYTES)
        forget(ward);
    else if (!g_file_set_contents_full(path, (const char *)bytes, (gssize)length,
                                       G_FILE_SET_CONTENTS_NONE, 0600, &failure))
        note(&ward->warden->daemon->notes, LOG_LEVEL_WARNING, "%s", failure->message);
}

static void on_closed(void *arg, UNUSED const char *cause)
{
    struct ward *ward = arg;
    g_clear_pointer(&ward->agent, connection_destroy);
    if (daemon_now_ms() - ward->since_ms > LAST_DELAY_MS)
        ward->delay_ms = 0;
    wait_longer(ward, 0);
}

/* Root has no agent. Another's second one dials on, and is let in when the first has gone. */
static void on_accepted(void *arg, int fd, uid_t uid)
{
    struct warden *warden = arg;
    struct ward *ward = uid == 0 ? NULL : ward_of(warden, uid);
    if (!ward || ward->agent) {
        close(fd);
        return;
    }
    evtimer_del(ward->timer);
    ward->since_ms = daemon_now_ms();
    ward->agent = connection_adopt(warden->daemon->base, fd,
                                   (struct connection_handlers){on_frame, on_closed, ward});
    connection_guard(ward->agent, warden->daemon->settings->host.connection_timeout_ms, NULL);
}

static bool recall_wards(struct warden *warden, struct error *err)
{
    g_autofree char *path =
        g_build_filename(warden->daemon->settings->host.spool_dir, "agents", NULL);
    warden->records = account_open_private_directory(path, err);
    if (warden->records < 0)
        return false;
    g_autoptr(GDir) records = g_dir_open(path, 0, NULL);
    guint64 uid = 0;
    for (const char *name; records && (name = g_dir_read_name(records));)
        if (g_ascii_string_to_unsigned(name, 10, 1, (uid_t)-2, &uid, NULL))
            wait_longer(ward_of(warden, uid), ENROLLING_MS);
    return true;
}

struct warden *warden_create(struct daemon *master, struct error *err)
{
    const struct host_settings *host = &master->settings->host;
    OWNED(warden) *warden = g_new(struct warden, 1);
    *warden = (struct warden){
        master,
        .records = -1,
        .wards = g_hash_table_new_full(NULL, NULL, NULL, ward_destroy),
    };
    g_autofree char *path = enrolment_socket(host);
    warden->listener = listener_create(master->base, path, on_accepted, warden, err);
    bool is_open = warden->listener &&
                   (geteuid() != 0 || listener_admit(warden->listener, LISTENER_ANYONE, err));
    return is_open && recall_wards(warden, err) ? g_steal_pointer(&warden) : NULL;
}

void warden_destroy(struct warden *warden)
{
    if (!warden)
        return;
    listener_destroy(warden->listener);
    g_hash_table_unref(warden->wards);
    descriptor_close(&warden->records);
    g_free(warden);
}
