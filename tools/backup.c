/* backup.c: `croft backup`, which copies the negotiator's store without troubling the negotiator.
 *
 * It reads the store itself, so the rights on SPOOL are what keeps it to administrators. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/disk.h"
#include "common/roster.h"
#include "common/security/account.h"
#include "queue/store/lmdb_store.h"
#include "tools/pool/session.h"

static bool find_owner(const struct host_settings *host, const char *store, struct account *owner,
                       struct error *err)
{
    if (roster_negotiator_is_remote(host))
        return error_set(err, "the queue is kept on the negotiator's host, %.300s",
                         host->negotiator.text);
    g_autofree char *path = g_build_filename(store, LMDB_STORE_FILE, NULL);
    struct stat file;
    bool found = stat(path, &file) == 0;
    if (!found && errno != EACCES)
        return error_errno(err, "there is no queue in %s", store);
    if (!found || (geteuid() != 0 && geteuid() != file.st_uid))
        return error_set(err, "only an administrator may copy the queue: root, or the user that "
                              "the negotiator runs as");
    *owner = (struct account){file.st_uid, file.st_gid};
    return true;
}

/* Root must neither trust files that the negotiator can write, nor leave it a lock file that it
 * cannot. So a child does this as the store's owner. It reports its own failure. */
static bool copy_as(struct account owner, const char *store, int fd, struct error *err)
{
    pid_t child = fork();
    if (child == 0) {
        bool copied = account_become(&owner, err) && lmdb_store_copy(store, fd, err);
        _exit(copied ? EXIT_SUCCESS : command_failed(err));
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return error_errno(err, "cannot start the copying");
    return status == 0 || error_set(err, "no copy was made");
}

/* The copy gets its name only when it is whole and durable. */
static bool copy_into(const char *directory, struct account owner, const char *store,
                      struct error *err)
{
    g_autofree char *path = g_build_filename(directory, LMDB_STORE_FILE, NULL);
    g_autofree char *draft = g_strconcat(path, ".partial-XXXXXX", NULL);
    g_autofree char *parent = g_build_filename(directory, "..", NULL);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return error_set(err, "%s holds a queue already; name a new directory", directory);
    int fd = g_mkdir_with_parents(directory, S_IRWXU) == 0 ? mkstemp(draft) : -1;
    if (fd < 0)
        return error_errno(err, "cannot write in %s", directory);
    bool copied = copy_as(owner, store, fd, err) && ((fsync(fd) == 0 && rename(draft, path) == 0) ||
                                                     error_errno(err, "cannot write %s", path));
    close(fd);
    unlink(draft);
    return copied && disk_sync_directory(directory, err) && disk_sync_directory(parent, err);
}

static int run(const struct arguments *arguments)
{
    const GPtrArray *operands = arguments_operands(arguments);
    if (operands->len != 1 || !*(const char *)operands->pdata[0])
        return usage_error(arguments, "name a directory for the copy");
    const char *directory = operands->pdata[0];
    struct error err;
    struct config_request config = arguments_config(arguments, "NEGOTIATOR");
    OWNED(session) *session = session_create(&config, &err);
    if (!session)
        return command_failed(&err);
    const struct host_settings *host = &session->settings->host;
    g_autofree char *store = g_build_filename(host->spool_dir, LMDB_STORE_PLACE, NULL);
    struct account owner = {0};
    if (!find_owner(host, store, &owner, &err) || !copy_into(directory, owner, store, &err))
        return command_failed(&err);
    printf("Copied %s to %s.\n", store, directory);
    return EXIT_SUCCESS;
}

const struct command backup_command = {
    .name = "backup",
    .operands = "DIR",
    .summary = "Copy the queue, the history and the catalogue while the pool runs",
    .example = "croft backup /backup/croft-$(date +%F)",
    .run = run,
};
