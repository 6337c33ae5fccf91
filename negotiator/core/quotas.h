/* quotas.h: what changes a group's quota while the pool runs: an administrator, or demand.
 *
 * What an administrator sets is stored by the group's name, apart from the settings, and laid over
 * them. A group's demand is what it and all below it have running, waiting and announced. That is
 * constant between steps, so its average is exact; quotas catch up with the averages every
 * twentieth of a half-life, until those stop moving. Announcements move quotas and nothing else:
 * the pool is allocated by the jobs that are there. */
#pragma once

#include "common/message.h"
#include "negotiator/core/groups.h"
#include "queue/records.h"

struct quotas;

/* Lays what is stored over groups that are as configured. NULL if it cannot be read. */
struct quotas *quotas_create(const struct negotiator_settings *settings, struct groups *groups,
                             struct records records, int64_t now_ms, struct error *err);
void quotas_destroy(struct quotas *quotas);

/* Makes one of the adjustments that concern a group. On failure nothing has changed. */
bool quotas_adjust(struct quotas *quotas, const struct adjust_message *adjust, int64_t now_ms,
                   struct error *err);

/* Must end each step of the core. */
void quotas_observe(struct quotas *quotas, int64_t now_ms);

/* NEVER unless some group follows demand. */
int64_t quotas_due_ms(const struct quotas *quotas);

/* True if quotas may have changed. */
bool quotas_work(struct quotas *quotas, int64_t now_ms);

/* As if demand had always been what it is now. */
void quotas_assume_steady(struct quotas *quotas, int64_t now_ms);

/* The caller's ad of the group as docs/quotas.md has it, as of the last groups_allocate(). */
struct classad *quotas_describe(const struct quotas *quotas, const struct group *group,
                                int64_t now_ms);
