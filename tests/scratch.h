/* tests/scratch.h: files for tests and fuzzers, in a folder that is removed at exit. */
#ifndef PG_TESTS_SCRATCH_H
#define PG_TESTS_SCRATCH_H
#include "base/view.h"

/* The path of a name in that folder, valid until exit. */
const char *scratch_path(const char *name);
/* Writes the file, with any folders above it, and returns its path. */
const char *scratch_file(const char *name, pg_view content);
#endif
