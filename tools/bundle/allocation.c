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

/* What squeue prints for a field of a running job, for the caller to free; or NULL. */
static char *ask_squeue(const char *id, const char *field)
{
    struct error err;
    int status = 0;
    g_autofree char *format = g_strconcat("--format=%A ", field, NULL);
    const char *argv[] = {"squeue", "--noheader", "--all", "--states=RUNNING",
                          format,   "--me",       NULL};
    g_autofree char *answer = offspring_ask(argv, NULL, &status, &err);
    g_autofree char *start = g_strconcat(id, " ", NULL);
    for (char *rest = answer, *line; (line = strsep(&rest, "\n"));)
        if (g_str_has_prefix(line, start))
            return g_strdup(line + strlen(start));
    return NULL;
}

bool allocation_is_running(const char *id)
{
    g_autofree char *state = ask_squeue(id, "%T");
    return state != NULL;
}

static int64_t time_left_ms(const char *id)
{
    struct error err;
    int64_t left_ms = 0;
    g_autofree char *left = ask_squeue(id, "%L");
    if (left)
        return clock_time_parse(left, &left_ms, &err) ? left_ms : NEVER; /* UNLIMITED */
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
