#include "tests/unit/startd/keeper_rig.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    HANG_LIMIT_S = 120,
    PAUSE_US = 2000,
};

static void turn(struct keeper_rig *rig)
{
    event_base_loop(rig->base, EVLOOP_NONBLOCK);
    g_usleep(PAUSE_US);
}

static void on_frame(void *arg, const uint8_t *bytes, size_t length)
{
    struct keeper_rig *rig = arg;
    Keeper__Report *report = keeper__report__unpack(NULL, length, bytes);
    g_assert_nonnull(report);
    rig->ready |= report->what_case == KEEPER__REPORT__WHAT_READY_UNATTENDED_SINCE_MS;
    g_ptr_array_add(rig->reports, report);
}

static void on_closed(void *arg, UNUSED const char *cause)
{
    keeper_rig_disconnect(arg);
}

/* An orphan would keep the output of a failed test open, and whoever reads that waiting. */
static void die_with_test(UNUSED void *arg)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static void start_keeper(struct keeper_rig *rig)
{
    const char *arguments[] = {KEEPER_PROGRAM, "--config", "config", NULL};
    g_assert_true(g_spawn_async(rig->directory, (char **)arguments, NULL, G_SPAWN_DO_NOT_REAP_CHILD,
                                die_with_test, NULL, &rig->keeper, NULL));
}

void keeper_rig_connect(struct keeper_rig *rig)
{
    if (!rig->keeper)
        start_keeper(rig);
    g_autofree char *path = g_build_filename(rig->directory, "keeper.sock", NULL);
    struct connection_handlers handlers = {on_frame, on_closed, rig};
    struct error err;
    g_ptr_array_set_size(rig->reports, 0);
    for (rig->ready = false; !rig->ready; turn(rig))
        if (!rig->connection)
            rig->connection = connection_dial(rig->base, path, handlers, &err);
}

void keeper_rig_disconnect(struct keeper_rig *rig)
{
    g_clear_pointer(&rig->connection, connection_destroy);
}

int keeper_rig_stop(struct keeper_rig *rig, int signal_number)
{
    int status = 0;
    kill(rig->keeper, signal_number);
    while (rig->connection)
        turn(rig);
    g_assert_cmpint(waitpid(rig->keeper, &status, 0), ==, rig->keeper);
    rig->keeper = 0;
    return status;
}

struct keeper_rig *keeper_rig_create(void)
{
    alarm(HANG_LIMIT_S);
    signal(SIGPIPE, SIG_IGN);
    struct keeper_rig *rig = g_new0(struct keeper_rig, 1);
    rig->directory = g_dir_make_tmp("keeper-XXXXXX", NULL);
    rig->base = event_base_new();
    rig->reports = g_ptr_array_new_with_free_func(keeper_free_unpacked);
    g_assert_true(keeper_rig_check(rig, "printf '%s\\n' \"RUN = $PWD\" 'LOG = $(RUN)' "
                                        "'SPOOL = $(RUN)' 'EXECUTE = $(RUN)/execute' "
                                        "'BASE_CGROUP =' >config"));
    keeper_rig_connect(rig);
    return rig;
}

void keeper_rig_destroy(struct keeper_rig *rig)
{
    if (rig->keeper)
        g_assert_cmpint(keeper_rig_stop(rig, SIGTERM), ==, 0);
    g_assert_true(keeper_rig_check(rig, "rmdir execute && rm -r \"$PWD\""));
    g_ptr_array_unref(rig->reports);
    event_base_free(rig->base);
    g_free(rig->directory);
    g_free(rig);
}

static void send_request(struct keeper_rig *rig, const Keeper__Request *request)
{
    g_autoptr(GByteArray) bytes = keeper_pack(&request->base);
    connection_send(rig->connection, bytes->data, bytes->len);
    turn(rig);
}

static char *text_or(const char *text, const char *otherwise)
{
    return (char *)(text ? text : otherwise);
}

static char *scratch_variable(const struct keeper_rig *rig, struct claim_id id)
{
    OWNED(classad_context) *context = classad_context_create(1);
    g_autofree char *path = g_build_filename(rig->directory, "config", NULL);
    struct error err;
    OWNED(settings) *settings =
        settings_load(&(struct config_request){.path = path}, SETTINGS_HOST, context, &err);
    g_autofree char *scratch_dir = keeper_scratch_path(&settings->host, id);
    return g_strconcat("_CONDOR_SCRATCH_DIR=", scratch_dir, NULL);
}

struct test_errand {
    Keeper__Errand errand;
    const char *arguments[3];
    Keeper__File ticket;
    Keeper__File *files[1];
};

static Keeper__Errand *errand_of(struct test_errand *room, const char *script, char **variable)
{
    *room = (struct test_errand){
        KEEPER__ERRAND__INIT, {"/bin/sh", "-c", script}, KEEPER__FILE__INIT, {&room->ticket}};
    room->ticket.name = (char *)"ticket";
    room->ticket.content = (char *)"admit one\n";
    room->errand.arguments = (char **)room->arguments;
    room->errand.n_arguments = G_N_ELEMENTS(room->arguments);
    room->errand.environment = variable;
    room->errand.files = room->files;
    room->errand.n_environment = room->errand.n_files = 1;
    return script ? &room->errand : NULL;
}

