/* query.c: answering for a set of rows by whichever way is cheapest. */
#include <math.h>

#include "classad/table/inside.h"

/* For this few rows, folding anew costs more than the reference evaluator, and no column pays. */
enum {
    FEW_ROWS = 3
};

/* An answer arrives piece by piece. `shared` is told of sets of rows with one value, which may
 * hold rows that were not asked about; `single` of the others. */
struct listener {
    void (*shared)(struct listener *self, const struct classad_rows *rows,
                   struct classad_value value);
    void (*single)(struct listener *self, size_t row, struct classad_value value);
    const struct classad_rows *asked;
    bool wants_highest; /* and so need not hear of the other rows */
};

static bool is_final(struct classad_value value)
{
    return value.type < CLASSAD_LIST;
}

static struct classad_value by_reference(struct classad_table *table,
                                         const struct classad_query *query, size_t row)
{
    if (!table_spend(table, 1))
        return CLASSAD_ERROR_VALUE;
    const struct classad *ad = table->ads->pdata[row];
    return classad_eval(query->expr, (struct classad_env){
                                         .my = query->row_is_my ? ad : query->other,
                                         .target = query->row_is_my ? query->other : ad,
                                         .now_s = query->now_s,
                                     });
}

/* `term` and `column` are each used if they are there. */
static void answer_singly(struct classad_table *table, const struct classad_query *query,
                          struct term *term, const struct column *column,
                          const struct classad_rows *rows, struct listener *listener)
{
    CLASSAD_ROWS_EACH(row, rows) {
        struct classad_value value = UNKNOWN_VALUE;
        if (term)
            value = column ? column_at(column, row) : term_at(table, term, row);
        table->statistics.single_rows += !column || !is_final(value);
        listener->single(listener, row, is_final(value) ? value : by_reference(table, query, row));
    }
}

static double rank_score(struct classad_value value)
{
    double number = classad_number_or(value, 0);
    return isnan(number) ? 0 : number;
}

/* Goes down from the top, since a pass over a set costs more than looking at every value. */
static double highest_of(const struct part *parts, size_t count, const struct classad_rows *asked)
{
    double *scores = g_newa(double, count);
    for (size_t i = 0; i < count; i++)
        scores[i] = is_final(parts[i].value) ? rank_score(parts[i].value) : -INFINITY;
    for (;;) {
        size_t top = 0;
        for (size_t i = 1; i < count; i++)
            top = scores[i] > scores[top] ? i : top;
        if (scores[top] == -INFINITY || classad_rows_overlap(&parts[top].rows, asked))
            return scores[top];
        scores[top] = -INFINITY;
    }
}

static void answer_by_parts(struct classad_table *table, const struct classad_query *query,
                            const struct part *parts, size_t count, struct listener *listener)
{
    AUTO_ROWS doubtful = {0};
    double least = listener->wants_highest ? highest_of(parts, count, listener->asked) : -INFINITY;
    for (size_t i = 0; i < count; i++) {
        if (!is_final(parts[i].value))
            classad_rows_add_common(&doubtful, &parts[i].rows, listener->asked);
        else if (rank_score(parts[i].value) >= least)
            listener->shared(listener, &parts[i].rows, parts[i].value);
    }
    answer_singly(table, query, NULL, NULL, &doubtful, listener);
}

/* Rent or buy: rows are evaluated singly until that has cost as much as the column would. */
static bool is_column_worthwhile(const struct classad_table *table, struct term *term,
                                 const struct classad_rows *rows)
{
    size_t price = table_column_price(table, term);
    term->rent += (uint32_t)classad_rows_count(rows, price);
    if (term->rent <= price)
        return false;
    term->rent = 0;
    return true;
}

/* Worth trying only where a column would be: it needs those of the attributes. */
static bool answer_by_peak(struct classad_table *table, const struct classad_query *query,
                           const struct classad_rows *rows, struct listener *listener)
{
    size_t price = MAX(table->ads->len / ROWS_PER_EVALUATION, FEW_ROWS);
    if (!listener->wants_highest || query->memo || classad_rows_count(rows, price) <= price ||
        classad_rows_overlap(&table->irregular, rows))
        return false;
    struct term *rank = table_sketch(table, query);
    struct peak peak;
    if (!rank || !table_find_peak(table, rank, rows, &peak))
        return false;
    table->statistics.column_queries++;
    table->statistics.peaks++;
    for (size_t i = 0; i < peak.count; i++)
        listener->single(listener, peak.rows[i], classad_real(peak.height));
    return true;
}

static void answer_by_column(struct classad_table *table, const struct classad_query *query,
                             struct term *term, struct listener *listener)
{
    struct column *column = table_column(table, term);
    if (column->values)
        answer_singly(table, query, term, column, listener->asked, listener);
    else
        answer_by_parts(table, query, column->parts, column->part_count, listener);
    column_done(column);
}

