/* session.h: a command's questions to the pool: which jobs or slots, and their pages. */
#pragma once

#include "common/net/client.h"
#include "tools/command.h"

#define CONSTRAINT_OPTION                                                                          \
    {                                                                                              \
        .name = "constraint", .alias = "c", .value = "EXPR",                                       \
        .help = "Only those for which EXPR is true; may be repeated"                               \
    }

struct session {
    struct classad_context *context;
    struct settings *settings;
    struct client *client; /* NULL until it is needed, and after a failure */
};

/* Reads the configuration, and does not connect yet. NULL on failure. */
struct session *session_create(const struct config_request *request, struct error *err);
void session_destroy(struct session *session);
DEFINE_OWNED(session, session_destroy)

/* The same with more `sections` of the settings than the host's. */
struct session *session_create_with(const struct config_request *request, unsigned sections,
                                    struct error *err);

/* Runs a command in a session of its own. Returns the exit status. */
int session_run(const struct arguments *arguments,
                int (*run)(const struct arguments *arguments, struct session *session));

/* Sends any request that a PAGE answers. After a failure the next call connects anew. */
bool session_ask(struct session *session, const struct message *request, struct message *reply,
                 struct error *err);

/* Borrows the ad. False to stop. */
typedef bool ad_visitor(void *arg, const struct classad *ad);

/* Sends a QUERY, ACT or DRAIN for page after page, and visits each ad as it arrives. After a
 * failure the next call connects anew. */
bool session_each(struct session *session, struct message *request, ad_visitor *visit, void *arg,
                  struct error *err);

/* Sets `*first` to the caller's reference to the first ad of the answer, or NULL. */
bool session_first(struct session *session, struct message *request, struct classad **first,
                   struct error *err);

/* Has all the daemons take a new configuration, or none. The reply is a page of their names. */
bool ask_to_reconfigure(struct client *client, int64_t patience_ms, struct message *reply,
                        struct error *err);

/* A QUERY for everything of `subject`, with the attributes in a list separated by blanks. */
struct message query_create(enum query_subject subject, const char *attributes);
void query_add_attributes(struct query_message *query, const char *attributes);

/* Adds a job id or else an owner. False for what can only be a mistyped id, such as "1.2.3". */
bool selection_add_job_operand(struct selection *selection, const char *operand);

/* Narrows the selection to where `constraint`, as a user writes it, also holds. */
bool selection_require(struct selection *selection, struct classad_context *context,
                       const char *constraint, struct error *err);
bool selection_require_each(struct selection *selection, struct classad_context *context,
                            const GPtrArray *constraints, struct error *err);

/* An expression from the command line. NULL on failure, which quotes it. */
struct classad_expr *argument_expression(struct classad_context *context, const char *text,
                                         struct error *err);
