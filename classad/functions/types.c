/* types.c: asking for a value's type, and changing it. */
#include "classad/functions/builtins.h"

struct classad_value builtin_is_type(const struct call *call)
{
    return classad_boolean((int)call->args[0].type == call->variant);
}

struct classad_value builtin_int(const struct call *call)
{
    return call_to_integer(call->args[0]);
}

struct classad_value builtin_real(const struct call *call)
{
    return call_to_real(call->args[0]);
}

struct classad_value builtin_string(const struct call *call)
{
    return call_to_string(call, call->args[0]);
}

struct classad_value builtin_bool(const struct call *call)
{
    struct classad_value value = call->args[0];
    if (classad_is_number(value))
        return classad_boolean(classad_is_true(value));
    if (value.type == CLASSAD_RELTIME)
        return classad_boolean(value.real != 0);
    if (value.type != CLASSAD_STRING)
        return call_refuse(call);
    if (!g_ascii_strcasecmp(value.string->text, "true"))
        return classad_boolean(true);
    if (!g_ascii_strcasecmp(value.string->text, "false"))
        return classad_boolean(false);
    return CLASSAD_UNDEFINED_VALUE;
}
