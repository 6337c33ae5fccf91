/* main.c: croft-porter, which fills a job's sandbox and empties it. See porter.h. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "classad/files.h"
#include "common/host.h"
#include "startd/porter/carry.h"
#include "startd/porter/dialling.h"
#include "startd/porter/porter.h"
#include "startd/porter/show.h"
#include "startd/porter/summons.h"

enum {
    /* Nothing is lost by giving up before the job has run. */
    FETCH_PATIENCE_MS = 120000,
    EXIT_USAGE = 2,
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

static struct cargo *read_cargo(struct error *err)
{
    g_autofree char *path =
        g_build_filename(variable("CROFT_PRIVATE_DIR"), PORTER_CARGO_FILE, NULL);
    OWNED(classad_context) *context = host_context_create(0);
    OWNED(classad) *description = host_read_ad(context, path);
    if (description)
        return cargo_create(description, err);
    error_set(err, "cannot read %s", path);
    return NULL;
}

static bool carry(struct dialling dialling, const struct cargo *cargo, enum load load,
                  struct fault *fault)
{
    g_autofree char *inventory = g_build_filename(variable("CROFT_PRIVATE_DIR"), "inventory", NULL);
    dialling.converse = dialling.topic == CALL_INPUT ? carry_in : carry_out;
    int64_t bytes = 0;
    dialling.arg = &(struct carry){cargo, variable("_CONDOR_SCRATCH_DIR"), inventory, load, &bytes};
    if (!dialling_persist(&dialling, fault))
        return false;
    printf("%" PRId64 "\n", bytes);
    return true;
}

static bool fetch(struct dialling dialling, const struct cargo *cargo, struct fault *fault)
{
    dialling.topic = CALL_INPUT;
    dialling.patience_ms = MIN(cargo->lease_ms, FETCH_PATIENCE_MS);
    return carry(dialling, cargo, LOAD_ALL, fault);
}

static bool has_succeeded(const struct cargo *cargo)
{
    return g_str_equal(variable("CROFT_JOB_OUTCOME"), "exited") &&
           g_ascii_strtoll(variable("CROFT_JOB_CODE"), NULL, 10) == cargo->success_code;
}

/* A machine that wants its room back grants the time to vacate, which may save the result. */
static bool deliver(struct dialling dialling, const struct cargo *cargo, struct fault *fault)
{
    signal(SIGTERM, SIG_IGN);
    bool evicted = g_str_equal(variable("CROFT_JOB_OUTCOME"), "evicted");
    dialling.topic = evicted ? CALL_INTERMEDIATE : CALL_OUTPUT;
    dialling.patience_ms = cargo->lease_ms;
    if (evicted)
        return cargo->when != RETURN_ON_EXIT_OR_EVICT ||
               carry(dialling, cargo, LOAD_INTERMEDIATE, fault);
    bool is_spoilt = cargo->when == RETURN_ON_SUCCESS && !has_succeeded(cargo);
    return carry(dialling, cargo, is_spoilt ? LOAD_STREAMS : LOAD_ALL, fault);
}

static int move_files(struct dialling dialling, bool inwards)
{
    struct fault fault = {.number = EINVAL};
    OWNED(cargo) *cargo = read_cargo(&fault.err);
    if (cargo && (inwards ? fetch : deliver)(dialling, cargo, &fault))
        return EXIT_SUCCESS;
    for (char *c = fault.err.cause; *c; c++)
        if (g_ascii_iscntrl(*c))
            *c = '?';
    int hold = inwards ? HOLD_TRANSFER_INPUT_ERROR : HOLD_TRANSFER_OUTPUT_ERROR;
    printf("%d %d the transfer of %s files failed: %s\n", fault.number ? hold : 0, fault.number,
           inwards ? "input" : "output", fault.err.cause);
    return EXIT_FAILURE;
}

static int answer(struct dialling dialling, enum call_topic topic, const char *ticket)
{
    struct call_message call = {CALL_ANSWER, topic, dialling.id,
                                .ticket = g_ascii_strtoull(ticket, NULL, 10),
                                .node = dialling.node};
    struct showing showing = {variable("CROFT_JOB_OUTPUT"), variable("CROFT_JOB_ERROR"),
                              variable("_CONDOR_SCRATCH_DIR")};
    struct fault fault;
    AUTO_CHANNEL line;
    bool is_done = dialling_open(dialling.gateway, &line, &fault.err) &&
                   call_through(&line, call, &fault.err) &&
                   (topic == CALL_TAIL ? show_tail(&showing, &line, &fault)
                                       : summons_hand_on(&line, showing.sandbox, &fault));
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    prctl(PR_SET_DUMPABLE, 0); /* The job has our uid, and no business in our memory. */
    struct dialling dialling = {.gateway = argc > 2 ? argv[2] : NULL};
    const char *verb = argc > 3 && dialling_parse_claim(&dialling, argv[3]) ? argv[1] : "";
    if (argc == 4 && (g_str_equal(verb, "fetch") || g_str_equal(verb, "deliver")))
        return move_files(dialling, g_str_equal(verb, "fetch"));
    if (argc == 5 && (g_str_equal(verb, "show") || g_str_equal(verb, "hand")))
        return answer(dialling, g_str_equal(verb, "show") ? CALL_TAIL : CALL_SUMMONS, argv[4]);
    fputs("croft-" PORTER_NAME " moves a job's files, and is for croft-keeper to run\n", stderr);
    return EXIT_USAGE;
}
