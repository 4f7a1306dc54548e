/* base/confine.h: keeps a process's reading inside some folders.
 *
 * Whatever opens or lists a path that a user, a dump or a result names does so through these functions. They
 * judge the opened descriptor, so neither a link nor a rename at the right moment leads outside. */
#ifndef PG_BASE_CONFINE_H
#define PG_BASE_CONFINE_H
#include <dirent.h>
#include <errno.h>

enum { PG_ERRNO_OUTSIDE = EXDEV };

/* Allows one more folder, given by its real path. Until the first call, all are allowed. Call it before any
 * thread starts. */
void pg_confine_to(const char *folder);

/* As open(), for what exists; always O_CLOEXEC. Outside the folders, errno is PG_ERRNO_OUTSIDE, whether or
 * not anything is there. */
int pg_open_path(const char *path, int flags);
DIR *pg_open_listing(const char *folder); /* as opendir() */
/* As scandir(), without a filter. */
int pg_scan_folder(const char *folder, struct dirent ***entries,
                   int (*order)(const struct dirent **, const struct dirent **));
#endif
