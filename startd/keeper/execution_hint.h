/* execution_hint.h: why a program could not be run, where the kernel's words mislead. "No such
 * file" may be said of a file that is there. */
#pragma once

/* Words to put after strerror()'s, perhaps none. For a child whose exec has failed and that is
 * about to exit: it allocates nothing, and may leave a file open. */
const char *execution_hint(const char *path, int error_number);
