/* findings.h: what `croft check` has to say of a configuration. */
#pragma once

#include "common/error.h"

/* docs/check.md explains each. */
enum finding_kind {
    FINDING_FAULT,
    FINDING_LOADING,
    FINDING_SECURITY,
    FINDING_MISSPELT,
    FINDING_UNDEFINED,
    FINDING_UNLISTED,
    FINDING_QUOTA,
    FINDING_RANK,
    FINDING_STARVED,
    FINDING_MISFIT,
    FINDING_IGNORED,
    FINDING_UNUSED,
    FINDING_KIND_COUNT,
};

enum severity {
    SEVERITY_ERROR,
    SEVERITY_WARNING,
    SEVERITY_NOTE,
    SEVERITY_COUNT,
};

struct findings;

struct findings *findings_create(void);
void findings_destroy(struct findings *findings);
DEFINE_OWNED(findings, findings_destroy)

/* What has been said of a place already is not kept again, since each daemon reads the same files.
 */
void findings_add(struct findings *findings, enum finding_kind kind, struct origin at,
                  const char *format, ...) G_GNUC_PRINTF(4, 5);

/* Makes each remark a finding of that kind. The result belongs to `findings`. */
const struct remarks *findings_inbox(struct findings *findings, enum finding_kind kind);

void findings_add_fault(struct findings *findings, const struct error *fault);

int64_t findings_count(const struct findings *findings, enum severity severity);

/* Each by file and line. */
void findings_print(const struct findings *findings);
void findings_print_json(const struct findings *findings);
