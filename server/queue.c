#include "server/queue.h"

#include <errno.h>
#include <stdio.h>

#include "base/files.h"
#include "base/json_write.h"
#include "report/gate.h"
#include "server/child.h"

enum { RETRY_SECONDS = 1, RETENTION_SECONDS = 3600 };

struct runner {
    pg_queue *queue;
    pthread_t thread;
    json_t *job, *progress; /* NULL while it has none */
    bool abandoned;
};

struct pg_queue {
    pg_service *service;
    pthread_mutex_t lock; /* guards the rest, and the runners; it may be held while the catalogue is used */
    pthread_cond_t changed;
    uint64_t changes;
    bool stopped;
    struct runner *runners;
    uint32_t runner_count;
};

struct timespec pg_seconds_from_now(uint32_t seconds)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    time.tv_sec += seconds;
    return time;
}

pg_queue *pg_queue_new(pg_service *service)
{
    pg_queue *queue = pg_alloc(1, sizeof *queue);
    pthread_condattr_t attributes;

    *queue = (pg_queue){service, PTHREAD_MUTEX_INITIALIZER,
                        .runners = pg_alloc(service->settings.jobs, sizeof(struct runner))};
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&queue->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    return queue;
}

static void announce_and_unlock(pg_queue *queue)
{
    queue->changes++;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}

void pg_queue_wake(pg_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    announce_and_unlock(queue);
}

uint64_t pg_queue_changes(pg_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    uint64_t changes = queue->changes;
    pthread_mutex_unlock(&queue->lock);
    return changes;
}

bool pg_queue_is_stopped(pg_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    bool stopped = queue->stopped;
    pthread_mutex_unlock(&queue->lock);
    return stopped;
}

bool pg_queue_wait(pg_queue *queue, uint64_t seen, struct timespec deadline)
{
    pthread_mutex_lock(&queue->lock);
    while (queue->changes == seen && !queue->stopped &&
           pthread_cond_timedwait(&queue->changed, &queue->lock, &deadline) == 0)
        continue;
    bool moved = queue->changes != seen && !queue->stopped;
    pthread_mutex_unlock(&queue->lock);
    return moved;
}

static struct runner *runner_of(pg_queue *queue, const char *id)
{
    for (uint32_t i = 0; i < queue->service->settings.jobs; i++)
        if (queue->runners[i].job && strcmp(pg_text_in(queue->runners[i].job, "id"), id) == 0)
            return &queue->runners[i];
    return NULL;
}

void pg_queue_abandon(pg_queue *queue, const char *id)
{
    pthread_mutex_lock(&queue->lock);
    struct runner *runner = runner_of(queue, id);
    if (runner)
        runner->abandoned = true;
    announce_and_unlock(queue);
}

json_t *pg_queue_progress(pg_queue *queue, const char *id)
{
    pthread_mutex_lock(&queue->lock);
    const struct runner *runner = runner_of(queue, id);
    json_t *progress = runner && runner->progress ? json_deep_copy(runner->progress) : json_null();
    pthread_mutex_unlock(&queue->lock);
    return progress;
}

uint32_t pg_queue_running(pg_queue *queue)
{
    uint32_t count = 0;

    pthread_mutex_lock(&queue->lock);
    for (uint32_t i = 0; i < queue->service->settings.jobs; i++)
        count += queue->runners[i].job != NULL;
    pthread_mutex_unlock(&queue->lock);
    return count;
}

static bool watch(void *context, json_t *progress)
{
    struct runner *runner = context;

    pthread_mutex_lock(&runner->queue->lock);
    if (progress && !runner->progress)
        runner->progress = json_pack("{si si}", "done", 0, "total", 0);
    json_object_update_new(runner->progress, json_deep_copy(progress));
    bool goes_on = !runner->abandoned && !runner->queue->stopped;
    pthread_mutex_unlock(&runner->queue->lock);
    return goes_on;
}

/* Under the lock, so that a comparison is never running in the catalogue and unknown here. */
static pg_status claim(struct runner *runner, pg_error *err)
{
    pg_service *service = runner->queue->service;
    pg_status status = PG_OK;

    pthread_mutex_lock(&runner->queue->lock);
    if (!service->draining) {
        pg_transaction transaction = pg_begin_writing(service->catalogue, err);
        json_t *job = json_incref(
            pg_sql_row(&transaction,
                       "UPDATE comparisons SET state = 'running', started = " PG_SQL_NOW
                       " WHERE number = (SELECT min(number) FROM comparisons WHERE state = 'queued')"
                       " RETURNING id, request AS 'request:json'",
                       "[]"));

        if ((status = pg_end_transaction(&transaction)) == PG_OK)
            runner->job = job;
        else
            json_decref(job);
        runner->abandoned = false;
    }
    pthread_mutex_unlock(&runner->queue->lock);
    return status;
}

