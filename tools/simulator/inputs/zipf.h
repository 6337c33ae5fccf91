/* zipf.h: drawing by popularity, in constant time and without a table. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* One of 1 to `count`: n with a chance in proportion to 1 / n^`exponent`, which is at least 0. */
int64_t zipf_draw(GRand *random, int64_t count, double exponent);
