/* flags.h: the #METAQ lines of a task's script, and those of a folder's .metaq file. */
#pragma once

#include "tools/bundle/metaq/chooser.h"

enum {
    COUNT_LIMIT = 1000000000 /* of nodes, GPUs and tasks */
};

struct flags {
    struct need need;
    char *project; /* or NULL */
    char *log;     /* or NULL */
    int log_line;
    bool wants_bash;    /* it names no interpreter, so that METAQ's bash would run it itself */
    bool wants_mending; /* it has a byte-order mark or CRLF, which no interpreter line may have */
};

/* `text` ends in a NUL after `size` bytes, and `path` is for messages. Flags that croft does not
 * know are remarked on. `flags` is the caller's to clear, also on failure. */
bool flags_of_task(const char *text, size_t size, const char *path, const struct remarks *remarks,
                   struct flags *flags, struct error *err);

/* The same, but a line need not begin with #METAQ. */
bool flags_of_folder(const char *text, size_t size, const char *path, struct flags *flags,
                     struct error *err);

/* Takes both out of a script. */
void flags_mend_script(GString *script);

void flags_clear(struct flags *flags);
