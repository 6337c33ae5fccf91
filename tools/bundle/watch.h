/* watch.h: which files lie below a folder, kept up to date without listing it over and over.
 *
 * inotify does not hear of what other hosts do to a shared file system. So a look asks for each
 * directory's time of change, and lists only those where it has moved. Names that begin with a dot
 * are left out, and links to directories are not followed. */
#pragma once

#include "common/error.h"

/* Equal for a file that has not changed. All zero for one that is not there. */
struct stamp {
    uint64_t inode;
    uint64_t size;
    int64_t change_ns; /* Unix time */
};

/* From the server, not from the cache of a network file system. It follows links. */
struct stamp stamp_of(const char *path);
bool stamp_equal(struct stamp a, struct stamp b);

/* Whether the file has long been left alone, even if its server's clock is somewhat off. */
bool stamp_is_old(struct stamp stamp);

struct watcher {
    void (*appeared)(void *arg, const char *path);
    void (*vanished)(void *arg, const char *path);
    void *arg;
};

struct watch;

struct watch *watch_create(const char *folder, struct watcher watcher);
void watch_destroy(struct watch *watch);

/* Tells the watcher what has changed. Returns how many directories it listed. */
int watch_look(struct watch *watch, bool lists_all, int64_t now_ms);

/* Around our own removal of a file, so that it is no reason for a listing. Of a file that it has
 * forgotten the watch says nothing, unless a later listing finds it. */
bool watch_is_current(const struct watch *watch, const char *path);
void watch_forget(struct watch *watch, const char *path, bool was_current, int64_t now_ms);
