/* croft-pilot: runs a task's job, as the job's user and in its scratch directory.
 *
 * The startd puts it in front of the job's command. It starts the payload, serves it ranges if it
 * draws any, puts its outputs in place, and stays until the negotiator has the result on disk. It
 * then ends as the payload did. */
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "common/descriptor.h"
#include "startd/pilot/command.h"
#include "startd/pilot/counter.h"
#include "startd/pilot/errands.h"
#include "startd/pilot/files.h"
#include "startd/pilot/yield.h"

enum {
    PARTING_S = 5 /* for its last results, once it has been told to leave */
};

/* Those by which a job can choose to be stopped. */
static const int stop_signals[] = {SIGTERM, SIGINT,  SIGHUP,  SIGQUIT,
                                   SIGUSR1, SIGUSR2, SIGTSTP, SIGXCPU};

struct pilot {
    struct order *order;
    struct event_base *base;
    struct uplink *uplink;
    struct counter *counter; /* or NULL */
    GPtrArray *signals;      /* events */
    pid_t payload;           /* 0 unless it runs */
    int status;
    bool must_leave;
    bool is_out_of_time;
};

static void on_child(UNUSED evutil_socket_t signal, UNUSED short what, void *arg)
{
    struct pilot *pilot = arg;
    if (pilot->payload && waitpid(pilot->payload, &pilot->status, WNOHANG) > 0)
        pilot->payload = 0;
}

static void on_stop_signal(evutil_socket_t signal, UNUSED short what, void *arg)
{
    struct pilot *pilot = arg;
    pilot->must_leave = true;
    if (pilot->counter)
        counter_stop(pilot->counter);
    if (pilot->payload)
        kill(pilot->payload, signal);
}

static void catch_signal(struct pilot *pilot, int signal, event_callback_fn handler)
{
    struct event *event = evsignal_new(pilot->base, signal, handler, pilot);
    evsignal_add(event, NULL);
    g_ptr_array_add(pilot->signals, event);
}

static void catch_signals(struct pilot *pilot)
{
    catch_signal(pilot, SIGCHLD, on_child);
    for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++)
        catch_signal(pilot, stop_signals[i], on_stop_signal);
}

/* The payload */

static bool start_payload(struct pilot *pilot, struct payload_command *command, struct error *err)
{
    AUTO_FD inherited = -1;
    if (pilot->order->draws_ranges &&
        !(pilot->counter = counter_create(pilot->base, pilot->order, pilot->uplink,
                                          &command->environment, &inherited, err)))
        return false;
    catch_signals(pilot);
    g_autoptr(GError) failure = NULL;
    return g_spawn_async_with_pipes_and_fds(
               NULL, (const char *const *)command->words, (const char *const *)command->environment,
               G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CHILD_INHERITS_STDIN, NULL, NULL, -1, -1, -1,
               &inherited, &(int){COUNTER_FD}, inherited >= 0, &pilot->payload, NULL, NULL, NULL,
               &failure) ||
           error_set(err, "%s", failure->message);
}

/* A payload that was told to leave may exit with 0 and have done half its work. */
static bool run_payload(struct pilot *pilot, char *const *words, struct error *err)
{
    __attribute__((cleanup(payload_command_clear))) struct payload_command command = {0};
    if (!payload_command_make(pilot->order, words, &command, err) ||
        !start_payload(pilot, &command, err))
        return false;
    while (pilot->payload)
        event_base_loop(pilot->base, EVLOOP_ONCE);
    if (pilot->counter)
        counter_drain(pilot->counter);
    if (pilot->counter && counter_complaint(pilot->counter))
        return error_set(err, "%s", counter_complaint(pilot->counter));
    if (pilot->status == 0)
        return !pilot->must_leave || error_set(err, "it was told to leave");
    g_autofree char *said = files_last_complaint();
    return error_set(err, "%s", said ? said : "");
}

static bool do_work(struct pilot *pilot, char *const *words, struct result *result,
                    struct error *err)
{
    struct order *order = pilot->order;
    if (order->role == AS_REGISTER || order->role == AS_CLOSE)
        return (order->role == AS_CLOSE ? errand_close : errand_register)(order, err);
    if ((order->role == AS_MERGE && !yield_prepare_merge(order, err)) ||
        (order->has_payload && !run_payload(pilot, words, err)))
        return false;
    result->scratch_kib = files_size_kib(".");
    yield_logs(order, false);
    return order->draws_ranges ||
           (order->role == AS_MERGE ? yield_merge : yield_job)(order, result->outputs, err);
}

/* The end */

static void on_time_up(UNUSED evutil_socket_t fd, UNUSED short what, void *pilot)
{
    ((struct pilot *)pilot)->is_out_of_time = true;
}

static bool await_acceptance(struct pilot *pilot)
{
    struct event *patience = evtimer_new(pilot->base, on_time_up, pilot);
    while (!uplink_is_settled(pilot->uplink) && !uplink_is_void(pilot->uplink) &&
           !pilot->is_out_of_time) {
        if (pilot->must_leave && !evtimer_pending(patience, NULL))
            evtimer_add(patience, &(struct timeval){.tv_sec = PARTING_S});
        event_base_loop(pilot->base, EVLOOP_ONCE);
    }
    event_free(patience);
    return uplink_is_settled(pilot->uplink);
}

/* Returns a status as wait() gives it. */
static int fly(struct pilot *pilot, char *const *words)
{
    struct error err;
    struct result result = {RESULT_DONE, .outputs = output_array_create()};
    bool is_done = do_work(pilot, words, &result, &err);
    if (!is_done) {
        if (pilot->status == 0)
            error_report(&err);
        yield_logs(pilot->order, !pilot->must_leave);
        g_clear_pointer(&result.outputs, g_array_unref);
        result = (struct result){RESULT_FAILED, .complaint = g_strdup(err.cause)};
    }
    uplink_report(pilot->uplink, result);
    if (await_acceptance(pilot) && is_done)
        yield_tidy(pilot->order);
    return is_done || pilot->status != 0 ? pilot->status : W_EXITCODE(EXIT_FAILURE, 0);
}

static void pilot_clear(struct pilot *pilot)
{
    counter_destroy(pilot->counter);
    uplink_destroy(pilot->uplink);
    g_ptr_array_unref(pilot->signals);
    event_base_free(pilot->base);
    order_destroy(pilot->order);
}

int main(int argc, char **argv)
{
    struct error err;
    g_set_prgname("croft-pilot");
    struct pilot pilot = {.order = argc > 1 ? order_read(&err) : NULL};
    if (!pilot.order) {
        if (argc <= 1)
            error_set(&err, "only a startd starts this program");
        error_report(&err);
        return EXIT_FAILURE;
    }
    signal(SIGPIPE, SIG_IGN);
    pilot.base = event_base_new();
    pilot.signals = g_ptr_array_new_with_free_func((GDestroyNotify)event_free);
    pilot.uplink = uplink_create(pilot.base, pilot.order);
    int status = fly(&pilot, argv + 1);
    pilot_clear(&pilot);
    if (WIFSIGNALED(status)) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        signal(WTERMSIG(status), SIG_DFL);
        raise(WTERMSIG(status));
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
}
