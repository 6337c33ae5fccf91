/* task.h: what is said about tasks, and about the work that their jobs draw.
 *
 * A task's input is numbered from 0 in units: files, or events if it is split by event. */
#pragma once

#include "classad/ad.h"
#include "common/job.h"

enum task_verb {
    TASK_LIST, /* all, or the one that is named */
    TASK_LIST_OUTPUTS,
    TASK_LIST_FAILURES,
    TASK_LIST_JOBS,

    TASK_SUBMIT, /* from here on, they change something */
    TASK_SET_PRIORITY,
    TASK_PAUSE,
    TASK_RESUME,
    TASK_RELEASE, /* without waiting for the scouts */
    TASK_FINISH,  /* running jobs may end, unless `number` is 1 */
    TASK_KILL,
    TASK_RETRY,
    TASK_REMAKE, /* the result that the listing of outputs gives `number` */
    TASK_FORGET,
    TASK_VERB_COUNT,
};

/* Answered by PAGE: docs/tasks.md has the ads. A submission comes in parts, and nothing shows
 * before the `last`; a FAILURE, or the connection's end, drops it all. */
struct task_message {
    enum task_verb verb;
    char *name;     /* or its number; empty for none */
    int64_t number; /* as the verb says. SUBMIT: the input that `files` are of, 0 for the main */
    GBytes *cursor; /* from the previous PAGE, or NULL */

    struct classad *parameters; /* in the first part of a submission, else NULL */
    struct classad *job;        /* the same: the template */
    GPtrArray *files;           /* struct data_file, at most DATA_BATCH_LIMIT */
    bool last;
};

enum {
    RANGES_LIMIT = 4096,  /* ranges, or results, in one message */
    OUTPUTS_LIMIT = 1000, /* of one result */
    STREAM_LIMIT = 16,    /* the names or patterns of a task's outputs */
};

/* Events of one file. */
struct range {
    int64_t first; /* among the task's units; it names the range */
    int64_t count;
    int64_t skip; /* how many of the file's events come before */
    char *file;   /* empty if the task has no files */
};

struct task_output {
    char *name; /* below the task's output directory, or that of its unmerged pieces */
    int64_t bytes;
    int32_t stream; /* which of the task's names or patterns it answers to */
};

enum result_kind {
    RESULT_DONE,
    RESULT_FAILED,
    RESULT_UNTOUCHED, /* it was fetched ahead, and never begun */
    RESULT_KIND_COUNT,
};

struct result {
    enum result_kind kind;
    int64_t first;
    int64_t count;       /* 0 for all that the job was made for */
    GArray *outputs;     /* struct task_output; NULL for none */
    char *complaint;     /* or NULL */
    int64_t scratch_kib; /* that the job was using */
};

/* A pilot asks its startd, and the startd asks the negotiator, with one request open for each
 * claim. An answer has the request's `serial`, and says that its results are on disk. A result may
 * be sent any number of times: only the first for units that the claim holds changes anything. */
struct ranges_message {
    struct claim_id id;
    int64_t serial;

    int64_t wanted;  /* how many ranges */
    GArray *results; /* struct result */

    GArray *ranges;     /* struct range, perhaps fewer than were wanted */
    bool is_exhausted;  /* no more will follow */
    bool is_void;       /* the claim is over, and the results were not accepted now */
    int64_t stop_by_ms; /* when the payload is to get no more, or NEVER */
};

/* Empty arrays that free what their elements own. */
GArray *range_array_create(void);
GArray *output_array_create(void);
GArray *result_array_create(void);

struct result result_copy(const struct result *result);

/* Moves up to `most` elements from the start of `from` to the end of `to`. */
void array_move(GArray *to, GArray *from, size_t most);

/* With empty arrays. */
struct task_message task_message_create(enum task_verb verb, const char *name);
struct ranges_message ranges_message_create(struct claim_id id, int64_t serial);

void task_message_clear(struct task_message *message);
void ranges_message_clear(struct ranges_message *message);

/* What a task's job is for, as its TaskRole says. */
enum task_role {
    AS_ORDINARY,
    AS_SCOUT,
    AS_JUMBO,
    AS_MERGE,
    AS_REGISTER, /* tells the site's data system of outputs */
    AS_CLOSE,    /* clears the output directory, and has the site freeze the dataset */
    TASK_ROLE_COUNT,
};

extern const char *const task_role_names[TASK_ROLE_COUNT];

/* TASK_ROLE_COUNT for a job of no task. */
enum task_role task_role_of(const struct classad *job);

/* Lists of strings in ads. Reading gives a vector for g_strfreev(), which is empty if there is no
 * such list. */
void ad_set_strings(struct classad *ad, const char *name, char *const *strings, size_t count);
char **ad_strings(const struct classad *ad, const char *name);

/* Where a job's streams go unless its template says otherwise. */
#define PAYLOAD_OUTPUT "payload.stdout"
#define PAYLOAD_ERROR "payload.stderr"

/* Of a worker: for how many seconds before a deadline it gets no more ranges. */
#define LEAD_TIME_ATTRIBUTE "TaskLeadTime"

/* Hidden in a task's output directory, for the caller to free: the directory of what is yet to be
 * merged, and the list of the files that one job is putting in place. */
char *task_pieces_name(const char *task);
char *task_list_name(const char *task, int64_t serial);
