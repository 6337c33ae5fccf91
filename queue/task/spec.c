#include "queue/task/spec.h"

#include <math.h>

#include "classad/eval.h"
#include "common/config/text.h"
#include "common/data_file.h"
#include "common/spelling.h"

enum {
    NAME_LIMIT_BYTES = 100,
    DIRECTORY_LIMIT_BYTES = 300, /* so that outputs' paths can be names in the catalogue */
    FILE_ATTEMPTS = 3,
    RANGE_ATTEMPTS = 10,
    RANGES_PER_SLICE = 100,
};

#define MANY 1e15
#define FIELD(field) .has_field = true, .offset = offsetof(struct task_spec, field)

const struct task_key task_keys[] = {
    {"taskName", KEY_TEXT, FIELD(name)},
    {"vo", KEY_TEXT, FIELD(experiment)},
    {"prodSourceLabel", .type = KEY_TEXT},
    {"userName", .type = KEY_TEXT},
    {"workingGroup", .type = KEY_TEXT},
    {"taskPriority", KEY_INTEGER, .least = -1e9, .most = 1e9},
    {"paused", KEY_BOOLEAN, FIELD(starts_paused)},
    {"transPath", .type = KEY_TEXT},
    {"jobParameters", .type = KEY_TEXT},

    {"inputDataset", KEY_TEXT, FIELD(dataset)},
    {"inputList", .type = KEY_TEXT},
    {"inputGlob", .type = KEY_TEXT},
    {"pfnList", .type = KEY_TEXTS},
    {"parentTask", KEY_TEXT, FIELD(parent)},
    {"parentOutput", KEY_INTEGER, FIELD(parent_stream), .most = STREAM_LIMIT - 1},
    {"noWaitParent", KEY_BOOLEAN, FIELD(follows_parent)},
    {"noInput", KEY_BOOLEAN, FIELD(has_no_input)},
    {"inputPrefix", KEY_TEXT, FIELD(input_prefix)},
    {"nFiles", KEY_INTEGER, FIELD(most_files), .least = 1, .most = MANY},
    {"nEvents", KEY_INTEGER, FIELD(most_events), .least = 1, .most = MANY},
    {"nEventsPerFile", KEY_INTEGER, FIELD(events_per_file), .least = 1, .most = 1e12},
    {"secondaries", KEY_TEXTS, FIELD(secondary_texts)},

    {"splitByEvent", KEY_BOOLEAN, FIELD(by_event)},
    {"respectLB", KEY_BOOLEAN, FIELD(respects_blocks)},
    {"nEventsPerJob", KEY_INTEGER, FIELD(events_per_job), .least = 1, .most = MANY},
    {"nFilesPerJob", KEY_INTEGER, FIELD(files_per_job), .least = 1, .most = DATA_FILE_LIMIT},
    {"nGBPerJob", KEY_REAL, FIELD(input_gb_per_job), .least = 1e-9, .most = 1e6},
    {"tgtMaxOutputForNG", KEY_REAL, FIELD(output_gb_per_job), 1e-9, 1e6, .otherwise = 10},
    {"nMaxFilesPerJob", KEY_INTEGER, FIELD(most_files_per_job), 1, DATA_FILE_LIMIT, 200},
    {"jobDuration", KEY_REAL, FIELD(job_s), 0.001, 1e8, .otherwise = 4 * 3600},

    {"coreCount", KEY_INTEGER, .least = 1, .most = 1e6},
    {"ramCount", KEY_INTEGER, .least = 1, .most = 1e9},
    {"baseRamCount", KEY_INTEGER, .most = 1e9},
    {"ramUnit", KEY_TEXT, FIELD(memory_unit)},
    {"cpuTime", KEY_REAL, FIELD(event_s), .most = 1e8},
    {"baseWalltime", KEY_REAL, FIELD(base_s), .most = 1e8},
    {"outDiskCount", KEY_REAL, FIELD(event_output_kb), .most = 1e12},
    {"workDiskCount", KEY_INTEGER, FIELD(scratch_mb), .most = 1e9},

    {"skipScout", KEY_BOOLEAN, FIELD(skips_scouts)},
    {"nScouts", KEY_INTEGER, FIELD(scouts), 1, 1000, .otherwise = 10},
    {"scoutSuccessRate", KEY_INTEGER, FIELD(scout_tenths), .most = 10},
    {"maxAttempt", KEY_INTEGER, FIELD(attempts), .least = 1, .most = 1000},

    {"outputs", KEY_TEXTS, FIELD(outputs)},
    {"logs", KEY_TEXTS, FIELD(logs)},
    {"outputDirectory", KEY_TEXT, FIELD(directory)},
    {"outputDataset", KEY_TEXT, FIELD(output_dataset)},
    {"mergeOutput", KEY_BOOLEAN, FIELD(merges)},
    {"mergeTransPath", KEY_TEXT, FIELD(merge_executable)},
    {"mergeJobParameters", KEY_TEXT, FIELD(merge_arguments)},
    {"nFilesPerMergeJob", KEY_INTEGER, FIELD(pieces_per_merge), 1, DATA_FILE_LIMIT, 50},
    {"nEventsPerMergeJob", KEY_INTEGER, FIELD(events_per_merge), .least = 1, .most = MANY},
    {"nGBPerMergeJob", KEY_REAL, FIELD(gb_per_merge), 1e-9, 1e6, .otherwise = 5},

    {"nEventsPerWorker", KEY_INTEGER, FIELD(range_events), .least = 1, .most = 1e12},
    {"nJumboJobs", KEY_INTEGER, FIELD(jumbo_jobs), .most = 1e5},
    {"jumboCoreCount", KEY_INTEGER, FIELD(jumbo_cores), .least = 1, .most = 1e6},
    {"leadTime", KEY_REAL, FIELD(lead_s), .most = 1e6, .otherwise = 300},
    {0},
};

