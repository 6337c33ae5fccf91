/* detect.h: what the startd finds out about the machine that it runs on. */
#pragma once

#include "startd/core/startd.h"

/* After success the caller calls detect_forget(); the name is borrowed from the settings. */
bool detect_machine(const struct settings *settings, struct classad_context *context,
                    struct machine_description *machine, struct error *err);
void detect_forget(struct machine_description *machine);

/* Only the facts, which `croft provision` takes for a guess at its workers'. */
struct classad *detect_facts(const struct settings *settings, struct classad_context *context);

struct machine_readings detect_readings(void);
