/* server/export_cache.h: the latest exports, so that a second download makes nothing anew. Safe on any
 * thread.
 *
 * They are open files without a name, so however the server ends, none is left behind. */
#ifndef PG_SERVER_EXPORT_CACHE_H
#define PG_SERVER_EXPORT_CACHE_H
#include <stdbool.h>
#include <stdint.h>

typedef struct pg_export_cache pg_export_cache;

typedef struct {
    int fd; /* its position is shared, so read it with pread() */
    uint64_t size;
    char *name;
} pg_export_file;

pg_export_cache *pg_export_cache_new(void);
void pg_export_cache_free(pg_export_cache *cache);

/* `id` is the comparison's, and `version` stands for all else that decides the content. Both take a copy. */
bool pg_find_export(pg_export_file *out, pg_export_cache *cache, const char *id, uint64_t version);
void pg_keep_export(pg_export_cache *cache, const char *id, uint64_t version, pg_export_file file);
void pg_forget_exports(pg_export_cache *cache, const char *id);
#endif
