#include "startd/launch/container.h"

#include "classad/eval.h"

/* Unlike --bind, --mount can name any path: its fields are those of a CSV line. */
static void append_field(GString *line, const char *key, const char *path)
{
    g_autoptr(GString) quoted = g_string_new(path);
    g_string_replace(quoted, "\"", "\"\"", 0);
    g_string_append_printf(line, ",\"%s=%s\"", key, quoted->str);
}

static void add_mount(GStrvBuilder *words, const char *source, const char *destination)
{
    g_autoptr(GString) line = g_string_new("type=bind");
    append_field(line, "source", source);
    append_field(line, "destination", destination);
    g_strv_builder_add_many(words, "--mount", line->str, NULL);
}

static bool lies_in(const char *path, const char *directory)
{
    return g_str_has_prefix(path, directory) && path[strlen(directory)] == '/';
}

static void add_mounts(GStrvBuilder *words, const struct launch *launch,
                       const struct launch_request *request, bool executable_is_outside)
{
    const char *target = classad_string_of(request->job, "ContainerTargetDir", NULL);
    if (!g_str_equal(launch->directory, request->scratch_dir))
        add_mount(words, launch->directory, launch->directory);
    add_mount(words, request->scratch_dir, request->scratch_dir);
    if (target)
        add_mount(words, request->scratch_dir, target);
    const char *executable = launch->arguments[0];
    if (executable_is_outside && g_path_is_absolute(executable) &&
        !lies_in(executable, launch->directory) && !lies_in(executable, request->scratch_dir))
        add_mount(words, executable, executable);
}

/* Apptainer passes on every variable but PATH, and would keep images in the user's home. */
static void adapt_environment(struct launch *launch, const char *scratch_dir)
{
    g_autofree char *path = g_strdup(g_environ_getenv(launch->environment, "PATH"));
    g_autofree char *cache = g_build_filename(scratch_dir, ".apptainer", NULL);
    if (path)
        launch->environment =
            g_environ_setenv(launch->environment, "APPTAINERENV_PATH", path, false);
    launch->environment = g_environ_setenv(launch->environment, "APPTAINER_CACHEDIR", cache, false);
}

bool container_wrap(struct launch *launch, const struct launch_request *request, const char *image,
                    struct error *err)
{
    const struct launch_settings *settings = &request->settings;
    if (!settings->apptainer || !classad_boolean_of(request->slot, "HasContainer", false))
        return error_set(err, "the job has a container_image, but the machine has no Apptainer");
    g_autofree char *source =
        strstr(image, "://") ? g_strdup(image) : g_canonicalize_filename(image, launch->directory);

    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, settings->apptainer, "exec", "--contain", "--no-home", "--ipc",
                            "--pid", "--no-eval", "--workdir", request->scratch_dir, "--pwd",
                            launch->directory, NULL);
    add_mounts(words, launch, request,
               classad_boolean_of(request->job, "TransferExecutable", true));
    if (classad_integer_of(request->slot, "GPUs", 0) > 0)
        g_strv_builder_add(words, "--nv");
    if (settings->apptainer_options)
        g_strv_builder_addv(words, (const char **)settings->apptainer_options);
    g_strv_builder_add(words, source);
    g_strv_builder_addv(words, (const char **)launch->arguments);
    g_strfreev(launch->arguments);
    launch->arguments = g_strv_builder_end(words);
    adapt_environment(launch, request->scratch_dir);
    return true;
}
