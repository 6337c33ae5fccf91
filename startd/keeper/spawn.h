/* spawn.h: starting the first process of a job or an errand, or saying why it did not start. */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "startd/keeper/cgroup.h"
#include "startd/keeper/user.h"

/* It owns the two vectors. */
struct command {
    const char *directory; /* the other paths may be relative to it */
    char **arguments;      /* the first is the executable */
    char **environment;
    const char *input;
    const char *output; /* if NULL, output and error go to `capture` */
    const char *error;
    int capture;
};

/* A copy that ends in NULL. */
char **command_words(char *const *words, size_t count);
void command_clear(struct command *command);

struct confines {
    const struct user *user; /* NULL to stay the caller's */
    const struct cgroup *cgroup;
    struct rlimit open_files;
    const Keeper__Run *pinned_as; /* or NULL */
};

/* The process enters its confines before it touches a file that the command names. It leads a new
 * session, has only its three standard descriptors and no signal blocked or ignored, and is killed
 * if the caller dies. The caller must have blocked every signal. On failure this returns -1 and
 * sets `failure`, which borrows `err`. */
pid_t spawn(const struct command *command, const struct confines *confines, Keeper__Result *failure,
            struct error *err);

/* As fork(), but the child has every signal blocked, or the keeper's handlers would answer for it.
 */
pid_t spawn_deaf_copy(void);
