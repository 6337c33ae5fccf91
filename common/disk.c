#include "common/disk.h"

#include <fcntl.h>
#include <unistd.h>

bool disk_sync_directory(const char *path, struct error *err)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool synced = (fd >= 0 && fsync(fd) == 0) || error_errno(err, "cannot sync %s", path);
    if (fd >= 0)
        close(fd);
    return synced;
}
