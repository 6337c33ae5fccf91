#include "startd/launch/company.h"

#include <inttypes.h>

#include "classad/eval.h"
#include "classad/files.h"
#include "classad/words.h"
#include "common/instant.h"
#include "common/match_macros.h"
#include "common/nodes.h"
#include "startd/usher/order.h"

enum {
    ACTION_BUDGET_BYTES = 1 << 20
};

struct company {
    struct launch *launch;
    const struct launch_request *request;
    enum node_launch manner;
    int32_t node, nodes;
    int64_t ranks; /* on each node */
};

static void set_number(struct launch *launch, const char *name, int64_t number, bool overwrite)
{
    g_autofree char *text = g_strdup_printf("%" PRId64, number);
    launch->environment = g_environ_setenv(launch->environment, name, text, overwrite);
}

/* Takes `content`, and returns the path. */
static char *add_file(const struct company *company, const char *name, GString *content)
{
    struct launch_file file = {name, g_string_free(content, false)};
    g_array_append_val(company->launch->files, file);
    return g_build_filename(company->request->scratch_dir, name, NULL);
}

/* An MPI library takes two lines of one name for one node, but a machine may run two startds. */
static char **hosts_of(const struct launch_request *request)
{
    const char *own = classad_string_of(request->slot, "Machine", "localhost");
    bool has_others = job_node_count(request->job) > 1;
    const char *listed =
        has_others ? classad_string_of(request->job, NODE_HOSTS_ATTRIBUTE, own) : own;
    char **hosts = classad_words_split_old(listed);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (int node = 0; hosts[node]; node++) {
        g_autofree char *namesake = g_hash_table_contains(seen, hosts[node]) ? hosts[node] : NULL;
        if (namesake)
            hosts[node] = g_strdup_printf("node%d-%s", node, namesake);
        g_hash_table_add(seen, hosts[node]);
    }
    return hosts;
}

/* The count of ranks follows `before`, unless that is NULL. */
static char *add_host_file(const struct company *company, const char *name, char **hosts,
                           const char *before)
{
    GString *lines = g_string_new(NULL);
    for (; *hosts; hosts++) {
        g_string_append(lines, *hosts);
        if (before)
            g_string_append_printf(lines, "%s%" PRId64, before, company->ranks);
        g_string_append_c(lines, '\n');
    }
    return add_file(company, name, lines);
}

/* With these a bare `mpirun` finds the nodes, and leaves the job on the cores that it was given,
 * even inside another scheduler's allocation. */
static void suggest_mpi_variables(const struct company *company, char **hosts)
{
    const char *rsh = company->request->helpers.rsh;
    g_autofree char *slots = add_host_file(company, ".hosts.openmpi", hosts, " slots=");
    g_autofree char *counts = add_host_file(company, ".hosts.hydra", hosts, ":");
    const char *const variables[][2] = {
        {"OMPI_MCA_plm", "rsh"},
        {"OMPI_MCA_plm_rsh_agent", rsh},
        {"OMPI_MCA_plm_rsh_no_tree_spawn", "1"},
        {"OMPI_MCA_ras", "^slurm"},
        {"OMPI_MCA_orte_default_hostfile", slots},
        {"OMPI_MCA_orte_keep_fqdn_hostnames", "1"},
        {"OMPI_MCA_hwloc_base_binding_policy", "none"},
        {"OMPI_MCA_rmaps_base_mapping_policy", "slot"},
        {"PRTE_MCA_plm", "ssh"},
        {"PRTE_MCA_plm_ssh_agent", rsh},
        {"PRTE_MCA_plm_ssh_no_tree_spawn", "1"},
        {"PRTE_MCA_prte_default_hostfile", slots},
        {"PRTE_MCA_prte_keep_fqdn_hostnames", "1"},
        {"HYDRA_LAUNCHER", "rsh"},
        {"HYDRA_LAUNCHER_EXEC", rsh},
        {"HYDRA_HOST_FILE", counts},
    };
    struct launch *launch = company->launch;
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        launch->environment =
            g_environ_setenv(launch->environment, variables[i][0], variables[i][1], false);
}

static void tell_of_nodes(const struct company *company, char **hosts)
{
    struct launch *launch = company->launch;
    set_number(launch, "_CONDOR_PROCNO", company->node, true);
    set_number(launch, "_CONDOR_NPROCS", company->nodes, true);
    launch_impose(launch, "CROFT_HEAD_HOST", hosts[0] ? hosts[0] : "");
    if (company->node > 0)
        return;
    g_autofree char *plain = add_host_file(company, ".hosts", hosts, NULL);
    launch_impose(launch, "CROFT_HOSTFILE", plain);
    if (company->manner == LAUNCH_EACH)
        return;
    launch_impose(launch, "CROFT_RSH", company->request->helpers.rsh);
    set_number(launch, "CROFT_RANKS", company->ranks * company->nodes, true);
    suggest_mpi_variables(company, hosts);
}

