#include "negotiator/core/standing.h"

#include "common/config/text.h"
#include "common/security/role.h"

static bool refuse(const char *host, const char *other, struct error *err)
{
    return error_set(err, "the machine %s cannot speak for %.200s", host, other);
}

/* NULL unless it is a constant string, since an expression could name another host later. */
static const char *constant_of(const struct classad *ad, const char *attribute)
{
    const struct classad_expr *expr = classad_get(ad, attribute);
    const struct classad_value *value = expr ? classad_expr_literal(expr) : NULL;
    return value && value->type == CLASSAD_STRING ? value->string->text : NULL;
}

static bool check_name(const char *host, const char *name, struct error *err)
{
    return (name && name_is_on_host(name, host)) ||
           refuse(host, name ? name : "a slot without a constant Name", err);
}

static bool check_place(const char *host, const char *place, struct error *err)
{
    return (place && text_same(place, host)) ||
           refuse(host, place ? place : "a slot without a constant Machine", err);
}

static bool check_slot(const char *host, const struct classad *slot, struct error *err)
{
    return check_name(host, constant_of(slot, "Name"), err) &&
           check_place(host, constant_of(slot, "Machine"), err);
}

static bool check_arrival(const char *host, const struct machine_message *arrival,
                          struct error *err)
{
    for (guint i = 0; i < arrival->slots->len; i++)
        if (!check_slot(host, arrival->slots->pdata[i], err))
            return false;
    return check_name(host, arrival->name, err);
}

/* It is laid over the slot's ad. */
static bool check_identity(const char *host, const struct classad *identity, struct error *err)
{
    return (!classad_get(identity, "Name") ||
            check_name(host, constant_of(identity, "Name"), err)) &&
           (!classad_get(identity, "Machine") ||
            check_place(host, constant_of(identity, "Machine"), err));
}

static bool check_query(const struct query_message *query, struct error *err)
{
    static const bool open[QUERY_SUBJECT_COUNT] = {
        [QUERY_SLOTS] = true, [QUERY_PARENT_SLOTS] = true, [QUERY_PLACES] = true};
    return open[query->subject] ||
           error_set(err, "a machine may not look at anything but slots and machines' places");
}

bool standing_check_machine(const char *host, const struct message *message, struct error *err)
{
    switch (message->kind) {
    case MESSAGE_MACHINE:
        return check_arrival(host, &message->machine, err);
    case MESSAGE_SLOT:
        return check_slot(host, message->slot, err);
    case MESSAGE_STARTED:
        return check_identity(host, message->started.identity, err);
    case MESSAGE_QUERY:
        return check_query(&message->query, err);
    default:
        return true;
    }
}
