#include "common/config/config.h"

#include <unistd.h>

#include "build_info.h"
#include "common/config/defaults.h"
#include "common/config/detect.h"
#include "common/config/evaluate.h"
#include "common/config/expand.h"
#include "common/config/script.h"
#include "common/config/text.h"

struct config {
    char *path;
    char *subsystem;
    struct macros *macros;
};

struct loader {
    struct config *config;
    struct script script;
    GHashTable *visited; /* the local files and directories read so far */
    struct error *err;
};

/* NULL if undefined or faulty: whoever asks for that knob itself learns why. */
static char *value_or_null(const struct config *config, const char *name)
{
    char *value = NULL;
    struct error ignored;
    config_value(config, name, &value, &ignored);
    return value ? g_strstrip(value) : NULL;
}

static char *full_hostname(const struct config *config)
{
    const struct macro *chosen = macros_find(config->macros, "NETWORK_HOSTNAME");
    bool is_literal = chosen && !strchr(chosen->text->str, '$');
    g_autofree char *host =
        is_literal ? g_strdup(chosen->text->str) : detect_value("FULL_HOSTNAME");
    if (strchr(host, '.') || !macros_find(config->macros, "DEFAULT_DOMAIN_NAME"))
        return g_steal_pointer(&host);
    return g_strconcat(host, ".$(DEFAULT_DOMAIN_NAME)", NULL);
}

static char *builtin_text(void *arg, const char *name)
{
    static const char *const roles[] = {"IsMaster",  "IsCollector", "IsNegotiator",
                                        "IsSchedd",  "IsShadow",    "IsStartd",
                                        "IsStarter", "IsSubmit",    NULL};
    const struct config *config = arg;
    if (text_same(name, "SUBSYSTEM"))
        return g_strdup(config->subsystem);
    if (text_same(name, "CONFIG_ROOT") && config->path) {
        g_autofree char *path = g_canonicalize_filename(config->path, NULL);
        return g_path_get_dirname(path);
    }
    if (text_same(name, "FULL_HOSTNAME"))
        return full_hostname(config);
    if (text_same(name, "HOSTNAME"))
        return g_strdelimit(full_hostname(config), ".", '\0');
    if (text_is_among(name, roles))
        return g_strdup(text_same(name + strlen("Is"), config->subsystem) ? "true" : "false");
    const char *text = default_text(name);
    return text ? g_strdup(text) : detect_value(name);
}

static struct config *config_create(const char *path, const char *subsystem)
{
    struct config *config = g_new(struct config, 1);
    config->path = g_strdup(path);
    config->subsystem = g_ascii_strup(subsystem ? subsystem : "TOOL", -1);
    config->macros = macros_create(config->subsystem, builtin_text, config);
    return config;
}

void config_destroy(struct config *config)
{
    if (!config)
        return;
    macros_destroy(config->macros);
    g_free(config->subsystem);
    g_free(config->path);
    g_free(config);
}

static bool read_source(struct loader *loader, const char *source, struct origin origin)
{
    return script_run(&loader->script, lines_from_source(source, loader->err), origin, loader->err);
}

static bool first_visit(struct loader *loader, const char *place)
{
    return g_hash_table_add(loader->visited, g_strdup(place));
}

static GRegex *exclusion_pattern(const struct loader *loader)
{
    const char *knob = "LOCAL_CONFIG_DIR_EXCLUDE_REGEXP";
    g_autofree char *pattern = NULL;
    if (!config_value(loader->config, knob, &pattern, loader->err))
        return NULL;
    g_autoptr(GError) failure = NULL;
    GRegex *regex = g_regex_new(pattern ? pattern : "^$", G_REGEX_RAW, 0, &failure);
    if (!regex)
        error_at(loader->err, config_origin(loader->config, knob), "%s: %s", knob,
                 failure->message);
    return regex;
}

static bool read_directory(struct loader *loader, const char *path, struct origin origin)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GDir) directory = g_dir_open(path, 0, &failure);
    if (!directory)
        return failure->code == G_FILE_ERROR_NOENT ||
               error_at(loader->err, origin, "%s", failure->message);
    g_autoptr(GRegex) excluded = exclusion_pattern(loader);
    if (!excluded)
        return false;

    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(directory));) {
        g_autofree char *file = g_build_filename(path, name, NULL);
        if (!g_regex_match(excluded, name, 0, NULL) && g_file_test(file, G_FILE_TEST_IS_REGULAR))
            g_ptr_array_add(files, g_steal_pointer(&file));
    }
    g_ptr_array_sort(files, text_compare_elements);
    for (size_t i = 0; i < files->len; i++)
        if (!script_run(&loader->script, lines_from_file(files->pdata[i], loader->err), origin,
                        loader->err))
            return false;
    return true;
}

static bool read_new_directories(struct loader *loader)
{
    const char *knob = "LOCAL_CONFIG_DIR";
    g_autofree char *list = NULL;
    if (!config_value(loader->config, knob, &list, loader->err))
        return false;
    struct origin origin = config_origin(loader->config, knob);
    g_auto(GStrv) paths = text_split_list(list);
    for (char **path = paths; *path; path++)
        if (first_visit(loader, *path) && !read_directory(loader, *path, origin))
            return false;
    return true;
}

static bool may_be_missing(const struct config *config)
{
    g_autofree char *text = value_or_null(config, "REQUIRE_LOCAL_CONFIG_FILE");
    bool required = true;
    struct error ignored;
    return text && evaluate_boolean(macros_context(config->macros), text, &required, &ignored) &&
           !required;
}

