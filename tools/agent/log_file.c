#include "tools/agent/log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LOCK_ATTEMPTS = 20,
    LOCK_RETRY_US = 5000,
    SEARCH_LIMIT_BYTES = 64 << 20, /* of what others appended while we were dead */
};

struct log_append *log_append_plan(const char *path)
{
    struct stat status;
    struct log_append *append = g_new(struct log_append, 1);
    *append = (struct log_append){
        .path = g_strdup(path),
        .earliest_offset = stat(path, &status) == 0 ? status.st_size : 0,
        .text = g_string_new(NULL),
    };
    return append;
}

void log_append_destroy(struct log_append *append)
{
    g_free(append->path);
    g_string_free(append->text, true);
    g_free(append);
}

/* Whoever sits on the lock must not hold up other logs, so in the end we rely on O_APPEND. */
static void lock_if_possible(int fd)
{
    struct flock whole_file = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
        if (fcntl(fd, F_SETLK, &whole_file) == 0 || (errno != EAGAIN && errno != EACCES))
            return;
        g_usleep(LOCK_RETRY_US);
    }
}

/* An interrupted attempt left all of the text somewhere past the planned offset, or its start
 * at the very end of the file, or nothing. */
static size_t bytes_already_written(int fd, const struct log_append *append, off_t size)
{
    const GString *text = append->text;
    size_t length = CLAMP(size - append->earliest_offset, 0, SEARCH_LIMIT_BYTES);
    g_autofree char *tail = g_malloc(length + 1);
    if (pread(fd, tail, length, append->earliest_offset) != (ssize_t)length)
        return 0;
    if (memmem(tail, length, text->str, text->len))
        return text->len;
    size_t overlap = MIN(length, text->len);
    while (overlap > 0 && memcmp(tail + length - overlap, text->str, overlap) != 0)
        overlap--;
    return overlap;
}

/* A short write means that the disk is full, which the next one confirms. */
static bool write_whole(int fd, const char *bytes, size_t length, off_t size, struct error *err)
{
    for (size_t done = 0; done < length;) {
        ssize_t written = write(fd, bytes + done, length - done);
        if (written < 0) {
            error_errno(err, "cannot write");
            if (done > 0 && ftruncate(fd, size) != 0)
                error_errno(err, "cannot write, nor take back half an event");
            return false;
        }
        done += written;
    }
    return true;
}

static bool append_to(int fd, const struct log_append *append, bool perhaps_begun,
                      struct error *err)
{
    struct stat status;
    lock_if_possible(fd);
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return error_set(err, "not a regular file");
    size_t done = perhaps_begun ? bytes_already_written(fd, append, status.st_size) : 0;
    return write_whole(fd, append->text->str + done, append->text->len - done, status.st_size, err);
}

bool log_append_perform(const struct log_append *append, bool perhaps_begun, struct error *err)
{
    if (g_str_equal(append->path, "/dev/null"))
        return true;
    int flags = O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    int fd = open(append->path, flags | (perhaps_begun ? O_RDWR : O_WRONLY), 0666);
    if (fd < 0)
        return error_errno(err, "cannot open");
    bool written = append_to(fd, append, perhaps_begun, err);
    if (close(fd) != 0 && written)
        return error_errno(err, "cannot write");
    return written;
}
