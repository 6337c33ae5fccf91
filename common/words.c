#include "common/words.h"

#include <inttypes.h>
#include <math.h>

struct words words_of(const char *format, ...)
{
    struct words words;
    va_list args;
    va_start(args, format);
    g_vsnprintf(words.text, sizeof words.text, format, args);
    va_end(args);
    return words;
}

struct words duration_words(double seconds)
{
    static const struct unit {
        char letter;
        int64_t seconds;
    } units[] = {{'d', 86400}, {'h', 3600}, {'m', 60}, {'s', 1}};
    int64_t whole_s = llround(seconds);
    const struct unit *unit = units;
    while (unit->seconds > MAX(whole_s, 1))
        unit++;
    int64_t rest = unit->seconds > 1 ? whole_s % unit->seconds / unit[1].seconds : 0;
    if (rest == 0)
        return words_of("%" PRId64 "%c", whole_s / unit->seconds, unit->letter);
    return words_of("%" PRId64 "%c%02" PRId64 "%c", whole_s / unit->seconds, unit->letter, rest,
                    unit[1].letter);
}

struct words percent_words(double fraction)
{
    if (!isfinite(fraction))
        return words_of("-");
    return fraction > 0 && fraction < 0.0005 ? words_of("<0.1%%")
                                             : words_of("%.1f%%", fraction * 100);
}

struct words bytes_words(double bytes)
{
    static const char prefixes[] = "KMGTPE";
    if (bytes < 1024)
        return words_of("%.0f B", bytes);
    int power = MIN(ilogb(bytes) / 10, (int)strlen(prefixes));
    return words_of("%.1f %cB", ldexp(bytes, -10 * power), prefixes[power - 1]);
}

struct words count_words(int64_t count, const char *noun)
{
    return words_of("%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}