void keeper_rig_run(struct keeper_rig *rig, struct test_job job)
{
    struct claim_id claim = {{job.cluster, 0}, 1};
    g_autofree char *scratch = scratch_variable(rig, claim);
    const char *arguments[] = {text_or(job.executable, "/bin/sh"), "-c", job.script};
    const char *environment[] = {"PATH=/usr/bin:/bin", scratch};
    Keeper__Id id = keeper_id_from(claim);
    Keeper__Run run = KEEPER__RUN__INIT;
    run.id = &id;
    run.record = (ProtobufCBinaryData){sizeof "record", (uint8_t *)"record"};
    run.arguments = (char **)arguments;
    run.n_arguments = job.script ? G_N_ELEMENTS(arguments) : 1;
    run.environment = (char **)environment;
    run.n_environment = G_N_ELEMENTS(environment);
    run.directory = text_or(job.directory, rig->directory);
    run.input = text_or(job.input, "/dev/null");
    run.output = text_or(job.output, "/dev/null");
    run.error = text_or(job.error, "/dev/null");
    run.stop_signal = job.stop_signal ? job.stop_signal : SIGTERM;
    run.unattended_ms = job.unattended_ms ? job.unattended_ms : HANG_LIMIT_S * INT64_C(1000);
    g_autofree char *place = g_strconcat("RIG=", rig->directory, NULL);
    struct test_errand errands[2];
    run.before = errand_of(&errands[0], job.before, &place);
    run.after = errand_of(&errands[1], job.after, &place);

    Keeper__Request request = KEEPER__REQUEST__INIT;
    request.what_case = KEEPER__REQUEST__WHAT_RUN;
    request.run = &run;
    send_request(rig, &request);
}

void keeper_rig_order(struct keeper_rig *rig, Keeper__Request__WhatCase what, int cluster)
{
    Keeper__Id id = keeper_id_from((struct claim_id){{cluster, 0}, 1});
    Keeper__Request request = KEEPER__REQUEST__INIT;
    request.what_case = what;
    request.forget = &id;
    send_request(rig, &request);
}

void keeper_rig_say_unattended(struct keeper_rig *rig, int64_t since_ms)
{
    Keeper__Request request = KEEPER__REQUEST__INIT;
    request.what_case = KEEPER__REQUEST__WHAT_UNATTENDED_SINCE_MS;
    request.unattended_since_ms = since_ms;
    send_request(rig, &request);
}

const Keeper__Job *keeper_rig_state(const struct keeper_rig *rig, int cluster)
{
    for (guint i = rig->reports->len; i-- > 0;) {
        const Keeper__Report *report = rig->reports->pdata[i];
        bool of_job = report->what_case == KEEPER__REPORT__WHAT_HELD ||
                      report->what_case == KEEPER__REPORT__WHAT_CHANGED;
        if (of_job && report->held->id->cluster == cluster)
            return report->held;
    }
    return NULL;
}

void keeper_rig_await_start(struct keeper_rig *rig, int cluster)
{
    const Keeper__Job *state = NULL;
    while (!(state = keeper_rig_state(rig, cluster)) || !(state->has_started_ms || state->result))
        turn(rig);
    g_assert_true(state->has_started_ms);
}

const Keeper__Result *keeper_rig_result(struct keeper_rig *rig, int cluster)
{
    const Keeper__Job *state = NULL;
    while (!(state = keeper_rig_state(rig, cluster)) || !state->result)
        turn(rig);
    return state->result;
}

char *keeper_rig_read(struct keeper_rig *rig, const char *name)
{
    g_autofree char *path = g_build_filename(rig->directory, name, NULL);
    for (;; turn(rig)) {
        g_autofree char *text = NULL;
        if (g_file_get_contents(path, &text, NULL, NULL) && g_str_has_suffix(text, "\n"))
            return g_steal_pointer(&text);
    }
}

void keeper_rig_await_death(struct keeper_rig *rig, const char *name)
{
    g_autofree char *pid = keeper_rig_read(rig, name);
    g_autofree char *path = g_strdup_printf("/proc/%s/stat", g_strchomp(pid));
    for (;; turn(rig)) {
        g_autofree char *status = NULL;
        if (!g_file_get_contents(path, &status, NULL, NULL) || strstr(status, ") Z "))
            return;
    }
}

bool keeper_rig_check(const struct keeper_rig *rig, const char *command)
{
    const char *arguments[] = {"/bin/sh", "-c", command, NULL};
    int status = -1;
    g_spawn_sync(rig->directory, (char **)arguments, NULL, 0, NULL, NULL, NULL, NULL, &status,
                 NULL);
    return status == 0;
}
