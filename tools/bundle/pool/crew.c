#include "tools/bundle/pool/crew.h"

#include <inttypes.h>
#include <netdb.h>
#include <signal.h>

#include "classad/eval.h"
#include "common/descriptor.h"
#include "common/host.h"
#include "common/instant.h"
#include "common/net/gate.h"
#include "common/net/route.h"
#include "tools/bundle/offspring.h"
#include "tools/relay/relay.h"

/* A node that fails must not take the others with it, and jobs may call srun themselves. */
#define SRUN                                                                                       \
    "srun --nodes=%" PRId64 " --ntasks=%" PRId64 " --ntasks-per-node=1 --whole --overlap "         \
    "--cpu-bind=none --mpi=none --export=ALL --kill-on-bad-exit=0 --no-kill --wait=0"
#define CREW_NAME "bundle"
#define KEY_LIFE_MS (INT64_C(30) * 24 * 3600 * MS_PER_S) /* with no deadline */

enum {
    KEY_SLACK_MS = 600 * MS_PER_S,
    DIAL_PATIENCE_MS = 5000,
    LEAVING_MS = 5000,
};

struct crew {
    struct head *head;
    char *key_path;
    char *address; /* of the pool, for the workers */
    struct relay *relay;
    pid_t launcher; /* 0 once it has ended */
    int status;
};

/* With no duration, the key is given back. */
static bool borrow(struct head *head, int64_t duration_ms, struct message *reply, struct error *err)
{
    struct session *session = head->session;
    OWNED(client) *client = client_connect(&session->settings->host, session->context, err);
    AUTO_MESSAGE request = {.kind = MESSAGE_LOAN, .loan = {g_strdup(CREW_NAME), duration_ms}};
    return client && client_ask(client, &request, MESSAGE_PAGE, reply, err);
}

static bool write_key(const struct crew *crew, struct error *err)
{
    int64_t deadline_s = crew->head->plan->deadline_s;
    int64_t life_ms =
        deadline_s ? MAX(deadline_s - time(NULL), 0) * MS_PER_S + KEY_SLACK_MS : KEY_LIFE_MS;
    AUTO_MESSAGE reply = {0};
    if (!borrow(crew->head, life_ms, &reply, err))
        return false;
    const GPtrArray *ads = reply.page.ads;
    unlink(crew->key_path);
    return secret_file_create(crew->key_path,
                              ads->len ? classad_string_of(ads->pdata[0], "Token", "") : "", err);
}

static void print_note(UNUSED void *arg, UNUSED enum log_level level, const char *text)
{
    remark(NULL, NOWHERE, "%s", text);
}

static struct relay_setup setup_of(const struct crew *crew)
{
    return (struct relay_setup){crew->head->session->settings->host.connection_timeout_ms,
                                {print_note, .most = LOG_LEVEL_WARNING}};
}

static bool open_directory(struct crew *crew, const char *path, const char *gate, struct error *err)
{
    crew->address = g_canonicalize_filename(path, NULL);
    if (g_mkdir_with_parents(path, 0700) != 0)
        return error_errno(err, "cannot create %s", path);
    crew->relay = relay_from_directory(crew->address, gate, setup_of(crew), err);
    return crew->relay != NULL;
}

/* Has the kernel choose the port, and tries whether `host` leads there. */
static bool find_port(const char *host, struct endpoint *port, struct error *err)
{
    *port = (struct endpoint){"*", "0"};
    AUTO_FD listener = tcp_listen(port, err);
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    if (listener < 0)
        return false;
    if (getsockname(listener, (struct sockaddr *)&bound, &size) != 0 ||
        getnameinfo((struct sockaddr *)&bound, size, NULL, 0, port->port, sizeof port->port,
                    NI_NUMERICSERV) != 0)
        return error_set(err, "cannot find a free port");
    struct endpoint ourselves = *port;
    g_strlcpy(ourselves.host, host, sizeof ourselves.host);
    AUTO_FD call = tcp_connect(&ourselves, DIAL_PATIENCE_MS, err);
    return call >= 0;
}

static bool open_port(struct crew *crew, const char *host, const char *gate, struct error *err)
{
    struct endpoint port;
    if (find_port(host, &port, err))
        crew->relay = relay_from_port(&port, gate, setup_of(crew), err);
    if (!crew->relay)
        return error_wrap(err, NOWHERE, "this node cannot be reached as %s", host);
    crew->address = strchr(host, ':') ? g_strdup_printf("[%s]:%s", host, port.port)
                                      : g_strdup_printf("%s:%s", host, port.port);
    return true;
}

