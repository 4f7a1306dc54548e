/* builder/folders.h: finds the workers' folders below a path: <run>/step<N>/(rank<M>|rank|proc<pid>). */
#ifndef PG_BUILDER_FOLDERS_H
#define PG_BUILDER_FOLDERS_H
#include "base/error.h"
#include "base/memory.h"

typedef struct {
    uint32_t step, rank;
    char *folder; /* its dump.json may be missing, if the job died early */
    /* Only for a kernel dump: its folders, of which `folder` is the first, and an older run passed over. */
    PG_VEC(char *) kernel_parts;
    char *passed_over;
} pg_worker;

/* What the user named. */
typedef enum { PG_WORKER_FOLDER, PG_STEP_FOLDER, PG_RUN_FOLDER } pg_folder_level;

typedef struct {
    pg_folder_level level;
    bool knows_step, knows_rank; /* a folder's name gave it; else it is 0 */
    PG_VEC(pg_worker) workers;   /* by step, then rank */
    pg_ids empty_steps;          /* step folders without a worker */
} pg_dumps;

/* The path is a run, step or worker folder, or a dump.json. Free *out even after a failure. */
pg_status pg_find_dumps(pg_dumps *out, const char *path, pg_error *err);
void pg_dumps_free(pg_dumps *dumps);

bool pg_is_worker_or_step_name(const char *name);
/* Whether a folder's name may tell a step, rank or time in the layout of an API or kernel dump. */
bool pg_is_layout_name(const char *name);
/* The end of an absolute path that a copy must keep, for its step and rank to stay the same. */
const char *pg_placing_part(const char *path);
#endif
