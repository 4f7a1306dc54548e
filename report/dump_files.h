/* report/dump_files.h: the format "dump": the target's graph as msprobe's three files again, in
 * step<N>/rank<M>/. It is how a merged graph goes to other tools. */
#ifndef PG_REPORT_DUMP_FILES_H
#define PG_REPORT_DUMP_FILES_H
#include "report/summary.h"

pg_status pg_dump_files_write(const pg_comparison *comparison, pg_place place, const pg_options *options,
                              const char *folder, pg_error *err);
#endif
