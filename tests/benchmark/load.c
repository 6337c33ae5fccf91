/* croft-load: plays many startds, each with the real core and a connection of its own.
 *
 *     croft-load CONFIG MACHINES
 *
 * MACHINES is as for `croft simulate`, and gives their names and sizes; in all else they are like
 * this host. Jobs run until they are told to end: a number on stdin has
 * that many end, chosen at random, as fast as the negotiator fills their places. Whenever its
 * counts have changed it prints the machines that are in the pool, the jobs that run, and the jobs
 * that have ever started. It exits at the end of stdin. Tasks' jobs are load_tasks.h's. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "common/daemon/daemon.h"
#include "common/host.h"
#include "startd/shell/detect.h"
#include "tests/benchmark/load_tasks.h"
#include "tools/simulator/machines.h"

enum {
    DIALLING_LIMIT = 32, /* each dial is a thread, and all of them share this host */
    CORES_PER_VACANCY = 500,
    REPORT_US = 20000,
};

struct load {
    struct event_base *base;
    struct route *route;
    struct wire wire;
    struct notes notes;
    GPtrArray *nodes;
    GQueue undialled;
    GArray *running; /* struct occupant */
    GRand *random;
    int64_t dialling, joined, started;
    int64_t to_end;
    int64_t fewest_running; /* no job ends while so few run */
    char *last_report;
};

struct node {
    struct load *load;
    struct startd *startd;
    struct bay *bay;
    struct link *link; /* NULL until its turn to dial */
    struct event *timer;
    bool has_joined;
};

struct occupant {
    struct node *node;
    struct claim_id id;
};

static void run_job(struct node *node, const struct claim_message *claim)
{
    struct load *load = node->load;
    struct claim_id id = claim->id;
    g_autofree char *scratch_dir = g_strdup_printf("/var/lib/croft/execute/dir_%d.%d.%d_0123abcd",
                                                   id.job.cluster, id.job.proc, id.attempt);
    if (!bay_run(node->bay, claim))
        g_array_append_val(load->running, ((struct occupant){node, id}));
    load->started++;
    startd_job_started(node->startd, id, scratch_dir, daemon_now_ms());
}

static void perform_actions(struct node *node)
{
    GArray *outbox = startd_outbox(node->startd);
    for (guint i = 0; i < outbox->len; i++) {
        const struct startd_action *action = &g_array_index(outbox, struct startd_action, i);
        if (action->kind == STARTD_SEND)
            bay_precede(node->bay, &action->message);
        if (action->kind == STARTD_SEND && node->link)
            link_send_message(node->link, &node->load->wire, &action->message);
        else if (action->kind == STARTD_RUN)
            run_job(node, &action->run.claim);
        else if ((action->kind == STARTD_INTERRUPT || action->kind == STARTD_KILL) &&
                 !bay_stop(node->bay, action->id))
            g_error("job %d.%d was evicted", action->id.job.cluster, action->id.job.proc);
    }
    g_array_set_size(outbox, 0);
    daemon_wake_at(node->timer, startd_next_work_ms(node->startd));
}

static void after_ending(void *node)
{
    perform_actions(node);
}

static void end_jobs(struct load *load)
{
    for (; load->to_end > 0 && load->running->len > load->fewest_running; load->to_end--) {
        guint chosen = g_rand_int_range(load->random, 0, (int32_t)load->running->len);
        struct occupant occupant = g_array_index(load->running, struct occupant, chosen);
        g_array_remove_index_fast(load->running, chosen);
        startd_job_ended(occupant.node->startd,
                         &(struct ended_message){occupant.id, daemon_now_ms(), CLAIM_EXITED,
                                                 .user_cpu_ms = chosen, .peak_memory_kib = chosen});
        perform_actions(occupant.node);
    }
}

static void on_timer(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct node *node = arg;
    struct machine_readings readings = {g_rand_double_range(node->load->random, 20, 30), 0};
    startd_observe(node->startd, readings);
    startd_work(node->startd, daemon_now_ms());
    perform_actions(node);
}

static void dial_some(struct load *load);

static void on_up(void *arg)
{
    struct node *node = arg;
    startd_connected(node->startd, daemon_now_ms());
    perform_actions(node);
}

static void on_frame(void *arg, const uint8_t *bytes, size_t length)
{
    struct node *node = arg;
    struct load *load = node->load;
    AUTO_MESSAGE message = {0};
    if (!link_decode(node->link, &load->wire, bytes, length, &message))
        return;
    if (message.kind == MESSAGE_WELCOME) {
        node->has_joined = true;
        load->joined++;
        load->dialling--;
        dial_some(load);
    }
    bay_hear(node->bay, &message);
    startd_receive(node->startd, &message, daemon_now_ms());
    perform_actions(node);
    end_jobs(load);
}

