#include "startd/keeper/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "startd/keeper/execution_hint.h"
#include "startd/keeper/result.h"

enum {
    PROCESSOR_LIMIT = 8192,
    PATH_SHOWN = 800, /* bytes, which leaves room in an error for the cause */
};

enum step {
    STEP_FORK,
    STEP_CGROUP,
    STEP_USER,
    STEP_DIRECTORY,
    STEP_INPUT,
    STEP_OUTPUT,
    STEP_ERROR,
    STEP_EXECUTE,
};

static const struct {
    const char *attempt;
    enum hold_code code; /* 0 if the machine is at fault */
} steps[] = {
    [STEP_FORK] = {"make a process for", HOLD_FAILED_TO_CREATE_PROCESS},
    [STEP_CGROUP] = {"enter the cgroup for", 0},
    [STEP_USER] = {"become the job's user for", 0},
    [STEP_DIRECTORY] = {"enter the initial directory", HOLD_BAD_INITIAL_DIR},
    [STEP_INPUT] = {"open the input file", HOLD_UNABLE_TO_OPEN_INPUT},
    [STEP_OUTPUT] = {"open the output file", HOLD_UNABLE_TO_OPEN_OUTPUT},
    [STEP_ERROR] = {"open the error file", HOLD_UNABLE_TO_OPEN_OUTPUT},
    [STEP_EXECUTE] = {"execute", HOLD_FAILED_TO_CREATE_PROCESS},
};

/* Shared with the child, which makes system calls and writes here, and does nothing else. */
struct birth {
    const struct command *command;
    const struct confines *confines;
    char **cgroup_doors;
    pid_t parent;
    volatile enum step step;
    volatile int error_number; /* 0 unless that step failed */
    const char *volatile hint;
};

static bool redirect(int target, const char *path, int flags)
{
    int fd = open(path, flags | O_NOCTTY | O_CLOEXEC, DEFFILEMODE);
    return fd >= 0 && dup2(fd, target) >= 0;
}

static bool redirect_input(const char *path)
{
    struct stat status;
    if (!redirect(STDIN_FILENO, path, O_RDONLY) || fstat(STDIN_FILENO, &status) != 0)
        return false;
    errno = EISDIR;
    return !S_ISDIR(status.st_mode);
}

/* One file under two names must have one offset too, or each stream overwrites the other. */
static bool redirect_error(const char *path)
{
    struct stat output;
    struct stat error;
    if (fstat(STDOUT_FILENO, &output) == 0 && stat(path, &error) == 0 &&
        output.st_dev == error.st_dev && output.st_ino == error.st_ino)
        return dup2(STDOUT_FILENO, STDERR_FILENO) >= 0;
    return redirect(STDERR_FILENO, path, O_WRONLY | O_CREAT | O_TRUNC);
}

/* Asks the kernel directly: sigaction() refuses the two signals that the C library keeps for
 * itself, and posix_spawn() leaves those ignored in all that descends from it. */
static void reset_signals(void)
{
    static const struct sigaction by_default;
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, &by_default, NULL, NSIG / CHAR_BIT);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static bool write_zero(const char *path)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && write(fd, "0", 1) == 1;
}

static bool enter_cgroup(char *const *doors)
{
    for (; *doors; doors++)
        if (!write_zero(*doors))
            return false;
    return true;
}

/* The keeper may be shielded from the OOM killer, and be in a directory that others cannot reach.
 */
static bool become_user(const struct user *user)
{
    write_zero("/proc/self/oom_score_adj");
    return chdir("/") == 0 && user_become(user);
}

/* A processor may have been taken from us since the startd looked. The job then runs unpinned. */
static void pin(const Keeper__Run *run)
{
    cpu_set_t sets[PROCESSOR_LIMIT / CPU_SETSIZE] = {0};
    for (size_t i = 0; i < run->n_affinity; i++)
        CPU_SET_S(run->affinity[i], sizeof sets, sets);
    sched_setaffinity(0, sizeof sets, sets);
}

