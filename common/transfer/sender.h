/* sender.h: the end of a line that reads files and sends them. */
#pragma once

#include "common/transfer/line.h"

struct sender {
    const struct channel *line;
    int sandbox; /* the directory that paths start from and may not leave; -1 if they are absolute
                  */
    int64_t *tally_bytes; /* grows by the contents of the files; may be NULL */
};

struct consignment {
    const char *path;
    const char *name;  /* as it travels; if empty, a directory's contents go to the top */
    bool is_file;      /* a directory will not do */
    mode_t added_mode; /* of a file */
};

/* A file, or a directory with all that is in it. A link to a file is sent as that file. After a
 * fault with a number, the line is good for other files and for the end. */
bool sender_add(const struct sender *sender, struct consignment consignment, struct fault *fault);

/* Tells of `own`, unless that is NULL, and waits until the receiver has put the whole files in
 * place. False if either end had a fault. */
bool sender_finish(const struct sender *sender, const struct fault *own, struct fault *fault);
