/* server/archive.h: tar and zip. For one thread of a process of its own, because it sets the locale. */
#ifndef PG_SERVER_ARCHIVE_H
#define PG_SERVER_ARCHIVE_H
#include "base/files.h"

typedef struct {
    uint64_t size, files; /* each file counts as 4 KiB at least */
} pg_extent;

/* Unpacks tar, tar.gz, tar.zst or zip into a new folder. Only folders and regular files are made; a member
 * that is anything else, or that names a place outside, fails it. Past `most` it fails with PG_TOO_LARGE. */
pg_status pg_unpack(pg_extent *out, const char *archive, const char *folder, pg_extent most, pg_error *err);

/* Packs a file or folder under the given name, following links: as zip if `archive` ends so, else as tar.zst.
 * A .vis or .vis.db takes along the files beside it that hold its matches. The same content gives the same
 * bytes. */
pg_status pg_pack_archive(const char *archive, const char *path, const char *name, pg_error *err);

/* Whether a path is absolute or has a ".." in it. */
bool pg_path_escapes(const char *path);
#endif
