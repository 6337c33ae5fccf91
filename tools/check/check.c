/* check.c: `croft check`, which reads a configuration as every daemon would, and says what is
 * amiss. */
#include <stdlib.h>

#include "common/roster.h"
#include "common/security/access.h"
#include "tools/check/checks.h"
#include "tools/simulate/files.h"
#include "tools/simulator/machines.h"

static void check_host(const struct inspection *inspection)
{
    const struct reading *reading = readings_find(inspection->readings, "NEGOTIATOR");
    if (!reading->settings)
        return;
    const struct host_settings *host = &reading->settings->host;
    roster_review(host, findings_inbox(inspection->findings, FINDING_IGNORED));
    access_review(reading->config, reading->settings, !roster_negotiator_is_remote(host),
                  findings_inbox(inspection->findings, FINDING_SECURITY));
}

/* `plan` may be NULL. */
static void inspect(const struct arguments *arguments, const struct plan *plan,
                    struct findings *findings)
{
    OWNED(readings) *readings = readings_create(arguments_value(arguments, "config"), findings);
    if (!readings)
        return;
    struct error err;
    OWNED(resource_kinds) *kinds = resource_kinds_create();
    const char *farm = arguments_value(arguments, "machines");
    g_autoptr(GArray) machines = farm ? machines_read(readings->context, kinds, farm, &err) : NULL;
    if (farm && !machines)
        findings_add_fault(findings, &err);
    struct inspection inspection = {readings, kinds, machines, findings};
    check_names(&inspection);
    check_host(&inspection);
    check_fit(&inspection);
    check_groups(&inspection);
    check_ranks(&inspection);
    if (plan && findings_count(findings, SEVERITY_ERROR) == 0)
        check_starvation(&inspection, plan);
}

static bool wants_simulation(const struct arguments *arguments)
{
    static const char *const names[] = {"feeder", "history", "swf", "data", "duration", "seed"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (arguments_has(arguments, names[i]))
            return true;
    return false;
}

static int run(const struct arguments *arguments)
{
    if (arguments_operands(arguments)->len > 0)
        return usage_error(arguments, "name the configuration with --config");
    OWNED(findings) *findings = findings_create();
    OWNED(plan) *plan = NULL;
    if (wants_simulation(arguments)) {
        plan = plan_create_single(arguments);
        if (!plan)
            return EXIT_USAGE;
        plan->warnings = findings_inbox(findings, FINDING_LOADING);
        struct error err;
        if (!files_check_rereadable(plan, &err))
            return command_failed(&err);
    }
    inspect(arguments, plan, findings);
    (arguments_has(arguments, "json") ? findings_print_json : findings_print)(findings);
    bool fails = findings_count(findings, SEVERITY_ERROR) > 0 ||
                 (arguments_has(arguments, "strict") && findings_count(findings, SEVERITY_WARNING));
    return fails ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command check_command = {
    .name = "check",
    .operands = "[--machines ADS [--feeder FILE | --history ADS | --swf FILE]]",
    .summary = "Find the faults and likely mistakes in a configuration",
    .example = "croft check --config /etc/condor/condor_config",
    .options =
        (const struct command_option[]){
            {.name = "machines", .value = "ADS", .help = "Try slots and quotas on this farm"},
            {.name = "feeder", .value = "FILE", .help = "Look for starvation under this table"},
            {.name = "history", .value = "ADS", .help = "Or under jobs from condor_history"},
            {.name = "swf", .value = "FILE", .help = "Or under a log in Standard Workload Format"},
            {.name = "data", .value = "LISTING", .help = "Where the workload's files are"},
            {.name = "duration", .value = "TIME", .help = "How long to simulate"},
            {.name = "seed", .value = "N", .help = "For whatever is drawn at random"},
            {.name = "strict", .help = "Fail on warnings too"},
            {.name = "json", .help = "Print the findings as JSON"},
            {0},
        },
    .run = run,
};
