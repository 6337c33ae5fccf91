#include "startd/shell/walk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct walk {
    char path[PATH_MAX + NAME_MAX + 1]; /* room for the one name too many */
    size_t length;
    FILE *out;
};

static void visit_directory(struct walk *walk, int parent, const char *name, int flags);

static void record(const struct walk *walk, int64_t size_bytes, int error_number)
{
    struct walk_record head = {size_bytes, error_number, (uint32_t)walk->length + 1};
    fwrite(&head, sizeof head, 1, walk->out);
    fwrite(walk->path, head.path_bytes, 1, walk->out);
}

/* What has gone since it was listed is simply not there. */
static void record_failure(const struct walk *walk, int error_number)
{
    if (error_number != ENOENT || walk->length == 0)
        record(walk, 0, error_number);
}

static void visit_entry(struct walk *walk, int parent, const char *name)
{
    size_t length = walk->length;
    size_t room = sizeof walk->path - length;
    snprintf(walk->path + length, room, "%s%s", length ? "/" : "", name);
    walk->length += strlen(walk->path + length);
    struct stat status;
    if (walk->length >= PATH_MAX)
        record_failure(walk, ENAMETOOLONG);
    else if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        record_failure(walk, errno);
    else if (S_ISREG(status.st_mode))
        record(walk, status.st_size, 0);
    else if (S_ISDIR(status.st_mode))
        visit_directory(walk, parent, name, O_NOFOLLOW);
    walk->length = length;
    walk->path[length] = '\0';
}

static bool is_passed_over(const char *name)
{
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || strcmp(name, "lost+found") == 0;
}

/* NULL at the end, with errno 0 unless that came too soon. */
static const char *next_name(DIR *directory)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(directory);
        if (!entry || !is_passed_over(entry->d_name))
            return entry ? entry->d_name : NULL;
    }
}

/* fts would take a failure of readdir() for the end, and so a bad disk for deleted files. */
static void visit_directory(struct walk *walk, int parent, const char *name, int flags)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | flags);
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    if (!directory) {
        record_failure(walk, errno);
        if (fd >= 0)
            close(fd);
        return;
    }
    for (const char *entry; !ferror(walk->out) && (entry = next_name(directory));)
        visit_entry(walk, fd, entry);
    if (errno != 0)
        record_failure(walk, errno);
    closedir(directory);
}

bool walk_directory(const char *top, FILE *out)
{
    visit_directory(&(struct walk){.out = out}, AT_FDCWD, top, 0);
    return fflush(out) == 0 && !ferror(out);
}
