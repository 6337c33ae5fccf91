#include "tools/agent/log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/disk.h"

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

static bool fail(struct log_append *append, const char *attempt, struct error *err)
{
    append->lacked_room = disk_lacks_room(errno);
    return error_errno(err, "cannot %s", attempt);
}

/* A short write means that the disk is full, which the next one confirms. */
static bool write_rest(int fd, struct log_append *append, size_t begun, off_t size,
                       struct error *err)
{
    const GString *text = append->text;
    for (size_t done = begun; done < text->len;) {
        ssize_t written = write(fd, text->str + done, text->len - done);
        if (written < 0) {
            fail(append, "write", err);
            if (done > begun && ftruncate(fd, size) != 0)
                append->perhaps_begun = true;
            return false;
        }
        done += written;
    }
    return true;
}

static bool append_to(int fd, struct log_append *append, struct error *err)
{
    struct stat status;
    lock_if_possible(fd);
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return error_set(err, "not a regular file");
    size_t begun = append->perhaps_begun ? bytes_already_written(fd, append, status.st_size) : 0;
    return write_rest(fd, append, begun, status.st_size, err);
}

bool log_append_perform(struct log_append *append, struct error *err)
{
    append->lacked_room = false;
    if (g_str_equal(append->path, "/dev/null"))
        return true;
    int flags = O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    int fd = open(append->path, flags | (append->perhaps_begun ? O_RDWR : O_WRONLY), 0666);
    if (fd < 0)
        return fail(append, "open", err);
    bool written = append_to(fd, append, err);
    if (close(fd) == 0 || !written)
        return written;
    append->perhaps_begun = true; /* A network file system may say only now that it is full. */
    return fail(append, "write", err);
}
