#include "common/transfer/cargo.h"

#include "common/config/text.h"
#include "common/instant.h"
#include "common/job.h"
#include "common/match_macros.h"

#define NULL_DEVICE "/dev/null"

enum {
    MACRO_BUDGET_BYTES = 1 << 20
};

bool cargo_is_needed(const struct classad *job, const struct classad *slot)
{
    const char *mode = classad_string_of(job, "ShouldTransferFiles", "NO");
    if (!text_same(mode, "IF_NEEDED"))
        return text_same(mode, "YES");
    g_autofree char *domain = g_strdup(classad_string_of(job, "FileSystemDomain", ""));
    return !text_same(domain, classad_string_of(slot, "FileSystemDomain", ""));
}

/* The description */

static const char *const named_files[] = {
    "Iwd",
    "Cmd",
    "In",
    "Out",
    "Err",
    "TransferInput",
    "UserLog",
    "TransferOutput",
    "TransferOutputRemaps",
    "ContainerImage",
};

static const char *const options[] = {
    "TransferExecutable",    "TransferIn",           "TransferOut",        "TransferErr",
    "PreserveRelativePaths", "WhenToTransferOutput", "JobSuccessExitCode", "JobLeaseDuration",
};

static bool describe_files(struct classad *description, const char *attribute,
                           struct classad_env env, size_t *budget_bytes, struct error *err)
{
    struct classad_value value = classad_eval_attribute(attribute, env);
    if (value.type != CLASSAD_STRING)
        return value.type == CLASSAD_UNDEFINED || error_set(err, "%s is not a string", attribute);
    g_autofree char *text = g_strdup(value.string->text);
    g_autofree char *expanded = match_macros_expand_in_paths(text, env, budget_bytes, err);
    if (!expanded)
        return error_wrap(err, NOWHERE, "%s", attribute);
    classad_set_string(description, attribute, expanded);
    return true;
}

struct classad *cargo_describe(struct classad_env env, struct error *err)
{
    OWNED(classad) *description = classad_create(classad_context_of(env.my));
    size_t budget_bytes = MACRO_BUDGET_BYTES;
    for (size_t i = 0; i < G_N_ELEMENTS(named_files); i++)
        if (!describe_files(description, named_files[i], env, &budget_bytes, err))
            return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        classad_set_value(description, options[i],
                          classad_eval_attribute(options[i], (struct classad_env){.my = env.my}));
    return g_steal_pointer(&description);
}

/* Names */

static bool has_part(const char *path, bool (*is_such)(const char *part))
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    for (char **part = parts; *part; part++)
        if (is_such(*part))
            return true;
    return false;
}

static bool is_parent(const char *part)
{
    return g_str_equal(part, "..");
}

static bool is_idle(const char *part)
{
    return !*part || g_str_equal(part, ".");
}

static bool is_odd(const char *part)
{
    return is_idle(part) || is_parent(part) || g_str_has_prefix(part, CARGO_ASIDE_PREFIX);
}

static bool leads_downwards(const char *path)
{
    return *path != '/' && !has_part(path, is_parent);
}

bool cargo_name_is_plain(const char *name)
{
    return *name && strlen(name) < PATH_MAX && !has_part(name, is_odd);
}

/* "a/b" from "./a//b/", and nothing from ".". */
static char *tidied(const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    GString *tidy = g_string_new(NULL);
    for (char **part = parts; *part; part++)
        if (!is_idle(*part))
            g_string_append_printf(tidy, "%s%s", tidy->len ? "/" : "", *part);
    return g_string_free(tidy, false);
}

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *cargo_path(const struct cargo *cargo, const char *entry)
{
    return g_build_filename(*entry == '/' ? "/" : cargo->directory, entry, NULL);
}

char *cargo_input_name(const struct cargo *cargo, const char *entry)
{
    if (cargo->keeps_paths && leads_downwards(entry))
        return tidied(entry);
    return g_strdup(is_odd(last_part(entry)) ? "" : last_part(entry));
}

