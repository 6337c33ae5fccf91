/* Arguments and environments. */
#include "classad/words.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void any_words_survive_joining_and_splitting(void)
{
    const char *const *words = WORDS("a", "b c", "it's", "", "''", " \t\n", "\"q\"");
    g_autofree char *text = classad_words_join((char *const *)words);
    struct classad_error err;
    g_auto(GStrv) again = classad_words_split(text, &err);
    g_assert_cmpstrv(again, words);
}

static void an_open_quote_is_named(void)
{
    struct classad_error err;
    g_assert_null(classad_words_split("a 'b c", &err));
    g_assert_cmpstr(err.cause, ==, "a single quote is left open in: 'b c");
}

static void old_arguments_have_no_quoting(void)
{
    g_auto(GStrv) words = classad_words_split_old("  a 'b\tc' ");
    const char *const *expected = WORDS("a", "'b", "c'");
    g_assert_cmpstrv(words, expected);
}

static void a_later_variable_replaces_an_earlier_in_its_place(void)
{
    struct classad_error err;
    const char *const *expected = WORDS("Z=x y", "A=", "z=a=b");
    g_auto(GStrv) entries = classad_environment_split("Z=1 A= z=a=b Z='x y'", &err);
    g_assert_cmpstrv(entries, expected);
    g_auto(GStrv) old_entries = classad_environment_split_old("Z=1; A=;;z=a=b;Z=x y", &err);
    g_assert_cmpstrv(old_entries, expected);
}

static void a_variable_needs_a_name_and_a_value(void)
{
    struct classad_error err;
    g_assert_null(classad_environment_split("A=1 B", &err));
    g_assert_cmpstr(err.cause, ==, "\"B\" is not of the form NAME=value");
    g_assert_null(classad_environment_split_old("=1", &err));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/classad/words/round-trip", any_words_survive_joining_and_splitting);
    g_test_add_func("/classad/words/open-quote", an_open_quote_is_named);
    g_test_add_func("/classad/words/old", old_arguments_have_no_quoting);
    g_test_add_func("/classad/words/replacing", a_later_variable_replaces_an_earlier_in_its_place);
    g_test_add_func("/classad/words/faulty-variable", a_variable_needs_a_name_and_a_value);
    return g_test_run();
}
