#include "tools/task/template.h"

#include <inttypes.h>
#include <time.h>

#include "classad/eval.h"
#include "common/config/expand.h"
#include "common/config/lines.h"
#include "common/config/text.h"
#include "common/spelling.h"
#include "queue/submit/submit.h"
#include "tools/task/parameters.h"

struct reading {
    struct description *description;
    bool is_json;
    struct macros *macros;
    char *requirements; /* the owner's own, or NULL */
};

/* Keys from a submit file */

/* What is not of the key's type stays text, for the spec to refuse. */
static json_t *typed_value(const struct task_key *key, const char *text)
{
    bool truth = false;
    char *end = NULL;
    double number = g_ascii_strtod(text, &end);
    json_t *value = NULL;
    if (key->type == KEY_BOOLEAN && text_boolean(text, &truth))
        value = json_boolean(truth);
    if ((key->type == KEY_INTEGER || key->type == KEY_REAL) && !*end)
        value = number > -1e15 && number < 1e15 && number == (double)(json_int_t)number
                    ? json_integer((json_int_t)number)
                    : json_real(number);
    if (key->type == KEY_TEXTS) {
        g_auto(GStrv) items = text_split(text, ",\n");
        value = json_array();
        for (char **item = items; *item; item++)
            json_array_append_new(value, json_text(*item));
    }
    return value ? value : json_text(text);
}

static bool gather_commands(struct description *description, struct macros *macros,
                            struct error *err)
{
    const GPtrArray *all = macros_all(macros);
    for (guint i = 0; i < all->len; i++) {
        struct macro *macro = all->pdata[i];
        const struct task_key *key = task_key_named(macro->name);
        if (!key || macro->text->len == 0)
            continue;
        g_autofree char *text = expand(macros, macro->text->str, macro->origin, err);
        if (!text)
            return false;
        if (!g_utf8_validate(text, -1, NULL))
            return error_at(err, macro->origin, "%s: it is not UTF-8", key->name);
        macro->used = true;
        json_object_set_new(description->keys, key->name, typed_value(key, text));
        g_hash_table_insert(description->lines, g_strdup(key->name),
                            GINT_TO_POINTER(macro->origin.line));
    }
    return true;
}

/* From keys to the job */

static bool assign(const struct reading *reading, const char *command, const char *key,
                   const char *text, struct error *err)
{
    g_autoptr(GString) plain = g_string_new(text);
    g_string_replace(plain, "$", "$(DOLLAR)", 0);
    return macros_assign(reading->macros, command, plain->str,
                         description_origin(reading->description, key), err);
}

static bool assign_commands(const struct reading *reading, struct error *err)
{
    const char *command;
    json_t *value;
    if (reading->description->commands && !json_is_object(reading->description->commands))
        return error_set(err, COMMANDS_KEY ": it must be an object of submit commands");
    json_object_foreach(reading->description->commands, command, value) {
        g_autofree char *text = json_is_string(value) ? g_strdup(json_string_value(value))
                                                      : json_dumps(value, JSON_ENCODE_ANY);
        g_autofree char *name =
            *command == '+' ? g_strconcat("MY.", command + 1, NULL) : g_strdup(command);
        if (!text_is_name(name))
            return error_set(err, COMMANDS_KEY ": \"%.200s\" cannot be a submit command", command);
        g_autofree char *key = g_strconcat(COMMANDS_KEY ".", command, NULL);
        if (!macros_assign(reading->macros, name, text,
                           description_origin(reading->description, key), err))
            return false;
    }
    return true;
}

static bool assign_keys(const struct reading *reading, struct error *err)
{
    static const char *const plain[][2] = {{"transPath", "executable"},
                                           {"workingGroup", "accounting_group"},
                                           {"taskPriority", "priority"},
                                           {"coreCount", "request_cpus"}};
    const struct classad *ad = reading->description->parameters;
    for (size_t i = 0; i < G_N_ELEMENTS(plain); i++) {
        g_autofree char *number =
            g_strdup_printf("%" PRId64, classad_integer_of(ad, plain[i][0], 0));
        if (classad_get(ad, plain[i][0]) &&
            !assign(reading, plain[i][1], plain[i][0], classad_string_of(ad, plain[i][0], number),
                    err))
            return false;
    }
    int64_t memory_mib =
        classad_integer_of(ad, "ramCount", 0) * classad_integer_of(ad, "coreCount", 1) +
        classad_integer_of(ad, "baseRamCount", 0);
    g_autofree char *memory = g_strdup_printf("%" PRId64, memory_mib);
    if (memory_mib > 0 && !assign(reading, "request_memory", "ramCount", memory, err))
        return false;
    const char *user = classad_string_of(ad, "userName", reading->description->request.owner);
    if (reading->description->request.is_simulated)
        return assign(reading, "executable", "transPath", "/bin/sh", err) &&
               (!macros_find(reading->macros, "accounting_group") ||
                assign(reading, "accounting_group_user", "userName", user, err));
    return !reading->is_json || macros_find(reading->macros, "executable") ||
           macros_find(reading->macros, "shell") || error_set(err, "transPath: it is needed");
}

static bool see_macros(void *arg, struct macros *macros, struct error *err)
{
    struct reading *reading = arg;
    if (reading->macros)
        return error_set(err, "queue: a task's file has at most one");
    reading->macros = macros;
    if (!gather_commands(reading->description, macros, err) ||
        !parameters_make(reading->description, err) || !assign_commands(reading, err) ||
        !assign_keys(reading, err))
        return false;
    const struct macro *own = macros_find(macros, "requirements");
    return !own || (reading->requirements = expand(macros, own->text->str, own->origin, err));
}

