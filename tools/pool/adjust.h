/* adjust.h: what quota and userprio share: asking the negotiator to change a setting. */
#pragma once

#include "common/message.h"
#include "tools/command.h"

/* Reads all of a number from zero up. False, having said so, for anything else. */
bool adjust_read_value(const struct arguments *arguments, const char *text, double *value);

/* Returns the exit status, and prints `news` once the change is durable. */
int adjust_run(const struct arguments *arguments, struct adjust_message adjust, const char *news);
