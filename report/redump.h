/* report/redump.h: dump configurations that cover only the suspects, or chosen nodes, and their producers. */
#ifndef PG_REPORT_REDUMP_H
#define PG_REPORT_REDUMP_H
#include "report/summary.h"

/* Opens the graph at this index of the summary's "graphs". It must stay valid until the next call. */
typedef struct {
    pg_status (*open)(const pg_comparison **out, void *context, uint32_t index, pg_error *err);
    void *context;
} pg_graph_source;

/* Gives the Redump of static/src/data/types.ts; release it with json_decref(). Fails with PG_NOT_FOUND if
 * there is nothing to dump, since a configuration with an empty list would dump everything. */
pg_status pg_plan_redump(json_t **out, const json_t *summary, pg_graph_source graphs,
                         const pg_redump_options *options, pg_error *err);

/* `precigraph redump`: plans for a result folder, and writes the files into options->output. */
pg_status pg_redump(json_t **plan, const char *result_folder, const pg_options *options, pg_error *err);
#endif
