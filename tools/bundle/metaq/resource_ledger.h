/* resource_ledger.h: METAQ's ledger, jobs/ID/resources, whose first column adds up to what is free.
 */
#pragma once

#include "tools/bundle/metaq/flags.h"
#include "tools/bundle/metaq/variables.h"

struct resource_ledger;

/* Begins a new one in the job's folder, and points the link at it. NULL on failure. */
struct resource_ledger *resource_ledger_open(const char *folder, const struct variables *variables,
                                             struct error *err);
void resource_ledger_close(struct resource_ledger *ledger);
DEFINE_OWNED(resource_ledger, resource_ledger_close)

/* A line that cannot be written stops no task; the first such is warned of. */
void resource_ledger_dedicate(struct resource_ledger *ledger, const char *claimed,
                              const struct flags *flags);
void resource_ledger_release(struct resource_ledger *ledger, const char *claimed,
                             const struct flags *flags, int64_t run_ms);
