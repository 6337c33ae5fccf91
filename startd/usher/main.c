/* main.c: croft-usher. See order.h.
 *
 *     node 0      before; GO to the others, if they run the executable too; the command; after
 *     the others  wait for GO and run the command; or else run whatever they are summoned to
 *
 * A node that fails tells node 0, so that the user hears why and the action after the job still
 * runs. If it cannot, it exits, and the negotiator stops the rest. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/instant.h"
#include "startd/keeper/family.h"
#include "startd/usher/brood.h"
#include "startd/usher/order.h"
#include "startd/usher/post.h"

enum {
    EXIT_USAGE = 2,
    SIGNAL_BASE = 128, /* as a shell reports one */
    LAST_WORDS_BYTES = 2000,
    FAILING_MS = 10 * MS_PER_S, /* from SIGTERM to SIGKILL, when another node has failed */
};

struct usher {
    const struct post *post;
    struct brood brood;
    GHashTable *summoned; /* pids */
    int their_errors;     /* a file in memory; -1 on node 0, where they are the job's */
    pid_t main;           /* what it waits for, or 0 */
    bool may_go;
    int32_t done; /* other nodes that have said so */
    bool is_evicted;
    bool has_failed; /* on some node */
    int failure;     /* the first, as wait() would give it */
};

static int code_of(int status)
{
    return WIFSIGNALED(status) ? SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

static bool is_first(const struct usher *usher)
{
    return usher->post->dialling.node == 0;
}

static void note_failure(struct usher *usher, int status)
{
    if (!usher->has_failed)
        usher->failure = status;
    usher->has_failed = true;
}

static void hear_failure(struct usher *usher, const char *text)
{
    char *words = NULL;
    int code = (int)g_ascii_strtoll(text, &words, 10);
    fprintf(stderr, "croft:%s\n", words);
    if (usher->main && !usher->has_failed)
        kill(usher->main, SIGTERM);
    note_failure(usher, W_EXITCODE(CLAMP(code, 1, UINT8_MAX), 0));
}

static void hear_summons(struct usher *usher, char *summons)
{
    char *shell[] = {(char *)"/bin/sh", (char *)"-c", summons + 1, NULL};
    if (*summons == SUMMONS_GO)
        usher->may_go = true;
    else if (*summons == SUMMONS_DONE)
        usher->done++;
    else if (*summons == SUMMONS_FAILURE)
        hear_failure(usher, summons + 1);
    else if (*summons == SUMMONS_RUN && !usher->is_evicted)
        g_hash_table_add(usher->summoned,
                         GINT_TO_POINTER(brood_start(shell, environ, usher->their_errors)));
}

static char *failure_text(const struct usher *usher, int status)
{
    char words[LAST_WORDS_BYTES + 1] = "";
    off_t size = lseek(usher->their_errors, 0, SEEK_END);
    UNUSED ssize_t got =
        pread(usher->their_errors, words, LAST_WORDS_BYTES, MAX(size - LAST_WORDS_BYTES, 0));
    return g_strdup_printf("%d a command on node %d failed with status %d%s%s", code_of(status),
                           usher->post->dialling.node, code_of(status), *words ? ":\n" : "",
                           g_strchomp(words));
}

static void hear_end(struct usher *usher, const struct news *news)
{
    if (!g_hash_table_remove(usher->summoned, GINT_TO_POINTER(news->pid)) || news->status == 0 ||
        usher->is_evicted)
        return;
    if (is_first(usher)) {
        g_autofree char *text = failure_text(usher, news->status);
        hear_failure(usher, text);
    } else {
        note_failure(usher, news->status);
    }
}

/* The job's own process passes a signal on as it sees fit. On a node without one, all get it. */
static void hear_signal(struct usher *usher, int number)
{
    usher->is_evicted = true;
    if (usher->main)
        kill(usher->main, number);
    else
        family_signal(getpid(), number);
}

static struct news attend(struct usher *usher, int patience_ms)
{
    struct news news = brood_await(&usher->brood, patience_ms);
    if (news.kind == NEWS_SIGNAL)
        hear_signal(usher, news.status);
    else if (news.kind == NEWS_ENDED)
        hear_end(usher, &news);
    else if (news.kind == NEWS_SUMMONS)
        hear_summons(usher, news.summons);
    g_clear_pointer(&news.summons, g_free);
    return news;
}

/* Returns its status. */
static int see_through(struct usher *usher, pid_t pid)
{
    bool had_failed = usher->has_failed;
    usher->main = pid;
    for (;;) {
        struct news news = attend(usher, usher->has_failed && !had_failed ? FAILING_MS : -1);
        if (news.kind == NEWS_SILENCE)
            kill(pid, SIGKILL);
        if (news.kind == NEWS_ENDED && news.pid == pid) {
            usher->main = 0;
            return news.status;
        }
    }
}

static int run(struct usher *usher, char **words, char **environment)
{
    return see_through(usher, brood_start(words, environment, -1));
}

/* In a child, so that signals are heard meanwhile. The nodes are from `first` up to `end`. */
static int summon(struct usher *usher, int32_t first, int32_t end, enum summons_kind kind,
                  const char *text)
{
    pid_t pid = fork();
    if (pid != 0)
        return pid > 0 ? see_through(usher, pid) : W_EXITCODE(EXIT_FAILURE, 0);
    brood_leave();
    struct error err;
    for (int32_t node = first; node < end; node++) {
        if (post_summon(usher->post, node, kind, text, &err))
            continue;
        fprintf(stderr, "croft: %s\n", err.cause);
        _exit(EXIT_FAILURE);
    }
    _exit(EXIT_SUCCESS);
}

static int run_action(struct usher *usher, const char *name, char **words, char **environment)
{
    int status = *words ? run(usher, words, environment) : 0;
    if (status != 0 && !usher->is_evicted)
        fprintf(stderr, "croft: the action %s the job failed with status %d\n", name,
                code_of(status));
    return status;
}

/* So that the action after the job can collect what all the nodes have made. */
static bool hears_all_ends(const struct post *post)
{
    return post->awaits_all && *post->after;
}

static int lead(struct usher *usher, char **command)
{
    const struct post *post = usher->post;
    int status = run_action(usher, "before", post->before, environ);
    if (status != 0 || usher->is_evicted)
        return status;
    if (*post->before && post->launch == LAUNCH_EACH)
        status = summon(usher, 1, post->nodes, SUMMONS_GO, "");
    if (status == 0 && !usher->has_failed && !usher->is_evicted)
        status = run(usher, command, environ);
    while (status == 0 && hears_all_ends(post) && usher->done < post->nodes - 1 &&
           !usher->has_failed && !usher->is_evicted)
        attend(usher, -1);
    status = usher->has_failed ? usher->failure : status;
    if (usher->is_evicted)
        return status;
    usher->has_failed = true; /* no news from the nodes may cut the action short */
    g_autofree char *code = g_strdup_printf("%d", code_of(status));
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "CROFT_JOB_CODE", code, true);
    int of_action = run_action(usher, "after", post->after, environment);
    return status != 0 ? status : of_action;
}

