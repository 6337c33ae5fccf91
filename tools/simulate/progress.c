#include "tools/simulate/progress.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "common/words.h"

static const char full_bar[] = "##############################";
static const char erase_line[] = "\r\033[K";

/* With one writer, there is no need for a locked addition. */
static void add(_Atomic int64_t *counter, int64_t more)
{
    atomic_store_explicit(counter, *counter + more, memory_order_relaxed);
}

static void on_fate(void *arg, UNUSED const struct simulated_job *job, enum job_fate fate,
                    UNUSED int64_t now_ms)
{
    add(&((struct progress *)arg)->ended_jobs, fate != FATE_EVICTED);
}

static void on_passed(void *arg, const struct stretch *stretch)
{
    add(&((struct progress *)arg)->elapsed_ms, stretch->to_ms - stretch->from_ms);
}

struct observer progress_observer(struct progress *progress)
{
    return (struct observer){.met_fate = on_fate, .passed = on_passed, .arg = progress};
}

static double fraction_done(const struct progress *progress)
{
    int64_t duration_ms = progress->duration_ms, job_count = progress->job_count;
    double of_time = duration_ms ? (double)progress->elapsed_ms / (double)duration_ms : 0;
    double of_jobs = job_count ? (double)progress->ended_jobs / (double)job_count : 0;
    return progress->finished ? 1 : MAX(of_time, of_jobs);
}

void progress_draw(const struct progress *each, size_t count)
{
    if (!isatty(STDERR_FILENO))
        return;
    double done = 0;
    int64_t elapsed_ms = 0, jobs = 0;
    for (const struct progress *progress = each; progress < each + count; progress++) {
        done += fraction_done(progress) / (double)count;
        elapsed_ms += progress->elapsed_ms;
        jobs += progress->ended_jobs;
    }
    fputs(erase_line, stderr);
    int width = (int)strlen(full_bar);
    if (done > 0) /* A file that is read as the run goes has no known length. */
        fprintf(stderr, "[%-*.*s] %3.0f%%  ", width, (int)(done * width), full_bar, done * 100);
    fprintf(stderr, "%s simulated, %" PRId64 " jobs",
            duration_words((double)whole_seconds(elapsed_ms)).text, jobs);
}

void progress_erase(void)
{
    if (isatty(STDERR_FILENO))
        fputs(erase_line, stderr);
}
