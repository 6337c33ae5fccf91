/* tls.h: TLS 1.3 in which a token's key is the pre-shared key, and its label the identity.
 *
 * There are no certificates. A handshake that ends well proves to each side that the other knows
 * the key, and an ephemeral exchange keeps past traffic secret from whoever learns it later. */
#pragma once

#include <openssl/types.h>

#include "common/security/keyring.h"

enum {
    TLS_PATIENCE_MS = 10000 /* for a handshake */
};

/* The caller frees each with SSL_CTX_free(). `keyring` must outlive the result. */
SSL_CTX *tls_client_context(void);
SSL_CTX *tls_server_context(const struct keyring *keyring);

/* Shakes hands over a blocking socket, which stays the caller's. NULL on failure. */
SSL *tls_connect(SSL_CTX *context, int fd, const struct token *token, struct error *err);

/* As SSL_read() and SSL_write(). Neither these nor tls_connect() raise SIGPIPE. */
int tls_read(SSL *tls, void *bytes, int length);
int tls_write(SSL *tls, const void *bytes, int length);

enum tls_progress {
    TLS_WANTS_READ,
    TLS_WANTS_WRITE,
    TLS_DONE, /* the peer has the key to `*token` */
    TLS_FAILED,
};

/* Goes on with a server's handshake as far as it can without blocking. Every call for one
 * handshake must get the same `token`, all zero at first. */
enum tls_progress tls_accept(SSL *tls, struct token *token, struct error *err);
