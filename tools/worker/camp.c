#include "tools/worker/camp.h"

#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/config/text.h"
#include "common/disk.h"
#include "common/host.h"
#include "common/net/route.h"
#include "common/words.h"

#define OVERRIDE_PREFIX "_CONDOR_"

static char *unexpandable(const char *text)
{
    GString *escaped = g_string_new(text);
    g_string_replace(escaped, "$", "$(DOLLAR)", 0);
    return g_string_free(escaped, false);
}

static void force_expanded(const char *knob, const char *text)
{
    g_autofree char *variable = g_strconcat(OVERRIDE_PREFIX, knob, NULL);
    g_setenv(variable, text, true);
}

void camp_force(const char *knob, const char *text)
{
    g_autofree char *escaped = unexpandable(text);
    force_expanded(knob, escaped);
}

void camp_append_identity(GString *config, const char *worker_name)
{
    g_string_append_printf(config, WORKER_ATTRIBUTE " = \"%s\"\n", worker_name);
    g_string_append(config, WORKER_BLOCK_ATTRIBUTE " = $(" WORKER_ATTRIBUTE ")\n");
}

void camp_append_include(GString *config, const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *escaped = unexpandable(absolute);
    g_string_append_printf(config, "include : %s\n", escaped);
}

/* A batch system passes on the environment of whoever submitted, which was meant for their pool. */
static void forget_inherited_overrides(void)
{
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (text_after(*name, OVERRIDE_PREFIX))
            g_unsetenv(*name);
}

/* The allocation */

/* 0 if it is not set. */
static int64_t number_from_environment(const char *variable)
{
    const char *text = g_getenv(variable);
    gint64 number = 0;
    return text && g_ascii_string_to_signed(text, 10, 0, INT32_MAX, &number, NULL) ? number : 0;
}

