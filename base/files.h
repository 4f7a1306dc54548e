/* base/files.h: the few file operations that every part needs. */
#ifndef PG_BASE_FILES_H
#define PG_BASE_FILES_H
#include "base/error.h"
#include "base/text.h"

bool pg_is_folder(const char *path); /* follows links */
bool pg_can_reach(const char *path); /* follows links; sets errno */
/* False only if nothing is there. What cannot be reached, such as a broken link, is for opening to report. */
bool pg_exists(const char *path);
char *pg_join_path(const char *folder, const char *name); /* free() it */
pg_status pg_make_folders(const char *path, pg_error *err);
const char *pg_temporary_folder(void); /* TMPDIR, or /tmp */
void pg_remove_tree(const char *path); /* never follows a link */

/* Opens a regular file for reading; a pipe or device is refused rather than waited for. */
pg_status pg_open_file(int *fd, uint64_t *size, const char *path, pg_error *err);
/* Appends a file of at most `limit` bytes to *out. */
pg_status pg_read_file(pg_text *out, const char *path, size_t limit, pg_error *err);
/* Reads until `size` bytes or the end of the file. Returns the count, or -1 with errno set. */
int64_t pg_read_at(int fd, void *bytes, size_t size, uint64_t offset);

/* A file that appears under its name only when it is complete. */
typedef struct {
    int fd;
    char *path, *draft_path;
} pg_draft;

pg_status pg_draft_open(pg_draft *draft, const char *path, pg_error *err);
/* Threads may write different ranges at once. */
pg_status pg_draft_write(const pg_draft *draft, const void *bytes, size_t size, uint64_t offset,
                         pg_error *err);
/* Renames the file into place if `status` is PG_OK, else removes it. Returns the final status. */
pg_status pg_draft_close(pg_draft *draft, pg_status status, pg_error *err);

pg_status pg_write_file(const char *path, pg_view content, pg_error *err); /* through a draft */
#endif
