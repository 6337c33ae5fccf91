#include "tools/task/description.h"

#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "classad/eval.h"
#include "classad/files/input.h"
#include "classad/words.h"
#include "common/config/expand.h"
#include "common/config/lines.h"
#include "common/config/text.h"
#include "common/spelling.h"
#include "queue/submit/submit.h"
#include "tools/task/jedi.h"
#include "tools/task/key_lines.h"

/* In JSON, an object of any other submit commands. */
#define COMMANDS_KEY "submit"

struct reading {
    struct description *description;
    bool is_json;
    json_t *commands; /* or NULL */
    struct macros *macros;
    char *requirements; /* the owner's own, or NULL */
};

static struct origin origin_of(const struct description *description, const char *key)
{
    return (struct origin){description->request.path,
                           GPOINTER_TO_INT(g_hash_table_lookup(description->lines, key))};
}

/* The key as the file has it, which may not be the name under which it is checked. */
static const char *as_written(const struct description *description, const char *key)
{
    static const char *const aliases[][2] = {{"executable", "transPath"},
                                             {"mergeTransPath", "mergeSpec.transPath"},
                                             {"mergeJobParameters", "mergeSpec.jobParameters"}};
    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++)
        if (g_str_equal(key, aliases[i][0]) &&
            g_hash_table_contains(description->lines, aliases[i][1]))
            return aliases[i][1];
    return key;
}

bool description_blame(const struct description *description, struct error *err)
{
    g_autofree char *named = g_strndup(err->cause, strcspn(err->cause, ":"));
    g_autofree char *rest = g_strdup(err->cause + strlen(named));
    const char *key = as_written(description, named);
    bool is_elsewhere = *err->file && key == named;
    return !is_elsewhere && error_at(err, origin_of(description, key), "%s%s", key, rest);
}

static const char *text_of(const struct description *description, const char *key)
{
    return json_string_value(json_object_get(description->keys, key));
}

bool description_call_hook(const struct description *description, const char *point,
                           json_t *question, json_t **answer, struct error *err)
{
    const struct hook_settings *hooks = &description->request.settings->host.hooks;
    const char *program = hook_find(hooks, point, text_of(description, "vo"));
    *answer = NULL;
    if (!program || description->request.is_simulated)
        return true;
    json_object_set_new(question, "hook", json_string(point));
    json_object_set_new(question, "userName", json_text(description->request.owner));
    json_object_set(question, "taskName", json_object_get(description->keys, "taskName"));
    json_object_set(question, "vo", json_object_get(description->keys, "vo"));
    *answer =
        hook_call((struct hook){program, hooks->time_limit_ms, hooks->most_at_once}, question, err);
    return *answer != NULL;
}

/* Keys from JSON */

static bool read_json(struct description *description, const char *text, size_t length,
                      struct error *err)
{
    json_error_t fault;
    json_t *keys = json_loadb(text, length, JSON_REJECT_DUPLICATES, &fault);
    if (!keys)
        return error_at(err, (struct origin){description->request.path, fault.line}, "%s",
                        fault.text);
    json_decref(description->keys);
    description->keys = keys;
    key_lines_note(description->lines, text);
    return json_is_object(keys) || error_set(err, "a task is one JSON object");
}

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

/* From keys to parameters */

static bool refine(struct description *description, struct error *err)
{
    g_autoptr(json_t) question = json_pack("{s:O}", "task", description->keys);
    g_autoptr(json_t) changes = NULL;
    if (!description_call_hook(description, "refine", question, &changes, err))
        return false;
    const char *key;
    json_t *value;
    json_object_foreach(changes, key, value) {
        if (json_is_null(value))
            json_object_del(description->keys, key);
        else
            json_object_set(description->keys, key, value);
    }
    return true;
}

static bool set_list(struct classad *ad, const char *key, const json_t *list, struct error *err)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!json_is_string(json_array_get(list, i)))
            return error_set(err, "%.200s: item %zu is not a text", key, i + 1);
        g_ptr_array_add(items, (char *)json_string_value(json_array_get(list, i)));
    }
    /* That one is sent as the task's files, and may be of any length. */
    ad_set_strings(ad, key, (char **)items->pdata, text_same(key, "pfnList") ? 0 : items->len);
    return true;
}

static bool set_parameter(struct classad *ad, const char *key, json_t *value, struct error *err)
{
    const struct task_key *known = task_key_named(key);
    if (!*key)
        return error_set(err, "a key has no name");
    if (known && !g_str_equal(known->name, key))
        return error_set(err, "%.200s: no such key; did you mean %s?", key, known->name);
    if (json_is_string(value) && known && known->type == KEY_TEXTS) {
        g_autoptr(json_t) one = json_pack("[O]", value);
        return set_list(ad, key, one, err);
    }
    if (json_is_array(value))
        return set_list(ad, key, value, err);
    if (json_is_string(value))
        classad_set_string(ad, key, json_string_value(value));
    else if (json_is_integer(value))
        classad_set_integer(ad, key, json_integer_value(value));
    else if (json_is_real(value))
        classad_set_real(ad, key, json_real_value(value));
    else if (json_is_boolean(value))
        classad_set_boolean(ad, key, json_is_true(value));
    else if (!json_is_null(value))
        classad_set_value(ad, key, CLASSAD_ERROR_VALUE);
    return true;
}