static int64_t allotted_cpus(void)
{
    cpu_set_t allowed;
    int64_t by_slurm = number_from_environment("SLURM_CPUS_ON_NODE");
    if (by_slurm || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return by_slurm;
    return CPU_COUNT(&allowed);
}

static int64_t allotted_memory_mib(void)
{
    int64_t per_node = number_from_environment("SLURM_MEM_PER_NODE");
    return per_node ? per_node : number_from_environment("SLURM_MEM_PER_CPU") * allotted_cpus();
}

static char *name_of_node(const struct camp_plan *plan)
{
    if (plan->node)
        return g_strdup(plan->node);
    const char *name = g_getenv("SLURMD_NODENAME");
    name = name && *name ? name : g_get_host_name();
    return g_strndup(name, strcspn(name, "."));
}

/* The three layers */

static bool write_config(const struct camp *camp, const struct camp_plan *plan, const char *worker,
                         struct error *err)
{
    g_autoptr(GString) text = g_string_new("BASE_CGROUP =\nCGROUP_MEMORY_LIMIT_POLICY = none\n");
    camp_append_identity(text, worker);
    if (allotted_cpus())
        g_string_append_printf(text, "DETECTED_CPUS_LIMIT = %" PRId64 "\n", allotted_cpus());
    if (allotted_memory_mib())
        g_string_append_printf(text, "DETECTED_MEMORY = %" PRId64 "\n", allotted_memory_mib());
    if (plan->site_config && access(plan->site_config, R_OK) != 0)
        return error_errno(err, "cannot read %s", plan->site_config);
    if (plan->site_config)
        camp_append_include(text, plan->site_config);
    g_autoptr(GError) failure = NULL;
    return g_file_set_contents_full(camp->config_path, text->str, -1, G_FILE_SET_CONTENTS_NONE,
                                    0600, &failure) ||
           error_set(err, "%s", failure->message);
}

static void force_place(const char *knob, const char *directory, const char *name)
{
    g_autofree char *relative = g_build_filename(directory, name, NULL);
    g_autofree char *path = g_canonicalize_filename(relative, NULL);
    camp_force(knob, path);
}

static void force_essentials(const struct camp *camp, const struct camp_plan *plan,
                             const char *node, const struct token *machine)
{
    forget_inherited_overrides();
    camp_force("LOCAL_DIR", camp->directory);
    force_place("RUN", camp->directory, "run");
    force_place("SPOOL", camp->directory, "spool");
    force_place("EXECUTE", camp->directory, "execute");
    force_place("LOG", plan->logs_dir ? plan->logs_dir : camp->directory,
                plan->logs_dir ? node : "log");
    force_place("HOST_TOKEN_FILE", camp->directory, "token");
    camp_force("FULL_HOSTNAME", machine->name);
    camp_force("CONDOR_HOST", camp->relay_socket ? camp->relay_socket : plan->pool);
    camp_force("DAEMON_LIST", "STARTD");
    camp_force("PERSONAL_POOL", "false");
    camp_force("CONDOR_IDS", "");
    force_expanded("STARTD_ATTRS", CAMP_STARTD_ATTRS);
    if (plan->deadline_s)
        camp_force("STARTD_DEADLINE", words_of("%" PRId64, plan->deadline_s).text);
    if (plan->idle_s && !plan->pulse_path)
        camp_force("STARTD_NOCLAIM_SHUTDOWN", words_of("%" PRId64, plan->idle_s).text);
}

/* Setting up */

static bool make_directory(struct camp *camp, const struct camp_plan *plan, struct error *err)
{
    const char *parent = plan->parent_dir ? plan->parent_dir : g_get_tmp_dir();
    g_autofree char *absolute = g_canonicalize_filename(parent, NULL);
    g_autofree char *pattern = g_build_filename(absolute, "croft-worker-XXXXXX", NULL);
    if (g_mkdir_with_parents(absolute, 0700) != 0 || !g_mkdtemp(pattern))
        return error_errno(err, "cannot create a directory in %s", absolute);
    camp->directory = g_steal_pointer(&pattern);
    camp->config_path = g_build_filename(camp->directory, "croft_config", NULL);
    return true;
}

static bool choose_way(struct camp *camp, const char *pool, struct error *err)
{
    if (g_file_test(pool, G_FILE_TEST_IS_DIR)) {
        camp->relay_socket = g_build_filename(camp->directory, "relay.sock", NULL);
        return true;
    }
    if (strchr(pool, '/') && access(pool, F_OK) != 0)
        return error_errno(err, "--pool: cannot reach %s from this node", pool);
    return route_check_address(&(struct named_text){(char *)"--pool", .text = (char *)pool}, err);
}

static bool load_settings(struct camp *camp, struct error *err)
{
    camp->context = host_context_create(0);
    camp->settings = settings_load(&(struct config_request){.path = camp->config_path, "STARTD"},
                                   SETTINGS_HOST, camp->context, err);
    return camp->settings != NULL;
}

static bool write_token(const struct camp *camp, const struct token *machine, struct error *err)
{
    g_autofree char *text = token_text(machine);
    return secret_file_create(camp->settings->host.host_token, text, err);
}

struct camp *camp_pitch(const struct camp_plan *plan, struct error *err)
{
    OWNED(camp) *camp = g_new0(struct camp, 1);
    g_autofree char *node = name_of_node(plan);
    struct token worker, machine;
    if (!token_read(plan->key_path, &worker, err) ||
        !token_for_node(&worker, node, &machine, err) || !make_directory(camp, plan, err) ||
        !choose_way(camp, plan->pool, err) || !write_config(camp, plan, worker.name, err))
        return NULL;
    force_essentials(camp, plan, node, &machine);
    bool is_ready = load_settings(camp, err) && write_token(camp, &machine, err);
    return is_ready ? g_steal_pointer(&camp) : NULL;
}

void camp_strike(struct camp *camp)
{
    if (!camp)
        return;
    if (camp->directory)
        disk_remove_tree(camp->directory);
    settings_destroy(camp->settings);
    classad_context_destroy(camp->context);
    g_free(camp->directory);
    g_free(camp->config_path);
    g_free(camp->relay_socket);
    g_free(camp);
}
