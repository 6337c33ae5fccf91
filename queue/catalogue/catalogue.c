#include "queue/catalogue/catalogue.h"

#include "queue/catalogue/chores.h"
#include "queue/catalogue/inventory.h"
#include "queue/catalogue/replicas.h"

/* An import that has not been switched in. */
struct open_import {
    uint64_t client;
    uint64_t number;
};

struct catalogue {
    struct tables *tables;
    struct memory_store *memory; /* if the store is its own */
    uint64_t version;
    uint64_t merging; /* as far as readers know */

    struct progress progress; /* as last written */
    bool awaits_commit;
    bool commit_is_news; /* readers will see a difference */
    GQueue chores;       /* they take turns, but none during a merge */
    GArray *imports;     /* struct open_import */
    bool may_have_litter;
    struct catalogue_outcome merger; /* its client is 0 if nobody waits for the merge */
};

static void chore_destroy(void *doomed)
{
    struct chore *chore = doomed;
    message_clear(&chore->message);
    g_free(chore->machine);
    g_free(chore->next);
    g_free(chore);
}

struct catalogue *catalogue_create(struct store *store)
{
    struct catalogue *catalogue = g_new0(struct catalogue, 1);
    catalogue->tables = tables_create(store);
    catalogue->progress = tables_progress(catalogue->tables);
    catalogue->merging = catalogue->progress.merging;
    catalogue->imports = g_array_new(false, false, sizeof(struct open_import));
    catalogue->may_have_litter = tables_first_staged(catalogue->tables, 0) != 0;
    return catalogue;
}

struct catalogue *catalogue_create_in_memory(void)
{
    struct memory_store *memory = memory_store_create();
    struct catalogue *catalogue = catalogue_create(memory_store_reader(memory));
    catalogue->memory = memory;
    return catalogue;
}

void catalogue_destroy(struct catalogue *catalogue)
{
    if (!catalogue)
        return;
    g_queue_clear_full(&catalogue->chores, chore_destroy);
    g_array_unref(catalogue->imports);
    tables_destroy(catalogue->tables);
    memory_store_destroy(catalogue->memory);
    g_free(catalogue);
}

/* ---- Reading ---- */

struct data_file *catalogue_find(const struct catalogue *catalogue, const char *name)
{
    OWNED(data_file) *file = catalogue->merging
                                 ? import_look_through(catalogue->tables, catalogue->merging, name)
                                 : tables_file(catalogue->tables, FILES_SHELF, name);
    if (!file || file->replicas->len == 0)
        return NULL;
    replicas_condense(file);
    return g_steal_pointer(&file);
}

uint64_t catalogue_version(const struct catalogue *catalogue)
{
    return catalogue->version;
}

char *catalogue_place(const struct catalogue *catalogue, enum locality level, const char *name)
{
    g_autofree char *placed = tables_placed_name(catalogue->tables, level, name);
    return placed ? tables_text(catalogue->tables, places_shelf(level), placed) : NULL;
}

struct dataset_totals catalogue_dataset(const struct catalogue *catalogue, const char *name)
{
    return tables_dataset(catalogue->tables, name);
}

GPtrArray *catalogue_names(const struct catalogue *catalogue, enum catalogue_index index,
                           const char *dataset, const char *from, size_t most)
{
    const struct shelf shelves[] = {
        [CATALOGUE_FILES] = FILES_SHELF,
        [CATALOGUE_DATASETS] = DATASETS_SHELF,
        [CATALOGUE_MACHINES] = places_shelf(LOCALITY_MACHINE),
        [CATALOGUE_MEMBERS] = members_shelf(dataset ? dataset : ""),
    };
    return tables_names(catalogue->tables, shelves[index], from, most);
}

bool catalogue_is_merging(const struct catalogue *catalogue)
{
    return catalogue->merging && !catalogue->tables->failed;
}

bool catalogue_check(const struct catalogue *catalogue, struct error *err)
{
    if (catalogue->tables->failed)
        *err = catalogue->tables->fault;
    return !catalogue->tables->failed;
}

/* ---- Clients ---- */

static struct open_import *import_at(const struct catalogue *catalogue, size_t index)
{
    return &g_array_index(catalogue->imports, struct open_import, index);
}