/* Fails with PG_CANCELLED if the comparison has been cancelled or deleted meanwhile. */
static pg_status record_success(pg_service *service, const char *id, const char *folder, json_int_t size,
                                pg_error *err)
{
    pg_result *result;
    pg_status status = pg_result_open_edited(&result, folder, err);

    pthread_mutex_lock(&service->shelving);
    if (status == PG_OK && (status = pg_shelve(folder, service->results, id, err)) == PG_OK) {
        pg_transaction transaction = pg_begin_writing(service->catalogue, err);

        if (!pg_sql_row(&transaction,
                        "UPDATE comparisons SET state = 'done', size = ?2, finished = " PG_SQL_NOW
                        " WHERE id = ?1 AND state = 'running' RETURNING id",
                        "[sI]", id, size) &&
            transaction.status == PG_OK)
            transaction.status = pg_fail(err, PG_CANCELLED, "the job was stopped");
        pg_record_summary(&transaction, id, result->summary);
        if ((status = pg_end_transaction(&transaction)) == PG_OK)
            pg_log("comparison %s: %s", id, pg_text_in(result->summary, "verdict"));
    }
    if (status != PG_OK)
        pg_drop_scratch(pg_join_path(service->results, id));
    pthread_mutex_unlock(&service->shelving);
    pg_result_free(result);
    return status;
}

/* A client is waiting to hear, so this tries until the catalogue takes it. */
static void record_failure(pg_queue *queue, const char *id, const char *message)
{
    pg_text quoted = {0};
    pg_transaction transaction;
    pg_error err;

    pg_log("comparison %s failed: %s", id, message);
    pg_json_string(&quoted, NULL, message); /* which mends what is not UTF-8 */
    do {
        transaction = pg_begin_writing(queue->service->catalogue, &err);
        pg_sql(
            &transaction,
            "UPDATE comparisons SET state = 'failed', error = json_extract(?2, '$'), finished = " PG_SQL_NOW
            " WHERE id = ?1 AND state = 'running'",
            "[ss]", id, pg_text_string(&quoted));
        if (pg_end_transaction(&transaction) != PG_OK)
            pg_queue_wait(queue, pg_queue_changes(queue), pg_seconds_from_now(RETRY_SECONDS));
    } while (transaction.status != PG_OK && !pg_queue_is_stopped(queue));
    free(quoted.at);
}

static void run_job(struct runner *runner)
{
    pg_service *service = runner->queue->service;
    const char *id = pg_text_in(runner->job, "id");
    json_t *answer = NULL;
    char *scratch;
    pg_error err;
    pg_status status = pg_make_scratch(&scratch, service, &err);

    if (status == PG_OK)
        status = pg_run_child(
            &answer, service,
            json_pack("{ss sO?}", "do", "compare", "order", json_object_get(runner->job, "request")), scratch,
            (pg_overseer){watch, runner}, &err);
    if (status == PG_OK) {
        char *folder = pg_join_path(scratch, "out");

        status = record_success(service, id, folder, pg_count_in(answer, "size"), &err);
        free(folder);
    }
    pg_drop_scratch(scratch); /* first, because it may be what filled the disk */
    if (status != PG_OK && (status != PG_CANCELLED || !pg_queue_is_stopped(runner->queue)))
        record_failure(runner->queue, id, err.message);
    json_decref(answer);
    pthread_mutex_lock(&runner->queue->lock);
    json_decref(runner->job);
    json_decref(runner->progress);
    runner->job = runner->progress = NULL;
    announce_and_unlock(runner->queue);
}

static void *run_jobs(void *context)
{
    struct runner *runner = context;
    pg_queue *queue = runner->queue;
    pg_error err;

    while (!pg_queue_is_stopped(queue)) {
        uint64_t seen = pg_queue_changes(queue);

        pg_apply_retention(queue->service);
        pg_status status = claim(runner, &err);
        if (runner->job)
            run_job(runner);
        else
            pg_queue_wait(queue, seen,
                          pg_seconds_from_now(status == PG_OK ? RETENTION_SECONDS : RETRY_SECONDS));
    }
    return NULL;
}

pg_status pg_queue_start(pg_queue *queue, pg_error *err)
{
    pg_transaction transaction = pg_begin_writing(queue->service->catalogue, err);

    pg_sql(&transaction, "UPDATE comparisons SET state = 'queued', started = NULL WHERE state = 'running'",
           "[]");
    if (pg_end_transaction(&transaction) != PG_OK)
        return transaction.status;
    for (; queue->runner_count < queue->service->settings.jobs; queue->runner_count++) {
        struct runner *runner = &queue->runners[queue->runner_count];

        runner->queue = queue;
        if ((errno = pthread_create(&runner->thread, NULL, run_jobs, runner)))
            return pg_fail_errno(err, "start", "the threads for jobs");
    }
    return PG_OK;
}

void pg_queue_stop(pg_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->service->draining = queue->stopped = true;
    announce_and_unlock(queue);
    while (queue->runner_count)
        pthread_join(queue->runners[--queue->runner_count].thread, NULL);
}

void pg_queue_free(pg_queue *queue)
{
    if (!queue)
        return;
    pg_queue_stop(queue);
    pthread_cond_destroy(&queue->changed);
    pthread_mutex_destroy(&queue->lock);
    free(queue->runners);
    free(queue);
}
