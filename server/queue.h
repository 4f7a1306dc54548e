/* server/queue.h: the threads that run the catalogue's queued comparisons, oldest first. */
#ifndef PG_SERVER_QUEUE_H
#define PG_SERVER_QUEUE_H
#include <time.h>

#include "server/service.h"

typedef struct pg_queue pg_queue;

pg_queue *pg_queue_new(pg_service *service);
/* Queues again what was running when the last server ended, and begins. */
pg_status pg_queue_start(pg_queue *queue, pg_error *err);
/* Kills the running jobs, which the next start runs again, and ends every wait. */
void pg_queue_stop(pg_queue *queue);
bool pg_queue_is_stopped(pg_queue *queue);
void pg_queue_free(pg_queue *queue); /* accepts NULL */

void pg_queue_wake(pg_queue *queue);                    /* after a comparison was added */
void pg_queue_abandon(pg_queue *queue, const char *id); /* after one was cancelled or deleted */
uint32_t pg_queue_running(pg_queue *queue);
json_t *pg_queue_progress(pg_queue *queue, const char *id); /* a new value; null if it has reported none */

/* To wait for a change: take the count, look at the catalogue, then wait for the count to move on. */
uint64_t pg_queue_changes(pg_queue *queue);
bool pg_queue_wait(pg_queue *queue, uint64_t seen,
                   struct timespec deadline); /* false at the deadline or a stop */
struct timespec pg_seconds_from_now(uint32_t seconds);
#endif
