#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/memory.h"

static atomic_int idle_cores;

__attribute__((constructor)) static void count_cores(void)
{
    cpu_set_t cores;

    if (sched_getaffinity(0, sizeof cores, &cores) == 0)
        idle_cores = CPU_COUNT(&cores) - 1;
}

void pg_parallel_set_threads(uint32_t threads)
{
    idle_cores = (int)threads - 1;
}

struct batch {
    pg_task *task;
    void *context;
    uint32_t count;
    atomic_uint next, working;
    pthread_mutex_t lock; /* guards the two below */
    uint32_t failed_index;
    pg_error *err;
};

static void *work(void *argument)
{
    struct batch *batch = argument;
    pg_error err;

    for (uint32_t index; (index = batch->next++) < batch->count;) {
        pg_status status = batch->task(batch->context, index, &err);

        if (status == PG_OK)
            continue;
        batch->next = batch->count;
        pthread_mutex_lock(&batch->lock);
        if (index < batch->failed_index) {
            batch->failed_index = index;
            *batch->err = err;
            batch->err->status = status;
        }
        pthread_mutex_unlock(&batch->lock);
    }
    /* The last to finish hands its core to the caller; the others free theirs for nested calls. */
    if (--batch->working > 0)
        idle_cores++;
    return NULL;
}

static bool take_core(void)
{
    int idle = idle_cores;

    while (idle > 0 && !atomic_compare_exchange_weak(&idle_cores, &idle, idle - 1))
        continue;
    return idle > 0;
}

pg_status pg_parallel(uint32_t count, pg_task *task, void *context, pg_error *err)
{
    struct batch batch = {task, context, count, 0, 1, PTHREAD_MUTEX_INITIALIZER, PG_NONE, err};
    PG_VEC(pthread_t) helpers = {0};

    while (helpers.count + 1 < count && take_core()) {
        pthread_t helper;

        batch.working++;
        if (pthread_create(&helper, NULL, work, &batch) != 0) {
            batch.working--;
            idle_cores++;
            break;
        }
        PG_PUSH(helpers, helper);
    }
    work(&batch);
    PG_EACH (helper, helpers)
        pthread_join(*helper, NULL);
    free(helpers.at);
    return batch.failed_index == PG_NONE ? PG_OK : err->status;
}
