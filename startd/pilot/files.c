#include "startd/pilot/files.h"

#include <fts.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/descriptor.h"

enum {
    BUFFER_BYTES = 1 << 20,
    COMPLAINT_BYTES = 500,
    BLOCKS_PER_KIB = 2,
};

static bool make_parent(const char *path, struct error *err)
{
    g_autofree char *parent = g_path_get_dirname(path);
    return g_mkdir_with_parents(parent, 0777) == 0 || error_errno(err, "cannot make %s", parent);
}

static bool write_all(int to, const char *bytes, ssize_t length)
{
    for (ssize_t written; length > 0; bytes += written, length -= written)
        if ((written = write(to, bytes, (size_t)length)) < 0)
            return false;
    return true;
}

static bool append(const char *path, int to, const char *to_path, struct error *err)
{
    AUTO_FD from = open(path, READ_FLAGS);
    g_autofree char *buffer = g_malloc(BUFFER_BYTES);
    ssize_t got = -1;
    while (from >= 0 && (got = read(from, buffer, BUFFER_BYTES)) > 0)
        if (!write_all(to, buffer, got))
            return error_errno(err, "cannot write %s", to_path);
    return got == 0 || error_errno(err, "cannot read %s", path);
}

bool files_concatenate(char *const *paths, const char *to, struct error *err)
{
    if (!make_parent(to, err))
        return false;
    AUTO_FD out = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (out < 0)
        return error_errno(err, "cannot write %s", to);
    for (; *paths; paths++)
        if (!append(*paths, out, to, err))
            return false;
    return fdatasync(out) == 0 || errno == EINVAL || error_errno(err, "cannot write %s", to);
}

bool files_copy(const char *from, const char *to, struct error *err)
{
    return files_concatenate((char *[]){(char *)from, NULL}, to, err);
}

static bool move_by_copy(const char *from, const char *to, struct error *err)
{
    g_autofree char *parent = g_path_get_dirname(to);
    g_autofree char *name = g_path_get_basename(to);
    g_autofree char *aside = g_strdup_printf("%s/.%s.part", parent, name);
    bool is_moved = files_copy(from, aside, err) &&
                    (rename(aside, to) == 0 || error_errno(err, "cannot write %s", to));
    unlink(is_moved ? from : aside);
    return is_moved;
}

/* A link's target may be about to go with the scratch directory, so that is copied. */
bool files_move(const char *from, const char *to, int64_t *bytes, struct error *err)
{
    AUTO_FD file = open(from, READ_FLAGS);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        return error_errno(err, "cannot read the output %s", from);
    if (!S_ISREG(status.st_mode))
        return error_set(err, "the output %s is not a file", from);
    *bytes = status.st_size;
    if (!make_parent(to, err))
        return false;
    if (g_file_test(from, G_FILE_TEST_IS_SYMLINK) || rename(from, to) != 0)
        return move_by_copy(from, to, err);
    return fdatasync(file) == 0 || errno == EINVAL || error_errno(err, "cannot write %s", to);
}

bool files_is_pattern(const char *name)
{
    return strpbrk(name, "*?[") != NULL;
}

GPtrArray *files_matching(const char *pattern)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0)
        return files;
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (g_file_test(found.gl_pathv[i], G_FILE_TEST_IS_REGULAR))
            g_ptr_array_add(files, g_strdup(found.gl_pathv[i]));
    globfree(&found);
    return files;
}

int64_t files_size_kib(const char *directory)
{
    FTS *tree =
        fts_open((char *[]){(char *)directory, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    if (!tree)
        return 0;
    int64_t blocks = 0;
    for (const FTSENT *entry; (entry = fts_read(tree));)
        if (entry->fts_info == FTS_F && entry->fts_name[0] != '.')
            blocks += entry->fts_statp->st_blocks;
    fts_close(tree);
    return blocks / BLOCKS_PER_KIB;
}

char *files_last_complaint(void)
{
    AUTO_FD file = open("/proc/self/fd/2", READ_FLAGS);
    struct stat status;
    char tail[COMPLAINT_BYTES + 1] = {0};
    if (file < 0 || fstat(file, &status) != 0 || !S_ISREG(status.st_mode) ||
        pread(file, tail, COMPLAINT_BYTES, MAX(status.st_size - COMPLAINT_BYTES, 0)) <= 0)
        return NULL;
    const char *line = strrchr(g_strchomp(tail), '\n');
    return *tail ? g_strdup(line ? line + 1 : tail) : NULL;
}
