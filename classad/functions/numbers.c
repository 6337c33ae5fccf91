/* numbers.c: rounding, powers and chance. */
#include <math.h>

#include "classad/functions/builtins.h"
#include "classad/syntax/intern.h"

struct classad_value builtin_round(const struct call *call)
{
    static double (*const roundings[])(double) = {
        [ROUND_DOWN] = floor,
        [ROUND_UP] = ceil,
        [ROUND_TO_EVEN] = rint,
    };
    if (call->args[0].type == CLASSAD_INTEGER)
        return call->args[0];
    struct classad_value number = call_to_real(call->args[0]);
    if (number.type != CLASSAD_REAL)
        return CLASSAD_ERROR_VALUE;
    return call_integer_from(roundings[call->variant](number.real));
}

static struct classad_value integer_power(int64_t base, int64_t exponent)
{
    int64_t power = 1;
    for (; exponent; exponent /= 2) {
        if (exponent % 2 && __builtin_mul_overflow(power, base, &power))
            return CLASSAD_ERROR_VALUE;
        if (exponent > 1 && __builtin_mul_overflow(base, base, &base))
            return CLASSAD_ERROR_VALUE;
    }
    return classad_integer(power);
}

struct classad_value builtin_pow(const struct call *call)
{
    if (call_all_are(call, CLASSAD_INTEGER) && call->args[1].integer >= 0)
        return integer_power(call->args[0].integer, call->args[1].integer);
    struct classad_value base = call_to_real(call->args[0]);
    struct classad_value exponent = call_to_real(call->args[1]);
    if (base.type != CLASSAD_REAL || exponent.type != CLASSAD_REAL)
        return CLASSAD_ERROR_VALUE;
    return classad_real(pow(base.real, exponent.real));
}

/* ceil(number / step) * step, exactly. */
static struct classad_value integer_multiple(int64_t number, int64_t step)
{
    int64_t excess = step == -1 ? 0 : number % step;
    int64_t multiple = number - excess;
    bool short_of_it = excess && (excess < 0) == (step < 0);
    if (short_of_it && __builtin_add_overflow(multiple, step, &multiple))
        return CLASSAD_ERROR_VALUE;
    return classad_integer(multiple);
}

static struct classad_value next_multiple(struct classad_value number, struct classad_value step)
{
    const double negligible_step = 1e-8; /* as in HTCondor */
    struct classad_value real_step = call_to_real(step);
    if (real_step.type != CLASSAD_REAL)
        return CLASSAD_ERROR_VALUE;
    if (fabs(real_step.real) <= negligible_step)
        return number;
    if (number.type == CLASSAD_INTEGER && step.type == CLASSAD_INTEGER)
        return integer_multiple(number.integer, step.integer);
    return classad_real(ceil(call_to_real(number).real / real_step.real) * real_step.real);
}

struct classad_value builtin_quantize(const struct call *call)
{
    struct classad_value number = call_to_real(call->args[0]);
    if (number.type != CLASSAD_REAL)
        return CLASSAD_ERROR_VALUE;
    if (call->args[1].type != CLASSAD_LIST)
        return next_multiple(call->args[0], call->args[1]);

    struct classad_value step = classad_integer(0);
    for (size_t i = 0; i < call->args[1].list->count; i++) {
        step = evaluation_element(call->evaluation, call->args[1].list, i);
        struct classad_value real_step = call_to_real(step);
        if (real_step.type != CLASSAD_REAL)
            return CLASSAD_ERROR_VALUE;
        if (real_step.real >= number.real)
            return step;
    }
    return next_multiple(call->args[0], step);
}

struct classad_value builtin_random(const struct call *call)
{
    GRand *random = call->evaluation->context->random;
    struct classad_value bound = call->count ? call->args[0] : classad_real(1);
    if (bound.type == CLASSAD_REAL && bound.real > 0)
        return classad_real(g_rand_double(random) * bound.real);
    if (bound.type != CLASSAD_INTEGER || bound.integer <= 0)
        return CLASSAD_ERROR_VALUE;
    uint64_t bits = (uint64_t)g_rand_int(random) << 32;
    bits |= g_rand_int(random);
    return classad_integer((int64_t)(bits % (uint64_t)bound.integer));
}
