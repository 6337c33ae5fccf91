/* scratch.h: an empty working directory for a test. GLib's own, ISOLATE_DIRS, leaks by design. */
#pragma once

#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

static inline int scratch_remove_one(const char *path, G_GNUC_UNUSED const struct stat *status,
                                     G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *place)
{
    return remove(path);
}

static inline void scratch_leave(void *directory)
{
    g_assert_no_errno(chdir("/"));
    g_assert_no_errno(nftw(directory, scratch_remove_one, 16, FTW_DEPTH | FTW_PHYS));
    g_free(directory);
}

/* The directory goes, with all that is in it, when the test ends. */
static inline void scratch_enter(void)
{
    char *directory = g_dir_make_tmp("croft-test-XXXXXX", NULL);
    g_assert_nonnull(directory);
    g_assert_no_errno(chdir(directory));
    g_test_queue_destroy(scratch_leave, directory);
}
