/* command.h: one subcommand of `croft`: a file, a descriptor, and a row in main.c. */
#pragma once

#include "common/config/config.h"

enum {
    EXIT_USAGE = 2
};

/* Options take one dash or two, any unambiguous start of their name, and their value either as
 * the next argument or after `=`. */
struct command_option {
    const char *name;
    const char *alias; /* or NULL */
    const char *value; /* what the help calls it, such as "FILE"; NULL for a flag */
    bool gathers;      /* it takes every following argument up to the next option */
    bool modifiers;    /* it may be followed by a colon and letters, as in -af:j */
    const char *help;
};

/* As help shows it: "-n, --name VALUE". The caller frees it. */
char *command_option_form(const struct command_option *option);

struct arguments;

struct command {
    const char *name;
    const char *operands; /* for the usage line */
    const char *summary;
    const char *example;
    const struct command_option
        *options;         /* up to one without a name; --config and --help are implied */
    bool dashed_operands; /* an argument that is not exactly an option is an operand */
    int (*run)(const struct arguments *arguments); /* returns the exit status */
};

/* The name is that of an option in the command's table. */
bool arguments_has(const struct arguments *arguments, const char *name);
const char *arguments_value(const struct arguments *arguments, const char *name); /* the last */
const char *arguments_modifiers(const struct arguments *arguments, const char *name);

/* Arrays of strings, in the order given, perhaps empty. */
const GPtrArray *arguments_values(const struct arguments *arguments, const char *name);
const GPtrArray *arguments_operands(const struct arguments *arguments);

/* Leaves `*number` alone if the option was not given. False, having said so, for a value that
 * is not a whole number in the range. */
bool arguments_integer(const struct arguments *arguments, const char *name, int64_t least,
                       int64_t most, int64_t *number);

/* What --config asks for. */
struct config_request arguments_config(const struct arguments *arguments, const char *subsystem);

/* Whether both name one regular file that exists. Either may be NULL. */
bool is_same_file(const char *a, const char *b);

/* Each prints a message and returns the exit status that goes with it. */
int usage_error(const struct arguments *arguments, const char *format, ...) G_GNUC_PRINTF(2, 3);
int command_failed(const struct error *err);

/* Reads the arguments after the command's name, up to a NULL, and runs it. */
int command_run(const struct command *command, char **argv);
