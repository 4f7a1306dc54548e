/* base/parallel.h: runs independent tasks on the cores that are idle. */
#ifndef PG_BASE_PARALLEL_H
#define PG_BASE_PARALLEL_H
#include <stdint.h>

#include "base/error.h"

typedef pg_status pg_task(void *context, uint32_t index, pg_error *err);

/* Starts task 0 to count - 1 in that order and waits for them; the caller works too. Calls may nest: they
 * share one budget of threads. After a failure no further task starts, and *err is that of the lowest index.
 */
pg_status pg_parallel(uint32_t count, pg_task *task, void *context, pg_error *err);

/* The budget; by default, the cores that the process may run on. Set it while no task runs. */
void pg_parallel_set_threads(uint32_t threads);
#endif
