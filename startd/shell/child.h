/* child.h: what a process that the startd has forked does first.
 *
 * Such a process must keep out of GLib, whose locks the thread that dials the negotiator may have
 * held at the fork. The C library releases its own. */
#pragma once

/* Makes those its standard output and error, and closes every later descriptor. From then on it
 * has none of the startd's signal handlers, and dies with it. */
void child_leave_startd(int output, int errors);
