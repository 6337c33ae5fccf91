#include "tools/agent/kept.h"

#include <stdio.h>

#include "common/descriptor.h"
#include "common/disk.h"

/* `age` is "next", "now" or "last", or empty for the job's own directory. */
static char *path_of(const char *root, struct job_id job, const char *age)
{
    return g_strdup_printf("%s/%d.%d/%s", root, job.cluster, job.proc, age);
}

/* There is a last and no now if an agent was killed in the middle of kept_adopt(). */
char *kept_find(const char *root, struct job_id job)
{
    g_autofree char *now = path_of(root, job, "now");
    g_autofree char *last = path_of(root, job, "last");
    return access(now, F_OK) == 0 || rename(last, now) == 0 ? g_steal_pointer(&now) : NULL;
}

char *kept_begin(const char *root, struct job_id job, struct fault *fault)
{
    g_autofree char *next = path_of(root, job, "next");
    disk_remove_tree(next);
    if (g_mkdir_with_parents(next, 0700) == 0)
        return g_steal_pointer(&next);
    fault_set(fault, errno, "cannot create %.800s", next);
    return NULL;
}

bool kept_adopt(const char *root, struct job_id job, struct fault *fault)
{
    g_autofree char *next = path_of(root, job, "next");
    g_autofree char *now = path_of(root, job, "now");
    g_autofree char *last = path_of(root, job, "last");
    disk_remove_tree(last);
    if ((rename(now, last) != 0 && errno != ENOENT) || rename(next, now) != 0)
        return fault_set(fault, errno, "cannot replace %.800s", now);
    disk_remove_tree(last);
    return true;
}

void kept_drop(const char *root, struct job_id job)
{
    g_autofree char *all = path_of(root, job, "");
    disk_remove_tree(all);
}

GArray *kept_jobs(const char *root)
{
    GArray *jobs = g_array_new(false, false, sizeof(struct job_id));
    g_autoptr(GDir) directory = g_dir_open(root, 0, NULL);
    struct job_id id;
    for (const char *name; directory && (name = g_dir_read_name(directory));)
        if (job_id_parse(name, &id))
            g_array_append_val(jobs, id);
    return jobs;
}
