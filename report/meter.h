/* report/meter.h: adds up the element-wise work of all of a job's graphs, and reports it ten times a second.
 */
#ifndef PG_REPORT_METER_H
#define PG_REPORT_METER_H
#include <pthread.h>

#include "report/job.h"

/* Set the first four; the rest starts at zero. */
typedef struct {
    const pg_progress *progress; /* or NULL */
    pthread_mutex_t *lock;       /* the job's, which guards this and every call of `progress` */
    const uint32_t *graphs_finished, *graphs;
    uint32_t graphs_planned;
    pg_tensor_work total;
    double started, reported; /* in seconds */
    bool cancelled;
} pg_meter;

bool pg_meter_advance(void *meter, pg_tensor_work work); /* for a pg_watcher */
#endif
