/* The column evaluator always agrees with the reference evaluator: on random tables that change
 * between random queries. CROFT_SEEDS sets how many seeds run, and CROFT_SEED the first. */
#include <math.h>
#include <stdlib.h>

#include "classad/files.h"
#include "classad/print.h"
#include "classad/syntax/intern.h"
#include "classad/table.h"
#include "tests/unit/table/invent.h"

enum {
    JOB_COUNT = 6,
    QUESTION_COUNT = 12,
    ROUND_COUNT = 120,
};

struct question {
    struct classad_query query;
    struct classad_memo memo;
};

struct trial {
    uint32_t seed;
    struct inventor inventor;
    struct classad_table *table;
    GPtrArray *machines; /* by row, with gaps */
    struct classad *common;
    GPtrArray *jobs;
    struct question questions[QUESTION_COUNT];
    const struct classad_query *asking;
    struct classad_rows answered;
};

static int below(struct trial *trial, size_t limit)
{
    return g_rand_int_range(trial->inventor.random, 0, (int)limit);
}

static struct classad_value reference(const struct trial *trial, const struct classad *job,
                                      size_t row)
{
    const struct classad_query *query = trial->asking;
    const struct classad *machine = trial->machines->pdata[row];
    return classad_eval(query->expr,
                        (struct classad_env){query->row_is_my ? machine : job,
                                             query->row_is_my ? job : machine, query->now_s});
}

static char *text_of(struct classad_value value)
{
    GString *text = g_string_new(NULL);
    classad_print_value(text, value, CLASSAD_STYLE_EXACT);
    return g_string_free(text, false);
}

static void expect(const struct trial *trial, size_t row, const char *what, const char *got,
                   const char *wanted)
{
    if (g_str_equal(got, wanted))
        return;
    g_autoptr(GString) story = g_string_new(NULL);
    classad_print(story, trial->asking->expr, CLASSAD_STYLE_EXACT);
    g_string_append(story, trial->asking->row_is_my ? "\nin machine " : "\nagainst machine ");
    classad_print_record(story, trial->machines->pdata[row], CLASSAD_STYLE_EXACT);
    g_string_append(story, "\nwith job ");
    classad_print_record(story, trial->asking->other, CLASSAD_STYLE_EXACT);
    g_error("seed %u: %s is %s, not %s, for\n%s", trial->seed, what, got, wanted, story->str);
}

static void expect_reference(struct trial *trial, size_t row, const char *what,
                             struct classad_value value)
{
    g_autofree char *got = text_of(value);
    g_autofree char *wanted = text_of(reference(trial, trial->asking->other, row));
    expect(trial, row, what, got, wanted);
}

static void check_value(void *arg, size_t row, struct classad_value value)
{
    struct trial *trial = arg;
    g_assert_false(classad_rows_has(&trial->answered, row));
    classad_rows_add(&trial->answered, row);
    expect_reference(trial, row, "the value", value);
}

static void check_values(struct trial *trial, const struct classad_rows *rows)
{
    classad_rows_empty(&trial->answered);
    classad_table_evaluate(trial->table, trial->asking, rows, check_value, trial);
    size_t count = classad_rows_count(rows, SIZE_MAX);
    g_assert_cmpuint(classad_rows_count(&trial->answered, SIZE_MAX), ==, count);
    classad_rows_intersect(&trial->answered, rows);
    g_assert_cmpuint(classad_rows_count(&trial->answered, SIZE_MAX), ==, count);
}

static double score(const struct trial *trial, size_t row, bool ranking)
{
    struct classad_value value = reference(trial, trial->asking->other, row);
    double number = classad_number_or(value, 0);
    return !ranking ? classad_is_true(value) : isnan(number) ? 0 : number;
}

static void check_keeping(struct trial *trial, const struct classad_rows *rows, bool ranking)
{
    double best = ranking ? -INFINITY : 1;
    CLASSAD_ROWS_EACH(row, rows)
        best = fmax(best, score(trial, row, ranking));
    AUTO_ROWS kept = {0};
    classad_rows_copy(&kept, rows);
    (ranking ? classad_table_keep_highest : classad_table_keep_true)(trial->table, trial->asking,
                                                                     &kept);
    CLASSAD_ROWS_EACH(row, rows)
        expect(trial, row, "the row", classad_rows_has(&kept, row) ? "kept" : "dropped",
               score(trial, row, ranking) == best ? "kept" : "dropped");
    classad_rows_remove_all(&kept, rows);
    g_assert_cmpuint(classad_rows_count(&kept, 0), ==, 0);
}

