#include "tools/dump.h"

#include <math.h>

#include "common/slot_ad.h"
#include "negotiator/core/snapshot.h"
#include "tools/ad_file.h"

struct dumped_job {
    struct job_id id;
    int line;
    struct classad *ad;
};

struct dump {
    struct negotiator *negotiator;
    const struct negotiator_setup *setup;
    enum dump_extent extent;
    int64_t now_ms;
    GPtrArray *slots; /* each is a machine of its own, whose peer is its index plus 1 */
    GArray *jobs;     /* struct dumped_job */
    GHashTable *seen; /* what identifies each slot and job so far, to the line where it stood */
    size_t jobs_seen; /* how many of `jobs` are in `seen` */
    bool is_unordered;
    struct classad *typical_job;
    struct classad_expr *slot_requirements;
    struct dump_counts counts;
};

static struct dumped_job *job_at(const struct dump *dump, size_t index)
{
    return &g_array_index(dump->jobs, struct dumped_job, index);
}

struct dump *dump_create(struct negotiator *negotiator, const struct negotiator_setup *setup,
                         enum dump_extent extent, int64_t now_ms)
{
    struct dump *dump = g_new(struct dump, 1);
    *dump = (struct dump){
        .negotiator = negotiator,
        .setup = setup,
        .extent = extent,
        .now_ms = now_ms,
        .slots = classad_array_create(),
        .jobs = g_array_new(false, false, sizeof(struct dumped_job)),
        .seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .slot_requirements = classad_parse_builtin(setup->context, "MY.Start"),
    };
    return dump;
}

void dump_destroy(struct dump *dump)
{
    if (!dump)
        return;
    g_ptr_array_unref(dump->slots);
    for (size_t i = 0; i < dump->jobs->len; i++)
        classad_release(job_at(dump, i)->ad);
    g_array_unref(dump->jobs);
    g_hash_table_unref(dump->seen);
    classad_release(dump->typical_job);
    classad_expr_release(dump->slot_requirements);
    g_free(dump);
}

const struct classad *dump_slot(const struct dump *dump, peer_id peer)
{
    return dump->slots->pdata[peer - 1];
}

struct dump_counts dump_counts(const struct dump *dump)
{
    return dump->counts;
}

static bool is_one_of(const char *text, const char *const *choices)
{
    while (*choices && g_ascii_strcasecmp(text, *choices) != 0)
        choices++;
    return *choices != NULL;
}

#define IS_ONE_OF(text, ...) is_one_of(text, (const char *const[]){__VA_ARGS__, NULL})

/* Takes over `identity`. Counting one thing twice would give a wrong answer in silence. */
static bool is_first_sight(struct dump *dump, char *identity, struct origin at, struct error *err)
{
    int earlier = GPOINTER_TO_INT(g_hash_table_lookup(dump->seen, identity));
    if (earlier)
        error_at(err, at, "%s is already on line %d", identity, earlier);
    g_hash_table_insert(dump->seen, identity, GINT_TO_POINTER(at.line));
    return !earlier;
}

/* A dump does not say how its startds round requests, so the configuration does. */
static void complete_slot(const struct dump *dump, struct classad *ad)
{
    for (struct classad_cursor at = {.ad = dump->setup->settings->slots.rounding};
         classad_next(&at);)
        if (!classad_find(ad, at.attribute.name))
            classad_put(ad, at.attribute);
    if (classad_get(ad, "Requirements"))
        return;
    if (classad_get(ad, "Start"))
        classad_set(ad, "Requirements", dump->slot_requirements);
    else
        classad_set_boolean(ad, "Requirements", true);
}

static bool add_free_slot(struct dump *dump, struct classad *ad, struct error *err)
{
    complete_slot(dump, ad);
    g_ptr_array_add(dump->slots, classad_retain(ad));
    AUTO_MESSAGE arrival = {.kind = MESSAGE_MACHINE};
    arrival.machine = (struct machine_message){
        .name = g_strdup(classad_string_of(ad, "Name", "")),
        .slots = classad_array_create(),
        .claims = g_array_new(false, false, sizeof(struct claim_id)),
    };
    g_ptr_array_add(arrival.machine.slots, classad_retain(ad));
    negotiator_connected(dump->negotiator, dump->slots->len, "dump", ROLE_ADMINISTRATOR);
    negotiator_receive(dump->negotiator, dump->slots->len, &arrival, dump->now_ms);
    GArray *letters = negotiator_outbox(dump->negotiator)->letters;
    const struct message *last = &g_array_index(letters, struct letter, letters->len - 1).message;
    bool accepted = last->kind == MESSAGE_WELCOME || error_set(err, "%s", last->failure);
    g_array_set_size(letters, 0);
    return accepted;
}

