/* progress.h: how far some simulations have got, as a bar on stderr. */
#pragma once

#include "tools/simulator/simulation.h"

/* One simulation's thread writes it while another reads. All zero is not yet begun. */
struct progress {
    _Atomic int64_t elapsed_ms, ended_jobs;
    _Atomic int64_t duration_ms, job_count; /* 0 if not known */
    _Atomic bool finished;
};

struct observer progress_observer(struct progress *progress);

/* Both do nothing unless stderr is a terminal. */
void progress_draw(const struct progress *each, size_t count);
void progress_erase(void);
