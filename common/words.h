/* words.h: figures as people read them. Each result lasts to the end of its expression. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct words {
    char text[64];
};

struct words words_of(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* In its two largest units: "45s", "12m30s", "3h05m", "11d02h". */
struct words duration_words(double seconds);

/* "12.5%"; "<0.1%" for a little; "-" if it is not a number. */
struct words percent_words(double fraction);

/* In powers of 1024: "300 B", "1.5 GB". */
struct words bytes_words(double bytes);

/* "1 job", "2 jobs". */
struct words count_words(int64_t count, const char *noun);
