/* selection.h: going through the jobs that a request selects, a page at a time.
 *
 * The client holds the cursor and asks for each page, so a listing of any length keeps no state
 * here, holds up nobody, and goes no faster than it is read. */
#pragma once

#include "common/message.h"
#include "queue/queue.h"

struct page {
    struct page_message message;
    size_t bytes;
    size_t looked_at;
    const struct classad_effort *effort;
    uint64_t last_step; /* a costly constraint makes for short pages */
};

/* Who selects jobs, and when. */
struct asker {
    const char *user;
    bool is_administrator;
    int64_t now_ms;
};

/* Whether the job is theirs to act on, and to see whole. */
bool asker_commands(const struct asker *asker, const struct classad *job);

struct page page_create(const struct classad_context *context);

/* Takes over the reference. */
void page_add(struct page *page, struct classad *ad);

/* Counts one more candidate. True if it should be left for the next page, which starts at `key`. */
bool page_ends_before(struct page *page, struct span key);

/* The key that the request's cursor holds; empty for the first page. */
struct span selection_start(const struct selection *selection);

/* The same as a string, which is the caller's. */
char *selection_start_name(const struct selection *selection);

bool selection_constraint_holds(const struct selection *selection, const struct classad *ad,
                                int64_t now_ms);

/* Puts the ids in the order that the next two functions need. */
void selection_prepare(struct selection *selection);

/* The job's ad as the asker sees it, which is the caller's; NULL if the job is not selected. */
struct classad *selection_view(const struct selection *selection, const struct queue *queue,
                               struct classad *job, const struct asker *asker);

/* Calls `visit` for each selected job in the queue until the page ends. It may retire the job. */
void selection_each_job(const struct selection *selection, const struct queue *queue,
                        struct page *page, const struct asker *asker,
                        void (*visit)(void *arg, struct job *job, struct classad *view), void *arg);

/* Whether the selection has no names, or the slot's, or its machine's with or without the domain.
 */
bool selection_names_slot(const struct selection *selection, const struct classad *slot);

/* In any letter case. */
gboolean selection_same_name(gconstpointer a, gconstpointer b);
