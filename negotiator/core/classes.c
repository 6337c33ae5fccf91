#include "negotiator/core/classes.h"

#include "common/alternatives.h"
#include "common/nodes.h"
#include "negotiator/core/gangs/blocks.h"

enum {
    EXAMPLE_LIMIT = 256,
    TRIES_BEFORE_STUDY = 4,
};

/* A job as it was when it was classed. Jobs on its base, such as its cluster's, are mostly alike.
 */
struct example {
    struct classes *classes;
    struct classad *job;
    struct job_class *class;
};

struct classes {
    struct farm *farm;
    const struct concurrency *concurrency;
    GHashTable *all;
    GHashTable *examples; /* by base */
    struct classad_expr *condition;
    struct classad_expr *all_that_matters;

    /* What the classes were made for. */
    uint64_t vocabulary;
    int kind_count;
    const struct classad *sample;
    size_t heeded_bytes;
    guint size_count;
};

static guint class_hash(gconstpointer class)
{
    return ((const struct job_class *)class)->hash;
}

static gboolean class_equal(gconstpointer a, gconstpointer b)
{
    return classad_equal(((const struct job_class *)a)->ad, ((const struct job_class *)b)->ad);
}

static void example_destroy(void *doomed)
{
    struct example *example = doomed;
    classes_release(example->classes, example->class);
    classad_release(example->job);
    g_free(example);
}

struct classes *classes_create(struct farm *farm, const struct concurrency *concurrency)
{
    struct classes *classes = g_new(struct classes, 1);
    *classes = (struct classes){
        .farm = farm,
        .concurrency = concurrency,
        .all = g_hash_table_new(class_hash, class_equal),
        .examples = g_hash_table_new_full(NULL, NULL, NULL, example_destroy),
    };
    classes_renew(classes);
    return classes;
}

void classes_destroy(struct classes *classes)
{
    if (!classes)
        return;
    g_hash_table_unref(classes->examples);
    g_hash_table_unref(classes->all);
    classad_expr_release(classes->condition);
    classad_expr_release(classes->all_that_matters);
    g_free(classes);
}

const struct classad_expr *classes_condition(const struct classes *classes)
{
    return classes->condition;
}

bool classes_outdated(const struct classes *classes)
{
    const struct farm *farm = classes->farm;
    return classes->vocabulary != classad_table_vocabulary(farm->table) ||
           classes->kind_count != farm->kinds->count || classes->sample != farm->sample ||
           classes->size_count != farm->sizes->len ||
           classes->heeded_bytes != farm->heeded_text->len;
}

/* The requests come first because on a busy farm they rule out most slots, cheaply. They only spare
 * shape_fits() the slots that it would refuse. */
void classes_renew(struct classes *classes)
{
    const struct farm *farm = classes->farm;
    g_hash_table_remove_all(classes->examples);
    g_autoptr(GString) text = g_string_new(NULL);
    for (const struct resource_kind *kind = farm->kinds->kind;
         kind < farm->kinds->kind + farm->kinds->count; kind++)
        g_string_append_printf(text, "(MY.%s ?: 0) <= (TARGET.%s ?: 0) && ", kind->request,
                               kind->name);
    g_string_append(text, "MY.Requirements && TARGET.Requirements");
    classad_expr_release(classes->condition);
    classes->condition = classad_parse_builtin(farm->context, text->str);

    g_string_append(text, " && MY.ConcurrencyLimits && MY.Evictable && MY.NiceUser");
    g_string_append(text, " && MY." SHAPE_DURATION_ATTRIBUTE);
    g_string_append(text, " && MY." NODE_COUNT_ATTRIBUTE " && MY." ALTERNATIVES_ATTRIBUTE);
    g_string_append(text, farm->heeded_text->str);
    classad_expr_release(classes->all_that_matters);
    classes->all_that_matters = classad_parse_builtin(farm->context, text->str);

    classes->vocabulary = classad_table_vocabulary(farm->table);
    classes->kind_count = farm->kinds->count;
    classes->sample = farm->sample;
    classes->size_count = farm->sizes->len;
    classes->heeded_bytes = farm->heeded_text->len;
}

static bool requests_are_plain(const struct classad *job, const struct resource_kinds *kinds)
{
    for (int i = 0; i < kinds->count; i++) {
        const struct classad_expr *request = classad_get(job, kinds->kind[i].request);
        if (request && !classad_expr_literal(request))
            return false;
    }
    return true;
}

