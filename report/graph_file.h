/* report/graph_file.h: one comparison as a file of tagged sections, each a flat array as it lies in memory.
 * A reader skips sections that it does not know and zero-extends elements that have grown since. */
#ifndef PG_REPORT_GRAPH_FILE_H
#define PG_REPORT_GRAPH_FILE_H
#include "base/error.h"
#include "compare/links.h"

enum { PG_GRAPH_FILE_VERSION = 1 };

typedef struct pg_graph_writer pg_graph_writer;

/* `fingerprint` stands for the inputs and options. The graphs can be written while they are being compared.
 */
pg_status pg_graph_writer_open(pg_graph_writer **out, const char *path, uint64_t fingerprint, pg_error *err);
pg_status pg_graph_writer_add_graphs(pg_graph_writer *writer, const pg_comparison *comparison, pg_error *err);
/* If `status` is PG_OK, adds the matches and verdicts and renames the file into place. Frees the writer. */
pg_status pg_graph_writer_close(pg_graph_writer *writer, const pg_comparison *comparison, pg_status status,
                                pg_error *err);

/* Checks everything in the file; a damaged one is refused. */
pg_status pg_graph_file_read(pg_comparison **out, const char *path, pg_error *err);
bool pg_graph_file_has_fingerprint(const char *path, uint64_t fingerprint);

/* What the other graphs of a job mean for this one can change while it does not, so that is a file beside it.
 */
#define PG_LINKS_SUFFIX ".links"
pg_status pg_links_file_write(const char *path, const pg_links *links, pg_error *err);
pg_status pg_links_file_attach(pg_comparison *comparison, const char *path, pg_error *err);

/* Reads single elements of a graph file without loading it. Ids are checked, but checksums are not. */
typedef struct pg_peek pg_peek;
enum { PG_PEEK_COMPARISON = PG_SIDE_COUNT }; /* an owner of arrays, as each side is */

/* Unless it is NULL, `loaded` is read in place of the file. */
pg_status pg_peek_open(pg_peek **out, const char *path, const pg_comparison *loaded, pg_error *err);
void pg_peek_close(pg_peek *peek); /* accepts NULL */
/* `member` is the array's offset in pg_graph or pg_comparison. */
uint32_t pg_peek_count(const pg_peek *peek, uint32_t owner, size_t member);
/* False if the array has no such elements. */
bool pg_peek_at(void *out, const pg_peek *peek, uint32_t owner, size_t member, pg_span span);
#endif
