/* command.h: one subcommand of `croft`: a file, a descriptor, and a row in main.c. */
#pragma once

#include "common/config/config.h"

enum {
    EXIT_USAGE = 2
};

/* Options take one dash or two, any unambiguous start of their name, and their value either as
 * the next argument or after `=`. If the alias is a start of the name, so that -l is --long, longer
 * starts are not ambiguous either. A negative number is never an option. */
struct command_option {
    const char *name;
    const char *alias; /* or NULL */
    const char *value; /* what the help calls it, such as "FILE"; NULL for a flag */
    bool is_pair;      /* it takes two arguments */
    bool gathers;      /* it takes every following argument up to the next option */
    bool modifiers;    /* it may be followed by a colon and letters, as in -af:j */
    const char *help;  /* NULL if it changes nothing, and is there for HTCondor's scripts */
};

extern const struct command_option implied_options[];

/* As help shows it: "-n, --name VALUE". The caller frees it. */
char *command_option_form(const struct command_option *option);

/* An option of HTCondor's whose work another command does. */
struct referral {
    const char *option;
    const char *instead;
};

struct arguments;

struct command {
    const char *name;
    const char *operands; /* for the usage line */
    const char *verbs;    /* what its first operand may be, separated by blanks; or NULL */
    const char *summary;
    const char *example;
    const struct command_option
        *options; /* up to one without a name; --config and --help are implied */
    const struct referral *referrals; /* up to one without an option; or NULL */
    bool dashed_operands;             /* an unknown option, or a mere start of one, is an operand */
    int (*run)(const struct arguments *arguments); /* returns the exit status */
};

/* The name is that of an option in the command's table. */
bool arguments_has(const struct arguments *arguments, const char *name);
const char *arguments_value(const struct arguments *arguments, const char *name); /* the last */

/* Arrays of strings, in the order given, perhaps empty. */
const GPtrArray *arguments_values(const struct arguments *arguments, const char *name);
const GPtrArray *arguments_operands(const struct arguments *arguments);

/* One appearance of an option. */
struct option_use {
    const char *name; /* NULL after the last */
    const char *modifiers;
    char *const *values;
    size_t count;
};

/* In the order given. */
const struct option_use *arguments_uses(const struct arguments *arguments);
#define EACH_OPTION_USE(use, arguments)                                                            \
    for (const struct option_use *(use) = arguments_uses(arguments); (use)->name; (use)++)

/* Whether croft was called through a link such as condor_q. */
bool arguments_are_htcondors(const struct arguments *arguments);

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
int verb_error(const struct arguments *arguments); /* the first operand is none of the verbs */
int command_failed(const struct error *err);

/* Reads the arguments after the command's name, up to a NULL, and runs it. */
int command_run(const struct command *command, char **argv, bool as_htcondor);
