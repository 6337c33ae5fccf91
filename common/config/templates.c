#include "common/config/templates.h"

#include "common/config/text.h"

enum {
    MAX_PARAMETERS = 5
};

/* Every command reads the configuration, and a site's need not change for croft's sake. So only the
 * negotiator mentions an idle template, which `croft up` shows once. */
#define NOTICE(text) "if $(IsNegotiator)\nwarning : " text "\nendif"

/* In the text, %1 is the first argument. A parameter written "name=text" is optional, and the
 * last one takes all remaining arguments. A template without a name answers to any. */
static const struct use_template {
    const char *category;
    const char *name;
    const char *parameters[MAX_PARAMETERS + 1];
    const char *text;
} templates[] = {
    {"ROLE", "CentralManager", .text = "DAEMON_LIST = $(DAEMON_LIST) COLLECTOR NEGOTIATOR"},
    {"ROLE", "Submit", .text = "DAEMON_LIST = $(DAEMON_LIST) SCHEDD"},
    {"ROLE", "Execute", .text = "DAEMON_LIST = $(DAEMON_LIST) STARTD"},
    {"ROLE", "get_htcondor_central_manager", .text = "use ROLE : CentralManager"},
    {"ROLE", "get_htcondor_submit", .text = "use ROLE : Submit"},
    {"ROLE", "get_htcondor_execute", .text = "use ROLE : Execute"},
    {"ROLE", "Personal",
     .text = "DAEMON_LIST = MASTER\n"
             "use ROLE : CentralManager, Execute, Submit\n"
             "CONDOR_HOST = 127.0.0.1\n"
             "COLLECTOR_HOST = $(CONDOR_HOST):0\n"
             "RunBenchmarks = 0"},

    {"FEATURE",
     "PartitionableSlot",
     {"type=1", "shares=100%"},
     "SLOT_TYPE_%1 = %2\n"
     "SLOT_TYPE_%1_PARTITIONABLE = true\n"
     "NUM_SLOTS_TYPE_%1 = 1"},
    {"FEATURE",
     "StaticSlots",
     {"type=1", "count=$(NUM_CPUS)", "shares="},
     "SLOT_TYPE_%1 = %3\n"
     "SLOT_TYPE_%1_PARTITIONABLE = false\n"
     "NUM_SLOTS_TYPE_%1 = %2"},
    {"FEATURE",
     "GPUs",
     {"options="},
     "MACHINE_RESOURCE_INVENTORY_GPUs = $(LIBEXEC)/condor_gpu_discovery %1 -properties "
     "$(GPU_DISCOVERY_EXTRA:)\n"
     "ENVIRONMENT_VALUE_FOR_UnAssignedGPUs = 10000\n"
     "use FEATURE : GPUsMonitor"},
    {"FEATURE", "GPUsMonitor",
     .text = "use FEATURE : Monitor(GPUs, WaitForExit, 300, $(GPU_MONITOR), SUM:GPUs, "
             "PEAK:GPUsMemory)\n"
             "STARTD_JOB_ATTRS = $(STARTD_JOB_ATTRS) GPUsUsage GPUsMemoryUsage"},
    {"FEATURE",
     "Monitor",
     {"resource", "mode", "period", "program", "metrics"},
     "use FEATURE : PeriodicCronHook(STARTD_CRON, %1_MONITOR, %3, %4)\n"
     "STARTD_CRON_%1_MONITOR_MODE = %2\n"
     "STARTD_CRON_%1_MONITOR_METRICS = %5"},
    {"FEATURE",
     "PeriodicCronHook",
     {"cron", "name", "period", "program", "arguments="},
     "%1_JOBLIST = $(%1_JOBLIST) %2\n"
     "%1_%2_EXECUTABLE = %4\n"
     "%1_%2_ARGS = %5\n"
     "%1_%2_MODE = Periodic\n"
     "%1_%2_PERIOD = %3"},
    {"FEATURE",
     "ContinuousCronHook",
     {"cron", "name", "program", "arguments="},
     "use FEATURE : PeriodicCronHook(%1, %2, 0, %3, %4)\n"
     "%1_%2_MODE = WaitForExit"},
    {"FEATURE",
     "OneShotCronHook",
     {"cron", "name", "program", "arguments="},
     "use FEATURE : ContinuousCronHook(%1, %2, %3, %4)\n"
     "%1_%2_MODE = OneShot\n"
     "%1_%2_PERIOD =\n"
     "%1_%2_RECONFIG_RERUN = true\n"
     "%1_%2_KILL = true"},
    {"FEATURE", "StartdCronPeriodic", {"job"}, "use FEATURE : PeriodicCronHook(STARTD_CRON, %1)"},
    {"FEATURE",
     "StartdCronContinuous",
     {"job"},
     "use FEATURE : ContinuousCronHook(STARTD_CRON, %1)"},
    {"FEATURE", "StartdCronOneShot", {"job"}, "use FEATURE : OneShotCronHook(STARTD_CRON, %1)"},
    {"FEATURE", "ScheddCronPeriodic", {"job"}, "use FEATURE : PeriodicCronHook(SCHEDD_CRON, %1)"},
    {"FEATURE",
     "ScheddCronContinuous",
     {"job"},
     "use FEATURE : ContinuousCronHook(SCHEDD_CRON, %1)"},
    {"FEATURE", "ScheddCronOneShot", {"job"}, "use FEATURE : OneShotCronHook(SCHEDD_CRON, %1)"},

    {"POLICY", "Always_Run_Jobs",
     .text = "START = True\n"
             "CLAIM_WORKLIFE = 1200\n"
             "WANT_SUSPEND = False\n"
             "SUSPEND = False\n"
             "CONTINUE = True\n"
             "PREEMPT = False\n"
             "MaxJobRetirementTime = 2147483647\n"
             "WANT_VACATE = True\n"
             "KILL = False\n"
             "NEGOTIATOR_CONSIDER_PREEMPTION = False\n"
             "PREEMPTION_REQUIREMENTS = False"},
    {"POLICY",
     "Limit_Job_Runtimes",
     {"seconds=24*3600"},
     "MAX_JOB_RUNTIME = %1\n"
     "PREEMPT = TotalJobRunTime > ($(MAX_JOB_RUNTIME))\n"
     "MaxJobRetirementTime = ($(MAX_JOB_RUNTIME)) + 120"},
    {"POLICY",
     "Preempt_If",
     {"knob"},
     "PREEMPT = ($(%1)) || ($(PREEMPT:False))\n"
     "WANT_SUSPEND = ($(%1)) =!= True && ($(WANT_SUSPEND:True))\n"
     "MaxJobRetirementTime = ifThenElse(($(%1)) =?= True, -1, $(MaxJobRetirementTime:undefined))"},
    {"POLICY",
     "Want_Hold_If",
     {"knob", "subcode", "reason"},
     "use POLICY : Preempt_If(%1)\n"
     "WANT_HOLD = ($(%1)) || ($(WANT_HOLD:False))\n"
     "WANT_HOLD_SUBCODE = ifThenElse(($(%1)) =?= True, %2, $(WANT_HOLD_SUBCODE:undefined))\n"
     "WANT_HOLD_REASON = ifThenElse(($(%1)) =?= True, \"%3\", $(WANT_HOLD_REASON:undefined))"},
    {"POLICY",
     "Preempt_If_Runtime_Exceeds",
     {"seconds=24*3600"},
     "MAX_JOB_RUNTIME = %1\n"
     "RUNTIME_EXCEEDED = JobState == \"Running\" && "
     "time() - JobCurrentStartDate > ($(MAX_JOB_RUNTIME))\n"
     "use POLICY : Preempt_If(RUNTIME_EXCEEDED)"},
    {"POLICY",
     "Hold_If_Runtime_Exceeds",
     {"seconds=24*3600"},
     "use POLICY : Preempt_If_Runtime_Exceeds(%1), Want_Hold_If(RUNTIME_EXCEEDED, "
     "$(HOLD_SUBCODE_RUNTIME_EXCEEDS:103), ran for more than $(MAX_JOB_RUNTIME) seconds)"},
    {"POLICY", "Preempt_If_Cpus_Exceeded",
     .text = "CPU_EXCEEDED = CpusUsage > Cpus + 0.8\n"
             "use POLICY : Preempt_If(CPU_EXCEEDED)"},
    {"POLICY", "Hold_If_Cpus_Exceeded",
     .text = "use POLICY : Preempt_If_Cpus_Exceeded, Want_Hold_If(CPU_EXCEEDED, "
             "$(HOLD_SUBCODE_CPU_EXCEEDED:101), used more cores than it requested)"},
    {"POLICY", "Preempt_If_Memory_Exceeded",
     .text = "MEMORY_EXCEEDED = (MemoryUsage ?: 0) > Memory\n"
             "use POLICY : Preempt_If(MEMORY_EXCEEDED)"},
    {"POLICY", "Hold_If_Memory_Exceeded",
     .text = "use POLICY : Preempt_If_Memory_Exceeded, Want_Hold_If(MEMORY_EXCEEDED, "
             "$(HOLD_SUBCODE_MEMORY_EXCEEDED:102), used more memory than it requested)"},
    {"POLICY", "Preempt_If_Disk_Exceeded",
     .text = "DISK_EXCEEDED = (DiskUsage ?: 0) > Disk\n"
             "use POLICY : Preempt_If(DISK_EXCEEDED)"},
    {"POLICY", "Hold_If_Disk_Exceeded",
     .text = "use POLICY : Preempt_If_Disk_Exceeded, Want_Hold_If(DISK_EXCEEDED, "
             "$(HOLD_SUBCODE_DISK_EXCEEDED:104), used more disk than it requested)"},

    {"SECURITY", .parameters = {"arguments="},
     .text = NOTICE("`use SECURITY` has no effect: it is not how croft controls access")},
};

