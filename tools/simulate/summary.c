#include "tools/simulate/summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/words.h"
#include "tools/simulate/levels.h"
#include "tools/simulate/rows.h"
#include "tools/simulator/results/hunger.h"

struct section {
    const char *noun;
    const char *heading;
    size_t list_offset; /* in struct results, of an array whose elements start with a cohort */
    bool has_quota;
};

static const struct section sections[] = {
    {"group", "GROUP", offsetof(struct results, groups), .has_quota = true},
    {"queue", "QUEUE", offsetof(struct results, queues), .has_quota = false},
    {"shape", "SHAPE", offsetof(struct results, shapes), .has_quota = false},
};

/* NULL past the last. */
static const struct cohort *cohort_at(const struct results *results, const struct section *section,
                                      size_t index)
{
    GArray *list = G_STRUCT_MEMBER(GArray *, results, section->list_offset);
    size_t size = g_array_get_element_size(list);
    return index < list->len ? (const struct cohort *)(list->data + index * size) : NULL;
}

static void add_waits(struct table *table, const struct waits *waits)
{
    const double seconds[] = {waits->median_s, waits->p95_s, waits->longest_s};
    for (size_t i = 0; i < G_N_ELEMENTS(seconds); i++)
        table_add(table, "%s", waits->count ? duration_words(seconds[i]).text : "-");
}

static void add_cohort(struct table *table, const struct section *section,
                       const struct cohort *cohort)
{
    table_add(table, "%s", percent_words(cohort->share).text);
    if (section->has_quota)
        table_add(table, "%s", percent_words(cohort->quota_share).text);
    table_add(table, "%" PRId64, cohort->started);
    table_add(table, "%" PRId64, cohort->waiting_at_end);
    add_waits(table, &cohort->waits);
    table_add(table, "%s", cohort->starved ? duration_words(cohort->drought_s).text : "-");
}

struct row {
    const struct cohort *cohort;
    size_t variant;
    size_t place; /* of the first row with that name */
};

static int compare_places(const void *a, const void *b)
{
    const struct row *first = a, *second = b;
    return (first->place > second->place) - (first->place < second->place);
}

/* Cohorts that had jobs. Variants with different configurations may not have the same ones. */
static GArray *gather_rows(const GPtrArray *variants, const struct section *section)
{
    GArray *rows = g_array_new(false, false, sizeof(struct row));
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t variant = 0; variant < variants->len; variant++) {
        const struct cohort *cohort = NULL;
        for (size_t i = 0; (cohort = cohort_at(variant_at(variants, variant), section, i)); i++) {
            if (!g_hash_table_contains(places, cohort->name))
                g_hash_table_insert(places, cohort->name,
                                    GUINT_TO_POINTER(g_hash_table_size(places)));
            struct row row = {cohort, variant,
                              GPOINTER_TO_UINT(g_hash_table_lookup(places, cohort->name))};
            if (cohort->arrived > 0)
                g_array_append_val(rows, row);
        }
    }
    g_array_sort(rows, compare_places); /* which is stable */
    return rows;
}

static void print_section(const GPtrArray *variants, const struct section *section)
{
    g_autoptr(GArray) rows = gather_rows(variants, section);
    if (rows->len == 0)
        return;
    g_autofree char *headings =
        g_strconcat(">SHARE", section->has_quota ? " >QUOTA" : "",
                    " >STARTED >WAITING >MEDIAN_WAIT >P95 >LONGEST >STARVED", NULL);
    OWNED(table) *table = rows_begin_table(variants, section->heading, headings);
    for (size_t i = 0; i < rows->len; i++) {
        const struct row *row = &g_array_index(rows, struct row, i);
        rows_begin(table, variants, row->variant, row->cohort->name);
        add_cohort(table, section, row->cohort);
    }
    table_flush(table);
}

static int64_t farm_core_s(const struct results *results)
{
    return results->cores * results->duration_s;
}

static struct words farm_percent(const struct results *results, int64_t core_s)
{
    return percent_words(farm_core_s(results) ? (double)core_s / (double)farm_core_s(results)
                                              : NAN);
}

static void add_core_time(struct table *table, const GPtrArray *variants, size_t variant,
                          const char *name, int64_t core_s)
{
    rows_begin(table, variants, variant, name);
    table_add(table, "%" PRId64, core_s);
    table_add(table, "%s", farm_percent(variant_at(variants, variant), core_s).text);
}

static void print_core_time(const GPtrArray *variants)
{
    OWNED(table) *table = rows_begin_table(variants, "CORES", ">CORE_SECONDS >SHARE");
    for (size_t i = 0; i < variants->len; i++)
        add_core_time(table, variants, i, "busy", variant_at(variants, i)->busy_core_s);
    for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
        g_autofree char *name = g_strconcat("idle: ", idle_cause_title(cause), NULL);
        for (size_t i = 0; i < variants->len; i++)
            add_core_time(table, variants, i, name, variant_at(variants, i)->idle_core_s[cause]);
    }
    for (size_t i = 0; i < variants->len; i++)
        add_core_time(table, variants, i, "the farm", farm_core_s(variant_at(variants, i)));
    table_flush(table);
}

