#include "tools/pool/watch.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tools/pool/batches.h"
#include "tools/pool/listing.h"
#include "tools/table.h"

enum {
    BAR_WIDTH = 30,
    LEAST_PAUSE_US = G_USEC_PER_SEC,
    PAUSE_PER_WORK = 10, /* so that watching a long queue costs the negotiator little */
};

#define CLEAR_SCREEN "\033[H\033[J"

/* Each state that has jobs gets a mark at least, so that one held job in a million shows. */
static void share_out(const int64_t *counts, size_t count, int64_t total, int *marks)
{
    size_t largest = 0;
    int left = BAR_WIDTH;
    for (size_t i = 0; i < count; i++) {
        marks[i] = counts[i] > 0 ? MAX((int)(counts[i] * BAR_WIDTH / total), 1) : 0;
        left -= marks[i];
        largest = counts[i] > counts[largest] ? i : largest;
    }
    marks[largest] += left;
}

static void cell_bar(struct table *table, struct progress progress)
{
    static const struct {
        char mark;
        enum colour colour;
    } looks[] = {{'#', COLOUR_GREEN}, {'=', COLOUR_CYAN}, {'-', COLOUR_FAINT}, {'!', COLOUR_RED}};
    int64_t counts[] = {progress_done(progress), progress.running, progress.idle, progress.held};
    int marks[G_N_ELEMENTS(counts)];
    share_out(counts, G_N_ELEMENTS(counts), progress.total, marks);
    g_autoptr(GString) bar = g_string_new("[");
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        g_autofree char *part = g_strnfill(marks[i], looks[i].mark);
        colour_append(bar, looks[i].colour, part);
    }
    table_add_drawing(table, g_string_append_c(bar, ']')->str, BAR_WIDTH + 2);
}

static void add_row(struct table *table, const char *owner, const char *name,
                    struct progress progress)
{
    table_add(table, "%s", owner);
    table_add(table, "%s", name);
    cells_progress(table, progress, true);
    cell_bar(table, progress);
    table_add(table, "%" PRId64 "%%", 100 * progress_done(progress) / progress.total);
}

static void draw(const GPtrArray *batches, bool is_first)
{
    fputs(output_is_screen() ? CLEAR_SCREEN : is_first ? "" : "\n", stdout);
    OWNED(table) *table =
        table_create("OWNER BATCH_NAME >DONE >RUN >IDLE >HOLD >TOTAL PROGRESS >DONE%", " ");
    struct progress all = {0};
    for (size_t i = 0; i < batches->len; i++) {
        const struct batch_row *batch = batches->pdata[i];
        add_row(table, batch->owner, batch->name, batch->progress);
        all.running += batch->progress.running;
        all.idle += batch->progress.idle;
        all.held += batch->progress.held;
        all.total += batch->progress.total;
    }
    if (batches->len > 1)
        add_row(table, "Total", "", all);
    table_flush(table);
}

static bool add_job(void *batches, const struct classad *job)
{
    batches_add(batches, job);
    return true;
}

/* Whether any batch differs from what `shown` holds, which is then brought up to date. */
static bool note_changes(const GPtrArray *batches, GArray *shown)
{
    bool changed = false;
    g_array_set_size(shown, batches->len);
    for (size_t i = 0; i < batches->len; i++) {
        const struct batch_row *batch = batches->pdata[i];
        struct progress *before = &g_array_index(shown, struct progress, i);
        changed |= memcmp(before, &batch->progress, sizeof *before) != 0;
        *before = batch->progress;
    }
    return changed;
}

static bool are_done(const GPtrArray *batches)
{
    for (size_t i = 0; i < batches->len; i++) {
        struct progress progress = ((const struct batch_row *)batches->pdata[i])->progress;
        if (progress_done(progress) < progress.total)
            return false;
    }
    return true;
}

static int follow(struct session *session, struct message *request, struct batches *batches)
{
    g_autoptr(GArray) shown = g_array_new(false, true, sizeof(struct progress));
    const GPtrArray *rows = batches_rows(batches);
    for (bool is_first = true;; is_first = false) {
        struct error err;
        int64_t start_us = g_get_monotonic_time();
        batches_count_again(batches);
        if (!session_each(session, request, add_job, batches, &err))
            return command_failed(&err);
        int64_t work_us = g_get_monotonic_time() - start_us;
        if (rows->len == 0)
            puts("There are no jobs to watch.");
        else if (note_changes(rows, shown))
            draw(rows, is_first);
        if (are_done(rows) || fflush(stdout) != 0)
            return EXIT_SUCCESS;
        g_usleep(MAX(LEAST_PAUSE_US, PAUSE_PER_WORK * work_us));
    }
}

int watch_batches(const struct arguments *arguments, const char *owner, bool whole_clusters)
{
    struct error err;
    struct config_request config = arguments_config(arguments, "TOOL");
    OWNED(session) *session = session_create(&config, &err);
    if (!session)
        return command_failed(&err);
    OWNED(batches) *batches = batches_create(whole_clusters);
    AUTO_MESSAGE request = query_create(QUERY_JOBS, BATCH_ATTRIBUTES);
    int status = listing_select(&request.query, &(struct listing){.owner = owner}, arguments,
                                session->context);
    return status == EXIT_SUCCESS ? follow(session, &request, batches) : status;
}