/* HTCondor's others, for what croft does not have. They must not stop a site's files from loading.
 */
static const char *const ignored[][2] = {
    {"FEATURE", "ADSTASH AssignAccountingGroup ChildCollector CommonCloudAttributesAWS "
                "CommonCloudAttributesGoogle DefaultCheckpointDestination GANGLIA HPC_ANNEX "
                "JobsHaveInstanceIDs KRB OAUTH PelicanCache PelicanRetryPolicy REMOTE_CONFIG "
                "REMOTE_RUNTIME_CONFIG ScheddUsermapFile SetJobAttrFromUsermap"},
    {"POLICY", "OnlyRegisteredCheckpointDestinations STARTD_PUBLISH_CpusUsage"},
};

static const struct use_template without_effect = {
    .parameters = {"arguments="},
    .text = NOTICE("this template has no effect in croft"),
};

static bool is_ignored(const char *category, const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(ignored); i++) {
        g_auto(GStrv) names = text_split_list(ignored[i][1]);
        if (text_same(ignored[i][0], category) && text_is_among(name, (const char *const *)names))
            return true;
    }
    return false;
}

/* A NULL name finds any of the category. */
static const struct use_template *template_named(const char *category, const char *name)
{
    for (const struct use_template *row = templates; row < templates + G_N_ELEMENTS(templates);
         row++)
        if (text_same(row->category, category) &&
            (!name || !row->name || text_same(row->name, name)))
            return row;
    return name && is_ignored(category, name) ? &without_effect : NULL;
}

