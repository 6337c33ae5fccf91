#include "tools/agent/chores.h"

#include <unistd.h>

#include "classad/eval.h"
#include "classad/print.h"
#include "common/transfer/cargo.h"
#include "tools/agent/kept.h"

enum {
    /* A machine may have given up on us just before we came, and said so just after. */
    RELEASES_PER_RETURN = 2,
    RELEASE_INTERVAL_MS = 60 * MS_PER_S,
    SWEEP_INTERVAL_MS = 3600 * MS_PER_S,
};

struct chores {
    struct daemon *daemon;
    const char *host;
    const char *kept_root;
    struct wire wire;
    struct event *timer;
    int releases_due;

    struct link *link;      /* during a round */
    struct message request; /* whose next page is awaited */
    GHashTable *unseen;     /* the names of the kept jobs that no page has had yet */
};

static struct classad_expr *held_for_our_absence(const struct chores *chores)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text,
                    "JobStatus == %d && (HoldReasonCode == %d || HoldReasonCode == %d) && "
                    "HoldReasonSubCode == %d && " SUBMIT_HOST " =?= ",
                    JOB_HELD, HOLD_TRANSFER_INPUT_ERROR, HOLD_TRANSFER_OUTPUT_ERROR,
                    CARGO_AGENT_AWAY);
    OWNED(classad) *own = classad_create(chores->wire.context);
    if (chores->host)
        classad_set_string(own, SUBMIT_HOST, chores->host);
    classad_print_value(text, classad_eval_attribute(SUBMIT_HOST, (struct classad_env){.my = own}),
                        CLASSAD_STYLE_EXACT);
    return classad_parse_builtin(chores->wire.context, text->str);
}

static struct message release_request(const struct chores *chores)
{
    struct selection held = selection_create();
    const struct token *token = route_token(daemon_route(chores->daemon));
    g_ptr_array_add(held.owners, token ? g_strdup(token->name) : account_name(geteuid()));
    held.constraint = held_for_our_absence(chores);
    return (struct message){MESSAGE_ACT, .act = {.action = ACTION_RELEASE,
                                                 .selection = held,
                                                 .reason = g_strdup("its agent is back")}};
}

static char *job_name(struct job_id id)
{
    return g_strdup_printf("%d.%d", id.cluster, id.proc);
}

static struct message census_request(struct chores *chores, const GArray *kept)
{
    struct query_message query = {QUERY_JOBS, selection_create(),
                                  g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(query.attributes, g_strdup("ClusterId"));
    g_ptr_array_add(query.attributes, g_strdup("ProcId"));
    g_array_append_vals(query.selection.ids, kept->data, kept->len);
    for (size_t i = 0; i < kept->len; i++)
        g_hash_table_add(chores->unseen, job_name(g_array_index(kept, struct job_id, i)));
    return (struct message){MESSAGE_QUERY, .query = query};
}

static void ask(struct chores *chores, struct message request)
{
    message_clear(&chores->request);
    chores->request = request;
    link_send_message(chores->link, &chores->wire, &chores->request);
}

static void end_round(struct chores *chores)
{
    g_clear_pointer(&chores->link, link_destroy);
    g_hash_table_remove_all(chores->unseen);
    daemon_wake_at(chores->timer, daemon_now_ms() + (chores->releases_due > 0 ? RELEASE_INTERVAL_MS
                                                                              : SWEEP_INTERVAL_MS));
}

static void take_next(void *arg)
{
    struct chores *chores = arg;
    g_autoptr(GArray) kept = kept_jobs(chores->kept_root);
    if (kept->len > 0)
        ask(chores, census_request(chores, kept));
    else
        end_round(chores);
}

static void drop_unseen(void *name, UNUSED void *value, void *arg)
{
    const struct chores *chores = arg;
    struct job_id id;
    if (job_id_parse(name, &id))
        kept_drop(chores->kept_root, id);
}

static void take_page(struct chores *chores, struct page_message *page)
{
    bool is_census = chores->request.kind == MESSAGE_QUERY;
    for (size_t i = 0; is_census && i < page->ads->len; i++) {
        const struct classad *job = page->ads->pdata[i];
        g_autofree char *name =
            job_name((struct job_id){(int32_t)classad_integer_of(job, "ClusterId", 0),
                                     (int32_t)classad_integer_of(job, "ProcId", 0)});
        g_hash_table_remove(chores->unseen, name);
    }
    struct selection *selection =
        is_census ? &chores->request.query.selection : &chores->request.act.selection;
    g_clear_pointer(&selection->cursor, g_bytes_unref);
    selection->cursor = g_steal_pointer(&page->cursor);
    if (selection->cursor) {
        link_send_message(chores->link, &chores->wire, &chores->request);
    } else if (is_census) {
        g_hash_table_foreach(chores->unseen, drop_unseen, chores);
        end_round(chores);
    } else {
        chores->releases_due--;
        take_next(chores);
    }
}

static void on_up(void *arg)
{
    struct chores *chores = arg;
    if (chores->releases_due > 0)
        ask(chores, release_request(chores));
    else
        take_next(chores);
}

static void on_frame(void *arg, const uint8_t *bytes, size_t length)
{
    struct chores *chores = arg;
    AUTO_MESSAGE reply = {0};
    if (!link_decode(chores->link, &chores->wire, bytes, length, &reply))
        return;
    if (reply.kind == MESSAGE_PAGE)
        take_page(chores, &reply.page);
    else
        end_round(chores);
}

static void on_down(void *chores, UNUSED const char *cause)
{
    end_round(chores);
}

static void on_due(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct chores *chores = arg;
    link_destroy(chores->link);
    chores->link =
        daemon_link(chores->daemon, (struct link_handlers){on_up, on_frame, on_down, chores});
}

void chores_note_return(struct chores *chores)
{
    chores->releases_due = RELEASES_PER_RETURN;
    daemon_wake_at(chores->timer, daemon_now_ms());
}

struct chores *chores_create(struct daemon *daemon, const char *host, const char *kept_root)
{
    struct chores *chores = g_new(struct chores, 1);
    *chores = (struct chores){
        daemon,
        host,
        kept_root,
        .wire = {daemon->context, resource_kinds_create()},
        .timer = evtimer_new(daemon->base, on_due, chores),
        .unseen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return chores;
}

void chores_destroy(struct chores *chores)
{
    if (!chores)
        return;
    link_destroy(chores->link);
    message_clear(&chores->request);
    g_hash_table_unref(chores->unseen);
    event_free(chores->timer);
    resource_kinds_destroy(chores->wire.kinds);
    g_free(chores);
}
