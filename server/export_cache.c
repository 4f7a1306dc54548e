#include "server/export_cache.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/memory.h"

enum { MOST_FILES = 16, MOST_BYTES = 1 << 30, SHARE_OF_FREE_SPACE = 10 };

struct entry {
    char *id;
    uint64_t version;
    pg_export_file file;
};

struct pg_export_cache {
    pthread_mutex_t lock;
    PG_VEC(struct entry) entries; /* oldest first */
    uint64_t size;
};

pg_export_cache *pg_export_cache_new(void)
{
    pg_export_cache *cache = pg_alloc(1, sizeof *cache);

    pthread_mutex_init(&cache->lock, NULL);
    return cache;
}

static void drop(pg_export_cache *cache, uint32_t index)
{
    struct entry *entry = &cache->entries.at[index];

    cache->size -= entry->file.size;
    close(entry->file.fd);
    free(entry->file.name);
    free(entry->id);
    memmove(entry, entry + 1, (--cache->entries.count - index) * sizeof *entry);
}

void pg_export_cache_free(pg_export_cache *cache)
{
    while (cache->entries.count)
        drop(cache, 0);
    free(cache->entries.at);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

static bool copy_file(pg_export_file *out, pg_export_file file)
{
    if ((file.fd = fcntl(file.fd, F_DUPFD_CLOEXEC, 0)) >= 0)
        *out = (pg_export_file){file.fd, file.size, pg_copy_string(file.name)};
    return file.fd >= 0;
}

bool pg_find_export(pg_export_file *out, pg_export_cache *cache, const char *id, uint64_t version)
{
    bool found = false;

    pthread_mutex_lock(&cache->lock);
    PG_EACH (entry, cache->entries)
        if (!found && entry->version == version && strcmp(entry->id, id) == 0)
            found = copy_file(out, entry->file);
    pthread_mutex_unlock(&cache->lock);
    return found;
}

void pg_keep_export(pg_export_cache *cache, const char *id, uint64_t version, pg_export_file file)
{
    struct statvfs disk = {0};

    fstatvfs(file.fd, &disk);
    uint64_t room = PG_MIN((uint64_t)disk.f_bavail * disk.f_frsize / SHARE_OF_FREE_SPACE, MOST_BYTES);
    if (file.size > room || !copy_file(&file, file))
        return;
    pthread_mutex_lock(&cache->lock);
    while (cache->entries.count == MOST_FILES || cache->size + file.size > room)
        drop(cache, 0);
    PG_PUSH(cache->entries, {pg_copy_string(id), version, file});
    cache->size += file.size;
    pthread_mutex_unlock(&cache->lock);
}

void pg_forget_exports(pg_export_cache *cache, const char *id)
{
    pthread_mutex_lock(&cache->lock);
    for (uint32_t i = cache->entries.count; i-- > 0;)
        if (strcmp(cache->entries.at[i].id, id) == 0)
            drop(cache, i);
    pthread_mutex_unlock(&cache->lock);
}