static bool open_way(struct crew *crew, struct error *err)
{
    const char *address = crew->head->plan->address;
    g_autofree char *gate = gate_local_path(&crew->head->session->settings->host);
    if (address)
        return strchr(address, '/') ? open_directory(crew, address, gate, err)
                                    : open_port(crew, address, gate, err);
    if (open_port(crew, g_get_host_name(), gate, err))
        return true;
    g_autofree char *directory = head_path(crew->head, "run/relay");
    remark(NULL, NOWHERE, "%s; the nodes will talk through %s, which is slower; see --address",
           err->cause, directory);
    return open_directory(crew, directory, gate, err);
}

static bool add_launcher(GStrvBuilder *words, const struct bundle_plan *plan, struct error *err)
{
    g_autofree char *srun = g_strdup_printf(SRUN, plan->nodes, plan->nodes);
    g_auto(GStrv) launcher = NULL;
    g_autoptr(GError) failure = NULL;
    if (!g_shell_parse_argv(plan->launcher ? plan->launcher : srun, NULL, &launcher, &failure))
        return error_set(err, "--launcher: %s", failure->message);
    g_strv_builder_addv(words, (const char **)launcher);
    return true;
}

static bool add_worker(GStrvBuilder *words, const struct crew *crew, struct error *err)
{
    const struct head *head = crew->head;
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *config = head_path(head, "run/worker_config");
    g_autofree char *text =
        g_strdup_printf("LOCAL_CONFIG_DIR = %s/config.d\n", head->pool->directory);
    g_autoptr(GError) failure = NULL;
    if (!g_file_set_contents(config, text, -1, &failure))
        return error_set(err, "%s", failure->message);
    g_strv_builder_add_many(words, program, "worker", "--pool", crew->address, "--key",
                            crew->key_path, "--config", config, "--logs", head->pool->host.log_dir,
                            NULL);
    if (head->plan->deadline_s)
        g_strv_builder_add_many(words, "--deadline",
                                words_of("%" PRId64, head->plan->deadline_s).text, NULL);
    return true;
}

static bool call_launcher(struct crew *crew, struct error *err)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    if (!add_launcher(words, crew->head->plan, err) || !add_worker(words, crew, err))
        return false;
    g_auto(GStrv) argv = g_strv_builder_end(words);
    /* With this, srun passes SIGINT on to the workers. SIGTERM it would turn into SIGKILL. */
    g_auto(GStrv) environment =
        g_environ_setenv(g_get_environ(), "SLURM_DISABLE_STATUS", "1", true);
    crew->launcher = offspring_start(
        (struct birth){(const char *const *)argv, .environment = environment}, NULL, err);
    relay_allow_many_nodes(); /* only now, or the launcher would pass that on to jobs */
    return crew->launcher || error_wrap(err, NOWHERE, "the launcher");
}

struct crew *crew_launch(struct head *head, struct error *err)
{
    if (geteuid() == 0) {
        error_set(err, "workers run jobs as their own user, which cannot be root");
        return NULL;
    }
    struct crew *crew = g_new(struct crew, 1);
    *crew = (struct crew){.head = head, .key_path = head_path(head, "run/worker.token")};
    if (!write_key(crew, err) || !open_way(crew, err) || !call_launcher(crew, err))
        g_clear_pointer(&crew, crew_dismiss);
    return crew;
}

void crew_note_end(struct crew *crew, pid_t pid, int status)
{
    if (pid != crew->launcher)
        return;
    crew->launcher = 0;
    crew->status = status;
}

bool crew_is_there(const struct crew *crew, struct error *err)
{
    return crew->launcher || error_set(err, "the launcher %s, and no node is left",
                                       offspring_fate(crew->status).text);
}

/* The workers have their last jobs to tell of, also if the batch system has just stopped the
 * negotiator. */
static void signal_launcher(struct crew *crew, int signal_number)
{
    if (crew->launcher)
        killpg(crew->launcher, signal_number);
    for (int64_t until_ms = monotonic_ms() + LEAVING_MS;
         crew->launcher && monotonic_ms() < until_ms;) {
        head_revive(crew->head, &(struct error){0});
        int status = 0;
        pid_t pid = offspring_reap(&status);
        if (pid)
            crew_note_end(crew, pid, status);
        else
            offspring_await(until_ms);
    }
}

void crew_dismiss(struct crew *crew)
{
    if (!crew)
        return;
    signal_launcher(crew, SIGINT);
    signal_launcher(crew, SIGTERM);
    relay_destroy(crew->relay);
    /* If this fails, the key expires by itself. */
    AUTO_MESSAGE reply = {0};
    borrow(crew->head, 0, &reply, &(struct error){0});
    unlink(crew->key_path);
    g_free(crew->key_path);
    g_free(crew->address);
    g_free(crew);
}
