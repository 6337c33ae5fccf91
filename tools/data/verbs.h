/* verbs.h: the things that `croft data` does. Each returns the exit status. */
#pragma once

#include "tools/pool/session.h"

struct errand {
    const struct arguments *arguments;
    const GPtrArray *operands; /* after the verb */
    struct session *session;
};

typedef int data_verb(const struct errand *errand);

data_verb data_import, data_add, data_remove;
data_verb data_where, data_list, data_datasets, data_racks, data_place;

/* The operands, with the lines of stdin in place of a "-". The array is the caller's. */
GPtrArray *data_named_files(const struct errand *errand);

/* Visits the ad of each name, or all that there are if `names` is empty. A name that the catalogue
 * lacks is reported on stderr, and makes the status 1. `visit` may be NULL. */
int data_ask(const struct errand *errand, enum query_subject subject, const GPtrArray *names,
             ad_visitor *visit, void *arg);
