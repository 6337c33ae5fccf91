/* verbs.h: the verbs of `croft task`. Each returns the exit status. */
#pragma once

#include "tools/pool/session.h"

struct task_errand {
    const struct arguments *arguments;
    char *const *operands; /* those after the verb */
    size_t count;
    enum task_verb verb;
    struct session *session;
};

typedef int task_verb_runner(const struct task_errand *errand);

task_verb_runner task_submit;                      /* submit.c */
task_verb_runner task_table, task_show, task_wait; /* show.c */

/* Visits each ad of the answer. After a failure the next call connects anew. */
bool task_ask(struct session *session, enum task_verb verb, const char *name, int64_t number,
              ad_visitor *visit, void *arg, struct error *err);

/* Keeps a reference to the ad in the `struct classad *` at `arg`. */
ad_visitor task_keep_ad;
