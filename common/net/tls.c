#include "common/net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <signal.h>

static SSL_CTX *context_create(const SSL_METHOD *method)
{
    /* A thread may still be dialling when the process ends. */
    OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT | OPENSSL_INIT_NO_LOAD_CONFIG, NULL);
    SSL_CTX *context = SSL_CTX_new(method);
    if (!context)
        g_error("OpenSSL cannot start: %s", ERR_reason_error_string(ERR_get_error()));
    SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
    SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256"); /* The hash must be the key's. */
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    /* Frames have lengths, so a message that is cut short shows without TLS's goodbye. */
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
    return context;
}

static unsigned copy_key(const struct token *token, unsigned char *key, unsigned room)
{
    size_t length = 0;
    return OPENSSL_hexstr2buf_ex(key, room, &length, token->key, '\0') ? (unsigned)length : 0;
}

static const char *reason(void)
{
    const char *text = ERR_reason_error_string(ERR_peek_error());
    return text ? text : "the connection ended";
}

static void restore_sigpipe(const sighandler_t *handler)
{
    signal(SIGPIPE, *handler);
}

/* Until the block ends. A tool wants the signal for its output, and OpenSSL would raise it too. */
#define IGNORE_SIGPIPE                                                                             \
    __attribute__((cleanup(restore_sigpipe))) UNUSED sighandler_t before = signal(SIGPIPE, SIG_IGN)

int tls_read(SSL *tls, void *bytes, int length)
{
    IGNORE_SIGPIPE;
    return (int)TEMP_FAILURE_RETRY((errno = 0, SSL_read(tls, bytes, length)));
}

int tls_write(SSL *tls, const void *bytes, int length)
{
    IGNORE_SIGPIPE;
    return (int)TEMP_FAILURE_RETRY((errno = 0, SSL_write(tls, bytes, length)));
}

/* The client */

static unsigned offer_key(SSL *tls, UNUSED const char *hint, char *identity, unsigned identity_room,
                          unsigned char *key, unsigned key_room)
{
    const struct token *token = SSL_get_app_data(tls);
    g_autofree char *label = token_label(token);
    g_strlcpy(identity, label, identity_room);
    return copy_key(token, key, key_room);
}

SSL_CTX *tls_client_context(void)
{
    SSL_CTX *context = context_create(TLS_client_method());
    SSL_CTX_set_psk_client_callback(context, offer_key);
    /* No authority is trusted, so a server that shows a certificate in place of the key fails. */
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    return context;
}

static void explain_failure(const SSL *tls, int result, struct error *err)
{
    int kind = SSL_get_error(tls, result), code = ERR_GET_REASON(ERR_peek_error());
    if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE)
        error_set(err, "it does not answer");
    else if (result == 1 || code == SSL_R_CERTIFICATE_VERIFY_FAILED)
        error_set(err, "it does not know the token's key, so it is not this pool's negotiator");
    else if (code > SSL_AD_REASON_OFFSET && ERR_GET_LIB(ERR_peek_error()) == ERR_LIB_SSL)
        error_set(err, "the token's key is wrong, or is for another pool (%s)", reason());
    else
        error_set(err, "the TLS handshake failed: %s", reason());
}

SSL *tls_connect(SSL_CTX *context, int fd, const struct token *token, struct error *err)
{
    IGNORE_SIGPIPE;
    ERR_clear_error();
    SSL *tls = SSL_new(context);
    SSL_set_fd(tls, fd);
    SSL_set_app_data(tls, (void *)token);
    int result = SSL_connect(tls);
    if (result == 1 && SSL_session_reused(tls))
        return tls;
    explain_failure(tls, result, err);
    SSL_free(tls);
    return NULL;
}

/* The server */

/* Of the identities that a client offers, the one asked about last is the one that is used. */
static unsigned find_key(SSL *tls, const char *identity, unsigned char *key, unsigned room)
{
    struct token *token = SSL_get_app_data(tls);
    struct error malformed;
    if (!token_parse_label(identity, token, &malformed))
        return 0;
    keyring_derive(SSL_CTX_get_app_data(SSL_get_SSL_CTX(tls)), token);
    return copy_key(token, key, room);
}

SSL_CTX *tls_server_context(const struct keyring *keyring)
{
    SSL_CTX *context = context_create(TLS_server_method());
    SSL_CTX_set_app_data(context, (void *)keyring);
    SSL_CTX_set_psk_server_callback(context, find_key);
    return context;
}

enum tls_progress tls_accept(SSL *tls, struct token *token, struct error *err)
{
    ERR_clear_error();
    SSL_set_app_data(tls, token);
    int kind = SSL_get_error(tls, SSL_accept(tls));
    SSL_set_app_data(tls, NULL);
    if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE)
        return kind == SSL_ERROR_WANT_READ ? TLS_WANTS_READ : TLS_WANTS_WRITE;
    if (kind == SSL_ERROR_NONE && SSL_session_reused(tls) && *token->key)
        return TLS_DONE;
    if (*token->key)
        error_set(err, "it lacks the key of %s %s (%s)", role_names[token->role], token->name,
                  reason());
    else
        error_set(err, "it shows no token (%s)", reason());
    return TLS_FAILED;
}
