/* What of the language the command line cannot reach: hosts, seeds, traits and memory. */
#include "classad/eval.h"
#include "classad/print.h"
#include "classad/syntax/node.h"
#include "tests/unit/classad/fixture.h"

static void assert_gives(struct classad_context *context, const char *text, const char *expected)
{
    OWNED(classad_expr) *expr = classad_parse_builtin(context, text);
    g_autoptr(GString) printed = g_string_new(NULL);
    classad_print_value(printed, classad_eval(expr, (struct classad_env){0}), CLASSAD_STYLE_NEW);
    g_assert_cmpstr(printed->str, ==, expected);
}

static char *groups_of_ada(G_GNUC_UNUSED void *arg, const char *map, const char *user)
{
    return g_str_equal(map, "groups") && g_str_equal(user, "ada") ? g_strdup("atlas, cms") : NULL;
}

static void user_map_asks_the_host(struct classad_context *context)
{
    assert_gives(context, "userMap(\"groups\", \"ada\")", "undefined");
    classad_context_set_host(context, (struct classad_host){.user_map = groups_of_ada});
    assert_gives(context, "userMap(\"groups\", \"ada\")", "\"atlas, cms\"");
    assert_gives(context, "userMap(\"groups\", \"ada\", \"CMS\")", "\"cms\"");
    assert_gives(context, "userMap(\"groups\", \"ada\", \"lhcb\", \"none\")", "\"atlas\"");
    assert_gives(context, "userMap(\"groups\", \"bob\", \"cms\", \"none\")", "\"none\"");
}

static int64_t draw(struct classad_context *context, const char *text)
{
    OWNED(classad_expr) *expr = classad_parse_builtin(context, text);
    return classad_eval(expr, (struct classad_env){0}).integer;
}

static void the_seed_decides_what_random_gives(struct classad_context *context)
{
    OWNED(classad_context) *twin = classad_context_create(1);
    unsigned seen = 0;
    for (int i = 0; i < 200; i++) {
        int64_t number = draw(context, "random(5)");
        g_assert_cmpint(number, ==, draw(twin, "random(5)"));
        seen |= 1U << number;
    }
    g_assert_cmphex(seen, ==, 0x1F);
}

static void functions_declare_what_they_depend_on(struct classad_context *context)
{
    static const struct {
        const char *text;
        unsigned traits;
    } cases[] = {
        {"regexp(\"a\", strcat(x, 1))", 0},
        {"time()", CLASSAD_READS_CLOCK},
        {"formatTime()", CLASSAD_READS_CLOCK},
        {"absTime()", CLASSAD_READS_CLOCK},
        {"currentTime()", CLASSAD_READS_CLOCK},
        {"dayTime()", CLASSAD_READS_CLOCK},
        {"random(2)", CLASSAD_VARIES},
        {"userHome(Owner)", CLASSAD_VARIES},
        {"userMap(\"m\", Owner)", CLASSAD_VARIES},
        {"eval(x)", CLASSAD_READS_ANY_NAME | CLASSAD_READS_CLOCK | CLASSAD_VARIES},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        OWNED(classad_expr) *expr = classad_parse_builtin(context, cases[i].text);
        g_assert_cmphex(classad_expr_dependencies(expr)->traits, ==, cases[i].traits);
    }
}

static void patterns_match_rightly_as_the_cache_turns_over(struct classad_context *context)
{
    for (int i = 0; i < 1200; i++) {
        g_autofree char *text = g_strdup_printf(
            "regexpMember(\"^n%d$\", {replace(\"x%d\", \"m\", \"\"), \"n%d\"})", i, i, i);
        assert_gives(context, text, "true");
    }
}

static void evaluations_leave_nothing_behind(struct classad_context *context)
{
    assert_gives(context, "eval(\"0\")", "0");
    size_t size = classad_context_size(context);
    assert_gives(context, "splitTime(86400).Day + eval(\"size({a, b})\")", "4");
    assert_gives(context, "eval(\"0\")", "0");
    g_assert_cmpuint(classad_context_size(context), ==, size);
}

/* Within parentheses, the scanner reads it. */
static void plain_numbers_read_as_the_scanner_has_them(struct classad_context *context)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 20000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int left = g_rand_int_range(random, 1, 21); left > 0; left--)
            g_string_append_c(text, "0123456789."[g_rand_int_range(random, 0, 11)]);
        g_autofree char *wrapped = g_strdup_printf("(%s)", text->str);
        struct classad_error err;
        OWNED(classad_expr) *plain =
            classad_parse(context, text->str, text->len, CLASSAD_SYNTAX_NEW, &err);
        OWNED(classad_expr) *scanned =
            classad_parse(context, wrapped, strlen(wrapped), CLASSAD_SYNTAX_NEW, &err);
        g_assert_true(plain == (scanned ? classad_node_bare(scanned) : NULL));
    }
}

static struct classad_expr *numbered_expr(struct classad_context *context, int number)
{
    g_autofree char *text = g_strdup_printf("f(a%d + %d, \"a%d\") * (a%d + %d)", number % 3,
                                            number % 5, number % 7, number % 11, number);
    return classad_parse_builtin(context, text);
}

static void equal_expressions_stay_one_as_others_come_and_go(struct classad_context *context)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    size_t size_before = classad_context_size(context);
    struct classad_expr *held[2000] = {0};
    for (int round = 0; round < 20000; round++) {
        int number = g_rand_int_range(random, 0, round % 10000 < 3000 ? 20 : G_N_ELEMENTS(held));
        OWNED(classad_expr) *expr = numbered_expr(context, number);
        g_assert_true(!held[number] || held[number] == expr);
        if (held[number])
            g_clear_pointer(&held[number], classad_expr_release);
        else
            held[number] = g_steal_pointer(&expr);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(held); i++)
        classad_expr_release(held[i]);
    g_assert_cmpuint(classad_context_size(context), ==, size_before);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/classad/language/user-map", user_map_asks_the_host);
    add_test("/classad/language/random", the_seed_decides_what_random_gives);
    add_test("/classad/language/traits", functions_declare_what_they_depend_on);
    add_test("/classad/language/patterns", patterns_match_rightly_as_the_cache_turns_over);
    add_test("/classad/language/memory", evaluations_leave_nothing_behind);
    add_test("/classad/language/plain-numbers", plain_numbers_read_as_the_scanner_has_them);
    add_test("/classad/language/interning", equal_expressions_stay_one_as_others_come_and_go);
    return g_test_run();
}
