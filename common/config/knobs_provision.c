/* knobs_provision.c: where `croft provision` gets workers, of what size, and how many. */
#include "common/config/knobs.h"
#include "common/config/text.h"

enum {
    NAME_LIMIT = 32, /* a worker's name is one label of a host name */
    MOST_NODES = 100000,
    MIB = 1 << 20,
};

static bool parse_memory(const struct knob_value *value, void *field, struct error *err)
{
    return text_size(value->text, MIB, field) || knob_integer.parse(value, field, err);
}

static const struct knob_type knob_memory = {.name = "size", .parse = parse_memory};

static void clear_resource(void *element)
{
    struct resource_settings *resource = element;
    g_free(resource->name);
    named_text_clear(&resource->provider);
    g_strfreev(resource->arguments);
    named_text_clear(&resource->config);
    g_free(resource->owners);
    g_free(resource->scratch_dir);
}

static void init_resources(UNUSED const struct knob_reader *reader, void *field)
{
    GArray **resources = field;
    *resources = g_array_new(false, false, sizeof(struct resource_settings));
    g_array_set_clear_func(*resources, clear_resource);
}

static void clear_resources(void *field)
{
    g_clear_pointer((GArray **)field, g_array_unref);
}

/* Takes the name of the knob that is at fault from its end. */
static bool refuse(const struct knob_reader *reader, const char *name, const char *ending,
                   const char *cause, struct error *err)
{
    g_autofree char *knob = g_strconcat("PROVISION_", name, ending, NULL);
    return error_at(err, config_origin(reader->config, knob), "%s %s", knob, cause);
}

static bool check_resource(const struct knob_reader *reader,
                           const struct resource_settings *resource, struct error *err)
{
    const char *name = resource->name;
    if (!resource->provider.text)
        return refuse(reader, name, "_PROVIDER", "must be set", err);
    if (resource->cpus < 1)
        return refuse(reader, name, "_CPUS", "must give the cores of each node", err);
    if (resource->memory_mib < 1)
        return refuse(reader, name, "_MEMORY", "must give the memory of each node", err);
    if (resource->most_nodes < resource->least_nodes)
        return refuse(reader, name, "_MAX_NODES", "is less than its MIN_NODES", err);
    if (resource->lifetime_ms == 0)
        return refuse(reader, name, "_LIFETIME", "must be more than 0", err);
    if (resource->most_lifetime_ms && resource->most_lifetime_ms < resource->lifetime_ms)
        return refuse(reader, name, "_MAX_LIFETIME", "is less than its LIFETIME", err);
    return true;
}

static bool read_resource(const struct knob_reader *reader, struct resource_settings *resource,
                          struct error *err)
{
    const char *name = resource->name;
    if (!text_is_name(name) || strchr(name, '.') || !g_ascii_isalpha(*name) ||
        strlen(name) > NAME_LIMIT)
        return error_set(err,
                         "\"%.80s\" is not a letter and up to %d letters, digits and underscores",
                         name, NAME_LIMIT - 1);
    if (!knobs_read(reader, KNOB_RESOURCE, name, resource, err))
        return false;
    resource->most_nodes = resource->most_nodes ? resource->most_nodes : resource->least_nodes;
    return check_resource(reader, resource, err);
}

/* Files add to the list without knowing of each other, so a name may come twice. */
static bool parse_resources(const struct knob_value *value, void *field, struct error *err)
{
    GArray *resources = *(GArray **)field;
    g_auto(GStrv) names = text_split_list(value->text);
    g_autoptr(GHashTable) seen = text_table_create(NULL, NULL);
    for (char **name = names; *name; name++) {
        if (!g_hash_table_add(seen, *name))
            continue;
        struct resource_settings resource = {.name = g_strdup(*name)};
        bool is_read = read_resource(value->reader, &resource, err);
        g_array_append_val(resources, resource);
        if (!is_read)
            return false;
    }
    return true;
}

static const struct knob_type knob_resources = {"list", parse_resources, init_resources,
                                                clear_resources};

#define PROVISION(field) .section = SETTINGS_PROVISION, FIELD_OF(settings, provision.field)
#define RESOURCE(field)                                                                            \
    .section = SETTINGS_PROVISION, .scope = KNOB_RESOURCE, FIELD_OF(resource_settings, field)

