#include "tools/bundle/allocation.h"

#include <time.h>

#include "common/host.h"
#include "tools/bundle/clock_time.h"
#include "tools/bundle/offspring.h"

/* Stopping by ourselves is tidier than being stopped: Slurm signals all processes at once. */
enum {
    MARGIN_MS = 30000,
    MARGIN_PARTS = 20, /* but no more than this part of a short allocation */
};

static int64_t number_in(const char *variable)
{
    gint64 number = 0;
    const char *text = g_getenv(variable);
    return text && g_ascii_string_to_signed(text, 10, 1, INT64_MAX / MS_PER_S, &number, NULL)
               ? number
               : 0;
}

static int64_t time_left_ms(const char *id)
{
    struct error err;
    int status = 0;
    const char *argv[] = {"squeue", "--noheader", "--format=%A %L", "--jobs", id, NULL};
    g_autofree char *answer = offspring_ask(argv, NULL, &status, &err);
    /* The last element of a job array has the id of the whole array, and all of it is listed. */
    g_auto(GStrv) lines = g_strsplit(answer ? answer : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", -1);
        int64_t left_ms = 0;
        if (g_strv_length(words) == 2 && g_str_equal(words[0], id))
            return clock_time_parse(words[1], &left_ms, &err) ? left_ms : NEVER; /* UNLIMITED */
    }
    int64_t end_s = number_in("SLURM_JOB_END_TIME");
    if (end_s)
        return MAX(end_s - time(NULL), 0) * MS_PER_S;
    remark(NULL, NOWHERE, "squeue does not say how long job %s has left", id);
    return NEVER;
}

struct allocation allocation_detect(void)
{
    const char *id = g_getenv("SLURM_JOB_ID");
    if (!id || !*id)
        return (struct allocation){.stop_ms = NEVER};
    int64_t asked_ms = monotonic_ms(), left_ms = time_left_ms(id);
    return (struct allocation){
        .id = id,
        .cluster = g_getenv("SLURM_CLUSTER_NAME"),
        .nodes = number_in("SLURM_JOB_NUM_NODES"),
        .stop_ms =
            left_ms == NEVER ? NEVER : asked_ms + left_ms - MIN(MARGIN_MS, left_ms / MARGIN_PARTS),
    };
}
