/* main.c: `croft`, which hands over to one of its subcommands. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "build_info.h"
#include "common/spelling.h"
#include "tools/completion.h"
#include "tools/manual.h"

#define LINK_PREFIX "condor_"

extern const struct command up_command, down_command, submit_command, q_command, status_command,
    history_command, rm_command, hold_command, release_command, prio_command, qedit_command,
    wait_command, why_command, tail_command, quota_command, userprio_command, usage_command,
    drain_command, data_command, reconfig_command, negotiate_command, simulate_command,
    feed_command, eval_command, config_val_command, check_command, token_command, backup_command,
    bundle_command, task_command, worker_command, provision_command;

static const struct command *const commands[] = {
    &up_command,       &down_command,    &submit_command, &q_command,
    &status_command,   &history_command, &rm_command,     &hold_command,
    &release_command,  &prio_command,    &qedit_command,  &wait_command,
    &why_command,      &tail_command,    &quota_command,  &userprio_command,
    &usage_command,    &drain_command,   &data_command,   &reconfig_command,
    &task_command,     &token_command,   &backup_command, &negotiate_command,
    &simulate_command, &feed_command,    &eval_command,   &config_val_command,
    &check_command,    &bundle_command,  &worker_command, &provision_command,
};

static void print_commands(FILE *out)
{
    fputs("Usage: croft COMMAND [ARGUMENT...]\n\n", out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(out, "  %-12s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n'croft help COMMAND' says more. Options take one dash or two.\n", out);
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_str_equal(commands[i]->name, name))
            return commands[i];
    return NULL;
}

/* One that is spelt much the same, or else the first that begins so. NULL if there is none. */
static const char *probably_meant(const char *typed)
{
    typed += g_str_has_prefix(typed, LINK_PREFIX) ? strlen(LINK_PREFIX) : 0;
    struct spelling spelling = {.typed = typed};
    const char *begun = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        spelling_offer(&spelling, commands[i]->name);
        if (!begun && *typed && g_str_has_prefix(commands[i]->name, typed))
            begun = commands[i]->name;
    }
    return spelling.nearest ? spelling.nearest : begun;
}

static int run_named(const char *name, char **argv, bool as_htcondor)
{
    const struct command *command = find_command(name);
    if (command)
        return command_run(command, argv, as_htcondor);
    const char *meant = probably_meant(name);
    fprintf(stderr, "croft: there is no command \"%s\"", name);
    if (meant)
        fprintf(stderr, "; did you mean \"%s\"?", meant);
    fputs("\nTry 'croft --help'.\n", stderr);
    return EXIT_USAGE;
}

/* The last of the words is the one being typed. */
static void complete(char **words)
{
    words += words[0] && words[1] && g_str_equal(words[0], "help");
    if (words[0] && words[1] && find_command(words[0]))
        completion_print(find_command(words[0]), words + 1);
    for (size_t i = 0; words[0] && !words[1] && i < G_N_ELEMENTS(commands); i++)
        completion_offer(words[0], "", commands[i]->name);
}

static int help(char **argv)
{
    char option[] = "--help";
    if (!argv[0])
        print_commands(stdout);
    else if (g_str_equal(argv[0], "--scdoc"))
        manual_print_commands(commands, G_N_ELEMENTS(commands));
    else if (g_str_equal(argv[0], "--complete"))
        complete(argv + 1);
    else
        return run_named(argv[0], (char *[]){option, NULL}, false);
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
        return help(argv + 1);
    if (g_str_equal(word, "version")) {
        puts("croft " CROFT_VERSION);
        return EXIT_SUCCESS;
    }
    return run_named(argv[0], argv + 1, false);
}

/* condor_config_val is `croft config-val`, and condor_watch_q is `croft q --watch`. */
static int dispatch_link(char *name, char **argv)
{
    static char watch[] = "--watch";
    g_strdelimit(name, "_", '-');
    if (!g_str_equal(name, "watch-q"))
        return run_named(name, argv + 1, true);
    argv[0] = watch;
    return run_named("q", argv, true);
}

int main(UNUSED int argc, char **argv)
{
    g_autofree char *program = g_path_get_basename(argv[0]);
    int status = g_str_has_prefix(program, LINK_PREFIX)
                     ? dispatch_link(program + strlen(LINK_PREFIX), argv)
                     : dispatch(argv + 1);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    fprintf(stderr, "croft: cannot write the output: %s\n", g_strerror(errno));
    return EXIT_FAILURE;
}
