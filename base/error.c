#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/confine.h"

void pg_error_set(pg_error *err, pg_status status, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    err->status = status;
    err->disk_full = false;
}

void pg_error_from_errno(pg_error *err, const char *action, const char *path)
{
    bool disk_full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    const char *cause = errno == PG_ERRNO_OUTSIDE ? "it leads outside the server's folders" : strerror(errno);
    const char *remedy = errno == ENOENT   ? "; check the path"
                         : errno == EACCES ? "; check its permissions"
                         : errno == ENOSPC ? "; free some space or write elsewhere"
                                           : "";

    pg_error_set(err, PG_IO_FAILED, "cannot %s %s: %s%s", action, path, cause, remedy);
    err->disk_full = disk_full;
}
