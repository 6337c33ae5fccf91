/* options.h: the command line that all daemons share. */
#pragma once

struct daemon_options {
    const char *config_path; /* or NULL */
    int ready_fd;            /* or -1; it closes on exec */
};

/* Exits after --help or --version, and with status 2 after wrong usage. */
struct daemon_options daemon_options_read(int argc, char **argv, const char *name);
