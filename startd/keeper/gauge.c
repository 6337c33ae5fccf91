#include "startd/keeper/gauge.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/host.h"
#include "common/instant.h"
#include "startd/keeper/family.h"
#include "startd/keeper/result.h"

enum {
    LOOK_INTERVAL_MS = 1000,
    KIB_PER_MIB = 1024,
    SUBCODE_MEMORY = 102, /* as HTCondor numbers it */
};

/* The kernel's peak catches what our looks miss, but takes in cached files, which a job does not
 * need. Kernels before 5.19 keep none for v2. */
static void look_at_cgroup(struct gauge *gauge)
{
    gauge->greatest_cache_kib = MAX(gauge->greatest_cache_kib, gauge->last.cache_kib);
    int64_t needed_kib = gauge->last.peak_kib - gauge->greatest_cache_kib;
    gauge->peak_kib = MAX(gauge->peak_kib, MAX(needed_kib, gauge->last.resident_kib));
    if (gauge->limit_kib && gauge->last.ran_out) {
        gauge->exceeded = true;
        gauge->peak_kib = MAX(gauge->peak_kib, gauge->limit_kib);
    }
}

/* The quick sum counts a shared page for each process, which is no ground for a hold. */
static void look_at_processes(struct gauge *gauge)
{
    Keeper__Usage usage = KEEPER__USAGE__INIT;
    family_measure(getpid(), &usage);
    if (usage.resident_kib <= gauge->peak_kib)
        return;
    int64_t own_kib = family_own_memory_kib(getpid());
    gauge->peak_kib = MAX(gauge->peak_kib, own_kib);
    gauge->exceeded |= own_kib > gauge->limit_kib;
}

void gauge_look(struct gauge *gauge)
{
    gauge->last = cgroup_read(gauge->cgroup);
    if (gauge->cgroup->directories[CGROUP_MEMORY])
        look_at_cgroup(gauge);
    else if (gauge->limit_kib)
        look_at_processes(gauge);
}

int64_t gauge_tick(struct gauge *gauge)
{
    if (!gauge->limit_kib && !gauge->cgroup->directories[CGROUP_MEMORY])
        return NEVER;
    int64_t now_ms = monotonic_ms();
    if (now_ms >= gauge->next_look_ms) {
        gauge_look(gauge);
        gauge->next_look_ms = now_ms + LOOK_INTERVAL_MS;
    }
    return gauge->next_look_ms - now_ms;
}

static int64_t milliseconds(struct timeval time)
{
    return (int64_t)time.tv_sec * MS_PER_S + time.tv_usec / G_TIME_SPAN_MILLISECOND;
}

/* Reaping misses the children of a process that ignores SIGCHLD; v1 misses very short jobs. */
void gauge_account(const struct gauge *gauge, const struct cgroup_reading *start,
                   const struct rusage *reaped, Keeper__Result *result)
{
    result->user_cpu_ms = gauge->last.user_cpu_ms - start->user_cpu_ms;
    result->system_cpu_ms = gauge->last.system_cpu_ms - start->system_cpu_ms;
    if (result->user_cpu_ms + result->system_cpu_ms <=
        milliseconds(reaped->ru_utime) + milliseconds(reaped->ru_stime)) {
        result->user_cpu_ms = milliseconds(reaped->ru_utime);
        result->system_cpu_ms = milliseconds(reaped->ru_stime);
    }
    result->peak_memory_kib = MAX(gauge->peak_kib, reaped->ru_maxrss);
}

Keeper__Result gauge_verdict(const struct gauge *gauge, struct error *err)
{
    error_set(err,
              "the job needs more than its memory limit of %" PRId64 " MiB, and was stopped at a "
              "peak of %" PRId64 " MiB: raise request_memory",
              gauge->limit_kib / KIB_PER_MIB, (gauge->peak_kib + KIB_PER_MIB - 1) / KIB_PER_MIB);
    return result_held(HOLD_OUT_OF_MEMORY, SUBCODE_MEMORY, err->cause);
}
