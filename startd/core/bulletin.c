#include "startd/core/bulletin.h"

#include "classad/files/input.h"
#include "common/config/evaluate.h"
#include "common/config/text.h"
#include "startd/core/advertisement.h"

/* The first of these that a bulletin sets decides where it goes. */
static const struct {
    const char *name;
    const char *test; /* with the address as MY, and the slot as TARGET */
} addresses[] = {
    {"SlotMergeConstraint", "MY.SlotMergeConstraint"},
    {"SlotName", "substr(TARGET.Name, 0, size(MY.SlotName)) == MY.SlotName"},
    {"Name", "substr(TARGET.Name, 0, size(MY.Name)) == MY.Name"},
    {"SlotTypeId", "TARGET.SlotTypeID == MY.SlotTypeId"},
    {"SlotId", "TARGET.SlotID == MY.SlotId"},
};

struct bulletin *bulletin_create(const struct cron_job_settings *job,
                                 struct classad_context *context)
{
    struct bulletin *bulletin = g_new(struct bulletin, 1);
    *bulletin = (struct bulletin){job, .address = classad_create(context),
                                  .attributes = classad_create(context)};
    return bulletin;
}

void bulletin_destroy(struct bulletin *bulletin)
{
    if (!bulletin)
        return;
    g_free(bulletin->tag);
    classad_release(bulletin->address);
    classad_release(bulletin->attributes);
    g_free(bulletin);
}

bool bulletin_is_empty(const struct bulletin *bulletin)
{
    return classad_count(bulletin->attributes) == 0 && classad_count(bulletin->address) == 0;
}

bool bulletin_equal(const struct bulletin *a, const struct bulletin *b)
{
    return classad_equal(a->attributes, b->attributes) && classad_equal(a->address, b->address);
}

/* Reading */

/* Under a prefix, Name is just the end of another name, such as DiskName. */
static bool is_address(const char *name, const char *prefix)
{
    for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++)
        if (text_same(name, addresses[i].name))
            return !prefix || !text_same(name, "Name");
    return false;
}

static bool read_attribute(struct bulletin *bulletin, const char *text, struct error *err)
{
    g_autofree char *name = g_strndup(text, text_name_length(text));
    const char *sign = text_skip_blanks(text + strlen(name));
    if (!*name || g_ascii_isdigit(*name) || strchr(name, '.') || *sign != '=')
        return error_set(err, "\"%.80s\" is not of the form Name = value", text);
    OWNED(classad_expr) *expr =
        evaluate_parse(classad_context_of(bulletin->attributes), text_skip_blanks(sign + 1), err);
    if (!expr)
        return error_wrap(err, NOWHERE, "%.80s", name);

    const char *prefix = bulletin->job->prefix;
    g_autofree char *full_name = g_strconcat(prefix ? prefix : "", name, NULL);
    if (is_address(name, prefix))
        classad_set(bulletin->address, name, expr);
    else
        classad_set(bulletin->attributes, full_name, expr);
    return true;
}

/* HTCondor's update:<boolean> may follow the tag. Here every change is advertised at once. */
static char *tag_in(const char *text)
{
    const char *word = text_skip_blanks(text);
    return g_strndup(word, text_after(word, "update:") ? 0 : strcspn(word, BLANKS));
}

bool bulletin_read(struct bulletin *bulletin, const char *line, size_t length, struct error *err)
{
    if (memchr(line, '\0', length))
        return error_set(err, "it has a NUL byte");
    bulletin->bytes += length + 1;
    g_autofree char *trimmed = text_trimmed(line, length);
    const char *marked = text_after(trimmed, BYTE_ORDER_MARK);
    const char *text = marked ? text_skip_blanks(marked) : trimmed;
    if (*text == '-')
        bulletin->tag = tag_in(text + 1);
    else if (*text && *text != '#')
        return read_attribute(bulletin, text, err);
    return true;
}

/* Merging */

static bool job_serves(const struct cron_job_settings *job, const struct classad *slot)
{
    for (guint i = 0; job->slots && i < job->slots->len; i++)
        if (g_array_index(job->slots, int64_t, i) == classad_integer_of(slot, "SlotID", 0))
            return true;
    return !job->slots;
}

static bool is_addressed_to(const struct bulletin *bulletin, const struct classad *slot,
                            int64_t now_ms)
{
    for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++) {
        if (!classad_get(bulletin->address, addresses[i].name))
            continue;
        OWNED(classad_expr) *test =
            classad_parse_builtin(classad_context_of(slot), addresses[i].test);
        struct classad_env env = {bulletin->address, slot, whole_seconds(now_ms)};
        return classad_is_true(classad_eval(test, env));
    }
    return true;
}

static void merge(struct bulletin *bulletin, struct classad *ad, const struct resource_kinds *kinds,
                  const struct notes *notes)
{
    g_autoptr(GArray) attributes = classad_sorted(bulletin->attributes);
    for (guint i = 0; i < attributes->len; i++) {
        struct classad_attribute attribute = g_array_index(attributes, struct classad_attribute, i);
        if (!advertisement_reserves(classad_base(ad), kinds, attribute.name->text))
            classad_put(ad, attribute);
        else if (!bulletin->warned)
            note(notes, LOG_LEVEL_WARNING, "cron job %s: ignoring %s, which only croft may set",
                 bulletin->job->name, attribute.name->text);
    }
    bulletin->warned = true;
}

struct classad *bulletins_merge(const GPtrArray *bulletins, struct classad *description,
                                const struct resource_kinds *kinds, const struct notes *notes,
                                int64_t now_ms)
{
    struct classad *ad = classad_create_on(description);
    for (int addressed = false; addressed <= true; addressed++) {
        for (guint i = 0; i < bulletins->len; i++) {
            struct bulletin *bulletin = bulletins->pdata[i];
            if ((classad_count(bulletin->address) > 0) == addressed &&
                job_serves(bulletin->job, description) &&
                is_addressed_to(bulletin, description, now_ms))
                merge(bulletin, ad, kinds, notes);
        }
    }
    return ad;
}
