/* shelf.h: what is known of the files under one of STARTD_DATA_DIRS, from walk after walk.
 *
 * A walk marks the files that it finds, and a sweep then drops the others, a few at a time. One
 * that the walk could not have found, since its directory was unreadable, stays for the patience.
 */
#pragma once

#include "common/config/settings.h"
#include "common/message.h"

/* Hears the names of the files that come, go or change their size. */
struct shelf_listener {
    void (*changed)(void *arg, const char *name);
    void *arg;
};

/* It only rises. */
enum shelf_knowledge {
    SHELF_UNWALKED,
    SHELF_PARTIAL, /* every walk so far has met a directory that may yet come back */
    SHELF_WHOLE,
};

struct shelf;

/* `settings` must outlive the result. */
struct shelf *shelf_create(const struct startd_settings *settings, guint directory,
                           struct shelf_listener listener, struct notes notes);
void shelf_destroy(struct shelf *shelf);

/* When shelf_work() is next due. Any step may change it. */
int64_t shelf_next_work_ms(const struct shelf *shelf);

/* True if a walk is to begin, which shelf_walked() must end. */
bool shelf_work(struct shelf *shelf, int64_t now_ms);

/* News of the walk. Paths are below the directory, whose own is empty. */
void shelf_found(struct shelf *shelf, const char *path, int64_t bytes, int64_t now_ms);
void shelf_unreadable(struct shelf *shelf, const char *path, const char *cause, int64_t now_ms);
void shelf_walked(struct shelf *shelf, int64_t now_ms);

enum shelf_knowledge shelf_knowledge(const struct shelf *shelf);

/* Fills in the path and size, if a file of that name is here. */
bool shelf_describe(const struct shelf *shelf, struct harvested_file *file);

/* The first that comes after `name`, or NULL. It lasts until the next shelf_work(). */
const char *shelf_name_after(const struct shelf *shelf, const char *name);
