/* cgroup_base.h: finding and preparing the cgroup that holds those of the jobs. */
#pragma once

#include "startd/keeper/cgroup.h"

/* The text of /proc/self/mountinfo and of /proc/PID/cgroup for the process in whose cgroup a
 * relative name begins. */
struct cgroup_view {
    const char *mounts;
    const char *membership;
};

/* `name` is BASE_CGROUP. Each role goes to its v1 hierarchy if that is mounted, and else to v2.
 * One note says what cannot be had. A v2 cgroup can pass controllers on only while it holds no
 * process, so croft's daemons in that one may be moved to its child `daemons`. */
struct cgroup cgroup_base_open(const char *name, struct cgroup_view view,
                               const struct notes *notes);

/* Clears it, and removes it unless jobs are left in it. */
void cgroup_base_close(struct cgroup *base);
