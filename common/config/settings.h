/* settings.h: the configuration with types. Cores read these fields and never a knob by name.
 *
 * The table of knobs.h has a row for each: its name, type, default and help. A program loads only
 * the sections that it uses, so that it is not stopped by a fault in another's. */
#pragma once

#include "classad/ad.h"
#include "common/config/config.h"
#include "common/notes.h"

/* A value that its user interprets, with what that needs to report a fault in it. */
struct named_text {
    char *knob; /* MACHINE_RESOURCE_Licences */
    char *name; /* Licences */
    char *text;
    struct origin origin;
};

struct named_number {
    char *name; /* in lower case */
    double number;
};

struct hook_settings {
    GArray *programs;      /* struct named_text, from TASK_HOOK_<name> */
    int64_t time_limit_ms; /* TASK_HOOKS_TIME_LIMIT */
    int64_t most_at_once;  /* TASK_HOOKS_AT_ONCE */
};

struct host_settings {
    char *full_hostname;     /* FULL_HOSTNAME */
    char *uid_domain;        /* UID_DOMAIN */
    char *filesystem_domain; /* FILESYSTEM_DOMAIN */
    char *arch;              /* ARCH */
    char *opsys;             /* OPSYS */
    char *log_dir;           /* LOG */
    char *spool_dir;         /* SPOOL */
    char *execute_dir;       /* EXECUTE */
    char *run_dir;           /* RUN: pid files and sockets */

    /* The text of each is NULL if it is not set. Whoever needs it makes sense of it. */
    struct named_text daemons;    /* DAEMON_LIST */
    struct named_text account;    /* CONDOR_IDS */
    struct named_text negotiator; /* CONDOR_HOST */
    struct named_text listen;     /* NEGOTIATOR_LISTEN */

    bool is_personal;              /* PERSONAL_POOL; the last three are not set then */
    char *keys_dir;                /* KEYS */
    char *host_token;              /* HOST_TOKEN_FILE */
    char *user_token;              /* USER_TOKEN_FILE */
    char *agent_dir;               /* AGENT_DIR */
    int64_t connection_timeout_ms; /* CONNECTION_TIMEOUT */

    struct hook_settings hooks;
};

enum access_level {
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_ADMINISTRATOR,
    ACCESS_DAEMON,
    ACCESS_ADVERTISE_STARTD,
    ACCESS_LEVEL_COUNT,
};

/* Whom the negotiator lets in. */
struct access_settings {
    int64_t max_connections;                     /* MAX_CONNECTIONS */
    int64_t max_connections_each;                /* MAX_CONNECTIONS_PER_USER */
    struct named_text allow[ACCESS_LEVEL_COUNT]; /* ALLOW_<level> */
    struct named_text deny[ACCESS_LEVEL_COUNT];  /* DENY_<level> */
};

struct web_settings {
    int64_t port;  /* WEB_PORT; 0 for no live view */
    char *address; /* WEB_ADDRESS */
    char *aliases; /* WEB_ALIASES; or NULL */
};

/* Of the subsystem that the configuration was loaded for. */
struct log_settings {
    char *path;           /* <SUBSYSTEM>_LOG */
    enum log_level level; /* <SUBSYSTEM>_DEBUG and ALL_DEBUG */
    int64_t max_bytes;    /* MAX_<SUBSYSTEM>_LOG; 0 for no rotation */
    int64_t old_files;    /* MAX_NUM_<SUBSYSTEM>_LOG */
};

/* The part of a group's own cores that is meant for some of its jobs. */
struct shape_share {
    char *name;
    double fraction;
    struct classad_expr *condition; /* NULL in the last of a list, which takes the other jobs */
};

/* Of the jobs of one group's tasks. */
struct task_throttle {
    int64_t waiting; /* TASK_MAX_WAITING_JOBS */
    int64_t all;     /* TASK_MAX_JOBS */
};

struct task_settings {
    int64_t max_per_owner;         /* MAX_TASKS_PER_OWNER */
    int64_t retry_patience_ms;     /* TASK_RETRY_PATIENCE */
    struct task_throttle throttle; /* for those without a group */
};

