#include "common/daemon/pid_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct pid_file {
    char *path;
    int fd;
    pid_t holder; /* 0 until the lock is ours */
};

static char *path_of(const char *run_dir, const char *name)
{
    return g_strdup_printf("%s/%s.pid", run_dir, name);
}

static pid_t holder_of(int fd)
{
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? MAX(lock.l_pid, 0) : 0;
}

/* The last holder may remove the file between our opening and our locking it. */
static bool lock(struct pid_file *file)
{
    struct stat status = {0};
    while (status.st_nlink == 0) {
        if (file->fd >= 0)
            close(file->fd);
        file->fd = open(file->path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
        if (file->fd < 0 || fcntl(file->fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) < 0 ||
            fstat(file->fd, &status) < 0)
            return false;
    }
    file->holder = getpid();
    return true;
}

struct pid_file *pid_file_create(const char *run_dir, const char *name, struct error *err)
{
    struct pid_file *file = g_new(struct pid_file, 1);
    *file = (struct pid_file){.path = path_of(run_dir, name), .fd = -1};
    if (lock(file) && ftruncate(file->fd, 0) == 0 && dprintf(file->fd, "%d\n", file->holder) > 0)
        return file;
    if (errno == EAGAIN)
        error_at(err, (struct origin){.file = file->path}, "the %s is already running, as pid %d",
                 name, holder_of(file->fd));
    else
        error_errno(err, "cannot write %s", file->path);
    pid_file_destroy(file);
    return NULL;
}

void pid_file_destroy(struct pid_file *file)
{
    if (!file)
        return;
    if (file->holder == getpid())
        unlink(file->path);
    if (file->fd >= 0)
        close(file->fd);
    g_free(file->path);
    g_free(file);
}

pid_t pid_file_holder(const char *run_dir, const char *name)
{
    g_autofree char *path = path_of(run_dir, name);
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return 0;
    pid_t holder = holder_of(fd);
    close(fd);
    return holder;
}
