/* oracle.h: whom `croft why` asks: the pool's negotiator, or one of its own that is given dumps. */
#pragma once

#include "tools/pool/session.h"

struct oracle;

/* By --machines, --jobs and --priorities, or else by the configuration. NULL on failure. */
struct oracle *oracle_create(const struct arguments *arguments, int64_t now_ms, struct error *err);
void oracle_destroy(struct oracle *oracle);
DEFINE_OWNED(oracle, oracle_destroy)

bool oracle_is_live(const struct oracle *oracle);
struct classad_context *oracle_context(const struct oracle *oracle);

/* Narrows an empty selection to that job or cluster. */
bool oracle_select(const struct oracle *oracle, struct job_id id, struct selection *selection,
                   struct error *err);

/* As session_each(). */
bool oracle_each(struct oracle *oracle, struct message *query, ad_visitor *visit, void *arg,
                 struct error *err);
