#include "startd/launch/launch.h"

#include <inttypes.h>
#include <signal.h>

#include "classad/files.h"
#include "classad/words.h"
#include "common/instant.h"
#include "common/match_macros.h"
#include "startd/launch/company.h"
#include "startd/launch/container.h"
#include "startd/launch/data_files.h"
#include "startd/launch/portage.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

enum {
    MACRO_BUDGET_BYTES = 2 << 20 /* what Linux usually allows for arguments and environment */
};

/* Libraries that read these start a thread for each core of the machine otherwise. */
static const char *const thread_variables[] = {
    "CUBACORES",
    "GOMAXPROCS",
    "JULIA_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OMP_THREAD_LIMIT",
    "OPENBLAS_NUM_THREADS",
    "PYTHON_CPU_COUNT",
    "ROOT_MAX_THREADS",
    "TF_LOOP_PARALLEL_ITERATIONS",
    "TF_NUM_THREADS",
};

static const char *const temporary_variables[] = {"TMPDIR", "TMP", "TEMP"};

/* One pass over a job's attributes. */
struct reader {
    struct classad_env env;
    size_t budget_bytes;
    enum hold_code hold;
    struct error *err;
};

static bool expand_in_place(struct reader *reader, const char *attribute, char **text)
{
    char *expanded = match_macros_expand(*text, reader->env, &reader->budget_bytes, reader->err);
    if (!expanded) {
        reader->hold = HOLD_BAD_MATCH_MACRO;
        return error_wrap(reader->err, NOWHERE, "%s", attribute);
    }
    g_free(*text);
    *text = expanded;
    return true;
}

/* `*text` is left alone if the attribute is undefined or empty. */
static bool read_raw(struct reader *reader, const char *attribute, char **text)
{
    struct classad_value value = classad_eval_attribute(attribute, reader->env);
    if (value.type != CLASSAD_STRING && value.type != CLASSAD_UNDEFINED)
        return error_set(reader->err, "%s is not a string", attribute);
    if (value.type == CLASSAD_STRING && value.string->length > 0)
        *text = g_strdup(value.string->text);
    return true;
}

static bool read_text(struct reader *reader, const char *attribute, char **text)
{
    return read_raw(reader, attribute, text) &&
           (!*text || expand_in_place(reader, attribute, text));
}

static bool read_path(struct reader *reader, const char *attribute, const char *otherwise,
                      char **path)
{
    if (!read_text(reader, attribute, path))
        return false;
    if (!*path)
        *path = g_strdup(otherwise);
    return *path || error_set(reader->err, "the job has no %s", attribute);
}

/* Macros are filled in first, so that one may stand for several arguments. */
static bool read_arguments(struct reader *reader, char ***arguments)
{
    g_autofree char *executable = NULL;
    g_autofree char *new_style = NULL;
    g_autofree char *old_style = NULL;
    if (!read_path(reader, "Cmd", NULL, &executable) ||
        !read_text(reader, "Arguments", &new_style) ||
        (!new_style && !read_text(reader, "Args", &old_style)))
        return false;

    struct classad_error fault;
    g_auto(GStrv) words = old_style ? classad_words_split_old(old_style)
                                    : classad_words_split(new_style ? new_style : "", &fault);
    if (!words)
        return error_set(reader->err, "Arguments: %s", fault.cause);
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    g_strv_builder_add(all, executable);
    g_strv_builder_addv(all, (const char **)words);
    *arguments = g_strv_builder_end(all);
    return true;
}

/* Macros are filled in last, so that a value with blanks stays one value. */
static bool read_environment(struct reader *reader, char ***environment)
{
    g_autofree char *new_style = NULL;
    g_autofree char *old_style = NULL;
    if (!read_raw(reader, "Environment", &new_style) ||
        (!new_style && !read_raw(reader, "Env", &old_style)))
        return false;

    struct classad_error fault;
    *environment = old_style ? classad_environment_split_old(old_style, &fault)
                             : classad_environment_split(new_style ? new_style : "", &fault);
    if (!*environment)
        return error_set(reader->err, "Environment: %s", fault.cause);
    for (char **entry = *environment; *entry; entry++)
        if (!expand_in_place(reader, "Environment", entry))
            return false;
    return true;
}

