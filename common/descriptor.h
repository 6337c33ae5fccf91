/* descriptor.h: opening files without being led astray. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline void descriptor_close(const int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    errno = saved;
}

#define AUTO_FD __attribute__((cleanup(descriptor_close))) int

/* Opening a pipe or a terminal so has no effect. */
#define READ_FLAGS (O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)

/* For reading. Fails with EXDEV if `..`, an absolute path or a link leads out of `root`. */
static inline int open_beneath(int root, const char *path)
{
    struct open_how how = {.flags = READ_FLAGS, .resolve = RESOLVE_BENEATH};
    long fd = -1;
    do /* A rename anywhere on the machine can make the kernel unsure of a "..". */
        fd = syscall(SYS_openat2, root, *path ? path : ".", &how, sizeof how);
    while (fd < 0 && errno == EAGAIN);
    return (int)fd;
}
