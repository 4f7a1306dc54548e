/* The child's side of server/child.h. */
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/confine.h"
#include "base/json_write.h"
#include "builder/folders.h"
#include "report/edits.h"
#include "report/export.h"
#include "report/gate.h"
#include "report/import.h"
#include "report/job.h"
#include "server/archive.h"
#include "server/child.h"
#include "server/order.h"

enum { NICENESS = 10 }; /* pages come first */

struct task {
    const json_t *given;
    char *out;      /* the folder for the work */
    pg_text answer; /* its members */
};

static bool report_graphs(void *context, uint32_t done, uint32_t total)
{
    (void)context;
    return dprintf(STDOUT_FILENO, "{\"progress\":{\"done\":%u,\"total\":%u}}\n", done, total) > 0;
}

static bool report_tensors(void *context, double share, uint64_t bytes, double seconds)
{
    (void)context, (void)bytes, (void)seconds;
    return dprintf(STDOUT_FILENO, "{\"progress\":{\"tensors\":%.3f}}\n", share >= 0 ? PG_MIN(share, 1) : 0) >
           0;
}

static uint64_t flushed_size;

static int flush_entry(const char *path, const struct stat *facts, int type, struct FTW *place)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    (void)place;
    flushed_size += type == FTW_F ? (uint64_t)facts->st_size : 0;
    return fd < 0 || fsync(fd) != 0 || close(fd) != 0 ? -1 : 0;
}

/* The catalogue may name only what a power cut would leave. */
static pg_status flush(struct task *task, pg_error *err)
{
    if (nftw(task->out, flush_entry, 16, FTW_PHYS) != 0)
        return pg_fail_errno(err, "write", task->out);
    pg_json_integer(&task->answer, "size", (int64_t)flushed_size);
    return PG_OK;
}

static pg_status copy_file(const char *from_folder, const char *to_folder, const char *name, pg_error *err)
{
    char *from = pg_join_path(from_folder, name), *to = pg_join_path(to_folder, name);
    uint64_t size;
    pg_draft draft;
    ssize_t count;
    int fd;
    pg_status status = pg_open_file(&fd, &size, from, err);

    if (status == PG_OK && (status = pg_draft_open(&draft, to, err)) == PG_OK) {
        while ((count = sendfile(draft.fd, fd, NULL, 1 << 30)) > 0)
            continue;
        status = pg_draft_close(&draft, count < 0 ? pg_fail_errno(err, "copy", from) : PG_OK, err);
    }
    if (fd >= 0)
        close(fd);
    free(from);
    free(to);
    return status;
}

/* Takes the graphs, their manual matches and the summary, and leaves any exports. Each graph is read once, so
 * that a damaged one fails the job and not a later page. */
static pg_status copy_result(const char *from, const char *to, pg_error *err)
{
    pg_result *result;
    pg_status status = pg_result_open(&result, from, err);

    if (status == PG_OK && !result->graphs.count && !pg_summary_fails(result->summary, PG_FAIL_ON_ERROR))
        status = pg_fail(err, PG_BAD_INPUT, "%s has no graphs, so nothing was compared", from);
    if (status == PG_OK && (status = pg_make_folders(to, err)) == PG_OK)
        status = copy_file(from, to, "summary.json", err);
    for (uint32_t i = 0; status == PG_OK && i < result->graphs.count; i++) {
        char *edits = pg_format("%s.edits.json", result->graphs.at[i].path);
        pg_edited edited;

        status = pg_edited_load(&edited, result, i, err);
        pg_edited_free(&edited);
        if (status == PG_OK)
            status = copy_file(from, to, strrchr(result->graphs.at[i].path, '/') + 1, err);
        if (status == PG_OK && pg_exists(edits))
            status = copy_file(from, to, strrchr(edits, '/') + 1, err);
        report_graphs(NULL, i + 1, result->graphs.count);
        free(edits);
    }
    pg_result_free(result);
    return status;
}

