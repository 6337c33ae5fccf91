#include "common/hook.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/config/text.h"
#include "common/descriptor.h"
#include "common/program.h"

enum {
    TURN_PAUSE_US = 50 * 1000
};

static const char *program_named(const struct hook_settings *hooks, const char *name)
{
    for (guint i = 0; i < hooks->programs->len; i++) {
        const struct named_text *program = &g_array_index(hooks->programs, struct named_text, i);
        if (text_same(program->name, name))
            return program->text;
    }
    return NULL;
}

const char *hook_find(const struct hook_settings *hooks, const char *point, const char *experiment)
{
    g_autofree char *special = g_strjoin("_", point, experiment, NULL);
    const char *program = hooks->programs ? program_named(hooks, special) : NULL;
    return program || !hooks->programs ? program : program_named(hooks, point);
}

json_t *json_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

/* A turn is a name among the host's abstract sockets: all users share those, and one is free again
 * however its holder dies. Returns the socket that holds it, or -1. */
static int await_turn(struct hook hook, struct error *err)
{
    int holder = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    for (int64_t turn = 0; holder >= 0; turn = (turn + 1) % hook.most_at_once) {
        struct sockaddr_un name = {.sun_family = AF_UNIX};
        g_snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "croft-hook-%08x-%" PRId64,
                   g_str_hash(hook.program), turn);
        if (bind(holder, (struct sockaddr *)&name, sizeof name) == 0)
            return holder;
        if (errno != EADDRINUSE)
            break;
        if (turn + 1 == hook.most_at_once)
            g_usleep(TURN_PAUSE_US);
    }
    error_errno(err, "cannot count the hooks that are running");
    if (holder >= 0)
        close(holder);
    return -1;
}

static bool is_blank(const char *text, size_t length)
{
    while (length > 0 && g_ascii_isspace(text[length - 1]))
        length--;
    return length == 0;
}

static json_t *read_answer(GBytes *output, struct error *err)
{
    size_t length = 0;
    const char *text = g_bytes_get_data(output, &length);
    if (is_blank(text, length))
        return json_object();
    json_error_t fault;
    g_autoptr(json_t) answer = json_loadb(text, length, 0, &fault);
    if (json_is_object(answer))
        return g_steal_pointer(&answer);
    if (answer)
        error_set(err, "its answer is not a JSON object");
    else
        error_set(err, "line %d of its answer: %s", fault.line, fault.text);
    return NULL;
}

static json_t *converse(struct hook hook, const json_t *question, struct error *err)
{
    g_autofree char *text = json_dumps(question, JSON_COMPACT);
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    struct program program = {(char *[]){(char *)hook.program, NULL}, NULL, hook.time_limit_ms,
                              "TASK_HOOKS_TIME_LIMIT"};
    g_autoptr(GBytes) output = line || error_set(err, "cannot write the question")
                                   ? program_run(&program, line, err)
                                   : NULL;
    return output ? read_answer(output, err) : NULL;
}

json_t *hook_call(struct hook hook, const json_t *question, struct error *err)
{
    AUTO_FD turn = await_turn(hook, err);
    json_t *answer = turn >= 0 ? converse(hook, question, err) : NULL;
    if (!answer)
        error_wrap(err, NOWHERE, "the site's hook %s", hook.program);
    return answer;
}
