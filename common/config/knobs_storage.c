/* knobs_storage.c: the rows for how much the negotiator keeps on its disk. */
#include "common/config/knobs.h"

#define STORAGE(field) .section = SETTINGS_NEGOTIATOR, FIELD_OF(settings, storage.field)

const struct knob storage_knobs[] = {
    {.name = "SPOOL_RESERVED_DISK",
     STORAGE(reserved_mib),
     .type = &knob_integer,
     .default_text = "256",
     .most = INT32_MAX,
     .help = "MiB of the negotiator's disk that are kept for results and removals: no submission "
             "or import may take them."},
    {.name = "MAX_HISTORY_LOG",
     STORAGE(history_bytes),
     .type = &knob_log_size,
     .default_text = "20 Mb",
     .help = "The history may take this much of the disk, and as much again for each of "
             "MAX_HISTORY_ROTATIONS; 0 for any amount. The oldest jobs go first."},
    {.name = "MAX_HISTORY_ROTATIONS",
     STORAGE(history_files),
     .type = &knob_integer,
     .default_text = "2",
     .most = INT32_MAX,
     .help = "See MAX_HISTORY_LOG. There are no files to rotate."},
    {.name = "ENABLE_HISTORY_ROTATION",
     STORAGE(trims_history),
     .type = &knob_boolean,
     .default_text = "true",
     .help = "If false, the whole history is kept."},
    {.name = "MAX_EVENT_AGE",
     STORAGE(event_age_ms),
     .type = &knob_seconds,
     .default_text = "30 * 24 * 3600",
     .least = 1,
     .help = "An event that its owner's agent has not fetched within this time is dropped, with a "
             "warning in the negotiator's log."},
    {.more = task_knobs},
};
