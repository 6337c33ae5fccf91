#include "negotiator/core/classes.h"

struct classes {
    struct farm *farm;
    const struct concurrency *concurrency;
    GHashTable *all;
    struct classad_expr *condition;
    struct classad_expr *all_that_matters;

    /* What the classes were made for. */
    uint64_t vocabulary;
    int kind_count;
    const struct classad *sample;
};

static guint class_hash(gconstpointer class)
{
    return ((const struct job_class *)class)->hash;
}

static gboolean class_equal(gconstpointer a, gconstpointer b)
{
    return classad_equal(((const struct job_class *)a)->ad, ((const struct job_class *)b)->ad);
}

struct classes *classes_create(struct farm *farm, const struct concurrency *concurrency)
{
    struct classes *classes = g_new(struct classes, 1);
    *classes =
        (struct classes){farm, concurrency, .all = g_hash_table_new(class_hash, class_equal)};
    classes_renew(classes);
    return classes;
}

void classes_destroy(struct classes *classes)
{
    if (!classes)
        return;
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
           classes->kind_count != farm->kinds->count || classes->sample != farm->sample;
}

/* The requests come first because on a busy farm they rule out most slots, cheaply. They only spare
 * shape_fits() the slots that it would refuse. */
void classes_renew(struct classes *classes)
{
    const struct farm *farm = classes->farm;
    g_autoptr(GString) text = g_string_new(NULL);
    for (const struct resource_kind *kind = farm->kinds->kind;
         kind < farm->kinds->kind + farm->kinds->count; kind++)
        g_string_append_printf(text, "(MY.%s ?: 0) <= (TARGET.%s ?: 0) && ", kind->request,
                               kind->name);
    g_string_append(text, "MY.Requirements && TARGET.Requirements");
    classad_expr_release(classes->condition);
    classes->condition = classad_parse_builtin(farm->context, text->str);

    g_string_append(text, " && MY.ConcurrencyLimits && MY." SHAPE_DURATION_ATTRIBUTE);
    classad_expr_release(classes->all_that_matters);
    classes->all_that_matters = classad_parse_builtin(farm->context, text->str);

    classes->vocabulary = classad_table_vocabulary(farm->table);
    classes->kind_count = farm->kinds->count;
    classes->sample = farm->sample;
}

static double expected_weight(const struct farm *farm, const struct classad *job, int64_t now_ms)
{
    struct shape shape;
    if (!shape_of_job(job, NULL, farm->kinds, now_ms, &shape, NULL))
        return 1;
    return farm_price(farm, farm->sample, &shape.per_node, job, now_ms);
}

struct job_class *classes_of_job(struct classes *classes, const struct classad *job, int64_t now_ms)
{
    unsigned traits = 0;
    OWNED(classad) *ad =
        classad_table_project(classes->farm->table, classes->all_that_matters, job, &traits);
    struct job_class sought = {.ad = ad, .hash = classad_hash(ad)};
    struct job_class *class = g_hash_table_lookup(classes->all, &sought);
    if (!class) {
        class = g_memdup2(&sought, sizeof sought);
        class->ad = classad_retain(ad);
        class->changes_unseen = traits & (CLASSAD_READS_CLOCK | CLASSAD_VARIES);
        class->weight = expected_weight(classes->farm, job, now_ms);
        class->limits = concurrency_needs(classes->concurrency, ad);
        g_hash_table_add(classes->all, class);
    }
    class->references++;
    return class;
}

void classes_release(struct classes *classes, struct job_class *class)
{
    if (--class->references > 0)
        return;
    g_hash_table_remove(classes->all, class);
    classad_release(class->ad);
    g_clear_pointer(&class->limits, g_array_unref);
    g_free(class);
}

/* The class has every attribute of the sibling that matters, so those that it lacks do not. */
bool class_covers_sibling(const struct job_class *class, const struct classad *sibling,
                          const struct classad *job)
{
    if (!classad_base(job) || classad_base(job) != classad_base(sibling))
        return false;
    const struct classad *both[] = {sibling, job};
    for (size_t i = 0; i < G_N_ELEMENTS(both); i++) {
        for (struct classad_cursor at = {.ad = both[i], .own = true}; classad_next(&at);) {
            const struct classad_string *name = at.attribute.name;
            const struct classad_expr *known = classad_find(sibling, name);
            if (known != classad_find(job, name) && (!known || classad_find(class->ad, name)))
                return false;
        }
    }
    return true;
}
