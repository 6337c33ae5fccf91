#include "tools/pool/session.h"

#include "classad/eval.h"
#include "classad/print.h"
#include "common/host.h"

struct session *session_create(const struct config_request *request, struct error *err)
{
    return session_create_with(request, 0, err);
}

struct session *session_create_with(const struct config_request *request, unsigned sections,
                                    struct error *err)
{
    struct session *session = g_new0(struct session, 1);
    session->context = host_context_create(g_random_int());
    session->settings = settings_load(request, SETTINGS_HOST | sections, session->context, err);
    if (!session->settings)
        g_clear_pointer(&session, session_destroy);
    return session;
}

void session_destroy(struct session *session)
{
    if (!session)
        return;
    client_destroy(session->client);
    settings_destroy(session->settings);
    classad_context_destroy(session->context);
    g_free(session);
}

int session_run(const struct arguments *arguments,
                int (*run)(const struct arguments *arguments, struct session *session))
{
    struct error err;
    struct config_request config = arguments_config(arguments, "TOOL");
    OWNED(session) *session = session_create(&config, &err);
    return session ? run(arguments, session) : command_failed(&err);
}

bool session_ask(struct session *session, const struct message *request, struct message *reply,
                 struct error *err)
{
    if (!session->client)
        session->client = client_connect(&session->settings->host, session->context, err);
    if (session->client && client_ask(session->client, request, MESSAGE_PAGE, reply, err))
        return true;
    g_clear_pointer(&session->client, client_destroy);
    return false;
}

static struct selection *selection_of(struct message *request)
{
    if (request->kind == MESSAGE_DRAIN)
        return &request->drain.selection;
    return request->kind == MESSAGE_ACT ? &request->act.selection : &request->query.selection;
}

bool session_each(struct session *session, struct message *request, ad_visitor *visit, void *arg,
                  struct error *err)
{
    struct selection *selection = selection_of(request);
    do {
        AUTO_MESSAGE reply = {0};
        bool answered = session_ask(session, request, &reply, err);
        g_clear_pointer(&selection->cursor, g_bytes_unref);
        if (!answered)
            return false;
        for (size_t i = 0; i < reply.page.ads->len; i++)
            if (!visit(arg, reply.page.ads->pdata[i]))
                return true;
        selection->cursor = g_steal_pointer(&reply.page.cursor);
    } while (selection->cursor);
    return true;
}

static bool keep_first(void *first, const struct classad *ad)
{
    *(struct classad **)first = classad_retain(ad);
    return false;
}

bool session_first(struct session *session, struct message *request, struct classad **first,
                   struct error *err)
{
    *first = NULL;
    return session_each(session, request, keep_first, first, err);
}

bool ask_to_reconfigure(struct client *client, int64_t patience_ms, struct message *reply,
                        struct error *err)
{
    AUTO_MESSAGE request = {
        .kind = MESSAGE_RECONFIG,
        .reconfig = {RECONFIG_ASK, g_strdup(""), .patience_ms = patience_ms},
    };
    return client_ask(client, &request, MESSAGE_PAGE, reply, err);
}

struct message query_create(enum query_subject subject, const char *attributes)
{
    struct message request = {
        .kind = MESSAGE_QUERY,
        .query = {subject, selection_create(), g_ptr_array_new_with_free_func(g_free)},
    };
    query_add_attributes(&request.query, attributes);
    return request;
}

void query_add_attributes(struct query_message *query, const char *attributes)
{
    g_auto(GStrv) names = g_strsplit_set(attributes, ", ", -1);
    for (char **name = names; *name; name++)
        if (**name)
            g_ptr_array_add(query->attributes, g_strdup(*name));
}

bool selection_add_job_operand(struct selection *selection, const char *operand)
{
    struct job_id id;
    if (job_id_parse(operand, &id))
        g_array_append_val(selection->ids, id);
    else if (operand[strspn(operand, "-0123456789.")])
        g_ptr_array_add(selection->owners, g_strdup(operand));
    else
        return false;
    return true;
}

static struct classad_expr *parse(struct classad_context *context, const char *text,
                                  enum classad_syntax syntax, struct error *err)
{
    struct classad_error fault;
    struct classad_expr *expr = classad_parse(context, text, strlen(text), syntax, &fault);
    if (!expr)
        error_set(err, "\"%.200s\": %s", text, fault.cause);
    return expr;
}

struct classad_expr *argument_expression(struct classad_context *context, const char *text,
                                         struct error *err)
{
    return parse(context, text, CLASSAD_SYNTAX_LONG, err);
}

static struct classad_expr *conjunction(struct classad_context *context,
                                        const struct classad_expr *a, const struct classad_expr *b,
                                        struct error *err)
{
    g_autoptr(GString) text = g_string_new("(");
    classad_print(text, a, CLASSAD_STYLE_EXACT);
    g_string_append(text, ") && (");
    classad_print(text, b, CLASSAD_STYLE_EXACT);
    g_string_append(text, ")");
    return parse(context, text->str, CLASSAD_SYNTAX_NEW, err);
}

bool selection_require(struct selection *selection, struct classad_context *context,
                       const char *constraint, struct error *err)
{
    OWNED(classad_expr) *added = argument_expression(context, constraint, err);
    if (!added)
        return error_wrap(err, NOWHERE, "--constraint");
    OWNED(classad_expr) *earlier = selection->constraint;
    selection->constraint =
        earlier ? conjunction(context, earlier, added, err) : g_steal_pointer(&added);
    return selection->constraint != NULL;
}

bool selection_require_each(struct selection *selection, struct classad_context *context,
                            const GPtrArray *constraints, struct error *err)
{
    for (size_t i = 0; i < constraints->len; i++)
        if (!selection_require(selection, context, constraints->pdata[i], err))
            return false;
    return true;
}