static bool number_cluster(UNUSED void *arg, int32_t *cluster, UNUSED struct error *err)
{
    *cluster = 1;
    return true;
}

/* To a job this is only a warning, but a misspelt size could cost a task days. */
static bool check_all_used(const struct macros *macros, struct error *err)
{
    const GPtrArray *all = macros_all(macros);
    for (guint i = 0; i < all->len; i++) {
        struct macro *macro = all->pdata[i];
        macro->used |= !macro->origin.file || macro->origin.file[0] == '<';
        if (macro->used || macro->text->len == 0)
            continue;
        struct spelling spelling = {.typed = macro->name};
        for (const struct task_key *key = task_keys; key->name; key++)
            spelling_offer(&spelling, key->name);
        return error_at(err, macro->origin, "%s: no such command%s%s%s", macro->name,
                        spelling.nearest ? "; did you mean " : "",
                        spelling.nearest ? spelling.nearest : "", spelling.nearest ? "?" : "");
    }
    return true;
}

/* The negotiator refuses these too, but knows no lines. */
static bool check_no_endings(struct macros *macros, struct error *err)
{
    static const char *const endings[] = {"max_retries", "retry_until", "success_exit_code",
                                          "on_exit_remove", "on_exit_hold"};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        const struct macro *macro = macros_find(macros, endings[i]);
        if (macro && macro->text->len > 0)
            return error_at(err, macro->origin,
                            "%s: a task retries its input itself; see maxAttempt", endings[i]);
    }
    return true;
}

static bool keep_job(void *arg, struct classad *job, struct error *err)
{
    struct reading *reading = arg;
    if (reading->description->job)
        return error_set(err, "queue: a task makes its own jobs, so this takes no count or items");
    reading->description->job = classad_flatten(job);
    return check_all_used(reading->macros, err) && check_no_endings(reading->macros, err);
}

/* The job will run in its scratch directory, so nothing of it may depend on initialdir. */
static void anchor_streams(struct classad *job)
{
    static const char *const streams[][2] = {
        {"In", "/dev/null"}, {"Out", PAYLOAD_OUTPUT}, {"Err", PAYLOAD_ERROR}};
    g_autofree char *directory = g_strdup(classad_string_of(job, "Iwd", "/"));
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++) {
        const char *path = classad_string_of(job, streams[i][0], "/dev/null");
        g_autofree char *anchored = g_str_equal(path, "/dev/null")
                                        ? g_strdup(streams[i][1])
                                        : g_canonicalize_filename(path, directory);
        classad_set_string(job, streams[i][0], anchored);
    }
    const char *image = classad_string_of(job, "ContainerImage", "://");
    g_autofree char *anchored =
        strstr(image, "://") ? NULL : g_canonicalize_filename(image, directory);
    if (anchored)
        classad_set_string(job, "ContainerImage", anchored);
    classad_remove(job, "Iwd");
}

static bool finish_job(const struct reading *reading, struct error *err)
{
    struct description *description = reading->description;
    struct classad *job = description->job;
    if (!job)
        return error_set(err, "queue: a task makes its own jobs, so this takes no count or items");
    anchor_streams(job);
    classad_set_string(job, "JobSubmitFile", description->request.path);
    if (description->request.is_simulated) {
        const char *own = reading->requirements ? reading->requirements : "true";
        OWNED(classad_expr) *requirements =
            classad_parse(description->request.context, own, strlen(own), CLASSAD_SYNTAX_LONG,
                          &(struct classad_error){0});
        classad_set(job, "Requirements", requirements);
    }
    if (!description_text(description, "jobParameters"))
        return true;
    g_autofree char *arguments = parameters_arguments(description, "jobParameters", err);
    if (arguments)
        classad_set_string(job, "Arguments", arguments);
    classad_remove(job, "Args");
    return arguments != NULL;
}

/* 0 if there is no such statement. */
static int line_of_queue(const char *text)
{
    OWNED(lines) *lines = lines_from_text(text, "");
    for (const char *line; (line = lines_next(lines));)
        if (text_after_word(line, "queue"))
            return lines_origin(lines).line;
    return 0;
}

bool template_make(struct description *description, const char *submit_text, struct error *err)
{
    const struct description_request *wanted = &description->request;
    struct reading reading = {description, .is_json = !submit_text};
    int queue_line = submit_text ? line_of_queue(submit_text) : 0;
    if (queue_line)
        g_hash_table_insert(description->lines, g_strdup("queue"), GINT_TO_POINTER(queue_line));
    g_autoptr(GPtrArray) first = g_ptr_array_new();
    g_ptr_array_add(first, (char *)"should_transfer_files = NO");
    g_ptr_array_add(first, (char *)"Process = ${SN}");
    g_ptr_array_add(first, (char *)"ProcId = ${SN}");
    struct submit_request request = {
        .path = submit_text ? wanted->path : "/dev/null",
        .prepended = first,
        .queue = queue_line ? NULL : "",
        .settings = wanted->settings,
        .context = wanted->context,
        .owner = wanted->owner,
        .now_s = time(NULL),
        .dry_run = wanted->is_dry_run || wanted->is_simulated,
    };
    struct submit_sink sink = {number_cluster, keep_job, &reading, see_macros};
    bool is_made = submit_file(&request, &sink, err) && finish_job(&reading, err);
    g_free(reading.requirements);
    return is_made;
}
