#include "startd/launch/portage.h"

#include "classad/files.h"

/* Takes `copy`. */
static void replace(char **path, char *copy)
{
    g_free(*path);
    *path = copy;
}

/* What does not travel is a file of this machine. */
static void use_copy(const struct cargo *cargo, const char *entry, const char *scratch_dir,
                     char **path)
{
    g_autofree char *name = entry ? cargo_input_name(cargo, entry) : NULL;
    if (name)
        replace(path, g_build_filename(scratch_dir, name, NULL));
}

bool portage_arrange(struct launch *launch, char **image, struct classad_env env,
                     const char *scratch_dir, struct error *err)
{
    OWNED(classad) *description = cargo_describe(env, err);
    OWNED(cargo) *cargo = description ? cargo_create(description, err) : NULL;
    if (!cargo)
        return false;
    replace(&launch->directory, g_strdup(scratch_dir));
    use_copy(cargo, cargo->executable, scratch_dir, &launch->arguments[0]);
    use_copy(cargo, cargo->input, scratch_dir, &launch->input);
    use_copy(cargo, cargo->image, scratch_dir, image);
    if (cargo->output)
        replace(&launch->output, g_strdup(CARGO_OUTPUT_NAME));
    if (cargo->error || cargo->error_is_output)
        replace(&launch->error, g_strdup(cargo->error ? CARGO_ERROR_NAME : CARGO_OUTPUT_NAME));

    GString *text = g_string_new(NULL);
    classad_encode(text, description);
    launch->cargo = g_string_free(text, false);
    return true;
}
