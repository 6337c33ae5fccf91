/* warnings.c: what a submitter would otherwise find out hours later. */
#include <inttypes.h>

#include "common/config/text.h"
#include "common/spelling.h"
#include "negotiator/core/why/blame.h"
#include "negotiator/core/why/inquest.h"
#include "negotiator/core/why/why.h"

enum {
    JOBS_LOOKED_AT = 16,
    WARNING_LIMIT = 3,
};

/* A line that quotes a clause has no full stop, and an indented one goes on from it. */
static void append_line(GString *paragraph, const char *line)
{
    if (!*line)
        return;
    if (!g_str_has_suffix(paragraph->str, "."))
        g_string_append_c(paragraph, *line == ' ' ? ',' : '.');
    g_string_append_printf(paragraph, " %s", text_skip_blanks(line));
}

static void warn_if_hopeless(const struct inquest *inquest, GPtrArray *warnings)
{
    struct answer *answer = inquest->answer;
    if (inquest->class->homeless)
        inquest_homeless(inquest);
    inquest_bars(inquest, true);
    if (answer->reasons->len == 0)
        return;
    OWNED(classad) *ad = answer_finish(answer);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "job %s %s.", job_words(inquest->job->ad).text,
                    classad_string_of(ad, "Summary", ""));
    for (guint i = 0; i < answer->details->len; i++)
        append_line(text, answer->details->pdata[i]);
    append_line(text, classad_string_of(ad, "Remedy", ""));
    g_ptr_array_add(warnings, g_string_free(text, false));
}

/* In a pool without groups, an accounting group only names a submitter. */
static void warn_if_groupless(const struct inquest *inquest, GPtrArray *warnings)
{
    const struct groups *groups = inquest->negotiator->groups;
    struct spelling spelling = {.typed = classad_string_of(inquest->job->ad, "AcctGroup", NULL)};
    if (!spelling.typed || inquest->submitter->group->parent)
        return;
    bool has_groups = false;
    for (guint i = 0; i < groups->all->len; i++) {
        const struct group *group = groups->all->pdata[i];
        has_groups |= group->parent != NULL;
        if (group->parent)
            spelling_offer(&spelling, group->settings->name);
    }
    if (has_groups)
        answer_add(warnings,
                   "the pool has no accounting group %s, so its jobs come after all groups'%s",
                   spelling.typed,
                   spelling.nearest ? phrase_of("; did you mean %s?", spelling.nearest).text : ".");
}

static void note_if_unranked(void *unranked, size_t row, struct classad_value value)
{
    if (!classad_is_number(value))
        classad_rows_add(unranked, row);
}

/* A name that is missing, and without which the rank would have a value on that slot. */
static const struct classad_string *missing_name(const struct classad *job, struct classad *slot,
                                                 int64_t now_ms)
{
    struct classad_env env = {job, slot, whole_seconds(now_ms)};
    g_autoptr(GArray) terms = classad_expr_terms(classad_get(job, "Rank"));
    for (guint i = 0; i < terms->len; i++) {
        const struct classad_expr *term = g_array_index(terms, struct classad_term, i).expr;
        if (classad_eval(term, env).type != CLASSAD_UNDEFINED)
            continue;
        g_autoptr(GArray) references = classad_expr_references(term);
        for (guint j = 0; j < references->len; j++) {
            const struct classad_string *name =
                g_array_index(references, struct classad_reference, j).name;
            if (!classad_find(slot, name) && !classad_find(job, name))
                return name;
        }
    }
    return NULL;
}

