/* knobs_cron.c: the programs that the startd runs for attributes of its machine. */
#include <math.h>

#include "classad/words.h"
#include "common/config/knobs.h"
#include "common/config/text.h"
#include "common/instant.h"

#define DEFAULT_TIME_LIMIT_MS (INT64_C(300) * MS_PER_S)
#define NOT_SET (-1)

/* Seconds, or a number with a unit. */
static bool parse_duration(const struct knob_value *value, void *field, struct error *err)
{
    static const char units[] = "smh";
    static const double unit_s[] = {1, 60, 3600};
    char *rest = NULL;
    double number = g_ascii_strtod(value->text, &rest);
    const char *letter = text_skip_blanks(rest);
    const char *unit = *letter && !letter[1] ? strchr(units, g_ascii_tolower(*letter)) : NULL;
    if (!unit || !g_ascii_isdigit(*value->text))
        return knob_seconds.parse(value, field, err);
    *(int64_t *)field = llround(MIN(number, INT32_MAX) * unit_s[unit - units] * MS_PER_S);
    return true;
}

const struct knob_type knob_duration = {.name = "duration", .parse = parse_duration};

/* As in a submit file, double quotes choose the new style, and within them "" stands for one. */
static bool parse_words(const char *text, char **(*split)(const char *, struct classad_error *),
                        char **(*split_old)(const char *, struct classad_error *), char ***words,
                        struct error *err)
{
    struct classad_error fault;
    g_autoptr(GString) inside = g_string_new(text + 1);
    if (*text != '"') {
        *words = split_old(text, &fault);
    } else if (g_str_has_suffix(inside->str, "\"")) {
        g_string_truncate(inside, inside->len - 1);
        g_string_replace(inside, "\"\"", "\"", 0);
        *words = split(inside->str, &fault);
    } else {
        return error_set(err, "the double quote at the start needs another at the end");
    }
    return *words || error_set(err, "%s", fault.cause);
}

static char **split_at_blanks(const char *text, UNUSED struct classad_error *err)
{
    return classad_words_split_old(text);
}

static bool parse_arguments(const struct knob_value *value, void *field, struct error *err)
{
    return parse_words(value->text, classad_words_split, split_at_blanks, field, err);
}

static void clear_words(void *field)
{
    g_clear_pointer((char ***)field, g_strfreev);
}

const struct knob_type knob_arguments = {"words", parse_arguments, .clear = clear_words};

static bool parse_environment(const struct knob_value *value, void *field, struct error *err)
{
    return parse_words(value->text, classad_environment_split, classad_environment_split_old, field,
                       err);
}

static const struct knob_type knob_environment = {.name = "words", .parse = parse_environment};

static bool parse_prefix(const struct knob_value *value, void *field, struct error *err)
{
    if (!text_is_name(value->text) || g_ascii_isdigit(*value->text) || strchr(value->text, '.'))
        return error_set(err, "\"%.80s\" cannot begin an attribute's name", value->text);
    return knob_text.parse(value, field, err);
}

static const struct knob_type knob_prefix = {.name = "text", .parse = parse_prefix};

static bool parse_slots(const struct knob_value *value, void *field, struct error *err)
{
    GArray *slots = *(GArray **)field = g_array_new(false, false, sizeof(int64_t));
    g_auto(GStrv) items = text_split_list(value->text);
    for (char **item = items; *item; item++) {
        int64_t id = 0;
        if (!g_ascii_string_to_signed(*item, 10, 1, INT32_MAX, &id, NULL))
            return error_set(err, "\"%.80s\" is not the number of a slot", *item);
        g_array_append_val(slots, id);
    }
    return true;
}

static const struct knob_type knob_slots = {.name = "list", .parse = parse_slots};

static void clear_job(void *element)
{
    struct cron_job_settings *job = element;
    g_free(job->name);
    g_free(job->executable);
    g_strfreev(job->arguments);
    g_strfreev(job->environment);
    g_free(job->directory);
    g_free(job->prefix);
    g_clear_pointer(&job->slots, g_array_unref);
}

static void init_jobs(UNUSED const struct knob_reader *reader, void *field)
{
    GArray **jobs = field;
    *jobs = g_array_new(false, false, sizeof(struct cron_job_settings));
    g_array_set_clear_func(*jobs, clear_job);
}

static void clear_jobs(void *field)
{
    g_clear_pointer((GArray **)field, g_array_unref);
}

