/* swf_file.h: the records of a file in Standard Workload Format, plain or gzipped, one by one. */
#pragma once

#include "classad/owned.h"
#include "common/error.h"

enum swf_field {
    SWF_JOB,
    SWF_SUBMIT_S,
    SWF_WAIT_S,
    SWF_RUN_S,
    SWF_ALLOCATED_PROCESSORS,
    SWF_CPU_S,
    SWF_USED_KIB, /* per processor */
    SWF_REQUESTED_PROCESSORS,
    SWF_REQUESTED_S,
    SWF_REQUESTED_KIB, /* per processor */
    SWF_STATUS,
    SWF_USER,
    SWF_GROUP,
    SWF_EXECUTABLE,
    SWF_QUEUE,
    SWF_PARTITION,
    SWF_PRECEDING_JOB,
    SWF_THINK_S,
    SWF_FIELD_COUNT,
};

/* Fields are rounded to whole numbers of at most 12 digits; a negative one is unknown. */
struct swf_record {
    int line; /* 0 at the end of the file */
    int64_t field[SWF_FIELD_COUNT];
};

/* What the comments before the first record say; otherwise 0. */
struct swf_header {
    int64_t start_s;
    int64_t job_count;
};

struct swf_file;

/* NULL on failure. The path "-" is standard input. */
struct swf_file *swf_file_open(const char *path, struct error *err);
void swf_file_close(struct swf_file *file);

bool swf_file_next(struct swf_file *file, struct swf_record *record, struct error *err);
struct swf_header swf_file_header(const struct swf_file *file);
const char *swf_file_name(const struct swf_file *file);
