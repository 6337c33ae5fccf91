#include "startd/keeper/errand.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "startd/keeper/result.h"
#include "startd/keeper/scratch.h"

/* The negotiator would refuse a report of more. */
#define MOST_BYTES (INT64_C(1) << 50)

static const char *const outcome_words[] = {
    [KEEPER__OUTCOME__EXITED] = "exited",
    [KEEPER__OUTCOME__SIGNALLED] = "signalled",
    [KEEPER__OUTCOME__EVICTED] = "evicted",
};

static char **environment_of(const struct errand *errand)
{
    char **variables = command_words(errand->order->environment, errand->order->n_environment);
    variables = g_environ_setenv(variables, "_CONDOR_SCRATCH_DIR", errand->scratch_dir, true);
    variables = g_environ_setenv(variables, "CROFT_PRIVATE_DIR", errand->private_dir, true);
    if (!errand->job)
        return variables;
    const char *outcome = outcome_words[errand->job->outcome];
    g_autofree char *code = g_strdup_printf("%d", errand->job->code);
    variables = g_environ_setenv(variables, "CROFT_JOB_OUTCOME", outcome, true);
    return g_environ_setenv(variables, "CROFT_JOB_CODE", code, true);
}

/* Its output is kept in memory, since a full disk is among the things that it has to report. */
bool errand_prepare(struct errand *errand, struct error *err)
{
    const Keeper__Errand *order = errand->order;
    errand->command = (struct command){
        .directory = errand->scratch_dir,
        .arguments = command_words(order->arguments, order->n_arguments),
        .environment = environment_of(errand),
        .input = "/dev/null",
    };
    errand->command.capture = memfd_create("errand", MFD_CLOEXEC);
    if (errand->command.capture < 0)
        return error_errno(err, "cannot keep its output");
    return scratch_add_files(errand->private_dir, order->files, order->n_files, err);
}

void errand_clear(struct errand *errand)
{
    scratch_remove_files(errand->private_dir, errand->order->files, errand->order->n_files);
    if (errand->command.capture >= 0)
        close(errand->command.capture);
    command_clear(&errand->command);
}

static const char *title_of(const struct errand *errand)
{
    return errand->job ? "the step after the job" : "the step before the job";
}

/* A refusal would say that the job has not run. */
Keeper__Result errand_refusal(const struct errand *errand, struct error *err)
{
    error_wrap(err, NOWHERE, "%s", title_of(errand));
    return result_now(errand->job ? KEEPER__OUTCOME__EVICTED : KEEPER__OUTCOME__REFUSED,
                      err->cause);
}

static char *last_line(int file)
{
    char tail[ERRAND_REPORT_BYTES + 1] = "";
    struct stat status = {0};
    fstat(file, &status);
    if (pread(file, tail, ERRAND_REPORT_BYTES, MAX(status.st_size - ERRAND_REPORT_BYTES, 0)) < 0)
        return g_strdup("");
    const char *newline = strrchr(g_strchomp(tail), '\n');
    return g_utf8_make_valid(newline ? newline + 1 : tail, -1);
}

static Keeper__Result unexplained(const struct errand *errand, int wait_status, const char *line,
                                  struct error *err)
{
    Keeper__Result end = result_of_status(wait_status);
    error_set(err, "%s %s %d%s%s", title_of(errand),
              end.outcome == KEEPER__OUTCOME__EXITED ? "exited with status" : "died of signal",
              end.code, *line ? ": " : "", line);
    return result_held(errand->job ? HOLD_TRANSFER_OUTPUT_ERROR : HOLD_TRANSFER_INPUT_ERROR, 0,
                       err->cause);
}

Keeper__Result errand_failure(const struct errand *errand, int wait_status, struct error *err)
{
    g_autofree char *line = last_line(errand->command.capture);
    g_auto(GStrv) words = g_strsplit(line, " ", 3);
    gint64 code = 0;
    gint64 subcode = 0;
    if (g_strv_length(words) < 3 ||
        !g_ascii_string_to_signed(words[0], 10, 0, INT32_MAX, &code, NULL) ||
        !g_ascii_string_to_signed(words[1], 10, INT32_MIN, INT32_MAX, &subcode, NULL))
        return unexplained(errand, wait_status, line, err);
    error_set(err, "%s", words[2]);
    return code ? result_held((enum hold_code)code, (int)subcode, err->cause)
                : errand_refusal(errand, err);
}

int64_t errand_moved_bytes(const struct errand *errand)
{
    g_autofree char *line = last_line(errand->command.capture);
    gint64 bytes = 0;
    return g_ascii_string_to_signed(line, 10, 0, MOST_BYTES, &bytes, NULL) ? bytes : 0;
}