static void make_absolute(json_t *keys, const char *key)
{
    const char *path = json_string_value(json_object_get(keys, key));
    g_autofree char *absolute = path && *path ? g_canonicalize_filename(path, NULL) : NULL;
    if (absolute)
        json_object_set_new(keys, key, json_text(absolute));
}

static void fill_in_paths(struct description *description)
{
    const char *name = text_of(description, "taskName");
    if (name && !json_object_get(description->keys, "outputDirectory"))
        json_object_set_new(description->keys, "outputDirectory", json_sprintf("%s.out", name));
    make_absolute(description->keys, "outputDirectory");
    make_absolute(description->keys, "mergeTransPath");
}

static bool is_placeholder(const struct task_spec *spec, const char *name, bool of_merge)
{
    static const char *const of_all[] = {"SN", "CORES", NULL};
    static const char *const of_input[] = {"IN",         "MAXEVENTS", "SKIPEVENTS",
                                           "FIRSTEVENT", "RNDMSEED",  NULL};
    if (g_strv_contains(of_all, name))
        return true;
    if (of_merge) {
        const char *number = text_after(name + (g_str_has_prefix(name, "TRN_") ? 4 : 0), "OUTPUT");
        return number && g_ascii_string_to_unsigned(
                             number, 10, 0, MAX(g_strv_length(spec->outputs), 1) - 1, NULL, NULL);
    }
    for (int i = 0; i < spec->secondary_count; i++)
        if (g_str_equal(spec->secondaries[i].placeholder, name))
            return true;
    return !spec->range_events && g_strv_contains(of_input, name);
}

/* From a shell's quoting to that of a job's Arguments. The caller frees it; NULL on failure. */
static char *arguments_of(const struct description *description, const char *key, struct error *err)
{
    const char *line = text_of(description, key);
    for (const char *at = line; (at = strstr(at, "${")); at++) {
        g_autofree char *name = g_strndup(at + 2, strcspn(at + 2, "/}"));
        if (!is_placeholder(description->spec, name, g_str_has_prefix(key, "merge"))) {
            error_set(err, "%s: ${%.100s} is not a placeholder that it can have", key, name);
            return NULL;
        }
    }
    g_auto(GStrv) words = NULL;
    g_autoptr(GError) fault = NULL;
    if (g_shell_parse_argv(line, NULL, &words, &fault))
        return classad_words_join(words);
    error_set(err, "%s: %s", key, fault->message);
    return NULL;
}

static bool check_merge(struct description *description, struct error *err)
{
    const char *program = description->spec->merge_executable;
    if (program && !description->request.is_simulated && access(program, X_OK) != 0)
        return error_errno(err, "mergeTransPath: cannot run %s", program);
    if (!description->spec->merge_arguments)
        return true;
    g_autofree char *arguments = arguments_of(description, "mergeJobParameters", err);
    if (arguments)
        classad_set_string(description->parameters, "mergeJobParameters", arguments);
    return arguments != NULL;
}

static bool check_one_input(const struct description *description, struct error *err)
{
    static const char *const sources[] = {"inputDataset", "inputList", "inputGlob", "pfnList",
                                          "parentTask"};
    const char *first = description->spec->has_no_input ? "noInput" : NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        if (!classad_get(description->parameters, sources[i]))
            continue;
        if (first)
            return error_set(err, "%s: a task has one main input, and this has %s", sources[i],
                             first);
        first = sources[i];
    }
    if (first || !description->spec->most_events)
        return first ||
               error_set(err, "the task needs inputDataset, inputList, inputGlob, pfnList, "
                              "parentTask or nEvents");
    classad_set_boolean(description->parameters, "noInput", true);
    return true;
}

static bool make_spec(struct description *description, struct error *err)
{
    task_spec_destroy(description->spec);
    description->spec = task_spec_create(description->parameters, err);
    return description->spec != NULL;
}