struct group_settings {
    char *name; /* as GROUP_NAMES spells it; a parent comes before its children */
    bool dynamic;
    double quota;        /* a fraction if dynamic, else slot weight */
    bool follows_demand; /* between the next two, which are in the units of `quota` */
    double least_quota;
    double most_quota; /* may be INFINITY */
    bool accept_surplus;
    bool autoregroup;
    double priority_factor; /* 0 if the group sets none */
    char *users;            /* patterns of those who may use it; NULL for its parent's */
    GArray *shapes;         /* struct shape_share, whose fractions add up to 1; or NULL */
    struct task_throttle throttle;
};

/* From <family>_<name> and its _REASON and the like, or from the family's nameless knobs. */
struct site_rule {
    char *knob;
    struct classad_expr *condition;
    struct classad_expr *reason;  /* or NULL */
    struct classad_expr *subcode; /* or NULL */
    bool is_warning;
};

enum periodic_action {
    PERIODIC_HOLD,
    PERIODIC_RELEASE,
    PERIODIC_REMOVE,
    PERIODIC_ACTION_COUNT,
};

/* The site's say in which jobs the queue takes, and in what becomes of them. */
struct job_settings {
    int64_t max_per_submission;              /* MAX_JOBS_PER_SUBMISSION */
    int64_t max_per_owner;                   /* MAX_JOBS_PER_OWNER */
    int64_t max_submitted;                   /* MAX_JOBS_SUBMITTED */
    int64_t max_running;                     /* MAX_JOBS_RUNNING; -1 for no limit */
    int64_t max_steps;                       /* MAX_EVALUATION_STEPS */
    int64_t periodic_interval_ms;            /* PERIODIC_EXPR_INTERVAL; 0 for never */
    GArray *periodic[PERIODIC_ACTION_COUNT]; /* struct site_rule, from SYSTEM_PERIODIC_* */
    GArray *requirements;                    /* struct site_rule, from SUBMIT_REQUIREMENT_NAMES */
    GPtrArray *transforms;                   /* struct transform, from JOB_TRANSFORM_NAMES */
    struct classad_expr *more_requirements;  /* APPEND_REQUIREMENTS, or NULL */
    struct classad_expr *default_rank;       /* DEFAULT_RANK, or NULL */
    struct classad_expr *more_rank;          /* APPEND_RANK, or NULL */
    char *immutable;                         /* IMMUTABLE_JOB_ATTRS */
    char *protected;                         /* PROTECTED_JOB_ATTRS */
};

struct quarantine_settings {
    int64_t failures;    /* QUARANTINE_FAILURES; 0 for no quarantines */
    int64_t quick_ms;    /* QUARANTINE_QUICK_FAILURE_TIME */
    int64_t duration_ms; /* QUARANTINE_TIME */
};

enum negotiator_mode {
    MODE_EVENT,
    MODE_CYCLE,
};

struct negotiator_settings {
    int mode;                                     /* NEGOTIATOR_MODE: an enum negotiator_mode */
    int64_t interval_ms;                          /* NEGOTIATOR_INTERVAL */
    struct classad_expr *pre_job_rank;            /* NEGOTIATOR_PRE_JOB_RANK, or NULL */
    struct classad_expr *post_job_rank;           /* NEGOTIATOR_POST_JOB_RANK, or NULL */
    struct classad_expr *slot_constraint;         /* NEGOTIATOR_SLOT_CONSTRAINT, or NULL */
    int64_t rank_patience_ms;                     /* NEGOTIATOR_RANK_PATIENCE */
    bool steering;                                /* NEGOTIATOR_STEERING */
    bool idle_for_locality;                       /* NEGOTIATOR_IDLE_FOR_LOCALITY */
    bool avoid_stranding;                         /* NEGOTIATOR_AVOID_STRANDING */
    char *block_attribute;                        /* PARALLEL_BLOCK_ATTRIBUTE, or NULL */
    int64_t block_size;                           /* PARALLEL_BLOCK_SIZE; 0 for no limit */
    bool consider_preemption;                     /* NEGOTIATOR_CONSIDER_PREEMPTION */
    bool allow_pslot_preemption;                  /* ALLOW_PSLOT_PREEMPTION */
    struct classad_expr *preemption_requirements; /* PREEMPTION_REQUIREMENTS */
    struct classad_expr *preemption_rank;         /* PREEMPTION_RANK */
    GArray *groups;                               /* struct group_settings, from GROUP_NAMES */
    GArray *ungrouped_shapes;        /* UNGROUPED_SHAPE_SHARES, as a group's `shapes` */
    struct classad_expr *group_sort; /* GROUP_SORT_EXPR, or NULL */
    bool allow_oversubscription;     /* NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION */
    int64_t demand_halflife_ms;      /* GROUP_DEMAND_HALFLIFE; may be 0 */
    int64_t priority_halflife_ms;    /* PRIORITY_HALFLIFE */
    double default_priority_factor;  /* DEFAULT_PRIO_FACTOR */
    GArray *limits;                  /* struct named_number, from <NAME>_LIMIT */
    GArray *limit_set_defaults;      /* the same, from CONCURRENCY_LIMIT_DEFAULT_<SET> */
    double default_limit;            /* CONCURRENCY_LIMIT_DEFAULT */
    struct job_settings jobs;
    struct quarantine_settings quarantine;
    struct task_settings tasks;
};

