/* spec.h: a task's parameters, from an ad whose attributes are the keys of docs/tasks.md. */
#pragma once

#include "common/error.h"
#include "common/task.h"

enum {
    SECONDARY_LIMIT = 4,
    RANGES_PER_MERGE_LIMIT = 10000,
};

struct secondary {
    char *placeholder;
    char *dataset;
    double ratio;          /* its files for each of the main input's; or 0 */
    int64_t files_per_job; /* or 0. With neither, each job has it whole */
};

/* A text that is not given is NULL, and a list is empty. A number is 0 unless it has a default. */
struct task_spec {
    char *name;
    char *experiment;

    char *dataset;
    char *parent;
    int64_t parent_stream;
    char *input_prefix;
    int64_t most_files;
    int64_t most_events;
    int64_t events_per_file;
    char **secondary_texts;
    struct secondary secondaries[SECONDARY_LIMIT];

    int64_t events_per_job;
    int64_t files_per_job;
    double input_gb_per_job;
    double output_gb_per_job;
    int64_t most_files_per_job;
    double job_s;

    char *memory_unit;
    double event_s;
    double base_s;
    double event_output_kb;
    int64_t scratch_mb;

    int64_t scouts;
    int64_t scout_tenths;
    int64_t attempts;

    char **outputs;
    char **logs;
    char *directory;
    char *output_dataset;
    char *merge_executable;
    char *merge_arguments;
    int64_t pieces_per_merge;
    int64_t events_per_merge;
    double gb_per_merge;

    int64_t range_events; /* above 0 if payloads draw ranges */
    int64_t jumbo_jobs;
    int64_t jumbo_cores;
    double lead_s;

    int secondary_count;
    bool starts_paused;
    bool follows_parent;
    bool has_no_input;
    bool by_event;
    bool respects_blocks;
    bool skips_scouts;
    bool merges;
};

enum key_type {
    KEY_TEXT,
    KEY_TEXTS,
    KEY_INTEGER,
    KEY_REAL,
    KEY_BOOLEAN,
};

struct task_key {
    const char *name;
    enum key_type type;
    bool has_field; /* if not, only `croft task submit` reads it */
    size_t offset;
    double least, most, otherwise;
};

/* Up to a row without a name. */
extern const struct task_key task_keys[];

/* Letter case and underscores do not count. NULL if there is no such key. */
const struct task_key *task_key_named(const char *name);

/* NULL on failure, whose cause begins with the key and a colon. */
struct task_spec *task_spec_create(const struct classad *parameters, struct error *err);
void task_spec_destroy(struct task_spec *spec);
DEFINE_OWNED(task_spec, task_spec_destroy)
