/* knobs_tasks.c: how tasks make their jobs, and the site's hooks for them. */
#include "common/config/knobs.h"
#include "common/config/text.h"

static void init_hooks(UNUSED const struct knob_reader *reader, void *field)
{
    GArray **programs = field;
    *programs = g_array_new(false, false, sizeof(struct named_text));
    g_array_set_clear_func(*programs, named_text_clear);
}

static void clear_hooks(void *field)
{
    g_clear_pointer((GArray **)field, g_array_unref);
}

static bool is_hook_point(const char *member)
{
    static const char *const points[] = {"REFINE", "LIST", "MODIFY", "REGISTER", "FREEZE", NULL};
    g_autofree char *point = g_strndup(member, strcspn(member, "_"));
    return text_is_among(point, points);
}

static bool parse_hook(const struct knob_value *value, void *field, struct error *err)
{
    if (!is_hook_point(value->member))
        return error_set(err, "the hooks are REFINE, LIST, MODIFY, REGISTER and FREEZE");
    if (!g_path_is_absolute(value->text))
        return error_set(err, "\"%.80s\" is not an absolute path", value->text);
    struct named_text program = named_text_of(value);
    g_array_append_val(*(GArray **)field, program);
    return true;
}

static const struct knob_type knob_hook = {"path", parse_hook, init_hooks, clear_hooks};

#define TASKS(field) .section = SETTINGS_NEGOTIATOR, FIELD_OF(settings, negotiator.tasks.field)
#define GROUP(field)                                                                               \
    .section = SETTINGS_NEGOTIATOR, .scope = KNOB_GROUP, FIELD_OF(group_settings, throttle.field)
#define HOOKS(field) .section = SETTINGS_HOST, FIELD_OF(settings, host.hooks.field)

const struct knob task_knobs[] = {
    {.name = "MAX_TASKS_PER_OWNER",
     TASKS(max_per_owner),
     .type = &knob_integer,
     .default_text = "1000",
     .help = "How many tasks one user may have, counting those that have ended and are not "
             "forgotten."},
    {.name = "TASK_MAX_WAITING_JOBS",
     TASKS(throttle.waiting),
     .type = &knob_integer,
     .default_text = "200",
     .least = 1,
     .most = 100000,
     .help = "The most jobs that the tasks of one group keep waiting for room."},
    {.name = "TASK_MAX_JOBS",
     TASKS(throttle.all),
     .type = &knob_integer,
     .default_text = "1000000",
     .help = "The most jobs that the tasks of one group have waiting and running. Retries, merges "
             "and closing jobs count, but are made regardless."},
    {.name = "GROUP_TASK_MAX_WAITING_JOBS_<group>",
     GROUP(waiting),
     .type = &knob_integer,
     .fallback = "$(TASK_MAX_WAITING_JOBS)",
     .least = 1,
     .most = 100000,
     .help = "TASK_MAX_WAITING_JOBS for one group."},
    {.name = "GROUP_TASK_MAX_JOBS_<group>",
     GROUP(all),
     .type = &knob_integer,
     .fallback = "$(TASK_MAX_JOBS)",
     .help = "TASK_MAX_JOBS for one group."},
    {.name = "TASK_RETRY_PATIENCE",
     TASKS(retry_patience_ms),
     .type = &knob_seconds,
     .default_text = "1800",
     .help = "For how long a retry keeps off the machine where its input failed, if another could "
             "take it."},
    {.name = "TASK_HOOK_<name>",
     HOOKS(programs),
     .type = &knob_hook,
     .scope = KNOB_EVERY,
     .help = "The site's program for REFINE, LIST, MODIFY, REGISTER or FREEZE; with `_` and a "
             "task's `vo` after that, the program for one experiment."},
    {.name = "TASK_HOOKS_TIME_LIMIT",
     HOOKS(time_limit_ms),
     .type = &knob_seconds,
     .default_text = "300",
     .least = 0.1,
     .help = "After this time a task's hook is killed, and has failed."},
    {.name = "TASK_HOOKS_AT_ONCE",
     HOOKS(most_at_once),
     .type = &knob_integer,
     .default_text = "4",
     .least = 1,
     .most = 10000,
     .help = "How many copies of one hook may run on a host. Others wait their turn."},
    {.name = "TASK_RUN_TEMPLATE",
     .section = SETTINGS_STARTD,
     FIELD_OF(settings, launch.run_template),
     .type = &knob_path,
     .help =
         "A shell script that starts tasks' payloads, with `{command}` and the like filled in."},
    {.name = "TASK_REPORT_INTERVAL",
     .section = SETTINGS_STARTD,
     FIELD_OF(settings, startd.report_interval_ms),
     .type = &knob_seconds,
     .default_text = "1",
     .help = "The longest that the startd gathers a worker's results before it passes them on."},
    {.more = defrag_knobs},
};
