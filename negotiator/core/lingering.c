#include "negotiator/core/lingering.h"

enum {
    HOME_LIMIT = 256, /* a job with more is at home anywhere */
    LOOK_LIMIT = 256, /* among one submitter's jobs that want a place, and in one step */
};

/* A job under one of the places that it wants. */
struct listing {
    GSequenceIter *entry; /* of the lingerer */
    const struct classad_expr *place;
};

struct lingerer {
    struct job *job;
    int64_t wait_ms[PLACE_COUNT];
    int64_t since_ms; /* NEVER until it turns a slot down */
    GArray *homes;    /* struct place; NULL until they are wanted */
    uint64_t atlas_version;

    /* While it stands aloof. */
    struct listing *listings; /* one for each home */
    char *submitter;
    int64_t relents_ms;
    uint32_t place;
};

struct lingering {
    struct farm *farm;
    struct atlas *atlas;
    struct classes *classes;
    struct waiting *waiting;
    GHashTable *all;      /* by job */
    GHashTable *by_place; /* a sequence of lingerers for each, as compare_listed() has it */
    struct heap aloof;
};

static bool relents_sooner(const void *left, const void *right)
{
    const struct lingerer *a = left, *b = right;
    return a->relents_ms != b->relents_ms ? a->relents_ms < b->relents_ms
                                          : job_before(a->job, b->job);
}

static const struct heap_order aloof_order = {relents_sooner, offsetof(struct lingerer, place)};

static void lingerer_destroy(void *doomed)
{
    struct lingerer *lingerer = doomed;
    g_clear_pointer(&lingerer->homes, g_array_unref);
    g_free(lingerer->listings);
    g_free(lingerer->submitter);
    g_free(lingerer);
}

struct lingering *lingering_create(struct farm *farm, struct atlas *atlas, struct classes *classes,
                                   struct waiting *waiting)
{
    struct lingering *lingering = g_new(struct lingering, 1);
    *lingering = (struct lingering){
        .farm = farm,
        .atlas = atlas,
        .classes = classes,
        .waiting = waiting,
        .all = g_hash_table_new_full(NULL, NULL, NULL, lingerer_destroy),
        .by_place = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_sequence_free),
        .aloof.order = &aloof_order,
    };
    return lingering;
}

void lingering_destroy(struct lingering *lingering)
{
    if (!lingering)
        return;
    g_hash_table_unref(lingering->all);
    g_hash_table_unref(lingering->by_place);
    g_free(lingering->aloof.items);
    g_free(lingering);
}

/* What it wants */

/* NULL if the job does not ask to wait, or has nothing to wait for. */
static struct lingerer *lingerer_of(struct lingering *lingering, struct job *job)
{
    const struct classad_expr *rank = job_rank(job->ad);
    if (!rank || classad_expr_literal(rank))
        return NULL;
    struct lingerer *known = g_hash_table_lookup(lingering->all, job);
    if (known)
        return known;
    struct lingerer lingerer = {job, .since_ms = NEVER};
    bool asks = false;
    for (int level = 0; level < PLACE_COUNT; level++) {
        int64_t wait_s = classad_integer_of(job->ad, locality_words[level].wait, 0);
        lingerer.wait_ms[level] = CLAMP(wait_s, 0, INT32_MAX) * MS_PER_S;
        asks |= wait_s > 0;
    }
    if (asks)
        g_hash_table_insert(lingering->all, job, known = g_memdup2(&lingerer, sizeof lingerer));
    return known;
}

/* The farthest that it would go now, and until when. */
static enum locality sights_of(const struct lingerer *lingerer, int64_t now_ms, int64_t *until_ms)
{
    enum locality level = LOCALITY_MACHINE;
    *until_ms = MIN(lingerer->since_ms, now_ms);
    while (level < LOCALITY_REMOTE && (*until_ms += lingerer->wait_ms[level]) <= now_ms)
        level++;
    return level;
}

