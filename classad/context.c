#include "classad/context.h"

#include <stdarg.h>
#include <sys/mman.h>

#include "classad/eval.h"
#include "classad/syntax/intern.h"
#include "classad/syntax/node.h"

/* Every value on the stack was paid for with a step, so it cannot overflow. It is mapped, so that
 * the pages that are never reached cost nothing, even under a sanitizer. */
static const size_t STACK_BYTES = CLASSAD_MAX_STEPS * sizeof(struct classad_value);

struct classad_context *classad_context_create(uint32_t seed)
{
    struct classad_context *context = g_new0(struct classad_context, 1);
    context->random = g_rand_new_with_seed(seed);
    context->texts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    context->empty_ad = classad_create(context);
    context->kept = g_ptr_array_new_with_free_func((GDestroyNotify)classad_expr_release);
    context->stack =
        mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (context->stack == MAP_FAILED)
        g_error("out of memory");
    return context;
}

static void forget_recent(struct classad_context *context)
{
    for (size_t i = 0; i < G_N_ELEMENTS(context->recent_names); i++)
        if (context->recent_names[i])
            classad_string_release(context, g_steal_pointer(&context->recent_names[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(context->recent_numbers); i++)
        g_clear_pointer(&context->recent_numbers[i], classad_expr_release);
}

void classad_context_destroy(struct classad_context *context)
{
    if (!context)
        return;
    if (context->lines)
        context->destroy_lines(context->lines);
    if (context->patterns)
        context->destroy_patterns(context->patterns);
    g_ptr_array_unref(context->kept);
    forget_recent(context);
    classad_release(context->empty_ad);
    classad_arena_finish(&context->scratch);
    munmap(context->stack, STACK_BYTES);
    g_hash_table_unref(context->texts);
    g_rand_free(context->random);
    classad_registry_finish(&context->nodes);
    classad_registry_finish(&context->strings);
    g_free(context);
}

void classad_context_set_host(struct classad_context *context, struct classad_host host)
{
    context->host = host;
}

size_t classad_context_size(struct classad_context *context)
{
    forget_recent(context);
    return context->strings.count + context->node_count;
}

const struct classad_effort *classad_context_effort(const struct classad_context *context)
{
    return &context->effort;
}

bool classad_fail(struct classad_error *err, int line, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_vsnprintf(err->cause, sizeof err->cause, format, args);
    va_end(args);
    err->line = line;
    return false;
}
