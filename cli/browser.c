#include "cli/browser.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);

    return value && *value;
}

bool pg_has_display(void)
{
    return is_set("DISPLAY") || is_set("WAYLAND_DISPLAY");
}

/* In a session of its own, so that Ctrl-C here does not close the browser, and without our signal settings.
 */
static void launch(char *page)
{
    posix_spawn_file_actions_t streams;
    posix_spawnattr_t attributes;
    sigset_t ignored;
    pid_t child;

    posix_spawn_file_actions_init(&streams);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&streams, fd, "/dev/null", O_RDWR, 0);
    sigemptyset(&ignored);
    sigaddset(&ignored, SIGPIPE);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &ignored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
    posix_spawnp(&child, "xdg-open", &streams, &attributes, (char *[]){"xdg-open", page, NULL}, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&streams);
}

char *pg_open_browser(const char *link)
{
    if (!is_set("HOME"))
        return NULL;
    char *path = pg_join_path(getenv("HOME"), "precigraph-XXXXXX.html");
    int fd = mkostemps(path, (int)strlen(".html"), O_CLOEXEC);

    if (fd < 0) {
        free(path);
        return NULL;
    }
    dprintf(fd,
            "<!doctype html>\n<meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"refresh\" content=\"0;url=%s\">\n"
            "<title>precigraph</title>\n<a href=\"%s\">Open precigraph</a>\n",
            link, link);
    close(fd);
    launch(path);
    return path;
}