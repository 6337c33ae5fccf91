#include "negotiator/core/concurrency.h"

#include <math.h>

#include "classad/eval.h"
#include "negotiator/core/groups.h"

struct concurrency {
    const struct negotiator_settings *settings;
    GHashTable *in_use; /* a tally for each name that a running job has */
};

struct need {
    char *name;
    double amount;
    double limit;
};

struct concurrency *concurrency_create(const struct negotiator_settings *settings)
{
    struct concurrency *concurrency = g_new(struct concurrency, 1);
    concurrency->settings = settings;
    concurrency->in_use = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return concurrency;
}

void concurrency_destroy(struct concurrency *concurrency)
{
    if (concurrency)
        g_hash_table_unref(concurrency->in_use);
    g_free(concurrency);
}

static double number_named(const GArray *numbers, const char *name, double otherwise)
{
    for (size_t i = 0; i < numbers->len; i++)
        if (g_str_equal(g_array_index(numbers, struct named_number, i).name, name))
            return g_array_index(numbers, struct named_number, i).number;
    return otherwise;
}

/* "db.read" has its own limit, or else that of the set "db", or else the default. */
static double limit_on(const struct negotiator_settings *settings, const char *name)
{
    const char *dot = strchr(name, '.');
    g_autofree char *set = g_strndup(name, dot ? (size_t)(dot - name) : 0);
    return number_named(settings->limits, name,
                        number_named(settings->limit_set_defaults, set, settings->default_limit));
}

static void need_clear(void *need)
{
    g_free(((struct need *)need)->name);
}

static int compare_needs(gconstpointer a, gconstpointer b)
{
    return strcmp(((const struct need *)a)->name, ((const struct need *)b)->name);
}

/* Reads "name" or "name:amount". */
static struct need need_from(const struct negotiator_settings *settings, const char *item)
{
    const char *colon = strchr(item, ':');
    double amount = colon ? g_ascii_strtod(colon + 1, NULL) : 1;
    char *name = g_ascii_strdown(item, colon ? colon - item : -1);
    return (struct need){name, amount > 0 && isfinite(amount) ? amount : 1,
                         limit_on(settings, name)};
}

GArray *concurrency_needs(const struct concurrency *concurrency, const struct classad *ad)
{
    const char *text = classad_string_of(ad, "ConcurrencyLimits", "");
    int64_t max_running = concurrency->settings->jobs.max_running;
    if (!*text && max_running < 0)
        return NULL;
    g_auto(GStrv) items = g_strsplit_set(text, ", \t", -1);
    GArray *needs = g_array_new(false, false, sizeof(struct need));
    g_array_set_clear_func(needs, need_clear);
    for (char **item = items; *item; item++) {
        if (!**item)
            continue;
        struct need need = need_from(concurrency->settings, *item);
        g_array_append_val(needs, need);
    }
    if (max_running >= 0) /* in upper case, so that no job can name it */
        g_array_append_vals(
            needs, &(struct need){g_strdup("MAX_JOBS_RUNNING"), 1, (double)max_running}, 1);
    g_array_sort(needs, compare_needs);
    return needs;
}

/* `uses` may be NULL. */
static bool fits_beside(GHashTable *uses, const GArray *needs)
{
    double total = 0;
    for (size_t i = 0; needs && i < needs->len; i++) {
        const struct need *need = &g_array_index(needs, struct need, i);
        if (i == 0 || compare_needs(need - 1, need) != 0) { /* a name given twice adds up */
            const struct tally *in_use = uses ? g_hash_table_lookup(uses, need->name) : NULL;
            total = in_use ? in_use->weight : 0;
        }
        total += need->amount;
        if (total > need->limit + WEIGHT_TOLERANCE)
            return false;
    }
    return true;
}

bool concurrency_allows(const struct concurrency *concurrency, const GArray *needs)
{
    return fits_beside(concurrency->in_use, needs);
}

bool concurrency_could_allow(const GArray *needs)
{
    return fits_beside(NULL, needs);
}

void concurrency_charge(struct concurrency *concurrency, const GArray *needs, int count)
{
    for (size_t i = 0; needs && i < needs->len; i++) {
        const struct need *need = &g_array_index(needs, struct need, i);
        struct tally *in_use = g_hash_table_lookup(concurrency->in_use, need->name);
        if (!in_use) {
            in_use = g_new0(struct tally, 1);
            g_hash_table_insert(concurrency->in_use, g_strdup(need->name), in_use);
        }
        tally_change(in_use, need->amount, count);
        if (in_use->count == 0)
            g_hash_table_remove(concurrency->in_use, need->name);
    }
}

double concurrency_amount(const GArray *needs, const char *name)
{
    double amount = 0;
    for (size_t i = 0; needs && i < needs->len; i++)
        if (g_str_equal(g_array_index(needs, struct need, i).name, name))
            amount += g_array_index(needs, struct need, i).amount;
    return amount;
}

GArray *concurrency_lacks(const struct concurrency *concurrency, const GArray *needs)
{
    GArray *lacks = g_array_new(false, false, sizeof(struct concurrency_lack));
    for (size_t i = 0; needs && i < needs->len;) {
        const struct need *need = &g_array_index(needs, struct need, i);
        const struct tally *in_use = g_hash_table_lookup(concurrency->in_use, need->name);
        struct concurrency_lack lack = {need->name, 0, in_use ? in_use->weight : 0, need->limit};
        for (; i < needs->len && compare_needs(need, &g_array_index(needs, struct need, i)) == 0;
             i++)
            lack.amount += g_array_index(needs, struct need, i).amount;
        if (lack.in_use + lack.amount > lack.limit + WEIGHT_TOLERANCE)
            g_array_append_val(lacks, lack);
    }
    return lacks;
}

/* Only the pool's own limits have names in upper case, which are their knobs'. */
char *concurrency_knob(const char *name)
{
    return g_strconcat(name, g_ascii_isupper(*name) ? "" : "_LIMIT", NULL);
}
