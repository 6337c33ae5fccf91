#include "tools/check/condor_knobs.h"

#include "common/config/text.h"

static const char *const subsystems[] = {
    "COLLECTOR",   "CREDD",      "DAGMAN", "DEFRAG", "GANGLIAD",    "GRIDMANAGER",
    "HAD",         "JOB_ROUTER", "KBDD",   "MASTER", "NEGOTIATOR",  "PROCD",
    "REPLICATION", "ROOSTER",    "SCHEDD", "SHADOW", "SHARED_PORT", "STARTD",
    "STARTER",     "SUBMIT",     "TOOL",   NULL,
};

static const char *const subjects[] = {
    "AUTH",       "BENCHMARKS", "CCB",         "CERTIFICATE", "CGROUP",
    "CLASSAD",    "CONDOR",     "CONSUMPTION", "DOCKER",      "ENVIRONMENT_FOR",
    "EVENT_LOG",  "FLOCK",      "GANGLIA",     "GPU",         "GSI",
    "JAVA",       "KERBEROS",   "NETWORK",     "SCITOKENS",   "SINGULARITY",
    "STATISTICS", "VM",         NULL,
};

static bool starts_with_any(const char *name, const char *const *words)
{
    for (; *words; words++) {
        const char *rest = text_after(name, *words);
        if (rest && *rest == '_')
            return true;
    }
    return false;
}

bool condor_knob_is_likely(const char *name)
{
    static const char *const qualifiers[] = {"MAX_NUM_", "MAX_", "TRUNC_", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(qualifiers); i++) {
        const char *rest = text_after(name, qualifiers[i]);
        if (rest && starts_with_any(rest, subsystems))
            return true;
    }
    return starts_with_any(name, subjects);
}

bool condor_has_subsystem(const char *name)
{
    return text_is_among(name, subsystems);
}
