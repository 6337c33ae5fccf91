/* show.c: the verbs that read the catalogue. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "classad/eval.h"
#include "classad/files.h"
#include "classad/print.h"
#include "tools/data/verbs.h"
#include "tools/table.h"

enum {
    NAMES_PER_QUERY = 250 /* a page's worth, so that none is sent twice */
};

struct inquiry {
    enum query_subject subject;
    ad_visitor *visit;
    void *arg;
    bool lacks_some;
};

static bool visit_answer(void *arg, const struct classad *ad)
{
    static const char *const nouns[QUERY_SUBJECT_COUNT] = {
        [QUERY_FILES] = "file",
        [QUERY_DATASETS] = "dataset",
        [QUERY_PLACES] = "rack for",
        [QUERY_DATASET_FILES] = "file",
    };
    struct inquiry *inquiry = arg;
    if (!classad_boolean_of(ad, "Known", false)) {
        g_autofree char *name = printable_text(classad_string_of(ad, "Name", ""));
        fprintf(stderr, "croft: the catalogue has no %s %s\n", nouns[inquiry->subject], name);
        inquiry->lacks_some = true;
    }
    return !inquiry->visit || inquiry->visit(inquiry->arg, ad);
}

int data_ask(const struct errand *errand, enum query_subject subject, const GPtrArray *names,
             ad_visitor *visit, void *arg)
{
    struct inquiry inquiry = {subject, visit, arg, .lacks_some = false};
    AUTO_MESSAGE request = query_create(subject, "");
    struct selection *selection = &request.query.selection;
    struct error err;
    if (!selection_require_each(selection, errand->session->context,
                                arguments_values(errand->arguments, "constraint"), &err))
        return command_failed(&err);
    size_t asked = 0;
    do {
        g_ptr_array_set_size(selection->owners, 0);
        while (asked < names->len && selection->owners->len < NAMES_PER_QUERY)
            g_ptr_array_add(selection->owners, g_strdup(names->pdata[asked++]));
        if (!session_each(errand->session, &request, visit_answer, &inquiry, &err))
            return command_failed(&err);
    } while (asked < names->len);
    return inquiry.lacks_some ? EXIT_FAILURE : EXIT_SUCCESS;
}

struct view {
    enum query_subject subject;
    const char *headings;
    void (*add)(struct table *table, const struct classad *ad);
};

struct output {
    const struct view *view;
    struct table *table;          /* NULL for JSON */
    struct classad_writer writer; /* otherwise */
    size_t shown;
};

static void flush_writer(struct classad_writer *writer)
{
    fputs(writer->out->str, stdout);
    g_string_truncate(writer->out, 0);
}

static bool show_ad(void *arg, const struct classad *ad)
{
    struct output *output = arg;
    if (!output->table) {
        classad_writer_add(&output->writer, ad);
        flush_writer(&output->writer);
    } else if (classad_boolean_of(ad, "Known", false)) {
        output->view->add(output->table, ad);
    } else {
        return true;
    }
    output->shown++;
    return !ferror(stdout);
}

/* NULL `names` are none at all, where an empty array stands for everything. */
static int show(const struct errand *errand, struct view view, const GPtrArray *names)
{
    bool json = arguments_has(errand->arguments, "json");
    OWNED(table) *table = json ? NULL : table_create(view.headings, "  ");
    g_autoptr(GString) text = g_string_new(NULL);
    struct output output = {&view, table, .writer = {.format = CLASSAD_FORMAT_JSON, .out = text}};
    int status = names ? data_ask(errand, view.subject, names, show_ad, &output) : EXIT_SUCCESS;
    if (status != EXIT_SUCCESS && output.shown == 0)
        return status;
    if (table) {
        table_flush(table);
    } else {
        classad_writer_finish(&output.writer);
        flush_writer(&output.writer);
    }
    return status;
}

static void add_text(struct table *table, const struct classad *ad, const char *name)
{
    table_add(table, "%s", classad_string_of(ad, name, "-"));
}

static void add_number(struct table *table, const struct classad *ad, const char *name)
{
    if (classad_get(ad, name))
        table_add(table, "%" PRId64, classad_integer_of(ad, name, 0));
    else
        table_add(table, "-");
}

static void add_presence(struct table *table, const struct classad *ad)
{
    table_add(table, "%s", classad_boolean_of(ad, "InPool", false) ? "yes" : "no");
}

