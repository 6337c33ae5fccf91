/* token.c: `croft token`, which makes, lists and revokes the keys to a pool. */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/roster.h"
#include "common/security/keyring.h"
#include "tools/pool/session.h"
#include "tools/table.h"

struct rings {
    struct keyring *own;
    struct keyring *loans; /* NULL until the negotiator has lent a token */
};

static void rings_clear(struct rings *rings)
{
    keyring_destroy(rings->own);
    keyring_destroy(rings->loans);
}

#define AUTO_RINGS __attribute__((cleanup(rings_clear))) struct rings

static bool open_rings(const struct arguments *arguments, struct rings *rings, struct error *err)
{
    struct config_request config = arguments_config(arguments, "TOOL");
    OWNED(session) *session = session_create(&config, err);
    if (!session)
        return false;
    const struct host_settings *host = &session->settings->host;
    if (host->is_personal)
        return error_set(err, "a personal pool is its owner's alone, and takes no tokens");
    if (roster_negotiator_is_remote(host))
        return error_set(err, "tokens are kept on the negotiator's host, %.300s",
                         host->negotiator.text);
    g_autofree char *loans = keyring_loans_directory(host->spool_dir);
    g_autofree char *secret = g_build_filename(loans, "secret", NULL);
    return (rings->own = keyring_open(host->keys_dir, err)) &&
           (access(secret, F_OK) != 0 || (rings->loans = keyring_open(loans, err)));
}

/* NULL on failure. */
static GArray *list_all(const struct rings *rings, struct error *err)
{
    g_autoptr(GArray) tokens = keyring_list(rings->own, err);
    if (!tokens || !rings->loans)
        return g_steal_pointer(&tokens);
    g_autoptr(GArray) lent = keyring_list(rings->loans, err);
    return lent ? g_array_append_vals(g_steal_pointer(&tokens), lent->data, lent->len) : NULL;
}

/* One that cannot be handed over must not stay in force. */
static bool hand_over(const struct keyring *keyring, const struct token *token, const char *path,
                      struct error *err)
{
    g_autofree char *text = token_text(token);
    if (path ? secret_file_create(path, text, err)
             : (puts(text) >= 0 && fflush(stdout) == 0) || error_errno(err, "cannot print it"))
        return true;
    struct error lesser;
    keyring_revoke(keyring, token, &lesser);
    return false;
}

static int create(const struct arguments *arguments, char *const *operands)
{
    enum role role;
    struct error err;
    if (!role_parse(operands[0], &role))
        return usage_error(arguments,
                           "the role is user, machine, administrator, worker or provisioner");
    if (!token_check_name(operands[1], &err))
        return usage_error(arguments, "%s", err.cause);
    AUTO_RINGS rings = {0};
    struct token token;
    bool made = open_rings(arguments, &rings, &err) &&
                keyring_issue(rings.own, role, operands[1], &token, &err) &&
                hand_over(rings.own, &token, arguments_value(arguments, "output"), &err);
    return made ? EXIT_SUCCESS : command_failed(&err);
}

static void print_as_json(const GArray *tokens)
{
    json_auto_t *rows = json_array();
    for (guint i = 0; i < tokens->len; i++) {
        const struct token *token = &g_array_index(tokens, struct token, i);
        json_array_append_new(rows, json_pack("{ss ss ss}", "id", token->id, "role",
                                              role_names[token->role], "name", token->name));
    }
    json_dumpf(rows, stdout, JSON_INDENT(2));
    putchar('\n');
}

static void print_as_table(const GArray *tokens)
{
    OWNED(table) *table = table_create("ID ROLE NAME", "  ");
    for (guint i = 0; i < tokens->len; i++) {
        const struct token *token = &g_array_index(tokens, struct token, i);
        table_add(table, "%s", token->id);
        table_add(table, "%s", role_names[token->role]);
        table_add(table, "%s", token->name);
    }
    table_flush(table);
}

static int list(const struct arguments *arguments, UNUSED char *const *operands)
{
    struct error err;
    AUTO_RINGS rings = {0};
    g_autoptr(GArray) tokens = open_rings(arguments, &rings, &err) ? list_all(&rings, &err) : NULL;
    if (!tokens)
        return command_failed(&err);
    (arguments_has(arguments, "json") ? print_as_json : print_as_table)(tokens);
    return EXIT_SUCCESS;
}

static bool revoke_one(const struct keyring *keyring, const struct token *token, struct error *err)
{
    if (!keyring_revoke(keyring, token, err))
        return false;
    printf("Revoked %s, of the %s %s.\n", token->id, role_names[token->role], token->name);
    return true;
}

static bool revoke_loans(const struct keyring *loans, const struct token *borrower,
                         struct error *err)
{
    g_autoptr(GArray) lent = keyring_list(loans, err);
    for (guint i = 0; lent && i < lent->len; i++) {
        const struct token *token = &g_array_index(lent, struct token, i);
        if (token_name_is_below(token->name, borrower->name) && !revoke_one(loans, token, err))
            return false;
    }
    return lent != NULL;
}

static bool revoke_each(const struct rings *rings, const GArray *tokens, const char *which,
                        struct error *err)
{
    bool found = false;
    for (guint i = 0; i < tokens->len; i++) {
        const struct token *token = &g_array_index(tokens, struct token, i);
        if (!g_str_equal(token->id, which) && !g_str_equal(token->name, which))
            continue;
        if (!revoke_one(rings->loans && keyring_honours(rings->loans, token) ? rings->loans
                                                                             : rings->own,
                        token, err) ||
            (token->role == ROLE_PROVISIONER && rings->loans &&
             !revoke_loans(rings->loans, token, err)))
            return false;
        found = true;
    }
    return found || error_set(err, "no token in force has the id or name \"%.200s\"", which);
}

static int withdraw(const struct arguments *arguments, char *const *operands)
{
    struct error err;
    AUTO_RINGS rings = {0};
    g_autoptr(GArray) tokens = open_rings(arguments, &rings, &err) ? list_all(&rings, &err) : NULL;
    bool revoked = tokens && revoke_each(&rings, tokens, operands[0], &err);
    return revoked ? EXIT_SUCCESS : command_failed(&err);
}

static const struct verb {
    const char *name;
    guint operands;
    int (*run)(const struct arguments *arguments, char *const *operands);
} verbs[] = {{"create", 2, create}, {"list", 0, list}, {"revoke", 1, withdraw}};

static int run(const struct arguments *arguments)
{
    const GPtrArray *operands = arguments_operands(arguments);
    for (const struct verb *verb = verbs; verb < verbs + G_N_ELEMENTS(verbs); verb++) {
        if (operands->len != 1 + verb->operands || !g_str_equal(operands->pdata[0], verb->name))
            continue;
        if (arguments_has(arguments, "output") && verb->run != create)
            return usage_error(arguments, "--output goes with create");
        if (arguments_has(arguments, "json") && verb->run != list)
            return usage_error(arguments, "--json goes with list");
        return verb->run(arguments, (char *const *)operands->pdata + 1);
    }
    return usage_error(arguments, "say create ROLE NAME, list, or revoke ID or NAME");
}

const struct command token_command = {
    .name = "token",
    .operands = "create user|machine|administrator|worker|provisioner NAME | list | revoke ID|NAME",
    .verbs = "create list revoke",
    .summary = "Make, list or revoke the tokens that let other hosts in",
    .example = "croft token create machine node7.example.org --output node7.token",
    .options =
        (const struct command_option[]){
            {.name = "output", .value = "FILE", .help = "Put the token in a new, private file"},
            {.name = "json", .help = "List as JSON"},
            {0},
        },
    .run = run,
};
