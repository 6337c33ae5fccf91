/* swf.c: the jobs of a log in Standard Workload Format, read as the run goes.
 *
 * Logs are nearly in order of submission, so a bounded look ahead sorts them. */
#include <inttypes.h>

#include "common/heap.h"
#include "common/resources.h"
#include "tools/simulator/inputs/notation.h"
#include "tools/simulator/inputs/source.h"
#include "tools/simulator/inputs/swf_file.h"

enum {
    LOOK_AHEAD_JOBS = 10000,
    MAX_DELAY_S = 60 * 60, /* for a job that is further out of order than that */
    MAX_TEMPLATES = 10000,
};

enum {
    STATUS_FIRST_PARTIAL = 2,
    STATUS_LAST_PARTIAL = 4,
    STATUS_CANCELLED = 5,
};

/* What jobs on one template have in common. Negative is unknown. */
struct likeness {
    int64_t user, group, cores, memory_mib;
};

struct logged_job {
    int64_t submit_s;
    int line;
    uint32_t place;
    int32_t number;
    int64_t run_s;
    int64_t wait_s;
    struct likeness likeness;
};

struct swf {
    struct workload workload;
    struct classad_context *context;
    struct swf_file *file;
    bool is_read;
    int64_t job_count;
    int64_t latest_submit_s; /* of the jobs taken */
    struct heap ahead;
    GHashTable *templates; /* by likeness */
};

static bool is_submitted_before(const void *left, const void *right)
{
    const struct logged_job *a = left, *b = right;
    if (a->submit_s != b->submit_s)
        return a->submit_s < b->submit_s;
    return a->number != b->number ? a->number < b->number : a->line < b->line;
}

static const struct heap_order submit_order = {is_submitted_before,
                                               offsetof(struct logged_job, place)};

static guint likeness_hash(gconstpointer arg)
{
    const struct likeness *key = arg;
    return (((guint)key->user * 1021 + (guint)key->group) * 1021 + (guint)key->cores) * 1021 +
           (guint)key->memory_mib;
}

static gboolean likeness_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(struct likeness)) == 0;
}

static int64_t requested_or_given(int64_t requested, int64_t given)
{
    return requested > 0 ? requested : given;
}

static struct likeness likeness_of(const int64_t *field)
{
    int64_t cores =
        requested_or_given(field[SWF_REQUESTED_PROCESSORS], field[SWF_ALLOCATED_PROCESSORS]);
    double memory_kib =
        (double)requested_or_given(field[SWF_REQUESTED_KIB], field[SWF_USED_KIB]) * (double)cores;
    int64_t memory_mib = (int64_t)CLAMP((memory_kib + 1023) / 1024, 1, RESOURCE_AMOUNT_LIMIT);
    return (struct likeness){field[SWF_USER], field[SWF_GROUP], cores, memory_mib};
}

/* Why a record gives no job, or NULL. */
static const char *obstacle_of(const int64_t *field)
{
    if (field[SWF_STATUS] >= STATUS_FIRST_PARTIAL && field[SWF_STATUS] <= STATUS_LAST_PARTIAL)
        return "part of another record's run";
    if (field[SWF_STATUS] == STATUS_CANCELLED && field[SWF_RUN_S] <= 0)
        return "never ran";
    if (field[SWF_RUN_S] < 0 || field[SWF_RUN_S] > NOTATION_LONGEST_S)
        return "no usable run time";
    if (field[SWF_SUBMIT_S] < 0 || field[SWF_SUBMIT_S] > SOURCE_LATEST_S)
        return "no usable submit time";
    if (field[SWF_REQUESTED_PROCESSORS] <= 0 && field[SWF_ALLOCATED_PROCESSORS] <= 0)
        return "no processor count";
    if (field[SWF_JOB] < 0 || field[SWF_JOB] > INT32_MAX)
        return "no usable job number";
    return NULL;
}

static bool add_record(struct swf *swf, const struct swf_record *record, struct error *err)
{
    const int64_t *field = record->field;
    const char *obstacle = obstacle_of(field);
    if (obstacle) {
        source_skip(&swf->workload, obstacle);
        return true;
    }
    if (field[SWF_SUBMIT_S] < swf->latest_submit_s - MAX_DELAY_S)
        return error_at(err, (struct origin){swf_file_name(swf->file), record->line},
                        "this job is more than %d jobs and an hour out of order: sort the records "
                        "by their second field",
                        LOOK_AHEAD_JOBS);
    struct logged_job job = {
        .submit_s = MAX(field[SWF_SUBMIT_S], swf->latest_submit_s),
        .line = record->line,
        .number = (int32_t)field[SWF_JOB],
        .run_s = MAX(field[SWF_RUN_S], 1),
        .wait_s = field[SWF_WAIT_S],
        .likeness = likeness_of(field),
    };
    heap_add(&swf->ahead, g_memdup2(&job, sizeof job));
    swf->job_count++;
    return true;
}

