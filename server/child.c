#include "server/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "report/gate.h"

enum { WATCH_MILLISECONDS = 50, READ_SIZE = 4096, LONGEST_REMARK = 500 };

struct hearing {
    pg_overseer overseer;
    pg_text unread, remarks; /* what is not JSON, such as "out of memory" */
    json_t *last;            /* the answer or failure */
};

/* In a group of its own, so that Ctrl-C reaches only the server, which drains. */
static int spawn(pid_t *pid, const json_t *task, int output)
{
    char *text = json_dumps(task, JSON_COMPACT), *words[] = {"precigraph", PG_WORKER_COMMAND, text, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    int number = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    free(text);
    return number;
}

static void take_lines(struct hearing *hearing)
{
    pg_text *unread = &hearing->unread;

    for (const char *end; (end = memchr(unread->at, '\n', unread->size));) {
        size_t size = (size_t)(end - unread->at);
        json_t *line = json_loadb(unread->at, size, 0, NULL);

        if (json_object_get(line, "progress")) {
            hearing->overseer.watch(hearing->overseer.context, json_object_get(line, "progress"));
        } else if (line) {
            json_decref(hearing->last);
            hearing->last = json_incref(line);
        } else if (hearing->remarks.size < LONGEST_REMARK) {
            pg_text_printf(&hearing->remarks, "; %.*s", (int)PG_MIN(size, LONGEST_REMARK), unread->at);
        }
        json_decref(line);
        memmove(unread->at, end + 1, unread->size -= size + 1);
    }
}

/* False if the overseer ended it. */
static bool listen_to(struct hearing *hearing, int input)
{
    while (hearing->overseer.watch(hearing->overseer.context, NULL)) {
        if (poll(&(struct pollfd){input, POLLIN}, 1, WATCH_MILLISECONDS) <= 0)
            continue;
        ssize_t count = read(input, pg_text_room(&hearing->unread, READ_SIZE), READ_SIZE);
        if (count <= 0)
            return true;
        hearing->unread.size += (size_t)count;
        take_lines(hearing);
    }
    return false;
}

static pg_status conclude(json_t **answer, struct hearing *hearing, int ending, pg_error *err)
{
    const json_t *failure = json_object_get(hearing->last, "failure");

    if (failure) {
        pg_error_set(err, (pg_status)pg_count_in(failure, "status"), "%s", pg_text_in(failure, "message"));
        err->disk_full = json_is_true(json_object_get(failure, "disk_full"));
        return err->status;
    }
    if (WIFSIGNALED(ending))
        return pg_fail(err, PG_IO_FAILED, "the job's process was ended by signal %d%s%s", WTERMSIG(ending),
                       WTERMSIG(ending) == SIGKILL ? ", as when memory runs out" : "",
                       pg_text_string(&hearing->remarks));
    if (WEXITSTATUS(ending) || !(*answer = json_incref(json_object_get(hearing->last, "answer"))))
        return pg_fail(err, PG_IO_FAILED, "the job's process exited with status %d%s", WEXITSTATUS(ending),
                       pg_text_string(&hearing->remarks));
    return PG_OK;
}

pg_status pg_run_child(json_t **answer, const pg_service *service, json_t *task, const char *scratch,
                       pg_overseer overseer, pg_error *err)
{
    struct hearing hearing = {overseer};
    int ends[2], ending = 0;
    pid_t pid;

    *answer = NULL;
    json_object_update_new(task, json_pack("{si ss? ss ss}", "server", (int)getpid(), "root", service->root,
                                           "uploads", service->uploads, "scratch", scratch));
    bool has_pipe = pipe2(ends, O_CLOEXEC) == 0;
    int number = has_pipe ? spawn(&pid, task, ends[1]) : errno;
    json_decref(task);
    if (has_pipe)
        close(ends[1]);
    if (!has_pipe || number) {
        if (has_pipe)
            close(ends[0]);
        errno = number;
        return pg_fail_errno(err, "start", "a process for the job");
    }
    bool finished = listen_to(&hearing, ends[0]);
    if (!finished)
        kill(pid, SIGKILL);
    close(ends[0]);
    while (waitpid(pid, &ending, 0) < 0 && errno == EINTR)
        continue;
    pg_status status = finished ? conclude(answer, &hearing, ending, err)
                                : pg_fail(err, PG_CANCELLED, "the job was stopped");
    json_decref(hearing.last);
    free(hearing.unread.at);
    free(hearing.remarks.at);
    return status;
}
