/* spool.h: the keeper's only memory, a file for each job: SPOOL/keeper/<cluster>.<proc>.<attempt>.
 *
 * A file is only appended to, and is locked for as long as the job's shepherd lives. Nothing is
 * synced: the files are there to outlast processes. When the machine itself goes down its jobs go
 * with it, and one whose file is missing or torn is merely run again. */
#pragma once

#include "startd/keeper/protocol.h"

/* Returns a descriptor of the directory, locked, or -1. A new shepherd inherits that lock and
 * lets go once its pid is on file, so this waits for any that the last keeper left half born. */
int spool_open(const struct host_settings *host, struct error *err);

/* Of struct claim_id. */
GArray *spool_list(int spool);

/* Returns a locked descriptor to append to, or -1 with errno. */
int spool_create(int spool, struct claim_id id);
bool spool_append(int file, const Keeper__State *news);

/* For g_autoptr(). It is empty if the file cannot be read. */
Keeper__State *spool_read(int spool, struct claim_id id);

bool spool_is_locked(int spool, struct claim_id id);
void spool_remove(int spool, struct claim_id id);
