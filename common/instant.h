/* instant.h: cores are told the time as Unix milliseconds; ads hold Unix seconds. */
#pragma once

#include <stdint.h>
#include <sys/time.h>

#define NEVER INT64_MAX

enum {
    MS_PER_S = 1000
};

static inline int64_t whole_seconds(int64_t ms)
{
    return ms / MS_PER_S;
}

static inline struct timeval timeval_of(int64_t ms)
{
    return (struct timeval){.tv_sec = whole_seconds(ms), .tv_usec = ms % MS_PER_S * 1000};
}