static void print_realism(const GPtrArray *variants)
{
    if (variant_at(variants, 0)->realism.real.count == 0)
        return;
    OWNED(table) *table = rows_begin_table(variants, "WAITS", ">JOBS >MEDIAN >P95 >LONGEST");
    for (size_t i = 0; i < variants->len; i++) {
        const struct realism *realism = &variant_at(variants, i)->realism;
        const char *names[] = {"real", "simulated", "difference, job by job"};
        const struct waits *waits[] = {&realism->real, &realism->simulated, &realism->errors};
        for (size_t row = 0; row < G_N_ELEMENTS(names); row++) {
            rows_begin(table, variants, i, names[row]);
            table_add(table, "%" PRId64, waits[row]->count);
            add_waits(table, waits[row]);
        }
    }
    table_flush(table);
}

static void print_starved(const struct results *results)
{
    bool any = false;
    for (const struct section *section = sections; section < sections + G_N_ELEMENTS(sections);
         section++) {
        const struct cohort *cohort = NULL;
        for (size_t i = 0; (cohort = cohort_at(results, section, i)); i++) {
            if (!cohort->starved)
                continue;
            if (!any)
                puts("Starved, with jobs waiting and under a tenth of their due for an hour or "
                     "more:");
            any = true;
            g_autofree char *name = printable_text(cohort->name);
            printf("  %s %s: for %s, from %s into the run\n", section->noun, name,
                   duration_words(cohort->drought_s).text,
                   duration_words(cohort->drought_from_s).text);
        }
    }
    if (!any && results->duration_s > HUNGER_STARVED_S)
        puts("Nothing starved.");
    else if (!any)
        puts("The run is too short for anything to starve.");
}

static void print_misfits(const struct results *results)
{
    printf("%s could fit no machine, and never ran:\n",
           count_words(results->all.misfits, "job").text);
    for (const struct section *section = sections; section < sections + G_N_ELEMENTS(sections);
         section++) {
        const struct cohort *cohort = NULL;
        for (size_t i = 0; (cohort = cohort_at(results, section, i)); i++) {
            g_autofree char *name = printable_text(cohort->name);
            if (cohort->misfits > 0)
                printf("  %s %s: %" PRId64 "\n", section->noun, name, cohort->misfits);
        }
    }
}

static void print_tasks(const GArray *tasks)
{
    for (size_t i = 0; tasks && i < tasks->len; i++) {
        const struct task_result *task = &g_array_index(tasks, struct task_result, i);
        printf("Task %s is %s", task->name, task->state);
        if (task->ended_s >= 0)
            printf(" after %s", duration_words((double)task->ended_s).text);
        printf(": %" PRId64 " of %s, by %s.\n", task->done,
               count_words(task->units, task->unit).text, count_words(task->jobs, "job").text);
    }
}

static void print_findings(const struct results *results)
{
    const struct cohort *all = &results->all;
    printf("In %s, %s arrived, %" PRId64 " finished and %" PRId64
           " still waited; the farm was %s busy.\n",
           duration_words((double)results->duration_s).text, count_words(all->arrived, "job").text,
           all->completed, all->waiting_at_end, farm_percent(results, results->busy_core_s).text);
    if (all->misfits > 0)
        print_misfits(results);
    if (all->held > 0)
        printf("The machines held %s.\n", count_words(all->held, "job").text);
    if (all->dropped > 0)
        printf("Job policies %sremoved %s, or held them for good.\n",
               results->tasks ? "and tasks " : "", count_words(all->dropped, "job").text);
    if (all->abandoned > 0)
        printf("The policy never let %s finish.\n", count_words(all->abandoned, "job").text);
    int64_t cut_short = all->evictions + all->held + all->abandoned;
    if (cut_short > 0)
        printf("%s lost %.0f core-seconds.\n", count_words(cut_short, "eviction").text,
               all->lost_core_s);
    for (size_t i = 0; i < results->skipped->len; i++) {
        const struct skipped_result *skipped =
            &g_array_index(results->skipped, struct skipped_result, i);
        printf("Skipped %s: %s.\n", count_words(skipped->count, "record").text, skipped->reason);
    }
    print_tasks(results->tasks);
    print_starved(results);
}

static void print_variants(const GPtrArray *variants)
{
    putchar('\n');
    OWNED(table) *table =
        table_create(">VARIANT >BUSY >FINISHED >MEDIAN_WAIT >P95 >LONGEST WITH", "  ");
    for (size_t i = 0; i < variants->len; i++) {
        const struct results *results = variant_at(variants, i);
        table_add(table, "%zu", i + 1);
        table_add(table, "%s", farm_percent(results, results->busy_core_s).text);
        table_add(table, "%" PRId64, results->all.completed);
        add_waits(table, &results->all.waits);
        table_add(table, "%s", results->label);
    }
    table_flush(table);
}

void summary_print(const GPtrArray *variants)
{
    g_autofree char *description = printable_text(variant_at(variants, 0)->description);
    puts(description);
    if (variants->len > 1)
        print_variants(variants);
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        print_section(variants, &sections[i]);
    print_core_time(variants);
    levels_print(variants);
    print_realism(variants);
    for (size_t i = 0; i < variants->len; i++) {
        g_autofree char *label = printable_text(variant_at(variants, i)->label);
        putchar('\n');
        if (variants->len > 1)
            printf("Variant %zu, %s\n", i + 1, label);
        print_findings(variant_at(variants, i));
    }
}
