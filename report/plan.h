/* report/plan.h: which worker folders a job compares with which. */
#ifndef PG_REPORT_PLAN_H
#define PG_REPORT_PLAN_H
#include "builder/folders.h"
#include "report/summary.h"

enum { PG_NOISE_RUN = PG_SIDE_COUNT, PG_RUN_COUNT };

typedef struct {
    pg_place place;
    const char *folders[PG_RUN_COUNT]; /* NULL for a run that the job does not have */
} pg_unit;

typedef struct {
    pg_dumps dumps[PG_RUN_COUNT];
    PG_VEC(pg_unit) units; /* by step, then rank */
} pg_plan;

/* Steps and ranks that only one side has become problems in the summary. Free *plan even after a failure. */
pg_status pg_make_plan(pg_plan *plan, json_t *summary, const pg_options *options, pg_error *err);
/* The worker of a run that has this folder, if it is of a kernel dump; else NULL. */
const pg_worker *pg_kernel_worker(const pg_plan *plan, int run, const char *folder);
void pg_plan_free(pg_plan *plan);
#endif
