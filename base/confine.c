#include "base/confine.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"

static PG_VEC(char *) allowed; /* each ends with a slash */

void pg_confine_to(const char *folder)
{
    PG_PUSH(allowed, pg_join_path(folder, ""));
}

typedef struct {
    char path[32];
} fd_link;

static fd_link link_to(int fd)
{
    fd_link link;

    snprintf(link.path, sizeof link.path, "/proc/self/fd/%d", fd);
    return link;
}

static bool is_inside(int fd)
{
    char real[PATH_MAX + 1];
    ssize_t size = readlink(link_to(fd).path, real, PATH_MAX);

    if (size <= 0)
        return false;
    real[size] = '/';
    PG_EACH (folder, allowed)
        if (pg_view_starts((pg_view){real, (size_t)size + 1}, *folder))
            return true;
    return false;
}

static void close_keeping_errno(int fd)
{
    int number = errno;

    close(fd);
    errno = number;
}

/* Why a path does not open is told only if the nearest folder above it that does is inside. */
static int fail_to_open(const char *path)
{
    int number = errno, above = -1;
    char *copy = pg_copy_string(path), *part = copy;

    while (above < 0 && strcmp(part, ".") != 0 && strcmp(part, "/") != 0)
        above = open(part = dirname(part), O_PATH | O_CLOEXEC);
    if (above < 0 || !is_inside(above))
        number = PG_ERRNO_OUTSIDE;
    if (above >= 0)
        close(above);
    free(copy);
    errno = number;
    return -1;
}

int pg_open_path(const char *path, int flags)
{
    if (!allowed.count)
        return open(path, flags | O_CLOEXEC);
    /* O_PATH first, because merely opening a device or a pipe can have an effect. */
    int place = open(path, O_PATH | O_CLOEXEC | (flags & O_NOFOLLOW)), fd = -1;
    if (place < 0)
        return fail_to_open(path);
    if (is_inside(place))
        fd = open(link_to(place).path, (flags & ~O_NOFOLLOW) | O_CLOEXEC);
    else
        errno = PG_ERRNO_OUTSIDE;
    close_keeping_errno(place);
    return fd;
}

DIR *pg_open_listing(const char *folder)
{
    int fd = pg_open_path(folder, O_RDONLY | O_DIRECTORY);

    return fd < 0 ? NULL : fdopendir(fd);
}

int pg_scan_folder(const char *folder, struct dirent ***entries,
                   int (*order)(const struct dirent **, const struct dirent **))
{
    int fd = pg_open_path(folder, O_PATH | O_DIRECTORY);

    if (fd < 0)
        return -1;
    int count = scandirat(fd, ".", entries, NULL, order);
    close_keeping_errno(fd);
    return count;
}
