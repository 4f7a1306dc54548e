/* base/error.h: a status and, on failure, a message for the user that names place, cause and remedy. */
#ifndef PG_BASE_ERROR_H
#define PG_BASE_ERROR_H
#include <stdbool.h>

typedef enum {
    PG_OK,
    PG_BAD_INPUT,
    PG_NOT_FOUND,
    PG_TOO_LARGE, /* past a stated limit */
    PG_IO_FAILED,
    PG_CUT_SHORT, /* the file ends in mid-document */
    PG_CANCELLED,
} pg_status;

typedef struct {
    pg_status status;
    bool disk_full;
    char message[2048];
} pg_error;

void pg_error_set(pg_error *err, pg_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Fills *err and gives the status. A macro, so that analysers see that the result is a failure. */
#define pg_fail(err, status, ...) (pg_error_set(err, status, __VA_ARGS__), (status))

/* "cannot ACTION PATH: <errno's text>". */
void pg_error_from_errno(pg_error *err, const char *action, const char *path);
#define pg_fail_errno(err, action, path) (pg_error_from_errno(err, action, path), PG_IO_FAILED)
#endif