static bool heeded_are_plain(const struct classes *classes, const struct classad *job)
{
    for (struct classad_cursor at = {.ad = classes->farm->heeded_names}; classad_next(&at);) {
        const struct classad_expr *expr = classad_find(job, at.attribute.name);
        if (expr && !classad_expr_literal(expr))
            return false;
    }
    return true;
}

static void round_once(const struct classes *classes, struct job_class *class, int64_t now_ms)
{
    const struct farm *farm = classes->farm;
    class->rounding_is_fixed =
        farm->sample && class->shape_is_fixed && heeded_are_plain(classes, class->ad);
    if (!class->rounding_is_fixed)
        return;
    struct resources plenty;
    for (int i = 0; i < RESOURCE_KIND_LIMIT; i++)
        plenty.amount[i] = RESOURCE_AMOUNT_LIMIT;
    class->rounded =
        slot_ad_portion(farm->sample, class->ad, farm->kinds, &class->shape, &plenty, now_ms);
}

static struct job_class *classify(struct classes *classes, const struct classad *job,
                                  int64_t now_ms);

static void add_alternatives(struct classes *classes, struct job_class *class,
                             const struct classad *job, int64_t now_ms)
{
    int count = alternatives_count(job);
    class->alternatives = count > 0 ? g_ptr_array_new() : NULL;
    class->is_gang = count > 0 || class->shape.nodes > 1;
    for (int shape = 1; shape <= count; shape++) {
        OWNED(classad) *view = alternatives_view(job, shape);
        struct job_class *other = classify(classes, view, now_ms);
        other->references++;
        class->changes_unseen |= other->changes_unseen;
        g_ptr_array_add(class->alternatives, other);
    }
}

static struct job_class *add_class(struct classes *classes, const struct job_class *sought,
                                   const struct classad *job, int64_t now_ms)
{
    const struct farm *farm = classes->farm;
    struct job_class *class = g_memdup2(sought, sizeof *sought);
    classad_retain(class->ad);
    if (shape_of_job(job, NULL, farm->kinds, now_ms, &class->shape, NULL)) {
        class->shape_is_fixed = requests_are_plain(job, farm->kinds);
        class->weight = farm_quote(farm, &class->shape.per_node, job, now_ms) * class->shape.nodes;
    } else {
        class->shape = (struct shape){.nodes = 1, .per_node.amount[RESOURCE_CPUS] = 1};
        class->weight = 1;
    }
    round_once(classes, class, now_ms);
    class->evictable = job_accepts_eviction(job);
    class->limits = concurrency_needs(classes->concurrency, class->ad);
    g_hash_table_add(classes->all, class);
    add_alternatives(classes, class, job, now_ms);
    return class;
}

static struct job_class *classify(struct classes *classes, const struct classad *job,
                                  int64_t now_ms)
{
    unsigned traits = 0;
    OWNED(classad) *ad =
        classad_table_project(classes->farm->table, classes->all_that_matters, job, &traits);
    struct job_class sought = {
        .ad = ad,
        .hash = classad_hash(ad),
        .changes_unseen = traits & (CLASSAD_READS_CLOCK | CLASSAD_VARIES),
    };
    struct job_class *class = g_hash_table_lookup(classes->all, &sought);
    return class ? class : add_class(classes, &sought, job, now_ms);
}

/* Whether a job on the same base must be in the same class, seen from their own few attributes
 * alone. The class has every attribute of the example that matters, so those that it lacks do not.
 */
static bool is_like(const struct example *example, const struct classad *job)
{
    const struct classad *both[] = {example->job, job};
    for (size_t i = 0; i < G_N_ELEMENTS(both); i++) {
        for (struct classad_cursor at = {.ad = both[i], .own = true}; classad_next(&at);) {
            const struct classad_string *name = at.attribute.name;
            const struct classad_expr *known = classad_find(example->job, name);
            if (known != classad_find(job, name) &&
                (!known || classad_find(example->class->ad, name)))
                return false;
        }
    }
    return true;
}

static void keep_example(struct classes *classes, const struct classad *job,
                         struct job_class *class)
{
    struct example example = {classes, classad_copy(job), class};
    class->references++;
    if (g_hash_table_size(classes->examples) == EXAMPLE_LIMIT)
        g_hash_table_remove_all(classes->examples);
    g_hash_table_replace(classes->examples, classad_base(job), g_memdup2(&example, sizeof example));
}

