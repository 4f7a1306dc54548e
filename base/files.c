#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/confine.h"

static bool opens(const char *path, int flags)
{
    int fd = pg_open_path(path, O_PATH | flags);

    return fd >= 0 && close(fd) == 0;
}

bool pg_is_folder(const char *path)
{
    return opens(path, O_DIRECTORY);
}

bool pg_can_reach(const char *path)
{
    return opens(path, 0);
}

bool pg_exists(const char *path)
{
    return opens(path, O_NOFOLLOW) || (errno != ENOENT && errno != ENOTDIR);
}

char *pg_join_path(const char *folder, const char *name)
{
    return pg_format("%s%s%s", folder, pg_view_ends(pg_view_of(folder), "/") ? "" : "/", name);
}

pg_status pg_make_folders(const char *path, pg_error *err)
{
    char *part = pg_format("%s/", path);
    pg_status status = PG_OK;
    struct stat facts;

    for (char *slash = strchr(part + 1, '/'); slash && status == PG_OK; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(part, 0777) != 0 && !(stat(part, &facts) == 0 && S_ISDIR(facts.st_mode)))
            status = pg_fail_errno(err, "create the folder", part);
        *slash = '/';
    }
    free(part);
    return status;
}

static int remove_entry(const char *path, const struct stat *facts, int type, struct FTW *place)
{
    (void)facts, (void)type, (void)place;
    remove(path);
    return 0;
}

void pg_remove_tree(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

pg_status pg_open_file(int *fd, uint64_t *size, const char *path, pg_error *err)
{
    struct stat facts;

    if ((*fd = pg_open_path(path, O_RDONLY | O_NONBLOCK)) < 0)
        return pg_fail_errno(err, "open", path);
    if (fstat(*fd, &facts) != 0 || !S_ISREG(facts.st_mode)) {
        close(*fd);
        *fd = -1;
        return pg_fail(err, PG_BAD_INPUT, "%s is not a regular file; name the file itself", path);
    }
    *size = (uint64_t)facts.st_size;
    return PG_OK;
}

int64_t pg_read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
    size_t done = 0;

    while (done < size) {
        ssize_t count = pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done));

        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return -1;
        done += count > 0 ? (size_t)count : 0;
    }
    return (int64_t)done;
}

const char *pg_temporary_folder(void)
{
    const char *variable = getenv("TMPDIR");

    return variable && *variable ? variable : "/tmp";
}

pg_status pg_read_file(pg_text *out, const char *path, size_t limit, pg_error *err)
{
    uint64_t size;
    int64_t count;
    int fd;
    pg_status status = pg_open_file(&fd, &size, path, err);

    if (status != PG_OK)
        return status;
    if (size > limit)
        status = pg_fail(err, PG_TOO_LARGE, "%s is over the limit of %zu bytes; is it the right file?", path,
                         limit);
    else if ((count = pg_read_at(fd, pg_text_room(out, size), size, 0)) < 0)
        status = pg_fail_errno(err, "read", path);
    else
        out->size += (size_t)count;
    close(fd);
    return status;
}

pg_status pg_draft_open(pg_draft *draft, const char *path, pg_error *err)
{
    static atomic_uint serial;

    draft->path = pg_copy_string(path);
    draft->draft_path = pg_format("%s.%d-%u.draft", path, (int)getpid(), serial++);
    draft->fd = open(draft->draft_path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (draft->fd >= 0)
        return PG_OK;
    pg_error_from_errno(err, "create", path);
    free(draft->path);
    free(draft->draft_path);
    return PG_IO_FAILED;
}

pg_status pg_draft_write(const pg_draft *draft, const void *bytes, size_t size, uint64_t offset,
                         pg_error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = pwrite(draft->fd, (const char *)bytes + done, size - done, (off_t)(offset + done));

        if (count < 0 && errno != EINTR)
            return pg_fail_errno(err, "write", draft->path);
        done += count > 0 ? (size_t)count : 0;
    }
    return PG_OK;
}

pg_status pg_draft_close(pg_draft *draft, pg_status status, pg_error *err)
{
    if (close(draft->fd) != 0 && status == PG_OK)
        status = pg_fail_errno(err, "write", draft->path);
    if (status == PG_OK && rename(draft->draft_path, draft->path) != 0)
        status = pg_fail_errno(err, "write", draft->path);
    if (status != PG_OK)
        unlink(draft->draft_path);
    free(draft->path);
    free(draft->draft_path);
    return status;
}

pg_status pg_write_file(const char *path, pg_view content, pg_error *err)
{
    pg_draft draft;
    pg_status status = pg_draft_open(&draft, path, err);

    if (status != PG_OK)
        return status;
    return pg_draft_close(&draft, pg_draft_write(&draft, content.at, content.size, 0, err), err);
}
