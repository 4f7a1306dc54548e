#include "tests/scratch.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"

static char *folder;
static PG_VEC(char *) paths;

static void remove_folder(void)
{
    pg_remove_tree(folder);
}

static void require(bool holds, const char *path)
{
    if (!holds) {
        perror(path);
        abort();
    }
}

const char *scratch_path(const char *name)
{
    pg_error err;

    if (!folder) {
        folder = pg_join_path(getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp", "precigraph-test-XXXXXX");
        require(mkdtemp(folder) && atexit(remove_folder) == 0, folder);
    }
    PG_EACH (path, paths)
        if (strcmp(*path + strlen(folder) + 1, name) == 0)
            return *path;
    char *above = pg_join_path(folder, name);
    PG_PUSH(paths, pg_copy_string(above));
    require(pg_make_folders(dirname(above), &err) == PG_OK, above);
    free(above);
    return paths.at[paths.count - 1];
}

const char *scratch_file(const char *name, pg_view content)
{
    const char *path = scratch_path(name);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

    /* Truncating to nothing first would make ext4 flush the file on every close. */
    require(fd >= 0 && write(fd, content.at, content.size) == (ssize_t)content.size &&
                ftruncate(fd, (off_t)content.size) == 0 && close(fd) == 0,
            path);
    return path;
}
