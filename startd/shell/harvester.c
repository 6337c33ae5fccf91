#include "startd/shell/harvester.h"

#include <errno.h>
#include <event2/buffer.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "startd/core/harvest.h"
#include "startd/shell/child.h"
#include "startd/shell/walk.h"

enum {
    READ_BYTES = 16 << 10,
    WALKER_NICENESS = 10, /* which also lowers its priority at the disk */
};

struct walker {
    struct harvester *harvester;
    struct shelf *shelf; /* NULL once its core has gone, and it only remains to be reaped */
    pid_t pid;
    struct event *readable;
    struct evbuffer *input;
};

struct harvester {
    const struct daemon *daemon;
    struct harvest *core;
    struct link *negotiator;
    const struct wire *wire;
    GPtrArray *walkers;
    struct event *timer;
};

static void end_step(const struct harvester *harvester)
{
    daemon_wake_at(harvester->timer, harvest_next_work_ms(harvester->core));
}

/* Hearing a walk */

/* False if no whole record has arrived. */
static bool take_record(const struct walker *walker, int64_t now_ms)
{
    struct walk_record head;
    if (evbuffer_copyout(walker->input, &head, sizeof head) != sizeof head)
        return false;
    size_t length = sizeof head + head.path_bytes;
    const char *record = (const char *)evbuffer_pullup(walker->input, (ssize_t)length);
    if (!record)
        return false;
    if (head.error_number)
        shelf_unreadable(walker->shelf, record + sizeof head, g_strerror(head.error_number),
                         now_ms);
    else
        shelf_found(walker->shelf, record + sizeof head, head.size_bytes, now_ms);
    evbuffer_drain(walker->input, length);
    return true;
}

static void end_walk(struct shelf *shelf, const char *fault)
{
    if (fault)
        shelf_unreadable(shelf, "", fault, daemon_now_ms());
    shelf_walked(shelf, daemon_now_ms());
}

/* Only its exit closes the pipe, so this does not wait. */
static void reap(struct walker *walker)
{
    int status = -1;
    waitpid(walker->pid, &status, 0);
    if (walker->shelf)
        end_walk(walker->shelf, status == 0 ? NULL : "the walk was cut short");
    g_ptr_array_remove(walker->harvester->walkers, walker);
}

static void on_readable(evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct walker *walker = arg;
    const struct harvester *harvester = walker->harvester;
    bool ended = evbuffer_read(walker->input, fd, READ_BYTES) == 0;
    int64_t now_ms = daemon_now_ms();
    while (walker->shelf && take_record(walker, now_ms))
        continue;
    if (ended)
        reap(walker);
    end_step(harvester);
}

/* Starting one */

static _Noreturn void become_walker(const char *top, int output)
{
    child_leave_startd(output, STDERR_FILENO);
    close(STDERR_FILENO); /* whoever started the startd may be waiting for its end */
    setpriority(PRIO_PROCESS, 0, WALKER_NICENESS);
    FILE *out = fdopen(STDOUT_FILENO, "w");
    _exit(out && walk_directory(top, out) ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* Sets `*input` to our end of its pipe, or returns -1 with errno. */
static pid_t fork_walker(const char *top, int *input)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    pid_t pid = fork();
    if (pid == 0)
        become_walker(top, ends[1]);
    close(ends[1]);
    if (pid < 0)
        close(ends[0]);
    *input = ends[0];
    return pid;
}

static void start_walker(struct harvester *harvester, guint directory)
{
    const GArray *directories = harvester->daemon->settings->startd.data_dirs;
    struct shelf *shelf = harvest_shelf(harvester->core, directory);
    int fd = -1;
    pid_t pid =
        fork_walker(g_array_index(directories, struct data_dir_settings, directory).path, &fd);
    if (pid < 0) {
        end_walk(shelf, g_strerror(errno));
        return;
    }
    evutil_make_socket_nonblocking(fd);
    struct walker *walker = g_new(struct walker, 1);
    *walker = (struct walker){
        .harvester = harvester,
        .shelf = shelf,
        .pid = pid,
        .readable =
            event_new(harvester->daemon->base, fd, EV_READ | EV_PERSIST, on_readable, walker),
        .input = evbuffer_new(),
    };
    event_add(walker->readable, NULL);
    g_ptr_array_add(harvester->walkers, walker);
}

static void walker_destroy(struct walker *walker)
{
    int fd = event_get_fd(walker->readable);
    event_free(walker->readable);
    close(fd);
    evbuffer_free(walker->input);
    g_free(walker);
}

/* Steps */

static void on_timer(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct harvester *harvester = arg;
    g_autoptr(GArray) walks = g_array_new(false, false, sizeof(guint));
    AUTO_MESSAGE report = {0};
    if (harvest_work(harvester->core, daemon_now_ms(), walks, &report))
        link_send_message(harvester->negotiator, harvester->wire, &report);
    for (guint i = 0; i < walks->len; i++)
        start_walker(harvester, g_array_index(walks, guint, i));
    end_step(harvester);
}

struct harvester *harvester_create(const struct daemon *daemon)
{
    struct harvester *harvester = g_new(struct harvester, 1);
    *harvester = (struct harvester){
        .daemon = daemon,
        .walkers = g_ptr_array_new_with_free_func((GDestroyNotify)walker_destroy),
        .timer = evtimer_new(daemon->base, on_timer, harvester),
    };
    return harvester;
}

static void retire_core(struct harvester *harvester)
{
    for (guint i = 0; i < harvester->walkers->len; i++) {
        struct walker *walker = harvester->walkers->pdata[i];
        kill(walker->pid, SIGKILL);
        walker->shelf = NULL;
    }
    g_clear_pointer(&harvester->core, harvest_destroy);
}

void harvester_destroy(struct harvester *harvester)
{
    retire_core(harvester);
    g_ptr_array_unref(harvester->walkers);
    event_free(harvester->timer);
    g_free(harvester);
}

void harvester_restart(struct harvester *harvester, struct link *negotiator,
                       const struct wire *wire)
{
    const struct daemon *daemon = harvester->daemon;
    retire_core(harvester);
    harvester->core = harvest_create(&daemon->settings->startd, daemon->notes, daemon_now_ms());
    harvester->negotiator = negotiator;
    harvester->wire = wire;
    end_step(harvester);
}

void harvester_connected(struct harvester *harvester)
{
    harvest_connected(harvester->core);
    end_step(harvester);
}

void harvester_disconnected(struct harvester *harvester)
{
    harvest_disconnected(harvester->core);
    end_step(harvester);
}

void harvester_receive(struct harvester *harvester, const struct message *message)
{
    harvest_receive(harvester->core, message, daemon_now_ms());
    end_step(harvester);
}
