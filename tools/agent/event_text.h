/* event_text.h: a job event as HTCondor writes it in a job's log. */
#pragma once

#include "classad/ad.h"

/* Appends the ad of queue/event.h in local time, with the line of three dots that ends it. No
 * text in the ad can start a line. False, with nothing appended, for a type that is unknown. */
bool event_text_append(GString *out, const struct classad *event);
