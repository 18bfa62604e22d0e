#pragma once

#include <time.h>

/* Milliseconds on a clock that only goes forward. */
static inline long long clock_milliseconds(void)
{
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}