static bool read_job(const struct knob_reader *reader, struct cron_job_settings *job,
                     struct error *err)
{
    if (!text_is_name(job->name))
        return error_set(err, "\"%.80s\" cannot be part of a knob's name", job->name);
    if (!knobs_read(reader, KNOB_CRON_JOB, job->name, job, err))
        return false;
    if (!job->executable)
        return error_set(err, "%s needs STARTD_CRON_%s_EXECUTABLE", job->name, job->name);
    if (job->mode == CRON_PERIODIC && job->period_ms == 0)
        return error_set(err, "%s is periodic, and needs a STARTD_CRON_%s_PERIOD above 0",
                         job->name, job->name);
    if (job->time_limit_ms == NOT_SET)
        job->time_limit_ms = job->mode == CRON_WAIT_FOR_EXIT ? 0 : DEFAULT_TIME_LIMIT_MS;
    if (!job->arguments)
        job->arguments = g_new0(char *, 1);
    if (!job->environment)
        job->environment = g_new0(char *, 1);
    return true;
}

/* Files add to the list without knowing of each other, so a name may come twice. */
static bool parse_jobs(const struct knob_value *value, void *field, struct error *err)
{
    GArray *jobs = *(GArray **)field;
    g_auto(GStrv) names = text_split_list(value->text);
    g_autoptr(GHashTable) seen = text_table_create(NULL, NULL);
    for (char **name = names; *name; name++) {
        if (!g_hash_table_add(seen, *name))
            continue;
        struct cron_job_settings job = {g_strdup(*name), .time_limit_ms = NOT_SET};
        bool ok = read_job(value->reader, &job, err);
        g_array_append_val(jobs, job);
        if (!ok)
            return false;
    }
    return true;
}

static const struct knob_type knob_jobs = {"list", parse_jobs, init_jobs, clear_jobs};

#define JOB(field)                                                                                 \
    .section = SETTINGS_STARTD, .scope = KNOB_CRON_JOB, FIELD_OF(cron_job_settings, field)

const struct knob cron_knobs[] = {
    {.name = "STARTD_CRON_JOBLIST",
     .section = SETTINGS_STARTD,
     FIELD_OF(settings, startd.cron_jobs),
     .type = &knob_jobs,
     .help = "The names of the programs whose output the slots advertise."},
    {.name = "STARTD_CRON_<name>_EXECUTABLE",
     JOB(executable),
     .type = &knob_path,
     .help = "The program."},
    {.name = "STARTD_CRON_<name>_ARGS",
     JOB(arguments),
     .type = &knob_arguments,
     .help = "Its arguments, written as in a submit file."},
    {.name = "STARTD_CRON_<name>_ENV",
     JOB(environment),
     .type = &knob_environment,
     .help = "Variables that it gets besides the startd's, written as in a submit file."},
    {.name = "STARTD_CRON_<name>_CWD",
     JOB(directory),
     .type = &knob_path,
     .help = "Where it runs. Unset, where the startd does."},
    {.name = "STARTD_CRON_<name>_MODE",
     JOB(mode),
     CHOICES("Periodic", "WaitForExit", "OneShot", "OnDemand"),
     .fallback = "Periodic",
     .help = "When it runs."},
    {.name = "STARTD_CRON_<name>_PERIOD",
     JOB(period_ms),
     .type = &knob_duration,
     .help = "The time from start to start, or with WaitForExit from end to start: seconds, or a "
             "number with `s`, `m` or `h`."},
    {.name = "STARTD_CRON_<name>_TIME_LIMIT",
     JOB(time_limit_ms),
     .type = &knob_duration,
     .help = "How long it may run, by default 5m; 0 for ever. With WaitForExit, how long it may "
             "take over each ad, by default for ever."},
    {.name = "STARTD_CRON_<name>_KILL",
     JOB(kill),
     .type = &knob_boolean,
     .fallback = "false",
     .help = "Whether a periodic run is killed when the next is due, or delays it."},
    {.name = "STARTD_CRON_<name>_RECONFIG_RERUN",
     JOB(reconfig_rerun),
     .type = &knob_boolean,
     .fallback = "false",
     .help = "Whether a OneShot or OnDemand program runs at every `croft reconfig`."},
    {.name = "STARTD_CRON_<name>_PREFIX",
     JOB(prefix),
     .type = &knob_prefix,
     .help = "Put before the name of each attribute that it prints."},
    {.name = "STARTD_CRON_<name>_SLOTS",
     JOB(slots),
     .type = &knob_slots,
     .help = "The numbers of the slots that advertise them. Unset, all do."},
    {.more = submit_knobs},
};
