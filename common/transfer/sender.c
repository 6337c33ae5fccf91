#include "common/transfer/sender.h"

#include <dirent.h>
#include <sys/stat.h>

#include "common/descriptor.h"
#include "common/transfer/cargo.h"

static bool unreadable(const struct sender *sender, const char *path, int number,
                       struct fault *fault)
{
    if (sender->sandbox < 0)
        return fault_set(fault, number, "cannot read %.800s", path);
    if (number == EXDEV)
        return fault_say(fault, number, "%.800s leads out of the sandbox", path);
    return fault_set(fault, number, "cannot read %.800s in the sandbox", path);
}

/* A receiver speaks early only to give up, which sender_finish() is to hear. */
static bool is_wanted(const struct sender *sender, struct fault *fault)
{
    return !line_has_news(sender->line, 0) ||
           fault_say(fault, ECANCELED, "the other end has stopped the transfer");
}

static bool send_contents(const struct sender *sender, const char *path, int fd,
                          struct fault *fault)
{
    g_autoptr(EVP_MD_CTX) digest = digest_begin();
    g_autofree uint8_t *chunk = g_malloc(LINE_CHUNK_BYTES);
    for (ssize_t length; (length = TEMP_FAILURE_RETRY(read(fd, chunk, LINE_CHUNK_BYTES))) != 0;) {
        if (length < 0)
            return unreadable(sender, path, errno, fault);
        EVP_DigestUpdate(digest, chunk, length);
        if (!is_wanted(sender, fault) ||
            !line_send(sender->line, PIECE(DATA, data, {length, chunk}), fault))
            return false;
        if (sender->tally_bytes)
            *sender->tally_bytes += length;
    }
    unsigned length = 0;
    EVP_DigestFinal_ex(digest, chunk, &length);
    return line_send(sender->line, PIECE(DIGEST, digest, {length, chunk}), fault);
}

static bool send_file(const struct sender *sender, struct consignment file, int fd, mode_t mode,
                      struct fault *fault)
{
    Transfer__File header = TRANSFER__FILE__INIT;
    header.name = (char *)file.name;
    header.mode = (mode | file.added_mode) & ACCESSPERMS;
    return line_send(sender->line, PIECE(FILE, file, &header), fault) &&
           send_contents(sender, file.path, fd, fault);
}

static int is_contents(const struct dirent *entry)
{
    return !g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, "..") &&
           !g_str_has_prefix(entry->d_name, CARGO_ASIDE_PREFIX);
}

/* The type of what a link leads to is known only once that has been opened. */
static bool send_member(const struct sender *sender, struct consignment directory, int fd,
                        const char *member, struct fault *fault)
{
    g_autofree char *path = g_build_filename(directory.path, member, NULL);
    g_autofree char *name = g_build_filename(directory.name, member, NULL);
    struct stat status;
    if (fstatat(fd, member, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return unreadable(sender, path, errno, fault);
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode) && !S_ISLNK(status.st_mode))
        return true;
    return sender_add(sender, (struct consignment){path, name, .is_file = S_ISLNK(status.st_mode)},
                      fault);
}

static bool send_directory(const struct sender *sender, struct consignment directory, int fd,
                           struct fault *fault)
{
    if (*directory.name &&
        !line_send(sender->line, PIECE(DIRECTORY, directory, (char *)directory.name), fault))
        return false;
    struct dirent **members = NULL;
    int count = scandirat(fd, ".", &members, is_contents, alphasort);
    bool sent = count >= 0 || unreadable(sender, directory.path, errno, fault);
    for (int i = 0; i < count; i++) {
        sent = sent && send_member(sender, directory, fd, members[i]->d_name, fault);
        free(members[i]);
    }
    free(members);
    return sent;
}

bool sender_add(const struct sender *sender, struct consignment consignment, struct fault *fault)
{
    if (!is_wanted(sender, fault))
        return false;
    const char *path = consignment.path;
    AUTO_FD fd = sender->sandbox < 0 ? open(path, READ_FLAGS) : open_beneath(sender->sandbox, path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return unreadable(sender, path, errno, fault);
    if (S_ISDIR(status.st_mode) && consignment.is_file)
        return fault_say(fault, EISDIR, "%.800s leads to a directory, and not to a file", path);
    if (S_ISDIR(status.st_mode))
        return send_directory(sender, consignment, fd, fault);
    if (!S_ISREG(status.st_mode))
        return fault_say(fault, EINVAL, "%.800s is not a regular file", path);
    return send_file(sender, consignment, fd, status.st_mode, fault);
}

bool sender_finish(const struct sender *sender, const struct fault *own, struct fault *fault)
{
    struct fault first = own ? *own : (struct fault){0};
    if (own && own->number == 0) {
        *fault = first;
        return false;
    }
    if (!line_send_end(sender->line, own, fault))
        return false;
    g_autoptr(Piece) receipt = line_receive(sender->line, fault);
    if (!receipt || !line_take_end(receipt, fault))
        return false;
    *fault = first;
    return !own;
}