const struct task_key *task_key_named(const char *name)
{
    g_autoptr(GString) plain = g_string_new(name);
    g_string_replace(plain, "_", "", 0);
    for (const struct task_key *key = task_keys; key->name; key++)
        if (text_same(key->name, plain->str))
            return key;
    return NULL;
}

static bool check_names(const struct classad *parameters, struct error *err)
{
    g_autoptr(GArray) attributes = classad_sorted(parameters);
    for (guint i = 0; i < attributes->len; i++) {
        const char *name = g_array_index(attributes, struct classad_attribute, i).name->text;
        const struct task_key *known = task_key_named(name);
        if (known && text_same(known->name, name))
            continue;
        struct spelling spelling = {.typed = name};
        for (const struct task_key *key = task_keys; key->name; key++)
            spelling_offer(&spelling, key->name);
        return spelling.nearest
                   ? error_set(err, "%.200s: no such key; did you mean %s?", name, spelling.nearest)
                   : error_set(err, "%.200s: no such key", name);
    }
    return true;
}

static bool check_value(const struct task_key *key, struct classad_value value, struct error *err)
{
    double number = classad_number_or(value, NAN);
    if (key->type == KEY_TEXT && (value.type != CLASSAD_STRING || value.string->length == 0))
        return error_set(err, "%s: it must be a text that is not empty", key->name);
    if (key->type == KEY_TEXTS && value.type != CLASSAD_LIST)
        return error_set(err, "%s: it must be a list of texts", key->name);
    if (key->type == KEY_BOOLEAN && value.type != CLASSAD_BOOLEAN)
        return error_set(err, "%s: it must be true or false", key->name);
    if (key->type != KEY_INTEGER && key->type != KEY_REAL)
        return true;
    bool is_sound = value.type != CLASSAD_BOOLEAN && number >= key->least && number <= key->most &&
                    (key->type == KEY_REAL || number == floor(number));
    return is_sound ||
           error_set(err, "%s: it must be a %s from %.15g to %.15g", key->name,
                     key->type == KEY_REAL ? "number" : "whole number", key->least, key->most);
}

static bool read_key(const struct task_key *key, const struct classad *parameters,
                     struct task_spec *spec, struct error *err)
{
    const struct classad_expr *expr = classad_get(parameters, key->name);
    struct classad_value value = classad_eval(expr, (struct classad_env){0});
    if (expr && !check_value(key, value, err))
        return false;
    if (!key->has_field)
        return true;
    void *field = (char *)spec + key->offset;
    if (key->type == KEY_TEXT)
        *(char **)field = expr ? g_strdup(value.string->text) : NULL;
    else if (key->type == KEY_TEXTS)
        *(char ***)field = ad_strings(parameters, key->name);
    else if (key->type == KEY_INTEGER)
        *(int64_t *)field = (int64_t)classad_number_or(value, key->otherwise);
    else if (key->type == KEY_REAL)
        *(double *)field = classad_number_or(value, key->otherwise);
    else
        *(bool *)field = classad_is_true(value);
    return true;
}

