#include "startd/core/harvest.h"

#include "common/config/text.h"
#include "common/instant.h"

struct harvest {
    const struct startd_settings *settings;
    GPtrArray *shelves;
    int64_t created_ms;

    bool connected;
    bool awaits_answer;
    int64_t retry_ms; /* after a refusal */
    char *unlisted;   /* the name at which the list goes on; NULL once it has ended */
    bool list_had_gaps;
    GTree *changed; /* names that the list has passed, and that must be sent again */
};

static void on_change(void *arg, const char *name)
{
    struct harvest *harvest = arg;
    if (!harvest->unlisted || strcmp(name, harvest->unlisted) < 0)
        g_tree_insert(harvest->changed, g_strdup(name), NULL);
}

static void begin_list(struct harvest *harvest)
{
    g_free(harvest->unlisted);
    harvest->unlisted = g_strdup("");
    harvest->list_had_gaps = false;
    g_tree_remove_all(harvest->changed);
}

struct harvest *harvest_create(const struct startd_settings *settings, struct notes notes,
                               int64_t now_ms)
{
    struct harvest *harvest = g_new(struct harvest, 1);
    *harvest = (struct harvest){
        .settings = settings,
        .shelves = g_ptr_array_new_with_free_func((GDestroyNotify)shelf_destroy),
        .created_ms = now_ms,
        .changed = g_tree_new_full(text_compare_keys, NULL, g_free, NULL),
    };
    struct shelf_listener listener = {on_change, harvest};
    for (guint i = 0; i < settings->data_dirs->len; i++)
        g_ptr_array_add(harvest->shelves, shelf_create(settings, i, listener, notes));
    begin_list(harvest);
    return harvest;
}

void harvest_destroy(struct harvest *harvest)
{
    if (!harvest)
        return;
    g_ptr_array_unref(harvest->shelves);
    g_free(harvest->unlisted);
    g_tree_unref(harvest->changed);
    g_free(harvest);
}

struct shelf *harvest_shelf(struct harvest *harvest, guint directory)
{
    return harvest->shelves->pdata[directory];
}

/* The catalogue knows only hosts. An empty list from a host's second startd would undo the first's.
 */
void harvest_connected(struct harvest *harvest)
{
    harvest->connected = harvest->shelves->len > 0 || !harvest->settings->name;
}

void harvest_disconnected(struct harvest *harvest)
{
    harvest->connected = harvest->awaits_answer = false;
    harvest->retry_ms = 0;
    begin_list(harvest);
}

void harvest_receive(struct harvest *harvest, const struct message *message, int64_t now_ms)
{
    if (message->kind == MESSAGE_FAILURE && harvest->awaits_answer) {
        harvest->retry_ms = now_ms + harvest->settings->data_interval_ms;
        begin_list(harvest);
    }
    if (message->kind == MESSAGE_FAILURE || message->kind == MESSAGE_DONE)
        harvest->awaits_answer = false;
}

/* All the shelves as one */

static enum shelf_knowledge least_knowledge(const struct harvest *harvest)
{
    enum shelf_knowledge least = SHELF_WHOLE;
    for (guint i = 0; i < harvest->shelves->len; i++)
        least = MIN(least, shelf_knowledge(harvest->shelves->pdata[i]));
    return least;
}

static const char *name_after(const struct harvest *harvest, const char *name)
{
    const char *first = NULL;
    for (guint i = 0; i < harvest->shelves->len; i++) {
        const char *next = shelf_name_after(harvest->shelves->pdata[i], name);
        if (next && (!first || strcmp(next, first) < 0))
            first = next;
    }
    return first;
}

/* As the first directory that has it does, or else as vanished. */
static void add_file(const struct harvest *harvest, const char *name, GArray *files)
{
    struct harvested_file file = {.name = g_strdup(name)};
    for (guint i = 0; i < harvest->shelves->len; i++)
        if (shelf_describe(harvest->shelves->pdata[i], &file))
            break;
    g_array_append_val(files, file);
}

/* Reports */

/* The file at which the last piece stopped may have vanished since, and is then reported so. */
static void continue_list(struct harvest *harvest, struct harvest_message *piece)
{
    piece->from = harvest->unlisted;
    if (*piece->from)
        add_file(harvest, piece->from, piece->files);
    const char *name = name_after(harvest, piece->from);
    for (; name && piece->files->len < HARVEST_REPORT_FILES; name = name_after(harvest, name))
        add_file(harvest, name, piece->files);
    piece->before = g_strdup(name);
    piece->complete = least_knowledge(harvest) == SHELF_WHOLE;
    harvest->list_had_gaps |= !piece->complete;
    harvest->unlisted = g_strdup(name);
}

static void take_changes(struct harvest *harvest, GArray *files)
{
    while (g_tree_nnodes(harvest->changed) > 0 && files->len < HARVEST_REPORT_FILES) {
        const char *name = g_tree_node_key(g_tree_node_first(harvest->changed));
        add_file(harvest, name, files);
        g_tree_remove(harvest->changed, name);
    }
}

static bool can_close_gaps(const struct harvest *harvest)
{
    return harvest->list_had_gaps && least_knowledge(harvest) == SHELF_WHOLE;
}

static int64_t next_report_ms(const struct harvest *harvest)
{
    bool has_news =
        harvest->unlisted || g_tree_nnodes(harvest->changed) > 0 || can_close_gaps(harvest);
    if (!harvest->connected || harvest->awaits_answer || !has_news)
        return NEVER;
    if (least_knowledge(harvest) == SHELF_UNWALKED)
        return MAX(harvest->retry_ms, harvest->created_ms + HARVEST_FIRST_WALK_WAIT_MS);
    return harvest->retry_ms;
}

static struct message next_report(struct harvest *harvest)
{
    struct message report = {MESSAGE_HARVEST, .harvest.files = harvested_file_array_create()};
    if (can_close_gaps(harvest))
        begin_list(harvest);
    if (harvest->unlisted)
        continue_list(harvest, &report.harvest);
    else
        take_changes(harvest, report.harvest.files);
    harvest->awaits_answer = true;
    return report;
}

int64_t harvest_next_work_ms(const struct harvest *harvest)
{
    int64_t next_ms = next_report_ms(harvest);
    for (guint i = 0; i < harvest->shelves->len; i++)
        next_ms = MIN(next_ms, shelf_next_work_ms(harvest->shelves->pdata[i]));
    return next_ms;
}

bool harvest_work(struct harvest *harvest, int64_t now_ms, GArray *walks, struct message *report)
{
    for (guint i = 0; i < harvest->shelves->len; i++)
        if (shelf_work(harvest->shelves->pdata[i], now_ms))
            g_array_append_val(walks, i);
    if (now_ms < next_report_ms(harvest))
        return false;
    *report = next_report(harvest);
    return true;
}
