/* summons.h: a word from one node of a job to another's usher. It needs no port, key or login.
 *
 *     croft-rsh -> startd -> negotiator -> startd -> keeper -> croft-porter -> croft-usher
 *
 * The call ends as soon as the word is delivered, so a running job depends on no daemon. */
#pragma once

#include "startd/porter/dialling.h"

enum summons_kind {
    SUMMONS_RUN = 'r',     /* a shell command */
    SUMMONS_GO = 'g',      /* the action before the job has succeeded */
    SUMMONS_DONE = 'd',    /* to node 0: the executable has succeeded here */
    SUMMONS_FAILURE = 'f', /* to node 0: an exit status, a blank, and what to tell the user */
};

/* `dialling` has the gateway, the claim, and the node to reach. */
bool summons_send(struct dialling dialling, enum summons_kind kind, const char *text,
                  struct error *err);

/* The porter's part. */
bool summons_hand_on(const struct channel *line, const char *scratch_dir, struct fault *fault);

/* The usher's: a socket in the scratch directory, or -1. */
int summons_listen(const char *scratch_dir, struct error *err);

/* The caller's text of the next one that waits: its kind, then the rest. NULL if there is none. One
 * that is sent again, after a broken call, is known by `seen`: a set that owns its strings. */
char *summons_take(int socket, GHashTable *seen);
