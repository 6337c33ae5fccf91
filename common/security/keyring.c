#include "common/security/keyring.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/disk.h"

struct keyring {
    char *secret;
    char *records;
    const struct keyring *annex; /* or NULL */
};

static bool random_hex(char *text, size_t digits, struct error *err)
{
    if (getentropy(text, digits) < 0)
        return error_errno(err, "cannot get random numbers");
    for (size_t i = 0; i < digits; i++)
        text[i] = "0123456789abcdef"[text[i] & 15];
    text[digits] = '\0';
    return true;
}

/* Another process may be making it at the same moment. */
static bool provide_secret(const char *directory, const char *path, struct error *err)
{
    char secret[TOKEN_KEY_DIGITS + 1];
    return access(path, F_OK) == 0 || (random_hex(secret, TOKEN_KEY_DIGITS, err) &&
                                       (secret_file_create(path, secret, err) || errno == EEXIST) &&
                                       disk_sync_directory(directory, err));
}

/* The negotiator reads the records when it is no longer root, whatever root's umask. */
static bool provide_directory(const char *path, struct error *err)
{
    mode_t mask = umask(022);
    bool made = g_mkdir_with_parents(path, 0755) == 0 || error_errno(err, "cannot create %s", path);
    umask(mask);
    return made;
}

struct keyring *keyring_open(const char *directory, struct error *err)
{
    OWNED(keyring) *keyring = g_new0(struct keyring, 1);
    keyring->records = g_build_filename(directory, "issued", NULL);
    g_autofree char *path = g_build_filename(directory, "secret", NULL);
    if (!provide_directory(keyring->records, err) || !provide_secret(directory, path, err))
        return NULL;
    keyring->secret = secret_file_read(path, err);
    if (!keyring->secret)
        return NULL;
    if (token_is_hex(keyring->secret, TOKEN_KEY_DIGITS))
        return g_steal_pointer(&keyring);
    error_at(err, (struct origin){path, 1}, "a pool's secret is %d hexadecimal digits",
             TOKEN_KEY_DIGITS);
    return NULL;
}

void keyring_destroy(struct keyring *keyring)
{
    if (!keyring)
        return;
    g_free(keyring->secret);
    g_free(keyring->records);
    g_free(keyring);
}

const char *keyring_records(const struct keyring *keyring)
{
    return keyring->records;
}

char *keyring_loans_directory(const char *spool_dir)
{
    return g_build_filename(spool_dir, "worker_keys", NULL);
}

void keyring_attach(struct keyring *keyring, const struct keyring *annex)
{
    keyring->annex = annex;
}

/* False if there is no such record, or it has expired. */
static bool read_record(const struct keyring *keyring, const char *id, struct token *token)
{
    g_autofree char *path = g_build_filename(keyring->records, id, NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return false;
    char *expiry = g_strchomp(text);
    const char *label = strsep(&expiry, "\n");
    struct error stray;
    return (!expiry || g_ascii_strtoll(expiry, NULL, 10) > time(NULL)) &&
           token_parse_label(label, token, &stray) && g_str_equal(token->id, id);
}

/* The ring that has the record, or NULL. */
static const struct keyring *find_record(const struct keyring *keyring, const char *id,
                                         struct token *token)
{
    while (keyring && !read_record(keyring, id, token))
        keyring = keyring->annex;
    return keyring;
}

static bool is_node_of(const struct token *token, const struct token *worker)
{
    return worker->role == ROLE_WORKER && token->role == ROLE_MACHINE &&
           token_name_is_below(token->name, worker->name);
}

void keyring_derive(const struct keyring *keyring, struct token *token)
{
    struct token recorded;
    const struct keyring *issuer = find_record(keyring, token->id, &recorded);
    if (issuer && is_node_of(token, &recorded)) {
        token_sign(&recorded, issuer->secret);
        token_sign(token, recorded.key);
    } else {
        token_sign(token, keyring->secret);
    }
}

/* An annex vouches only for nodes, since whoever can write there is not trusted with more. */
bool keyring_honours(const struct keyring *keyring, const struct token *token)
{
    struct token recorded;
    const struct keyring *issuer = find_record(keyring, token->id, &recorded);
    return issuer &&
           (is_node_of(token, &recorded) || (issuer == keyring && token->role == recorded.role &&
                                             g_str_equal(token->name, recorded.name)));
}

static int compare_tokens(gconstpointer left, gconstpointer right)
{
    g_autofree char *a = token_label(left);
    g_autofree char *b = token_label(right);
    return strcmp(a, b);
}

GArray *keyring_list(const struct keyring *keyring, struct error *err)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GDir) directory = g_dir_open(keyring->records, 0, &failure);
    if (!directory) {
        error_set(err, "%s", failure->message);
        return NULL;
    }
    GArray *tokens = g_array_new(false, false, sizeof(struct token));
    for (const char *id; (id = g_dir_read_name(directory));) {
        struct token token;
        if (read_record(keyring, id, &token))
            g_array_append_val(tokens, token);
    }
    g_array_sort(tokens, compare_tokens);
    return tokens;
}

static bool write_record(const struct keyring *keyring, const char *id, const char *text,
                         struct error *err)
{
    g_autofree char *path = g_build_filename(keyring->records, id, NULL);
    return secret_file_create(path, text, err) &&
           (chmod(path, 0644) == 0 || error_errno(err, "cannot publish %s", path)) &&
           disk_sync_directory(keyring->records, err);
}

bool keyring_issue(const struct keyring *keyring, enum role role, const char *name,
                   struct token *token, struct error *err)
{
    *token = (struct token){.role = role};
    if (!token_check_name(name, err) || !random_hex(token->id, TOKEN_ID_DIGITS, err))
        return false;
    g_strlcpy(token->name, name, sizeof token->name);
    token_sign(token, keyring->secret);
    g_autofree char *label = token_label(token);
    return write_record(keyring, token->id, label, err);
}

bool keyring_revoke(const struct keyring *keyring, const struct token *token, struct error *err)
{
    g_autofree char *path = g_build_filename(keyring->records, token->id, NULL);
    return (unlink(path) == 0 || error_errno(err, "cannot remove %s", path)) &&
           disk_sync_directory(keyring->records, err);
}

static struct token loan_named(const char *name)
{
    struct token token = {.role = ROLE_WORKER};
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
    g_strlcpy(token.id, digest, sizeof token.id);
    g_strlcpy(token.name, name, sizeof token.name);
    return token;
}

bool keyring_lend(const struct keyring *keyring, const char *name, int64_t until_s,
                  struct token *token, struct error *err)
{
    *token = loan_named(name);
    token_sign(token, keyring->secret);
    g_autofree char *label = token_label(token);
    g_autofree char *text = g_strdup_printf("%s\n%" PRId64, label, until_s);
    return token_check_name(name, err) && keyring_recall(keyring, name, err) &&
           write_record(keyring, token->id, text, err);
}

bool keyring_recall(const struct keyring *keyring, const char *name, struct error *err)
{
    struct token token = loan_named(name);
    g_autofree char *path = g_build_filename(keyring->records, token.id, NULL);
    return access(path, F_OK) != 0 || keyring_revoke(keyring, &token, err);
}
