#include "startd/keeper/shepherd.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "startd/keeper/charge.h"
#include "startd/keeper/spawn.h"
#include "startd/keeper/spool.h"

struct post {
    const struct daemon *daemon; /* for its settings: the loop and the log are the keeper's */
    int notice_pipe;
    int line;
};

/* A message of one byte that carries one descriptor. */
struct parcel {
    struct msghdr message;
    struct iovec payload;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static void parcel_init(struct parcel *parcel)
{
    *parcel = (struct parcel){
        .message = {.msg_iov = &parcel->payload,
                    .msg_iovlen = 1,
                    .msg_control = parcel->control,
                    .msg_controllen = sizeof parcel->control},
        .payload = {&parcel->byte, 1},
    };
}

/* This fails only if the shepherd is dead, which the keeper is about to learn. */
void shepherd_assign(int line, int spool_file)
{
    struct parcel parcel;
    parcel_init(&parcel);
    struct cmsghdr *header = CMSG_FIRSTHDR(&parcel.message);
    *header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &spool_file, sizeof(int));
    sendmsg(line, &parcel.message, MSG_NOSIGNAL);
}

/* The next job's spool file, or -1 if there will be none. */
static int await_assignment(int line)
{
    struct parcel parcel;
    parcel_init(&parcel);
    int spool_file = -1;
    if (recvmsg(line, &parcel.message, MSG_CMSG_CLOEXEC) > 0 && CMSG_FIRSTHDR(&parcel.message))
        memcpy(&spool_file, CMSG_DATA(CMSG_FIRSTHDR(&parcel.message)), sizeof(int));
    return spool_file;
}

/* This fails only if the keeper is dead, and the next one reads the spool. */
static void notify(const struct post *post, struct shepherd_notice notice)
{
    UNUSED ssize_t written = write(post->notice_pipe, &notice, sizeof notice);
}

static void announce_start(const void *post, struct claim_id id, int64_t at_ms)
{
    notify(post, (struct shepherd_notice){id, false, at_ms});
}

static void tend(const struct post *post, int spool_file)
{
    g_autoptr(Keeper__State) state = spool_read_file(spool_file);
    if (!state->run)
        _exit(EXIT_FAILURE);
    charge_tend(post->daemon, state, spool_file, (struct charge_listener){announce_start, post});
    close(spool_file);
    notify(post, (struct shepherd_notice){.id = keeper_id_to(state->run->id), .over = true});
}

/* Holding the keeper's sockets or log would keep them alive after it. */
static void leave_keeper(const struct post *post)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    unsigned low = MIN(post->line, post->notice_pipe);
    unsigned high = MAX(post->line, post->notice_pipe);
    close_range(STDERR_FILENO + 1, low - 1, 0);
    close_range(low + 1, high - 1, 0);
    close_range(high + 1, UINT_MAX, 0);

    setsid();
    prctl(PR_SET_NAME, "croft-shepherd");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static _Noreturn void serve(const struct post *post)
{
    leave_keeper(post);
    for (int spool_file; (spool_file = await_assignment(post->line)) >= 0;)
        tend(post, spool_file);
    _exit(EXIT_SUCCESS);
}

pid_t shepherd_start(const struct daemon *daemon, int notice_pipe, int *line)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    pid_t pid = spawn_deaf_copy();
    if (pid == 0)
        serve(&(struct post){daemon, notice_pipe, ends[1]});
    close(ends[1]);
    if (pid < 0)
        close(ends[0]);
    *line = ends[0];
    return pid;
}