/* Where a rank of one term is undefined on some machines only, it loses nothing: they come last. */
static bool warn_if_unranked(const struct inquest *inquest, GPtrArray *warnings)
{
    struct farm *farm = inquest->negotiator->farm;
    const struct classad *job = inquest->job->ad;
    struct classad_query rank = {classad_get(job, "Rank"), job,
                                 .now_s = whole_seconds(inquest->now_ms)};
    if (!rank.expr || classad_expr_literal(rank.expr))
        return false;
    AUTO_ROWS unranked = {0};
    classad_table_evaluate(farm_emptied(farm), &rank, inquest->homes, note_if_unranked, &unranked);
    int64_t count = count_hosts(farm, &unranked), all = count_hosts(farm, inquest->homes);
    g_autoptr(GArray) terms = classad_expr_terms(rank.expr);
    if (count == 0 || (count < all && terms->len == 1))
        return false;
    const struct slot *slot = farm->by_row->pdata[classad_rows_next(&unranked, 0)];
    const struct classad_string *name = missing_name(job, slot->ad, inquest->now_ms);
    const struct classad_string *meant = name ? likely_name(farm, job, name) : NULL;
    struct phrase advice =
        meant ? phrase_of("No machine has %s, which should perhaps be %s.", name->text, meant->text)
        : name
            ? phrase_of("%s has no %s: compare that with =?= in place of ==, or write (%s ?: 0).",
                        slot_host(slot), name->text, name->text)
            : phrase_of("`croft why --rank %s` shows each term.", job_words(job).text);
    answer_add(warnings,
               "the rank of job %s is not a number on %" PRId64
               " of %s, so all of it counts as 0 there. %s",
               job_words(job).text, count, count_words(all, "machine").text, advice.text);
    return true;
}

/* Stands for the jobs that have the same Requirements, and ask for no more. */
struct specimen {
    struct job *job;
    const struct classad_expr *requirements;
    struct shape shape;
};

static void collect(GArray *specimens, struct specimen newcomer)
{
    for (guint i = specimens->len; i-- > 0;) {
        const struct specimen *known = &g_array_index(specimens, struct specimen, i);
        if (known->requirements != newcomer.requirements ||
            known->shape.nodes != newcomer.shape.nodes ||
            known->job->id.cluster != newcomer.job->id.cluster)
            continue;
        if (resources_fit(&newcomer.shape.per_node, &known->shape.per_node))
            return;
        if (resources_fit(&known->shape.per_node, &newcomer.shape.per_node))
            g_array_remove_index(specimens, i);
    }
    if (specimens->len < JOBS_LOOKED_AT)
        g_array_append_val(specimens, newcomer);
}

static GArray *specimens_of(const struct farm *farm, const GPtrArray *jobs, int64_t now_ms)
{
    GArray *specimens = g_array_new(false, false, sizeof(struct specimen));
    for (guint i = 0; i < jobs->len; i++) {
        struct specimen specimen = {.job = jobs->pdata[i]};
        specimen.requirements = classad_get(specimen.job->ad, "Requirements");
        shape_of_job(specimen.job->ad, NULL, farm->kinds, now_ms, &specimen.shape, NULL);
        collect(specimens, specimen);
    }
    return specimens;
}

void why_warn(struct negotiator *negotiator, const GPtrArray *jobs, int64_t now_ms, GString *lines)
{
    if (!classad_rows_any(&negotiator->farm->advertised))
        return;
    g_autoptr(GArray) specimens = specimens_of(negotiator->farm, jobs, now_ms);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    uint64_t last_step = census_last_step(negotiator->farm);
    bool has_told_of_rank = false;
    for (guint i = 0; i < specimens->len && warnings->len < WARNING_LIMIT; i++) {
        OWNED(answer) *answer = answer_create(negotiator->setup.context);
        AUTO_INQUEST inquest = inquest_open(
            negotiator, g_array_index(specimens, struct specimen, i).job, now_ms, answer);
        warn_if_hopeless(&inquest, warnings);
        warn_if_groupless(&inquest, warnings);
        has_told_of_rank = has_told_of_rank || warn_if_unranked(&inquest, warnings);
        if (negotiator->farm->toll->effort->steps > last_step)
            break;
    }
    for (guint i = 0; i < warnings->len; i++)
        g_string_append_printf(lines, "%s\n", g_strdelimit(warnings->pdata[i], "\n", ' '));
}
