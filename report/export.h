/* report/export.h: the formats that --format adds to a result folder. */
#ifndef PG_REPORT_EXPORT_H
#define PG_REPORT_EXPORT_H
#include "report/result.h"

/* A format has one of the two writers. Files go into `folder`, which exists. */
typedef struct {
    const char *name;
    pg_status (*write_graph)(const pg_comparison *comparison, pg_place place, const pg_options *options,
                             const char *folder, pg_error *err);
    pg_status (*write_result)(const pg_result *result, const pg_options *options, const char *folder,
                              pg_error *err);
} pg_export_format;

extern const pg_export_format pg_formats[]; /* ends with a NULL name */

bool pg_wants_format(const pg_options *options, const char *name);
/* Makes options->output. msprobe's plugin refuses a folder that others may write, so a new folder for a
 * .vis.db is not one, whatever the umask. */
pg_status pg_make_output_folder(const pg_options *options, pg_error *err);

/* Run the writers of one kind for options->formats. */
pg_status pg_export_graph(const pg_comparison *comparison, pg_place place, const pg_options *options,
                          const char *folder, pg_error *err);
pg_status pg_export_stored_graphs(const pg_result *result, const pg_options *options, const char *folder,
                                  pg_error *err);
pg_status pg_export_whole(const pg_result *result, const pg_options *options, const char *folder,
                          pg_error *err);

/* `precigraph export`: writes options->formats of a stored result into options->output. */
pg_status pg_export(const char *result_folder, const pg_options *options, pg_error *err);
#endif
