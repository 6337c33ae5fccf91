/* bulletin.h: one ad of a cron job's output, and the slots that it is meant for.
 *
 *     SlotId = 2          an address, which is optional and is not advertised
 *     Temperature = 41
 *     - second            the end, with the tag by which a later bulletin replaces this one */
#pragma once

#include "common/config/settings.h"
#include "common/resources.h"

struct bulletin {
    const struct cron_job_settings *job;
    char *tag;                  /* NULL until a line has ended it; "" for none */
    struct classad *address;    /* SlotId and the like */
    struct classad *attributes; /* with the job's prefix */
    size_t bytes;               /* as printed */
    bool warned;                /* of the attributes that it may not set */
};

struct bulletin *bulletin_create(const struct cron_job_settings *job,
                                 struct classad_context *context);
void bulletin_destroy(struct bulletin *bulletin);
DEFINE_OWNED(bulletin, bulletin_destroy)

/* Takes a line, without its newline. False if that is rubbish. */
bool bulletin_read(struct bulletin *bulletin, const char *line, size_t length, struct error *err);

bool bulletin_is_empty(const struct bulletin *bulletin);

/* Whether both say the same to the same slots. */
bool bulletin_equal(const struct bulletin *a, const struct bulletin *b);

/* A new ad on a slot's description, with what the bulletins say to that slot, except what is
 * croft's own to say. One with an address wins over one without, and otherwise the later. */
struct classad *bulletins_merge(const GPtrArray *bulletins, struct classad *description,
                                const struct resource_kinds *kinds, const struct notes *notes,
                                int64_t now_ms);