bool template_exists(const char *reference)
{
    g_auto(GStrv) parts = text_split(reference, ":");
    return parts[0] && template_named(parts[0], parts[1]);
}

static bool bind_arguments(const struct use_template *template, char **given, const char **values,
                           struct error *err)
{
    for (const char *const *parameter = template->parameters; *parameter; parameter++) {
        const char *argument = *given ? *given++ : "";
        const char *equals = strchr(*parameter, '=');
        if (!*argument && !equals)
            return error_set(err, "the argument \"%s\" of %s is missing", *parameter,
                             template->name);
        *values++ = *argument ? argument : equals + 1;
    }
    return true;
}

char *template_text(const char *category, const char *name, const char *arguments,
                    struct error *err)
{
    const struct use_template *template = template_named(category, name);
    if (!template) {
        error_set(err, "there is no template %s:%s", category, name);
        return NULL;
    }
    g_auto(GStrv) given =
        text_split_arguments(arguments, g_strv_length((char **)template->parameters));
    const char *values[MAX_PARAMETERS] = {0};
    if (!bind_arguments(template, given, values, err))
        return NULL;

    GString *text = g_string_new(NULL);
    for (const char *at = template->text; *at; at++) {
        if (*at == '%')
            g_string_append(text, values[*++at - '1']);
        else
            g_string_append_c(text, *at);
    }
    return g_string_free(text, false);
}