/* Its number, or 0 if the client has none open. */
static uint64_t close_import(struct catalogue *catalogue, uint64_t client)
{
    for (size_t i = 0; i < catalogue->imports->len; i++) {
        struct open_import import = *import_at(catalogue, i);
        if (import.client == client) {
            g_array_remove_index(catalogue->imports, i);
            return import.number;
        }
    }
    return 0;
}

static int compare_client(const void *chore, const void *client)
{
    return ((const struct chore *)chore)->outcome.client != *(const uint64_t *)client;
}

void catalogue_client_left(struct catalogue *catalogue, uint64_t client)
{
    GList *link = g_queue_find_custom(&catalogue->chores, &client, compare_client);
    if (link) {
        chore_destroy(link->data);
        g_queue_delete_link(&catalogue->chores, link);
    }
    catalogue->may_have_litter |= close_import(catalogue, client) != 0;
}

static bool may_accept(struct catalogue *catalogue, uint64_t client, const char *machine,
                       const struct message *message, struct error *err)
{
    if (g_queue_find_custom(&catalogue->chores, &client, compare_client))
        return error_set(err, "the last change to the catalogue has not been answered yet");
    if (message->kind == MESSAGE_IMPORT && g_str_equal(message->import.source, HARVEST_SOURCE))
        return error_set(err, "the source \"" HARVEST_SOURCE "\" is the startds' own");
    if (message->kind == MESSAGE_HARVEST && (!machine || !*machine))
        return error_set(err, "no slot says which Machine the files are on");
    return catalogue_check(catalogue, err);
}

bool catalogue_accept(struct catalogue *catalogue, uint64_t client, const char *machine,
                      struct message *message, struct error *err)
{
    if (!may_accept(catalogue, client, machine, message, err)) {
        catalogue_client_left(catalogue, client);
        return false;
    }
    struct chore *chore = g_new(struct chore, 1);
    *chore = (struct chore){
        .message = *message,
        .machine = machine ? g_ascii_strdown(machine, -1) : NULL,
        .outcome = {client, .is_counted = message->kind == MESSAGE_UNLIST},
    };
    memset(message, 0, sizeof *message);
    g_queue_push_tail(&catalogue->chores, chore);
    return true;
}

/* ---- Steps ---- */

/* A new import takes the number of the step that first writes for it. */
static bool stage(struct catalogue *catalogue, struct chore *chore)
{
    const struct import_message *part = &chore->message.import;
    struct open_import import = {chore->outcome.client,
                                 close_import(catalogue, chore->outcome.client)};
    if (!import.number)
        import.number = ++catalogue->progress.step;
    import_stage(catalogue->tables, part, import.number);
    if (part->last) {
        import_switch_in(catalogue->tables, part, import.number, &catalogue->progress);
        catalogue->merger = (struct catalogue_outcome){import.client, .is_counted = true};
        catalogue->commit_is_news = true;
        chore->outcome.client = 0;
    } else {
        g_array_append_val(catalogue->imports, import);
    }
    return true;
}

static bool step_of(struct catalogue *catalogue, struct chore *chore)
{
    if (chore->message.kind == MESSAGE_IMPORT)
        return stage(catalogue, chore);
    bool done = chore->message.kind == MESSAGE_HARVEST ? harvest_step(catalogue->tables, chore)
                                                       : unlist_step(catalogue->tables, chore);
    catalogue->commit_is_news = !batch_is_empty(catalogue->tables->writes);
    return done;
}

static void take_turn(struct catalogue *catalogue, struct catalogue_outcome *outcome)
{
    struct chore *chore = g_queue_pop_head(&catalogue->chores);
    if (catalogue->tables->failed || step_of(catalogue, chore) || catalogue->tables->failed) {
        *outcome = chore->outcome;
        chore_destroy(chore);
    } else {
        g_queue_push_tail(&catalogue->chores, chore);
    }
}

static bool is_open(const struct catalogue *catalogue, uint64_t number)
{
    for (size_t i = 0; i < catalogue->imports->len; i++)
        if (import_at(catalogue, i)->number == number)
            return true;
    return false;
}

static void sweep(struct catalogue *catalogue)
{
    uint64_t number = 0;
    do
        number = tables_first_staged(catalogue->tables, number + 1);
    while (is_open(catalogue, number));
    catalogue->may_have_litter = number != 0;
    if (number)
        import_sweep_step(catalogue->tables, number);
}

