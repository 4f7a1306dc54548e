/* report/unit.h: one step and rank of a job: its comparison, computed and stored, or taken from an earlier
 * run. */
#ifndef PG_REPORT_UNIT_H
#define PG_REPORT_UNIT_H
#include "builder/kernel.h"
#include "report/import.h"

/* What all units of a job share. */
typedef struct {
    const pg_options *options;
    const pg_plan *plan;
    pg_compare_settings settings;
    pg_import *import; /* NULL if the job reads dumps */
    pg_kernel_guides guides[PG_SIDE_COUNT];
    uint64_t steering_stamp;
    const char *staging; /* where graph files go; NULL if nothing is written */
} pg_workshop;

typedef struct {
    char *name;           /* of the graph file; it holds a hash of the inputs and options. free() it */
    uint64_t fingerprint; /* of those and of this program: an equal one may be reused */
} pg_unit_identity;

/* Of the override and guide files. Take it before they are read: they are read once, and may be edited while
 * the job runs. */
uint64_t pg_stamp_steering_files(const pg_options *options);

pg_unit_identity pg_identify_unit(const pg_workshop *workshop, const pg_unit *unit);

/* Takes the graph file that the output folder has already, if it is of the same inputs; else *out is NULL. */
void pg_reuse_unit(pg_comparison **out, const pg_workshop *workshop, const pg_unit_identity *identity);

/* Builds, merges and compares, and writes the graph file if there is somewhere to write it. */
pg_status pg_compute_unit(pg_comparison **out, const pg_workshop *workshop, const pg_unit *unit,
                          const pg_unit_identity *identity, pg_error *err);
#endif
