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

static bool take_core(void)
{
    int idle = idle_cores;

    while (idle > 0 && !atomic_compare_exchange_weak(&idle_cores, &idle, idle - 1))
        continue;
    return idle > 0;
}

/* False if there was none left. */
static bool run_next_task(struct batch *batch)
{
    uint32_t index = batch->next++;
    pg_error err;

    if (index >= batch->count)
        return false;
    pg_status status = batch->task(batch->context, index, &err);
    if (status == PG_OK)
        return true;
    batch->next = batch->count;
    pthread_mutex_lock(&batch->lock);
    if (index < batch->failed_index) {
        batch->failed_index = index;
        *batch->err = err;
        batch->err->status = status;
    }
    pthread_mutex_unlock(&batch->lock);
    return true;
}

/* The last to finish hands its core to the caller; the others free theirs for nested calls. */
static void leave(struct batch *batch)
{
    if (--batch->working > 0)
        idle_cores++;
}

static void *help(void *batch)
{
    while (run_next_task(batch))
        continue;
    leave(batch);
    return NULL;
}

pg_status pg_parallel(uint32_t count, pg_task *task, void *context, pg_error *err)
{
    struct batch batch = {task, context, count, 0, 1, PTHREAD_MUTEX_INITIALIZER, PG_NONE, err};
    PG_VEC(pthread_t) helpers = {0};

    do { /* a core that comes free meanwhile joins in */
        uint32_t taken = batch.next;

        for (uint32_t left = count - PG_MIN(count, taken); left > 1 && take_core(); left--) {
            pthread_t helper;

            batch.working++;
            if (pthread_create(&helper, NULL, help, &batch) != 0) {
                leave(&batch);
                break;
            }
            PG_PUSH(helpers, helper);
        }
    } while (run_next_task(&batch));
    leave(&batch);
    PG_EACH (helper, helpers)
        pthread_join(*helper, NULL);
    free(helpers.at);
    return batch.failed_index == PG_NONE ? PG_OK : err->status;
}
