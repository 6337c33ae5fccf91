/* rank.c: the machines that a job would choose first, and what each term of its rank gives them. */
#include <math.h>

#include "classad/print.h"
#include "negotiator/core/why/census.h"
#include "negotiator/core/why/inquest.h"
#include "negotiator/core/why/why.h"

enum {
    MACHINES_SHOWN = 10,
    TERMS_SHOWN = 26,
};

/* In the order in which they decide. */
static const char *const rank_names[] = {"PreJobRank", "Rank", "PostJobRank"};

struct entrant {
    struct slot *slot;
    double ranks[G_N_ELEMENTS(rank_names)];
    bool would_fit;
};

struct marking {
    struct entrant *by_row;
    size_t rank;
};

static void mark(void *arg, size_t row, struct classad_value value)
{
    const struct marking *marking = arg;
    double rank = classad_number_or(value, 0);
    marking->by_row[row].ranks[marking->rank] = isnan(rank) ? 0 : rank;
}

/* Room comes before the post-job rank, which commonly favours the fullest slots. */
static int compare_entrants(gconstpointer left, gconstpointer right)
{
    const struct entrant *a = left, *b = right;
    const double ours[] = {a->ranks[0], a->ranks[1], a->would_fit, a->ranks[2]},
                 theirs[] = {b->ranks[0], b->ranks[1], b->would_fit, b->ranks[2]};
    for (size_t i = 0; i < G_N_ELEMENTS(ours); i++)
        if (ours[i] != theirs[i])
            return ours[i] > theirs[i] ? -1 : 1;
    return 0;
}

/* The best first. */
static GArray *rank_slots(const struct inquest *inquest, const struct classad *job)
{
    struct farm *farm = inquest->negotiator->farm;
    const struct classad_rows *rows = inquest->homes;
    int64_t now_ms = inquest->now_ms;
    const struct negotiator_settings *settings = &farm->settings->negotiator;
    const struct classad_query ranks[] = {
        {settings->pre_job_rank, job, true, .now_s = whole_seconds(now_ms)},
        {job_rank(job), job, .now_s = whole_seconds(now_ms)},
        {settings->post_job_rank, job, true, .now_s = whole_seconds(now_ms)},
    };
    g_autofree struct entrant *by_row = g_new0(struct entrant, farm->by_row->len + 1);
    farm_refresh(farm, rows);
    for (size_t i = 0; i < G_N_ELEMENTS(ranks); i++)
        if (ranks[i].expr)
            classad_table_evaluate(farm->table, &ranks[i], rows, mark,
                                   &(struct marking){by_row, i});
    GArray *entrants = g_array_new(false, false, sizeof(struct entrant));
    CLASSAD_ROWS_EACH(row, rows) {
        by_row[row].slot = farm->by_row->pdata[row];
        by_row[row].would_fit = inquest_has_room(inquest, job, by_row[row].slot);
        g_array_append_val(entrants, by_row[row]);
    }
    g_array_sort(entrants, compare_entrants);
    return entrants;
}

/* Those of the job's own Rank, then those that its data files add. */
static GArray *terms_of(const struct classad *job)
{
    const struct classad_expr *own = classad_get(job, "Rank"), *whole = job_rank(job);
    bool is_constant = !own || classad_expr_literal(own);
    GArray *terms = is_constant ? g_array_new(false, false, sizeof(struct classad_term))
                                : classad_expr_terms(own);
    g_autoptr(GArray) steered = whole != own ? classad_expr_terms(whole) : NULL;
    if (steered)
        g_array_append_vals(terms, &g_array_index(steered, struct classad_term, 1),
                            steered->len - 1);
    return g_array_set_size(terms, MIN(terms->len, TERMS_SHOWN));
}

static void describe_terms(const GArray *terms, struct classad_env env, struct classad *ad)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) values =
        g_ptr_array_new_with_free_func((GDestroyNotify)classad_expr_release);
    for (guint i = 0; i < terms->len; i++) {
        struct classad_term term = g_array_index(terms, struct classad_term, i);
        struct classad_value value = classad_eval(term.expr, env);
        if (classad_is_number(value))
            value = classad_real(0 + (term.is_subtracted ? -1 : 1) * classad_number_or(value, 0));
        else if (value.type != CLASSAD_UNDEFINED)
            value = CLASSAD_ERROR_VALUE;
        g_ptr_array_add(values, classad_expr_from_value(classad_context_of(ad), value));
        g_ptr_array_add(texts, g_strdup_printf(term.is_subtracted ? "-(%s)" : "%s",
                                               expr_phrase(term.expr).text));
    }
    set_text_list(ad, "Terms", texts);
    struct classad_list list = {values->len, .exprs = (struct classad_expr **)values->pdata};
    classad_set_value(ad, "TermValues", (struct classad_value){CLASSAD_LIST, .list = &list});
}

static struct classad *describe(const struct inquest *inquest, const struct entrant *entrant)
{
    struct classad *ad = classad_create(inquest->negotiator->setup.context);
    struct meeting meeting = meeting_of(inquest->negotiator->farm, inquest->job->ad, entrant->slot,
                                        AS_IT_IS, inquest->now_ms);
    g_autoptr(GArray) obstacles = obstacles_find(&meeting);
    classad_set_string(ad, "Machine", slot_host(entrant->slot));
    classad_set_string(ad, "Name", entrant->slot->name);
    classad_set_boolean(ad, "HasRoom", obstacles->len == 0);
    for (size_t i = 0; i < G_N_ELEMENTS(rank_names); i++)
        classad_set_real(ad, rank_names[i], entrant->ranks[i]);
    return ad;
}

static void add_best(struct negotiator *negotiator, struct job *job, struct page *page,
                     int64_t now_ms)
{
    AUTO_INQUEST inquest = inquest_open(negotiator, job, now_ms, NULL);
    OWNED(classad) *steered = classad_copy(job->ad); /* as it would be if it were waiting */
    steering_rank(&negotiator->steering, steered);
    g_autoptr(GArray) entrants = rank_slots(&inquest, steered);
    g_autoptr(GArray) terms = terms_of(steered);
    g_autoptr(GHashTable) hosts = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < entrants->len && g_hash_table_size(hosts) < MACHINES_SHOWN; i++) {
        const struct entrant *entrant = &g_array_index(entrants, struct entrant, i);
        if (!g_hash_table_add(hosts, (char *)slot_host(entrant->slot)))
            continue;
        struct classad *ad = describe(&inquest, entrant);
        describe_terms(terms,
                       (struct classad_env){steered, entrant->slot->ad, whole_seconds(now_ms)}, ad);
        page_add(page, ad);
    }
}

static void keep_first(void *first, struct job *job, UNUSED struct classad *view)
{
    if (!*(struct job **)first)
        *(struct job **)first = job;
}

void why_rank(struct negotiator *negotiator, const struct selection *selection, struct page *page,
              const struct asker *asker)
{
    struct job *first = NULL;
    selection_each_job(selection, negotiator->queue, page, asker, keep_first, &first);
    if (!first)
        return;
    g_clear_pointer(&page->message.cursor, g_bytes_unref);
    add_best(negotiator, first, page, asker->now_ms);
}
