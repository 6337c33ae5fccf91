/* fixture.h: input files from text, and what comes of them as text. */
#pragma once

#include "tools/simulator/workload.h"

#define INPUT "input"

void add_feeder_tests(void);
void add_history_tests(void);
void add_swf_tests(void);
void add_machine_tests(void);

/* The test gets a fresh context and an empty working directory. */
void add_test(const char *path, void (*test)(struct classad_context *context));

/* Writes the file INPUT, and returns its name. */
const char *input(const char *text);

/* The same text with a byte order mark, tabs for blanks, CRLF, trailing blanks, blank lines and no
 * final newline. It lasts until the test ends, as do all strings from here. */
const char *untidy(const char *text);

/* The next job, taken when it is due. Its ad lasts until the test ends. */
struct arrival take(struct workload *workload);

/* Takes up to `most` jobs, and gives a line for each: "id queued_s run_s wait_s". */
const char *timetable(struct workload *workload, int most);

/* Such as "never ran: 2; listed twice: 1". */
const char *skipped_text(const struct workload *workload);

/* The expressions of attributes, named with blanks between, with ", " between; "-" if absent. */
const char *attributes(const struct classad *ad, const char *names);

struct refusal {
    const char *text;
    const char *message; /* how it begins, after the file's name */
};

void assert_refused(const struct error *err, const char *message);
