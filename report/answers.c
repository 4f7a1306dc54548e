#include "report/answers.h"

#include <pthread.h>
#include <string.h>

#include "base/memory.h"

struct pg_answer {
    char *question;
    void (*free_answer)(void *);
    _Atomic uint32_t holders;
    pthread_mutex_t working;
    void *answer; /* NULL until it is worked out */
};

struct pg_answers {
    void (*free_answer)(void *);
    pthread_mutex_t lock;
    pg_answer *latest[PG_REMEMBERED]; /* most recently asked first */
};

pg_answers *pg_answers_new(void (*free_answer)(void *))
{
    pg_answers *answers = pg_alloc(1, sizeof *answers);

    answers->free_answer = free_answer;
    pthread_mutex_init(&answers->lock, NULL);
    return answers;
}

void pg_answers_free(pg_answers *answers)
{
    for (size_t i = 0; i < PG_REMEMBERED; i++)
        pg_answer_release(answers->latest[i]);
    pthread_mutex_destroy(&answers->lock);
    free(answers);
}

static pg_answer *find_or_add(pg_answers *answers, const char *question)
{
    pg_answer *forgotten = NULL, **latest = answers->latest;
    size_t at = 0;

    pthread_mutex_lock(&answers->lock);
    while (at + 1 < PG_REMEMBERED && latest[at] && strcmp(latest[at]->question, question) != 0)
        at++;
    pg_answer *held = latest[at];
    if (!held || strcmp(held->question, question) != 0) {
        forgotten = held;
        held = pg_alloc(1, sizeof *held);
        *held = (pg_answer){pg_copy_string(question), answers->free_answer, 1, PTHREAD_MUTEX_INITIALIZER};
    }
    memmove(latest + 1, latest, at * sizeof(pg_answer *));
    latest[0] = held;
    held->holders++;
    pthread_mutex_unlock(&answers->lock);
    pg_answer_release(forgotten);
    return held;
}

pg_status pg_recall(pg_answer **out, pg_answers *answers, const char *question, pg_work_out *work_out,
                    void *context, pg_error *err)
{
    pg_answer *held = *out = find_or_add(answers, question);

    pthread_mutex_lock(&held->working);
    pg_status status = held->answer ? PG_OK : work_out(&held->answer, context, err);
    pthread_mutex_unlock(&held->working);
    return status;
}

const void *pg_answer_of(const pg_answer *held)
{
    return held->answer;
}

void pg_answer_release(pg_answer *held)
{
    if (!held || --held->holders > 0)
        return;
    if (held->answer)
        held->free_answer(held->answer);
    pthread_mutex_destroy(&held->working);
    free(held->question);
    free(held);
}
