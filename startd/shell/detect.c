#include "startd/shell/detect.h"

#include <math.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "build_info.h"
#include "common/config/condition.h"
#include "common/config/detect.h"
#include "startd/shell/nvml.h"
#include "startd/shell/topology.h"

enum {
    KIB = 1024
};

/* The attribute has the value of the built-in macro of the same name. */
static const struct {
    const char *name;
    bool is_number;
} distribution_facts[] = {
    {"OpSysAndVer", false}, {"OpSysLongName", false},  {"OpSysMajorVer", true},
    {"OpSysName", false},   {"OpSysShortName", false}, {"OpSysVer", true},
};

/* Each becomes has_<flag> if the processor has it. */
static const char *const advertised_flags[] = {
    "avx", "avx2", "avx512_vnni", "avx512dq", "avx512f", "sse4_1", "sse4_2", "ssse3",
};

/* What each level of the x86-64 ABI adds to the one before, in the kernel's words. */
static const char *const microarchitectures[] = {
    "lm sse2",
    "cx16 lahf_lm popcnt sse4_1 sse4_2 ssse3",
    "abm avx avx2 bmi1 bmi2 f16c fma movbe xsave",
    "avx512bw avx512cd avx512dq avx512f avx512vl",
};

static const struct {
    const char *key;
    const char *attribute;
} processor_numbers[] = {
    {"cpu family", "CpuFamily"},
    {"model", "CpuModelNumber"},
    {"cache size", "CpuCacheSize"},
};

static void describe_distribution(struct classad *facts)
{
    for (size_t i = 0; i < G_N_ELEMENTS(distribution_facts); i++) {
        const char *name = distribution_facts[i].name;
        g_autofree char *value = detect_value(name);
        if (distribution_facts[i].is_number)
            classad_set_integer(facts, name, strtol(value, NULL, 10));
        else
            classad_set_string(facts, name, value);
    }
}

static void describe_kernel(struct classad *facts)
{
    struct utsname system = {0};
    uname(&system);
    classad_set_string(facts, "UtsnameSysname", system.sysname);
    classad_set_string(facts, "UtsnameNodename", system.nodename);
    classad_set_string(facts, "UtsnameRelease", system.release);
    classad_set_string(facts, "UtsnameVersion", system.version);
    classad_set_string(facts, "UtsnameMachine", system.machine);
}

static bool has_all(char **flags, const char *wanted)
{
    g_auto(GStrv) names = g_strsplit(wanted, " ", -1);
    for (char **name = names; *name; name++)
        if (!g_strv_contains((const char *const *)flags, *name))
            return false;
    return true;
}

static void describe_flags(struct classad *facts, const char *list)
{
    g_auto(GStrv) flags = g_strsplit(list, " ", -1);
    for (size_t i = 0; i < G_N_ELEMENTS(advertised_flags); i++) {
        g_autofree char *attribute = g_strconcat("has_", advertised_flags[i], NULL);
        if (has_all(flags, advertised_flags[i]))
            classad_set_boolean(facts, attribute, true);
    }
    size_t level = 0;
    while (level < G_N_ELEMENTS(microarchitectures) && has_all(flags, microarchitectures[level]))
        level++;
    g_autofree char *name = g_strdup_printf("x86_64-v%zu", level);
    if (level > 0)
        classad_set_string(facts, "Microarch", name);
}

static void describe_processor_line(struct classad *facts, const char *key, const char *value)
{
    if (strcmp(key, "flags") == 0)
        describe_flags(facts, value);
    for (size_t i = 0; i < G_N_ELEMENTS(processor_numbers); i++)
        if (strcmp(key, processor_numbers[i].key) == 0)
            classad_set_integer(facts, processor_numbers[i].attribute, strtol(value, NULL, 10));
}

/* The first processor, which ends at a line without a colon, speaks for all. */
static void describe_processor(struct classad *facts)
{
    FILE *stream = fopen("/proc/cpuinfo", "re");
    if (!stream)
        return;
    g_autofree char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stream) > 0 && strchr(line, ':')) {
        char *value = line;
        char *key = strsep(&value, ":");
        describe_processor_line(facts, g_strstrip(key), g_strstrip(value));
    }
    fclose(stream);
}

