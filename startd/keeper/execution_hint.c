#include "startd/keeper/execution_hint.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool first_line_ends_in_crlf(const char *path)
{
    char start[PATH_MAX];
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, start, sizeof start);
    const char *end = length > 0 ? memchr(start, '\n', length) : NULL;
    return end && end > start && end[-1] == '\r';
}

const char *execution_hint(const char *path, int error_number)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return "";
    if (!S_ISREG(status.st_mode))
        return " (it is not a regular file)";
    if (error_number == EACCES && !(status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
        return " (it is not marked executable: use chmod +x)";
    if (error_number == ENOEXEC)
        return " (a script must begin with a #! line, and a program be built for this machine)";
    if (error_number == ENOENT && first_line_ends_in_crlf(path))
        return " (its #! line ends in a carriage return: save it with Unix line ends)";
    return error_number == ENOENT ? " (the interpreter that it names is missing)" : "";
}