struct storage_settings {
    int64_t reserved_mib;  /* SPOOL_RESERVED_DISK */
    int64_t history_bytes; /* MAX_HISTORY_LOG */
    int64_t history_files; /* MAX_HISTORY_ROTATIONS */
    bool trims_history;    /* ENABLE_HISTORY_ROTATION */
    int64_t event_age_ms;  /* MAX_EVENT_AGE */
};

enum defrag_policy {
    DEFRAG_AUTO,
    DEFRAG_NONE,
    DEFRAG_RATE,
    DEFRAG_DEMAND,
};

struct defrag_settings {
    int policy;                               /* DEFRAG_POLICY: an enum defrag_policy */
    int negotiator_mode;                      /* NEGOTIATOR_MODE */
    double waste_budget;                      /* DEFRAG_WASTE_BUDGET */
    int64_t waste_window_ms;                  /* DEFRAG_WASTE_WINDOW */
    double machines_per_hour;                 /* DEFRAG_DRAINING_MACHINES_PER_HOUR */
    int64_t interval_ms;                      /* DEFRAG_INTERVAL */
    struct classad_expr *requirements;        /* DEFRAG_REQUIREMENTS */
    struct classad_expr *whole_machine;       /* DEFRAG_WHOLE_MACHINE_EXPR */
    struct classad_expr *cancel_requirements; /* DEFRAG_CANCEL_REQUIREMENTS */
    struct classad_expr *rank;                /* DEFRAG_RANK */
    int64_t max_concurrent;                   /* DEFRAG_MAX_CONCURRENT_DRAINING; -1 for no limit */
    int64_t max_whole_machines;               /* DEFRAG_MAX_WHOLE_MACHINES; the same */
    int schedule; /* DEFRAG_DRAINING_SCHEDULE: 0 for graceful, 1 for quick, 2 for fast */
    struct classad_expr *draining_start; /* DEFRAG_DRAINING_START_EXPR, or NULL */
};

/* What both the startd and an offline negotiator need to know of slots. */
struct slot_settings {
    struct classad_expr *weight; /* SLOT_WEIGHT, also spelled SlotWeight; NULL if not set */
    struct classad *rounding;    /* Consumption<X> for each MODIFY_REQUEST_EXPR_REQUEST<X> */
};

struct slot_type_settings {
    int number;
    int64_t count;            /* NUM_SLOTS_TYPE_<n>, above 0 */
    bool partitionable;       /* SLOT_TYPE_<n>_PARTITIONABLE */
    struct named_text shares; /* SLOT_TYPE_<n>; its text is NULL if that is not set */
};

/* The expressions that decide what becomes of a running job. */
enum policy_knob {
    POLICY_WANT_SUSPEND,
    POLICY_SUSPEND,
    POLICY_CONTINUE,
    POLICY_PREEMPT,
    POLICY_RETIREMENT_TIME, /* MAXJOBRETIREMENTTIME, or NULL */
    POLICY_WANT_HOLD,
    POLICY_HOLD_REASON,  /* WANT_HOLD_REASON, or NULL */
    POLICY_HOLD_SUBCODE, /* WANT_HOLD_SUBCODE, or NULL */
    POLICY_WANT_VACATE,
    POLICY_VACATE_TIME, /* MachineMaxVacateTime */
    POLICY_KILL,
    POLICY_KNOB_COUNT,
};

