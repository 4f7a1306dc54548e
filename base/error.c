#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void pg_error_set(pg_error *err, pg_status status, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    err->status = status;
}

void pg_error_from_errno(pg_error *err, const char *action, const char *path)
{
    const char *remedy = errno == ENOENT   ? "; check the path"
                         : errno == EACCES ? "; check its permissions"
                         : errno == ENOSPC ? "; free some space or write elsewhere"
                                           : "";

    pg_error_set(err, PG_IO_FAILED, "cannot %s %s: %s%s", action, path, strerror(errno), remedy);
}
