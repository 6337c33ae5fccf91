/* change.c: the verbs that change the catalogue. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "classad/eval.h"
#include "queue/catalogue/inventory.h"
#include "tools/data/verbs.h"

static const char NOTHING_IMPORTED[] = "Nothing was imported.";
static const char ALL_OR_NOTHING_IMPORTED[] =
    "Either all was imported or nothing, and it is safe to try again.";
static const char PARTLY_REMOVED[] =
    "Part may have been removed. To finish, run this again with --ignore-unknown.";

struct counts {
    int64_t files, replicas, places; /* that were sent */
    int64_t added, changed, removed; /* files, as the negotiator answered */
};

static const char *option_or_empty(const struct errand *errand, const char *name)
{
    const char *value = arguments_value(errand->arguments, name);
    return value ? value : "";
}

static bool send_change(const struct errand *errand, const struct message *request,
                        struct counts *counts, struct error *err)
{
    struct session *session = errand->session;
    bool is_counted = request->kind == MESSAGE_UNLIST || request->import.last;
    if (!session->client)
        session->client = client_connect(&session->settings->host, session->context, err);
    AUTO_MESSAGE reply = {0};
    if (!session->client || !client_ask(session->client, request,
                                        is_counted ? MESSAGE_PAGE : MESSAGE_DONE, &reply, err))
        return false;
    for (size_t i = 0; is_counted && i < reply.page.ads->len; i++) {
        counts->added += classad_integer_of(reply.page.ads->pdata[i], "Added", 0);
        counts->changed += classad_integer_of(reply.page.ads->pdata[i], "Changed", 0);
        counts->removed += classad_integer_of(reply.page.ads->pdata[i], "Removed", 0);
    }
    return true;
}

static int print_counts(const struct errand *errand, struct counts counts)
{
    if (arguments_has(errand->arguments, "json")) {
        printf("{\"Added\": %" PRId64 ", \"Changed\": %" PRId64 ", \"Removed\": %" PRId64
               ", \"Places\": %" PRId64 "}\n",
               counts.added, counts.changed, counts.removed, counts.places);
        return EXIT_SUCCESS;
    }
    if (counts.places == 0 || counts.added + counts.changed + counts.removed > 0)
        printf("Files: %" PRId64 " added, %" PRId64 " changed, %" PRId64 " removed.\n",
               counts.added, counts.changed, counts.removed);
    if (counts.places > 0)
        printf("Places: %" PRId64 " updated.\n", counts.places);
    return EXIT_SUCCESS;
}

static int change_failed(const struct error *err, const char *result)
{
    error_report(err);
    fprintf(stderr, "%s\n", result);
    return EXIT_FAILURE;
}

static void count_part(const struct import_message *part, struct counts *counts)
{
    counts->places += part->sitings->len;
    counts->files += part->files->len;
    for (size_t i = 0; i < part->files->len; i++)
        counts->replicas += ((const struct data_file *)part->files->pdata[i])->replicas->len;
}

static int send_inventory(const struct errand *errand, struct inventory *inventory)
{
    const char *source = arguments_value(errand->arguments, "source");
    struct counts counts = {0};
    struct error err;
    if (source && !data_check_length("--source: a name", source, DATA_PLACE_LIMIT_BYTES, &err))
        return change_failed(&err, NOTHING_IMPORTED);
    for (bool last = false; !last;) {
        AUTO_MESSAGE part = {0};
        if (!inventory_next_part(inventory, source ? source : DEFAULT_SOURCE, &part, &err))
            return change_failed(&err, NOTHING_IMPORTED);
        last = part.import.last;
        part.import.replaces = arguments_has(errand->arguments, "replace");
        count_part(&part.import, &counts);
        /* Without an answer to the last part, there is no telling whether it was switched in. */
        if (!send_change(errand, &part, &counts, &err))
            return change_failed(&err, last && errand->session->client ? ALL_OR_NOTHING_IMPORTED
                                                                       : NOTHING_IMPORTED);
    }
    if (counts.files > 0 && counts.replicas == 0)
        fputs("croft: warning: no machine is named for any of these files\n", stderr);
    return print_counts(errand, counts);
}

int data_import(const struct errand *errand)
{
    OWNED(inventory) *inventory = inventory_create();
    struct error err;
    for (size_t i = 0; i < errand->operands->len; i++)
        if (!inventory_read(inventory, errand->operands->pdata[i], &err))
            return change_failed(&err, NOTHING_IMPORTED);
    if (arguments_has(errand->arguments, "replace") && !inventory_lists_files(inventory))
        return usage_error(errand->arguments,
                           "--replace needs a listing of files, not only of racks");
    return send_inventory(errand, inventory);
}

