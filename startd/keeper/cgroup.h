/* cgroup.h: one cgroup, of either version.
 *
 * Under v2 one directory plays every role. Under v1 each has a hierarchy, and so a directory, of
 * its own. What a cgroup has no directory for is left undone, so one with none is harmless. */
#pragma once

#include "common/config/settings.h"

enum cgroup_role {
    CGROUP_KILLING,
    CGROUP_MEMORY,
    CGROUP_CPU_SHARE,
    CGROUP_CPU_TIME,
    CGROUP_ROLE_COUNT,
};

struct cgroup {
    char *directories[CGROUP_ROLE_COUNT]; /* each may be NULL */
};

void cgroup_clear(struct cgroup *cgroup);
#define AUTO_CGROUP __attribute__((cleanup(cgroup_clear))) struct cgroup

/* Only names it. The caller clears it. */
struct cgroup cgroup_child(const struct cgroup *parent, const char *name);

/* The files to which a process writes 0 to join it, up to a NULL. The caller frees them. */
char **cgroup_doors(const struct cgroup *cgroup);

struct cgroup_limits {
    int64_t cpus;       /* 0 for the default share */
    int64_t memory_mib; /* 0 for no limit */
    enum memory_policy memory_policy;
};

/* After a failure it is still to be removed. */
bool cgroup_create(const struct cgroup *cgroup, struct cgroup_limits limits, struct error *err);

/* What cannot be read is 0. */
struct cgroup_reading {
    int64_t user_cpu_ms;
    int64_t system_cpu_ms;
    int64_t resident_kib; /* what the kernel cannot drop: anonymous and shared memory */
    int64_t cache_kib;    /* what it can */
    int64_t peak_kib;     /* of both */
    bool ran_out;         /* a process was killed at the cgroup's own limit */
};

struct cgroup_reading cgroup_read(const struct cgroup *cgroup);

/* Sends SIGKILL to all its processes. False if there were none. */
bool cgroup_kill(const struct cgroup *cgroup);

/* Kills them, and gives them two seconds to go. True if the cgroup is gone. */
bool cgroup_remove(const struct cgroup *cgroup);

/* For cgroup_base.c. A write that fails leaves errno; a read that fails gives an empty string. */
char *cgroup_read_text(const char *directory, const char *name);
bool cgroup_write(const char *directory, const char *name, const char *text);
bool cgroup_has_file(const char *directory, const char *name);

/* Makes a directory if need be, and lets its children play `role`. False with errno. */
bool cgroup_delegate(const char *directory, enum cgroup_role role);
