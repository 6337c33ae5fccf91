/* eval.c: `croft eval`, which prints the values of expressions. */
#include <stdio.h>
#include <stdlib.h>

#include "classad/eval.h"
#include "classad/files/input.h"
#include "classad/print.h"
#include "common/host.h"
#include "tools/ad_file.h"
#include "tools/command.h"

static const char standard_input[] = "-";

struct first_ad {
    struct classad *ad;
    size_t count;
};

static bool keep_first(void *arg, struct classad *ad, struct origin at, UNUSED struct error *err)
{
    struct first_ad *first = arg;
    if (++first->count == 1)
        first->ad = classad_retain(ad);
    else if (first->count == 2)
        fprintf(stderr, "%s:%d: a second ad begins here; using only the first\n", at.file, at.line);
    return true;
}

/* Leaves `*ad` NULL without a path. A file without ads gives an empty one. */
static bool read_ad(struct classad_context *context, const char *path, struct classad **ad,
                    struct error *err)
{
    if (!path)
        return true;
    struct first_ad first = {0};
    bool read = ad_file_read(context, path, keep_first, &first, err);
    *ad = first.ad ? first.ad : classad_create(context);
    return read;
}

static bool print_value(struct classad_context *context, struct classad_env env, const char *text,
                        size_t length, struct classad_error *fault)
{
    OWNED(classad_expr) *expr = classad_parse(context, text, length, CLASSAD_SYNTAX_NEW, fault);
    if (!expr)
        return false;
    g_autoptr(GString) printed = g_string_new(NULL);
    classad_print_value(printed, classad_eval(expr, env), CLASSAD_STYLE_NEW);
    puts(printed->str);
    return true;
}

/* Keeps no more of a line than it takes for the parser to refuse it as too long. */
static bool read_line(GString *line)
{
    int byte = 0;
    g_string_truncate(line, 0);
    while ((byte = getchar_unlocked()) != EOF && byte != '\n')
        if (line->len <= CLASSAD_MAX_EXPR_BYTES)
            g_string_append_c(line, (char)byte);
    return byte != EOF || line->len;
}

static bool print_each_line(struct classad_context *context, struct classad_env env,
                            struct error *err)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t number = 1; read_line(line); number++) {
        if (number == 1 && g_str_has_prefix(line->str, BYTE_ORDER_MARK))
            g_string_erase(line, 0, strlen(BYTE_ORDER_MARK));
        struct classad_error fault;
        if (!print_value(context, env, line->str, line->len, &fault)) {
            fprintf(stderr, "<stdin>:%zu: %s\n", number, fault.cause);
            puts("!syntax");
        }
    }
    return !ferror(stdin) || error_errno(err, "cannot read the standard input");
}

static bool print_operands(struct classad_context *context, struct classad_env env,
                           const GPtrArray *operands, struct error *err)
{
    for (size_t i = 0; i < operands->len; i++) {
        const char *text = operands->pdata[i];
        struct classad_error fault;
        if (g_str_equal(text, standard_input)) {
            if (!print_each_line(context, env, err))
                return false;
        } else if (!print_value(context, env, text, strlen(text), &fault)) {
            return error_set(err, "expression %zu: %s", i + 1, fault.cause);
        }
    }
    return true;
}

static int readers_of_standard_input(const struct arguments *arguments)
{
    int count = !g_strcmp0(arguments_value(arguments, "my"), standard_input) +
                !g_strcmp0(arguments_value(arguments, "target"), standard_input);
    const GPtrArray *operands = arguments_operands(arguments);
    for (size_t i = 0; i < operands->len; i++)
        count += g_str_equal(operands->pdata[i], standard_input);
    return count;
}

static int run(const struct arguments *arguments)
{
    int64_t now_s = g_get_real_time() / G_USEC_PER_SEC;
    if (!arguments_integer(arguments, "now", 0, INT64_MAX, &now_s))
        return EXIT_USAGE;
    if (!arguments_operands(arguments)->len)
        return usage_error(arguments, "give an expression, or - to read them");
    if (readers_of_standard_input(arguments) > 1)
        return usage_error(arguments, "the standard input can be read only once");

    OWNED(classad_context) *context = host_context_create(g_random_int());
    OWNED(classad) *my = NULL;
    OWNED(classad) *target = NULL;
    struct error err;
    bool done = read_ad(context, arguments_value(arguments, "my"), &my, &err) &&
                read_ad(context, arguments_value(arguments, "target"), &target, &err) &&
                print_operands(context, (struct classad_env){my, target, now_s},
                               arguments_operands(arguments), &err);
    return done ? EXIT_SUCCESS : command_failed(&err);
}

static const struct command_option options[] = {
    {.name = "my", .value = "AD", .help = "A file with the ad to evaluate in"},
    {.name = "target", .value = "AD", .help = "A file with the ad that it is matched against"},
    {.name = "now", .value = "TIME", .help = "The Unix time to use instead of the present"},
    {0},
};

const struct command eval_command = {
    .name = "eval",
    .operands = "EXPR... | -",
    .summary = "Print the values of ClassAd expressions",
    .example = "croft eval --my job.ad --target machine.ad Requirements TARGET.Start",
    .options = options,
    .dashed_operands = true,
    .run = run,
};