static void add_mpirun(const struct company *company)
{
    const struct launch_request *request = company->request;
    if (company->launch->cargo)
        launch_prefix(company->launch, (const char *[]){request->helpers.usher, USHER_RANK_OPTION,
                                                        request->scratch_dir, NULL});
    g_autofree char *count = g_strdup_printf("%" PRId64, company->ranks * company->nodes);
    launch_prefix(company->launch, (const char *[]){"-np", count, NULL});
    char **site = request->settings.mpirun;
    launch_prefix(company->launch,
                  site && *site ? (const char **)site : (const char *[]){"mpirun", NULL});
}

/* `stem` is Pre or Post. */
static bool order_action(struct classad *order, const char *name, const struct company *company,
                         const char *stem, struct error *err)
{
    const struct classad *job = company->request->job;
    g_autofree char *of_program = g_strconcat(stem, "Cmd", NULL);
    g_autofree char *of_arguments = g_strconcat(stem, "Arguments", NULL);
    g_autofree char *program = g_strdup(classad_string_of(job, of_program, ""));
    if (!*program)
        return true;
    g_autofree char *written = g_strdup(classad_string_of(job, of_arguments, ""));
    struct classad_env env = {job, company->request->slot, whole_seconds(company->request->now_ms)};
    g_autofree char *text = match_macros_expand(written, env, &(size_t){ACTION_BUDGET_BYTES}, err);
    if (!text)
        return error_wrap(err, NOWHERE, "%s", of_arguments);
    struct classad_error fault;
    g_auto(GStrv) arguments = classad_words_split(text, &fault);
    if (!arguments)
        return error_set(err, "%s: %s", of_arguments, fault.cause);
    g_autofree char *path = launch_path(company->launch, program);
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    g_strv_builder_add(all, path);
    g_strv_builder_addv(all, (const char **)arguments);
    g_auto(GStrv) words = g_strv_builder_end(all);
    g_autofree char *joined = classad_words_join(words);
    classad_set_string(order, name, joined);
    return true;
}

static bool add_usher(const struct company *company, char **hosts, struct error *err)
{
    const struct launch_helpers *helpers = &company->request->helpers;
    OWNED(classad) *order = classad_create(classad_context_of(company->request->job));
    if (!order_action(order, ORDER_BEFORE, company, "Pre", err) ||
        !order_action(order, ORDER_AFTER, company, "Post", err))
        return false;
    g_autofree char *all_hosts = classad_words_join(hosts);
    classad_set_string(order, ORDER_HOSTS, company->node == 0 ? all_hosts : "");
    classad_set_string(order, ORDER_GATEWAY, helpers->gateway);
    classad_set_string(order, ORDER_CLAIM, helpers->claim);
    classad_set_integer(order, ORDER_NODES, company->nodes);
    classad_set_boolean(order, ORDER_AWAITS_ALL, job_awaits_all_nodes(company->request->job));
    classad_set_integer(order, ORDER_LAUNCH, company->manner);
    GString *text = g_string_new(NULL);
    classad_encode(text, order);
    g_autofree char *path = add_file(company, USHER_ORDER_FILE, text);
    launch_impose(company->launch, USHER_ORDER_VARIABLE, path);
    launch_prefix(company->launch, (const char *[]){helpers->usher, path, NULL});
    return true;
}

bool company_needs_usher(const struct classad *job)
{
    return job_node_launch(job) != LAUNCH_EACH || *classad_string_of(job, "PreCmd", "") ||
           *classad_string_of(job, "PostCmd", "");
}

bool company_arrange(struct launch *launch, const struct launch_request *request, struct error *err)
{
    const struct classad *job = request->job;
    struct company company = {launch, request, job_node_launch(job), job_node(job),
                              .nodes = MAX(job_node_count(job), 1)};
    bool needs_usher = company_needs_usher(job);
    if (company.nodes == 1 && !needs_usher &&
        classad_integer_of(job, "JobUniverse", 0) != UNIVERSE_PARALLEL)
        return true;
    int64_t threads = classad_integer_of(job, THREADS_ATTRIBUTE, 0);
    int64_t ranks = classad_integer_of(job, RANKS_ATTRIBUTE, launch->threads / MAX(threads, 1));
    company.ranks = CLAMP(ranks, 1, INT32_MAX);
    if (threads > 0 || company.manner == LAUNCH_MPIRUN || classad_get(job, RANKS_ATTRIBUTE))
        launch->threads = threads > 0 ? threads : MAX(launch->threads / company.ranks, 1);

    g_auto(GStrv) hosts = hosts_of(request);
    tell_of_nodes(&company, hosts);
    if (!needs_usher)
        return true;
    launch_locate_executable(launch);
    if (company.manner == LAUNCH_MPIRUN)
        add_mpirun(&company);
    return add_usher(&company, hosts, err);
}
