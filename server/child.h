/* server/child.h: runs one task in a child process of this same program.
 *
 * So it can be killed at once, and if it runs out of memory or meets a fault in a library, it alone ends. The
 * task is JSON in the child's arguments. The child writes lines of JSON: progress, then an answer or a
 * failure.
 */
#ifndef PG_SERVER_CHILD_H
#define PG_SERVER_CHILD_H
#include "server/service.h"

#define PG_WORKER_COMMAND "serve-worker"

typedef struct {
    /* Called with each report of progress, and with NULL several times a second. False kills the child. */
    bool (*watch)(void *context, json_t *progress);
    void *context;
} pg_overseer;

/* Takes the task, whose "do" is "compare", "unpack" or "export". The child writes only in `scratch`: its work
 * goes into the folder "out" there. json_decref() *answer. A killed child gives PG_CANCELLED. */
pg_status pg_run_child(json_t **answer, const pg_service *service, json_t *task, const char *scratch,
                       pg_overseer overseer, pg_error *err);

/* worker.c: the child's side. Returns its exit status. */
int pg_run_worker(const char *text);
#endif
