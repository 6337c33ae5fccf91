#include "tools/worker/pulse.h"

#include <sys/stat.h>

#include "common/descriptor.h"
#include "common/host.h"

enum {
    LOOKS_PER_IDLE_TIME = 8,
    LONGEST_INTERVAL_MS = 5000,
};

/* To open it anew is what makes a network file system ask its server. */
static int open_file(const struct pulse *pulse)
{
    return open(pulse->path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0600);
}

bool pulse_join(struct pulse *pulse, const char *path, int64_t idle_ms, struct error *err)
{
    *pulse = (struct pulse){path, idle_ms, .beat_ms = monotonic_ms()};
    AUTO_FD file = open_file(pulse);
    return (file >= 0 && futimens(file, NULL) == 0) ||
           error_errno(err, "--pulse: cannot write %s", path);
}

int64_t pulse_interval_ms(const struct pulse *pulse)
{
    return MIN(pulse->idle_ms / LOOKS_PER_IDLE_TIME, LONGEST_INTERVAL_MS);
}

bool pulse_goes_on(struct pulse *pulse, bool has_worked)
{
    AUTO_FD file = open_file(pulse);
    struct stat status;
    bool has_changed = fstat(file, &status) == 0 && (status.st_mtim.tv_sec != pulse->seen.tv_sec ||
                                                     status.st_mtim.tv_nsec != pulse->seen.tv_nsec);
    if (has_changed)
        pulse->seen = status.st_mtim;
    else if (has_worked) /* Of a thousand busy nodes, it is enough that one says so. */
        futimens(file, NULL);
    if (has_changed || has_worked)
        pulse->beat_ms = monotonic_ms();
    return monotonic_ms() < pulse->beat_ms + pulse->idle_ms;
}