/* Reading the description */

bool cargo_check_output(const char *entry, struct error *err)
{
    return leads_downwards(entry) ||
           error_set(err,
                     "%.500s is not within the job's sandbox; transfer_output_remaps can "
                     "say where a file is to go",
                     entry);
}

/* Up to the next unescaped `end`, which is passed, or to the end of the text. */
static char *take_until(const char **text, char end)
{
    GString *word = g_string_new(NULL);
    const char *at = *text;
    for (; *at && *at != end && *at != ';'; at++) {
        at += at[0] == '\\' && at[1] && strchr("=;\\", at[1]);
        g_string_append_c(word, *at);
    }
    *text = at + (*at == end);
    return g_strstrip(g_string_free(word, false));
}

GHashTable *cargo_parse_remaps(const char *text, struct error *err)
{
    g_autoptr(GHashTable) remaps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    while (*(text += strspn(text, BLANKS ";"))) {
        g_autofree char *from = take_until(&text, '=');
        g_autofree char *to = take_until(&text, ';');
        if (!*from || !*to) {
            error_set(err, "the remap of \"%.500s\" is not of the form name = path", from);
            return NULL;
        }
        g_hash_table_insert(remaps, tidied(from), g_steal_pointer(&to));
    }
    return g_steal_pointer(&remaps);
}

static char *travelling(const struct classad *description, const char *attribute, const char *flag)
{
    if (!classad_boolean_of(description, flag, true))
        return NULL;
    const char *path = classad_string_of(description, attribute, "");
    return *path && !g_str_equal(path, NULL_DEVICE) ? g_strdup(path) : NULL;
}

static void read_streams(struct cargo *cargo, const struct classad *description)
{
    cargo->input = travelling(description, "In", "TransferIn");
    cargo->output = travelling(description, "Out", "TransferOut");
    cargo->error = travelling(description, "Err", "TransferErr");
    if (!cargo->output || !cargo->error)
        return;
    g_autofree char *output = g_canonicalize_filename(cargo->output, cargo->directory);
    g_autofree char *error = g_canonicalize_filename(cargo->error, cargo->directory);
    cargo->error_is_output = g_str_equal(output, error);
    if (cargo->error_is_output)
        g_clear_pointer(&cargo->error, g_free);
}

/* The set says of each entry whether only its contents are wanted. */
static bool read_outputs(struct cargo *cargo, const char *list, struct error *err)
{
    if (!list)
        return true;
    cargo->outputs = text_split(list, ",");
    cargo->listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (char **entry = cargo->outputs; *entry; entry++) {
        if (!cargo_check_output(*entry, err))
            return false;
        char *name = tidied(*entry);
        g_hash_table_insert(cargo->listed, g_strdup(name),
                            GINT_TO_POINTER(is_idle(last_part(*entry))));
        g_free(*entry);
        *entry = name;
    }
    return true;
}

static enum cargo_return return_of(const char *when)
{
    return text_same(when, "ON_EXIT_OR_EVICT") ? RETURN_ON_EXIT_OR_EVICT
           : text_same(when, "ON_SUCCESS")     ? RETURN_ON_SUCCESS
                                               : RETURN_ON_EXIT;
}

