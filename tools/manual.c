#include "tools/manual.h"

#include <stdio.h>

/* A backslash makes any character plain, and most marks mean something somewhere in a line. */
static void print_plain(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    for (const char *at = text; *at; at++) {
        if (strchr("\\*_+", *at) || (at == text && g_ascii_ispunct(*at)))
            putchar('\\');
        putchar(*at);
    }
    fputs(after, stdout);
}

void manual_print_entry(const char *term, const char *remark, const char *meaning)
{
    print_plain("*", term, "*");
    if (remark)
        print_plain(" (", remark, ")");
    print_plain("\n\t", meaning, "\n\n");
}

/* Lines after the first are indented to stand under "Usage: " in the help. */
static void print_literal(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    puts("```");
    for (char **line = lines; *line; line++) {
        g_autoptr(GString) escaped = g_string_new(g_strchug(*line));
        g_string_replace(escaped, "\\", "\\\\", 0);
        puts(escaped->str);
    }
    puts("```\n");
}

static void print_command(const struct command *command)
{
    g_autofree char *usage =
        g_strdup_printf("croft %s [OPTION...] %s", command->name, command->operands);
    printf("## %s\n\n", command->name);
    print_plain("", command->summary, ".\n\n");
    print_literal(usage);
    for (const struct command_option *option = command->options; option && option->name; option++) {
        g_autofree char *form = command_option_form(option);
        manual_print_entry(form, NULL,
                           option->help ? option->help : "Accepted, and without effect");
    }
    puts("Example:\n");
    print_literal(command->example);
}

void manual_print_commands(const struct command *const *commands, size_t count)
{
    for (size_t i = 0; i < count; i++)
        print_command(commands[i]);
}