/* Returns the step that failed, with errno. */
static enum step become_command(const struct birth *birth)
{
    const struct command *command = birth->command;
    if (!command->output &&
        (dup2(command->capture, STDOUT_FILENO) < 0 || dup2(command->capture, STDERR_FILENO) < 0))
        return STEP_FORK;
    if (!enter_cgroup(birth->cgroup_doors))
        return STEP_CGROUP;
    if (birth->confines->user && !become_user(birth->confines->user))
        return STEP_USER;
    close_range(STDERR_FILENO + 1, UINT_MAX, 0); /* or the job could name them in /proc/self */
    errno = ESRCH;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != birth->parent || setsid() < 0)
        return STEP_FORK;
    if (chdir(command->directory) != 0)
        return STEP_DIRECTORY;
    if (!redirect_input(command->input))
        return STEP_INPUT;
    if (command->output && !redirect(STDOUT_FILENO, command->output, O_WRONLY | O_CREAT | O_TRUNC))
        return STEP_OUTPUT;
    if (command->output && !redirect_error(command->error))
        return STEP_ERROR;
    setrlimit(RLIMIT_NOFILE, &birth->confines->open_files);
    if (birth->confines->pinned_as && birth->confines->pinned_as->n_affinity > 0)
        pin(birth->confines->pinned_as);
    reset_signals();
    execve(command->arguments[0], command->arguments, command->environment);
    return STEP_EXECUTE;
}

static _Noreturn void run_child(struct birth *birth)
{
    birth->step = become_command(birth);
    birth->error_number = errno;
    if (birth->step == STEP_EXECUTE)
        birth->hint = execution_hint(birth->command->arguments[0], birth->error_number);
    _exit(EXIT_FAILURE);
}

/* posix_spawn() is the same vfork(), but tells neither which file was at fault nor the child to
 * die with its parent. Copying the address space is slower, but another user must not share it. */
static pid_t start_child(struct birth *birth)
{
    pid_t pid;
    if (birth->confines->user)
        pid = (pid_t)syscall(SYS_clone, CLONE_VFORK | SIGCHLD, NULL, NULL, NULL, NULL);
    else
        pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork): see above */
    if (pid == 0)
        run_child(birth); /* NOLINT(clang-analyzer-unix.Vfork): see struct birth */
    if (pid < 0)
        birth->error_number = errno;
    return pid;
}

static char *path_of(const struct command *command, enum step step)
{
    const char *streams[STEP_EXECUTE + 1] = {
        [STEP_INPUT] = command->input,
        [STEP_OUTPUT] = command->output,
        [STEP_ERROR] = command->error,
    };
    const char *path = streams[step] ? streams[step] : command->arguments[0];
    if (step == STEP_DIRECTORY)
        return g_strdup(command->directory);
    return g_path_is_absolute(path) ? g_strdup(path)
                                    : g_build_filename(command->directory, path, NULL);
}

static Keeper__Result explain(const struct birth *birth, struct error *err)
{
    int number = birth->error_number;
    enum hold_code code = steps[birth->step].code;
    g_autofree char *path = path_of(birth->command, birth->step);
    error_set(err, "cannot %s %.*s: %s%s", steps[birth->step].attempt, PATH_SHOWN, path,
              g_strerror(number), birth->hint);
    if (!code || number == ENOMEM || number == ENFILE || number == EAGAIN)
        return result_now(KEEPER__OUTCOME__REFUSED, err->cause);
    return result_held(code, number, err->cause);
}

char **command_words(char *const *words, size_t count)
{
    char **vector = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++)
        vector[i] = g_strdup(words[i]);
    return vector;
}

void command_clear(struct command *command)
{
    g_strfreev(command->arguments);
    g_strfreev(command->environment);
}

pid_t spawn(const struct command *command, const struct confines *confines, Keeper__Result *failure,
            struct error *err)
{
    struct birth *birth =
        mmap(NULL, sizeof *birth, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (birth == MAP_FAILED) {
        *failure = explain(&(struct birth){command, .error_number = errno, .hint = ""}, err);
        return -1;
    }
    g_auto(GStrv) doors = cgroup_doors(confines->cgroup);
    *birth = (struct birth){command, confines, doors, getpid(), STEP_FORK, 0, ""};
    pid_t pid = start_child(birth);
    if (birth->error_number != 0) {
        *failure = explain(birth, err);
        pid = -1;
    }
    munmap(birth, sizeof *birth);
    return pid;
}

pid_t spawn_deaf_copy(void)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    if (pid != 0)
        sigprocmask(SIG_SETMASK, &before, NULL);
    return pid;
}