/* `*source` becomes the first one that the knob lists and that is still unread, or NULL. */
static bool next_local_source(struct loader *loader, const char *knob, char **source)
{
    g_autofree char *list = NULL;
    if (!config_value(loader->config, knob, &list, loader->err))
        return false;
    bool is_command = list && lines_source_is_command(g_strstrip(list));
    g_auto(GStrv) sources = is_command ? text_split(list, "") : text_split_list(list);
    char **next = sources;
    while (*next && !first_visit(loader, *next))
        next++;
    *source = g_strdup(*next);
    return true;
}

/* The knob is asked again after each file, which may have changed it. */
static bool read_new_files(struct loader *loader, const char *knob)
{
    for (;;) {
        g_autofree char *source = NULL;
        if (!next_local_source(loader, knob, &source))
            return false;
        if (!source)
            return true;
        bool missing = !lines_source_is_command(source) && access(source, F_OK) < 0;
        if (missing && may_be_missing(loader->config))
            continue;
        if (!read_source(loader, source, config_origin(loader->config, knob)))
            return false;
    }
}

static bool read_files(struct config *config, const struct remarks *warnings, struct error *err)
{
    g_autoptr(GHashTable) visited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct loader loader = {config, {.macros = config->macros, warnings}, visited, err};
    if (!read_source(&loader, config->path, NOWHERE))
        return false;
    unsigned known = 0;
    do {
        known = g_hash_table_size(visited);
        if (!read_new_directories(&loader) || !read_new_files(&loader, "LOCAL_CONFIG_FILE") ||
            !read_new_files(&loader, "LOCAL_CONFIG_FILES"))
            return false;
    } while (g_hash_table_size(visited) > known);
    return true;
}

static bool read_environment(struct config *config, struct error *err)
{
    g_auto(GStrv) variables = g_listenv();
    for (char **variable = variables; *variable; variable++) {
        const char *name = text_after(*variable, "_CONDOR_");
        if (!name || !text_is_name(name))
            continue;
        g_autofree char *place = g_strconcat("$", *variable, NULL);
        g_autofree char *text = g_strstrip(g_strdup(g_getenv(*variable)));
        struct origin origin = {.file = g_intern_string(place)};
        if (!macros_assign(config->macros, name, text, origin, err))
            return false;
    }
    return true;
}

static const char *main_file(const struct config_request *request)
{
    const char *named[] = {request->path, g_getenv("CROFT_CONFIG"), g_getenv("CONDOR_CONFIG")};
    for (size_t i = 0; i < G_N_ELEMENTS(named); i++)
        if (named[i] && *named[i])
            return g_str_equal(named[i], "ONLY_ENV") ? NULL : named[i];
    return access(CROFT_INSTALLED_CONFIG, F_OK) == 0 ? CROFT_INSTALLED_CONFIG : NULL;
}

struct config *config_load(const struct config_request *request, struct error *err)
{
    OWNED(config) *config = config_create(main_file(request), request->subsystem);
    if ((config->path && !read_files(config, request->warnings, err)) ||
        !read_environment(config, err))
        return NULL;
    return g_steal_pointer(&config);
}

struct config *config_from_text(const char *text, const char *subsystem, struct error *err)
{
    OWNED(config) *config = config_create(NULL, subsystem);
    struct script script = {.macros = config->macros};
    if (!script_run(&script, lines_from_text(text, "<text>"), NOWHERE, err))
        return NULL;
    return g_steal_pointer(&config);
}

/* Unlike macros_find(), it heeds no prefix and does not count as a use. */
static struct macro *macro_named(const struct config *config, const char *name)
{
    const GPtrArray *macros = macros_all(config->macros);
    for (size_t i = 0; i < macros->len; i++)
        if (text_same(((struct macro *)macros->pdata[i])->name, name))
            return macros->pdata[i];
    return NULL;
}

/* The prefixed knob if it is set, since that is the one in force. */
static struct macro *macro_in_force(const struct config *config, const char *name)
{
    g_autofree char *prefixed = g_strconcat(config->subsystem, ".", name, NULL);
    struct macro *macro = macro_named(config, prefixed);
    return macro ? macro : macro_named(config, name);
}

bool config_override(struct config *config, const char *assignment, struct error *err)
{
    const char *equals = strchr(assignment, '=');
    g_autofree char *name = text_trimmed(assignment, equals - assignment);
    g_autofree char *text = text_trimmed(equals + 1, strlen(equals + 1));
    const struct macro *in_force = macro_in_force(config, name);
    struct origin origin = {.file = "<command line>"};
    if (!macros_assign(config->macros, in_force ? in_force->name : name, text, origin, err))
        return false;
    macro_in_force(config, name)->used = false;
    return true;
}

bool config_was_read(const struct config *config, const char *name)
{
    const struct macro *macro = macro_in_force(config, name);
    return macro && macro->used;
}

const char *config_path(const struct config *config)
{
    return config->path;
}

const char *config_subsystem(const struct config *config)
{
    return config->subsystem;
}

struct macros *config_macros(const struct config *config)
{
    return config->macros;
}

struct origin config_origin(const struct config *config, const char *name)
{
    const struct macro *macro = macros_find_even_empty(config->macros, name);
    return macro ? macro->origin : NOWHERE;
}

bool config_value(const struct config *config, const char *name, char **value, struct error *err)
{
    *value = NULL;
    const struct macro *macro = macros_find(config->macros, name);
    struct expansion expansion = {.macros = config->macros, .err = err};
    g_autoptr(GString) text = g_string_new(NULL);
    if (macro && !expand_macro(&expansion, macro, text))
        return false;
    if (*text_skip_blanks(text->str))
        *value = g_strdup(text->str);
    return true;
}
