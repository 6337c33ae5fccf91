#include "startd/usher/brood.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "startd/porter/summons.h"

enum {
    EXIT_NOT_RUN = 127
};

bool brood_init(struct brood *brood, const char *scratch_dir, struct error *err)
{
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGCONT); /* the keeper continues every process itself */
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    *brood = (struct brood){signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK),
                            summons_listen(scratch_dir, err),
                            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return brood->summonses >= 0 &&
           (brood->signals >= 0 || error_errno(err, "cannot take signals"));
}

void brood_leave(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

pid_t brood_start(char **words, char **environment, int error_fd)
{
    pid_t pid = fork();
    if (pid > 0)
        return pid;
    if (pid == 0) {
        brood_leave();
        if (error_fd >= 0)
            dup2(error_fd, STDERR_FILENO);
        execvpe(words[0], words, environment);
    }
    fprintf(stderr, "croft: cannot execute %s: %s\n", words[0], g_strerror(errno));
    _exit(EXIT_NOT_RUN);
}

/* What the job sends to its own process group, as with `kill 0`, has reached it already. */
static bool is_for_job(const struct signalfd_siginfo *signal)
{
    pid_t sender = (pid_t)signal->ssi_pid;
    bool is_outsider = sender == getppid() || (getsid(sender) >= 0 && getsid(sender) != getsid(0));
    return signal->ssi_signo != SIGCHLD && is_outsider;
}

struct news brood_await(struct brood *brood, int patience_ms)
{
    struct pollfd sources[] = {{brood->signals, .events = POLLIN},
                               {brood->summonses, .events = POLLIN}};
    do {
        for (struct signalfd_siginfo signal; read(brood->signals, &signal, sizeof signal) > 0;)
            if (is_for_job(&signal))
                return (struct news){NEWS_SIGNAL, .status = (int)signal.ssi_signo};
        struct news news = {.kind = NEWS_ENDED};
        if ((news.pid = waitpid(-1, &news.status, WNOHANG)) > 0)
            return news;
        char *summons = summons_take(brood->summonses, brood->seen);
        if (summons)
            return (struct news){NEWS_SUMMONS, .summons = summons};
    } while (poll(sources, G_N_ELEMENTS(sources), patience_ms) != 0);
    return (struct news){.kind = NEWS_SILENCE};
}

bool brood_is_empty(void)
{
    return waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) != 0;
}