static bool is_program(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) && access(path, X_OK) == 0;
}

static void describe_containers(struct classad *facts, const char *apptainer)
{
    static const char *const abilities[] = {"HasContainer", "HasSingularity", "HasSIF",
                                            "HasSandboxImage", "HasDockerURL"};
    if (!apptainer || !is_program(apptainer))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(abilities); i++)
        classad_set_boolean(facts, abilities[i], true);
}

struct classad *detect_facts(const struct settings *settings, struct classad_context *context)
{
    struct classad *facts = classad_create(context);
    classad_set_string(facts, "Arch", settings->host.arch);
    classad_set_string(facts, "OpSys", settings->host.opsys);
    classad_set_string(facts, "OpSysLegacy", settings->host.opsys);
    classad_set_string(facts, "UidDomain", settings->host.uid_domain);
    classad_set_string(facts, "FileSystemDomain", settings->host.filesystem_domain);
    classad_set_boolean(facts, "HasFileTransfer", true);
    classad_set_string(facts, "CondorVersion",
                       "$CondorVersion: " CLAIMED_CONDOR_VERSION " croft " CROFT_VERSION " $");
    classad_set_string(facts, "CroftVersion", CROFT_VERSION);
    classad_set_integer(facts, "DetectedCpus", settings->startd.detected_cpus);
    classad_set_integer(facts, "DetectedMemory", settings->startd.detected_memory_mib);
    describe_distribution(facts);
    describe_kernel(facts);
    describe_processor(facts);
    describe_containers(facts, settings->launch.apptainer);
    return facts;
}

static bool measure_disk(const struct settings *settings, int64_t *disk_kib, struct error *err)
{
    const char *path = settings->host.execute_dir;
    struct statvfs volume = {0};
    if (g_mkdir_with_parents(path, ACCESSPERMS & ~(S_IWGRP | S_IWOTH)) != 0 ||
        statvfs(path, &volume) != 0)
        return error_errno(err, "EXECUTE: cannot use %s", path);
    int64_t free_kib = (int64_t)(volume.f_bavail * volume.f_frsize / KIB);
    int64_t reserved_kib = MIN(settings->startd.reserved_disk_mib, RESOURCE_AMOUNT_LIMIT) * KIB;
    *disk_kib = settings->startd.disk_kib ? settings->startd.disk_kib : free_kib - reserved_kib;
    return true;
}

bool detect_machine(const struct settings *settings, struct classad_context *context,
                    struct machine_description *machine, struct error *err)
{
    struct sysinfo system = {0};
    sysinfo(&system);
    *machine = (struct machine_description){
        .name = settings->host.full_hostname,
        .total.amount[RESOURCE_CPUS] = settings->startd.cpus,
        .total.amount[RESOURCE_MEMORY] = settings->startd.memory_mib,
        .swap_kib = (int64_t)((system.totalram + system.totalswap) * system.mem_unit / KIB),
    };
    const char *wrapper = settings->launch.wrapper;
    if (wrapper && !is_program(wrapper))
        return error_set(err, "USER_JOB_WRAPPER: %s is not an executable file", wrapper);
    if (!measure_disk(settings, &machine->total.amount[RESOURCE_DISK], err))
        return false;
    machine->facts = detect_facts(settings, context);
    machine->gpus = nvml_find_gpus(context);
    machine->processors = topology_read(machine->gpus);
    return true;
}

void detect_forget(struct machine_description *machine)
{
    classad_release(machine->facts);
    g_ptr_array_unref(machine->gpus);
    g_clear_pointer(&machine->processors, g_array_unref);
}

struct machine_readings detect_readings(void)
{
    double load = 0;
    getloadavg(&load, 1);
    struct tm local = {0};
    localtime_r(&(time_t){time(NULL)}, &local);
    return (struct machine_readings){round(load * 100) / 100, (int32_t)local.tm_gmtoff};
}
