/* knobs_startd.c: slots, their resources, and the knobs that become attributes of an ad. */
#include <inttypes.h>

#include "common/config/evaluate.h"
#include "common/config/knobs.h"
#include "common/config/text.h"

enum {
    MAX_SLOT_NUMBER = 100000
};

static void init_ad(const struct knob_reader *reader, void *field)
{
    struct classad **ad = field;
    if (!*ad)
        *ad = classad_create(reader->context);
}

static void clear_ad(void *field)
{
    g_clear_pointer((struct classad **)field, classad_release);
}

static void clear_array(void *field)
{
    g_clear_pointer((GArray **)field, g_array_unref);
}

static gboolean append_other_scope(const GMatchInfo *match, GString *out, UNUSED void *arg)
{
    g_autofree char *scope = g_match_info_fetch(match, 0);
    g_string_append(out, text_same(scope, "MY") ? "TARGET" : "MY");
    return false;
}

/* Exchanges MY and TARGET, except within strings. */
static char *with_scopes_swapped(const char *text)
{
    g_autoptr(GRegex) scopes = g_regex_new("\"(\\\\\"|[^\"])*+\"(*SKIP)(*FAIL)|\\b(MY|TARGET)\\b",
                                           G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    return g_regex_replace_eval(scopes, text, -1, 0, 0, append_other_scope, NULL, NULL);
}

/* The knob is written with the job as MY, but becomes an attribute of the slot. */
static bool parse_rounding(const struct knob_value *value, void *field, struct error *err)
{
    g_autofree char *swapped = with_scopes_swapped(value->text);
    OWNED(classad_expr) *expr =
        evaluate_parse(value->reader->context, swapped ? swapped : value->text, err);
    g_autofree char *rest = g_ascii_strdown(value->member + 1, -1);
    g_autofree char *name =
        g_strdup_printf("Consumption%c%s", g_ascii_toupper(*value->member), rest);
    classad_set(*(struct classad **)field, name, expr);
    return expr;
}

const struct knob_type knob_rounding = {"expression", parse_rounding, init_ad, clear_ad};

static bool parse_reserve(const struct knob_value *value, void *field, struct error *err)
{
    int64_t *total = field;
    int64_t reserve = 0;
    if (!knob_integer.parse(value, &reserve, err))
        return false;
    if (reserve >= *total)
        return error_set(err, "%" PRId64 " leaves nothing of %" PRId64, reserve, *total);
    *total -= reserve;
    return true;
}

const struct knob_type knob_reserve = {.name = "integer", .parse = parse_reserve};

static struct named_text named_text_of(const struct knob_value *value)
{
    return (struct named_text){g_strdup(value->name), g_strdup(value->member),
                               g_strdup(value->text), value->origin};
}

static void named_text_clear(void *field)
{
    struct named_text *named = field;
    g_free(named->knob);
    g_free(named->name);
    g_free(named->text);
}

static bool parse_shares(const struct knob_value *value, void *field, UNUSED struct error *err)
{
    named_text_clear(field);
    *(struct named_text *)field = named_text_of(value);
    return true;
}

const struct knob_type knob_slot_shares = {.name = "shares", .parse = parse_shares};

static void slot_type_clear(void *type)
{
    named_text_clear(&((struct slot_type_settings *)type)->shares);
}

static void init_slot_types(UNUSED const struct knob_reader *reader, void *field)
{
    GArray **types = field;
    *types = g_array_new(false, false, sizeof(struct slot_type_settings));
    g_array_set_clear_func(*types, slot_type_clear);
}

static int compare_slot_types(const void *a, const void *b)
{
    const struct slot_type_settings *first = a;
    const struct slot_type_settings *second = b;
    return first->number - second->number;
}

/* 0 unless `text` is a plain number from 1 up, followed by `end`. */
static int slot_number(const char *text, char end)
{
    char *rest = NULL;
    int64_t number = *text >= '1' && *text <= '9' ? g_ascii_strtoll(text, &rest, 10) : 0;
    return rest && *rest == end && number <= MAX_SLOT_NUMBER ? (int)number : 0;
}

static bool parse_slot_count(const struct knob_value *value, void *field, struct error *err)
{
    struct slot_type_settings type = {.number = slot_number(value->member, '\0')};
    if (type.number && !knob_integer.parse(value, &type.count, err))
        return false;
    if (type.count == 0)
        return true;
    type.shares.knob = g_strconcat("SLOT_TYPE_", value->member, NULL);
    type.shares.name = g_strdup(value->member);
    type.shares.origin = value->origin;
    bool ok = knobs_read(value->reader, KNOB_SLOT_TYPE, value->member, &type, err);
    GArray *types = *(GArray **)field;
    g_array_append_val(types, type);
    g_array_sort(types, compare_slot_types);
    return ok;
}

const struct knob_type knob_slot_count = {"integer", parse_slot_count, init_slot_types,
                                          clear_array};

/* NULL on failure. */
static char **list_in(const struct knob_reader *reader, const char *knob, struct error *err)
{
    g_autofree char *text = NULL;
    return config_value(reader->config, knob, &text, err) ? text_split_list(text) : NULL;
}

static void init_resources(UNUSED const struct knob_reader *reader, void *field)
{
    GArray **resources = field;
    *resources = g_array_new(false, false, sizeof(struct named_text));
    g_array_set_clear_func(*resources, named_text_clear);
}

static bool parse_resource(const struct knob_value *value, void *field, struct error *err)
{
    if (text_same(value->member, "NAMES") || text_after(value->member, "INVENTORY_"))
        return true;
    g_auto(GStrv) chosen = list_in(value->reader, "MACHINE_RESOURCE_NAMES", err);
    if (!chosen)
        return false;
    if (!*chosen || text_is_among(value->member, (const char *const *)chosen)) {
        struct named_text resource = named_text_of(value);
        g_array_append_val(*(GArray **)field, resource);
    }
    return true;
}

const struct knob_type knob_resource = {"resource", parse_resource, init_resources, clear_array};

/* Sets each named attribute for which a knob <prefix><name> is defined. */
static bool publish(const struct knob_reader *reader, char **names, const char *prefix,
                    struct classad *ad, struct error *err)
{
    for (; *names; names++) {
        const char *name = *names + (**names == '+');
        g_autofree char *knob = g_strconcat(prefix, name, NULL);
        g_autofree char *text = NULL;
        if (!config_value(reader->config, knob, &text, err))
            return false;
        if (!text)
            continue;
        OWNED(classad_expr) *expr = evaluate_parse(reader->context, text, err);
        if (!expr)
            return error_wrap(err, config_origin(reader->config, knob), "%s", knob);
        classad_set(ad, name, expr);
    }
    return true;
}

static bool parse_attribute_list(const struct knob_value *value, void *field, struct error *err)
{
    g_auto(GStrv) names = text_split_list(value->text);
    return publish(value->reader, names, "", *(struct classad **)field, err);
}

const struct knob_type knob_attribute_list = {"list", parse_attribute_list, init_ad, clear_ad};

static bool publish_for_slot(const struct knob_reader *reader, int number, struct classad *ad,
                             struct error *err)
{
    g_autofree char *prefix = g_strdup_printf("SLOT%d_", number);
    g_autofree char *own_list = g_strconcat(prefix, "STARTD_ATTRS", NULL);
    const char *lists[] = {"STARTD_ATTRS", "STARTD_EXPRS", own_list};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        g_auto(GStrv) names = list_in(reader, lists[i], err);
        if (!names || (lists[i] == own_list && !publish(reader, names, "", ad, err)) ||
            !publish(reader, names, prefix, ad, err))
            return false;
    }
    return true;
}

static void init_slot_ads(UNUSED const struct knob_reader *reader, void *field)
{
    *(GPtrArray **)field = classad_array_create();
}

static void clear_slot_ads(void *field)
{
    g_clear_pointer((GPtrArray **)field, g_ptr_array_unref);
}

/* The first knob that names a slot brings in all of that slot's attributes. */
static bool parse_slot_attribute(const struct knob_value *value, void *field, struct error *err)
{
    GPtrArray *ads = *(GPtrArray **)field;
    int number = slot_number(value->member, '_');
    if (number == 0)
        return true;
    g_ptr_array_set_size(ads, MAX((int)ads->len, number + 1));
    if (ads->pdata[number])
        return true;
    ads->pdata[number] = classad_create(value->reader->context);
    return publish_for_slot(value->reader, number, ads->pdata[number], err);
}

const struct knob_type knob_slot_attribute = {"expression", parse_slot_attribute, init_slot_ads,
                                              clear_slot_ads};
