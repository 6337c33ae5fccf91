#include "tools/pool/cells.h"

#include <inttypes.h>

#include "classad/eval.h"
#include "tools/pool/session.h"

void cell_date(struct table *table, int64_t at_s)
{
    g_autoptr(GDateTime) date = at_s > 0 ? g_date_time_new_from_unix_local(at_s) : NULL;
    g_autofree char *text = date ? g_date_time_format(date, "%-m/%-d %H:%M") : NULL;
    table_add(table, "%s", text ? text : "");
}

void cell_duration(struct table *table, int64_t span_s)
{
    int64_t seconds = MAX(span_s, 0);
    table_add(table, "%" PRId64 "+%02d:%02d:%02d", seconds / 86400, (int)(seconds / 3600 % 24),
              (int)(seconds / 60 % 60), (int)(seconds % 60));
}

void cell_string(struct table *table, const struct classad *ad, const char *name)
{
    table_add(table, "%s", classad_string_of(ad, name, "?"));
}

void cell_integer(struct table *table, const struct classad *ad, const char *name)
{
    table_add(table, "%" PRId64, classad_integer_of(ad, name, 0));
}

void cell_job_id(struct table *table, const struct classad *job)
{
    struct job_id id = job_id_of(job);
    table_add(table, "%d.%-3d", id.cluster, id.proc);
}

void cell_job_status(struct table *table, const struct classad *job)
{
    static const struct {
        char letter;
        enum colour colour;
    } looks[] = {
        {'?', COLOUR_PLAIN},
        [JOB_IDLE] = {'I', COLOUR_PLAIN},
        [JOB_RUNNING] = {'R', COLOUR_CYAN},
        [JOB_REMOVED] = {'X', COLOUR_YELLOW},
        [JOB_COMPLETED] = {'C', COLOUR_GREEN},
        [JOB_HELD] = {'H', COLOUR_RED},
    };
    int64_t status = classad_integer_of(job, "JobStatus", 0);
    size_t index = status >= JOB_IDLE && status <= JOB_HELD ? (size_t)status : 0;
    table_colour(table, looks[index].colour);
    table_add(table, "%c", looks[index].letter);
}

/* RemoteWallClockTime covers only the runs that have ended. */
void cell_job_run_time(struct table *table, const struct classad *job)
{
    int64_t run_s = classad_integer_of(job, "RemoteWallClockTime", 0);
    int64_t now_s = classad_integer_of(job, "ServerTime", 0);
    int64_t since_s = classad_integer_of(job, "JobCurrentStartDate", now_s);
    bool running = classad_integer_of(job, "JobStatus", 0) == JOB_RUNNING;
    if (running && since_s > 0 && since_s < now_s && run_s < INT32_MAX)
        run_s += now_s - since_s;
    cell_duration(table, run_s);
}

void cell_job_command(struct table *table, const struct classad *job)
{
    const char *description = classad_string_of(job, "JobDescription", NULL);
    if (description) {
        table_add(table, "(%s)", description);
        return;
    }
    g_autofree char *program = g_path_get_basename(classad_string_of(job, "Cmd", "?"));
    const char *arguments =
        classad_string_of(job, classad_get(job, "Arguments") ? "Arguments" : "Args", "");
    table_add(table, "%s%s%s", program, *arguments ? " " : "", arguments);
}
