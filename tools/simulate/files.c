#include "tools/simulate/files.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_stdin(const char *path)
{
    return g_strcmp0(path, "-") == 0;
}

static bool is_input(const struct plan *plan, const char *path)
{
    const char *inputs[] = {plan->machines_path, plan->workload_path, plan->data_path,
                            g_getenv("CROFT_CONFIG"), g_getenv("CONDOR_CONFIG")};
    for (size_t i = 0; i < G_N_ELEMENTS(inputs); i++)
        if (is_same_file(path, inputs[i]))
            return true;
    for (size_t i = 0; plan->task_paths && i < plan->task_paths->len; i++)
        if (is_same_file(path, plan->task_paths->pdata[i]))
            return true;
    for (size_t i = 0; i < plan->variants->len; i++)
        if (is_same_file(path, ((const struct variant *)plan->variants->pdata[i])->config_path))
            return true;
    return false;
}

static bool check_no_input(const struct plan *plan, const char *output, struct error *err)
{
    return !is_input(plan, output) ||
           error_set(err, "%s is an input, and would be overwritten", output);
}

/* They need not exist yet. */
static bool check_differ(const char *trace, const char *report, struct error *err)
{
    if (!trace || !report)
        return true;
    g_autofree char *first = g_canonicalize_filename(trace, NULL);
    g_autofree char *second = g_canonicalize_filename(report, NULL);
    return (!g_str_equal(first, second) && !is_same_file(trace, report)) ||
           error_set(err, "%s cannot be both the trace and the report", report);
}

bool files_check_apart(const struct plan *plan, struct error *err)
{
    if (is_stdin(plan->machines_path) + is_stdin(plan->workload_path) + is_stdin(plan->data_path) >
        1)
        return error_set(err, "only one file can be -, the standard input");
    for (size_t i = 0; i < plan->variants->len; i++) {
        const char *trace = ((const struct variant *)plan->variants->pdata[i])->trace_path;
        if (!check_no_input(plan, trace, err) || !check_differ(trace, plan->report_path, err))
            return false;
    }
    return check_no_input(plan, plan->report_path, err);
}

static bool check_rereadable(const char *path, struct error *err)
{
    struct stat status;
    bool is_pipe = is_stdin(path) || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
    return !is_pipe || error_at(err, (struct origin){.file = path},
                                "each run reads it, so it must be a file and not a pipe");
}

bool files_check_rereadable(const struct plan *plan, struct error *err)
{
    return check_rereadable(plan->machines_path, err) &&
           check_rereadable(plan->workload_path, err) &&
           (!plan->data_path || check_rereadable(plan->data_path, err));
}

/* The errno with which writing it would fail, or 0. */
static int obstacle_to_writing(const char *path)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return EISDIR;
    g_autofree char *directory = g_path_get_dirname(path);
    return access(path, W_OK) == 0 || (errno == ENOENT && access(directory, W_OK) == 0) ? 0 : errno;
}

bool files_check_usable(const struct plan *plan, struct error *err)
{
    int obstacle = plan->report_path ? obstacle_to_writing(plan->report_path) : 0;
    if (obstacle)
        return error_at(err, (struct origin){.file = plan->report_path}, "cannot write: %s",
                        g_strerror(obstacle));
    return (plan->variants->len == 1 && !plan->unsteered) || files_check_rereadable(plan, err);
}