enum cron_mode {
    CRON_PERIODIC,
    CRON_WAIT_FOR_EXIT,
    CRON_ONE_SHOT,
    CRON_ON_DEMAND,
};

/* From STARTD_CRON_<name>_*. */
struct cron_job_settings {
    char *name;
    char *executable;
    char **arguments;      /* never NULL */
    char **environment;    /* NAME=value; never NULL */
    char *directory;       /* or NULL */
    int mode;              /* an enum cron_mode */
    int64_t period_ms;     /* above 0 if the mode is periodic */
    int64_t time_limit_ms; /* 0 for none */
    char *prefix;          /* or NULL */
    GArray *slots;         /* of int64_t, each a SlotID; NULL for all */
    bool kill;
    bool reconfig_rerun;
};

/* One of STARTD_DATA_DIRS. A file's name is the prefix and its path below the directory. */
struct data_dir_settings {
    char *path;
    char *prefix; /* may be empty */
};

struct startd_settings {
    char *name;                      /* STARTD_NAME, or NULL */
    int64_t cpus;                    /* NUM_CPUS; by default those detected */
    int64_t memory_mib;              /* MEMORY, by default what is detected, less RESERVED_MEMORY */
    int64_t disk_kib;                /* DISK; 0 to measure EXECUTE */
    int64_t reserved_disk_mib;       /* RESERVED_DISK */
    int64_t detected_cpus;           /* DETECTED_CPUS */
    int64_t detected_memory_mib;     /* DETECTED_MEMORY */
    int64_t slot_count;              /* NUM_SLOTS; 0 if not set */
    struct origin slot_count_origin; /* or that of MEMORY, which a lone slot can lack */
    GArray *slot_types;              /* struct slot_type_settings, by number */
    GArray *resources;               /* struct named_text, from MACHINE_RESOURCE_<NAME>, by name */
    GArray *gpu_properties;          /* struct named_text, from GPU_PROPERTIES_<id> */
    struct named_text common_gpu_properties; /* GPU_PROPERTIES */
    struct named_text affinity;              /* ASSIGN_CPU_AFFINITY */
    int64_t gpu_spare_cores;                 /* GPU_SPARE_CORES */
    struct classad_expr *start;              /* START */
    struct classad_expr *rank;               /* RANK, or NULL */
    struct classad *attributes;              /* those that STARTD_ATTRS and STARTD_EXPRS list */
    GPtrArray
        *slot_attributes; /* at index n, an ad or NULL: SLOT<n>_<NAME>, SLOT<n>_STARTD_ATTRS */
    int64_t update_interval_ms;  /* UPDATE_INTERVAL */
    int64_t claim_worklife_s;    /* CLAIM_WORKLIFE; -1 for no end */
    int64_t polling_interval_ms; /* POLLING_INTERVAL */
    int64_t deadline_s;          /* STARTD_DEADLINE; 0 for none */
    int64_t deadline_lead_ms;    /* STARTD_DEADLINE_LEAD */
    int64_t noclaim_shutdown_ms; /* STARTD_NOCLAIM_SHUTDOWN; 0 for never */
    struct classad_expr *policy[POLICY_KNOB_COUNT];
    GArray *cron_jobs;        /* struct cron_job_settings, from STARTD_CRON_JOBLIST */
    GArray *data_dirs;        /* struct data_dir_settings */
    int64_t data_interval_ms; /* STARTD_DATA_INTERVAL */
    int64_t data_patience_ms; /* STARTD_DATA_PATIENCE */

    int64_t report_interval_ms; /* TASK_REPORT_INTERVAL */
};

/* What the startd puts in front of a job's command. Each may be NULL. */
struct launch_settings {
    char *wrapper;            /* USER_JOB_WRAPPER */
    char *apptainer;          /* SINGULARITY */
    char **apptainer_options; /* SINGULARITY_EXTRA_ARGUMENTS */
    char **mpirun;            /* MPIRUN */
    char *run_template;       /* TASK_RUN_TEMPLATE */
};

enum memory_policy {
    MEMORY_POLICY_NONE,
    MEMORY_POLICY_SOFT,
    MEMORY_POLICY_HARD,
};

