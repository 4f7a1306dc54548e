#include "report/query_memory.h"

#include <pthread.h>
#include <string.h>

#include "base/memory.h"

struct pg_memo {
    char *question;
    void (*free_answer)(void *);
    _Atomic uint32_t holders;
    pthread_mutex_t working;
    void *answer; /* NULL until it is worked out */
};

struct pg_memory {
    void (*free_answer)(void *);
    pthread_mutex_t lock;
    pg_memo *latest[PG_REMEMBERED]; /* most recently asked first */
};

pg_memory *pg_memory_new(void (*free_answer)(void *))
{
    pg_memory *memory = pg_alloc(1, sizeof *memory);

    memory->free_answer = free_answer;
    pthread_mutex_init(&memory->lock, NULL);
    return memory;
}

void pg_memory_free(pg_memory *memory)
{
    for (size_t i = 0; i < PG_REMEMBERED; i++)
        pg_memo_release(memory->latest[i]);
    pthread_mutex_destroy(&memory->lock);
    free(memory);
}

static pg_memo *find_or_add(pg_memory *memory, const char *question)
{
    pg_memo *forgotten = NULL, **latest = memory->latest;
    size_t at = 0;

    pthread_mutex_lock(&memory->lock);
    while (at + 1 < PG_REMEMBERED && latest[at] && strcmp(latest[at]->question, question) != 0)
        at++;
    pg_memo *memo = latest[at];
    if (!memo || strcmp(memo->question, question) != 0) {
        forgotten = memo;
        memo = pg_alloc(1, sizeof *memo);
        *memo = (pg_memo){pg_copy_string(question), memory->free_answer, 1, PTHREAD_MUTEX_INITIALIZER};
    }
    memmove(latest + 1, latest, at * sizeof(pg_memo *));
    latest[0] = memo;
    memo->holders++;
    pthread_mutex_unlock(&memory->lock);
    pg_memo_release(forgotten);
    return memo;
}

pg_status pg_recall(pg_memo **out, pg_memory *memory, const char *question, pg_work_out *work_out,
                    void *context, pg_error *err)
{
    pg_memo *memo = *out = find_or_add(memory, question);

    pthread_mutex_lock(&memo->working);
    pg_status status = memo->answer ? PG_OK : work_out(&memo->answer, context, err);
    pthread_mutex_unlock(&memo->working);
    return status;
}

const void *pg_memo_answer(const pg_memo *memo)
{
    return memo->answer;
}

void pg_memo_release(pg_memo *memo)
{
    if (!memo || --memo->holders > 0)
        return;
    if (memo->answer)
        memo->free_answer(memo->answer);
    pthread_mutex_destroy(&memo->working);
    free(memo->question);
    free(memo);
}
