#include "common/transfer/staging.h"

#include <stdio.h>
#include <sys/stat.h>

#include "common/descriptor.h"

enum {
    NAMES_LIMIT_BYTES = 64 << 20,
    NAME_OVERHEAD_BYTES = 64,
    UNSYNCED_BYTES = 32 << 20,
    UNSYNCED_FILES = 64, /* synced together, they share the file system's commits */
};

/* A directory in which files wait. */
struct shelf {
    struct place place;
    char *path;         /* for people */
    GHashTable *leaves; /* the names of the finished files */
};

/* A finished file that is on its way to the disk. */
struct unsynced {
    int fd;
    char *path; /* for people */
};

struct staging {
    char *tag;
    bool durable;
    GHashTable *shelves; /* by path */
    size_t names_bytes;
    GArray *unsynced;

    /* The file in hand. With no shelf, its contents are dropped. */
    struct shelf *shelf;
    char *leaf;
    int directory;
    int fd;
    size_t unsynced_bytes;
};

static char *aside_name(const struct staging *staging, const char *leaf)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, leaf, -1);
    return g_strdup_printf(CARGO_ASIDE_PREFIX "%s-%.32s", staging->tag, digest);
}

static bool unwritable(const char *directory, const char *leaf, int number, struct fault *fault)
{
    g_autofree char *path = g_build_filename(directory, leaf, NULL);
    if (number == ELOOP)
        return fault_say(fault, number, "cannot write %.800s through a symbolic link", path);
    return fault_set(fault, number, "cannot write %.800s", path);
}

/* Some file systems cannot sync a directory, and nobody can sync one that they may not read. */
static bool sync_directory(const struct staging *staging, int directory)
{
    if (!staging->durable)
        return true;
    AUTO_FD fd = openat(directory, ".", READ_FLAGS);
    return fd < 0 || fsync(fd) == 0 || errno == EINVAL;
}

/* Makes the directory if it is missing. */
static int enter(const struct staging *staging, int parent, const char *name, int flags)
{
    flags |= O_PATH | O_DIRECTORY | O_CLOEXEC;
    int fd = openat(parent, name, flags);
    struct stat status;
    if (fd < 0 && errno == ENOENT && (mkdirat(parent, name, ACCESSPERMS) == 0 || errno == EEXIST))
        return sync_directory(staging, parent) ? openat(parent, name, flags) : -1;
    if (fd < 0 && errno == ENOTDIR && fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0)
        errno = S_ISLNK(status.st_mode) ? ELOOP : ENOTDIR;
    return fd;
}

/* Takes `from`. */
static int descend(const struct staging *staging, int from, const char *path, int flags)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    for (char **part = parts; from >= 0 && *part; part++) {
        if (!**part)
            continue;
        AUTO_FD parent = from;
        from = enter(staging, parent, *part, flags);
    }
    return from;
}

