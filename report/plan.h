/* report/plan.h: which worker folders a job compares with which. */
#ifndef PG_REPORT_PLAN_H
#define PG_REPORT_PLAN_H
#include "builder/folders.h"
#include "builder/layout.h"
#include "report/summary.h"

enum { PG_NOISE_RUN = PG_SIDE_COUNT, PG_RUN_COUNT };

/* The workers of one step that make one graph: a single rank, or all those of a replica that is merged. */
typedef struct {
    pg_place place;   /* the rank is the lowest */
    uint32_t replica; /* what pairs it with the other run's: the rank, unless something is merged */
    pg_ids workers;   /* in pg_run.dumps, by rank */
    bool is_complete;
} pg_crew;

typedef struct {
    const char *path; /* NULL for a run that the job does not have */
    pg_dumps dumps;
    pg_layout layout;
    PG_VEC(pg_crew) crews; /* by step, then rank */
} pg_run;

typedef struct {
    pg_place place;
    const pg_crew *crews[PG_RUN_COUNT]; /* or NULL */
} pg_unit;

typedef struct {
    pg_run runs[PG_RUN_COUNT];
    PG_VEC(pg_unit) units; /* by step, then rank */
} pg_plan;

/* Steps and ranks that are missing become problems in the summary. Free *plan even after a failure. */
pg_status pg_make_plan(pg_plan *plan, json_t *summary, const pg_options *options, pg_error *err);

void pg_plan_free(pg_plan *plan);

/* A part of that: groups the workers into crews, and keeps those that --steps and --ranks select. */
pg_status pg_form_crews(pg_plan *plan, json_t *summary, const pg_options *options, pg_error *err);
#endif
