#include "startd/keeper/user.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <unistd.h>

bool user_is_chosen(const struct daemon *keeper)
{
    return keeper->account.uid != geteuid();
}

/* The same name in another domain is another person. */
static bool check_owner_is_meant(const struct settings *settings, const Keeper__Run *run,
                                 struct error *err)
{
    const char *ours = settings->host.uid_domain ? settings->host.uid_domain : "";
    if (!settings->keeper.runs_as_owner)
        return error_set(err, "STARTER_ALLOW_RUNAS_OWNER is false");
    if (!run->run_as_owner)
        return error_set(err, "the job has run_as_owner = false");
    return g_str_equal(ours, "*") || g_ascii_strcasecmp(run->uid_domain, ours) == 0 ||
           error_set(err, "the job is from the UID_DOMAIN \"%.200s\" but the machine is in \"%s\"",
                     run->uid_domain, ours);
}

static const char *choose_name(const struct settings *settings, const Keeper__Run *run,
                               struct error *err)
{
    struct error obstacle;
    if (check_owner_is_meant(settings, run, &obstacle))
        return run->owner;
    if (!settings->keeper.guest)
        error_set(err, "%s, and NOBODY_SLOT_USER is not set", obstacle.cause);
    return settings->keeper.guest;
}

static bool is_reserved_group(const struct daemon *keeper, gid_t gid)
{
    return gid == 0 || gid == keeper->account.gid || gid == (gid_t)-1;
}

/* To the kernel an id of -1 means "as before", which is root. */
static bool check_account(const struct daemon *keeper, const struct passwd *entry,
                          struct error *err)
{
    if (entry->pw_uid == keeper->account.uid)
        return error_set(err, "%s is the daemons' own user", entry->pw_name);
    if (entry->pw_uid < keeper->settings->keeper.least_uid || entry->pw_uid == (uid_t)-1)
        return error_set(err, "%s is a system account: its uid, %u, is below MIN_JOB_UID",
                         entry->pw_name, entry->pw_uid);
    return !is_reserved_group(keeper, entry->pw_gid) ||
           error_set(err, "the group of %s is root's or the daemons'", entry->pw_name);
}

static void add_groups(const struct daemon *keeper, const char *name, struct user *user)
{
    int count = NGROUPS_MAX;
    user->groups = g_new(gid_t, NGROUPS_MAX);
    getgrouplist(name, user->gid, user->groups, &count);
    for (int i = 0; i < MIN(count, NGROUPS_MAX); i++)
        if (!is_reserved_group(keeper, user->groups[i]))
            user->groups[user->group_count++] = user->groups[i];
}

static struct user *look_up(const struct daemon *keeper, const char *name, struct error *err)
{
    const struct passwd *entry = getpwnam(name);
    if (!entry)
        error_set(err, "there is no user \"%.200s\"", name);
    if (!entry || !check_account(keeper, entry, err))
        return NULL;
    struct user *user = g_new(struct user, 1);
    *user = (struct user){.uid = entry->pw_uid, .gid = entry->pw_gid};
    add_groups(keeper, name, user);
    return user;
}

struct user *user_choose(const struct daemon *keeper, const Keeper__Run *run, struct error *err)
{
    const char *name = choose_name(keeper->settings, run, err);
    struct user *user = name ? look_up(keeper, name, err) : NULL;
    if (!user)
        error_wrap(err, NOWHERE, "cannot run a job of %.200s on %s", run->owner,
                   keeper->settings->host.full_hostname);
    return user;
}

void user_destroy(struct user *user)
{
    if (user)
        g_free(user->groups);
    g_free(user);
}

/* Until it executes, the process holds a copy of the keeper's memory. */
bool user_become(const struct user *user)
{
    return setgroups(user->group_count, user->groups) == 0 &&
           setresgid(user->gid, user->gid, user->gid) == 0 &&
           setresuid(user->uid, user->uid, user->uid) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0;
}
