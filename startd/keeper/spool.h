/* spool.h: the keeper's only memory, a file for each job: SPOOL/keeper/<cluster>.<proc>.<attempt>.
 *
 * A file is only appended to, and is locked for as long as a shepherd tends the job. Nothing is
 * synced: the files are there to outlast processes. When the machine itself goes down its jobs go
 * with it, and one whose file is missing or torn is merely run again. */
#pragma once

#include "startd/keeper/cgroup.h"
#include "startd/keeper/protocol.h"

/* Returns a descriptor of the directory, which is ours alone, or -1. */
int spool_open(const struct host_settings *host, struct error *err);

/* Like pipe(), but every keeper of this spool gets the same one. Reading does not block. */
bool spool_open_pipe(int spool, int ends[2], struct error *err);

/* Of struct claim_id. */
GArray *spool_list(int spool);

/* Returns a locked descriptor to read and append to, or -1 with errno. */
int spool_create(int spool, struct claim_id id);

/* All or nothing. With the run, room is set aside for all that will follow it. */
bool spool_append(int file, const Keeper__State *news);

/* Waits for room, however long that takes. */
void spool_append_patiently(int file, const Keeper__State *news);

/* For g_autoptr(). Each is empty if the file cannot be read. */
Keeper__State *spool_read_file(int file);
Keeper__State *spool_read(int spool, struct claim_id id);

/* The job's. It borrows from `state`. */
struct cgroup spool_cgroup(const Keeper__State *state);

/* Kept in <name>.amendment, and replaced whole. Reading gives NULL if there is none. */
bool spool_amend(int spool, struct claim_id id, ProtobufCBinaryData text);
GBytes *spool_read_amendment(int spool, struct claim_id id);

/* Kept as the target of a symbolic link, which is made whole and takes no block of a full disk.
 * There is none for NEVER. */
bool spool_note_unattended(int spool, int64_t since_ms);
int64_t spool_unattended_since_ms(int spool);

bool spool_is_locked(int spool, struct claim_id id);
void spool_remove(int spool, struct claim_id id);
