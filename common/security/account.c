#include "common/security/account.h"

#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/descriptor.h"

static bool parse_numbers(const char *text, struct account *account)
{
    g_auto(GStrv) parts = g_strsplit(text, ".", 2);
    guint64 uid, gid;
    if (!parts[1] || !g_ascii_string_to_unsigned(parts[0], 10, 0, UINT32_MAX - 1, &uid, NULL) ||
        !g_ascii_string_to_unsigned(parts[1], 10, 0, UINT32_MAX - 1, &gid, NULL))
        return false;
    *account = (struct account){(uid_t)uid, (gid_t)gid};
    return true;
}

static bool look_up(const char *name, struct account *account)
{
    const struct passwd *entry = getpwnam(name);
    if (entry)
        *account = (struct account){entry->pw_uid, entry->pw_gid};
    return entry != NULL;
}

bool account_find(const struct host_settings *host, struct account *account, struct error *err)
{
    const struct named_text *ids = &host->account;
    *account = (struct account){geteuid(), getegid()};
    if (!ids->text)
        return true;
    if (!parse_numbers(ids->text, account) && !look_up(ids->text, account))
        return error_at(err, ids->origin, "CONDOR_IDS: \"%.80s\" is neither UID.GID nor a user",
                        ids->text);
    return (account->uid != 0 && account->gid != 0) ||
           error_at(err, ids->origin, "CONDOR_IDS must not be root, or in root's group");
}

bool account_become(const struct account *account, struct error *err)
{
    if (geteuid() == account->uid)
        return true;
    return (setgroups(0, NULL) == 0 && setresgid(account->gid, account->gid, account->gid) == 0 &&
            setresuid(account->uid, account->uid, account->uid) == 0 &&
            prctl(PR_SET_DUMPABLE, 0) == 0) ||
           error_errno(err, "CONDOR_IDS: cannot become user %u", account->uid);
}

bool account_make_directory(const struct account *account, const char *path, struct error *err)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return true;
    bool is_for_another = geteuid() != account->uid;
    return (g_mkdir_with_parents(path, 0755) == 0 &&
            (!is_for_another || (chown(path, 0, account->gid) == 0 && chmod(path, 01775) == 0))) ||
           error_errno(err, "%s", path);
}

int account_open_private_directory(const char *path, struct error *err)
{
    AUTO_FD fd = g_mkdir_with_parents(path, S_IRWXU) == 0
                     ? open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
                     : -1;
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        error_errno(err, "cannot use %s", path);
    else if (status.st_uid != geteuid() || status.st_mode & (S_IRWXG | S_IRWXO))
        error_set(err, "%s must belong to the daemon's own user, with mode 700", path);
    else
        return g_steal_fd(&fd);
    return -1;
}

char *account_name(uid_t uid)
{
    const struct passwd *entry = getpwuid(uid);
    return entry ? g_strdup(entry->pw_name) : g_strdup_printf("%u", uid);
}
