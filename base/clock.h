/* base/clock.h: for deadlines. */
#ifndef PG_BASE_CLOCK_H
#define PG_BASE_CLOCK_H
#include <time.h>

/* From some fixed moment, to within a few milliseconds. */
static inline double pg_seconds(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}
#endif
