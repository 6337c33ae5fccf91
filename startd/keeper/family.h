/* family.h: the processes of a running job, which are all that descend from its shepherd. */
#pragma once

#include <sys/types.h>

#include "startd/keeper/protocol.h"

void family_signal(pid_t shepherd, int signal_number);

/* Adds their processor time and memory to `usage`. */
void family_measure(pid_t shepherd, Keeper__Usage *usage);

/* Their anonymous and shared memory, in core or swapped, with each page counted once. It is slow.
 */
int64_t family_own_memory_kib(pid_t shepherd);
