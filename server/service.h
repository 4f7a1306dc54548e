/* server/service.h: what `precigraph serve` keeps: the data folder, its catalogue and the queue of jobs.
 *
 * DATA/uploads/HASH and DATA/results/ID are renamed into place, complete and on disk, before the catalogue
 * names them, and go only after it no longer does. All work in progress is in DATA/scratch, which each start
 * empties. So the process may be killed at any moment. */
#ifndef PG_SERVER_SERVICE_H
#define PG_SERVER_SERVICE_H
#include <pthread.h>

#include "server/catalogue.h"
#include "server/export_cache.h"
#include "server/library.h"

enum { PG_MOST_MEMBERS = 1000000, PG_MOST_TRANSFERS = 16 };

typedef struct {
    const char *data, *root; /* no root: uploads only */
    uint32_t jobs, queue;
    uint64_t largest_upload, largest_expanded;
    uint32_t keep_days; /* both are 0 to keep all */
    uint64_t keep_size;
} pg_service_settings;

typedef struct {
    pg_service_settings settings;
    char *root, *uploads, *results, *scratch; /* real paths */
    int lock;                                 /* on the data folder */
    pg_catalogue *catalogue;
    pg_library *library;
    pg_export_cache *exports;
    struct pg_queue *queue;
    pthread_mutex_t shelving; /* held while an upload or result comes, goes or is opened; before any other */
    _Atomic uint32_t transfers; /* uploads and exports under way */
    _Atomic bool draining;
} pg_service;

/* Confines the process's reading to the root and the data. The library is borrowed. */
pg_status pg_service_open(pg_service **out, const pg_service_settings *settings, pg_library *library,
                          pg_error *err);
void pg_service_close(pg_service *service); /* accepts NULL */

void pg_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A new folder for work in progress, and the way to be rid of it and of its name. */
pg_status pg_make_scratch(char **out, const pg_service *service, pg_error *err);
void pg_drop_scratch(char *scratch); /* accepts NULL */
/* Moves a finished folder to shelf/name, in place of any that a crash left there. */
pg_status pg_shelve(const char *folder, const char *shelf, const char *name, pg_error *err);

/* Gives the result of a finished comparison, to be released. Fails with PG_NOT_FOUND, or with PG_CANCELLED if
 * it has none, or none yet. */
pg_status pg_service_result(pg_served **out, pg_service *service, const char *id, pg_error *err);
/* Stores the figures that lists and the history show. */
void pg_record_summary(pg_transaction *transaction, const char *id, const json_t *summary);

/* retention.c. An upload that a comparison or baseline names fails with PG_CANCELLED. */
pg_status pg_remove_comparison(pg_service *service, const char *id, pg_error *err);
pg_status pg_remove_upload(pg_service *service, const char *id, pg_error *err);
void pg_apply_retention(pg_service *service);
#endif
