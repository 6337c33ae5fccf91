/* books.h: a provisioner's workers, and how each resource has behaved of late.
 *
 *     ASKED -> QUEUED -> STARTING -> UP -> GONE
 *        `--------`---------`--------`-> LEAVING -> GONE
 *
 * A worker is in the books before its provider hears of it, and is known by a name of ours. So no
 * crash can lose one, and nothing depends on the scheduler's remembering an id. */
#pragma once

#include "common/config/settings.h"
#include "common/instant.h"

enum worker_phase {
    WORKER_ASKED, /* the provider may or may not have it */
    WORKER_QUEUED,
    WORKER_STARTING, /* it runs, and has not joined the pool */
    WORKER_UP,
    WORKER_LEAVING, /* it is being cancelled */
    WORKER_GONE,    /* its key and files are still to be cleared away */
    WORKER_PHASE_COUNT,
};

extern const char *const worker_phase_names[WORKER_PHASE_COUNT];

/* What a provider says of a worker. */
enum worker_report {
    REPORT_NONE,
    REPORT_QUEUED,
    REPORT_RUNNING,
    REPORT_ENDED,
};

struct worker {
    char *name;
    char *resource_name;
    char *id; /* the provider's, or NULL */
    enum worker_phase phase;
    int64_t nodes, lifetime_ms;
    int64_t asked_ms;
    bool is_kept; /* for a boost: it has no idle time of its own */
    bool has_failed;
    int64_t nodes_up, nodes_busy; /* at the last look */

    /* The rest is not stored. Each time is NEVER while its condition does not hold. */
    struct resource *resource; /* NULL if that is no longer configured */
    enum worker_report report;
    GPtrArray *slots; /* its ads in the present view, by node */
    bool is_watched;  /* it cannot have come and gone unseen */
    int64_t most_nodes_up;
    int64_t joined_ms;
    int64_t unlisted_since_ms; /* by the provider */
    int64_t missing_since_ms;  /* from the pool, though it runs */
    int64_t vacant_since_ms;
    int64_t spurned_since_ms; /* vacant, while jobs wait that should fit it */
    bool is_spurned;          /* for so long that they will not come */
    int unneeded_rounds;
};

enum order_kind {
    ORDER_RESET,
    ORDER_THROTTLE,
    ORDER_BOOST,
    ORDER_KIND_COUNT,
};

extern const char *const order_names[ORDER_KIND_COUNT];

/* The last command for a resource. All zero is none. */
struct order {
    enum order_kind kind;
    int64_t workers;
    int64_t given_ms;
    int64_t until_ms; /* may be NEVER */
};

struct resource {
    const struct resource_settings *settings;
    int64_t failures; /* in a row */
    int64_t failed_ms;
    bool failed_to_submit;
    char *complaint;       /* the last failure, or NULL */
    char *outage;          /* why nothing could be decided in the last round, or NULL */
    int64_t suitable_jobs; /* that wait, and that it could run */
    int64_t unserved_jobs; /* those of them for which there is no worker, not even a queued one */

    /* The rest is not stored. */
    GPtrArray *likeness; /* the slots of one of its nodes, as they are expected to be */
    struct order order;
    bool has_reported;  /* in this round */
    int64_t free_nodes; /* by that report; 0 if it does not say */
};

struct books {
    char *id;       /* sets this provisioner's names apart from those of others */
    int64_t serial; /* of the last worker */
    int64_t interval_ms;
    GPtrArray *resources; /* the preferred first */
    GPtrArray *workers;   /* the oldest first */
    GHashTable *by_name;
};

/* None may be added or removed meanwhile. */
#define EACH_WORKER(each, books)                                                                   \
    for (struct worker **each##_at = (struct worker **)(books)->workers->pdata, *(each);           \
         each##_at < (struct worker **)(books)->workers->pdata + (books)->workers->len &&          \
         ((each) = *each##_at);                                                                    \
         each##_at++)

/* `settings` must outlive the result. */
struct books *books_create(const struct provision_settings *settings, const char *id);
void books_destroy(struct books *books);
DEFINE_OWNED(books, books_destroy)

/* NULL if there is none. A resource's name ignores letter case. */
struct resource *books_resource(const struct books *books, const char *name);
struct worker *books_worker(const struct books *books, const char *name);

/* With NULL for `name`, it gets the next. */
struct worker *books_add(struct books *books, const char *resource_name, const char *name);
void books_remove(struct books *books, struct worker *worker);

/* Whether it is here or on its way. */
static inline bool worker_stands(const struct worker *worker)
{
    return worker->phase < WORKER_LEAVING;
}

/* Until when it is left alone after its failures. */
int64_t resource_resumes_ms(const struct resource *resource);

/* Failures of one moment count as one, since they are likely to have one cause. */
void resource_fail(struct resource *resource, const char *complaint, int64_t now_ms);
void resource_forgive(struct resource *resource);

/* The number of workers in its order, if that is of this kind and in force; else `otherwise`. */
int64_t resource_ordered(const struct resource *resource, enum order_kind kind, int64_t otherwise,
                         int64_t now_ms);

/* After which a worker leaves. It is long enough for every worker that joins to be seen. */
int64_t books_idle_ms(const struct books *books, const struct resource *resource);
