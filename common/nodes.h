/* nodes.h: a job on several machines, as each of them sees it.
 *
 * The nodes are numbered from 0. Each has a claim of the same id, and its own variant of the ad. */
#pragma once

#include "classad/ad.h"

#define NODE_COUNT_ATTRIBUTE "MinHosts"
#define NODE_ATTRIBUTE "Node"
#define NODE_LAUNCH_ATTRIBUTE "NodeLaunch"
#define RANKS_ATTRIBUTE "RanksPerNode"
#define THREADS_ATTRIBUTE "ThreadsPerRank"

/* Machines as words, in the nodes' order. Node 0 is told of all, and the others of node 0 alone. */
#define NODE_HOSTS_ATTRIBUTE "NodeHosts"

/* What $(Node) stands for in a submit file. It has no blank, which would part two words. */
#define NODE_MACRO "$$([MY." NODE_ATTRIBUTE "?:0])"

enum {
    NODE_LIMIT = 8192,
    UNIVERSE_PARALLEL = 11,
};

enum node_launch {
    LAUNCH_EACH,   /* every node runs the executable */
    LAUNCH_FIRST,  /* node 0 does, and may start commands on the others */
    LAUNCH_MPIRUN, /* node 0 runs it under the site's mpirun */
    NODE_LAUNCH_COUNT,
};

/* Up to a NULL. */
extern const char *const node_launch_names[NODE_LAUNCH_COUNT + 1];

enum node_launch job_node_launch(const struct classad *job);

/* 0 if the job asks for something else than a number from 1 to the limit. */
int32_t job_node_count(const struct classad *job);

/* Which of them that variant is for. */
int32_t job_node(const struct classad *job);

/* Whether the job goes on after node 0 has succeeded, until all have. */
bool job_awaits_all_nodes(const struct classad *job);

/* The caller's variant for one node, whose streams are apart from those of node 0. */
struct classad *job_node_ad(const struct classad *job, int32_t node);
