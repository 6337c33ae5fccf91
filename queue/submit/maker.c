#include "queue/submit/maker.h"

#include "common/config/text.h"
#include "common/roster.h"
#include "queue/reserved.h"
#include "queue/submit/draft.h"

/* What every job has until a command, the site or the job's life changes it. */
static const char initial_attributes[] =
    "[ MyType = \"Job\"; TargetType = \"Machine\"; JobUniverse = 5; JobStatus = 1; JobPrio = 0;"
    "  Rank = 0.0; Arguments = \"\"; Environment = \"\"; JobNotification = 0;"
    "  In = \"/dev/null\"; Out = \"/dev/null\"; Err = \"/dev/null\";"
    "  TransferIn = false; TransferOut = false; TransferErr = false;"
    "  MinHosts = 1; MaxHosts = 1; CurrentHosts = 0; LeaveJobInQueue = false;"
    "  NumJobStarts = 0; NumJobCompletions = 0; NumRestarts = 0; NumSystemHolds = 0; NumCkpts = 0;"
    "  ExitBySignal = false; ExitStatus = 0;"
    "  RemoteWallClockTime = 0.0; RemoteUserCpu = 0.0; RemoteSysCpu = 0.0;"
    "  CumulativeRemoteUserCpu = 0.0; CumulativeRemoteSysCpu = 0.0; CumulativeSlotTime = 0;"
    "  CommittedTime = 0; CommittedSlotTime = 0; CommittedSuspensionTime = 0;"
    "  TotalSuspensions = 0; LastSuspensionTime = 0; CumulativeSuspensionTime = 0 ]";

struct maker {
    struct draft *draft;
    GPtrArray *commands;    /* the file's own, then those of the table that have a rule */
    GPtrArray *own;         /* struct own_command, for +X and request_X */
    size_t macros_examined; /* for whether they are such a command */
    GPtrArray *varying;     /* commands, as found by the first job of the statement */
    GPtrArray *steady;      /* the others */
    bool statement_is_new;
    struct classad *reserved;
    struct classad *shared;
    struct classad *steady_ad; /* what the steady commands change in `shared`; or NULL, not yet */
};

struct own_command {
    struct submit_command command;
    char attribute[];
};

struct maker *maker_create(const struct submit_request *request, struct macros *macros,
                           struct error *err)
{
    struct maker *maker = g_new(struct maker, 1);
    *maker = (struct maker){
        .draft = draft_create(request, macros, err),
        .commands = g_ptr_array_new(),
        .own = g_ptr_array_new_with_free_func(g_free),
        .varying = g_ptr_array_new(),
        .steady = g_ptr_array_new(),
        .reserved = reserved_create(request->context),
    };
    return maker;
}

void maker_destroy(struct maker *maker)
{
    if (!maker)
        return;
    classad_release(maker->steady_ad);
    classad_release(maker->shared);
    classad_release(maker->reserved);
    g_ptr_array_unref(maker->steady);
    g_ptr_array_unref(maker->varying);
    g_ptr_array_unref(maker->own);
    g_ptr_array_unref(maker->commands);
    draft_destroy(maker->draft);
    g_free(maker);
}

const char *maker_executable(struct maker *maker)
{
    const struct macro *macro =
        draft_macro(maker->draft, draft_command(maker->draft, "executable"));
    return macro ? macro->text->str : "";
}

static struct submit_command *add_own_command(struct maker *maker, const struct macro *macro,
                                              const char *prefix, const char *name)
{
    maker->draft->blamed = macro;
    if (!*name || g_ascii_isdigit(*name) || strchr(name, '.'))
        draft_fail(maker->draft, "\"%s\" cannot be the name of an attribute", name);
    if (text_same(name, "ClusterId") || text_same(name, "ProcId"))
        draft_fail(maker->draft, "the queue numbers its jobs itself");
    else if (classad_get(maker->reserved, name) && !*prefix)
        draft_warn(maker->draft, "only the pool sets %s, so this line has no effect", name);
    size_t size = strlen(prefix) + strlen(name) + 1;
    struct own_command *own = g_malloc0(sizeof *own + size);
    g_snprintf(own->attribute, size, "%s%s", prefix, name);
    own->command = (struct submit_command){
        .name = macro->name, .attribute = own->attribute, .aliases = {macro->name}};
    own->command.gives = (requirements_depend_on(own->attribute) ? FACT_NEEDS : 0) |
                         (text_same(own->attribute, "Iwd") ? FACT_IWD : 0);
    g_ptr_array_add(maker->own, own);
    return &own->command;
}

/* +DeferralTime asks for what deferral_time does. +JobUniverse gets past rule_universe(). */
static void inherit_pending(struct submit_command *own)
{
    if (text_same(own->attribute, "JobUniverse")) {
        own->pending = "a universe other than vanilla";
        own->idle_value = "5";
    }
    for (const struct submit_command *command = submit_commands; command->name; command++)
        if (command->pending && text_same(command->attribute, own->attribute)) {
            own->pending = command->pending;
            own->idle_value = command->idle_value;
        }
}

