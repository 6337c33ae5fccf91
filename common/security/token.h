/* token.h: a key to the pool, for one role and one name.
 *
 *     croft1:machine:node7.example.org:5f0c9e1ab2d34c67:<64 hexadecimal digits>
 *     \______________________ label __________________/ \________ key ________/
 *
 * The key is the label's HMAC-SHA256 under the pool's secret. So the negotiator can derive it from
 * the label, and nobody can change the label and keep the key. Only the key is secret.
 *
 * Whoever holds a worker's token can make one for any machine NODE.NAME below its name. That has
 * the worker's id, so they are revoked together, and the worker's key in place of the secret. */
#pragma once

#include "common/error.h"
#include "common/security/role.h"

enum {
    TOKEN_NAME_LIMIT = 200, /* TLS carries the label, in at most 256 bytes */
    TOKEN_ID_DIGITS = 16,
    TOKEN_KEY_DIGITS = 64,
};

struct token {
    enum role role;
    char name[TOKEN_NAME_LIMIT + 1];
    char id[TOKEN_ID_DIGITS + 1];
    char key[TOKEN_KEY_DIGITS + 1]; /* empty where only the label is known */
};

bool token_check_name(const char *name, struct error *err);
bool token_is_hex(const char *text, size_t digits);

/* The caller frees each. */
char *token_label(const struct token *token);
char *token_text(const struct token *token);

/* Fills in the key, from a secret of TOKEN_KEY_DIGITS. */
void token_sign(struct token *token, const char *secret);

/* Makes the token of a worker's machine. `node` is a name without dots. */
bool token_for_node(const struct token *worker, const char *node, struct token *machine,
                    struct error *err);

/* Whether the name is one word, a dot, and `parent`. */
bool token_name_is_below(const char *name, const char *parent);

bool token_parse_label(const char *label, struct token *token, struct error *err);
bool token_read(const char *path, struct token *token, struct error *err);

/* The one line of a file, which must be closed to other users. The caller frees it. */
char *secret_file_read(const char *path, struct error *err);

/* Never replaces a file, and leaves errno at EEXIST if there is one. */
bool secret_file_create(const char *path, const char *line, struct error *err);