int data_add(const struct errand *errand)
{
    static const char *const options[DATA_COLUMN_COUNT] = {
        [COLUMN_SIZE] = "size",       [COLUMN_PATH] = "path",
        [COLUMN_DATASET] = "dataset", [COLUMN_EVENTS] = "events",
        [COLUMN_MACHINE] = "machine", [COLUMN_LUMI_BLOCK] = "lumi-block",
        [COLUMN_RACK] = "rack",       [COLUMN_RACK_GROUP] = "rack-group",
    };
    struct listed_row row = {.cells[COLUMN_FILE] =
                                 errand->operands->len ? errand->operands->pdata[0] : ""};
    for (enum data_column column = 0; column < DATA_COLUMN_COUNT; column++)
        if (options[column])
            row.cells[column] = option_or_empty(errand, options[column]);
    bool places = *row.cells[COLUMN_MACHINE] || *row.cells[COLUMN_RACK_GROUP];
    if (*row.cells[COLUMN_RACK] ? !places : !*row.cells[COLUMN_FILE])
        return usage_error(errand->arguments,
                           "add takes a file, or --rack with --machine or --rack-group");
    OWNED(inventory) *inventory = inventory_create();
    struct error err;
    if (!inventory_add(inventory, &row, &err))
        return usage_error(errand->arguments, "%s", err.cause);
    return send_inventory(errand, inventory);
}

static GPtrArray *only(const char *name)
{
    GPtrArray *names = g_ptr_array_new();
    g_ptr_array_add(names, (char *)name);
    return names;
}

static bool ignores_unknown(const struct errand *errand)
{
    return arguments_has(errand->arguments, "ignore-unknown");
}

/* A name that is mistyped stops a removal before it begins. */
static bool may_remove(const struct errand *errand, enum query_subject subject,
                       const GPtrArray *names)
{
    return ignores_unknown(errand) || data_ask(errand, subject, names, NULL, NULL) == EXIT_SUCCESS;
}

static int forget_place(const struct errand *errand, const char *machine)
{
    g_autoptr(GPtrArray) names = only(machine);
    if (!may_remove(errand, QUERY_PLACES, names))
        return EXIT_FAILURE;
    AUTO_MESSAGE request = {
        .kind = MESSAGE_IMPORT,
        .import = {data_file_array_create(), g_strdup(DEFAULT_SOURCE), .last = true,
                   .sitings = siting_array_create()},
    };
    struct siting siting = {LOCALITY_MACHINE, g_strdup(machine), g_strdup("")};
    g_array_append_val(request.import.sitings, siting);
    struct counts counts = {.places = 1};
    struct error err;
    if (!send_change(errand, &request, &counts, &err))
        return command_failed(&err);
    return print_counts(errand, counts);
}

static int unlist(const struct errand *errand, const GPtrArray *files, const char *dataset,
                  const char *machine)
{
    struct counts counts = {0};
    struct error err;
    size_t sent = 0;
    do {
        AUTO_MESSAGE request = {
            .kind = MESSAGE_UNLIST,
            .unlist = {g_ptr_array_new(), g_strdup(dataset), g_strdup(machine)},
        };
        while (sent < files->len && request.unlist.names->len < DATA_BATCH_LIMIT)
            g_ptr_array_add(request.unlist.names, files->pdata[sent++]);
        if (!send_change(errand, &request, &counts, &err))
            return errand->session->client ? change_failed(&err, PARTLY_REMOVED)
                                           : command_failed(&err);
    } while (sent < files->len);
    if (*machine && !ignores_unknown(errand) && counts.changed + counts.removed == 0) {
        error_set(&err, "the catalogue has no such replica on %s", machine);
        return command_failed(&err);
    }
    return print_counts(errand, counts);
}

int data_remove(const struct errand *errand)
{
    const char *dataset = option_or_empty(errand, "dataset");
    const char *machine = option_or_empty(errand, "machine");
    const char *place = option_or_empty(errand, "place");
    int selections = (errand->operands->len > 0) + (*dataset != '\0');
    if (*place && !*machine && selections == 0)
        return forget_place(errand, place);
    if (*place || selections > 1 || (selections == 0 && !*machine))
        return usage_error(errand->arguments, "remove takes files or --dataset, perhaps with "
                                              "--machine; or --machine or --place alone");
    g_autoptr(GPtrArray) files = data_named_files(errand), datasets = only(dataset);
    /* An empty stdin must not widen `remove - --machine HOST` to all of that machine. */
    if (errand->operands->len > 0 && files->len == 0)
        return print_counts(errand, (struct counts){0});
    if (selections > 0 &&
        !may_remove(errand, *dataset ? QUERY_DATASETS : QUERY_FILES, *dataset ? datasets : files))
        return EXIT_FAILURE;
    return unlist(errand, files, dataset, machine);
}
