/* bundle.c: `croft bundle`, which fills one batch allocation with many tasks. */
#include <stdlib.h>

#include "tools/bundle/clock_time.h"
#include "tools/bundle/metaq/metaq.h"
#include "tools/bundle/offspring.h"
#include "tools/bundle/pool/shift.h"
#include "tools/simulator/inputs/notation.h"

#define USUAL_DIRECTORY "bundle"

static int close_with(const struct arguments *arguments, const struct report *report,
                      bool has_worked, const struct error *err)
{
    if (report->ending != BUNDLE_GOES_ON)
        report_print(report, arguments_has(arguments, "json"));
    return has_worked ? EXIT_SUCCESS : command_failed(err);
}

static int work_through_tree(const struct arguments *arguments, struct report *report)
{
    EACH_OPTION_USE(use, arguments)
        if (!g_str_equal(use->name, "metaq") && !g_str_equal(use->name, "json"))
            return usage_error(
                arguments, "--%s is for submit files; --metaq takes METAQ's variables", use->name);
    struct allocation allocation = allocation_detect();
    report->stop_ms = allocation.stop_ms;
    struct error err;
    OWNED(variables) *variables = variables_read(arguments_value(arguments, "metaq"),
                                                 arguments_operands(arguments), &allocation, &err);
    return close_with(arguments, report, variables && metaq_work(variables, report, &err), &err);
}

/* As croft writes times elsewhere, or as batch systems do. */
static bool read_span(const struct arguments *arguments, const char *name, int64_t *ms)
{
    const char *text = arguments_value(arguments, name);
    struct error err;
    int64_t seconds = 0;
    if (!text || clock_time_parse(text, ms, &err))
        return true;
    if (notation_seconds(text, &seconds, &err)) {
        *ms = seconds * MS_PER_S;
        return true;
    }
    usage_error(arguments, "--%s: %s", name, err.cause);
    return false;
}

static int work_through_files(const struct arguments *arguments, struct report *report)
{
    const char *directory = arguments_value(arguments, "dir");
    struct bundle_plan plan = {
        .directory = directory ? directory : USUAL_DIRECTORY,
        .files = arguments_operands(arguments),
        .site_config = arguments_value(arguments, "config"),
        .launcher = arguments_value(arguments, "launcher"),
        .address = arguments_value(arguments, "address"),
    };
    int64_t time_ms = NEVER;
    if (!read_span(arguments, "time", &time_ms) ||
        !read_span(arguments, "linger", &plan.linger_ms) ||
        !arguments_integer(arguments, "nodes", 1, INT32_MAX, &plan.nodes) ||
        !arguments_integer(arguments, "max-running", 1, INT32_MAX, &plan.most_running))
        return EXIT_USAGE;
    if (time_ms == 0)
        return usage_error(arguments, "--time must be more than 0; for no limit, leave it out");
    if (!directory && plan.files->len == 0 && !g_file_test(USUAL_DIRECTORY, G_FILE_TEST_IS_DIR))
        return usage_error(arguments, "name submit files, a bundle's --dir, or a --metaq tree");

    struct allocation allocation = allocation_detect();
    if (plan.nodes > 1 && !plan.launcher && !allocation.id)
        return usage_error(arguments, "outside Slurm, only a --launcher can reach other nodes");
    plan.batch_id = allocation.id;
    plan.nodes = plan.nodes ? plan.nodes : MAX(allocation.nodes, 1);
    report->stop_ms =
        MIN(allocation.stop_ms, time_ms == NEVER ? NEVER : report->start_ms + time_ms);
    struct error err;
    return close_with(arguments, report, shift_work(&plan, report, &err), &err);
}

static int run(const struct arguments *arguments)
{
    offspring_adopt();
    OWNED(report) *report = report_create();
    return arguments_has(arguments, "metaq") ? work_through_tree(arguments, report)
                                             : work_through_files(arguments, report);
}

const struct command bundle_command = {
    .name = "bundle",
    .operands = "[FILE...] | --metaq TREE [METAQ_NAME=VALUE...]",
    .summary = "Fill a batch allocation with the jobs of submit files, or a METAQ tree",
    .example =
        "sbatch -N 64 -t 6:00:00 --wrap 'croft bundle --dir campaign solve.sub contract.sub'",
    .options =
        (const struct command_option[]){
            {.name = "dir",
             .value = "DIR",
             .help = "Where the queue is kept between allocations; by default ./" USUAL_DIRECTORY},
            {.name = "time",
             .value = "SPAN",
             .help = "End within this time, such as 90m or 1:30:00, if Slurm allows no less"},
            {.name = "max-running", .value = "N", .help = "Run at most N jobs at once"},
            {.name = "linger",
             .value = "SPAN",
             .help = "With nothing to run, wait this long for more"},
            {.name = "launcher",
             .value = "COMMAND",
             .help = "What runs a command once on each node; under Slurm, srun"},
            {.name = "nodes", .value = "N", .help = "How many nodes to expect; by default Slurm's"},
            {.name = "address",
             .value = "HOST",
             .help = "How the nodes reach this one, or the path of a shared directory"},
            {.name = "metaq", .value = "TREE", .help = "Work through this METAQ tree instead"},
            {.name = "json", .help = "Print the closing report as JSON"},
            {0},
        },
    .run = run,
};
