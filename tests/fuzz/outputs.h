/* tests/fuzz/outputs.h: what the fuzz targets share. */
#ifndef PG_TESTS_FUZZ_OUTPUTS_H
#define PG_TESTS_FUZZ_OUTPUTS_H
#include "compare/compare.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define require(condition) ((condition) ? (void)0 : abort())

/* The path of something that run.py has made, in $PRECIGRAPH_FUZZ_INPUTS. Valid until exit. */
const char *given_input(const char *name);
/* One of the export formats, as pg_options holds it. */
unsigned one_format(size_t choice);

/* Takes the bytes up to the next 0x1e off *input, which joins several files. */
pg_view take_file(pg_view *input);
/* Builds a graph from the next three files: construct, dump and stack. NULL if they are refused. */
pg_graph *take_graph(pg_view *input);

void check_json(pg_text *text); /* and empties it */
/* Aborts unless the summary, the graph JSON and the pairs are all valid JSON. */
void check_outputs(const pg_comparison *comparison);
/* The same for what comes back from a result file, which must take it. */
void check_stored(const pg_comparison *comparison);
/* The same for the first graph of a .vis or .vis.db, unless that is refused. */
void check_import(const char *path, bool rematch);
#endif