struct job_class *classes_of_job(struct classes *classes, const struct classad *job, int64_t now_ms)
{
    const struct example *example = g_hash_table_lookup(classes->examples, classad_base(job));
    bool known = example && is_like(example, job);
    struct job_class *class = known ? example->class : classify(classes, job, now_ms);
    class->references++;
    if (!known && classad_base(job))
        keep_example(classes, job, class);
    return class;
}

void classes_release(struct classes *classes, struct job_class *class)
{
    if (--class->references > 0)
        return;
    g_hash_table_remove(classes->all, class);
    for (int shape = 1; shape < class_shape_count(class); shape++)
        classes_release(classes, class_shape(class, shape));
    g_clear_pointer(&class->alternatives, g_ptr_array_unref);
    classad_release(class->ad);
    g_clear_pointer(&class->limits, g_array_unref);
    classad_rows_finish(&class->homes);
    classad_rows_finish(&class->roomy);
    g_free(class);
}

bool class_has_room(const struct job_class *class, const struct farm *farm, const struct slot *slot,
                    bool may_take_kept)
{
    for (int kind = 0; kind < farm->kinds->count; kind++) {
        int64_t wanted = class->shape.per_node.amount[kind];
        int64_t kept = slot->hold && !may_take_kept ? slot->kept.amount[kind] : 0;
        if (wanted > 0 && wanted + kept > slot->total.amount[kind] - slot->used.amount[kind])
            return false;
    }
    return true;
}

static void review_room(const struct farm *farm, struct job_class *class, size_t row)
{
    const struct slot *slot = farm->by_row->pdata[row];
    if (slot && class_has_room(class, farm, slot, false))
        classad_rows_add(&class->roomy, row);
    else
        classad_rows_remove(&class->roomy, row);
}

const struct classad_rows *classes_roomy(struct classes *classes, struct job_class *class)
{
    const struct farm *farm = classes->farm;
    size_t worth_replaying = MIN(farm->by_row->len, FARM_RECENT_CHANGES);
    if (farm->version - class->roomy_version > worth_replaying) {
        for (size_t row = 0; row < farm->by_row->len; row++)
            review_room(farm, class, row);
    } else {
        size_t last_row = CLASSAD_NO_ROW; /* changes to one row tend to come together */
        for (uint64_t version = class->roomy_version; version < farm->version; version++) {
            size_t row = farm->changed_rows[version % FARM_RECENT_CHANGES];
            if (row != last_row)
                review_room(farm, class, last_row = row);
        }
    }
    class->roomy_version = farm->version;
    return &class->roomy;
}

static bool is_homeless(struct classes *classes, struct job_class *class, int64_t now_ms)
{
    for (int shape = 1; shape < class_shape_count(class); shape++) {
        classes_homes(classes, class_shape(class, shape), now_ms);
        if (!class_shape(class, shape)->homeless)
            return false;
    }
    return class->shape.nodes == 1
               ? !classad_rows_any(&class->homes)
               : blocks_most_machines(classes->farm, &class->homes) < class->shape.nodes;
}

const struct classad_rows *classes_homes(struct classes *classes, struct job_class *class,
                                         int64_t now_ms)
{
    struct farm *farm = classes->farm;
    if (class->homes_version != farm->roster_version ||
        (class->changes_unseen && class->homes_ms != now_ms)) {
        struct classad_query query = {classes->condition, class->ad,
                                      .now_s = whole_seconds(now_ms)};
        classad_rows_copy(&class->homes, &farm->advertised);
        classad_table_keep_true(farm_emptied(farm), &query, &class->homes);
        class->homes_version = farm->roster_version;
        class->homes_ms = now_ms;
        class->homeless = is_homeless(classes, class, now_ms);
    }
    return &class->homes;
}

const struct classad_rows *classes_sure_homes(struct classes *classes, struct job_class *class,
                                              int64_t now_ms)
{
    struct farm *farm = classes->farm;
    class->tries += class->tries < TRIES_BEFORE_STUDY;
    if (class->tries < TRIES_BEFORE_STUDY || class->changes_unseen || !class->shape_is_fixed)
        return NULL;
    if (class->settled_version != farm->roster_version) {
        struct classad_query query = {classes->condition, class->ad, .memo = &class->memo};
        class->is_settled = farm_room_settles(farm, &query, &class->shape);
        class->settled_version = farm->roster_version;
    }
    return class->is_settled ? classes_homes(classes, class, now_ms) : NULL;
}