static GArray *find_homes(const struct lingering *lingering, const struct job *job, int64_t now_ms)
{
    struct classad_query rank = {job_rank(job->ad), job->ad, .now_s = whole_seconds(now_ms)};
    AUTO_ROWS best = {0};
    classad_rows_copy(&best, classes_homes(lingering->classes, job->lane->class, now_ms));
    classad_table_keep_highest(farm_emptied(lingering->farm), &rank, &best);

    GArray *homes = g_array_new(false, false, sizeof(struct place));
    g_array_set_clear_func(homes, place_release);
    const struct machine *last = NULL;
    CLASSAD_ROWS_EACH(row, &best) {
        const struct slot *slot = lingering->farm->by_row->pdata[row];
        if (slot->machine == last)
            continue;
        if (homes->len == HOME_LIMIT)
            return g_array_set_size(homes, 0);
        last = slot->machine;
        struct place home = place_retain(atlas_of_slot(lingering->atlas, slot));
        g_array_append_val(homes, home);
    }
    return homes;
}

static const struct place *home_of(const struct lingerer *lingerer, guint index)
{
    return &g_array_index(lingerer->homes, struct place, index);
}

/* A listed job keeps the homes that it is listed under. */
static void renew_homes(struct lingering *lingering, struct lingerer *lingerer, int64_t now_ms)
{
    uint64_t version = atlas_version(lingering->atlas);
    if (lingerer->homes && (lingerer->listings || lingerer->atlas_version == version))
        return;
    g_clear_pointer(&lingerer->homes, g_array_unref);
    lingerer->homes = find_homes(lingering, lingerer->job, now_ms);
    lingerer->atlas_version = version;
}

bool lingering_accepts(struct lingering *lingering, struct job *job, const struct slot *slot,
                       int64_t now_ms)
{
    struct lingerer *lingerer = lingerer_of(lingering, job);
    int64_t until_ms;
    enum locality sights = lingerer ? sights_of(lingerer, now_ms, &until_ms) : LOCALITY_REMOTE;
    if (sights == LOCALITY_REMOTE)
        return true;
    renew_homes(lingering, lingerer, now_ms);
    const struct place *offered = atlas_of_slot(lingering->atlas, slot);
    for (guint i = 0; i < lingerer->homes->len; i++)
        if (place_distance(home_of(lingerer, i), offered) <= sights)
            return true;
    return lingerer->homes->len == 0;
}

/* Standing aloof */

static const struct classad_expr *widest_name(const struct place *home, enum locality sights)
{
    while (sights > LOCALITY_MACHINE && !home->name[sights])
        sights--;
    return home->name[sights];
}

/* By submitter, and then in the order of its turns. One without a job comes after all of those. */
static int compare_listed(gconstpointer left, gconstpointer right, UNUSED void *arg)
{
    const struct lingerer *a = left, *b = right;
    int by_submitter = strcmp(a->submitter, b->submitter);
    if (by_submitter || a->job == b->job)
        return by_submitter;
    return !b->job || (a->job && job_before(a->job, b->job)) ? -1 : 1;
}

static void list(struct lingering *lingering, struct lingerer *lingerer, int64_t now_ms)
{
    enum locality sights = sights_of(lingerer, now_ms, &lingerer->relents_ms);
    lingerer->submitter = g_strdup(lingerer->job->lane->submitter->name);
    lingerer->listings = g_new(struct listing, lingerer->homes->len);
    for (guint i = 0; i < lingerer->homes->len; i++) {
        const struct classad_expr *place = widest_name(home_of(lingerer, i), sights);
        GSequence *listed = g_hash_table_lookup(lingering->by_place, place);
        if (!listed)
            g_hash_table_insert(lingering->by_place, (void *)place, listed = g_sequence_new(NULL));
        lingerer->listings[i] = (struct listing){
            g_sequence_insert_sorted(listed, lingerer, compare_listed, NULL), place};
    }
    heap_add(&lingering->aloof, lingerer);
}

static void unlist(struct lingering *lingering, struct lingerer *lingerer)
{
    g_autofree struct listing *listings = g_steal_pointer(&lingerer->listings);
    if (!listings)
        return;
    for (guint i = 0; i < lingerer->homes->len; i++) {
        GSequence *listed = g_sequence_iter_get_sequence(listings[i].entry);
        g_sequence_remove(listings[i].entry);
        if (g_sequence_is_empty(listed))
            g_hash_table_remove(lingering->by_place, listings[i].place);
    }
    g_clear_pointer(&lingerer->submitter, g_free);
    heap_remove(&lingering->aloof, lingerer);
}

