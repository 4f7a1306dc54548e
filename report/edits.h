/* report/edits.h: manual matches.
 *
 * They are kept by node name in GRAPHFILE.edits.json, as a list of steps that can be undone one by one. The
 * graph file never changes, and its name holds a fingerprint of its inputs, so no other graph inherits them.
 */
#ifndef PG_REPORT_EDITS_H
#define PG_REPORT_EDITS_H
#include "report/result.h"

typedef enum { PG_ADD_EDIT, PG_ADD_VIS_CONFIG, PG_UNDO_STEP } pg_change_kind;

typedef struct {
    pg_change_kind kind;
    pg_view document; /* an Edit of types.ts, or a .vis.config */
} pg_change;

/* One graph with its manual matches applied. */
typedef struct {
    pg_comparison *comparison;
    json_t *steps; /* arrays of edits */
} pg_edited;

pg_status pg_edited_load(pg_edited *out, const pg_result *result, uint32_t index, pg_error *err);
void pg_edited_free(pg_edited *edited);

/* Stores the change and brings summary.json up to date. Gives the new graph, and the new summary, to be
 * released with json_decref(). Other threads and processes may edit the same folder. Fails with PG_CANCELLED
 * if the folder has come to hold another result. */
pg_status pg_edits_change(pg_edited *out, json_t **summary, const pg_result *result, uint32_t index,
                          pg_change change, pg_error *err);

/* As pg_result_open(), but the summary reflects the manual matches even if the job has been run again since.
 */
pg_status pg_result_open_edited(pg_result **out, const char *folder, pg_error *err);
bool pg_graph_has_edits(const pg_result *result, uint32_t index);
bool pg_result_has_edits(const pg_result *result);

/* Adds a notice to a new summary for each graph of the result in `folder` whose manual matches it leaves
 * behind. */
void pg_note_edits_left_behind(json_t *summary, const char *folder);

/* Appends the JSON member "edits". */
void pg_edits_write(pg_text *out, const pg_edited *edited);
#endif
