#include "tests/unit/classad/fixture.h"

#include "classad/eval.h"

static void run_in_context(const void *test)
{
    OWNED(classad_context) *context = classad_context_create(1);
    ((void (*)(struct classad_context *))test)(context);
}

void add_test(const char *path, void (*test)(struct classad_context *context))
{
    g_test_add_data_func(path, test, run_in_context);
}

struct classad *ad_from(struct classad_context *context, const char *text)
{
    OWNED(classad_expr) *expr = classad_parse_builtin(context, text);
    struct classad_value value = classad_eval(expr, (struct classad_env){0});
    g_assert_cmpint(value.type, ==, CLASSAD_RECORD);
    return classad_flatten(value.record->ad);
}
