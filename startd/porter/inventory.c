#include "startd/porter/inventory.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>

#include "common/config/text.h"

/* The record is a series of these, each ending in a NUL. NULL if it is not a regular file. */
static char *signature(const char *name)
{
    struct stat status;
    if (stat(name, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    return g_strdup_printf("%ju %jd %jd.%09ld %s", (uintmax_t)status.st_ino,
                           (intmax_t)status.st_size, (intmax_t)status.st_mtim.tv_sec,
                           status.st_mtim.tv_nsec, name);
}

static GDir *open_top(struct fault *fault)
{
    GDir *top = g_dir_open(".", 0, NULL);
    if (!top)
        fault_set(fault, errno, "cannot list the sandbox");
    return top;
}

/* Or a file that the job rewrites at once could keep its time. */
static void await_next_tick(void)
{
    struct timespec before;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &before);
    do {
        g_usleep(G_TIME_SPAN_MILLISECOND);
        clock_gettime(CLOCK_REALTIME_COARSE, &now);
    } while (now.tv_nsec == before.tv_nsec && now.tv_sec == before.tv_sec);
}

bool inventory_take(const char *record, struct fault *fault)
{
    g_autoptr(GDir) top = open_top(fault);
    if (!top)
        return false;
    g_autoptr(GString) all = g_string_new(NULL);
    for (const char *name; (name = g_dir_read_name(top));) {
        g_autofree char *mark = signature(name);
        if (mark)
            g_string_append_len(all, mark, (gssize)strlen(mark) + 1);
    }
    await_next_tick();
    g_autoptr(GError) failure = NULL;
    return g_file_set_contents_full(record, all->str, (gssize)all->len, G_FILE_SET_CONTENTS_NONE,
                                    0600, &failure) ||
           fault_say(fault, EIO, "%s", failure->message);
}

GPtrArray *inventory_changes(const char *record, struct fault *fault)
{
    g_autofree char *all = NULL;
    size_t length = 0;
    g_autoptr(GError) failure = NULL;
    if (!g_file_get_contents(record, &all, &length, &failure)) {
        fault_say(fault, EIO, "%s", failure->message);
        return NULL;
    }
    g_autoptr(GHashTable) before = g_hash_table_new(g_str_hash, g_str_equal);
    for (char *mark = all; mark < all + length; mark += strlen(mark) + 1)
        g_hash_table_add(before, mark);

    g_autoptr(GDir) top = open_top(fault);
    if (!top)
        return NULL;
    GPtrArray *changes = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(top));) {
        g_autofree char *mark = signature(name);
        if (mark && !g_hash_table_contains(before, mark))
            g_ptr_array_add(changes, g_strdup(name));
    }
    g_ptr_array_sort(changes, text_compare_elements);
    return changes;
}
