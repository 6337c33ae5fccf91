#include "classad/syntax/operator.h"

#include <glib.h>
#include <math.h>

static bool is_whole(struct classad_value value)
{
    return value.type == CLASSAD_INTEGER || value.type == CLASSAD_BOOLEAN;
}

static bool is_time(struct classad_value value)
{
    return value.type == CLASSAD_ABSTIME || value.type == CLASSAD_RELTIME;
}

static struct classad_value wrapped(uint64_t bits)
{
    return classad_integer((int64_t)bits);
}

static struct classad_value reltime(double seconds)
{
    return (struct classad_value){.type = CLASSAD_RELTIME, .real = seconds};
}

struct classad_value classad_as_condition(struct classad_value value)
{
    if (classad_is_number(value))
        return classad_boolean(classad_is_true(value));
    return value.type == CLASSAD_UNDEFINED ? CLASSAD_UNDEFINED_VALUE : CLASSAD_ERROR_VALUE;
}

struct classad_value classad_apply_unary(enum classad_operator op, struct classad_value operand)
{
    if (op == OP_NOT) {
        struct classad_value truth = classad_as_condition(operand);
        return truth.type == CLASSAD_BOOLEAN ? classad_boolean(!truth.integer) : truth;
    }
    switch (operand.type) {
    case CLASSAD_UNDEFINED:
        return operand;
    case CLASSAD_INTEGER:
        if (op == OP_POSITIVE)
            return operand;
        return wrapped(op == OP_NEGATE ? -(uint64_t)operand.integer : ~(uint64_t)operand.integer);
    case CLASSAD_REAL:
    case CLASSAD_RELTIME:
        if (op == OP_NEGATE)
            operand.real = -operand.real;
        return op == OP_COMPLEMENT ? CLASSAD_ERROR_VALUE : operand;
    default:
        return CLASSAD_ERROR_VALUE;
    }
}

static struct classad_value integer_arithmetic(enum classad_operator op, int64_t a, int64_t b)
{
    if (op == OP_ADD)
        return wrapped((uint64_t)a + (uint64_t)b);
    if (op == OP_SUBTRACT)
        return wrapped((uint64_t)a - (uint64_t)b);
    if (op == OP_MULTIPLY)
        return wrapped((uint64_t)a * (uint64_t)b);
    if (b == 0)
        return CLASSAD_ERROR_VALUE;
    if (a == INT64_MIN && b == -1)
        return classad_integer(op == OP_DIVIDE ? INT64_MAX : 0);
    return classad_integer(op == OP_DIVIDE ? a / b : a % b);
}

/* As in HTCondor, plus infinity is an error where minus infinity and NaN are values. */
static struct classad_value real_arithmetic(enum classad_operator op, double a, double b)
{
    if (op == OP_REMAINDER)
        return CLASSAD_ERROR_VALUE;
    double result = op == OP_ADD        ? a + b
                    : op == OP_SUBTRACT ? a - b
                    : op == OP_DIVIDE   ? a / b
                                        : a * b;
    return result == INFINITY ? CLASSAD_ERROR_VALUE : classad_real(result);
}

static struct classad_value shifted_instant(struct classad_value instant, double seconds)
{
    if (!(fabs(seconds) < 0x1p62))
        return CLASSAD_ERROR_VALUE;
    instant.integer = wrapped((uint64_t)instant.integer + (uint64_t)(int64_t)seconds).integer;
    return instant;
}

static struct classad_value time_arithmetic(enum classad_operator op, struct classad_value a,
                                            struct classad_value b)
{
    bool adds = op == OP_ADD || op == OP_SUBTRACT;
    double sign = op == OP_ADD ? 1 : -1;
    if (adds && a.type == CLASSAD_RELTIME && b.type == CLASSAD_RELTIME)
        return reltime(a.real + sign * b.real);
    if (adds && a.type == CLASSAD_ABSTIME && b.type == CLASSAD_RELTIME)
        return shifted_instant(a, sign * b.real);
    if (op == OP_ADD && a.type == CLASSAD_RELTIME && b.type == CLASSAD_ABSTIME)
        return shifted_instant(b, a.real);
    if (op == OP_SUBTRACT && a.type == CLASSAD_ABSTIME && b.type == CLASSAD_ABSTIME)
        return reltime((double)a.integer - (double)b.integer);
    if (a.type == CLASSAD_BOOLEAN || b.type == CLASSAD_BOOLEAN)
        return CLASSAD_ERROR_VALUE;
    if (op == OP_MULTIPLY && classad_is_number(a) && b.type == CLASSAD_RELTIME)
        return reltime(classad_number_or(a, 0) * b.real);
    if (op == OP_MULTIPLY && a.type == CLASSAD_RELTIME && classad_is_number(b))
        return reltime(a.real * classad_number_or(b, 0));
    if (op == OP_DIVIDE && a.type == CLASSAD_RELTIME && classad_is_true(b))
        return reltime(a.real / classad_number_or(b, 0));
    return CLASSAD_ERROR_VALUE;
}

static struct classad_value arithmetic(enum classad_operator op, struct classad_value a,
                                       struct classad_value b)
{
    if (is_whole(a) && is_whole(b))
        return integer_arithmetic(op, a.integer, b.integer);
    if (classad_is_number(a) && classad_is_number(b))
        return real_arithmetic(op, classad_number_or(a, 0), classad_number_or(b, 0));
    return time_arithmetic(op, a, b);
}

