/* brood.h: the usher's children, and the one place where it waits. */
#pragma once

#include <sys/types.h>

#include "common/error.h"

struct brood {
    int signals;
    int summonses;
    GHashTable *seen; /* as summons.h wants it */
};

enum news_kind {
    NEWS_ENDED,
    NEWS_SIGNAL, /* for the usher, and so meant for the job */
    NEWS_SUMMONS,
    NEWS_SILENCE,
};

struct news {
    enum news_kind kind;
    pid_t pid;
    int status;    /* as wait() gives it; or the signal */
    char *summons; /* the caller's */
};

/* From now on signals come as news, and orphans become the usher's children. */
bool brood_init(struct brood *brood, const char *scratch_dir, struct error *err);

/* In a child that goes on without exec(). */
void brood_leave(void);

/* Looks the first word up in PATH. `error_fd` replaces stderr, unless it is -1. A command that
 * cannot be run says so there, and exits with 127. */
pid_t brood_start(char **words, char **environment, int error_fd);

/* `patience_ms` may be -1, for no end to it. */
struct news brood_await(struct brood *brood, int patience_ms);

bool brood_is_empty(void);