/* A finished result is not judged again, and to pass over a --min-coverage could turn a failure into a pass.
 */
static pg_status check_only_gate_options(const json_t *order, pg_error *err)
{
    const char *name;
    json_t *value;

    json_object_foreach (json_object_get(order, "options"), name, value)
        if (!pg_is_remote_option(pg_find_option(pg_view_of(name)), PG_FOR_EXPORT))
            return pg_fail(err, PG_BAD_INPUT, "a finished result cannot take %s; compare the dumps instead",
                           name);
    return PG_OK;
}

static pg_status compare(struct task *task, pg_error *err)
{
    const json_t *order = json_object_get(task->given, "order");
    json_t *strings = json_array(), *summary = NULL;
    pg_options options;
    pg_status status = pg_read_order(&options, strings, order, pg_text_in(task->given, "uploads"), err);

    options.output = task->out;
    if (status == PG_OK && (!json_object_get(order, "result") || pg_is_importable(options.target)))
        status = pg_run_job(&summary, &options, &(pg_progress){report_graphs, NULL, report_tensors}, err);
    else if (status == PG_OK && (status = check_only_gate_options(order, err)) == PG_OK)
        status = copy_result(options.target, task->out, err);
    json_decref(summary);
    json_decref(strings);
    return status == PG_OK ? flush(task, err) : status;
}

/* The name of the only thing in a folder, or NULL. */
static char *only_entry(const char *folder)
{
    DIR *listing = pg_open_listing(folder);
    char *name = NULL;
    int count = 0;

    for (const struct dirent *entry; listing && count < 2 && (entry = readdir(listing));) {
        if (entry->d_name[0] == '.')
            continue;
        free(name);
        name = ++count == 1 ? pg_copy_string(entry->d_name) : NULL;
    }
    if (listing)
        closedir(listing);
    return name;
}

/* The name of a .vis or .vis.db that shares its folder with no other, or NULL. */
static char *only_import(const char *folder)
{
    DIR *listing = pg_open_listing(folder);
    char *name = NULL;
    int count = 0;

    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        count += pg_is_importable(entry->d_name) || strcmp(entry->d_name, "summary.json") == 0;
        if (!name && pg_is_importable(entry->d_name))
            name = pg_copy_string(entry->d_name);
    }
    if (listing)
        closedir(listing);
    if (count == 1)
        return name;
    free(name);
    return NULL;
}

/* People pack a dump's folder as often as its content. The folders of its steps and ranks are no wrapping,
 * even if there is one of each: the golden run's others must be missed. */
static void unwrap(pg_text *top)
{
    size_t above_layout = 0;

    for (char *name; (name = only_entry(pg_text_string(top)));) {
        bool wraps = !pg_is_worker_or_step_name(name);

        if (!above_layout && pg_is_layout_name(name))
            above_layout = top->size;
        if (wraps)
            pg_text_printf(top, "/%s", name);
        free(name);
        if (!wraps)
            break;
    }
    char *import = only_import(pg_text_string(top));
    pg_dumps dumps = {0};
    pg_error ignored;

    if (pg_find_dumps(&dumps, pg_text_string(top), &ignored) != PG_OK) {
        if (import)
            pg_text_printf(top, "/%s", import);
    } else if (above_layout && dumps.workers.at[0].kernel_parts.count) {
        top->size = above_layout;
    }
    pg_dumps_free(&dumps);
    free(import);
}

static pg_status unpack(struct task *task, pg_error *err)
{
    pg_extent extent, most = {(uint64_t)pg_count_in(task->given, "largest"), PG_MOST_MEMBERS};
    pg_status status = pg_unpack(&extent, pg_text_in(task->given, "archive"), task->out, most, err);
    pg_text top = {0};

    if (status != PG_OK)
        return status;
    pg_text_add(&top, task->out);
    unwrap(&top);
    const char *inside = pg_text_string(&top) + strlen(task->out);
    pg_json_string(&task->answer, "top", *inside ? inside + 1 : ".");
    pg_json_integer(&task->answer, "files", (int64_t)extent.files);
    free(top.at);
    return flush(task, err);
}

