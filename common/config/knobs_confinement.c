/* knobs_confinement.c: the rows that say as whom, within what and through what a job runs. */
#include "common/config/knobs.h"

#define KEEPER(field) .section = SETTINGS_KEEPER, FIELD_OF(settings, keeper.field)
#define LAUNCH(field) .section = SETTINGS_STARTD, FIELD_OF(settings, launch.field)

static bool parse_cgroup(const struct knob_value *value, void *field, struct error *err)
{
    g_auto(GStrv) names = g_strsplit(value->text + (*value->text == '/'), "/", -1);
    bool plain = *names != NULL;
    for (char **name = names; *name; name++)
        plain &= **name && **name != '.';
    return plain ? knob_text.parse(value, field, err)
                 : error_set(err, "\"%.80s\" is not a name such as croft or /site/croft",
                             value->text);
}

static void clear_cgroup(void *field)
{
    knob_text.clear(field);
}

static const struct knob_type knob_cgroup = {"text", parse_cgroup, .clear = clear_cgroup};

const struct knob confinement_knobs[] = {
    {.name = "USER_JOB_WRAPPER",
     LAUNCH(wrapper),
     .type = &knob_path,
     .help =
         "A program that is run in place of each job, with the job's command as its arguments."},
    {.name = "MPIRUN",
     LAUNCH(mpirun),
     .type = &knob_arguments,
     .default_text = "mpirun",
     .help = "The command, with any options, under which MPI jobs run."},
    {.name = "SINGULARITY",
     LAUNCH(apptainer),
     .type = &knob_path,
     .default_text = "/usr/bin/apptainer",
     .may_be_empty = true,
     .help = "Apptainer. If it is there, the machine takes jobs with a container_image."},
    {.name = "SINGULARITY_EXTRA_ARGUMENTS",
     LAUNCH(apptainer_options),
     .type = &knob_arguments,
     .help = "More options for `apptainer exec`, such as --bind /cvmfs."},

    {.name = "MIN_JOB_UID",
     KEEPER(least_uid),
     .type = &knob_integer,
     .default_text = "1000",
     .least = 1,
     .most = INT32_MAX,
     .help = "In a system pool no job runs as a user with a lower number."},
    {.name = "STARTER_ALLOW_RUNAS_OWNER",
     KEEPER(runs_as_owner),
     .type = &knob_boolean,
     .default_text = "true",
     .help = "If false, every job in a system pool runs as NOBODY_SLOT_USER."},
    {.name = "NOBODY_SLOT_USER",
     KEEPER(guest),
     .type = &knob_text,
     .help = "The user for jobs that are not to run as their owner. Without one they are held."},
    {.name = "BASE_CGROUP",
     KEEPER(base_cgroup),
     .type = &knob_cgroup,
     .default_text = "croft",
     .may_be_empty = true,
     .help = "Holds the jobs' cgroups. Unless it starts with a slash, it lies in that of "
             "`croft-anchor`, or else in the keeper's own. If empty, as in a personal pool, jobs "
             "get none."},
    {.name = "CGROUP_MEMORY_LIMIT_POLICY",
     KEEPER(memory_policy),
     CHOICES("none", "soft", "hard"),
     .default_text = "hard",
     .help = "Whether a job over its slot's memory is held (hard), is the first to lose pages "
             "(soft), or is left alone (none, as in a personal pool)."},
    {.more = data_knobs},
};