static bool make_parameters(struct reading *reading, struct error *err)
{
    struct description *description = reading->description;
    if (!refine(description, err) || !jedi_flatten(description->keys, err))
        return false;
    reading->commands = json_incref(json_object_get(description->keys, COMMANDS_KEY));
    json_object_del(description->keys, COMMANDS_KEY);
    const char *directory = text_of(description, "outputDirectory");
    if (directory && *directory == '~')
        return error_set(err, "outputDirectory: only a shell knows what ~ is: write the path out");
    fill_in_paths(description);
    const char *key;
    json_t *value;
    json_object_foreach(description->keys, key, value)
        if (!set_parameter(description->parameters, key, value, err))
            return false;
    const char *user = text_of(description, "userName");
    if (user && !description->request.is_simulated &&
        !g_str_equal(user, description->request.owner))
        return error_set(err, "userName: you are %s", description->request.owner);
    return make_spec(description, err) && check_one_input(description, err) &&
           make_spec(description, err) && check_merge(description, err);
}

/* From keys to the job */

static bool assign(const struct reading *reading, const char *command, const char *key,
                   const char *text, struct error *err)
{
    g_autoptr(GString) plain = g_string_new(text);
    g_string_replace(plain, "$", "$(DOLLAR)", 0);
    return macros_assign(reading->macros, command, plain->str, origin_of(reading->description, key),
                         err);
}

static bool assign_commands(const struct reading *reading, struct error *err)
{
    const char *command;
    json_t *value;
    if (reading->commands && !json_is_object(reading->commands))
        return error_set(err, COMMANDS_KEY ": it must be an object of submit commands");
    json_object_foreach(reading->commands, command, value) {
        g_autofree char *text = json_is_string(value) ? g_strdup(json_string_value(value))
                                                      : json_dumps(value, JSON_ENCODE_ANY);
        g_autofree char *name =
            *command == '+' ? g_strconcat("MY.", command + 1, NULL) : g_strdup(command);
        if (!text_is_name(name))
            return error_set(err, COMMANDS_KEY ": \"%.200s\" cannot be a submit command", command);
        g_autofree char *key = g_strconcat(COMMANDS_KEY ".", command, NULL);
        if (!macros_assign(reading->macros, name, text, origin_of(reading->description, key), err))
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
    if (!gather_commands(reading->description, macros, err) || !make_parameters(reading, err) ||
        !assign_commands(reading, err) || !assign_keys(reading, err))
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
    if (!text_of(description, "jobParameters"))
        return true;
    g_autofree char *arguments = arguments_of(description, "jobParameters", err);
    if (arguments)
        classad_set_string(job, "Arguments", arguments);
    classad_remove(job, "Args");
    return arguments != NULL;
}

static bool has_queue_statement(const char *text)
{
    OWNED(lines) *lines = lines_from_text(text, "");
    for (const char *line; (line = lines_next(lines));)
        if (text_after_word(line, "queue"))
            return true;
    return false;
}

static bool make_job(struct reading *reading, const char *text, struct error *err)
{
    const struct description_request *wanted = &reading->description->request;
    g_autoptr(GPtrArray) first = g_ptr_array_new();
    g_ptr_array_add(first, (char *)"should_transfer_files = NO");
    g_ptr_array_add(first, (char *)"Process = ${SN}");
    g_ptr_array_add(first, (char *)"ProcId = ${SN}");
    struct submit_request request = {
        .path = reading->is_json ? "/dev/null" : wanted->path,
        .prepended = first,
        .queue = reading->is_json || !has_queue_statement(text) ? "" : NULL,
        .settings = wanted->settings,
        .context = wanted->context,
        .owner = wanted->owner,
        .now_s = time(NULL),
        .dry_run = wanted->is_dry_run || wanted->is_simulated,
    };
    struct submit_sink sink = {number_cluster, keep_job, reading, see_macros};
    return submit_file(&request, &sink, err) && finish_job(reading, err);
}

struct description *description_read(const struct description_request *request, struct error *err)
{
    OWNED(description) *description = g_new(struct description, 1);
    *description =
        (struct description){*request, json_object(), classad_create(request->context),
                             .lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    g_autofree char *contents = NULL;
    g_autoptr(GError) failure = NULL;
    size_t length = 0;
    if (!g_file_get_contents(request->path, &contents, &length, &failure)) {
        error_set(err, "%s", failure->message);
        return NULL;
    }
    size_t mark = g_str_has_prefix(contents, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    const char *text = contents + mark;
    struct reading reading = {description, .is_json = *text_skip_blanks(text) == '{' ||
                                                      g_str_has_suffix(request->path, ".json")};
    bool is_read =
        (strlen(contents) == length || error_set(err, "it holds a NUL: save it as UTF-8")) &&
        (!reading.is_json || read_json(description, text, length - mark, err)) &&
        make_job(&reading, text, err);
    json_decref(reading.commands);
    g_free(reading.requirements);
    return is_read || description_blame(description, err) ? g_steal_pointer(&description) : NULL;
}

void description_destroy(struct description *description)
{
    if (!description)
        return;
    json_decref(description->keys);
    classad_release(description->parameters);
    classad_release(description->job);
    task_spec_destroy(description->spec);
    g_hash_table_unref(description->lines);
    g_free(description);
}
