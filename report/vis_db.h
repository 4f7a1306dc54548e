/* report/vis_db.h: the SQLite result (.vis.db) of msprobe 26, which its TensorBoard plugin opens. */
#ifndef PG_REPORT_VIS_DB_H
#define PG_REPORT_VIS_DB_H
#include "report/result.h"

/* The writer of the format "vis.db": one file for all steps and ranks. */
pg_status pg_vis_db_write(const pg_result *result, const pg_options *options, const char *folder,
                          pg_error *err);

/* Whether the file exists, has been opened by the plugin, and holds manual matches. */
bool pg_vis_db_is_edited(const char *path);

/* The file's path as SQLite's URI, followed by `query`; free() it. */
char *pg_sqlite_uri(const char *path, const char *query);
#endif
