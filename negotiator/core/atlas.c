#include "negotiator/core/atlas.h"

#include "common/data_file.h"

struct atlas {
    struct farm *farm;
    GPtrArray *by_row;   /* places; NULL where no slot is advertised */
    GHashTable *by_host; /* arrays of the same, one for each of a machine's slots */
    uint64_t version;
    uint64_t roster_version; /* the farm's, when it was last looked at */
};

struct place place_retain(const struct place *place)
{
    for (int level = 0; level < PLACE_COUNT; level++)
        classad_expr_retain(place->name[level]);
    return *place;
}

void place_release(void *place)
{
    for (int level = 0; level < PLACE_COUNT; level++)
        classad_expr_release(((struct place *)place)->name[level]);
}

enum locality place_distance(const struct place *a, const struct place *b)
{
    enum locality level = LOCALITY_MACHINE;
    while (level < LOCALITY_REMOTE && (!a->name[level] || a->name[level] != b->name[level]))
        level++;
    return level;
}

static void place_destroy(void *place)
{
    if (place)
        place_release(place);
    g_free(place);
}

static struct place *place_create(const struct classad *slot)
{
    struct place *place = g_new0(struct place, 1);
    for (int level = 0; level < PLACE_COUNT; level++) {
        struct classad_value name =
            classad_eval_attribute(locality_words[level].place, (struct classad_env){.my = slot});
        bool is_number = name.type == CLASSAD_INTEGER && level != LOCALITY_MACHINE;
        if (is_number || (name.type == CLASSAD_STRING && name.string->length > 0))
            place->name[level] = classad_expr_from_value(classad_context_of(slot), name);
    }
    return place;
}

struct atlas *atlas_create(struct farm *farm)
{
    struct atlas *atlas = g_new(struct atlas, 1);
    *atlas = (struct atlas){
        .farm = farm,
        .by_row = g_ptr_array_new_with_free_func(place_destroy),
        .by_host = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                         (GDestroyNotify)g_ptr_array_unref),
    };
    return atlas;
}

void atlas_destroy(struct atlas *atlas)
{
    if (!atlas)
        return;
    g_hash_table_unref(atlas->by_host);
    g_ptr_array_unref(atlas->by_row);
    g_free(atlas);
}

static void list_under(struct atlas *atlas, const char *name, struct place *place)
{
    GPtrArray *places = g_hash_table_lookup(atlas->by_host, name);
    if (!places)
        g_hash_table_insert(atlas->by_host, g_strdup(name), places = g_ptr_array_new());
    g_ptr_array_add(places, place);
}

static void unlist_under(struct atlas *atlas, const char *name, struct place *place)
{
    GPtrArray *places = g_hash_table_lookup(atlas->by_host, name);
    g_ptr_array_remove(places, place);
    if (places->len == 0)
        g_hash_table_remove(atlas->by_host, name);
}

static const char *host_of(const struct place *place)
{
    return classad_expr_literal(place->name[LOCALITY_MACHINE])->string->text;
}

static void under_each_name(struct atlas *atlas, struct place *place,
                            void (*act)(struct atlas *, const char *, struct place *))
{
    if (!place || !place->name[LOCALITY_MACHINE])
        return;
    g_autofree char *name = g_ascii_strdown(host_of(place), -1);
    act(atlas, name, place);
    char *domain = strchr(name, '.');
    if (domain) {
        *domain = '\0';
        act(atlas, name, place);
    }
}

static void remap(struct atlas *atlas, size_t row)
{
    const struct slot *slot = atlas->farm->by_row->pdata[row];
    struct place *was = atlas->by_row->pdata[row];
    struct place *is = slot && slot->ad ? place_create(slot->ad) : NULL;
    if (was && is ? memcmp(was, is, sizeof *is) == 0 : was == is) {
        place_destroy(is);
        return;
    }
    under_each_name(atlas, was, unlist_under);
    under_each_name(atlas, is, list_under);
    place_destroy(was);
    atlas->by_row->pdata[row] = is;
    atlas->version++;
}

static void catch_up(struct atlas *atlas)
{
    struct farm *farm = atlas->farm;
    if (atlas->roster_version == farm->roster_version)
        return;
    atlas->roster_version = farm->roster_version;
    g_ptr_array_set_size(atlas->by_row, (int)farm->by_row->len);
    CLASSAD_ROWS_EACH(row, &farm->unmapped)
        remap(atlas, row);
    classad_rows_empty(&farm->unmapped);
}

uint64_t atlas_version(struct atlas *atlas)
{
    catch_up(atlas);
    return atlas->version;
}

const struct place *atlas_of_slot(struct atlas *atlas, const struct slot *slot)
{
    catch_up(atlas);
    return atlas->by_row->pdata[slot->row];
}

const struct place *atlas_of_host(struct atlas *atlas, const char *name)
{
    catch_up(atlas);
    const GPtrArray *places = g_hash_table_lookup(atlas->by_host, name);
    if (!places) {
        g_autofree char *label = g_strndup(name, strcspn(name, "."));
        places = g_hash_table_lookup(atlas->by_host, label);
    }
    for (guint i = 1; places && i < places->len; i++)
        if (place_distance(places->pdata[0], places->pdata[i]) != LOCALITY_MACHINE)
            return NULL;
    return places && is_same_host(host_of(places->pdata[0]), name) ? places->pdata[0] : NULL;
}
