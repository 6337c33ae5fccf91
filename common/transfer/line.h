/* line.h: a blocking conversation in the pieces of transfer.proto. */
#pragma once

#include <openssl/evp.h>

#include "common/net/channel.h"
#include "common/transfer/transfer.pb-c.h"

enum {
    LINE_CHUNK_BYTES = 128 << 10,
    /* Long enough for the other end to sync a large file. */
    LINE_SILENCE_LIMIT_MS = 10 * 60 * 1000,
};

struct fault {
    int number; /* an errno; or 0 if only the line has failed, and it is worth calling again */
    struct error err;
};

/* Each returns false. The cause is the text, a colon, and what the errno says. */
bool fault_set(struct fault *fault, int number, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The same without the errno's words. */
bool fault_say(struct fault *fault, int number, const char *format, ...) G_GNUC_PRINTF(3, 4);

typedef Transfer__Piece Piece;

static inline void piece_free(Piece *piece)
{
    transfer__piece__free_unpacked(piece, NULL);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Piece, piece_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)

#define PIECE(KIND, field, ...)                                                                    \
    (&(Piece){PROTOBUF_C_MESSAGE_INIT(&transfer__piece__descriptor),                               \
              TRANSFER__PIECE__WHAT_##KIND,                                                        \
              {.field = __VA_ARGS__}})

/* Reading and writing fail after so long without progress. */
void line_set_patience(const struct channel *line, int64_t patience_ms);

bool line_send_frame(const struct channel *line, const void *bytes, size_t length);
bool line_send(const struct channel *line, const Piece *piece, struct fault *fault);

/* The caller owns the result. NULL on failure. */
Piece *line_receive(const struct channel *line, struct fault *fault);

/* Whether the other end has spoken or left, within `wait_ms`. */
bool line_has_news(const struct channel *line, int wait_ms);

/* `own` is NULL if all went well. */
bool line_send_end(const struct channel *line, const struct fault *own, struct fault *fault);

/* True only for an end without a fault. */
bool line_take_end(const Piece *piece, struct fault *fault);

/* A new SHA-256, which the caller owns. */
EVP_MD_CTX *digest_begin(void);
