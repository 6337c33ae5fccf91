/* users.c: what only the host knows about a user. */
#include "classad/functions/builtins.h"
#include "classad/syntax/intern.h"

enum {
    QUESTION_COST_BYTES = 16 << 10 /* the host may have to read a file or ask a server */
};

struct classad_value builtin_user_home(const struct call *call)
{
    struct classad_host host = call->evaluation->context->host;
    const char *user = call_text_or(call, 0, NULL);
    g_autofree char *home = NULL;
    if (user && host.user_home && evaluation_spend(call->evaluation, QUESTION_COST_BYTES))
        home = host.user_home(host.arg, user);
    if (home)
        return call_text(call, home);
    if (call_text_or(call, 1, NULL))
        return call->args[1];
    bool plausible = user || call->args[0].type == CLASSAD_UNDEFINED;
    return plausible ? CLASSAD_UNDEFINED_VALUE : CLASSAD_ERROR_VALUE;
}

/* The item that is `preferred`, else the first, else `otherwise`. */
static struct classad_value choose(const struct call *call, const char *answer,
                                   const char *preferred, struct classad_value otherwise)
{
    g_autoptr(GArray) items = call_items(call, answer, ", ");
    for (size_t i = 0; i < items->len; i++)
        if (!g_ascii_strcasecmp(value_at(items, i).string->text, preferred))
            return value_at(items, i);
    return items->len ? value_at(items, 0) : otherwise;
}

/* userMap(map, user [, preferred [, otherwise]]) */
struct classad_value builtin_user_map(const struct call *call)
{
    if (call->args[0].type == CLASSAD_ERROR || call->args[1].type == CLASSAD_ERROR)
        return CLASSAD_ERROR_VALUE;
    struct classad_host host = call->evaluation->context->host;
    const char *map = call_text_or(call, 0, NULL);
    const char *user = call_text_or(call, 1, NULL);
    g_autofree char *answer = NULL;
    if (map && user && host.user_map && evaluation_spend(call->evaluation, QUESTION_COST_BYTES))
        answer = host.user_map(host.arg, map, user);

    struct classad_value otherwise = call->count > 3 ? call->args[3] : CLASSAD_UNDEFINED_VALUE;
    if (!answer)
        return otherwise;
    if (call->count == 2)
        return call_text(call, answer);
    return choose(call, answer, call_text_or(call, 2, ""), otherwise);
}