void lingering_stand_aloof(struct lingering *lingering, struct job *job, int64_t now_ms)
{
    struct lingerer *lingerer = g_hash_table_lookup(lingering->all, job);
    lingerer->since_ms = MIN(lingerer->since_ms, now_ms);
    unlist(lingering, lingerer);
    list(lingering, lingerer, now_ms);
    waiting_set_aloof(lingering->waiting, job, true);
}

enum locality lingering_sights(const struct lingering *lingering, const struct job *job,
                               int64_t now_ms, int64_t *until_ms)
{
    const struct lingerer *lingerer = g_hash_table_lookup(lingering->all, job);
    return lingerer && lingerer->listings ? sights_of(lingerer, now_ms, until_ms) : LOCALITY_REMOTE;
}

static void call(struct lingering *lingering, struct lingerer *lingerer)
{
    unlist(lingering, lingerer);
    waiting_set_aloof(lingering->waiting, lingerer->job, false);
}

static bool could_use(const struct lingerer *lingerer, const struct slot *slot)
{
    const struct job_class *class = lingerer->job->lane->class;
    struct room room = slot_room(slot);
    return class && resources_fit(&class->shape.per_node, &room.free);
}

/* Adds as many of one submitter's jobs as could fill the slot, and returns the next submitter's
 * first. */
static GSequenceIter *gather_callable(GSequenceIter *entry, const struct slot *slot,
                                      GPtrArray *called)
{
    struct lingerer last = {.submitter = ((struct lingerer *)g_sequence_get(entry))->submitter};
    GSequenceIter *end =
        g_sequence_search(g_sequence_iter_get_sequence(entry), &last, compare_listed, NULL);
    int64_t enough = called->len + slot->open_cores;
    for (int looked = 0; entry != end && looked < LOOK_LIMIT && called->len < enough; looked++) {
        if (could_use(g_sequence_get(entry), slot))
            g_ptr_array_add(called, g_sequence_get(entry));
        entry = g_sequence_iter_next(entry);
    }
    return end;
}

/* Some of every submitter's, since it is not known whose turn it will be. */
static void call_to(struct lingering *lingering, const struct slot *slot, GSequence *listed)
{
    g_autoptr(GPtrArray) called = g_ptr_array_new();
    for (GSequenceIter *entry = g_sequence_get_begin_iter(listed); !g_sequence_iter_is_end(entry);)
        entry = gather_callable(entry, slot, called);
    for (guint i = 0; i < called->len; i++)
        call(lingering, called->pdata[i]);
}

void lingering_call_back(struct lingering *lingering)
{
    if (lingering->aloof.count == 0)
        return;
    CLASSAD_ROWS_EACH(row, &lingering->farm->open) {
        const struct slot *slot = lingering->farm->by_row->pdata[row];
        const struct place *place = atlas_of_slot(lingering->atlas, slot);
        for (int level = 0; level < PLACE_COUNT; level++) {
            GSequence *listed = g_hash_table_lookup(lingering->by_place, place->name[level]);
            if (listed && place->name[level])
                call_to(lingering, slot, listed);
        }
    }
}

void lingering_rank_changed(struct lingering *lingering, struct job *job)
{
    struct lingerer *lingerer = g_hash_table_lookup(lingering->all, job);
    if (!lingerer)
        return;
    call(lingering, lingerer);
    g_clear_pointer(&lingerer->homes, g_array_unref);
}

void lingering_forget(struct lingering *lingering, struct job *job)
{
    struct lingerer *lingerer = g_hash_table_lookup(lingering->all, job);
    if (!lingerer)
        return;
    unlist(lingering, lingerer);
    g_hash_table_remove(lingering->all, job);
}

int64_t lingering_due_ms(const struct lingering *lingering)
{
    const struct lingerer *first = heap_first(&lingering->aloof);
    return first ? first->relents_ms : NEVER;
}

bool lingering_work(struct lingering *lingering, int64_t now_ms)
{
    int called = 0;
    for (; called < LOOK_LIMIT && lingering_due_ms(lingering) <= now_ms; called++)
        call(lingering, heap_first(&lingering->aloof));
    return called > 0;
}