/* Node 0 ends the job, if it can be told. */
static int give_up(struct usher *usher, int status)
{
    g_autofree char *text = failure_text(usher, status);
    if (usher->is_evicted || summon(usher, 0, 1, SUMMONS_FAILURE, text) == 0)
        while (!usher->is_evicted || !brood_is_empty())
            attend(usher, -1);
    return status;
}

static int serve(struct usher *usher)
{
    usher->their_errors = memfd_create("errors", MFD_CLOEXEC);
    while (!usher->is_evicted && !usher->has_failed)
        attend(usher, -1);
    return give_up(usher, usher->failure);
}

static int follow(struct usher *usher, char **command)
{
    const struct post *post = usher->post;
    while (*post->before && !usher->may_go && !usher->is_evicted)
        attend(usher, -1);
    int status = usher->is_evicted ? 0 : run(usher, command, environ);
    if (usher->is_evicted || !*post->after)
        return status;
    if (status != 0)
        return give_up(usher, status);
    return hears_all_ends(post) ? summon(usher, 0, 1, SUMMONS_DONE, "") : 0;
}

/* Each node's scratch directory has a name of its own, and mpirun knows only that of node 0. */
static int become_rank(const char *first_scratch_dir, char **words)
{
    const char *own = getenv("_CONDOR_SCRATCH_DIR");
    g_autoptr(GStrvBuilder) moved = g_strv_builder_new();
    for (; own && *words; words++) {
        g_autoptr(GString) word = g_string_new(*words);
        g_string_replace(word, first_scratch_dir, own, 0);
        g_strv_builder_add(moved, word->str);
    }
    g_auto(GStrv) command = g_strv_builder_end(moved);
    if (own && chdir(own) == 0)
        execv(command[0], command);
    fprintf(stderr, "croft: cannot start a rank in %s: %s\n", own ? own : "its node's directory",
            g_strerror(errno));
    return EXIT_FAILURE;
}

/* So that the job's ad tells of the command's signal, and not of a status that stands for it. */
static _Noreturn void end_as(int status)
{
    if (WIFSIGNALED(status)) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        signal(WTERMSIG(status), SIG_DFL);
        raise(WTERMSIG(status));
        brood_leave();
    }
    _exit(code_of(status));
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("croft-usher runs a job's actions and commands, and is for croft-keeper to run\n",
              stderr);
        return EXIT_USAGE;
    }
    if (argc > 3 && g_str_equal(argv[1], USHER_RANK_OPTION))
        return become_rank(argv[2], argv + 3);
    struct error err;
    OWNED(post) *post = post_read(argv[1], &err);
    struct usher usher = {post, .their_errors = -1};
    if (!post || !brood_init(&usher.brood, post->scratch_dir, &err)) {
        fprintf(stderr, "croft: %s\n", err.cause);
        _exit(EXIT_FAILURE);
    }
    usher.summoned = g_hash_table_new(NULL, NULL);
    if (is_first(&usher))
        end_as(lead(&usher, argv + 2));
    end_as(post->launch == LAUNCH_EACH ? follow(&usher, argv + 2) : serve(&usher));
}
