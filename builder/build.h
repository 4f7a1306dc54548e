/* builder/build.h: from a worker's folder to its graph. */
#ifndef PG_BUILDER_BUILD_H
#define PG_BUILDER_BUILD_H
#include "base/error.h"
#include "builder/graph.h"

/* Reads dump.json and, where they exist, construct.json and stack.json. A file that is missing or cut short
 * leaves a notice on the graph; anything unreadable fails. Free *out with pg_graph_free(). */
pg_status pg_build_graph(pg_graph **out, const char *folder, pg_error *err);

#endif
