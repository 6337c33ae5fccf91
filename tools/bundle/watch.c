#include "tools/bundle/watch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "common/instant.h"

/* A second change within one tick of the server's clock leaves the stamp as it was. So a directory
 * that has just changed is listed once more, and so, at leisure, is one that we change ourselves.
 */
enum {
    TICK_MS = 2000,
    CLOCK_SKEW_MS = 60000,
    OWN_CHANGE_TRUST_MS = 30000,
    NS_PER_MS = 1000000,
};

struct directory {
    char *path;
    struct stamp stamp;
    int64_t doubt_ms; /* when to list it whatever the stamp says, or NEVER */
    GHashTable *files;
    GHashTable *subdirectories; /* both are sets of names */
};

struct watch {
    char *folder;
    struct watcher watcher;
    GHashTable *directories; /* by path */
};

struct stamp stamp_of(const char *path)
{
    struct statx status;
    unsigned wanted = STATX_INO | STATX_SIZE | STATX_CTIME;
    if (statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, wanted, &status) != 0)
        return (struct stamp){0};
    struct statx_timestamp changed = status.stx_ctime;
    return (struct stamp){status.stx_ino, status.stx_size,
                          changed.tv_sec * MS_PER_S * NS_PER_MS + changed.tv_nsec};
}

bool stamp_equal(struct stamp a, struct stamp b)
{
    return a.inode == b.inode && a.size == b.size && a.change_ns == b.change_ns;
}

bool stamp_is_old(struct stamp stamp)
{
    return g_get_real_time() / G_TIME_SPAN_MILLISECOND - stamp.change_ns / NS_PER_MS >
           CLOCK_SKEW_MS;
}

static GHashTable *name_set_create(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void directory_destroy(void *item)
{
    struct directory *directory = item;
    g_free(directory->path);
    g_hash_table_unref(directory->files);
    g_hash_table_unref(directory->subdirectories);
    g_free(directory);
}

static void add_directory(struct watch *watch, const char *path)
{
    struct directory *directory = g_new(struct directory, 1);
    *directory = (struct directory){
        .path = g_strdup(path), .files = name_set_create(), .subdirectories = name_set_create()};
    g_hash_table_insert(watch->directories, directory->path, directory);
}

struct watch *watch_create(const char *folder, struct watcher watcher)
{
    struct watch *watch = g_new(struct watch, 1);
    *watch = (struct watch){
        .folder = g_strdup(folder),
        .watcher = watcher,
        .directories = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, directory_destroy),
    };
    add_directory(watch, folder);
    return watch;
}

void watch_destroy(struct watch *watch)
{
    g_hash_table_unref(watch->directories);
    g_free(watch->folder);
    g_free(watch);
}

typedef void path_action(struct watch *watch, const char *path);

/* `except` may be NULL. */
static void for_each_name(struct watch *watch, const struct directory *directory, GHashTable *names,
                          GHashTable *except, path_action *act)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, names);
    for (void *name; g_hash_table_iter_next(&each, &name, NULL);) {
        if (except && g_hash_table_contains(except, name))
            continue;
        g_autofree char *path = g_strconcat(directory->path, "/", name, NULL);
        act(watch, path);
    }
}

static void add_file(struct watch *watch, const char *path)
{
    watch->watcher.appeared(watch->watcher.arg, path);
}

static void drop_file(struct watch *watch, const char *path)
{
    watch->watcher.vanished(watch->watcher.arg, path);
}

static void drop_directory(struct watch *watch, const char *path)
{
    const struct directory *directory = g_hash_table_lookup(watch->directories, path);
    for_each_name(watch, directory, directory->files, NULL, drop_file);
    for_each_name(watch, directory, directory->subdirectories, NULL, drop_directory);
    g_hash_table_remove(watch->directories, path);
}

/* A link counts as a file unless it leads to something else. One that leads nowhere is then
 * reported as a task that cannot be read. */
