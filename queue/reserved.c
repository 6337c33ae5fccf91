#include "queue/reserved.h"

#include "classad/eval.h"
#include "common/locality.h"

/* With the values that they begin with; undefined is absent. */
static const char reserved_attributes[] =
    "[ ClusterId = undefined; ProcId = undefined;"
    "  Owner = undefined; User = undefined; QDate = undefined;"
    "  EnteredCurrentStatus = undefined; TotalSubmitProcs = undefined; LastJobStatus = undefined;"
    "  NumJobMatches = undefined; ClaimedStartd = undefined; ClaimedSlot = undefined;"
    "  ClaimDeadline = undefined; ClaimedNodes = undefined; AllRemoteHosts = undefined;"
    "  ChosenShape = undefined; OwnShape = undefined;"
    "  RemoteHost = undefined; LastRemoteHost = undefined; MachineAttrSlotWeight0 = undefined;"
    "  JobStartDate = undefined; JobCurrentStartDate = undefined; JobRunCount = undefined;"
    "  JobCurrentStartExecutingDate = undefined; CompletionDate = undefined;"
    "  ExitCode = undefined; ExitSignal = undefined; NumHolds = undefined; NumVacates = undefined;"
    "  LastVacateTime = undefined; LastRemoteWallClockTime = undefined;"
    "  UncommittedSuspensionTime = undefined;"
    "  TransferredInputBytes = undefined; TransferredOutputBytes = undefined;"
    "  Locality = undefined; " LOCAL_DATA_FILES_ATTRIBUTE " = undefined;"
    "  NumJobStarts = 0; NumJobCompletions = 0; ExitBySignal = false;"
    "  RemoteWallClockTime = 0.0; RemoteUserCpu = 0.0; RemoteSysCpu = 0.0;"
    "  CumulativeRemoteUserCpu = 0.0; CumulativeRemoteSysCpu = 0.0; CumulativeSlotTime = 0;"
    "  CommittedTime = 0; CommittedSlotTime = 0; CommittedSuspensionTime = 0;"
    "  TotalSuspensions = 0; LastSuspensionTime = 0; CumulativeSuspensionTime = 0 ]";

struct classad *reserved_create(struct classad_context *context)
{
    OWNED(classad_expr) *record = classad_parse_builtin(context, reserved_attributes);
    struct classad *ad = classad_flatten(classad_eval(record, (struct classad_env){0}).record->ad);
    for (enum locality level = 0; level < LOCALITY_COUNT; level++)
        classad_set_value(ad, locality_words[level].bytes, CLASSAD_UNDEFINED_VALUE);
    return ad;
}

void reserved_reset(const struct classad *reserved, struct classad *job)
{
    for (struct classad_cursor at = {.ad = reserved}; classad_next(&at);) {
        if (!classad_find(job, at.attribute.name))
            continue;
        if (classad_expr_literal(at.attribute.expr)->type == CLASSAD_UNDEFINED)
            classad_remove(job, at.attribute.name->text);
        else
            classad_put(job, at.attribute);
    }
}
