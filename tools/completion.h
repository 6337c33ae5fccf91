/* completion.h: what a shell may offer for the word that is being typed. */
#pragma once

#include "tools/command.h"

/* Prints a line for each option or verb that begins with the last of `words`, which are those after
 * the command's name. For an option's value, or an operand, it prints none: the shell then offers
 * files. */
void completion_print(const struct command *command, char **words);

void completion_offer(const char *typed, const char *prefix, const char *word);
