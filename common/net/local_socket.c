#include "common/net/local_socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

struct address {
    struct sockaddr_un socket;
    int directory_fd; /* or -1 */
};

static void address_clear(struct address *address)
{
    if (address->directory_fd >= 0)
        close(address->directory_fd);
}

#define AUTO_ADDRESS __attribute__((cleanup(address_clear))) struct address

static bool address_fill(struct address *address, const char *path)
{
    address->socket.sun_family = AF_UNIX;
    errno = ENAMETOOLONG;
    size_t room = sizeof address->socket.sun_path;
    return g_strlcpy(address->socket.sun_path, path, room) < room;
}

/* An address holds 107 bytes, so a longer path goes through a descriptor of its directory. */
static bool address_init(struct address *address, const char *path)
{
    *address = (struct address){.directory_fd = -1};
    if (address_fill(address, path))
        return true;
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    address->directory_fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (address->directory_fd < 0)
        return false;
    g_autofree char *shortcut = g_strdup_printf("/proc/self/fd/%d/%s", address->directory_fd, name);
    return address_fill(address, shortcut);
}

static int give_up(int fd, const char *verb, const char *path, struct error *err)
{
    error_errno(err, "cannot %s %s", verb, path);
    if (fd >= 0)
        close(fd);
    return -1;
}

int local_socket_connect(const char *path, bool blocking, struct error *err)
{
    AUTO_ADDRESS address;
    if (!address_init(&address, path))
        return give_up(-1, "connect to", path, err);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | (blocking ? 0 : SOCK_NONBLOCK), 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address.socket, sizeof address.socket) < 0)
        return give_up(fd, "connect to", path, err);
    return fd;
}

int local_socket_listen(const char *path, struct error *err)
{
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISSOCK(status.st_mode))
        unlink(path);
    AUTO_ADDRESS address;
    if (!address_init(&address, path))
        return give_up(-1, "listen at", path, err);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address.socket, sizeof address.socket) < 0 ||
        chmod(path, 0600) < 0 || listen(fd, SOMAXCONN) < 0)
        return give_up(fd, "listen at", path, err);
    return fd;
}
