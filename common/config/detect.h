/* detect.h: what the machine says of itself, under HTCondor's names. Nothing waits on DNS. */
#pragma once

/* The value of FULL_HOSTNAME, ARCH, DETECTED_MEMORY and so on, to g_free(); NULL for a name that
 * is not detected. Only the value asked for is looked into. */
char *detect_value(const char *name);
