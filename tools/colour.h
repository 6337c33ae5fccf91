/* colour.h: colour on stdout, if that is a terminal and its user has not set NO_COLOR. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The values are ECMA-48's. */
enum colour {
    COLOUR_PLAIN = 0,
    COLOUR_BOLD = 1,
    COLOUR_FAINT = 2,
    COLOUR_RED = 31,
    COLOUR_GREEN = 32,
    COLOUR_YELLOW = 33,
    COLOUR_CYAN = 36,
};

/* Whether stdout is a terminal that obeys escape sequences. */
bool output_is_screen(void);

void colour_append(GString *out, enum colour colour, const char *text);
