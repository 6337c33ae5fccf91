#include "tools/simulator/inputs/source.h"

#include <inttypes.h>

void source_init(struct workload *workload, const struct workload_methods *methods)
{
    *workload = (struct workload){
        .methods = methods,
        .queue_names = g_ptr_array_new_with_free_func(g_free),
        .datasets = g_ptr_array_new(),
        .skipped = g_array_new(false, false, sizeof(struct skipped)),
    };
}

void source_finish(struct workload *workload)
{
    g_ptr_array_unref(workload->queue_names);
    g_ptr_array_unref(workload->datasets);
    g_array_unref(workload->skipped);
}

/* The reasons stay in alphabetical order, so that the order of the records does not show. */
void source_skip(struct workload *workload, const char *reason)
{
    GArray *all = workload->skipped;
    guint place = 0;
    while (place < all->len && strcmp(g_array_index(all, struct skipped, place).reason, reason) < 0)
        place++;
    if (place == all->len || !g_str_equal(g_array_index(all, struct skipped, place).reason, reason))
        g_array_insert_vals(all, place, &(struct skipped){reason, 0}, 1);
    g_array_index(all, struct skipped, place).count++;
}

bool source_fail_empty(const struct workload *workload, const char *path, struct error *err)
{
    g_autoptr(GString) text = g_string_new("there is no job to replay");
    for (guint i = 0; i < workload->skipped->len; i++) {
        struct skipped skipped = g_array_index(workload->skipped, struct skipped, i);
        g_string_append_printf(text, "; %s: %" PRId64, skipped.reason, skipped.count);
    }
    return error_at(err, (struct origin){path, 0}, "%s", text->str);
}

struct classad *source_plain_job(struct classad_context *context, const char *user,
                                 const char *group)
{
    static const struct {
        const char *name;
        int64_t value;
    } numbers[] = {
        {"JobUniverse", 5}, {"JobStatus", JOB_IDLE}, {"JobPrio", 0},     {"NumJobStarts", 0},
        {"RequestCpus", 1}, {"RequestMemory", 1},    {"RequestDisk", 1},
    };
    struct classad *job = classad_create(context);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        classad_set_integer(job, numbers[i].name, numbers[i].value);
    classad_set_string(job, "MyType", "Job");
    classad_set_boolean(job, "Requirements", true);
    classad_set_string(job, "Owner", user);
    classad_set_string(job, "AcctGroupUser", user);
    if (group) {
        g_autofree char *account = g_strconcat(group, ".", user, NULL);
        classad_set_string(job, "AcctGroup", group);
        classad_set_string(job, "AccountingGroup", account);
    }
    return job;
}

struct classad *source_job_on(struct classad *template, int64_t queued_s)
{
    struct classad *job = classad_create_on(template);
    classad_set_integer(job, "QDate", queued_s);
    return job;
}

static int64_t never(UNUSED const struct workload *workload)
{
    return NEVER;
}

static void destroy_nothing(struct workload *workload)
{
    source_finish(workload);
    g_free(workload);
}

struct workload *workload_of_nothing(int64_t start_ms)
{
    static const struct workload_methods methods = {never, .destroy = destroy_nothing};
    struct workload *workload = g_new0(struct workload, 1);
    source_init(workload, &methods);
    workload->start_ms = start_ms;
    return workload;
}
