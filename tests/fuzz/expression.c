/* expression.c: an expression in either syntax is printed and parsed back, and evaluated. */
#include "classad/eval.h"
#include "classad/print.h"
#include "tests/fuzz/target.h"

static const char *const my_attributes[][2] = {
    {"Memory", "2048"},
    {"Name", "\"slot1@node\""},
    {"List", "{1, 2.5, \"a\", Memory}"},
    {"Loop", "TARGET.Loop"},
    {"Nested", "[a = 1; b = a + Memory]"},
};

static void check_round_trip(struct classad_context *context, const struct classad_expr *expr)
{
    g_autoptr(GString) text = g_string_new(NULL);
    classad_print(text, expr, CLASSAD_STYLE_EXACT);
    g_assert_null(strchr(text->str, '\n'));
    struct classad_error err = {0};
    OWNED(classad_expr) *again =
        classad_parse(context, text->str, text->len, CLASSAD_SYNTAX_NEW, &err);
    /* A number that is not finite has no literal, and comes back as the call that makes it. */
    if (!again || (again != expr && !strstr(text->str, "real(\"")))
        g_error("%s does not parse back the same. %s", text->str, err.cause);
    classad_print(text, expr, CLASSAD_STYLE_NEW);
    classad_print(text, expr, CLASSAD_STYLE_LONG);
}

/* It is also an attribute of the target, so that it can refer to itself. */
static void evaluate(struct classad_context *context, const struct classad_expr *expr)
{
    OWNED(classad) *my = classad_create(context);
    for (size_t i = 0; i < G_N_ELEMENTS(my_attributes); i++) {
        OWNED(classad_expr) *value = classad_parse_builtin(context, my_attributes[i][1]);
        classad_set(my, my_attributes[i][0], value);
    }
    OWNED(classad) *target = classad_create(context);
    classad_set(target, "Loop", expr);
    classad_expr_dependencies(expr);
    struct classad_value value = classad_eval(expr, (struct classad_env){my, target, 1700000000});
    g_autoptr(GString) text = g_string_new(NULL);
    classad_print_value(text, value, CLASSAD_STYLE_NEW);
    classad_expr_release(classad_expr_from_value(context, value));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    OWNED(classad_context) *context = classad_context_create(1);
    for (enum classad_syntax syntax = CLASSAD_SYNTAX_NEW; syntax <= CLASSAD_SYNTAX_LONG; syntax++) {
        struct classad_error err = {0};
        OWNED(classad_expr) *expr =
            classad_parse(context, (const char *)bytes, length, syntax, &err);
        g_assert_true(expr || (*err.cause && err.line > 0));
        if (!expr)
            continue;
        check_round_trip(context, expr);
        evaluate(context, expr);
    }
    return 0;
}
