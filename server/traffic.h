/* server/traffic.h: what a server counts for /metrics. */
#ifndef PG_SERVER_TRAFFIC_H
#define PG_SERVER_TRAFFIC_H
#include <stdint.h>

enum { PG_STATUS_CLASSES = 6, PG_DURATION_BOUNDS = 7 };

typedef struct {
    _Atomic uint32_t connections;
    _Atomic uint64_t replies[PG_STATUS_CLASSES]; /* by the first digit */
    _Atomic uint64_t durations[PG_DURATION_BOUNDS + 1], microseconds;
} pg_traffic;

/* metrics.c */
void pg_count_duration(pg_traffic *traffic, uint64_t microseconds);
#endif
