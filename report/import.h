/* report/import.h: a .vis or .vis.db as a job's input, in place of dumps. The file is only ever read. */
#ifndef PG_REPORT_IMPORT_H
#define PG_REPORT_IMPORT_H
#include "compare/stored.h"
#include "report/plan.h"

typedef struct pg_import pg_import;

bool pg_is_importable(const char *path); /* by its name */
/* Whether a file of this name, beside the importable one, may hold some of its manual matches. */
bool pg_goes_with_import(const char *name, const char *import_name);

/* Opens options->target, which must outlive *out, and gives the plan a unit without folders for each graph in
 * it. Free *out even after a failure. */
pg_status pg_import_open(pg_import **out, pg_plan *plan, json_t *summary, const pg_options *options,
                         pg_error *err);
/* Gives one unit's graphs and matches, once. Threads may read different units at once. Free the graphs and
 * *stored even after a failure. */
pg_status pg_import_unit(pg_graph *graphs[PG_SIDE_COUNT], pg_stored_matches *stored, pg_import *import,
                         pg_place place, pg_error *err);
void pg_import_free(pg_import *import); /* accepts NULL */
#endif
