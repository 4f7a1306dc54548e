/* report/job.h: the whole job, from dump folders to a summary and a result folder. */
#ifndef PG_REPORT_JOB_H
#define PG_REPORT_JOB_H
#include <jansson.h>

#include "report/options.h"

/* Called from any thread as graphs finish. Returning false cancels the job. */
typedef struct {
    bool (*report)(void *context, uint32_t done, uint32_t total);
    void *context;
    /* Called while tensor files are read, with the share that is done. If it is NULL, `report` is. */
    bool (*report_tensors)(void *context, double share, uint64_t bytes, double seconds);
} pg_progress;

/* Builds, compares or imports every step and rank, on all cores. With options->output it writes the result
 * folder and the formats asked for; a failure leaves an earlier result there as it was. `progress` may be
 * NULL. Release *summary with json_decref(). */
pg_status pg_run_job(json_t **summary, const pg_options *options, const pg_progress *progress, pg_error *err);
#endif