struct keeper_settings {
    int64_t least_uid;  /* MIN_JOB_UID */
    bool runs_as_owner; /* STARTER_ALLOW_RUNAS_OWNER */
    char *guest;        /* NOBODY_SLOT_USER, or NULL */
    char *base_cgroup;  /* BASE_CGROUP, or NULL */
    int memory_policy;  /* CGROUP_MEMORY_LIMIT_POLICY: an enum memory_policy */
};

struct submit_settings {
    struct classad_expr *default_cpus;      /* JOB_DEFAULT_REQUESTCPUS */
    struct classad_expr *default_memory;    /* JOB_DEFAULT_REQUESTMEMORY */
    struct classad_expr *default_disk;      /* JOB_DEFAULT_REQUESTDISK */
    struct classad *attributes;             /* those that SUBMIT_ATTRS lists */
    int64_t max_jobs;                       /* MAX_JOBS_PER_SUBMISSION */
    struct classad_expr *more_requirements; /* APPEND_REQUIREMENTS, or NULL */
    struct classad_expr *default_rank;      /* DEFAULT_RANK, or NULL */
    struct classad_expr *more_rank;         /* APPEND_RANK, or NULL */
    char *default_transfer;                 /* SUBMIT_DEFAULT_SHOULD_TRANSFER_FILES */
};

enum worker_route {
    WORKER_ROUTE_AUTO,
    WORKER_ROUTE_DIRECT,
    WORKER_ROUTE_NETWORK,
    WORKER_ROUTE_DIRECTORY,
};

/* Somewhere that workers can be had, from PROVISION_<name>_*. */
struct resource_settings {
    char *name;
    struct named_text provider;
    char **arguments;         /* or NULL */
    struct named_text config; /* its text is NULL if there is none */
    char *owners;
    char *scratch_dir; /* or NULL */
    int route;         /* an enum worker_route */
    int64_t cpus, memory_mib, gpus;
    int64_t least_nodes, most_nodes;
    int64_t lifetime_ms, most_lifetime_ms; /* the second may be 0 */
    int64_t idle_ms, queue_limit_ms, join_limit_ms, backoff_ms;
    int64_t most_queued, most_workers;
};

struct provision_settings {
    GArray *resources;               /* struct resource_settings, from PROVISION_RESOURCES */
    char *directory;                 /* PROVISION_DIR, or NULL */
    int64_t interval_ms;             /* PROVISION_INTERVAL */
    int64_t time_limit_ms;           /* PROVISION_TIME_LIMIT */
    struct named_text relay_address; /* PROVISION_RELAY_ADDRESS */
};

enum settings_section {
    SETTINGS_HOST = 1 << 0,
    SETTINGS_LOG = 1 << 1,
    SETTINGS_NEGOTIATOR = 1 << 2,
    SETTINGS_SLOTS = 1 << 3,
    SETTINGS_STARTD = 1 << 4,
    SETTINGS_DEFRAG = 1 << 5,
    SETTINGS_SUBMIT = 1 << 6,
    SETTINGS_ACCESS = 1 << 7,
    SETTINGS_KEEPER = 1 << 8,
    SETTINGS_PROVISION = 1 << 9,
};

/* A section that was not asked for is all zero. Settings outlive their config. */
struct settings {
    struct host_settings host;
    struct access_settings access;
    struct web_settings web; /* in the access section */
    struct log_settings log;
    struct negotiator_settings negotiator;
    struct storage_settings storage; /* in the negotiator's section */
    struct defrag_settings defrag;
    struct slot_settings slots;
    struct startd_settings startd;
    struct launch_settings launch;
    struct keeper_settings keeper;
    struct submit_settings submit;
    struct provision_settings provision;
};

/* NULL on failure, which names the knob and where it was set. */
struct settings *settings_create(const struct config *config, unsigned sections,
                                 struct classad_context *context, struct error *err);

/* Tells of every knob that would make that fail, and not only of the first. */
void settings_find_faults(const struct config *config, unsigned sections,
                          struct classad_context *context, const struct remarks *faults);

/* config_load() and settings_create() in one. */
struct settings *settings_load(const struct config_request *request, unsigned sections,
                               struct classad_context *context, struct error *err);

/* The built-in defaults overridden by `text`, in the configuration language, and by nothing in
 * the environment. */
struct settings *settings_from_text(const char *text, unsigned sections,
                                    struct classad_context *context, struct error *err);

void settings_destroy(struct settings *settings);
DEFINE_OWNED(settings, settings_destroy)