struct cargo *cargo_create(const struct classad *description, struct error *err)
{
    OWNED(cargo) *cargo = g_new0(struct cargo, 1);
    cargo->directory = g_strdup(classad_string_of(description, "Iwd", ""));
    if (*cargo->directory != '/') {
        error_set(err, "the job's Iwd is not an absolute path");
        return NULL;
    }
    cargo->executable = travelling(description, "Cmd", "TransferExecutable");
    const char *image = classad_string_of(description, "ContainerImage", "/");
    cargo->image = *image && *image != '/' && !strstr(image, "://") ? tidied(image) : NULL;
    read_streams(cargo, description);
    const char *log = classad_string_of(description, "UserLog", NULL);
    cargo->log = log ? g_canonicalize_filename(log, cargo->directory) : NULL;
    cargo->inputs = text_split(classad_string_of(description, "TransferInput", NULL), ",");
    cargo->keeps_paths = classad_boolean_of(description, "PreserveRelativePaths", false);
    cargo->when = return_of(classad_string_of(description, "WhenToTransferOutput", ""));
    cargo->success_code = classad_integer_of(description, "JobSuccessExitCode", 0);
    cargo->lease_ms = job_lease_ms(description);
    if (!read_outputs(cargo, classad_string_of(description, "TransferOutput", NULL), err))
        return NULL;
    cargo->remaps =
        cargo_parse_remaps(classad_string_of(description, "TransferOutputRemaps", ""), err);
    return cargo->remaps ? g_steal_pointer(&cargo) : NULL;
}

void cargo_destroy(struct cargo *cargo)
{
    if (!cargo)
        return;
    g_free(cargo->directory);
    g_free(cargo->executable);
    g_free(cargo->image);
    g_free(cargo->input);
    g_free(cargo->output);
    g_free(cargo->error);
    g_free(cargo->log);
    g_strfreev(cargo->inputs);
    g_strfreev(cargo->outputs);
    g_clear_pointer(&cargo->listed, g_hash_table_unref);
    g_clear_pointer(&cargo->remaps, g_hash_table_unref);
    g_free(cargo);
}

/* Where outputs go */

void place_clear(struct place *place)
{
    g_clear_pointer(&place->anchor, g_free);
    g_clear_pointer(&place->rest, g_free);
}

/* The longest key that is `name` or a directory above it, the top being empty. */
static bool find_start(GHashTable *table, const char *name, size_t *length, void **value)
{
    g_autofree char *start = g_strdup(name);
    while (!g_hash_table_lookup_extended(table, start, NULL, value)) {
        if (!*start)
            return false;
        char *slash = strrchr(start, '/');
        *(slash ? slash : start) = '\0';
    }
    *length = strlen(start);
    return true;
}

static const char *after(const char *name, size_t length)
{
    return name + length + (name[length] == '/');
}

static bool settle(const struct cargo *cargo, const char *anchor, const char *rest,
                   struct place *place)
{
    *place = (struct place){cargo_path(cargo, anchor), g_strdup(rest)};
    return true;
}

static bool remap(const struct cargo *cargo, const char *name, struct place *place)
{
    size_t length = 0;
    void *target = NULL;
    return find_start(cargo->remaps, name, &length, &target) &&
           settle(cargo, target, after(name, length), place);
}

/* A remap may give the name that the file has in the sandbox, or that it would have here. */
static bool place_listed(const struct cargo *cargo, const char *name, struct place *place)
{
    size_t length = 0;
    void *only_contents = NULL;
    if (!find_start(cargo->listed, name, &length, &only_contents))
        return false;
    g_autofree char *entry = g_strndup(name, length);
    const char *anchor = cargo->keeps_paths ? entry : only_contents ? "" : last_part(entry);
    g_autofree char *here = g_build_filename(anchor, after(name, length), NULL);
    return remap(cargo, name, place) || remap(cargo, here, place) ||
           (cargo->keeps_paths ? settle(cargo, "", name, place)
                               : settle(cargo, anchor, after(name, length), place));
}

bool cargo_place_output(const struct cargo *cargo, const char *name, bool is_directory,
                        struct place *place)
{
    if (!cargo_name_is_plain(name))
        return false;
    if (g_str_equal(name, CARGO_OUTPUT_NAME))
        return cargo->output && !is_directory && settle(cargo, cargo->output, "", place);
    if (g_str_equal(name, CARGO_ERROR_NAME))
        return cargo->error && !is_directory && settle(cargo, cargo->error, "", place);
    if (cargo->listed)
        return place_listed(cargo, name, place);
    return !is_directory && !strchr(name, '/') &&
           (remap(cargo, name, place) || settle(cargo, "", name, place));
}
