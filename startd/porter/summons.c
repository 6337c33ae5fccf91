#include "startd/porter/summons.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "common/descriptor.h"
#include "common/host.h"
#include "common/instant.h"

/* On the line and in the socket it is a UUID, the kind and the text. */
enum {
    UUID_LENGTH = 36,
    SUMMONS_LIMIT_BYTES = 100000,
    AWAY_PATIENCE_MS = 600 * MS_PER_S,
    USHER_PATIENCE_MS = 300 * MS_PER_S, /* the site's wrapper runs before it */
    RETRY_MS = 20,
};

static bool converse(void *summons, const struct channel *line, struct fault *fault)
{
    if (!line_send(line, PIECE(DATA, data, {strlen(summons), summons}), fault))
        return false;
    g_autoptr(Piece) end = line_receive(line, fault);
    return end && line_take_end(end, fault);
}

bool summons_send(struct dialling dialling, enum summons_kind kind, const char *text,
                  struct error *err)
{
    g_autofree char *uuid = g_uuid_string_random();
    g_autofree char *summons = g_strdup_printf("%s%c%s", uuid, kind, text);
    if (strlen(summons) > SUMMONS_LIMIT_BYTES)
        return error_set(err, "the command is longer than %d bytes", SUMMONS_LIMIT_BYTES);
    dialling.topic = CALL_SUMMONS;
    dialling.patience_ms = AWAY_PATIENCE_MS;
    dialling.converse = converse;
    dialling.arg = summons;
    struct fault fault;
    return dialling_persist(&dialling, &fault) ||
           error_set(err, "cannot reach node %d: %s", dialling.node, fault.err.cause);
}

/* By way of a descriptor, since a scratch directory's own path may be too long for a socket. */
static struct sockaddr_un address_in(int directory)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/.usher", directory);
    return address;
}

static bool deliver(ProtobufCBinaryData summons, const char *scratch_dir, struct fault *fault)
{
    AUTO_FD directory = open(scratch_dir, O_PATH | O_CLOEXEC);
    AUTO_FD sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = address_in(directory);
    int64_t until_ms = monotonic_ms() + USHER_PATIENCE_MS;
    while (sendto(sender, summons.data, summons.len, 0, (struct sockaddr *)&address,
                  sizeof address) < 0) {
        if (errno != ENOENT || monotonic_ms() > until_ms || access(scratch_dir, F_OK) != 0)
            return fault_set(fault, errno, "nothing there takes commands");
        g_usleep(RETRY_MS * G_TIME_SPAN_MILLISECOND);
    }
    return true;
}

bool summons_hand_on(const struct channel *line, const char *scratch_dir, struct fault *fault)
{
    g_autoptr(Piece) piece = line_receive(line, fault);
    if (!piece || piece->what_case != TRANSFER__PIECE__WHAT_DATA)
        return false;
    bool is_delivered = deliver(piece->data, scratch_dir, fault);
    return line_send_end(line, is_delivered ? NULL : fault, fault) &&
           line_has_news(line, LINE_SILENCE_LIMIT_MS) && is_delivered;
}

int summons_listen(const char *scratch_dir, struct error *err)
{
    AUTO_FD directory = open(scratch_dir, O_PATH | O_CLOEXEC);
    AUTO_FD listener = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_un address = address_in(directory);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) == 0)
        return g_steal_fd(&listener);
    error_errno(err, "cannot make a socket in %s", scratch_dir);
    return -1;
}

char *summons_take(int socket, GHashTable *seen)
{
    g_autofree char *bytes = g_malloc(SUMMONS_LIMIT_BYTES);
    for (ssize_t length; (length = recv(socket, bytes, SUMMONS_LIMIT_BYTES, 0)) >= 0;)
        if (length > UUID_LENGTH && g_hash_table_add(seen, g_strndup(bytes, UUID_LENGTH)))
            return g_strndup(bytes + UUID_LENGTH, length - UUID_LENGTH);
    return NULL;
}
