#include "tools/bundle/pool/head.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/daemon/pid_file.h"
#include "common/words.h"
#include "tools/bundle/allocation.h"
#include "tools/pool/personal_config.h"
#include "tools/worker/camp.h"

enum {
    CENTRAL = 1U << POOL_NEGOTIATOR | 1U << POOL_AGENT | 1U << POOL_DEFRAG,
    MACHINE = 1U << POOL_KEEPER | 1U << POOL_STARTD,
    CRASH_LIMIT = 10,
};

static const char defaults[] =
    "# Written anew by every `croft bundle`. Your own settings go in other files here.\n"
    "# The nodes share their files, and the next allocation has another head node.\n"
    "FILESYSTEM_DOMAIN = bundle\n"
    "UID_DOMAIN = bundle\n"
    "# The jobs of a node that dies should start elsewhere within the allocation.\n"
    "CONNECTION_TIMEOUT = 30\n"
    "JobLeaseDuration = 30\n"
    "SUBMIT_ATTRS = $(SUBMIT_ATTRS) JobLeaseDuration\n"
    "# The report is made from the history.\n"
    "ENABLE_HISTORY_ROTATION = false\n";

char *head_path(const struct head *head, const char *name)
{
    return g_build_filename(head->pool->directory, name, NULL);
}

static bool write_text(const struct head *head, const char *name, const char *text,
                       struct error *err)
{
    g_autofree char *path = head_path(head, name);
    g_autoptr(GError) failure = NULL;
    return g_file_set_contents(path, text, -1, &failure) || error_set(err, "%s", failure->message);
}

/* Some parallel file systems are mounted with locks that other hosts do not see. */
static bool check_last_allocation(const struct head *head, struct error *err)
{
    g_autofree char *path = head_path(head, "run/allocation");
    g_autofree char *last = NULL;
    const char *ours = head->plan->batch_id;
    if (g_file_get_contents(path, &last, NULL, NULL) && g_strcmp0(last, ours) != 0 &&
        allocation_is_running(last))
        return error_set(err, "Slurm's job %s is at work in it", last);
    return !ours || write_text(head, "run/allocation", ours, err);
}

static bool claim(struct head *head, struct error *err)
{
    struct pid_file *file = pid_file_create(head->pool->host.run_dir, "bundle", err);
    bool is_free = file &&
                   (!processes_find(personal_pool_processes(head->pool), POOL_NEGOTIATOR) ||
                    error_set(err, "a pool is up in it; stop that with `croft down`")) &&
                   check_last_allocation(head, err);
    if (is_free)
        head->claim = file;
    else
        pid_file_destroy(file);
    *err->file = '\0';
    return is_free || error_wrap(err, NOWHERE, "cannot have %s", head->pool->directory);
}

static bool write_defaults(const struct head *head, struct error *err)
{
    const char *site_config = head->plan->site_config;
    g_autoptr(GString) text = g_string_new(defaults);
    if (site_config && access(site_config, R_OK) != 0)
        return error_errno(err, "cannot read %s", site_config);
    if (site_config)
        camp_append_include(text, site_config);
    return write_text(head, "config.d/00-bundle.conf", text->str, err);
}

static void override(const char *variable, int64_t number)
{
    if (number)
        g_setenv(variable, words_of("%" PRId64, number).text, true);
}

/* What holds for this allocation alone goes into no file, and into no job's environment. */
static bool start(struct head *head, unsigned daemons, struct error *err)
{
    struct processes processes = personal_pool_processes(head->pool);
    override("_CONDOR_MAX_JOBS_RUNNING", head->plan->most_running);
    override("_CONDOR_STARTD_DEADLINE", head->plan->deadline_s);
    bool is_well = true;
    for (enum pool_daemon daemon = 0; is_well && daemon < POOL_DAEMON_COUNT; daemon++)
        if (daemons & 1U << daemon && !processes_find(processes, daemon))
            is_well = processes_start_dependent(processes, daemon, err);
    g_unsetenv("_CONDOR_MAX_JOBS_RUNNING");
    g_unsetenv("_CONDOR_STARTD_DEADLINE");
    head->daemons |= daemons;
    return is_well;
}

struct head *head_open(const struct bundle_plan *plan, struct error *err)
{
    OWNED(head) *head = g_new(struct head, 1);
    *head = (struct head){.plan = plan, .pool = personal_pool_prepare(plan->directory, err)};
    if (!head->pool || !claim(head, err) || !write_defaults(head, err))
        return NULL;
    head->session =
        session_create_with(&(struct config_request){.path = head->pool->config_path, "TOOL"},
                            SETTINGS_NEGOTIATOR, err);
    if (!head->session || !personal_config_check(head->pool, &head->session->settings->host, err) ||
        !start(head, CENTRAL, err))
        return NULL;
    /* A second bundle is to be refused, not kept waiting. */
    close(head->pool->lock);
    head->pool->lock = -1;
    return g_steal_pointer(&head);
}

void head_close(struct head *head)
{
    if (!head)
        return;
    struct error err;
    if (head->daemons && !processes_stop(personal_pool_processes(head->pool), head->daemons, &err))
        error_report(&err);
    session_destroy(head->session); /* only now: its drain keeps evicted jobs from starting again */
    if (head->claim) {
        g_autofree char *path = head_path(head, "run/allocation");
        unlink(path);
    }
    pid_file_destroy(head->claim);
    personal_pool_destroy(head->pool);
    g_free(head);
}

bool head_offer_itself(struct head *head, struct error *err)
{
    return start(head, MACHINE, err);
}

bool head_mend(struct head *head, bool *has_stopped, struct error *err)
{
    struct processes processes = personal_pool_processes(head->pool);
    for (enum pool_daemon daemon = 0; daemon < POOL_DAEMON_COUNT; daemon++) {
        if (!(head->daemons & 1U << daemon) || processes_find(processes, daemon))
            continue;
        if (!processes_lost(processes, daemon)) {
            *has_stopped = true;
            continue;
        }
        if (++head->crashes == CRASH_LIMIT)
            return error_set(err, "the daemons keep failing; see the logs in %s",
                             head->pool->host.log_dir);
        remark(NULL, NOWHERE, "the %s has died, and is started again", pool_daemon_names[daemon]);
        if (!start(head, 1U << daemon, err))
            return false;
    }
    return true;
}

bool head_revive(struct head *head, struct error *err)
{
    return start(head, 1U << POOL_NEGOTIATOR | 1U << POOL_AGENT, err);
}