static struct classad_value bitwise(enum classad_operator op, struct classad_value a,
                                    struct classad_value b)
{
    if (a.type != CLASSAD_INTEGER || b.type != CLASSAD_INTEGER)
        return CLASSAD_ERROR_VALUE;
    uint64_t bits = (uint64_t)a.integer, others = (uint64_t)b.integer, places = others % 64;
    switch (op) {
    case OP_SHIFT_LEFT:
        return wrapped(bits << places);
    case OP_SHIFT_RIGHT:
        return wrapped(a.integer < 0 ? ~(~bits >> places) : bits >> places);
    case OP_SHIFT_RIGHT_UNSIGNED:
        return wrapped(bits >> places);
    case OP_BIT_AND:
        return wrapped(bits & others);
    case OP_BIT_XOR:
        return wrapped(bits ^ others);
    default:
        return wrapped(bits | others);
    }
}

enum order {
    BELOW = 1 << 0,
    SAME = 1 << 1,
    ABOVE = 1 << 2,
    UNORDERED = 1 << 3, /* NaN */
};

static const unsigned char holds_for[] = {
    [OP_LESS] = BELOW,    [OP_LESS_OR_EQUAL] = BELOW | SAME,
    [OP_GREATER] = ABOVE, [OP_GREATER_OR_EQUAL] = ABOVE | SAME,
    [OP_EQUAL] = SAME,    [OP_NOT_EQUAL] = BELOW | ABOVE | UNORDERED,
};

static enum order order_integers(int64_t a, int64_t b)
{
    return a < b ? BELOW : a > b ? ABOVE : SAME;
}

static enum order order_reals(double a, double b)
{
    return a < b ? BELOW : a > b ? ABOVE : a == b ? SAME : UNORDERED;
}

static enum order order_strings(enum classad_operator op, const struct classad_string *a,
                                const struct classad_string *b)
{
    if (op == OP_EQUAL || op == OP_NOT_EQUAL)
        return classad_string_same_folded(a, b) ? SAME : UNORDERED;
    return order_integers(g_ascii_strcasecmp(a->text, b->text), 0);
}

static struct classad_value comparison(enum classad_operator op, struct classad_value a,
                                       struct classad_value b)
{
    enum order order = UNORDERED;
    if ((is_whole(a) && is_whole(b)) || (a.type == CLASSAD_ABSTIME && b.type == a.type))
        order = order_integers(a.integer, b.integer);
    else if (classad_is_number(a) && classad_is_number(b))
        order = order_reals(classad_number_or(a, 0), classad_number_or(b, 0));
    else if (a.type == CLASSAD_STRING && b.type == a.type)
        order = order_strings(op, a.string, b.string);
    else if (is_time(a) && b.type == a.type)
        order = order_reals(a.real, b.real);
    else
        return CLASSAD_ERROR_VALUE;
    return classad_boolean(holds_for[op] & order);
}

static struct classad_value identity(struct classad_value a, struct classad_value b, bool wanted)
{
    if (a.type != b.type)
        return classad_boolean(!wanted);
    switch (a.type) {
    case CLASSAD_UNDEFINED:
    case CLASSAD_ERROR:
        return classad_boolean(wanted);
    case CLASSAD_REAL:
    case CLASSAD_RELTIME:
        return classad_boolean((a.real == b.real) == wanted);
    case CLASSAD_STRING:
        return classad_boolean((a.string == b.string || !strcmp(a.string->text, b.string->text)) ==
                               wanted);
    case CLASSAD_LIST:
    case CLASSAD_RECORD:
        return CLASSAD_ERROR_VALUE;
    default:
        return classad_boolean((a.integer == b.integer) == wanted);
    }
}

bool classad_short_circuits(enum classad_operator op, struct classad_value *left)
{
    if (op == OP_DEFAULT || op == OP_DEFAULT_LOOSE)
        return left->type != CLASSAD_UNDEFINED;
    struct classad_value truth = classad_as_condition(*left);
    bool settles = truth.type == CLASSAD_ERROR ||
                   (truth.type == CLASSAD_BOOLEAN && truth.integer == (op == OP_OR));
    if (settles)
        *left = truth;
    return settles;
}

static struct classad_value lazy(enum classad_operator op, struct classad_value left,
                                 struct classad_value right)
{
    if (classad_short_circuits(op, &left))
        return left;
    if (op == OP_DEFAULT || op == OP_DEFAULT_LOOSE || classad_short_circuits(op, &right))
        return right;
    return left.type == CLASSAD_UNDEFINED ? left : classad_as_condition(right);
}

struct classad_value classad_apply_binary(enum classad_operator op, struct classad_value left,
                                          struct classad_value right)
{
    if (classad_is_lazy(op))
        return lazy(op, left, right);
    if (op == OP_IS || op == OP_IS_NOT)
        return identity(left, right, op == OP_IS);
    if (left.type == CLASSAD_ERROR || right.type == CLASSAD_ERROR)
        return CLASSAD_ERROR_VALUE;
    if (left.type == CLASSAD_UNDEFINED || right.type == CLASSAD_UNDEFINED)
        return CLASSAD_UNDEFINED_VALUE;
    if (op >= OP_LESS)
        return comparison(op, left, right);
    return op >= OP_SHIFT_LEFT ? bitwise(op, left, right) : arithmetic(op, left, right);
}