/* A merge that passes over files without changing any still has its progress to record. */
static void end_step(struct catalogue *catalogue, struct batch *writes)
{
    struct tables *tables = catalogue->tables;
    if (batch_is_empty(tables->writes) && !catalogue->merging && !catalogue->progress.merging)
        return;
    catalogue->progress.step++;
    tables_end_step(tables, &catalogue->progress);
    catalogue->awaits_commit = true;
    if (catalogue->memory) {
        memory_store_commit(catalogue->memory, tables->writes);
        catalogue_notice_commit(catalogue);
    } else {
        batch_take(writes, tables->writes);
    }
}

void catalogue_limit_steps(struct catalogue *catalogue, size_t bytes)
{
    catalogue->tables->step_bytes = bytes;
}

/* After a fault, what remains is to tell those who wait. */
bool catalogue_has_work(const struct catalogue *catalogue)
{
    if (catalogue->tables->failed)
        return catalogue->merger.client || catalogue->chores.length > 0;
    return !catalogue->awaits_commit &&
           (catalogue->merging || catalogue->chores.length > 0 || catalogue->may_have_litter);
}

bool catalogue_work(struct catalogue *catalogue, struct batch *writes,
                    struct catalogue_outcome *outcome)
{
    struct tables *tables = catalogue->tables;
    *outcome = (struct catalogue_outcome){0};
    if (!catalogue_has_work(catalogue))
        return false;
    tables->fetched_bytes = 0;
    if (catalogue->merger.client || catalogue_is_merging(catalogue)) {
        if (tables->failed || import_merge_step(tables, &catalogue->progress, &catalogue->merger)) {
            *outcome = catalogue->merger;
            catalogue->merger.client = 0;
        }
    } else if (catalogue->chores.length > 0) {
        take_turn(catalogue, outcome);
    } else {
        sweep(catalogue);
    }
    if (!tables->failed)
        end_step(catalogue, writes);
    return outcome->client != 0;
}

void catalogue_notice_commit(struct catalogue *catalogue)
{
    if (!catalogue->awaits_commit ||
        tables_progress(catalogue->tables).step != catalogue->progress.step)
        return;
    catalogue->version += catalogue->commit_is_news;
    catalogue->merging = catalogue->progress.merging;
    catalogue->awaits_commit = catalogue->commit_is_news = false;
}

/* ---- Changing at once ---- */

static const uint64_t OWN_CLIENT = UINT64_MAX;

static void change_now(struct catalogue *catalogue, struct message message)
{
    struct error err;
    struct catalogue_outcome outcome;
    if (!catalogue->memory || !catalogue_accept(catalogue, OWN_CLIENT, NULL, &message, &err))
        g_error("only a catalogue in memory changes at once");
    while (catalogue_has_work(catalogue))
        catalogue_work(catalogue, NULL, &outcome);
}

static struct message whole_import(void)
{
    return (struct message){
        .kind = MESSAGE_IMPORT,
        .import = {data_file_array_create(), g_strdup(DEFAULT_SOURCE), .last = true,
                   .sitings = siting_array_create()},
    };
}

void catalogue_add(struct catalogue *catalogue, const struct data_file *file)
{
    struct message message = whole_import();
    g_ptr_array_add(message.import.files, data_file_copy(file));
    change_now(catalogue, message);
}

void catalogue_remove(struct catalogue *catalogue, const char *name, const char *machine)
{
    struct unlist_message unlist = {g_ptr_array_new_with_free_func(g_free), g_strdup(""),
                                    g_strdup(machine ? machine : "")};
    g_ptr_array_add(unlist.names, g_strdup(name));
    change_now(catalogue, (struct message){MESSAGE_UNLIST, .unlist = unlist});
}

void catalogue_set_place(struct catalogue *catalogue, enum locality level, const char *name,
                         const char *within)
{
    struct message message = whole_import();
    struct siting siting = {level, g_strdup(name), g_strdup(within)};
    g_array_append_val(message.import.sitings, siting);
    change_now(catalogue, message);
}

bool catalogue_load(struct catalogue *catalogue, const char *path, struct error *err)
{
    OWNED(inventory) *inventory = inventory_create();
    if (!inventory_read(inventory, path, err))
        return false;
    for (bool last = false; !last;) {
        struct message part;
        if (!inventory_next_part(inventory, DEFAULT_SOURCE, &part, err)) {
            catalogue_client_left(catalogue, OWN_CLIENT);
            return false;
        }
        last = part.import.last;
        change_now(catalogue, part);
    }
    return true;
}
