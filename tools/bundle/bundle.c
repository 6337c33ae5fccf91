/* bundle.c: `croft bundle`, which fills one batch allocation with many tasks. */
#include <stdlib.h>

#include "tools/bundle/metaq/metaq.h"
#include "tools/bundle/offspring.h"
#include "tools/command.h"

static bool work_through_tree(const struct arguments *arguments,
                              const struct allocation *allocation, struct report *report,
                              struct error *err)
{
    OWNED(variables) *variables = variables_read(arguments_value(arguments, "metaq"),
                                                 arguments_operands(arguments), allocation, err);
    return variables && metaq_work(variables, report, err);
}

static int run(const struct arguments *arguments)
{
    if (!arguments_has(arguments, "metaq"))
        return usage_error(arguments, "name a tree with --metaq");
    offspring_adopt();
    OWNED(report) *report = report_create();
    struct allocation allocation = allocation_detect();
    report->stop_ms = allocation.stop_ms;
    struct error err;
    bool has_worked = work_through_tree(arguments, &allocation, report, &err);
    if (report->ending != BUNDLE_GOES_ON)
        report_print(report, arguments_has(arguments, "json"));
    return has_worked ? EXIT_SUCCESS : command_failed(&err);
}

const struct command bundle_command = {
    .name = "bundle",
    .operands = "--metaq TREE [METAQ_NAME=VALUE...]",
    .summary = "Fill a batch allocation with the tasks of a METAQ tree",
    .example = "croft bundle --metaq ~/metaq METAQ_GPUS=16",
    .options =
        (const struct command_option[]){
            {.name = "metaq", .value = "TREE", .help = "Work through this METAQ tree"},
            {.name = "json", .help = "Print the closing report as JSON"},
            {0},
        },
    .run = run,
};
