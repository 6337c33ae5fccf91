#include "tools/unknown_files.h"

#include "classad/eval.h"
#include "common/config/text.h"
#include "common/locality.h"

enum {
    CHECKED_LIMIT = 200000,
    QUERY_NAMES = 2000,
    NAMED_LIMIT = 5,
};

struct unknown_files {
    GPtrArray *names; /* in the order of the jobs */
    GHashTable *seen; /* the same */
    bool overflowed;
    struct classad_expr *last_list; /* which the next job often shares */
};

struct unknown_files *unknown_files_create(void)
{
    struct unknown_files *files = g_new(struct unknown_files, 1);
    *files = (struct unknown_files){.names = g_ptr_array_new_with_free_func(g_free),
                                    .seen = g_hash_table_new(g_str_hash, g_str_equal)};
    return files;
}

void unknown_files_destroy(struct unknown_files *files)
{
    g_hash_table_unref(files->seen);
    g_ptr_array_unref(files->names);
    classad_expr_release(files->last_list);
    g_free(files);
}

static void note_name(struct unknown_files *files, const char *name)
{
    if (g_hash_table_contains(files->seen, name))
        return;
    files->overflowed = files->names->len == CHECKED_LIMIT;
    if (files->overflowed)
        return;
    char *copy = g_strdup(name);
    g_ptr_array_add(files->names, copy);
    g_hash_table_add(files->seen, copy);
}

void unknown_files_note(struct unknown_files *files, const struct classad *job)
{
    const struct classad_expr *list = classad_get(job, DATA_FILES_ATTRIBUTE);
    if (list == files->last_list || files->overflowed)
        return;
    classad_expr_release(files->last_list);
    files->last_list = classad_expr_retain(list);
    g_autoptr(GPtrArray) names = job_data_files(job);
    for (guint i = 0; names && i < names->len; i++)
        note_name(files, names->pdata[i]);
}

struct tally {
    struct origin submit_file;
    unsigned unknown;
};

static bool look_at_file(void *arg, const struct classad *file)
{
    struct tally *tally = arg;
    if (!classad_boolean_of(file, "Known", true) && tally->unknown++ < NAMED_LIMIT)
        text_warn(tally->submit_file, "the catalogue lacks \"%.600s\", so no job is steered to it",
                  classad_string_of(file, "Name", ""));
    return true;
}

static bool ask(const GPtrArray *names, struct session *session, struct tally *tally,
                struct error *err)
{
    for (guint first = 0; first < names->len; first += QUERY_NAMES) {
        AUTO_MESSAGE query = query_create(QUERY_FILES, "Name Known");
        for (guint i = first; i < MIN(first + QUERY_NAMES, names->len); i++)
            g_ptr_array_add(query.query.selection.owners, g_strdup(names->pdata[i]));
        if (!session_each(session, &query, look_at_file, tally, err))
            return false;
    }
    return true;
}

void unknown_files_warn(const struct unknown_files *files, struct session *session,
                        struct origin submit_file)
{
    struct tally tally = {.submit_file = submit_file};
    struct error err;
    if (!ask(files->names, session, &tally, &err)) {
        text_warn(submit_file, "cannot look up the data files: %s", err.cause);
        return;
    }
    if (tally.unknown > NAMED_LIMIT)
        text_warn(submit_file, "in all, the catalogue lacks %u of %u data files", tally.unknown,
                  files->names->len);
    if (files->overflowed)
        text_warn(submit_file, "only the first %d data files were looked up", CHECKED_LIMIT);
}
