/* answer.h: an explanation as it is put together. docs/why.md describes the ad that it becomes. */
#pragma once

#include "common/words.h"
#include "negotiator/core/farm.h"

struct answer {
    struct classad *ad;
    struct classad *job_changes;
    GPtrArray *reasons, *details, *proposals, *commands, *settings; /* strings */
    char *outlook;
    bool is_public; /* see why_job_in_public() */
};

struct answer *answer_create(struct classad_context *context);
void answer_destroy(struct answer *answer);
DEFINE_OWNED(answer, answer_destroy)

/* A word for programs, and what it says of the subject: "waits for room". The first sums it up. */
void answer_reason(struct answer *answer, const char *word, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Adds a copy of the text to one of the answer's arrays, unless it is there already. A detail is a
 * sentence, and a proposal what may follow "To start it,". */
void answer_add(GPtrArray *texts, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The sentence that ends it: what will happen, after any changes. It replaces an earlier one. */
void answer_foresee(struct answer *answer, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The caller owns the result. */
struct classad *answer_finish(struct answer *answer);

void set_text_list(struct classad *ad, const char *name, const GPtrArray *texts);

/* Each result lasts to the end of its expression, and is cut short if it must be. */
struct phrase {
    char text[400];
};

struct phrase phrase_of(const char *format, ...) G_GNUC_PRINTF(1, 2);
struct phrase expr_phrase(const struct classad_expr *expr);
struct phrase value_phrase(struct classad_value value);
struct phrase shell_phrase(const char *word);

/* "8 cores", "2048 MB of memory". */
struct phrase amount_phrase(const struct resource_kinds *kinds, int kind, int64_t amount);

/* "12.3", as the job's own ad has it. */
struct words job_words(const struct classad *job);

/* "a, b and c", or with "or". The caller frees it. */
char *series_of(const GPtrArray *texts, const char *last_link);
