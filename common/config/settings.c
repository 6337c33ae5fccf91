#include "common/config/settings.h"

#include "common/config/expand.h"
#include "common/config/knobs.h"
#include "common/config/text.h"

/* Room for the value of a knob that is only checked. */
union scratch {
    void *pointer;
    int64_t integer;
    double real;
};

char *knob_name_of(const struct knob *knob, const char *member)
{
    const char *open = strchr(knob->name, '<');
    if (!open)
        return g_strdup(knob->name);
    return g_strdup_printf("%.*s%s%s", (int)(open - knob->name), knob->name, member,
                           strrchr(open, '>') + 1);
}

char *knob_member_of(const struct knob *family, const char *name)
{
    size_t before = strcspn(family->name, "<");
    const char *suffix = strrchr(family->name, '>') + 1;
    size_t length = strlen(name);
    if (length <= before + strlen(suffix) || g_ascii_strncasecmp(name, family->name, before) != 0 ||
        !text_same(name + length - strlen(suffix), suffix))
        return NULL;
    if (g_str_has_prefix(family->name + before, "<n>") && !g_ascii_isdigit(name[before]))
        return NULL;
    return g_strndup(name + before, length - before - strlen(suffix));
}

/* The text for the knob's parser, perhaps empty; NULL on failure. */
static char *text_of(const struct config *config, const struct knob *knob, const char *name,
                     struct error *err)
{
    if (knob->only_if_set && !config_origin(config, name).file)
        return g_strdup("");
    g_autofree char *text = NULL;
    if (!config_value(config, name, &text, err))
        return NULL;
    if (text && !(knob->zero_is_unset && g_str_equal(g_strstrip(text), "0")))
        return g_strstrip(g_steal_pointer(&text));
    const char *otherwise = knob->fallback ? knob->fallback : knob->default_text;
    if (!otherwise || knob->may_be_empty)
        return g_strdup("");
    return expand(config_macros(config), otherwise, NOWHERE, err);
}

static bool parse_knob(const struct knob_reader *reader, const struct knob *knob,
                       const char *member, void *record, struct error *err)
{
    const struct config *config = reader->config;
    bool by_alias = knob->alias && !config_origin(config, knob->name).file &&
                    config_origin(config, knob->alias).file;
    g_autofree char *name = by_alias ? g_strdup(knob->alias) : knob_name_of(knob, member);
    g_autofree char *text = text_of(config, knob, name, err);
    if (!text)
        return false;
    if (!*text)
        return !knob->required || error_at(err, config_origin(config, name), "%s is empty", name);

    struct knob_value value = {reader, knob, name, member, text, config_origin(config, name)};
    union scratch scratch = {0};
    void *field = knob->has_field ? (char *)record + knob->offset : (void *)&scratch;
    bool parsed = knob->type->parse(&value, field, err);
    if (!knob->has_field && knob->type->clear)
        knob->type->clear(field);
    /* A fault that has its place already is about another knob, to which this one led. */
    return parsed || (!*err->file && error_wrap(err, value.origin, "%s", name));
}

static bool read_knob(const struct knob_reader *reader, const struct knob *knob, const char *member,
                      void *record, struct error *err)
{
    if (parse_knob(reader, knob, member, record, err))
        return true;
    if (reader->faults)
        reader->faults->add(reader->faults->arg, err);
    return reader->faults != NULL;
}

static void add_member(GTree *members, const struct knob *family, const char *name)
{
    char *member = knob_member_of(family, name);
    if (member)
        g_tree_insert(members, member, NULL);
}

static bool read_family(const struct knob_reader *reader, const struct knob *family, void *record,
                        struct error *err)
{
    g_autoptr(GTree) members = g_tree_new_full(text_compare_folded_keys, NULL, g_free, NULL);
    g_autofree char *prefix = g_strconcat(config_subsystem(reader->config), ".", NULL);
    const GPtrArray *set = macros_all(config_macros(reader->config));
    for (size_t i = 0; i < set->len; i++) {
        const char *name = ((const struct macro *)set->pdata[i])->name;
        const char *plain = text_after(name, prefix);
        add_member(members, family, plain ? plain : name);
    }
    EACH_KNOB(knob)
        if (knob->default_text && knob->section == family->section)
            add_member(members, family, knob->name);

    for (GTreeNode *node = g_tree_node_first(members); node; node = g_tree_node_next(node))
        if (!read_knob(reader, family, g_tree_node_key(node), record, err))
            return false;
    return true;
}

static enum knob_scope record_of(const struct knob *knob)
{
    return knob->scope == KNOB_SUBSYSTEM || knob->scope == KNOB_EVERY ? KNOB_SINGLE : knob->scope;
}

bool knobs_read(const struct knob_reader *reader, enum knob_scope scope, const char *member,
                void *record, struct error *err)
{
    EACH_KNOB(knob) {
        if (record_of(knob) != scope || !(knob->section & reader->sections))
            continue;
        if (knob->has_field && knob->type->init)
            knob->type->init(reader, (char *)record + knob->offset);
        if (knob->scope == KNOB_EVERY ? !read_family(reader, knob, record, err)
                                      : !read_knob(reader, knob, member, record, err))
            return false;
    }
    return true;
}

/* A site's files may be read by a personal pool, which must not take part in the site's. */
static void keep_private(struct host_settings *host)
{
    named_text_clear(&host->account);
    named_text_clear(&host->negotiator);
    named_text_clear(&host->listen);
}

static struct settings *read_settings(struct knob_reader reader, struct error *err)
{
    const struct config *config = reader.config;
    struct settings *settings = g_new0(struct settings, 1);
    if (knobs_read(&reader, KNOB_SINGLE, config_subsystem(config), settings, err)) {
        struct startd_settings *startd = &settings->startd;
        startd->slot_count_origin =
            config_origin(config, startd->slot_count ? "NUM_SLOTS" : "MEMORY");
        if (settings->host.is_personal)
            keep_private(&settings->host);
        return settings;
    }
    settings_destroy(settings);
    return NULL;
}

struct settings *settings_create(const struct config *config, unsigned sections,
                                 struct classad_context *context, struct error *err)
{
    return read_settings((struct knob_reader){config, context, sections, NULL}, err);
}

void settings_find_faults(const struct config *config, unsigned sections,
                          struct classad_context *context, const struct remarks *faults)
{
    struct error latest;
    settings_destroy(
        read_settings((struct knob_reader){config, context, sections, faults}, &latest));
}

struct settings *settings_load(const struct config_request *request, unsigned sections,
                               struct classad_context *context, struct error *err)
{
    OWNED(config) *config = config_load(request, err);
    return config ? settings_create(config, sections, context, err) : NULL;
}

struct settings *settings_from_text(const char *text, unsigned sections,
                                    struct classad_context *context, struct error *err)
{
    OWNED(config) *config = config_from_text(text, NULL, err);
    return config ? settings_create(config, sections, context, err) : NULL;
}

void settings_destroy(struct settings *settings)
{
    if (!settings)
        return;
    EACH_KNOB(knob)
        if (record_of(knob) == KNOB_SINGLE && knob->has_field && knob->type->clear)
            knob->type->clear((char *)settings + knob->offset);
    g_free(settings);
}