/* Leaves one file, whose path in the scratch folder is the answer. With no formats it is the result itself.
 */
static pg_status export_result(struct task *task, pg_error *err)
{
    const char *result = pg_text_in(task->given, "result"), *name = pg_text_in(task->given, "name");
    pg_options options = pg_default_options();

    options.output = task->out;
    options.formats = (unsigned)pg_count_in(task->given, "formats");
    options.fail_on = (unsigned)pg_count_in(task->given, "fail_on");
    options.complete_stack = pg_count_in(task->given, "complete_stack");
    pg_status status = options.formats ? pg_export(result, &options, err) : PG_OK;
    char *only = only_entry(task->out), *file = pg_join_path(task->out, only ? only : ".");
    if (status == PG_OK && (!only || pg_is_folder(file))) {
        free(file);
        file = pg_format("%s/%s.zip", pg_text_in(task->given, "scratch"), name);
        status = pg_pack_archive(file, options.formats ? task->out : result, name, err);
    }
    pg_json_string(&task->answer, "file", file);
    free(only);
    free(file);
    return status;
}

/* SQLite opens a .vis.db by its name. */
static int open_for_sqlite(const char *path, int flags, int mode)
{
    return flags & O_CREAT ? open(path, flags | O_NOFOLLOW, mode) : pg_open_path(path, flags);
}

static pg_status settle_in(const json_t *given, pg_error *err)
{
    static const char *const folders[] = {"scratch", "uploads", "root", "result"};
    sqlite3_vfs *files = sqlite3_vfs_find(NULL);
    FILE *score = fopen("/proc/self/oom_score_adj", "we");

    if (score) { /* if memory runs out, the kernel is to take this process and not the server */
        fputs("1000", score);
        fclose(score);
    }
    (void)!nice(NICENESS);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != pg_count_in(given, "server"))
        return pg_fail(err, PG_CANCELLED, "only `precigraph serve` starts this command");
    for (size_t i = 0; i < PG_COUNT(folders); i++)
        if (*pg_text_in(given, folders[i]))
            pg_confine_to(pg_text_in(given, folders[i]));
    files->xSetSystemCall(files, "open", (sqlite3_syscall_ptr)open_for_sqlite);
    /* With no root, a relative path finds nothing. */
    const char *start = pg_text_in(given, *pg_text_in(given, "root") ? "root" : "scratch");
    return chdir(start) == 0 ? PG_OK : pg_fail_errno(err, "enter", start);
}

int pg_run_worker(const char *text)
{
    json_t *given = json_loads(text ? text : "", 0, NULL);
    struct task task = {given, pg_join_path(pg_text_in(given, "scratch"), "out")};
    pg_view action = pg_view_of(pg_text_in(given, "do"));
    pg_error err;
    pg_status status = settle_in(given, &err);

    pg_json_object(&task.answer, NULL);
    pg_json_object(&task.answer, "answer");
    if (status == PG_OK)
        status = (pg_view_is(action, "compare")  ? compare
                  : pg_view_is(action, "unpack") ? unpack
                                                 : export_result)(&task, &err);
    if (status != PG_OK) {
        pg_json_end_object(&task.answer);
        pg_json_object(&task.answer, "failure");
        pg_json_integer(&task.answer, "status", status);
        pg_json_bool(&task.answer, "disk_full", err.disk_full);
        pg_json_string(&task.answer, "message", err.message);
    }
    printf("%s}}\n", pg_text_string(&task.answer));
    free(task.answer.at);
    free(task.out);
    json_decref(given);
    return status == PG_OK ? 0 : 2;
}