static int open_place(const struct staging *staging, const struct place *place)
{
    int anchor = open(place->anchor, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return descend(staging, anchor, place->rest, O_NOFOLLOW);
}

bool staging_make_directory(struct staging *staging, const struct place *place, struct fault *fault)
{
    int anchor = descend(staging, open("/", O_PATH | O_CLOEXEC), place->anchor, 0);
    AUTO_FD fd = descend(staging, anchor, place->rest, O_NOFOLLOW);
    return fd >= 0 || unwritable(place->anchor, place->rest, errno, fault);
}

static void shelf_destroy(void *doomed)
{
    struct shelf *shelf = doomed;
    place_clear(&shelf->place);
    g_free(shelf->path);
    g_hash_table_unref(shelf->leaves);
    g_free(shelf);
}

/* Takes `place`. */
static struct shelf *shelf_at(struct staging *staging, struct place place)
{
    g_autofree char *path = g_build_filename(place.anchor, place.rest, NULL);
    struct shelf *shelf = g_hash_table_lookup(staging->shelves, path);
    if (shelf) {
        place_clear(&place);
        return shelf;
    }
    staging->names_bytes += 2 * strlen(path) + sizeof *shelf + NAME_OVERHEAD_BYTES;
    shelf = g_new(struct shelf, 1);
    *shelf = (struct shelf){place, g_steal_pointer(&path),
                            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    g_hash_table_insert(staging->shelves, shelf->path, shelf);
    return shelf;
}

static void take_in_hand(struct staging *staging, const struct place *place)
{
    if (*place->rest) {
        const char *slash = strrchr(place->rest, '/');
        staging->leaf = g_path_get_basename(place->rest);
        staging->shelf = shelf_at(
            staging, (struct place){g_strdup(place->anchor),
                                    g_strndup(place->rest, slash ? slash - place->rest : 0)});
        return;
    }
    g_autofree char *real = realpath(place->anchor, NULL);
    const char *path = real ? real : place->anchor;
    if (g_str_equal(path, "/dev/null"))
        return;
    staging->leaf = g_path_get_basename(path);
    staging->shelf = shelf_at(staging, (struct place){g_path_get_dirname(path), g_strdup("")});
}

/* What is in hand and not finished is removed. */
static void let_go(struct staging *staging)
{
    if (staging->leaf && staging->directory >= 0) {
        g_autofree char *aside = aside_name(staging, staging->leaf);
        unlinkat(staging->directory, aside, 0);
        g_hash_table_remove(staging->shelf->leaves, staging->leaf);
    }
    descriptor_close(&staging->fd);
    descriptor_close(&staging->directory);
    g_clear_pointer(&staging->leaf, g_free);
    staging->shelf = NULL;
    staging->fd = staging->directory = -1;
}

static bool fail_in_hand(const struct staging *staging, struct fault *fault)
{
    return unwritable(staging->shelf->path, staging->leaf, errno, fault);
}

/* A rename would replace even a file that is protected. A link is replaced, and not followed. */
static bool may_replace(int directory, const char *leaf)
{
    struct stat status;
    if (fstatat(directory, leaf, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT;
    if (S_ISREG(status.st_mode))
        return faccessat(directory, leaf, W_OK, 0) == 0;
    errno = S_ISDIR(status.st_mode) ? EISDIR : EEXIST;
    return S_ISLNK(status.st_mode);
}

bool staging_begin(struct staging *staging, const struct place *place, mode_t mode,
                   struct fault *fault)
{
    let_go(staging);
    take_in_hand(staging, place);
    if (!staging->shelf)
        return true;
    staging->names_bytes += strlen(staging->leaf) + NAME_OVERHEAD_BYTES;
    if (staging->names_bytes > NAMES_LIMIT_BYTES)
        return fault_say(fault, E2BIG, "there are too many files to transfer, by %.800s/%s",
                         staging->shelf->path, staging->leaf);
    staging->directory = open_place(staging, &staging->shelf->place);
    if (staging->directory < 0 || !may_replace(staging->directory, staging->leaf))
        return fail_in_hand(staging, fault);
    g_autofree char *aside = aside_name(staging, staging->leaf);
    unlinkat(staging->directory, aside, 0);
    staging->fd = openat(staging->directory, aside, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                         (mode & ACCESSPERMS) | S_IRUSR | S_IWUSR);
    return staging->fd >= 0 || fail_in_hand(staging, fault);
}

/* Left to the end, a large file's sync would keep the line silent until it counted as broken. A
 * wait here would take an error that fsync() has to report, so that is passed on. */
static bool keep_disk_abreast(struct staging *staging, size_t length)
{
    if (!staging->durable || (staging->unsynced_bytes += length) < UNSYNCED_BYTES)
        return true;
    staging->unsynced_bytes = 0;
    return sync_file_range(staging->fd, 0, 0,
                           SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE) == 0 ||
           errno == ENOSYS;
}

bool staging_write(struct staging *staging, const uint8_t *bytes, size_t length,
                   struct fault *fault)
{
    if (!staging->shelf)
        return true;
    for (size_t done = 0; done < length;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(staging->fd, bytes + done, length - done));
        if (written < 0)
            return fail_in_hand(staging, fault);
        done += written;
    }
    return keep_disk_abreast(staging, length) || fail_in_hand(staging, fault);
}

static void unsynced_clear(void *doomed)
{
    struct unsynced *file = doomed;
    close(file->fd);
    g_free(file->path);
}

bool staging_sync(struct staging *staging, struct fault *fault)
{
    for (size_t i = 0; i < staging->unsynced->len; i++) {
        struct unsynced file = g_array_index(staging->unsynced, struct unsynced, i);
        if (fsync(file.fd) != 0)
            return unwritable(file.path, "", errno, fault);
    }
    g_array_set_size(staging->unsynced, 0);
    return true;
}

static void begin_sync(struct staging *staging)
{
    struct unsynced file = {g_steal_fd(&staging->fd),
                            g_build_filename(staging->shelf->path, staging->leaf, NULL)};
    sync_file_range(file.fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    g_array_append_val(staging->unsynced, file);
}

bool staging_finish(struct staging *staging, struct fault *fault)
{
    if (!staging->shelf)
        return true;
    if (staging->durable)
        begin_sync(staging);
    else if (close(g_steal_fd(&staging->fd)) != 0)
        return fail_in_hand(staging, fault);
    g_hash_table_add(staging->shelf->leaves, g_steal_pointer(&staging->leaf));
    let_go(staging);
    return staging->unsynced->len < UNSYNCED_FILES || staging_sync(staging, fault);
}

static bool commit_shelf(const struct staging *staging, struct shelf *shelf, struct fault *fault)
{
    if (g_hash_table_size(shelf->leaves) == 0)
        return true;
    AUTO_FD directory = open_place(staging, &shelf->place);
    GHashTableIter at;
    g_hash_table_iter_init(&at, shelf->leaves);
    for (void *leaf; g_hash_table_iter_next(&at, &leaf, NULL); g_hash_table_iter_remove(&at)) {
        g_autofree char *aside = aside_name(staging, leaf);
        if (directory < 0 || renameat(directory, aside, directory, leaf) != 0)
            return unwritable(shelf->path, leaf, errno, fault);
    }
    return sync_directory(staging, directory) || unwritable(shelf->path, "", errno, fault);
}

bool staging_commit(struct staging *staging, struct fault *fault)
{
    let_go(staging);
    GHashTableIter at;
    g_hash_table_iter_init(&at, staging->shelves);
    for (void *shelf; g_hash_table_iter_next(&at, NULL, &shelf);)
        if (!commit_shelf(staging, shelf, fault))
            return false;
    return true;
}

struct staging *staging_create(const char *tag, bool durable)
{
    struct staging *staging = g_new(struct staging, 1);
    *staging = (struct staging){
        .tag = g_strdup(tag),
        .durable = durable,
        .shelves = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, shelf_destroy),
        .unsynced = g_array_new(false, false, sizeof(struct unsynced)),
        .directory = -1,
        .fd = -1,
    };
    g_array_set_clear_func(staging->unsynced, unsynced_clear);
    return staging;
}

static void sweep_shelf(UNUSED void *path, void *swept, void *staging)
{
    const struct shelf *shelf = swept;
    AUTO_FD directory = g_hash_table_size(shelf->leaves) ? open_place(staging, &shelf->place) : -1;
    GHashTableIter at;
    g_hash_table_iter_init(&at, shelf->leaves);
    for (void *leaf; directory >= 0 && g_hash_table_iter_next(&at, &leaf, NULL);) {
        g_autofree char *aside = aside_name(staging, leaf);
        unlinkat(directory, aside, 0);
    }
}

void staging_destroy(struct staging *staging)
{
    if (!staging)
        return;
    let_go(staging);
    g_array_unref(staging->unsynced);
    g_hash_table_foreach(staging->shelves, sweep_shelf, staging);
    g_hash_table_unref(staging->shelves);
    g_free(staging->tag);
    g_free(staging);
}