static bool look_ahead(struct swf *swf, struct error *err)
{
    while (!swf->is_read && swf->ahead.count < LOOK_AHEAD_JOBS) {
        struct swf_record record;
        if (!swf_file_next(swf->file, &record, err))
            return false;
        swf->is_read = record.line == 0;
        if (!swf->is_read && !add_record(swf, &record, err))
            return false;
    }
    swf->workload.job_count = swf->is_read ? swf->job_count : swf_file_header(swf->file).job_count;
    return true;
}

static struct classad *template_create(struct classad_context *context,
                                       const struct likeness *likeness)
{
    g_autofree char *user = g_strdup_printf("user%" PRId64, likeness->user);
    g_autofree char *group = g_strdup_printf("group%" PRId64, likeness->group);
    struct classad *ad = source_plain_job(context, likeness->user < 0 ? "unknown" : user,
                                          likeness->group < 0 ? NULL : group);
    classad_set_integer(ad, "RequestCpus", likeness->cores);
    classad_set_integer(ad, "RequestMemory", likeness->memory_mib);
    return ad;
}

static struct classad *template_for(struct swf *swf, const struct likeness *likeness)
{
    struct classad *template = g_hash_table_lookup(swf->templates, likeness);
    if (template)
        return template;
    if (g_hash_table_size(swf->templates) == MAX_TEMPLATES)
        g_hash_table_remove_all(swf->templates);
    template = template_create(swf->context, likeness);
    g_hash_table_insert(swf->templates, g_memdup2(likeness, sizeof *likeness), template);
    return template;
}

static int64_t swf_next_ms(const struct workload *workload)
{
    const struct swf *swf = (const struct swf *)workload;
    const struct logged_job *job = heap_first(&swf->ahead);
    return job ? (swf_file_header(swf->file).start_s + job->submit_s) * MS_PER_S : NEVER;
}

static bool swf_take(struct workload *workload, UNUSED int64_t now_ms, struct arrival *arrival,
                     struct error *err)
{
    struct swf *swf = (struct swf *)workload;
    int64_t queued_s = whole_seconds(swf_next_ms(workload));
    g_autofree struct logged_job *job = heap_first(&swf->ahead);
    heap_remove(&swf->ahead, job);
    swf->latest_submit_s = job->submit_s;
    if (!look_ahead(swf, err))
        return false;
    *arrival = (struct arrival){
        .id = {job->number, 0},
        .queue = -1,
        .ad = source_job_on(template_for(swf, &job->likeness), queued_s),
        .run_ms = job->run_s * MS_PER_S,
        .real_wait_ms = job->wait_s < 0 ? -1 : job->wait_s * MS_PER_S,
    };
    return true;
}

static void swf_destroy(struct workload *workload)
{
    struct swf *swf = (struct swf *)workload;
    for (struct logged_job *job; (job = heap_first(&swf->ahead)); g_free(job))
        heap_remove(&swf->ahead, job);
    g_hash_table_unref(swf->templates);
    swf_file_close(swf->file);
    source_finish(workload);
    g_free(swf);
}

struct workload *workload_from_swf(struct classad_context *context, const char *path,
                                   struct error *err)
{
    static const struct workload_methods methods = {swf_next_ms, swf_take, .destroy = swf_destroy};
    struct swf_file *file = swf_file_open(path, err);
    if (!file)
        return NULL;
    struct swf *swf = g_new(struct swf, 1);
    *swf = (struct swf){
        .context = context,
        .file = file,
        .ahead.order = &submit_order,
        .templates = g_hash_table_new_full(likeness_hash, likeness_equal, g_free,
                                           (GDestroyNotify)classad_release),
    };
    source_init(&swf->workload, &methods);
    OWNED(workload) *workload = &swf->workload;
    if (!look_ahead(swf, err) ||
        (swf->job_count == 0 && !source_fail_empty(workload, swf_file_name(file), err)))
        return NULL;
    workload->start_ms = swf_next_ms(workload);
    return g_steal_pointer(&workload);
}
