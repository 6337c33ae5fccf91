/* knobs_defrag.c: the rows that croft-defrag reads. */
#include "common/config/knobs.h"

#define DEFRAG(field) .section = SETTINGS_DEFRAG, FIELD_OF(settings, defrag.field)

const struct knob defrag_knobs[] = {
    {.name = "DEFRAG_POLICY",
     DEFRAG(policy),
     CHOICES("auto", "none", "rate", "demand"),
     .default_text = "auto",
     .help =
         "`demand` holds room for jobs that are owed it. `rate` drains as HTCondor does. `auto` "
         "is `rate` if a rate is set, else `none` in `cycle` mode, else `demand`."},
    {.name = "NEGOTIATOR_MODE",
     DEFRAG(negotiator_mode),
     CHOICES("event", "cycle"),
     .default_text = "event",
     .help = "As above."},
    {.name = "DEFRAG_WASTE_BUDGET",
     DEFRAG(waste_budget),
     .type = &knob_real,
     .default_text = "0.05",
     .most = 1,
     .help = "Under `demand`, the fraction of the farm's core time that may stand idle in holds, "
             "in the long run."},
    {.name = "DEFRAG_WASTE_WINDOW",
     DEFRAG(waste_window_ms),
     .type = &knob_seconds,
     .default_text = "86400",
     .least = 1,
     .help = "For how long unspent budget is saved up, to be spent at once."},
    {.name = "DEFRAG_DRAINING_MACHINES_PER_HOUR",
     DEFRAG(machines_per_hour),
     .type = &knob_real,
     .default_text = "0",
     .help = "Under `rate`, how many drains begin in an hour."},
    {.more = startd_knobs},
};