static void answer_by_term(struct classad_table *table, const struct classad_query *query,
                           struct term *term, struct listener *listener)
{
    if (term->kind == TERM_CONSTANT) {
        table->statistics.column_queries++;
        answer_by_parts(table, query, &(struct part){term->constant, table->all}, 1, listener);
    } else if (is_column_worthwhile(table, term, listener->asked)) {
        table->statistics.column_queries++;
        answer_by_column(table, query, term, listener);
    } else {
        answer_singly(table, query, term, NULL, listener->asked, listener);
    }
}

static void answer_cheapest(struct classad_table *table, const struct classad_query *query,
                            const struct classad_rows *rows, struct listener *listener)
{
    bool few = classad_rows_count(rows, FEW_ROWS) <= FEW_ROWS;
    struct term *term = !few || query->memo ? table_fold(table, query) : NULL;
    AUTO_ROWS regular = {0};
    listener->asked = rows;
    if (!term) {
        answer_singly(table, query, NULL, NULL, rows, listener);
        return;
    }
    if (classad_rows_overlap(&table->irregular, rows)) {
        AUTO_ROWS irregular = {0};
        classad_rows_add_common(&irregular, &table->irregular, rows);
        answer_singly(table, query, NULL, NULL, &irregular, listener);
        classad_rows_copy(&regular, rows);
        classad_rows_remove_all(&regular, &irregular);
        listener->asked = &regular;
    }
    if (few)
        answer_singly(table, query, term, NULL, listener->asked, listener);
    else
        answer_by_term(table, query, term, listener);
    listener->asked = NULL;
}

static void answer(struct classad_table *table, const struct classad_query *query,
                   const struct classad_rows *rows, struct listener *listener)
{
    struct classad_effort *effort = &table->context->effort;
    table_refresh(table);
    if (table->query_steps)
        table->last_step = effort->steps + table->query_steps;
    if (!answer_by_peak(table, query, rows, listener))
        answer_cheapest(table, query, rows, listener);
    if (effort->steps > table->last_step) {
        effort->abandoned_queries++;
        table->vocabulary.doubted = true;
    }
    table->last_step = UINT64_MAX;
}

/* Gathers the rows with the best score so far. Keeping what is true is the case where the score is
 * 1 or 0, and the best is 1 from the start. */
struct contest {
    struct listener listener;
    double (*score)(struct classad_value value);
    double best;
    struct classad_rows leaders;
};

static void take_lead(struct contest *contest, double score)
{
    if (score > contest->best)
        classad_rows_empty(&contest->leaders);
    contest->best = score;
}

static void enter_rows(struct listener *listener, const struct classad_rows *rows,
                       struct classad_value value)
{
    struct contest *contest = (struct contest *)listener;
    double score = contest->score(value);
    if (score < contest->best || !classad_rows_overlap(rows, listener->asked))
        return;
    take_lead(contest, score);
    classad_rows_add_common(&contest->leaders, rows, listener->asked);
}

static void enter_row(struct listener *listener, size_t row, struct classad_value value)
{
    struct contest *contest = (struct contest *)listener;
    double score = contest->score(value);
    if (score < contest->best)
        return;
    take_lead(contest, score);
    classad_rows_add(&contest->leaders, row);
}

static void keep_leaders(struct classad_table *table, const struct classad_query *query,
                         struct classad_rows *rows, struct contest contest)
{
    contest.listener = (struct listener){
        .shared = enter_rows, .single = enter_row, .wants_highest = contest.score == rank_score};
    answer(table, query, rows, &contest.listener);
    classad_rows_finish(rows);
    *rows = contest.leaders;
}

static double truth_score(struct classad_value value)
{
    return classad_is_true(value);
}

void classad_table_keep_true(struct classad_table *table, const struct classad_query *query,
                             struct classad_rows *rows)
{
    keep_leaders(table, query, rows, (struct contest){.score = truth_score, .best = 1});
}

void classad_table_keep_highest(struct classad_table *table, const struct classad_query *query,
                                struct classad_rows *rows)
{
    if (!classad_expr_literal(query->expr) && classad_rows_count(rows, 1) > 1)
        keep_leaders(table, query, rows, (struct contest){.score = rank_score, .best = -INFINITY});
}

struct visitor {
    struct listener listener;
    void (*visit)(void *arg, size_t row, struct classad_value value);
    void *arg;
};

static void visit_row(struct listener *listener, size_t row, struct classad_value value)
{
    const struct visitor *visitor = (struct visitor *)listener;
    visitor->visit(visitor->arg, row, value);
}

static void visit_rows(struct listener *listener, const struct classad_rows *rows,
                       struct classad_value value)
{
    CLASSAD_ROWS_EACH(row, rows)
        if (classad_rows_has(listener->asked, row))
            visit_row(listener, row, value);
}

void classad_table_evaluate(struct classad_table *table, const struct classad_query *query,
                            const struct classad_rows *rows,
                            void (*visit)(void *arg, size_t row, struct classad_value value),
                            void *arg)
{
    struct visitor visitor = {{.shared = visit_rows, .single = visit_row}, visit, arg};
    answer(table, query, rows, &visitor.listener);
}
