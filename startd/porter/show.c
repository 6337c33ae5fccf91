#include "startd/porter/show.h"

#include <sys/stat.h>

#include "common/descriptor.h"
#include "common/transfer/cargo.h"

enum {
    LOOK_INTERVAL_MS = 200
};

static int open_stream(const char *path, struct stat *status, struct fault *fault)
{
    bool in_sandbox = g_str_equal(path, CARGO_OUTPUT_NAME) || g_str_equal(path, CARGO_ERROR_NAME);
    AUTO_FD fd = in_sandbox ? open_beneath(AT_FDCWD, path) : open(path, READ_FLAGS);
    if (fd < 0 && errno == EXDEV)
        fault_say(fault, errno, "%.800s leads out of the sandbox", path);
    else if (fd < 0 || fstat(fd, status) != 0)
        fault_set(fault, errno, "cannot read %.800s", path);
    else if (!S_ISREG(status->st_mode))
        fault_say(fault, EINVAL, "it goes to %.800s, which is not a regular file", path);
    else
        return g_steal_fd(&fd);
    return -1;
}

/* As far as the file goes now, so that a job that writes fast cannot keep this from ending. */
static bool send_news(const struct channel *line, int fd, off_t *offset, struct fault *fault)
{
    struct stat status = {0};
    fstat(fd, &status);
    if (status.st_size < *offset)
        *offset = 0;
    g_autofree uint8_t *chunk = g_malloc(LINE_CHUNK_BYTES);
    for (ssize_t length = 1; length > 0 && *offset < status.st_size; *offset += length) {
        length = pread(fd, chunk, MIN(LINE_CHUNK_BYTES, status.st_size - *offset), *offset);
        if (length < 0)
            return fault_set(fault, errno, "cannot read it");
        if (!line_send(line, PIECE(DATA, data, {length, chunk}), fault))
            return false;
    }
    return true;
}

static bool send_stream(const struct showing *showing, const Transfer__Tail *wish,
                        const struct channel *line, struct fault *fault)
{
    struct stat status = {0};
    AUTO_FD fd = open_stream(wish->of_error ? showing->error : showing->output, &status, fault);
    if (fd < 0)
        return false;
    off_t offset = status.st_size - CLAMP(wish->bytes, 0, status.st_size);
    for (;;) {
        bool is_last = !wish->follow || access(showing->sandbox, F_OK) != 0;
        if (!send_news(line, fd, &offset, fault))
            return false;
        if (is_last || line_has_news(line, LOOK_INTERVAL_MS))
            return true;
    }
}

bool show_tail(const struct showing *showing, const struct channel *line, struct fault *fault)
{
    g_autoptr(Piece) wish = line_receive(line, fault);
    if (!wish || wish->what_case != TRANSFER__PIECE__WHAT_TAIL)
        return wish && line_take_end(wish, fault);
    bool sent = send_stream(showing, wish->tail, line, fault);
    /* A slow reader could lose the last of it if we were the first to leave. */
    return line_send_end(line, sent ? NULL : fault, fault) &&
           line_has_news(line, LINE_SILENCE_LIMIT_MS) && sent;
}
