#include "tools/why/oracle.h"

#include <inttypes.h>

#include "common/config/text.h"
#include "common/host.h"
#include "common/words.h"
#include "negotiator/core/snapshot.h"
#include "tools/dump.h"

enum {
    FRESH_S = 3600
};

/* Above any of a dump's slots. */
static const peer_id ASKER = UINT32_MAX;

struct oracle {
    struct session *session; /* or else the rest */
    struct negotiator_setup setup;
    struct negotiator *negotiator;
    struct dump *dump;
    int64_t now_ms;
};

/* Machines' policies often read the clock, and may refuse every job long after they were dumped. */
static void warn_if_stale(const struct oracle *oracle, const char *path)
{
    int64_t taken_s = dump_counts(oracle->dump).taken_s,
            age_s = whole_seconds(oracle->now_ms) - taken_s;
    if (taken_s > 0 && age_s > FRESH_S)
        text_warn(((struct origin){path, 0}),
                  "this dump is %s old; --now %" PRId64 " judges it as of then",
                  duration_words((double)age_s).text, taken_s);
}

static bool read_dumps(struct oracle *oracle, const struct arguments *arguments, struct error *err)
{
    struct negotiator_setup *setup = &oracle->setup;
    struct config_request request = arguments_config(arguments, "NEGOTIATOR");
    setup->context = host_context_create(0);
    setup->kinds = resource_kinds_create();
    setup->settings =
        settings_load(&request, SETTINGS_NEGOTIATOR | SETTINGS_SLOTS, setup->context, err);
    oracle->negotiator = setup->settings ? negotiator_create(setup, oracle->now_ms, err) : NULL;
    if (!oracle->negotiator)
        return false;
    oracle->dump = dump_create(oracle->negotiator, setup, DUMP_WHOLE, oracle->now_ms);
    const char *priorities = arguments_value(arguments, "priorities");
    if (!dump_read_machines(oracle->dump, arguments_value(arguments, "machines"), err) ||
        !dump_read_jobs(oracle->dump, arguments_value(arguments, "jobs"), err) ||
        (priorities && !dump_read_priorities(oracle->dump, priorities, err)))
        return false;
    if (!arguments_has(arguments, "now"))
        warn_if_stale(oracle, arguments_value(arguments, "machines"));
    snapshot_assume_steady(oracle->negotiator, oracle->now_ms);
    negotiator_connected(oracle->negotiator, ASKER, "why", ROLE_ADMINISTRATOR);
    return true;
}

struct oracle *oracle_create(const struct arguments *arguments, int64_t now_ms, struct error *err)
{
    OWNED(oracle) *oracle = g_new0(struct oracle, 1);
    oracle->now_ms = now_ms;
    if (arguments_has(arguments, "machines"))
        return read_dumps(oracle, arguments, err) ? g_steal_pointer(&oracle) : NULL;
    struct config_request request = arguments_config(arguments, "TOOL");
    oracle->session = session_create(&request, err);
    return oracle->session ? g_steal_pointer(&oracle) : NULL;
}

void oracle_destroy(struct oracle *oracle)
{
    if (!oracle)
        return;
    session_destroy(oracle->session);
    dump_destroy(oracle->dump);
    negotiator_destroy(oracle->negotiator);
    settings_destroy((struct settings *)oracle->setup.settings);
    resource_kinds_destroy(oracle->setup.kinds);
    classad_context_destroy(oracle->setup.context);
    g_free(oracle);
}

bool oracle_is_live(const struct oracle *oracle)
{
    return oracle->session != NULL;
}

struct classad_context *oracle_context(const struct oracle *oracle)
{
    return oracle->session ? oracle->session->context : oracle->setup.context;
}

/* A dump's jobs are queued under other ids than their own, which several may share. */
bool oracle_select(const struct oracle *oracle, struct job_id id, struct selection *selection,
                   struct error *err)
{
    if (oracle->session) {
        g_array_append_val(selection->ids, id);
        return true;
    }
    g_autofree char *constraint = g_strdup_printf(
        id.proc == EVERY_PROC ? "ClusterId == %d" : "ClusterId == %d && (ProcId ?: 0) == %d",
        id.cluster, id.proc);
    return selection_require(selection, oracle->setup.context, constraint, err);
}

/* Leaves the cursor of the next page in the query, if that is wanted. */
static void visit_page(struct oracle *oracle, struct message *query, ad_visitor *visit, void *arg)
{
    GArray *letters = negotiator_outbox(oracle->negotiator)->letters;
    g_array_set_size(letters, 0);
    negotiator_receive(oracle->negotiator, ASKER, query, oracle->now_ms);
    struct page_message *page = &g_array_index(letters, struct letter, 0).message.page;
    g_clear_pointer(&query->query.selection.cursor, g_bytes_unref);
    for (guint i = 0; i < page->ads->len; i++)
        if (!visit(arg, page->ads->pdata[i]))
            return;
    query->query.selection.cursor = g_steal_pointer(&page->cursor);
}

bool oracle_each(struct oracle *oracle, struct message *query, ad_visitor *visit, void *arg,
                 struct error *err)
{
    if (oracle->session)
        return session_each(oracle->session, query, visit, arg, err);
    do
        visit_page(oracle, query, visit, arg);
    while (query->query.selection.cursor);
    return true;
}
