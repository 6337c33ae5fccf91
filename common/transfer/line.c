#include "common/transfer/line.h"

#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include "common/instant.h"

G_GNUC_PRINTF(3, 0)
static void describe(struct fault *fault, int number, const char *format, va_list args)
{
    g_autofree char *text = g_strdup_vprintf(format, args);
    fault->number = number;
    error_set(&fault->err, "%s", text);
}

bool fault_say(struct fault *fault, int number, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    describe(fault, number, format, args);
    va_end(args);
    return false;
}

bool fault_set(struct fault *fault, int number, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    describe(fault, number, format, args);
    va_end(args);
    return fault_say(fault, number, "%s: %s", fault->err.cause, g_strerror(number));
}

static bool broken(struct fault *fault)
{
    return fault_say(fault, 0, "the connection broke");
}

void line_set_patience(const struct channel *line, int64_t patience_ms)
{
    struct timeval patience = timeval_of(patience_ms);
    setsockopt(line->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(line->fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
}

bool line_send_frame(const struct channel *line, const void *bytes, size_t length)
{
    uint32_t header = g_htonl(length);
    return channel_write(line, &header, sizeof header) && channel_write(line, bytes, length);
}

bool line_send(const struct channel *line, const Piece *piece, struct fault *fault)
{
    g_autofree uint8_t *bytes = g_malloc(transfer__piece__get_packed_size(piece));
    return line_send_frame(line, bytes, transfer__piece__pack(piece, bytes)) || broken(fault);
}

Piece *line_receive(const struct channel *line, struct fault *fault)
{
    g_autoptr(GByteArray) frame = g_byte_array_new();
    if (!channel_read_frame(line, false, frame, &fault->err)) {
        broken(fault);
        return NULL;
    }
    Piece *piece = transfer__piece__unpack(NULL, frame->len, frame->data);
    if (!piece)
        fault_say(fault, EPROTO, "the other end of the transfer talks nonsense");
    return piece;
}

bool line_has_news(const struct channel *line, int wait_ms)
{
    if (line->tls && SSL_has_pending(line->tls))
        return true;
    return poll(&(struct pollfd){.fd = line->fd, .events = POLLIN}, 1, wait_ms) > 0;
}

bool line_send_end(const struct channel *line, const struct fault *own, struct fault *fault)
{
    Transfer__End end = TRANSFER__END__INIT;
    if (own) {
        end.has_fault = true;
        end.fault = own->number;
        end.cause = (char *)own->err.cause;
    }
    return line_send(line, PIECE(END, end, &end), fault);
}

bool line_take_end(const Piece *piece, struct fault *fault)
{
    if (piece->what_case != TRANSFER__PIECE__WHAT_END)
        return fault_say(fault, EPROTO, "the other end of the transfer speaks out of turn");
    const Transfer__End *end = piece->end;
    return !end->has_fault || fault_say(fault, end->fault, "%s", end->cause ? end->cause : "");
}

EVP_MD_CTX *digest_begin(void)
{
    EVP_MD_CTX *digest = EVP_MD_CTX_new();
    if (!digest || !EVP_DigestInit_ex(digest, EVP_sha256(), NULL))
        g_error("OpenSSL has no SHA-256");
    return digest;
}
