/* main.c: `croft`, which hands over to one of its subcommands. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "build_info.h"
#include "tools/command.h"
#include "tools/manual.h"

extern const struct command up_command, down_command, submit_command, q_command, status_command,
    history_command, rm_command, hold_command, release_command, prio_command, qedit_command,
    wait_command, why_command, tail_command, quota_command, userprio_command, drain_command,
    data_command, reconfig_command, negotiate_command, simulate_command, feed_command, eval_command,
    config_val_command, token_command, backup_command;

static const struct command *const commands[] = {
    &up_command,         &down_command,      &submit_command,   &q_command,        &status_command,
    &history_command,    &rm_command,        &hold_command,     &release_command,  &prio_command,
    &qedit_command,      &wait_command,      &why_command,      &tail_command,     &quota_command,
    &userprio_command,   &drain_command,     &data_command,     &reconfig_command, &token_command,
    &backup_command,     &negotiate_command, &simulate_command, &feed_command,     &eval_command,
    &config_val_command,
};

static void print_commands(FILE *out)
{
    fputs("Usage: croft COMMAND [ARGUMENT...]\n\n", out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(out, "  %-12s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n'croft help COMMAND' says more. Options take one dash or two.\n", out);
}

static int run_named(const char *name, char **argv)
{
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_str_equal(commands[i]->name, name))
            return command_run(commands[i], argv);
    fprintf(stderr, "croft: there is no command \"%s\"\nTry 'croft --help'.\n", name);
    return EXIT_USAGE;
}

static int help(const char *name)
{
    char option[] = "--help";
    if (!name)
        print_commands(stdout);
    else if (g_str_equal(name, "--scdoc"))
        manual_print_commands(commands, G_N_ELEMENTS(commands));
    else
        return run_named(name, (char *[]){option, NULL});
    return EXIT_SUCCESS;
}

static int dispatch(char **argv)
{
    if (!argv[0]) {
        print_commands(stderr);
        return EXIT_USAGE;
    }
    const char *word = argv[0] + strspn(argv[0], "-");
    if (g_str_equal(word, "help") || g_str_equal(word, "h"))
        return help(argv[1]);
    if (g_str_equal(word, "version")) {
        puts("croft " CROFT_VERSION);
        return EXIT_SUCCESS;
    }
    return run_named(argv[0], argv + 1);
}

int main(UNUSED int argc, char **argv)
{
    int status = dispatch(argv + 1);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    fprintf(stderr, "croft: cannot write the output: %s\n", g_strerror(errno));
    return EXIT_FAILURE;
}
