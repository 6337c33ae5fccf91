/* log_reader.h: follows a job event log, croft's or HTCondor's, and keeps count of its jobs. */
#pragma once

#include "common/error.h"
#include "common/job.h"

struct log_event {
    int type; /* an enum event_type, or any other of HTCondor's */
    struct job_id id;
    const char *text; /* all its lines, with the closing dots */
};

struct log_reader_setup {
    const char *path;          /* which need not exist yet */
    const struct job_id *only; /* the job or cluster that matters; NULL for all */
    bool (*visit)(void *arg, const struct log_event *event); /* false to stop reading */
    void *arg;
};

/* About the jobs that matter, in what has been read. */
struct log_state {
    bool exists;
    int64_t modified_s;
    int64_t events;
    int64_t unfinished; /* jobs */
    int64_t finished;   /* terminated or aborted */
};

struct log_reader;

/* Borrows what `setup` points to. */
struct log_reader *log_reader_create(struct log_reader_setup setup);
void log_reader_destroy(struct log_reader *reader);
DEFINE_OWNED(log_reader, log_reader_destroy)

/* Reads the events that are new and complete. If the file was replaced or cut short it goes on
 * from the start, and remembers the jobs that it has seen. */
bool log_reader_catch_up(struct log_reader *reader, struct error *err);

/* Returns when the file may have changed since the last catching up, or after `limit_ms`. */
void log_reader_await_change(struct log_reader *reader, int limit_ms);

const struct log_state *log_reader_state(const struct log_reader *reader);
bool log_reader_saw_end(const struct log_reader *reader, struct job_id id);
