#include "startd/core/stock.h"

#include <math.h>

#include "classad/eval.h"
#include "startd/core/gpu_stock.h"

/* A resource's name becomes an attribute of the slots, and must not replace one of these. */
static const char *const reserved_names[] = {
    "Activity", "Arch",  "Cpus", "Disk",  "Machine",      "Memory", "MyType", "Name",
    "Offline",  "OpSys", "Rank", "Slots", "Requirements", "Start",  "State",  "Swap",
};

static bool check_name(const char *name, struct error *err)
{
    for (size_t i = 0; i < G_N_ELEMENTS(reserved_names); i++)
        if (g_ascii_strcasecmp(name, reserved_names[i]) == 0)
            return error_set(err, "%s already means something else in a slot's ad", name);
    return true;
}

/* NAN unless the text is arithmetic. */
static double number_in(const char *text, struct classad_context *context)
{
    struct classad_error ignored;
    OWNED(classad_expr) *expr =
        classad_parse(context, text, strlen(text), CLASSAD_SYNTAX_LONG, &ignored);
    struct classad_value value = classad_eval(expr, (struct classad_env){0});
    return classad_number_or(value, NAN);
}

static bool is_id(const char *word)
{
    size_t length = strspn(word, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-.:/@");
    return !word[length] && strpbrk(word, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS);
}

static bool read_ids(struct stock *stock, int kind, const char *text, struct error *err)
{
    g_auto(GStrv) words = g_strsplit_set(text, ", \t\n\"", -1);
    g_autoptr(GStrvBuilder) ids = g_strv_builder_new();
    for (char **word = words; *word; word++) {
        if (!**word)
            continue;
        if (!is_id(*word))
            return error_set(err, "\"%.80s\" is neither a count nor an id", *word);
        g_strv_builder_add(ids, *word);
    }
    stock->ids[kind] = g_strv_builder_end(ids);
    stock->total[kind] = g_strv_length(stock->ids[kind]);
    return true;
}

static bool add_named(struct stock *stock, const struct named_text *resource,
                      const struct startd_setup *setup, struct error *err)
{
    if (!check_name(resource->name, err))
        return false;
    int kind = resource_kinds_add(setup->kinds, resource->name, err);
    if (kind < 0)
        return false;
    stock->has[kind] = true;

    double count = number_in(resource->text, classad_context_of(setup->machine.facts));
    if (isnan(count))
        return read_ids(stock, kind, resource->text, err);
    if (count < 0 || count > (double)RESOURCE_AMOUNT_LIMIT || count != floor(count))
        return error_set(err, "%g is not a whole number from 0 to 2^50", count);
    stock->total[kind] = (int64_t)count;
    return true;
}

struct stock *stock_create(const struct startd_setup *setup, struct error *err)
{
    OWNED(stock) *stock = g_new0(struct stock, 1);
    stock->kinds = setup->kinds;
    stock->gpus = classad_array_create();
    for (int kind = 0; kind < STOCK_KIND_LIMIT; kind++) {
        int64_t total =
            kind == STOCK_SWAP ? setup->machine.swap_kib : setup->machine.total.amount[kind];
        stock->total[kind] = CLAMP(total, 0, RESOURCE_AMOUNT_LIMIT);
        stock->has[kind] = total > 0 || !stock_is_extra(kind);
    }

    const GArray *named = setup->settings->startd.resources;
    for (guint i = 0; i < named->len; i++) {
        const struct named_text *resource = &g_array_index(named, struct named_text, i);
        if (!add_named(stock, resource, setup, err)) {
            error_wrap(err, resource->origin, "%s", resource->knob);
            return NULL;
        }
    }
    return gpu_stock_add(stock, setup, err) ? g_steal_pointer(&stock) : NULL;
}

void stock_destroy(struct stock *stock)
{
    if (!stock)
        return;
    for (int kind = 0; kind < STOCK_KIND_LIMIT; kind++)
        g_strfreev(stock->ids[kind]);
    g_ptr_array_unref(stock->gpus);
    g_free(stock);
}

const char *stock_name(const struct stock *stock, int kind)
{
    return kind == STOCK_SWAP ? "Swap" : stock->kinds->kind[kind].name;
}
