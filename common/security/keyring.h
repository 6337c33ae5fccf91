/* keyring.h: the pool's secret, and the record of which tokens are in force.
 *
 *     KEYS/secret       only its owner can read it
 *     KEYS/issued/ID    a token's label, for as long as the token is good. A second line is the
 *                       Unix time at which it expires
 *
 * To revoke is to remove a record, so a record that is lost lets nobody in. */
#pragma once

#include "common/security/token.h"

struct keyring;

/* Reads the secret, which is made if there is none. NULL on failure. */
struct keyring *keyring_open(const char *directory, struct error *err);
void keyring_destroy(struct keyring *keyring);
DEFINE_OWNED(keyring, keyring_destroy)

/* The negotiator cannot write in KEYS. So the tokens that it lends to provisioners are on a second
 * ring, in this directory of its spool. The caller frees it. */
char *keyring_loans_directory(const char *spool_dir);

/* From now on keyring_derive() and keyring_honours() also know the tokens of `annex`, which must
 * outlive those calls. */
void keyring_attach(struct keyring *keyring, const struct keyring *annex);

/* Where the records are, for whoever watches them. */
const char *keyring_records(const struct keyring *keyring);

/* Fills in the key that goes with the token's label, whether or not it is in force. */
void keyring_derive(const struct keyring *keyring, struct token *token);

/* This and listing need no right to the secret's file. */
bool keyring_honours(const struct keyring *keyring, const struct token *token);

/* Those in force, as struct token without keys, by role and name. NULL on failure. */
GArray *keyring_list(const struct keyring *keyring, struct error *err);

/* Each is on disk when it returns. */
bool keyring_issue(const struct keyring *keyring, enum role role, const char *name,
                   struct token *token, struct error *err);
bool keyring_revoke(const struct keyring *keyring, const struct token *token, struct error *err);

/* The same for a worker's token that expires. Its id follows from its name, so either may be
 * repeated. */
bool keyring_lend(const struct keyring *keyring, const char *name, int64_t until_s,
                  struct token *token, struct error *err);
bool keyring_recall(const struct keyring *keyring, const char *name, struct error *err);
