#include "common/security/token.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORMAT "croft1"

bool token_check_name(const char *name, struct error *err)
{
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-");
    return (length > 0 && length <= TOKEN_NAME_LIMIT && !name[length]) ||
           error_set(err, "a name has 1 to %d letters, digits, dots, dashes and underscores",
                     TOKEN_NAME_LIMIT);
}

bool token_is_hex(const char *text, size_t digits)
{
    return strspn(text, G_CSET_DIGITS "abcdef") == digits && !text[digits];
}

char *token_label(const struct token *token)
{
    return g_strjoin(":", FORMAT, role_names[token->role], token->name, token->id, NULL);
}

char *token_text(const struct token *token)
{
    g_autofree char *label = token_label(token);
    return g_strjoin(":", label, token->key, NULL);
}

void token_sign(struct token *token, const char *secret)
{
    g_autofree char *label = token_label(token);
    g_autofree char *key = g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)secret,
                                                     TOKEN_KEY_DIGITS, label, -1);
    g_strlcpy(token->key, key, sizeof token->key);
}

bool token_name_is_below(const char *name, const char *parent)
{
    const char *dot = strchr(name, '.');
    return dot && dot > name && g_str_equal(dot + 1, parent);
}

bool token_for_node(const struct token *worker, const char *node, struct token *machine,
                    struct error *err)
{
    if (worker->role != ROLE_WORKER)
        return error_set(err, "this token is for the %s %s, and not for a worker",
                         role_names[worker->role], worker->name);
    g_autofree char *name = g_strjoin(".", node, worker->name, NULL);
    if (!token_name_is_below(name, worker->name))
        return error_set(err, "\"%.200s\" cannot name a node: it is empty, or has a dot", node);
    if (!token_check_name(name, err))
        return error_wrap(err, NOWHERE, "\"%.200s\" cannot name a node", node);
    *machine = *worker;
    machine->role = ROLE_MACHINE;
    g_strlcpy(machine->name, name, sizeof machine->name);
    token_sign(machine, worker->key);
    return true;
}

static bool refuse_text(struct error *err)
{
    return error_set(err, "this is not a token that 'croft token create' made");
}

bool token_parse_label(const char *label, struct token *token, struct error *err)
{
    *token = (struct token){0};
    g_auto(GStrv) parts = g_strsplit(label, ":", 4);
    if (parts[0] && g_regex_match_simple("^croft[0-9]+$", parts[0], G_REGEX_RAW, 0) &&
        !g_str_equal(parts[0], FORMAT))
        return error_set(err, "this token is of the format %.20s, and not " FORMAT, parts[0]);
    if (g_strv_length(parts) != 4 || !g_str_equal(parts[0], FORMAT) ||
        !role_parse(parts[1], &token->role) || !token_check_name(parts[2], err) ||
        !token_is_hex(parts[3], TOKEN_ID_DIGITS))
        return refuse_text(err);
    g_strlcpy(token->name, parts[2], sizeof token->name);
    g_strlcpy(token->id, parts[3], sizeof token->id);
    return true;
}

static bool parse_text(char *text, struct token *token, struct error *err)
{
    char *key = strrchr(text, ':');
    if (!key)
        return refuse_text(err);
    *key++ = '\0';
    if (!token_parse_label(text, token, err))
        return false;
    g_strlcpy(token->key, key, sizeof token->key);
    return token_is_hex(key, TOKEN_KEY_DIGITS) || refuse_text(err);
}

bool token_read(const char *path, struct token *token, struct error *err)
{
    g_autofree char *text = secret_file_read(path, err);
    return text && (parse_text(text, token, err) ||
                    error_wrap(err, (struct origin){path, 1}, "cannot use the token"));
}

char *secret_file_read(const char *path, struct error *err)
{
    char text[1024] = {0};
    struct stat status = {0};
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool fit = (fd >= 0 && fstat(fd, &status) == 0 && read(fd, text, sizeof text - 1) >= 0) ||
               error_errno(err, "cannot read %s", path);
    if (fd >= 0)
        close(fd);
    if (fit && status.st_mode & S_IRWXO)
        fit = error_at(err, (struct origin){path, 0},
                       "this file holds a key, yet is open to every user; chmod it to 600");
    return fit ? g_strdup(g_strstrip(text)) : NULL;
}

/* A link puts it in place whole, and fails where rename() would replace another. */
bool secret_file_create(const char *path, const char *line, struct error *err)
{
    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
    int fd = mkostemp(draft, O_CLOEXEC);
    bool made =
        fd >= 0 && dprintf(fd, "%s\n", line) > 0 && fsync(fd) == 0 && link(draft, path) == 0;
    int fault = errno;
    if (!made)
        error_errno(err, "cannot create %s", path);
    if (fd >= 0) {
        unlink(draft);
        close(fd);
    }
    errno = fault;
    return made;
}
