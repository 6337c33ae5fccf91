/* replicas.h: what each kind of news does to a stored file.
 *
 * A stored file keeps each source's word apart: it has a replica for each machine and source, in
 * that order. A source that knows the file but not where it is has one with an empty machine. A
 * file is in the catalogue for as long as it has any. */
#pragma once

#include "common/data_file.h"

/* `known` as it is after an import that says `listed` of it. Either may be NULL, but not both. The
 * result is the caller's. Doing it twice is the same as once. */
struct data_file *replicas_after_import(const struct data_file *known,
                                        const struct data_file *listed, const char *source,
                                        bool replaces);

void replicas_harvest(struct data_file *file, const char *machine, const char *path);

/* Drops the harvested replica, and listed ones at the same path: they are the same copy. */
void replicas_vanish(struct data_file *file, const char *machine);

/* Drops all that are on the machine, or on its namesake with or without a domain. */
void replicas_unlist(struct data_file *file, const char *machine);

bool replica_is_harvested(const struct replica *replica);

/* Leaves the file as readers see it: one replica for each machine. A harvested one is preferred,
 * and then one with a path. */
void replicas_condense(struct data_file *file);
