/* rsh.c: croft-rsh. See order.h. */
#include <stdio.h>
#include <stdlib.h>

#include "startd/usher/order.h"
#include "startd/usher/post.h"

enum {
    EXIT_USAGE = 2,
    EXIT_UNREACHED = 255, /* as ssh has it */
};

/* Some libraries leave a name's domain off. -1 if the job has no such node. */
static int32_t node_named(const struct post *post, const char *name)
{
    int32_t by_first_label = -1;
    for (int32_t node = 0; post->hosts[node]; node++) {
        const char *host = post->hosts[node];
        if (g_ascii_strcasecmp(host, name) == 0)
            return node;
        if (by_first_label < 0 && g_str_has_prefix(host, name) && host[strlen(name)] == '.')
            by_first_label = node;
    }
    return by_first_label;
}

static bool start(const char *order, const char *host, char **words, struct error *err)
{
    OWNED(post) *post = post_read(order, err);
    if (!post)
        return false;
    int32_t node = node_named(post, host);
    if (post->launch == LAUNCH_EACH)
        return error_set(err, "the nodes take commands only with node_launch = first or mpirun");
    if (node < 0)
        return error_set(err, "%s is not in CROFT_HOSTFILE, which node 0 has", host);
    g_autofree char *command = g_strjoinv(" ", words);
    return post_summon(post, node, SUMMONS_RUN, command, err);
}

int main(int argc, char **argv)
{
    int first = 1;
    while (first < argc && argv[first][0] == '-') /* options for ssh, such as -x */
        first++;
    const char *order = getenv(USHER_ORDER_VARIABLE);
    if (argc - first < 2 || !order) {
        fputs("Usage: croft-rsh HOST COMMAND...\n"
              "Inside a job, starts a shell command on another of its nodes.\n",
              stderr);
        return EXIT_USAGE;
    }
    struct error err;
    if (start(order, argv[first], argv + first + 1, &err))
        return EXIT_SUCCESS;
    fprintf(stderr, "croft-rsh: %s\n", err.cause);
    return EXIT_UNREACHED;
}
