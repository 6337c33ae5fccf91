#include "common/daemon/options.h"

#include <fcntl.h>
#include <getopt.h>
#include <glib.h>
#include <stdio.h>

#include "build_info.h"

enum {
    EXIT_USAGE = 2
};

static const struct option known_options[] = {
    {.name = "config", .has_arg = required_argument, .val = 'c'},
    {.name = "ready-fd", .has_arg = required_argument, .val = 'r'},
    {.name = "help", .val = 'h'},
    {.name = "version", .val = 'v'},
    {0},
};

static _Noreturn void show_help(const char *name)
{
    printf("Usage: croft-%s [OPTION...]\n"
           "Runs in the foreground until SIGTERM or SIGINT. 'croft up' starts a whole pool.\n"
           "On SIGHUP it reads its configuration again.\n\n"
           "  --config FILE   the main configuration file\n"
           "  --ready-fd N    once ready, write a byte to N and send all output to the log\n"
           "  --help\n"
           "  --version\n",
           name);
    exit(EXIT_SUCCESS);
}

static _Noreturn void refuse(const char *name, const char *argument, const char *complaint)
{
    if (complaint)
        fprintf(stderr, "croft-%s: \"%s\" %s\n", name, argument, complaint);
    fprintf(stderr, "Try 'croft-%s --help'.\n", name);
    exit(EXIT_USAGE);
}

static int take_descriptor(const char *name, const char *text)
{
    guint64 fd;
    if (!g_ascii_string_to_unsigned(text, 10, 0, INT_MAX, &fd, NULL) ||
        fcntl((int)fd, F_SETFD, FD_CLOEXEC) < 0)
        refuse(name, text, "is not an open descriptor");
    return (int)fd;
}

struct daemon_options daemon_options_read(int argc, char **argv, const char *name)
{
    struct daemon_options options = {.ready_fd = -1};
    for (int option; (option = getopt_long_only(argc, argv, "", known_options, NULL)) != -1;) {
        switch (option) {
        case 'c':
            options.config_path = optarg;
            break;
        case 'r':
            options.ready_fd = take_descriptor(name, optarg);
            break;
        case 'h':
            show_help(name);
        case 'v':
            printf("croft-%s " CROFT_VERSION "\n", name);
            exit(EXIT_SUCCESS);
        default:
            refuse(name, NULL, NULL); /* getopt has said why. */
        }
    }
    if (optind < argc)
        refuse(name, argv[optind], "is not an option");
    return options;
}