const struct knob provision_knobs[] = {
    {.name = "PROVISION_RESOURCES",
     PROVISION(resources),
     .type = &knob_resources,
     .help =
         "The names of the places where `croft provision` can get workers, the preferred first."},
    {.name = "PROVISION_DIR",
     PROVISION(directory),
     .type = &knob_path,
     .help = "The provisioner's state and its workers' files, which a batch system's nodes must "
             "see. Unset, `provision` in a personal pool's directory, or else in AGENT_DIR."},
    {.name = "PROVISION_INTERVAL",
     PROVISION(interval_ms),
     .type = &knob_seconds,
     .default_text = "30",
     .least = 0.1,
     .most = 3600,
     .help = "The pause between two looks at the queue and the providers."},
    {.name = "PROVISION_TIME_LIMIT",
     PROVISION(time_limit_ms),
     .type = &knob_seconds,
     .default_text = "120",
     .least = 0.1,
     .help = "After this time a provider's program is killed, and has failed."},
    {.name = "PROVISION_RELAY_ADDRESS",
     PROVISION(relay_address),
     .type = &knob_placed_text,
     .help = "The HOST:PORT on the inner network at which the provisioner relays, and which nodes "
             "dial."},
    {.name = "PROVISION_<name>_PROVIDER",
     RESOURCE(provider),
     .type = &knob_placed_text,
     .help = "`slurm`, `local`, `cloud`, or the path of a directory with the programs `submit`, "
             "`status` and `cancel`."},
    {.name = "PROVISION_<name>_ARGS",
     RESOURCE(arguments),
     .type = &knob_arguments,
     .help = "The arguments of those programs, written as in a submit file."},
    {.name = "PROVISION_<name>_CPUS",
     RESOURCE(cpus),
     .type = &knob_integer,
     .least = 1,
     .most = INT32_MAX,
     .help = "The cores to ask for on each node."},
    {.name = "PROVISION_<name>_MEMORY",
     RESOURCE(memory_mib),
     .type = &knob_memory,
     .help = "The memory to ask for on each node, in MiB or with a unit."},
    {.name = "PROVISION_<name>_GPUS",
     RESOURCE(gpus),
     .type = &knob_integer,
     .fallback = "0",
     .most = 1024,
     .help = "The GPUs to ask for on each node."},
    {.name = "PROVISION_<name>_MIN_NODES",
     RESOURCE(least_nodes),
     .type = &knob_integer,
     .fallback = "1",
     .least = 1,
     .most = MOST_NODES,
     .help = "The nodes of the smallest worker."},
    {.name = "PROVISION_<name>_MAX_NODES",
     RESOURCE(most_nodes),
     .type = &knob_integer,
     .least = 1,
     .most = MOST_NODES,
     .help = "The nodes of the largest. Unset, the same."},
    {.name = "PROVISION_<name>_LIFETIME",
     RESOURCE(lifetime_ms),
     .type = &knob_duration,
     .fallback = "4h",
     .help = "The time to ask for, unless a waiting job needs more."},
    {.name = "PROVISION_<name>_MAX_LIFETIME",
     RESOURCE(most_lifetime_ms),
     .type = &knob_duration,
     .help = "The most time to ask for. Unset, enough for a job as long as LIFETIME, which is five "
             "minutes more."},
    {.name = "PROVISION_<name>_MAX_QUEUED",
     RESOURCE(most_queued),
     .type = &knob_integer,
     .fallback = "2",
     .help = "The most workers that have been asked for, and have not joined the pool."},
    {.name = "PROVISION_<name>_MAX_WORKERS",
     RESOURCE(most_workers),
     .type = &knob_integer,
     .fallback = "10",
     .help = "The most workers in all."},
    {.name = "PROVISION_<name>_IDLE_TIME",
     RESOURCE(idle_ms),
     .type = &knob_duration,
     .fallback = "5m",
     .help =
         "A worker leaves after this long without a job, but no sooner than after two intervals."},
    {.name = "PROVISION_<name>_MAX_QUEUE_TIME",
     RESOURCE(queue_limit_ms),
     .type = &knob_duration,
     .fallback = "48h",
     .help = "A worker that has been queued for this long is cancelled, and replaced if need be."},
    {.name = "PROVISION_<name>_JOIN_TIME",
     RESOURCE(join_limit_ms),
     .type = &knob_duration,
     .fallback = "10m",
     .help = "A worker that runs for this long without a slot in the pool is cancelled."},
    {.name = "PROVISION_<name>_BACKOFF",
     RESOURCE(backoff_ms),
     .type = &knob_duration,
     .fallback = "1m",
     .help = "The pause after a failure. Each further one doubles it, up to 64 times as long."},
    {.name = "PROVISION_<name>_ROUTE",
     RESOURCE(route),
     CHOICES("auto", "direct", "network", "directory"),
     .fallback = "auto",
     .help = "How nodes reach the negotiator: `direct`, or through the provisioner by `network` or "
             "shared `directory`; `auto` picks one."},
    {.name = "PROVISION_<name>_OWNERS",
     RESOURCE(owners),
     .type = &knob_list,
     .fallback = "$(USERNAME)",
     .help = "Whose jobs the workers take; `*` is everybody. They all run as the provisioner's "
             "user."},
    {.name = "PROVISION_<name>_CONFIG",
     RESOURCE(config),
     .type = &knob_placed_text,
     .help = "A configuration file for the workers' daemons, which is sent with each."},
    {.name = "PROVISION_<name>_SCRATCH",
     RESOURCE(scratch_dir),
     .type = &knob_path,
     .help = "A directory on each node for sandboxes and the daemons' state. Unset, its $TMPDIR or "
             "/tmp."},
    {.more = NULL},
};
