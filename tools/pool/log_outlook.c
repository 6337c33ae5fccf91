#include "tools/pool/log_outlook.h"

#include <stdlib.h>
#include <time.h>

#include "classad/eval.h"
#include "classad/print.h"

enum {
    /* An event later than this is not coming: the log was deleted, say, or cannot be written. */
    EVENT_DELAY_LIMIT_S = 20,
    /* The history is long, and is searched no further back than this. */
    HISTORY_HORIZON_S = 3600,
};

struct search {
    char *real_path;
    int64_t not_before_s;
    struct classad *found;
};

/* The file itself need not exist. */
static char *real_path(const char *path)
{
    char *whole = realpath(path, NULL);
    if (whole)
        return whole;
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *real_directory = realpath(directory, NULL);
    g_autofree char *name = g_path_get_basename(path);
    return g_build_filename(real_directory ? real_directory : directory, name, NULL);
}

static int64_t ended_at_s(const struct classad *job)
{
    return classad_integer_of(job, "EnteredCurrentStatus", 0);
}

static bool look_at_job(void *arg, const struct classad *job)
{
    struct search *search = arg;
    if (ended_at_s(job) < search->not_before_s)
        return false;
    g_autofree char *log = real_path(classad_string_of(job, "UserLog", ""));
    if (g_str_equal(log, search->real_path))
        search->found = classad_retain(job);
    return !search->found;
}

static void append_name_test(GString *out, struct classad_context *context, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *ending = g_strconcat("/", name, NULL);
    OWNED(classad_expr) *literal = classad_expr_from_text(context, ending);
    g_string_append_printf(out, "substr(UserLog, -%zu) =?= ", strlen(ending));
    classad_print(out, literal, CLASSAD_STYLE_EXACT);
}

/* One file has many paths, so the negotiator selects by the last part alone. It also lets old
 * jobs through, at the first of which the search ends. */
static struct classad_expr *candidates(struct classad_context *context, const char *path,
                                       const struct search *search)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "EnteredCurrentStatus < %" G_GINT64_FORMAT " || ", search->not_before_s);
    append_name_test(text, context, path);
    g_string_append(text, " || ");
    append_name_test(text, context, search->real_path);
    return classad_parse_builtin(context, text->str);
}

/* Sets `*job` to the first job with that log, or NULL. False if the pool does not answer. */
static bool find_job(struct session *session, enum query_subject subject, const char *path,
                     const struct job_id *only, struct classad **job)
{
    g_autofree char *real = real_path(path);
    struct search search = {
        .real_path = real,
        .not_before_s = subject == QUERY_HISTORY ? time(NULL) - HISTORY_HORIZON_S : 0,
    };
    AUTO_MESSAGE request = query_create(subject, "ClusterId ProcId UserLog EnteredCurrentStatus");
    request.query.selection.constraint = candidates(session->context, path, &search);
    if (only)
        g_array_append_val(request.query.selection.ids, *only);
    struct error ignored;
    bool answered = session_each(session, &request, look_at_job, &search, &ignored);
    *job = search.found;
    return answered;
}

/* The file's age tells this end from that of an earlier queue's job with the same id. A file's
 * clock is coarse, and may be just behind. */
static bool log_has_end_of(const struct log_reader *reader, const struct classad *job)
{
    return log_reader_saw_end(reader, job_id_of(job)) &&
           log_reader_state(reader)->modified_s + 1 >= ended_at_s(job);
}

/* A job moves from the queue to the history in one step, so asking in that order cannot miss it.
 * Events are written in order, so the last job to end speaks for all. */
enum log_outlook log_outlook(struct session *session, const struct log_reader *reader,
                             const char *path, const struct job_id *only)
{
    OWNED(classad) *job = NULL;
    if (!find_job(session, QUERY_JOBS, path, only, &job))
        return OUTLOOK_UNKNOWN;
    if (job)
        return OUTLOOK_MORE;
    if (!find_job(session, QUERY_HISTORY, path, only, &job))
        return OUTLOOK_UNKNOWN;
    if (!job || log_has_end_of(reader, job))
        return OUTLOOK_COMPLETE;
    return time(NULL) - ended_at_s(job) <= EVENT_DELAY_LIMIT_S ? OUTLOOK_MORE : OUTLOOK_LACKING;
}
