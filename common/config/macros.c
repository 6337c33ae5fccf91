#include "common/config/macros.h"

#include "common/config/text.h"
#include "common/host.h"

struct macros {
    char *prefix; /* with its dot, or NULL */
    GPtrArray *all;
    GHashTable *by_name;
    GHashTable *builtins; /* those asked for since the last assignment, on which they may depend */
    macros_builtin *builtin;
    void *arg;
    struct classad_context *context;
};

static void assignment_clear(void *assignment)
{
    g_free(((struct macro_assignment *)assignment)->written);
}

static struct macro *macro_create(const char *name, const char *text)
{
    struct macro *macro = g_new0(struct macro, 1);
    macro->name = g_strdup(name);
    macro->text = g_string_new(text);
    macro->history = g_array_new(false, false, sizeof(struct macro_assignment));
    g_array_set_clear_func(macro->history, assignment_clear);
    return macro;
}

static void macro_destroy(void *pointer)
{
    struct macro *macro = pointer;
    g_array_unref(macro->history);
    g_clear_pointer(&macro->block_lines, g_array_unref);
    g_string_free(macro->text, true);
    g_free(macro->name);
    g_free(macro);
}

struct macros *macros_create(const char *prefix, macros_builtin *builtin, void *arg)
{
    struct macros *macros = g_new(struct macros, 1);
    *macros = (struct macros){
        .prefix = prefix ? g_strconcat(prefix, ".", NULL) : NULL,
        .all = g_ptr_array_new_with_free_func(macro_destroy),
        .by_name = text_table_create(NULL, NULL),
        .builtins = text_table_create(NULL, macro_destroy),
        .builtin = builtin,
        .arg = arg,
    };
    return macros;
}

void macros_destroy(struct macros *macros)
{
    if (!macros)
        return;
    classad_context_destroy(macros->context);
    g_hash_table_unref(macros->builtins);
    g_hash_table_unref(macros->by_name);
    g_ptr_array_unref(macros->all);
    g_free(macros->prefix);
    g_free(macros);
}

static struct macro *find_exactly(struct macros *macros, const char *name)
{
    struct macro *macro = g_hash_table_lookup(macros->by_name, name);
    if (!macro)
        macro = g_hash_table_lookup(macros->builtins, name);
    if (macro)
        return macro;
    g_autofree char *text = macros->builtin(macros->arg, name);
    if (text) {
        macro = macro_create(name, text);
        g_hash_table_insert(macros->builtins, macro->name, macro);
    }
    return macro;
}

struct macro *macros_find_even_empty(struct macros *macros, const char *name)
{
    g_autofree char *prefixed = macros->prefix ? g_strconcat(macros->prefix, name, NULL) : NULL;
    struct macro *macro = prefixed ? g_hash_table_lookup(macros->by_name, prefixed) : NULL;
    if (!macro)
        macro = find_exactly(macros, name);
    if (macro)
        macro->used = true;
    return macro;
}

struct macro *macros_find(struct macros *macros, const char *name)
{
    struct macro *macro = macros_find_even_empty(macros, name);
    return macro && macro->text->len ? macro : NULL;
}

struct macro *macros_declare(struct macros *macros, const char *name)
{
    struct macro *macro = g_hash_table_lookup(macros->by_name, name);
    if (!macro) {
        macro = macro_create(name, NULL);
        g_ptr_array_add(macros->all, macro);
        g_hash_table_insert(macros->by_name, macro->name, macro);
    }
    return macro;
}

/* Whether `text` starts with $(name) or $(name:default). */
static bool mentions(const char *text, const char *name)
{
    const char *rest = name && text[0] == '$' && text[1] == '(' ? text_after(text + 2, name) : NULL;
    return rest && (*rest == ')' || *rest == ':');
}

/* Appends `text` with earlier values for the mentions of `name`. In STARTD.X, $(X) is one too. */
static void append_resolved(struct macros *macros, const char *name, const char *text, GString *out)
{
    const char *plain = macros->prefix ? text_after(name, macros->prefix) : NULL;
    while (*text && out->len <= MACRO_MAX_BYTES) {
        bool by_name = mentions(text, name);
        if (!by_name && !mentions(text, plain)) {
            size_t length = text[0] == '$' && text[1] == '$' ? 2 : 1;
            g_string_append_len(out, text, (gssize)length);
            text += length;
            continue;
        }
        const char *end = text_closing(text + 1);
        if (!end)
            break;
        const struct macro *earlier =
            by_name ? find_exactly(macros, name) : macros_find(macros, plain);
        const char *colon = memchr(text, ':', end - text);
        if (earlier && earlier->text->len)
            g_string_append(out, earlier->text->str);
        else if (colon)
            g_string_append_len(out, colon + 1, end - colon - 1);
        text = end + 1;
    }
    g_string_append(out, text);
}

bool macros_assign(struct macros *macros, const char *name, const char *text, struct origin origin,
                   struct error *err)
{
    /* A list that grows by `X = $(X) item` is not copied for each item. */
    size_t mention_length = strlen("$()") + strlen(name);
    const struct macro *earlier = g_hash_table_lookup(macros->by_name, name);
    bool extends = earlier && mentions(text, name) && text[mention_length - 1] == ')';
    size_t kept = extends ? earlier->text->len : 0;

    g_autoptr(GString) added = g_string_new(NULL);
    append_resolved(macros, name, extends ? text + mention_length : text, added);
    if (kept + added->len > MACRO_MAX_BYTES)
        return error_at(err, origin, "%s is longer than %d MiB", name, MACRO_MAX_BYTES >> 20);

    struct macro *macro = macros_declare(macros, name);
    g_string_append(g_string_truncate(macro->text, kept), added->str);
    macro->origin = origin;
    struct macro_assignment assignment = {g_strdup(text), origin};
    g_array_append_val(macro->history, assignment);
    g_clear_pointer(&macro->block_lines, g_array_unref);
    macros_forget_builtins(macros);
    return true;
}

struct origin macro_line_origin(const struct macro *macro, size_t line)
{
    const GArray *lines = macro->block_lines;
    return lines && line < lines->len
               ? (struct origin){macro->origin.file, g_array_index(lines, int, line)}
               : macro->origin;
}

void macros_forget_builtins(struct macros *macros)
{
    g_hash_table_remove_all(macros->builtins);
}

void macros_forget_all(struct macros *macros)
{
    macros_forget_builtins(macros);
    g_hash_table_remove_all(macros->by_name);
    g_ptr_array_set_size(macros->all, 0);
}

const GPtrArray *macros_all(const struct macros *macros)
{
    return macros->all;
}

struct classad_context *macros_context(struct macros *macros)
{
    if (!macros->context)
        macros->context = host_context_create(g_random_int());
    return macros->context;
}
