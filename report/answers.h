/* report/answers.h: the latest few answers that each took a pass over a graph. Safe on any thread. */
#ifndef PG_REPORT_ANSWERS_H
#define PG_REPORT_ANSWERS_H
#include "base/error.h"

enum { PG_REMEMBERED = 4 };

typedef struct pg_answers pg_answers;
typedef struct pg_answer pg_answer; /* one answer */

/* On failure, leaves *answer NULL. */
typedef pg_status pg_work_out(void **answer, void *context, pg_error *err);

pg_answers *pg_answers_new(void (*free_answer)(void *));
void pg_answers_free(pg_answers *answers);

/* Works the answer out unless it is remembered. Threads that ask the same at once wait for the first of them.
 * Release *out even after a failure. */
pg_status pg_recall(pg_answer **out, pg_answers *answers, const char *question, pg_work_out *work_out,
                    void *context, pg_error *err);
const void *pg_answer_of(const pg_answer *held);
void pg_answer_release(pg_answer *held); /* accepts NULL */
#endif