/* request_cpu and request_gpu are left to be reported as the slips they are. */
static void examine_macro(struct maker *maker, const struct macro *macro)
{
    const char *attribute = text_after(macro->name, "MY.");
    const char *resource = text_after(macro->name, "request_");
    if (attribute) {
        struct submit_command *command = add_own_command(maker, macro, "", attribute);
        command->rule = rule_custom;
        command->always = true;
        inherit_pending(command);
        g_hash_table_add(maker->draft->custom, (char *)command->attribute);
    } else if (resource && !draft_command(maker->draft, macro->name) &&
               !text_same(resource, "cpu") && !text_same(resource, "gpu")) {
        add_own_command(maker, macro, "Request", resource)->rule = rule_request;
    }
}

void maker_begin_statement(struct maker *maker, struct origin origin)
{
    const GPtrArray *macros = macros_all(maker->draft->macros);
    for (; maker->macros_examined < macros->len; maker->macros_examined++)
        examine_macro(maker, macros->pdata[maker->macros_examined]);

    g_ptr_array_set_size(maker->commands, 0);
    g_ptr_array_extend(maker->commands, maker->own, NULL, NULL);
    for (const struct submit_command *command = submit_commands; command->name; command++)
        if (command->rule)
            g_ptr_array_add(maker->commands, (void *)command);
    maker->draft->queue_origin = origin;
    maker->statement_is_new = true;
    g_clear_pointer(&maker->steady_ad, classad_release);
}

static struct classad *initial_ad(const struct draft *draft)
{
    const struct submit_request *request = draft->request;
    const struct settings *settings = request->settings;
    OWNED(classad_expr) *record = classad_parse_builtin(request->context, initial_attributes);
    struct classad *ad = classad_flatten(classad_eval(record, (struct classad_env){0}).record->ad);
    g_autofree char *user = g_strconcat(request->owner, "@", settings->host.uid_domain, NULL);
    classad_set_string(ad, "Owner", request->owner);
    classad_set_string(ad, "User", user);
    classad_set_string(ad, "FileSystemDomain", settings->host.filesystem_domain);
    if (roster_pool_is_shared(&settings->host))
        classad_set_string(ad, SUBMIT_HOST, settings->host.full_hostname);
    classad_set_string(ad, "Iwd", draft->submit_dir);
    classad_set_string(ad, "JobSubmitFile", request->path);
    classad_set_integer(ad, "QDate", request->now_s);
    classad_set_integer(ad, "EnteredCurrentStatus", request->now_s);
    classad_set_integer(ad, "JobLeaseDuration", DEFAULT_LEASE_S);
    classad_set(ad, "RequestCpus", settings->submit.default_cpus);
    classad_set(ad, "RequestMemory", settings->submit.default_memory);
    classad_set(ad, "RequestDisk", settings->submit.default_disk);
    classad_update(ad, settings->submit.attributes);
    return ad;
}

static void run_command(struct draft *draft, const struct submit_command *command)
{
    draft->blamed = NULL;
    const char *text = draft_read(draft, command);
    if ((text || command->always) && !draft->failed)
        command->rule(draft, command, text);
}

static void run_commands(struct draft *draft, const GPtrArray *commands, struct classad *ad)
{
    draft_begin(draft, ad);
    for (size_t i = 0; i < commands->len; i++)
        run_command(draft, commands->pdata[i]);
}

static void run_all_and_sort(struct maker *maker, struct classad *ad)
{
    struct draft *draft = maker->draft;
    g_ptr_array_set_size(maker->varying, 0);
    g_ptr_array_set_size(maker->steady, 0);
    draft_begin(draft, ad);
    unsigned varying_facts = 0;
    for (size_t i = 0; i < maker->commands->len; i++) {
        const struct submit_command *command = maker->commands->pdata[i];
        draft->varies = command->needs & varying_facts;
        run_command(draft, command);
        varying_facts |= draft->varies ? command->gives : 0;
        g_ptr_array_add(draft->varies ? maker->varying : maker->steady, (void *)command);
    }
    maker->statement_is_new = false;
}

static void begin_cluster(struct maker *maker, int32_t cluster)
{
    classad_release(maker->shared);
    maker->shared = initial_ad(maker->draft);
    run_all_and_sort(maker, maker->shared);
    classad_set_integer(maker->shared, "ClusterId", cluster);
}

static void run_varying(struct maker *maker, struct classad *job)
{
    if (!maker->steady_ad) {
        maker->steady_ad = classad_create_on(maker->shared);
        run_commands(maker->draft, maker->steady, maker->steady_ad);
    }
    for (struct classad_cursor at = {.ad = maker->steady_ad, .own = true}; classad_next(&at);)
        classad_put(job, at.attribute);
    run_commands(maker->draft, maker->varying, job);
}

struct classad *maker_make(struct maker *maker, struct job_id id)
{
    if (id.proc == 0)
        begin_cluster(maker, id.cluster);
    OWNED(classad) *job = classad_create_on(maker->shared);
    if (maker->statement_is_new)
        run_all_and_sort(maker, job);
    else if (id.proc > 0)
        run_varying(maker, job);
    classad_set_integer(job, "ProcId", id.proc);
    return maker->draft->failed ? NULL : g_steal_pointer(&job);
}
