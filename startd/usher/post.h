/* post.h: an order (order.h) as the usher and croft-rsh read it. */
#pragma once

#include "common/nodes.h"
#include "startd/porter/summons.h"

struct post {
    struct dialling dialling; /* with this node's number */
    char *gateway;
    char *scratch_dir;
    int32_t nodes;
    enum node_launch launch;
    bool awaits_all;
    char **hosts, **before, **after; /* each perhaps empty */
};

/* NULL on failure. */
struct post *post_read(const char *path, struct error *err);
void post_destroy(struct post *post);
DEFINE_OWNED(post, post_destroy)

bool post_summon(const struct post *post, int32_t node, enum summons_kind kind, const char *text,
                 struct error *err);