static void check_projection(struct trial *trial, const struct classad_rows *rows)
{
    unsigned traits = 0;
    OWNED(classad) *projection =
        classad_table_project(trial->table, trial->asking->expr, trial->asking->other, &traits);
    CLASSAD_ROWS_EACH(row, rows)
        expect_reference(trial, row, "the projection's value", reference(trial, projection, row));
}

/* Most machines share most attributes, as on a farm. */
static void replace_machine(struct trial *trial, size_t row)
{
    if (row >= trial->machines->len)
        g_ptr_array_set_size(trial->machines, (int)row + 1);
    struct classad *machine = below(trial, 30) ? classad_create_on(trial->common) : NULL;
    OWNED(classad) *own = invent_ad(&trial->inventor, true);
    for (struct classad_cursor at = {.ad = own}; machine && classad_next(&at);)
        if (at.attribute.name->text[0] < 'E')
            classad_put(machine, at.attribute);
    classad_release(trial->machines->pdata[row]);
    trial->machines->pdata[row] = machine;
    classad_table_set(trial->table, row, machine);
}

static void change_something(struct trial *trial)
{
    size_t row = (size_t)below(trial, trial->machines->len + 1);
    if (row == trial->machines->len || !trial->machines->pdata[row] || !below(trial, 5)) {
        replace_machine(trial, row);
        return;
    }
    const char *name = below(trial, 20) ? "A" : invent_name(&trial->inventor);
    OWNED(classad_expr) *expr = invent_attribute(&trial->inventor, name);
    classad_set(trial->machines->pdata[row], name, expr);
    classad_table_changed(trial->table, row, name);
}

static void replace_question(struct trial *trial, struct question *question)
{
    classad_expr_release((struct classad_expr *)question->query.expr);
    *question = (struct question){
        .query.expr = invent_expr(&trial->inventor, 1 + below(trial, 4)),
        .query.other = trial->jobs->pdata[below(trial, JOB_COUNT)],
        .query.row_is_my = below(trial, 2),
        .query.memo = below(trial, 2) ? &question->memo : NULL,
    };
}

static void check_new_rank(struct trial *trial, struct classad_query query,
                           const struct classad_rows *rows)
{
    OWNED(classad_expr) *rank = invent_rank(&trial->inventor);
    query.expr = rank;
    query.memo = NULL;
    trial->asking = &query;
    check_keeping(trial, rows, true);
    trial->asking = NULL;
}

static void ask_something(struct trial *trial, int round)
{
    struct question *question = &trial->questions[below(trial, QUESTION_COUNT)];
    if (!question->query.expr || !below(trial, 6))
        replace_question(trial, question);
    question->query.now_s = 1000 + round / 20;
    trial->asking = &question->query;

    AUTO_ROWS rows = {0};
    int one_in = below(trial, 3) ? 1 : 1 + below(trial, 40);
    for (size_t row = 0; row < trial->machines->len; row++)
        if (trial->machines->pdata[row] && !below(trial, (size_t)one_in))
            classad_rows_add(&rows, row);

    int way = below(trial, 8);
    if (way < 2)
        check_keeping(trial, &rows, way);
    else if (way == 2)
        check_projection(trial, &rows);
    else
        check_values(trial, &rows);
    if (!below(trial, 3))
        check_new_rank(trial, question->query, &rows);
}

static void set_up(struct trial *trial)
{
    static const int varieties[] = {3, 12, 60, 400};
    static const double wildnesses[] = {0, 0.004, 0.02, 0.3};
    struct inventor *inventor = &trial->inventor;
    inventor->variety = varieties[below(trial, G_N_ELEMENTS(varieties))];
    inventor->gaps = below(trial, 2) ? 0 : 0.05;
    inventor->wildness = 0.4;
    trial->common = invent_ad(inventor, true);
    if (below(trial, 2))
        classad_freeze(trial->common);
    for (int i = 0; i < JOB_COUNT; i++)
        g_ptr_array_add(trial->jobs, invent_ad(inventor, false));
    if (!below(trial, 4))
        classad_set_integer(trial->jobs->pdata[0], "Target", 1);
    inventor->wildness = wildnesses[below(trial, G_N_ELEMENTS(wildnesses))];
    for (int row = 10 + below(trial, 300); row >= 0; row--)
        replace_machine(trial, (size_t)row);
}

