/* enrolment.h: an agent's connection to its host's master, which starts it again if it is lost.
 *
 * The first frame has three lines: the agent's umask in octal, its AGENT_DIR and its
 * USER_TOKEN_FILE. An empty frame says that it is stopping because it was told to. */
#pragma once

#include "common/daemon/daemon.h"

struct enrolment;

/* Call it before there are other threads. A host without a master is no fault. */
struct enrolment *enrolment_create(const struct daemon *daemon);

/* Lets the event loop run once, for the frame to leave. */
void enrolment_take_leave(struct enrolment *enrolment);

void enrolment_destroy(struct enrolment *enrolment);
DEFINE_OWNED(enrolment, enrolment_destroy)

/* The caller frees it. */
static inline char *enrolment_socket(const struct host_settings *host)
{
    return g_build_filename(host->run_dir, "master.sock", NULL);
}