static void on_down(void *arg, UNUSED const char *cause)
{
    struct node *node = arg;
    struct load *load = node->load;
    g_clear_pointer(&node->link, link_destroy);
    --*(node->has_joined ? &load->joined : &load->dialling);
    node->has_joined = false;
    startd_disconnected(node->startd, daemon_now_ms());
    perform_actions(node);
    g_queue_push_tail(&load->undialled, node);
    dial_some(load);
}

static void dial_some(struct load *load)
{
    for (; load->dialling < DIALLING_LIMIT && load->undialled.length > 0; load->dialling++) {
        struct node *node = g_queue_pop_head(&load->undialled);
        node->link = link_along(load->base, load->route, &load->notes,
                                (struct link_handlers){on_up, on_frame, on_down, node});
    }
}

static void on_order(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct load *load = arg;
    char line[32];
    if (!fgets(line, sizeof line, stdin)) {
        event_base_loopbreak(load->base);
        return;
    }
    load->to_end = g_ascii_strtoll(line, NULL, 10);
    load->fewest_running = load->running->len - load->running->len / CORES_PER_VACANCY - 1;
    end_jobs(load);
}

static void on_report_due(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct load *load = arg;
    g_autofree char *last = load->last_report;
    load->last_report =
        g_strdup_printf("%" PRId64 " %u %" PRId64, load->joined, load->running->len, load->started);
    if (g_strcmp0(last, load->last_report) != 0)
        puts(load->last_report);
    fflush(stdout);
}

static void node_destroy(void *doomed)
{
    struct node *node = doomed;
    link_destroy(node->link);
    event_free(node->timer);
    bay_destroy(node->bay);
    startd_destroy(node->startd);
    g_free(node);
}

static bool add_nodes(struct load *load, const struct settings *settings, const GArray *machines,
                      struct error *err)
{
    struct machine_description here;
    if (!detect_machine(settings, load->wire.context, &here, err))
        return false;
    OWNED(classad) *facts = classad_retain(here.facts);
    detect_forget(&here);
    for (guint i = 0; i < machines->len; i++) {
        struct startd_setup setup = {load->wire.kinds, settings,
                                     .machine =
                                         g_array_index(machines, struct machine_description, i)};
        setup.machine.facts = facts;
        struct node *node = g_new(struct node, 1);
        *node = (struct node){load, startd_create(&setup, daemon_now_ms(), err),
                              .timer = evtimer_new(load->base, on_timer, node)};
        node->bay =
            bay_create(load->base, node->startd, &load->wire, &node->link, after_ending, node);
        g_ptr_array_add(load->nodes, node);
        if (!node->startd)
            return false;
        startd_keeper_ready(node->startd, daemon_now_ms(), daemon_now_ms());
        g_queue_push_tail(&load->undialled, node);
    }
    return true;
}

static void serve(struct load *load)
{
    struct event *orders =
        event_new(load->base, STDIN_FILENO, EV_READ | EV_PERSIST, on_order, load);
    struct event *report = event_new(load->base, -1, EV_PERSIST, on_report_due, load);
    event_add(orders, NULL);
    event_add(report, &(struct timeval){.tv_usec = REPORT_US});
    dial_some(load);
    event_base_dispatch(load->base);
    event_free(orders);
    event_free(report);
}

static bool play(const struct settings *settings, struct wire wire, const GArray *machines,
                 struct error *err)
{
    OWNED(route) *route = route_create(&settings->host, ROUTE_OF_HOST, err);
    g_autoptr(GArray) running = g_array_new(false, false, sizeof(struct occupant));
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct load load = {event_base_new(),
                        route,
                        wire,
                        .running = running,
                        .random = random,
                        .nodes = g_ptr_array_new_with_free_func(node_destroy)};
    bool ready = route && add_nodes(&load, settings, machines, err);
    if (ready)
        serve(&load);
    g_ptr_array_unref(load.nodes);
    g_queue_clear(&load.undialled);
    g_free(load.last_report);
    connection_loop_destroy(load.base);
    return ready;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("Usage: croft-load CONFIG MACHINES\n", stderr);
        return 2;
    }
    signal(SIGPIPE, SIG_IGN);
    struct error err;
    OWNED(classad_context) *context = host_context_create(1);
    OWNED(resource_kinds) *kinds = resource_kinds_create();
    OWNED(settings) *settings =
        settings_load(&(struct config_request){.path = argv[1], "STARTD"},
                      SETTINGS_HOST | SETTINGS_STARTD | SETTINGS_SLOTS, context, &err);
    g_autoptr(GArray) machines = settings ? machines_read(context, kinds, argv[2], &err) : NULL;
    if (machines && play(settings, (struct wire){context, kinds}, machines, &err))
        return EXIT_SUCCESS;
    error_report(&err);
    return EXIT_FAILURE;
}