static struct classad_table_statistics run_trial(struct classad_context *context, uint32_t seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GPtrArray) machines = classad_array_create();
    g_autoptr(GPtrArray) jobs = classad_array_create();
    OWNED(classad_table) *table = classad_table_create(context);
    struct trial trial = {
        seed, {.context = context, .random = random}, table, machines, .jobs = jobs};
    set_up(&trial);
    for (int round = 0; round < ROUND_COUNT; round++) {
        for (int i = below(&trial, 40) ? below(&trial, 3) : 500; i > 0; i--)
            change_something(&trial);
        ask_something(&trial, round);
    }
    for (int i = 0; i < QUESTION_COUNT; i++)
        classad_expr_release((struct classad_expr *)trial.questions[i].query.expr);
    classad_release(trial.common);
    classad_rows_finish(&trial.answered);
    return classad_table_statistics(table);
}

static uint32_t number_from_environment(const char *name, uint32_t otherwise)
{
    return g_getenv(name) ? (uint32_t)strtoul(g_getenv(name), NULL, 10) : otherwise;
}

static void test_random_tables(void)
{
    uint32_t first = number_from_environment("CROFT_SEED", 1);
    uint32_t count = number_from_environment("CROFT_SEEDS", 200);
    struct classad_table_statistics sum = {0};
    for (uint32_t seed = first; seed < first + count; seed++) {
        OWNED(classad_context) *context = classad_context_create(seed);
        struct classad_table_statistics one = run_trial(context, seed);
        sum.column_queries += one.column_queries;
        sum.peaks += one.peaks;
        sum.groupings += one.groupings;
    }
    /* Agreement would be empty if the reference evaluator had given the answers. */
    g_assert_cmpuint(sum.column_queries, >, (uint64_t)count * ROUND_COUNT / 4);
    g_assert_cmpuint(MIN(sum.peaks, sum.groupings), >=, count / 10);
}

static void set_parsed(struct classad *ad, const char *name, const char *text)
{
    OWNED(classad_expr) *expr = classad_parse_builtin(classad_context_of(ad), text);
    classad_set(ad, name, expr);
}

static void set_amount(struct trial *trial, struct classad *ad, const char *name, int drift)
{
    static const char *const oddities[] = {
        "undefined",          "2.5", "true", "\"n\"", "512", "512", "-9223372036854775808",
        "9223372036854775807"};
    if (below(trial, 8))
        classad_set_integer(ad, name, drift + below(trial, 3000) - 1000);
    else
        set_parsed(ad, name, oddities[below(trial, G_N_ELEMENTS(oddities))]);
}

/* Too many different amounts for sets, which drift away from what they were at first. */
static void test_many_integers(void)
{
    static const char *const comparisons[] = {"A < W",  "A <= W", "W < A",   "W <= A",
                                              "A == W", "W != A", "A =?= W", "W =!= A"};
    OWNED(classad_context) *context = classad_context_create(1);
    OWNED(classad_table) *table = classad_table_create(context);
    OWNED(classad) *job = classad_create(context);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GPtrArray) machines = classad_array_create();
    struct trial trial = {1, {.context = context, .random = random}, table, .machines = machines};
    AUTO_ROWS rows = {0};
    for (size_t row = 0; row < 700; row++) {
        g_ptr_array_add(machines, classad_create(context));
        set_amount(&trial, machines->pdata[row], "A", 0);
        classad_table_set(table, row, machines->pdata[row]);
        classad_rows_add(&rows, row);
    }
    for (int round = 0; round < 400; round++) {
        for (int left = below(&trial, 2) * below(&trial, 20); left > 0; left--) {
            size_t row = (size_t)below(&trial, machines->len);
            set_amount(&trial, machines->pdata[row], "A", 5 * round);
            classad_table_changed(table, row, "A");
        }
        if (below(&trial, 2))
            set_amount(&trial, job, "W", 5 * round);
        OWNED(classad_expr) *expr =
            classad_parse_builtin(context, comparisons[below(&trial, G_N_ELEMENTS(comparisons))]);
        trial.asking = &(struct classad_query){.expr = expr, .other = job};
        check_keeping(&trial, &rows, false);
        if (round % 8 == 0)
            check_values(&trial, &rows);
    }
    classad_rows_finish(&trial.answered);
    g_assert_cmpuint(classad_table_statistics(table).ladders, >, 200);
}

/* How many of a hundred machines, each with X0 = X1, X1 = X2 ... as `link` spells it and the last
 * equal to 1, make `text` true. */