static GPtrArray *replicas_of(const struct classad *file)
{
    GPtrArray *replicas = classad_array_create();
    struct classad_env env = {.my = file};
    struct classad_value list = classad_eval_attribute("Replicas", env);
    struct classad_expr *const *items = list.type == CLASSAD_LIST ? list.list->exprs : NULL;
    for (size_t i = 0, count = items ? list.list->count : 0; i < count; i++) {
        struct classad_value item = classad_eval(items[i], env);
        if (item.type == CLASSAD_RECORD)
            g_ptr_array_add(replicas, classad_retain(item.record->ad));
    }
    return replicas;
}

static void add_holders(struct table *table, const struct classad *file)
{
    g_autoptr(GPtrArray) replicas = replicas_of(file);
    if (replicas->len == 0)
        g_ptr_array_add(replicas, classad_create(classad_context_of(file)));
    for (size_t i = 0; i < replicas->len; i++) {
        add_text(table, file, "Name");
        add_number(table, file, "Bytes");
        add_text(table, replicas->pdata[i], "Machine");
        add_presence(table, replicas->pdata[i]);
        add_text(table, replicas->pdata[i], "Source");
        add_text(table, replicas->pdata[i], "Path");
    }
}

int data_where(const struct errand *errand)
{
    g_autoptr(GPtrArray) names = data_named_files(errand);
    struct view view = {QUERY_FILES, "FILE >BYTES MACHINE IN_POOL SOURCE PATH", add_holders};
    return show(errand, view, names->len > 0 ? names : NULL);
}

static void add_file(struct table *table, const struct classad *file)
{
    g_autoptr(GPtrArray) replicas = replicas_of(file);
    size_t in_pool = 0;
    for (size_t i = 0; i < replicas->len; i++)
        in_pool += classad_boolean_of(replicas->pdata[i], "InPool", false);
    add_text(table, file, "Name");
    add_number(table, file, "Bytes");
    add_number(table, file, "Events");
    add_number(table, file, "LumiBlock");
    table_add(table, "%u", replicas->len);
    table_add(table, "%zu", in_pool);
    add_text(table, file, "Dataset");
}

int data_list(const struct errand *errand)
{
    struct view view = {errand->operands->len > 0 ? QUERY_DATASET_FILES : QUERY_FILES,
                        "FILE >BYTES >EVENTS >LUMI_BLOCK >REPLICAS >IN_POOL DATASET", add_file};
    return show(errand, view, errand->operands);
}

static void add_dataset(struct table *table, const struct classad *dataset)
{
    add_text(table, dataset, "Name");
    add_number(table, dataset, "Files");
    add_number(table, dataset, "Bytes");
}

int data_datasets(const struct errand *errand)
{
    struct view view = {QUERY_DATASETS, "DATASET >FILES >BYTES", add_dataset};
    return show(errand, view, errand->operands);
}

static void add_place(struct table *table, const struct classad *place)
{
    add_text(table, place, "Name");
    add_text(table, place, "Rack");
    add_text(table, place, "RackGroup");
    add_presence(table, place);
}

int data_racks(const struct errand *errand)
{
    struct view view = {QUERY_PLACES, "MACHINE RACK RACK_GROUP IN_POOL", add_place};
    return show(errand, view, errand->operands);
}

static void print_place(const struct classad *place)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (enum locality level = LOCALITY_RACK; level <= LOCALITY_RACK_GROUP; level++) {
        const struct classad_expr *value = classad_get(place, locality_words[level].place);
        if (!value)
            continue;
        g_string_append_printf(text, "%s = ", locality_words[level].place);
        classad_print(text, value, CLASSAD_STYLE_LONG);
        g_string_append_c(text, '\n');
    }
    fputs(text->str, stdout);
}

static void print_json(const struct classad *ad)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct classad_writer writer = {.format = CLASSAD_FORMAT_JSON, .out = text};
    classad_writer_add(&writer, ad);
    classad_writer_finish(&writer);
    flush_writer(&writer);
}

/* Having no rack is no failure: a cron job that fails leaves its last values standing. */
int data_place(const struct errand *errand)
{
    AUTO_MESSAGE request = query_create(QUERY_PLACES, "");
    g_ptr_array_add(request.query.selection.owners, g_strdup(errand->operands->pdata[0]));
    OWNED(classad) *place = NULL;
    struct error err;
    if (!session_first(errand->session, &request, &place, &err))
        return command_failed(&err);
    if (place)
        (arguments_has(errand->arguments, "json") ? print_json : print_place)(place);
    return EXIT_SUCCESS;
}
