#include "negotiator/core/data_views.h"

#include "classad/eval.h"
#include "negotiator/core/selection.h"

enum {
    PAGE_NAMES = 250
};

struct data_views {
    const struct catalogue *catalogue;
    struct atlas *atlas;
    struct classad_context *context;
};

struct data_views *data_views_create(const struct catalogue *catalogue, struct atlas *atlas,
                                     struct classad_context *context)
{
    return g_memdup2(&(struct data_views){catalogue, atlas, context}, sizeof(struct data_views));
}

void data_views_destroy(struct data_views *views)
{
    g_free(views);
}

static bool is_in_pool(const struct data_views *views, const char *machine)
{
    g_autofree char *folded = g_ascii_strdown(machine, -1);
    return atlas_of_host(views->atlas, folded) != NULL;
}

static void set_if_any(struct classad *ad, const char *name, const char *text)
{
    if (text && *text)
        classad_set_string(ad, name, text);
}

static void set_if_known(struct classad *ad, const char *name, int64_t number)
{
    if (number != DATA_UNKNOWN)
        classad_set_integer(ad, name, number);
}

static void describe_replicas(const struct data_views *views, const struct data_file *file,
                              struct classad *ad)
{
    size_t count = file->replicas->len;
    g_autoptr(GPtrArray) records = classad_array_create();
    struct classad_scope *scopes = g_new0(struct classad_scope, count);
    struct classad_value *values = g_new(struct classad_value, count);
    for (size_t i = 0; i < count; i++) {
        const struct replica *replica = data_file_replica(file, i);
        struct classad *record = classad_create(views->context);
        g_ptr_array_add(records, record);
        classad_set_string(record, "Machine", replica->machine);
        set_if_any(record, "Path", replica->path);
        classad_set_string(record, "Source", replica->source);
        classad_set_boolean(record, "InPool", is_in_pool(views, replica->machine));
        scopes[i].ad = record;
        values[i] = (struct classad_value){CLASSAD_RECORD, .record = &scopes[i]};
    }
    struct classad_list list = {count, .values = values};
    classad_set_value(ad, "Replicas", (struct classad_value){CLASSAD_LIST, .list = &list});
    g_free(values);
    g_free(scopes);
}

/* Each says whether the name is known. */
typedef bool describer(const struct data_views *views, const char *name, struct classad *ad);

static bool describe_file(const struct data_views *views, const char *name, struct classad *ad)
{
    OWNED(data_file) *file = catalogue_find(views->catalogue, name);
    if (!file)
        return false;
    classad_set_integer(ad, "Bytes", file->bytes);
    set_if_any(ad, "Dataset", file->dataset);
    set_if_known(ad, "Events", file->events);
    set_if_known(ad, "LumiBlock", file->lumi_block);
    describe_replicas(views, file, ad);
    return true;
}

static bool describe_dataset(const struct data_views *views, const char *name, struct classad *ad)
{
    struct dataset_totals totals = catalogue_dataset(views->catalogue, name);
    classad_set_integer(ad, "Files", totals.files);
    classad_set_integer(ad, "Bytes", totals.bytes);
    return totals.files > 0;
}

static bool describe_place(const struct data_views *views, const char *name, struct classad *ad)
{
    g_autofree char *rack = catalogue_place(views->catalogue, LOCALITY_MACHINE, name);
    g_autofree char *group = rack ? catalogue_place(views->catalogue, LOCALITY_RACK, rack) : NULL;
    set_if_any(ad, locality_words[LOCALITY_RACK].place, rack);
    set_if_any(ad, locality_words[LOCALITY_RACK_GROUP].place, group);
    classad_set_boolean(ad, "InPool", is_in_pool(views, name));
    return rack != NULL;
}

static const struct subject {
    enum catalogue_index index;
    describer *describe;
} subjects[QUERY_SUBJECT_COUNT] = {
    [QUERY_FILES] = {CATALOGUE_FILES, describe_file},
    [QUERY_DATASETS] = {CATALOGUE_DATASETS, describe_dataset},
    [QUERY_PLACES] = {CATALOGUE_MACHINES, describe_place},
    [QUERY_DATASET_FILES] = {CATALOGUE_MEMBERS, describe_file},
};

struct showing {
    const struct data_views *views;
    const struct subject *subject;
    const struct selection *selection;
    struct page *page;
    void (*visit)(void *arg, struct classad *ad);
    void *arg;
};

static void show(const struct showing *showing, const char *name)
{
    const struct data_views *views = showing->views;
    OWNED(classad) *ad = classad_create(views->context);
    classad_set_string(ad, "Name", name);
    classad_set_boolean(ad, "Known",
                        views->catalogue && showing->subject->describe(views, name, ad));
    showing->visit(showing->arg, ad);
}

static void show_named(const struct showing *showing)
{
    const GPtrArray *names = showing->selection->owners;
    for (uint64_t i = key_number(selection_start(showing->selection)); i < names->len; i++) {
        struct key key;
        key_of_number(&key, i);
        if (page_ends_before(showing->page, key_span(&key)))
            return;
        show(showing, names->pdata[i]);
    }
}

static void show_all(const struct showing *showing, const char *dataset)
{
    g_autofree char *first = selection_start_name(showing->selection);
    g_autoptr(GPtrArray) names = catalogue_names(showing->views->catalogue, showing->subject->index,
                                                 dataset, first, PAGE_NAMES + 1);
    for (size_t i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        if (page_ends_before(showing->page, (struct span){name, strlen(name)}))
            return;
        if (i == PAGE_NAMES)
            showing->page->message.cursor = g_bytes_new(name, strlen(name));
        else
            show(showing, name);
    }
}

bool data_views_each(struct data_views *views, const struct query_message *query, struct page *page,
                     void (*visit)(void *arg, struct classad *ad), void *arg, struct error *err)
{
    struct showing showing = {views, &subjects[query->subject], &query->selection, page, visit,
                              arg};
    const GPtrArray *names = query->selection.owners;
    if (query->subject == QUERY_DATASET_FILES) {
        if (names->len != 1)
            return error_set(err, "name one dataset");
        const char *dataset = names->pdata[0];
        if (!views->catalogue || catalogue_dataset(views->catalogue, dataset).files == 0)
            return error_set(err, "the catalogue has no dataset %.500s", dataset);
        show_all(&showing, dataset);
    } else if (names->len > 0) {
        show_named(&showing);
    } else if (views->catalogue) {
        show_all(&showing, NULL);
    }
    return !views->catalogue || catalogue_check(views->catalogue, err);
}