static size_t count_true_through_chain(const char *text, const char *link, int length)
{
    OWNED(classad_context) *context = classad_context_create(1);
    OWNED(classad) *machine = classad_create(context);
    for (int i = 0; i <= length; i++) {
        g_autofree char *name = g_strdup_printf("X%d", i), *next = g_strdup_printf("X%d", i + 1);
        g_autoptr(GString) value = g_string_new(i < length ? link : "1");
        g_string_replace(value, "@", next, 0);
        set_parsed(machine, name, value->str);
    }
    OWNED(classad_table) *table = classad_table_create(context);
    AUTO_ROWS rows = {0};
    for (size_t row = 0; row < 100; row++) {
        classad_table_set(table, row, machine);
        classad_rows_add(&rows, row);
    }
    OWNED(classad) *job = classad_create(context);
    OWNED(classad_expr) *expr = classad_parse_builtin(context, text);
    classad_table_keep_true(table, &(struct classad_query){.expr = expr, .other = job}, &rows);
    return classad_rows_count(&rows, SIZE_MAX);
}

static void test_limits_fall_alike(void)
{
    g_assert_cmpuint(count_true_through_chain("X0 =!= 2", "@", CLASSAD_MAX_NESTING - 1), ==, 100);
    g_assert_cmpuint(count_true_through_chain("X0 =!= 2", "@", CLASSAD_MAX_NESTING), ==, 0);
    g_assert_cmpuint(count_true_through_chain("X0 =!= 2", "int(@)", CLASSAD_MAX_NESTING - 1), ==,
                     100);
    g_assert_cmpuint(count_true_through_chain("X0 =!= 2", "int(@)", CLASSAD_MAX_NESTING), ==, 0);
    g_assert_cmpuint(count_true_through_chain("X0 =!= 2", "@ * @", 12), ==, 100);
    g_assert_cmpuint(count_true_through_chain("X0 =!= 2", "@ * @", 20), ==, 0);
}

static void test_only_a_floor_is_ignored(void)
{
    static const struct {
        const char *expr;
        bool ignores;
    } cases[] = {
        {"Cpus >= Want && Want <= (TARGET.Cpus ?: 0) && Cpus > 3", true},
        {"!(Cpus < 4) || 4 > Cpus || Arch == \"x\"", true},
        {"Enough && (GPUs ?: 0) >= 0 && Absent >= 9", true},
        {"Cpus > 4", false},
        {"Cpus <= 4", false},
        {"4 < Cpus", false},
        {"4 >= Cpus", false},
        {"Cpus >= 5", false},
        {"Cpus == 2", false},
        {"Cpus - 1 >= 0", false},
        {"GPUs >= 1", false},
        {"(GPUs ?: Cpus) >= 0", false},
        {"Cpus >= GPUs", false},
        {"Plenty", false},
        {"min({Cpus, 9}) >= 1", false},
        {"eval(\"Cpus\") >= 1", false},
    };
    OWNED(classad_context) *context = classad_context_create(1);
    OWNED(classad_table) *table = classad_table_create(context);
    static const char *const texts[] = {
        "Arch = \"x\"\nCpus = 8\nEnough = Cpus >= TARGET.Want\nGPUs = 2\nPlenty = Cpus > 6\n",
        "Arch = \"y\"\nCpus = 9\nEnough = true\nPlenty = true\n", "Want = 4\n"};
    struct classad *ads[G_N_ELEMENTS(texts)];
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        ads[i] = classad_decode(context, texts[i], strlen(texts[i]), &(struct classad_error){0});
    classad_table_set(table, 0, ads[0]);
    classad_table_set(table, 1, ads[1]);
    const struct classad_floor floors[] = {{"Cpus", 4}, {"GPUs", 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        OWNED(classad_expr) *expr = classad_parse_builtin(context, cases[i].expr);
        struct classad_query query = {.expr = expr, .other = ads[2]};
        if (classad_table_ignores_surplus(table, &query, floors, 2) != cases[i].ignores)
            g_error("wrong about %s", cases[i].expr);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(ads); i++)
        classad_release(ads[i]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/table/agrees-with-the-reference-evaluator", test_random_tables);
    g_test_add_func("/table/agrees-on-many-integers", test_many_integers);
    g_test_add_func("/table/only-a-floor-is-ignored", test_only_a_floor_is_ignored);
    g_test_add_func("/table/gives-up-where-the-reference-evaluator-does", test_limits_fall_alike);
    return g_test_run();
}
