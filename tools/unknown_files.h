/* unknown_files.h: telling a submitter at once of data files that the catalogue lacks. */
#pragma once

#include "tools/pool/session.h"

struct unknown_files;

struct unknown_files *unknown_files_create(void);
void unknown_files_destroy(struct unknown_files *files);
DEFINE_OWNED(unknown_files, unknown_files_destroy)

/* Of very many different files, only the first are remembered. */
void unknown_files_note(struct unknown_files *files, const struct classad *job);

/* Warns on stderr, in a few lines. */
void unknown_files_warn(const struct unknown_files *files, struct session *session,
                        struct origin submit_file);