/* A partitionable slot shows only what is left of it. */
static bool add_whole_slot(struct dump *dump, struct classad *ad, bool is_claimed, bool is_drained,
                           struct error *err)
{
    struct resource_kinds *kinds = dump->setup->kinds;
    if (!slot_ad_learn_kinds(ad, kinds, err))
        return false;
    struct resources left = slot_ad_resources(ad, kinds), total = left;
    for (int i = 0; slot_ad_is_partitionable(ad) && i < kinds->count; i++)
        total.amount[i] = MAX(left.amount[i], classad_integer_of(ad, kinds->kind[i].total_slot, 0));
    slot_ad_set_resources(ad, kinds, &total);
    if (is_drained) /* which is then simply false */
        classad_remove(ad, "Requirements");
    if (!add_free_slot(dump, ad, err))
        return false;
    g_autofree char *name = g_strdup(classad_string_of(ad, "Name", ""));
    snapshot_occupy(dump->negotiator, name, is_claimed ? NULL : &left, dump->now_ms);
    if (is_drained)
        snapshot_drain(dump->negotiator, name,
                       classad_string_of(ad, "DrainReason", "no reason is given"), dump->now_ms);
    return true;
}

static bool add_sound_slot(struct dump *dump, struct classad *ad, struct error *err)
{
    const char *state = classad_string_of(ad, "State", "");
    bool is_drained = IS_ONE_OF(state, "Drained");
    bool is_claimed =
        IS_ONE_OF(state, "Claimed", "Matched", "Preempting") && !slot_ad_is_partitionable(ad);
    bool is_dynamic = classad_boolean_of(ad, "DynamicSlot", false) ||
                      IS_ONE_OF(classad_string_of(ad, "SlotType", ""), "Dynamic");
    if (!is_drained)
        ++*(is_claimed ? &dump->counts.claimed_slots : &dump->counts.free_slots);
    if (is_claimed && !snapshot_add_claimed_slot(dump->negotiator, ad, dump->now_ms, err))
        return false;
    if (dump->extent == DUMP_WHOLE && !is_dynamic)
        return add_whole_slot(dump, ad, is_claimed, is_drained, err);
    return is_claimed || is_drained || add_free_slot(dump, ad, err);
}

static bool add_slot(void *arg, struct classad *ad, struct origin at, struct error *err)
{
    struct dump *dump = arg;
    const char *untyped = classad_get(ad, "Cpus") ? "Machine" : "";
    if (!IS_ONE_OF(classad_string_of(ad, "MyType", untyped), "Machine", "Slot"))
        return true;
    if (!classad_get(ad, "Name"))
        classad_set(ad, "Name", classad_get(ad, "Machine"));
    const char *name = classad_string_of(ad, "Name", NULL);
    if (!name)
        return error_at(err, at, "this slot has neither a Name nor a Machine");
    if (!is_first_sight(dump, g_strconcat("slot ", name, NULL), at, err))
        return false;
    if (classad_real_of(ad, "Cpus", -1) < 0)
        return error_at(err, at, "this slot's Cpus is not a number from zero up");
    dump->counts.taken_s = MAX(dump->counts.taken_s, classad_integer_of(ad, "MyCurrentTime", 0));
    return add_sound_slot(dump, ad, err) || error_wrap(err, at, "this slot cannot be used");
}

bool dump_read_machines(struct dump *dump, const char *path, struct error *err)
{
    return ad_file_read(dump->setup->context, path, add_slot, dump, err);
}

static bool is_id_part(const struct classad *ad, const char *name, int64_t otherwise)
{
    int64_t number = classad_get(ad, name) ? classad_integer_of(ad, name, -1) : otherwise;
    return number >= 0 && number <= INT32_MAX;
}

/* Queues of several submit hosts may be in one file, and use the same ids. */
static char *job_identity(const struct classad *ad)
{
    const char *global = classad_string_of(ad, "GlobalJobId", NULL);
    struct job_id id = job_id_of(ad);
    return global ? g_strconcat("job ", global, NULL)
                  : g_strdup_printf("job %d.%d", id.cluster, id.proc);
}

/* While the ids ascend, as one queue's do, only a GlobalJobId could be there twice. */
static bool is_new_job(struct dump *dump, const struct classad *ad, struct job_id id,
                       struct origin at, struct error *err)
{
    size_t count = dump->jobs->len;
    dump->is_unordered |= count > 0 && job_id_compare(job_at(dump, count - 1)->id, id) >= 0;
    if (!dump->is_unordered && !classad_get(ad, "GlobalJobId"))
        return true;
    for (; dump->jobs_seen < count; dump->jobs_seen++) {
        const struct dumped_job *job = job_at(dump, dump->jobs_seen);
        g_hash_table_insert(dump->seen, job_identity(job->ad), GINT_TO_POINTER(job->line));
    }
    dump->jobs_seen++;
    return is_first_sight(dump, job_identity(ad), at, err);
}