static int type_of(DIR *stream, const struct dirent *entry)
{
    struct stat status;
    int type = entry->d_type;
    if (type == DT_UNKNOWN &&
        fstatat(dirfd(stream), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
        type = IFTODT(status.st_mode);
    if (type != DT_LNK)
        return type;
    return fstatat(dirfd(stream), entry->d_name, &status, 0) != 0 || S_ISREG(status.st_mode)
               ? DT_REG
               : DT_LNK;
}

static bool read_names(const char *path, GHashTable *files, GHashTable *subdirectories)
{
    DIR *stream = opendir(path);
    if (!stream)
        return false;
    for (const struct dirent *entry; (entry = readdir(stream));) {
        int type = entry->d_name[0] == '.' ? DT_UNKNOWN : type_of(stream, entry);
        if (type == DT_REG || type == DT_DIR)
            g_hash_table_add(type == DT_REG ? files : subdirectories, g_strdup(entry->d_name));
    }
    closedir(stream);
    return true;
}

static void list(struct watch *watch, struct directory *directory, bool warns)
{
    g_autoptr(GHashTable) old_files = directory->files;
    g_autoptr(GHashTable) old_subdirectories = directory->subdirectories;
    GHashTable *files = directory->files = name_set_create();
    GHashTable *subdirectories = directory->subdirectories = name_set_create();
    if (!read_names(directory->path, files, subdirectories) && warns && errno != ENOENT)
        remark(NULL, (struct origin){directory->path, 0}, "%s", g_strerror(errno));
    for_each_name(watch, directory, old_files, files, drop_file);
    for_each_name(watch, directory, old_subdirectories, subdirectories, drop_directory);
    for_each_name(watch, directory, files, old_files, add_file);
    for_each_name(watch, directory, subdirectories, old_subdirectories, add_directory);
}

static bool look_at(struct watch *watch, struct directory *directory, bool lists_all,
                    int64_t now_ms)
{
    struct stamp stamp = stamp_of(directory->path);
    bool has_changed = !stamp_equal(stamp, directory->stamp);
    if (!has_changed && !lists_all && now_ms < directory->doubt_ms)
        return false;
    if (has_changed)
        directory->doubt_ms = stamp_is_old(stamp) ? NEVER : now_ms + TICK_MS;
    else if (now_ms >= directory->doubt_ms)
        directory->doubt_ms = NEVER;
    directory->stamp = stamp;
    list(watch, directory, has_changed);
    return true;
}

int watch_look(struct watch *watch, bool lists_all, int64_t now_ms)
{
    int listings = 0;
    g_autoptr(GPtrArray) due = g_ptr_array_new();
    g_ptr_array_add(due, g_hash_table_lookup(watch->directories, watch->folder));
    for (guint i = 0; i < due->len; i++) {
        struct directory *directory = due->pdata[i];
        listings += look_at(watch, directory, lists_all, now_ms);
        GHashTableIter each;
        g_hash_table_iter_init(&each, directory->subdirectories);
        for (void *name; g_hash_table_iter_next(&each, &name, NULL);) {
            g_autofree char *path = g_strconcat(directory->path, "/", name, NULL);
            g_ptr_array_add(due, g_hash_table_lookup(watch->directories, path));
        }
    }
    return listings;
}

static struct directory *directory_of(const struct watch *watch, const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);
    return g_hash_table_lookup(watch->directories, parent);
}

bool watch_is_current(const struct watch *watch, const char *path)
{
    const struct directory *directory = directory_of(watch, path);
    return stamp_equal(stamp_of(directory->path), directory->stamp);
}

void watch_forget(struct watch *watch, const char *path, bool was_current, int64_t now_ms)
{
    struct directory *directory = directory_of(watch, path);
    g_hash_table_remove(directory->files, strrchr(path, '/') + 1);
    if (was_current)
        directory->stamp = stamp_of(directory->path);
    directory->doubt_ms = MIN(directory->doubt_ms, now_ms + OWN_CHANGE_TRUST_MS);
}
