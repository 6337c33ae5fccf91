/* show.h: the negotiator's explanations, as a person reads them. */
#pragma once

#include "classad/ad.h"

/* Of a job or a machine. Its commands are croft's, and so only for a pool of croft's. */
void show_explanation(const struct classad *ad, bool with_commands);

/* At least one ad, the best machine first. */
void show_ranks(const GPtrArray *ads);

void show_json(const GPtrArray *ads);
