#include "common/config/defaults.h"

#include "common/config/condition.h"
#include "common/config/knobs.h"
#include "common/config/text.h"

/* Those that have no row in the table: files build on them, but croft itself does not read them,
 * or reads them under a pattern such as <subsystem>_LOG. */
static const char *const defaults[][2] = {
    {"NEGOTIATOR_LOG", "$(LOG)/NegotiatorLog"},
    {"STARTD_LOG", "$(LOG)/StartLog"},
    {"DEFRAG_LOG", "$(LOG)/DefragLog"},
    {"KEEPER_LOG", "$(LOG)/KeeperLog"},
    {"AGENT_LOG", "$(LOG)/AgentLog"},
    {"MASTER_LOG", "$(LOG)/MasterLog"},
    {"ANCHOR_LOG", "$(LOG)/AnchorLog"},
    {"MAX_NEGOTIATOR_LOG", "$(MAX_DEFAULT_LOG)"},
    {"MAX_STARTD_LOG", "$(MAX_DEFAULT_LOG)"},

    {"CONDOR_VERSION", CLAIMED_CONDOR_VERSION},
    {"OPSYSLEGACY", "LINUX"},
    {"UNAME_OPSYS", "Linux"},
    {"IsWindows", "false"},
    {"LOCALNAME", "$(SUBSYSTEM)"},
    {"DETECTED_CPUS_LIMIT", "$(DETECTED_CPUS)"},

    {"RELEASE_DIR", "/usr"},
    {"BIN", "$(RELEASE_DIR)/bin"},
    {"SBIN", "$(RELEASE_DIR)/sbin"},
    {"LIB", "$(RELEASE_DIR)/lib"},
    {"LIBEXEC", "$(RELEASE_DIR)/libexec"},
    {"ETC", "$(LOCAL_DIR)"},
    {"LOCK", "$(LOG)"},
    {"GPU_MONITOR", "$(LIBEXEC)/condor_gpu_utilization"},

    {"COLLECTOR_HOST", "$(CONDOR_HOST)"},
    {"COLLECTOR_HOST_STRING", "\"$(COLLECTOR_HOST)\""},
    {"CONDOR_ADMIN", "root@$(FULL_HOSTNAME)"},
    {"TRUST_DOMAIN", "$(UID_DOMAIN)"},

    {"MINUTE", "60"},
    {"HOUR", "3600"},
    {"StateTimer", "(time() - EnteredCurrentState)"},
    {"ActivityTimer", "(time() - EnteredCurrentActivity)"},
    {"STANDARD", "1"},
    {"VANILLA", "5"},
    {"MPI", "8"},
    {"VM", "13"},
    {"IsStandard", "(TARGET.JobUniverse == $(STANDARD))"},
    {"IsVanilla", "(TARGET.JobUniverse == $(VANILLA))"},
    {"IsMPI", "(TARGET.JobUniverse == $(MPI))"},
    {"IsVM", "(TARGET.JobUniverse == $(VM))"},
    {"BackgroundLoad", "0.3"},
    {"HighLoad", "0.5"},
    {"StartIdleTime", "15 * $(MINUTE)"},
    {"ContinueIdleTime", "5 * $(MINUTE)"},
    {"MaxSuspendTime", "10 * $(MINUTE)"},
    {"MaxVacateTime", "10 * $(MINUTE)"},

    {"IS_OWNER", "False"},
    {"KILLING_TIMEOUT", "30"},
};

const char *default_text(const char *name)
{
    EACH_KNOB(knob)
        if (text_same(knob->name, name))
            return knob->default_text;
    for (size_t i = 0; i < G_N_ELEMENTS(defaults); i++)
        if (text_same(defaults[i][0], name))
            return defaults[i][1];
    return NULL;
}
