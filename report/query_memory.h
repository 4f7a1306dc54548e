/* report/query_memory.h: the latest few answers that each took a pass over a graph. Safe on any thread. */
#ifndef PG_REPORT_QUERY_MEMORY_H
#define PG_REPORT_QUERY_MEMORY_H
#include "base/error.h"

enum { PG_REMEMBERED = 4 };

typedef struct pg_memory pg_memory;
typedef struct pg_memo pg_memo; /* one answer */

/* On failure, leaves *answer NULL. */
typedef pg_status pg_work_out(void **answer, void *context, pg_error *err);

pg_memory *pg_memory_new(void (*free_answer)(void *));
void pg_memory_free(pg_memory *memory);

/* Works the answer out unless it is remembered. Threads that ask the same at once wait for the first of them.
 * Release *out even after a failure. */
pg_status pg_recall(pg_memo **out, pg_memory *memory, const char *question, pg_work_out *work_out,
                    void *context, pg_error *err);
const void *pg_memo_answer(const pg_memo *memo);
void pg_memo_release(pg_memo *memo); /* accepts NULL */
#endif