static bool read_surroundings(struct reader *reader, const struct launch_request *request,
                              struct launch *launch)
{
    g_autofree char *image = NULL;
    if (!read_text(reader, "ContainerImage", &image))
        return false;
    if (cargo_is_needed(request->job, request->slot) &&
        !portage_arrange(launch, &image, reader->env, request->scratch_dir, reader->err)) {
        reader->hold = HOLD_TRANSFER_INPUT_ERROR;
        return false;
    }
    return !image || container_wrap(launch, request, image, reader->err);
}

char *launch_path(const struct launch *launch, const char *name)
{
    return g_path_is_absolute(name) ? g_strdup(name)
                                    : g_build_filename(launch->directory, name, NULL);
}

void launch_locate_executable(struct launch *launch)
{
    g_autofree char *name = launch->arguments[0];
    launch->arguments[0] = launch_path(launch, name);
}

void launch_prefix(struct launch *launch, const char *const *words)
{
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    g_strv_builder_addv(all, (const char **)words);
    g_strv_builder_addv(all, (const char **)launch->arguments);
    g_strfreev(launch->arguments);
    launch->arguments = g_strv_builder_end(all);
}

static void add_wrapper(struct launch *launch, const char *wrapper)
{
    launch_locate_executable(launch);
    launch_prefix(launch, (const char *[]){wrapper, NULL});
}

static int32_t amount_of(const struct classad *slot, const char *resource)
{
    int64_t amount = classad_integer_of(slot, resource, 0);
    return (int32_t)CLAMP(amount, 0, INT32_MAX);
}

static void add_confines(struct launch *launch, const struct launch_request *request)
{
    const char *at_sign = strrchr(classad_string_of(request->job, "User", ""), '@');
    launch->uid_domain = g_strdup(at_sign ? at_sign + 1 : "");
    launch->owner = g_strdup(classad_string_of(request->job, "Owner", ""));
    launch->run_as_owner = classad_boolean_of(request->job, "RunAsOwner", true);
    launch->cpus = amount_of(request->slot, "Cpus");
    launch->memory_mib = amount_of(request->slot, "Memory");
    launch->threads = MAX(launch->cpus - amount_of(request->slot, "SpareCpus"), 1);
    launch->affinity = g_array_new(false, false, sizeof(uint32_t));
    g_auto(GStrv) numbers =
        g_strsplit(classad_string_of(request->slot, "AssignedCpus", ""), ",", -1);
    for (char **number = numbers; *number; number++)
        g_array_append_vals(launch->affinity, &(uint32_t){(uint32_t)strtoul(*number, NULL, 10)}, 1);
}

/* A number, "SIGUSR1" or "usr1". Anything else is no reason to keep a job from running. */
static int stop_signal_of(const struct classad *job)
{
    const char *name = classad_string_of(job, "KillSig", "");
    int64_t number = g_ascii_strtoll(name, NULL, 10);
    if (g_ascii_strncasecmp(name, "SIG", strlen("SIG")) == 0)
        name += strlen("SIG");
    for (int known = 1; *name && known < NSIG; known++)
        if (sigabbrev_np(known) && g_ascii_strcasecmp(name, sigabbrev_np(known)) == 0)
            return known;
    number = classad_integer_of(job, "KillSig", number);
    return number > 0 && number < NSIG ? (int)number : SIGTERM;
}

static void suggest(struct launch *launch, const char *name, const char *value)
{
    launch->environment = g_environ_setenv(launch->environment, name, value, false);
}

void launch_impose(struct launch *launch, const char *variable, const char *value)
{
    launch->environment = g_environ_setenv(launch->environment, variable, value, true);
}

static void add_defaults(struct launch *launch, const struct launch_request *request)
{
    g_autofree char *cores = g_strdup_printf("%" PRId64, launch->threads);
    for (size_t i = 0; i < G_N_ELEMENTS(thread_variables); i++)
        suggest(launch, thread_variables[i], cores);
    for (size_t i = 0; i < G_N_ELEMENTS(temporary_variables); i++)
        suggest(launch, temporary_variables[i], request->scratch_dir);
    suggest(launch, "PATH", DEFAULT_PATH);
}

static void add_whereabouts(struct launch *launch, const struct launch_request *request)
{
    const char *name = classad_string_of(request->slot, "Name", "");
    g_autofree char *slot = g_strndup(name, strcspn(name, "@"));
    launch_impose(launch, "_CONDOR_SLOT", slot);
    launch_impose(launch, "_CONDOR_SCRATCH_DIR", request->scratch_dir);
    launch_impose(launch, "_CONDOR_JOB_IWD", launch->directory);
}

