/* walk.h: lists the regular files under a directory, in a process that may take its time.
 *
 * It follows no symbolic link below the top, and leaves out lost+found. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Each is followed by a path below the top and a NUL. The top's own is empty. */
struct walk_record {
    int64_t size_bytes;
    int32_t error_number; /* 0 for a file; else nothing is known of the path, or of all below it */
    uint32_t path_bytes;  /* with the NUL */
};

/* Writes records. False if they were not all taken. */
bool walk_directory(const char *top, FILE *out);