/* Jobs are mostly alike, so each keeps only what sets it apart from some other. */
static struct classad *thinned(struct dump *dump, struct classad *ad)
{
    if (classad_base(ad))
        return classad_retain(ad);
    if (!dump->typical_job)
        dump->typical_job = classad_flatten(ad);
    return classad_rebase(ad, dump->typical_job);
}

static bool add_job(void *arg, struct classad *ad, struct origin at, struct error *err)
{
    struct dump *dump = arg;
    const char *untyped = classad_get(ad, "ClusterId") ? "Job" : "";
    if (!IS_ONE_OF(classad_string_of(ad, "MyType", untyped), "Job") ||
        (dump->extent != DUMP_WHOLE && classad_integer_of(ad, "JobStatus", JOB_IDLE) != JOB_IDLE) ||
        classad_integer_of(ad, "ProcId", 0) == EVERY_PROC)
        return true;
    if (!is_id_part(ad, "ClusterId", -1) || !is_id_part(ad, "ProcId", 0))
        return error_at(err, at, "this job's ClusterId or ProcId is missing or out of range");
    struct dumped_job job = {.id = job_id_of(ad), .line = at.line};
    if (!is_new_job(dump, ad, job.id, at, err))
        return false;
    if (!classad_get(ad, "Requirements"))
        classad_set_boolean(ad, "Requirements", true);

    /* The negotiator will ask this, and by then a large dump's ranks have left every cache. */
    if (classad_get(ad, "Rank"))
        classad_expr_dependencies(classad_get(ad, "Rank"));
    job.ad = thinned(dump, ad);
    g_array_append_val(dump->jobs, job);
    return true;
}

static int compare_jobs(gconstpointer a, gconstpointer b)
{
    return job_id_compare(((const struct dumped_job *)a)->id, ((const struct dumped_job *)b)->id);
}

/* The queue gets ids of its own, which are distinct and in the same order. */
bool dump_read_jobs(struct dump *dump, const char *path, struct error *err)
{
    if (!ad_file_read(dump->setup->context, path, add_job, dump, err))
        return false;
    if (dump->is_unordered)
        g_array_sort(dump->jobs, compare_jobs);
    for (size_t i = 0; i < dump->jobs->len; i++)
        snapshot_add_job(dump->negotiator, (struct job_id){1, (int32_t)i}, job_at(dump, i)->ad);
    dump->counts.idle_jobs = dump->jobs->len;
    return true;
}

/* Reads Name, Priority and so on, each followed by `suffix`. */
static bool add_priority(struct dump *dump, const struct classad *ad, const char *suffix,
                         struct origin at, struct error *err)
{
    g_autofree char *name = g_strconcat("Name", suffix, NULL);
    g_autofree char *priority = g_strconcat("Priority", suffix, NULL);
    g_autofree char *factor = g_strconcat("PriorityFactor", suffix, NULL);
    g_autofree char *is_group = g_strconcat("IsAccountingGroup", suffix, NULL);
    if (!classad_get(ad, name) || !classad_get(ad, priority) ||
        classad_boolean_of(ad, is_group, false))
        return true;
    double effective = classad_real_of(ad, priority, 0);
    if (!(effective > 0 && isfinite(effective)))
        return error_at(err, at, "%s is not a number above zero", priority);
    double own_factor = classad_real_of(ad, factor, 0);
    snapshot_set_priority(dump->negotiator, classad_string_of(ad, name, ""), effective,
                          isfinite(own_factor) ? own_factor : 0, dump->now_ms);
    dump->counts.priorities++;
    return true;
}

/* condor_userprio prints an ad for each submitter, or one for all with numbered attributes. */
static bool add_priorities(void *dump, struct classad *ad, struct origin at, struct error *err)
{
    g_autoptr(GArray) attributes = classad_sorted(ad);
    for (size_t i = 0; i < attributes->len; i++) {
        const char *name = g_array_index(attributes, struct classad_attribute, i).name->text;
        const char *suffix = name + strlen("Name");
        if (g_ascii_strncasecmp(name, "Name", strlen("Name")) == 0 &&
            !suffix[strspn(suffix, G_CSET_DIGITS)] && !add_priority(dump, ad, suffix, at, err))
            return false;
    }
    return true;
}

bool dump_read_priorities(struct dump *dump, const char *path, struct error *err)
{
    return ad_file_read(dump->setup->context, path, add_priorities, dump, err);
}