static void add_assigned_ids(struct launch *launch, const struct classad *slot)
{
    g_auto(GStrv) kinds = g_strsplit(classad_string_of(slot, "MachineResources", ""), " ", -1);
    for (char **kind = kinds; *kind; kind++) {
        g_autofree char *variable = g_strconcat("_CONDOR_Assigned", *kind, NULL);
        const char *ids = classad_string_of(slot, variable + strlen("_CONDOR_"), NULL);
        if (ids)
            launch_impose(launch, variable, ids);
    }
}

/* CUDA knows the device that HTCondor calls CUDA1 as 1. A job that was given no GPU sees none. */
static void add_visible_gpus(struct launch *launch, const struct classad *slot)
{
    bool denied =
        classad_integer_of(slot, "TotalGPUs", 0) > 0 && classad_integer_of(slot, "GPUs", 0) == 0;
    const char *ids = denied ? "" : classad_string_of(slot, "AssignedGPUs", NULL);
    if (!ids)
        return;
    g_autoptr(GString) devices = g_string_new(ids);
    g_string_replace(devices, "CUDA", "", 0);
    launch_impose(launch, "CUDA_VISIBLE_DEVICES", devices->str);
}

static char *long_form(const struct classad *ad)
{
    struct classad_writer writer = {.format = CLASSAD_FORMAT_LONG, .out = g_string_new(NULL)};
    classad_writer_add(&writer, ad);
    classad_writer_finish(&writer);
    return g_string_free(writer.out, false);
}

static void clear_file(void *file)
{
    g_free(((struct launch_file *)file)->content);
}

/* A variable names each file that has content. The others' must not come from a job's submitter. */
static void add_files(struct launch *launch, const struct launch_request *request)
{
    const struct {
        const char *variable;
        struct launch_file file;
    } files[] = {
        {"_CONDOR_JOB_AD", {".job.ad", long_form(request->job)}},
        {"_CONDOR_MACHINE_AD", {".machine.ad", long_form(request->slot)}},
        {"CROFT_DATA_FILES", {".data_files", data_files_listing(request->job)}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        if (!files[i].file.content) {
            launch->environment = g_environ_unsetenv(launch->environment, files[i].variable);
            continue;
        }
        g_autofree char *path = g_build_filename(request->scratch_dir, files[i].file.name, NULL);
        launch_impose(launch, files[i].variable, path);
        g_array_append_val(launch->files, files[i].file);
    }
}

struct launch *launch_create(const struct launch_request *request, enum hold_code *hold,
                             struct error *err)
{
    struct reader reader = {
        .env = {request->job, request->slot, whole_seconds(request->now_ms)},
        .budget_bytes = MACRO_BUDGET_BYTES,
        .hold = HOLD_FAILED_TO_CREATE_PROCESS,
        .err = err,
    };
    struct launch *launch = g_new0(struct launch, 1);
    launch->files = g_array_new(false, false, sizeof(struct launch_file));
    g_array_set_clear_func(launch->files, clear_file);
    add_confines(launch, request);
    if (!read_path(&reader, "Iwd", request->scratch_dir, &launch->directory) ||
        !read_path(&reader, "In", "/dev/null", &launch->input) ||
        !read_path(&reader, "Out", "/dev/null", &launch->output) ||
        !read_path(&reader, "Err", "/dev/null", &launch->error) ||
        !read_arguments(&reader, &launch->arguments) ||
        !read_environment(&reader, &launch->environment) ||
        !read_surroundings(&reader, request, launch) || !company_arrange(launch, request, err)) {
        *hold = reader.hold;
        launch_destroy(launch);
        return NULL;
    }
    if (request->settings.wrapper)
        add_wrapper(launch, request->settings.wrapper);
    add_defaults(launch, request);
    add_whereabouts(launch, request);
    add_assigned_ids(launch, request->slot);
    add_visible_gpus(launch, request->slot);
    add_files(launch, request);
    launch->stop_signal = stop_signal_of(request->job);
    return launch;
}

void launch_destroy(struct launch *launch)
{
    if (!launch)
        return;
    g_free(launch->directory);
    g_strfreev(launch->arguments);
    g_strfreev(launch->environment);
    g_free(launch->input);
    g_free(launch->output);
    g_free(launch->error);
    g_free(launch->cargo);
    g_free(launch->owner);
    g_free(launch->uid_domain);
    g_array_unref(launch->files);
    g_array_unref(launch->affinity);
    g_free(launch);
}
