/* report/result.h: the result folder: summary.json, and one immutable graph file for each step and rank. */
#ifndef PG_REPORT_RESULT_H
#define PG_REPORT_RESULT_H
#include "report/summary.h"

typedef struct {
    pg_place place;
    char *path;
    bool has_links;
} pg_result_graph;

typedef struct {
    char *folder;
    json_t *summary;
    PG_VEC(pg_result_graph) graphs; /* as in the summary: by step, then rank */
} pg_result;

bool pg_is_result_folder(const char *path);
pg_status pg_result_open(pg_result **out, const char *folder, pg_error *err); /* reads only the summary */
void pg_result_free(pg_result *result);                                       /* accepts NULL */
uint32_t pg_result_find(const pg_result *result, pg_place place);             /* index, or PG_NONE */

/* Reads one graph as it was compared, without manual matches. */
pg_status pg_result_load(pg_comparison **out, const pg_result *result, uint32_t index, pg_error *err);

pg_status pg_result_write_summary(const char *folder, const json_t *summary, pg_error *err);

/* Makes the folder and, inside it, a private one in which to write a new result. Remove and free() *staging.
 */
pg_status pg_result_stage(char **staging, const char *folder, pg_error *err);
/* Moves every file from `staging` into `folder`, summary.json last, then removes the graph files that only
 * the folder's earlier summary named. Other files stay. */
pg_status pg_result_publish(const char *folder, const char *staging, pg_error *err);
/* For a shard: only moves them, and leaves the summary to `collect`. */
pg_status pg_result_publish_graphs(const char *folder, const char *staging, pg_error *err);
#endif
