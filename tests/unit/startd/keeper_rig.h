/* keeper_rig.h: a real croft-keeper in a temporary directory, with the test as its startd.
 * Jobs are attempt 1 of <cluster>.0, and run in that directory. */
#pragma once

#include "common/instant.h"
#include "common/net/connection.h"
#include "startd/keeper/protocol.h"

#define AWAIT_GO "until test -e go; do sleep 0.02; done; "
#define LINGER "sleep 100 & wait"

#define EXPECT_END(rig, cluster, how, number)                                                      \
    do {                                                                                           \
        const Keeper__Result *result = keeper_rig_result(rig, cluster);                            \
        g_assert_cmpint(result->outcome, ==, KEEPER__OUTCOME__##how);                              \
        g_assert_cmpint(result->code, ==, number);                                                 \
    } while (0)

#define EXPECT_FILE(rig, name, expected)                                                           \
    do {                                                                                           \
        g_autofree char *text = keeper_rig_read(rig, name);                                        \
        g_assert_cmpstr(text, ==, expected);                                                       \
    } while (0)

struct keeper_rig {
    char *directory;
    struct event_base *base;
    GPid keeper; /* 0 if there is none */
    struct connection *connection;
    GPtrArray *reports; /* all that came on this connection */
    bool ready;
};

struct keeper_rig *keeper_rig_create(void);
void keeper_rig_destroy(struct keeper_rig *rig);
DEFINE_OWNED(keeper_rig, keeper_rig_destroy)

/* Starts a keeper if there is none, connects, and waits for its list of jobs. */
void keeper_rig_connect(struct keeper_rig *rig);
void keeper_rig_disconnect(struct keeper_rig *rig);

/* Signals the keeper and returns its wait status. */
int keeper_rig_stop(struct keeper_rig *rig, int signal_number);

struct test_job {
    int cluster;
    const char *script; /* for sh -c; if NULL, `executable` is run */
    const char *executable;
    const char *directory, *input, *output, *error; /* each may be NULL */
    int stop_signal;                                /* 0 for SIGTERM */
    int64_t unattended_ms;                          /* 0 for long */
    const char *before, *after; /* scripts, with the file `ticket` and $RIG; each may be NULL */
};

void keeper_rig_run(struct keeper_rig *rig, struct test_job job);
void keeper_rig_order(struct keeper_rig *rig, Keeper__Request__WhatCase what, int cluster);
void keeper_rig_say_unattended(struct keeper_rig *rig, int64_t since_ms);

/* The latest report of a job, or NULL. */
const Keeper__Job *keeper_rig_state(const struct keeper_rig *rig, int cluster);

/* These wait: for a job's start, for its result, for a line in a file, and for the end of the
 * process whose pid a file holds. */
void keeper_rig_await_start(struct keeper_rig *rig, int cluster);
const Keeper__Result *keeper_rig_result(struct keeper_rig *rig, int cluster);
char *keeper_rig_read(struct keeper_rig *rig, const char *name);
void keeper_rig_await_death(struct keeper_rig *rig, const char *name);

/* Whether a shell command succeeds in the directory. */
bool keeper_rig_check(const struct keeper_rig *rig, const char *command);
