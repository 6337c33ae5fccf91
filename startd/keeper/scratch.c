#include "startd/keeper/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    DEPTH_LIMIT = 64 /* of directories open at once */
};

/* A directory that lies too deep is moved to the top, where another pass finds it. */
struct removal {
    int top;
    unsigned moved;
};

static bool remove_entry(struct removal *removal, int parent, const char *name, int depth);

/* Only for files: a process whose effective user changed could be signalled by that user. */
static bool borrow_rights(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0 || status.st_uid == geteuid())
        return false;
    setfsgid(status.st_gid);
    setfsuid(status.st_uid);
    return true;
}

static void return_rights(const bool *borrowed)
{
    if (!*borrowed)
        return;
    setfsuid(geteuid());
    setfsgid(getegid());
}

/* Until the end of the block. */
#define AS_OWNER_OF(path)                                                                          \
    UNUSED __attribute__((cleanup(return_rights))) bool borrowed = borrow_rights(path)

/* What follows is tried even if this fails: the present mode may do. */
static bool unlock(int parent, const char *name)
{
    return fchmodat(parent, name, S_IRWXU, AT_SYMLINK_NOFOLLOW) == 0;
}

static DIR *open_directory(int parent, const char *name)
{
    unlock(parent, name);
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return fd < 0 ? NULL : fdopendir(fd);
}

static void remove_contents(struct removal *removal, DIR *directory, int depth)
{
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            remove_entry(removal, dirfd(directory), entry->d_name, depth + 1);
}

static bool move_to_top(struct removal *removal, int parent, const char *name)
{
    g_autofree char *unique = g_uuid_string_random();
    unlock(parent, name);
    if (renameat(parent, name, removal->top, unique) != 0)
        return false;
    removal->moved++;
    return true;
}

static bool remove_entry(struct removal *removal, int parent, const char *name, int depth)
{
    if (unlinkat(parent, name, 0) == 0 || unlinkat(parent, name, AT_REMOVEDIR) == 0)
        return true;
    if (errno != ENOTEMPTY && errno != EEXIST) /* a mount point gives EBUSY */
        return errno == ENOENT;
    if (depth > DEPTH_LIMIT)
        return move_to_top(removal, parent, name);

    DIR *directory = open_directory(parent, name);
    if (!directory)
        return false;
    remove_contents(removal, directory, depth);
    closedir(directory);
    return unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

static void empty(const char *path)
{
    AS_OWNER_OF(path);
    DIR *top = open_directory(AT_FDCWD, path);
    if (!top)
        return;
    struct removal removal;
    do {
        removal = (struct removal){.top = dirfd(top)};
        rewinddir(top);
        remove_contents(&removal, top, 0);
    } while (removal.moved > 0);
    closedir(top);
}

bool scratch_remove(const char *path)
{
    if (remove(path) == 0 || errno == ENOENT)
        return true;
    if (errno != ENOTEMPTY && errno != EEXIST)
        return false;
    empty(path);
    return rmdir(path) == 0;
}

int64_t scratch_size_kib(const char *path)
{
    AS_OWNER_OF(path);
    FTS *tree =
        fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_XDEV | FTS_NOCHDIR, NULL);
    if (!tree)
        return 0;
    int64_t bytes = 0;
    for (const FTSENT *entry; (entry = fts_read(tree));)
        if (entry->fts_info == FTS_F || entry->fts_info == FTS_D)
            bytes += entry->fts_statp->st_blocks * S_BLKSIZE;
    fts_close(tree);
    return bytes / 1024;
}

static bool write_file(const char *directory, const Keeper__File *file, struct error *err)
{
    if (strchr(file->name, '/'))
        return error_set(err, "%s is not the name of a file in %s", file->name, directory);
    g_autofree char *path = g_build_filename(directory, file->name, NULL);
    unlink(path);
    FILE *stream = fopen(path, "wxe");
    bool written = stream && fputs(file->content, stream) >= 0;
    return (stream && fclose(stream) == 0 && written) || error_errno(err, "cannot write %s", path);
}

bool scratch_add_files(const char *path, Keeper__File *const *files, size_t count,
                       struct error *err)
{
    AS_OWNER_OF(path);
    for (size_t i = 0; i < count; i++)
        if (!write_file(path, files[i], err))
            return false;
    return true;
}

void scratch_remove_files(const char *path, Keeper__File *const *files, size_t count)
{
    AS_OWNER_OF(path);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *file = g_build_filename(path, files[i]->name, NULL);
        if (!strchr(files[i]->name, '/'))
            unlink(file);
    }
}

char *scratch_private_path(const char *scratch_dir)
{
    return g_strconcat(scratch_dir, ".private", NULL);
}

bool scratch_create(const char *path, const struct user *user, struct error *err)
{
    bool made = mkdir(path, S_IRWXU) == 0 ||
                (errno == EEXIST && scratch_remove(path) && mkdir(path, S_IRWXU) == 0);
    return (made && (!user || lchown(path, user->uid, user->gid) == 0)) ||
           error_errno(err, "cannot make the scratch directory %s", path);
}

/* Above EXECUTE, a sticky directory keeps others from renaming what is root's. */
static bool check_ancestry(const char *execute_dir, struct error *err)
{
    g_autofree char *path = g_strdup(execute_dir);
    for (mode_t excuse = 0; *path; *strrchr(path, '/') = '\0', excuse = S_ISVTX) {
        struct stat status;
        if (lstat(path, &status) != 0)
            return error_errno(err, "EXECUTE: cannot use %s", path);
        bool is_open = S_ISDIR(status.st_mode) && (status.st_mode & (S_IWGRP | S_IWOTH));
        if (status.st_uid != 0 || (is_open && !(status.st_mode & excuse)))
            return error_set(
                err,
                "EXECUTE: in a system pool %s must belong to root, and be writable by nobody else",
                path);
    }
    return true;
}

bool scratch_check_place(const char *execute_dir, struct error *err)
{
    g_autofree char *written = g_canonicalize_filename(execute_dir, NULL);
    g_autofree char *real = realpath(written, NULL);
    return check_ancestry(written, err) && (!real || check_ancestry(real, err));
}
