#include "startd/keeper/cgroup_base.h"

#include <errno.h>
#include <unistd.h>

#define OWN_LEAF "daemons"

static const struct {
    const char *controller; /* under v1 */
    bool needs_controller;  /* under v2 */
    const char *purpose;
} roles[] = {
    [CGROUP_KILLING] = {"freezer", false, "killing"},
    [CGROUP_MEMORY] = {"memory", true, "memory"},
    [CGROUP_CPU_SHARE] = {"cpu", true, "CPU shares"},
    [CGROUP_CPU_TIME] = {"cpuacct", false, "CPU time"},
};

/* Of a line of mountinfo: before the " - ", and after it. */
enum {
    MOUNT_ROOT = 3,
    MOUNT_POINT,
    MOUNT_TYPE = 0,
    MOUNT_OPTIONS = 2,
};

static bool is_listed(const char *list, const char *item)
{
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    return g_strv_contains((const char *const *)items, item);
}

/* Here and below, a `controller` of NULL stands for v2. Lines read "4:cpu,cpuacct:/a" or "0::/a".
 */
static char *own_path(const char *membership, const char *controller)
{
    g_auto(GStrv) lines = g_strsplit(membership, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) parts = g_strsplit(*line, ":", 3);
        if (g_strv_length(parts) == 3 &&
            (controller ? is_listed(parts[1], controller) : !*parts[1]))
            return g_strdup(parts[2]);
    }
    return NULL;
}

/* Where a line of mountinfo shows `path`, or the mount's top if that is NULL. In a container the
 * top is often not the hierarchy's root. */
static char *place_in_mount(const char *line, const char *controller, const char *path)
{
    g_auto(GStrv) halves = g_strsplit(line, " - ", 2);
    if (g_strv_length(halves) < 2)
        return NULL;
    g_auto(GStrv) mount = g_strsplit(halves[0], " ", -1);
    g_auto(GStrv) source = g_strsplit(halves[1], " ", -1);
    if (g_strv_length(mount) <= MOUNT_POINT || g_strv_length(source) <= MOUNT_OPTIONS ||
        !g_str_equal(source[MOUNT_TYPE], controller ? "cgroup" : "cgroup2") ||
        (controller && !is_listed(source[MOUNT_OPTIONS], controller)))
        return NULL;
    g_autofree char *root = g_strcompress(mount[MOUNT_ROOT]);
    g_autofree char *point = g_strcompress(mount[MOUNT_POINT]);
    if (path && !g_str_has_prefix(path, root))
        return NULL;
    return g_build_filename(point, path ? path + strlen(root) : NULL, NULL);
}

/* The directory in which `name` begins. */
static char *find_start(const char *name, struct cgroup_view view, const char *controller)
{
    g_autofree char *own = own_path(view.membership, controller);
    g_auto(GStrv) lines = g_strsplit(view.mounts, "\n", -1);
    char *start = NULL;
    for (char **line = lines; own && !start && *line; line++)
        start = place_in_mount(*line, controller, *name == '/' ? NULL : own);
    return start;
}

static bool is_crofts(const char *pid)
{
    g_autofree char *directory = g_build_filename("/proc", pid, NULL);
    g_autofree char *name = cgroup_read_text(directory, "comm");
    return g_str_has_prefix(name, "croft-");
}

/* Strangers are not ours to move. */
static void move_daemons(const char *from, const char *to)
{
    g_autofree char *list = cgroup_read_text(from, "cgroup.procs");
    for (char *rest = list, *pid; (pid = strsep(&rest, "\n"));)
        if (is_crofts(pid))
            cgroup_write(to, "cgroup.procs", pid);
}

/* The root, which alone has no type, is exempt from the rule. */
static bool step_aside(const char *own, struct error *err)
{
    g_autofree char *leaf = g_build_filename(own, OWN_LEAF, NULL);
    if (!cgroup_has_file(own, "cgroup.type"))
        return true;
    if (!cgroup_delegate(leaf, CGROUP_KILLING))
        return error_errno(err, "cannot make %s", leaf);
    move_daemons(own, leaf);
    return true;
}

static char *descend(const char *start, const char *name, enum cgroup_role role, struct error *err)
{
    g_auto(GStrv) steps = g_strsplit(name + (*name == '/'), "/", -1);
    g_autofree char *directory = g_strdup(start);
    for (char **step = steps; cgroup_delegate(directory, role); step++) {
        if (!*step && access(directory, W_OK) == 0)
            return g_steal_pointer(&directory);
        if (!*step)
            break;
        g_autofree char *parent = directory;
        directory = g_build_filename(parent, *step, NULL);
    }
    if (errno == EBUSY)
        error_set(err, "%s holds other processes than croft's", directory);
    else if (errno == ENOENT)
        error_set(err, "%s has not been given the %s controller", directory,
                  roles[role].controller);
    else
        error_errno(err, "cannot use %s", directory);
    return NULL;
}

static char *open_in_v2(const char *name, struct cgroup_view view, enum cgroup_role role,
                        struct error *err)
{
    g_autofree char *start = find_start(name, view, NULL);
    if (!start) {
        error_set(err, "neither v2 nor v1's %s is mounted", roles[role].controller);
        return NULL;
    }
    bool is_relative = *name != '/';
    if (is_relative && g_str_has_suffix(start, "/" OWN_LEAF))
        *strrchr(start, '/') = '\0';
    else if (is_relative && roles[role].needs_controller && !step_aside(start, err))
        return NULL;
    return descend(start, name, role, err);
}

static char *open_role(const char *name, struct cgroup_view view, enum cgroup_role role,
                       struct error *err)
{
    g_autofree char *start = find_start(name, view, roles[role].controller);
    return start ? descend(start, name, role, err) : open_in_v2(name, view, role, err);
}

struct cgroup cgroup_base_open(const char *name, struct cgroup_view view, const struct notes *notes)
{
    struct cgroup base = {0};
    g_autoptr(GString) lacks = g_string_new(NULL);
    for (int role = 0; role < CGROUP_ROLE_COUNT; role++) {
        struct error err;
        base.directories[role] = open_role(name, view, role, &err);
        if (!base.directories[role])
            g_string_append_printf(lacks, "%s%s (%s)", lacks->len ? ", " : "", roles[role].purpose,
                                   err.cause);
    }
    if (lacks->len)
        note(notes, LOG_LEVEL_WARNING, "jobs get no cgroup for %s%s", lacks->str,
             base.directories[CGROUP_MEMORY] ? "" : "; their memory is polled instead");
    return base;
}

void cgroup_base_close(struct cgroup *base)
{
    for (int role = 0; role < CGROUP_ROLE_COUNT; role++)
        if (base->directories[role])
            rmdir(base->directories[role]);
    cgroup_clear(base);
}