static bool check_identity(const struct task_spec *spec, struct error *err)
{
    static const char allowed[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-+";
    if (!spec->name)
        return error_set(err, "taskName: it is needed");
    size_t length = strlen(spec->name);
    if (length > NAME_LIMIT_BYTES || strspn(spec->name, allowed) < length ||
        !g_ascii_isalnum(*spec->name) || strspn(spec->name, G_CSET_DIGITS) == length)
        return error_set(err,
                         "taskName: it must be up to %d letters, digits and ._-+, begin with a "
                         "letter or digit, and not be a number",
                         NAME_LIMIT_BYTES);
    static const char *const units[] = {"MBPerCore", "MBPerCoreFixed", NULL};
    return !spec->memory_unit || text_is_among(spec->memory_unit, units) ||
           error_set(err, "ramUnit: it must be MBPerCore or MBPerCoreFixed");
}

/* "PILEUP mc.minbias ratio=2", "PILEUP mc.minbias nFilesPerJob=3" or "CONDITIONS db.2024". */
static bool read_secondary(const char *text, struct secondary *secondary, struct error *err)
{
    g_auto(GStrv) words = text_split(text, BLANKS);
    guint count = g_strv_length(words);
    const char *ratio = count == 3 ? text_after(words[2], "ratio=") : NULL;
    const char *files = count == 3 ? text_after(words[2], "nFilesPerJob=") : NULL;
    char *end = NULL;
    if (ratio)
        secondary->ratio = g_ascii_strtod(ratio, &end);
    bool has_share = ratio ? !*end && secondary->ratio > 0 && secondary->ratio <= DATA_FILE_LIMIT
                           : files && g_ascii_string_to_signed(files, 10, 1, DATA_FILE_LIMIT,
                                                               &secondary->files_per_job, NULL);
    if ((count != 2 && !has_share) ||
        strspn(words[0], G_CSET_A_2_Z G_CSET_DIGITS "_") < strlen(words[0]))
        return error_set(
            err,
            "secondaries: \"%.200s\" must be a PLACEHOLDER in capitals, a dataset, and "
            "perhaps ratio=R or nFilesPerJob=N",
            text);
    static const char *const taken[] = {"IN",         "SN",       "MAXEVENTS", "SKIPEVENTS",
                                        "FIRSTEVENT", "RNDMSEED", "CORES",     NULL};
    secondary->placeholder = g_strdup(words[0]);
    secondary->dataset = g_strdup(words[1]);
    return !text_is_among(words[0], taken) ||
           error_set(err, "secondaries: ${%s} stands for something else", words[0]);
}

static bool check_input(struct task_spec *spec, struct error *err)
{
    if (spec->has_no_input && !spec->most_events)
        return error_set(err, "nEvents: a task without input files needs it");
    if ((spec->dataset != NULL) + (spec->parent != NULL) + spec->has_no_input > 1)
        return error_set(err, "%s: a task has one main input",
                         spec->parent ? "parentTask" : "inputDataset");
    if (spec->follows_parent && (!spec->parent || spec->respects_blocks))
        return error_set(err, "noWaitParent: it needs parentTask, and cannot go with respectLB");
    g_assert(spec->secondary_texts);
    guint count = g_strv_length(spec->secondary_texts);
    if (count > SECONDARY_LIMIT)
        return error_set(err, "secondaries: there may be at most %d", SECONDARY_LIMIT);
    for (guint i = 0; i < count; i++) {
        struct secondary *secondary = &spec->secondaries[spec->secondary_count++];
        if (!read_secondary(spec->secondary_texts[i], secondary, err))
            return false;
        if (secondary->ratio > 0 && (spec->has_no_input || spec->range_events))
            return error_set(err, "secondaries: a ratio needs jobs that are made for input files");
    }
    spec->by_event |= spec->has_no_input || spec->events_per_job || spec->range_events;
    return !(spec->by_event && spec->files_per_job) ||
           error_set(err, "nFilesPerJob: this task is split by event");
}

static bool check_patterns(const char *key, char **patterns, struct error *err)
{
    if (g_strv_length(patterns) > STREAM_LIMIT)
        return error_set(err, "%s: there may be at most %d", key, STREAM_LIMIT);
    for (; *patterns; patterns++) {
        if (g_strv_contains((const char *const *)patterns + 1, *patterns))
            return error_set(err, "%s: \"%.200s\" is there twice", key, *patterns);
        if (!**patterns || **patterns == '/' || g_str_has_suffix(*patterns, "/") ||
            strstr(*patterns, "../") || strlen(*patterns) > NAME_LIMIT_BYTES)
            return error_set(err,
                             "%s: \"%.200s\" must name files below the job's own directory, in at "
                             "most %d bytes",
                             key, *patterns, NAME_LIMIT_BYTES);
    }
    return true;
}

static bool check_output(const struct task_spec *spec, struct error *err)
{
    if (!spec->directory || *spec->directory != '/' ||
        strlen(spec->directory) > DIRECTORY_LIMIT_BYTES)
        return error_set(err, "outputDirectory: it must be an absolute path of at most %d bytes",
                         DIRECTORY_LIMIT_BYTES);
    if (spec->output_dataset && strlen(spec->output_dataset) > DATA_NAME_LIMIT_BYTES)
        return error_set(err, "outputDataset: it is longer than %d bytes", DATA_NAME_LIMIT_BYTES);
    if (spec->merges && !*spec->outputs && !spec->range_events)
        return error_set(err, "mergeOutput: the task has no outputs");
    if (spec->merge_executable && !spec->merges && !spec->range_events)
        return error_set(err, "mergeSpec: it needs mergeOutput");
    if (spec->merge_arguments && !spec->merge_executable)
        return error_set(err, "mergeSpec: it needs a transPath");
    return check_patterns("outputs", spec->outputs, err) && check_patterns("logs", spec->logs, err);
}

static bool check_ranges(struct task_spec *spec, struct error *err)
{
    if (!spec->attempts)
        spec->attempts = spec->range_events ? RANGE_ATTEMPTS : FILE_ATTEMPTS;
    if (!spec->range_events)
        return !spec->jumbo_jobs || error_set(err, "nJumboJobs: it needs nEventsPerWorker");
    if (spec->jumbo_jobs && !spec->jumbo_cores)
        return error_set(err, "jumboCoreCount: jumbo jobs need it");
    if (spec->respects_blocks)
        return error_set(err, "respectLB: it cannot go with nEventsPerWorker");
    if (g_strv_length(spec->outputs) > 1)
        return error_set(err, "outputs: a range has one output, so give only its merged name");
    spec->merges = true;
    if (!spec->events_per_job)
        spec->events_per_job =
            spec->events_per_merge ? spec->events_per_merge : RANGES_PER_SLICE * spec->range_events;
    const char *size_key = spec->events_per_merge ? "nEventsPerMergeJob" : "nEventsPerJob";
    if (!spec->events_per_merge)
        spec->events_per_merge = spec->events_per_job;
    return spec->events_per_merge / spec->range_events <= RANGES_PER_MERGE_LIMIT ||
           error_set(err, "%s: one merge would take more than %d ranges", size_key,
                     RANGES_PER_MERGE_LIMIT);
}

struct task_spec *task_spec_create(const struct classad *parameters, struct error *err)
{
    OWNED(task_spec) *spec = g_new0(struct task_spec, 1);
    bool is_sound = check_names(parameters, err);
    for (const struct task_key *key = task_keys; is_sound && key->name; key++)
        is_sound = read_key(key, parameters, spec, err);
    is_sound = is_sound && check_identity(spec, err) && check_input(spec, err) &&
               check_output(spec, err) && check_ranges(spec, err);
    return is_sound ? g_steal_pointer(&spec) : NULL;
}

void task_spec_destroy(struct task_spec *spec)
{
    if (!spec)
        return;
    for (const struct task_key *key = task_keys; key->name; key++) {
        void *field = (char *)spec + key->offset;
        if (key->has_field && key->type == KEY_TEXT)
            g_free(*(char **)field);
        if (key->has_field && key->type == KEY_TEXTS)
            g_strfreev(*(char ***)field);
    }
    for (int i = 0; i < spec->secondary_count; i++) {
        g_free(spec->secondaries[i].placeholder);
        g_free(spec->secondaries[i].dataset);
    }
    g_free(spec);
}
