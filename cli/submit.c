/* `precigraph submit`: has a service do the comparison, and ends as `compare` would. */
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

#include "builder/folders.h"
#include "cli/client.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "report/export.h"
#include "report/gate.h"
#include "report/import.h"
#include "server/archive.h"
#include "server/digest.h"
#include "server/order.h"
#include "server/request.h"

struct submission {
    const pg_invocation *invocation;
    pg_client client;
    json_t *order, *comparison;
    pg_error *err;
};

/* Frees the route. */
static pg_status call(json_t **answer, struct submission *submission, char *route, pg_call details)
{
    json_t *received;

    details.route = route;
    pg_status status = pg_client_call(&received, &submission->client, details, submission->err);
    if (answer && status == PG_OK) {
        json_decref(*answer);
        *answer = json_incref(received);
    }
    json_decref(received);
    free(route);
    return status;
}

static pg_status hash_file(pg_hex *out, const char *path, pg_error *err)
{
    static char block[256 << 10];
    uint64_t size;
    ssize_t count;
    int fd;
    pg_status status = pg_open_file(&fd, &size, path, err);

    if (status != PG_OK)
        return status;
    EVP_MD_CTX *digest = pg_digest_begin();
    while ((count = read(fd, block, sizeof block)) > 0)
        EVP_DigestUpdate(digest, block, (size_t)count);
    status = count < 0 ? pg_fail_errno(err, "read", path) : PG_OK;
    *out = pg_digest_end(digest);
    EVP_MD_CTX_free(digest);
    close(fd);
    return status;
}

static pg_status upload(json_t **source, struct submission *submission, const char *archive,
                        const char *inside)
{
    pg_hex id;
    pg_status status = hash_file(&id, archive, submission->err);

    if (status == PG_OK &&
        (status = call(NULL, submission, pg_format("uploads/%s", id.text), (pg_call){"GET"})) == PG_NOT_FOUND)
        status = call(NULL, submission, pg_copy_string("uploads"), (pg_call){"POST", .file = archive});
    if (status == PG_OK && !(*source = json_pack("{ss ss*}", "upload", id.text, "path", inside)))
        status = pg_fail(submission->err, PG_BAD_INPUT, "the name %s is not in UTF-8; rename it", inside);
    return status;
}

static bool is_archive(const char *path)
{
    static const char *const endings[] = {".tar", ".tar.gz", ".tgz", ".tar.zst", ".tzst", ".zip"};

    for (size_t i = 0; i < PG_COUNT(endings); i++)
        if (pg_view_ends(pg_view_of(path), endings[i]))
            return !pg_is_folder(path);
    return false;
}

/* With links resolved, but for one whose own name tells a step or rank. */
static char *resolve(const char *path)
{
    char *for_name = pg_copy_string(path), *for_parent = pg_copy_string(path);
    const char *name = basename(for_name);
    char *parent = pg_is_layout_name(name) && pg_is_folder(path) ? realpath(dirname(for_parent), NULL) : NULL;
    char *resolved = parent ? pg_join_path(parent, name) : realpath(path, NULL);

    free(for_name);
    free(for_parent);
    free(parent);
    return resolved;
}

static pg_status pack_and_upload(json_t **source, struct submission *submission, const char *path)
{
    const char *parent = pg_temporary_folder();
    char *copy = pg_copy_string(path), *archive = pg_join_path(parent, "precigraph-XXXXXX");
    char *real = resolve(strcmp(basename(copy), "dump.json") == 0 ? dirname(copy) : path);
    int fd = real ? mkstemp(archive) : -1;
    pg_status status = !real    ? pg_fail_errno(submission->err, "open", path)
                       : fd < 0 ? pg_fail_errno(submission->err, "write in", parent)
                                : PG_OK;

    if (fd >= 0) {
        char *unnamed = pg_format("/proc/self/fd/%d", fd); /* so that no signal leaves it behind */

        unlink(archive);
        if ((status = pg_pack_archive(unnamed, real, pg_placing_part(real), submission->err)) == PG_OK)
            status = upload(source, submission, unnamed, pg_placing_part(real));
        free(unnamed);
        close(fd);
    }
    free(copy);
    free(real);
    free(archive);
    return status;
}

static pg_status add_source(json_t *holder, const char *key, struct submission *submission, const char *path)
{
    json_t *source = NULL;
    pg_status status = PG_OK;

    if (!submission->invocation->submit.remote)
        status = is_archive(path) ? upload(&source, submission, path, NULL)
                                  : pack_and_upload(&source, submission, path);
    else if (!(source = json_string(path)))
        status = pg_fail(submission->err, PG_BAD_INPUT, "the path %s is not in UTF-8", path);
    json_object_set_new(holder, key, source);
    return status;
}

static pg_status add_labels(struct submission *submission)
{
    json_t *labels = json_object_get(submission->order, "labels");

    for (const char *const *label = submission->invocation->submit.labels.at; *label; label++) {
        const char *equals = strchr(*label, '=');

        if (!equals ||
            json_object_setn_new(labels, *label, (size_t)(equals - *label), json_string(equals + 1)) != 0)
            return pg_fail(submission->err, PG_BAD_INPUT, "--label is NAME=VALUE, not '%s'", *label);
    }
    return PG_OK;
}

static pg_status add_options(struct submission *submission)
{
    const pg_invocation *invocation = submission->invocation;
    json_t *options = json_object_get(submission->order, "options");
    pg_status status = PG_OK;

    for (uint32_t i = 0; i < invocation->given_count && status == PG_OK; i++) {
        const pg_option *option = invocation->given[i].option;
        const char *value = invocation->given[i].value ? invocation->given[i].value : "true";

        if (!pg_is_remote_option(option, ~0U))
            continue;
        if (option->type == PG_OPTION_TERMS && !json_object_get(options, option->name))
            json_object_set_new(options, option->name, json_array());
        if (option->type == PG_OPTION_INPUT_PATH)
            status = add_source(options, option->name, submission, value);
        else if (option->type == PG_OPTION_TERMS
                     ? json_array_append_new(json_object_get(options, option->name), json_string(value))
                     : json_object_set_new(options, option->name, json_string(value)))
            status = pg_fail(submission->err, PG_BAD_INPUT, "--%s is not in UTF-8", option->name);
    }
    return status;
}

/* A folder on the server cannot be looked at. Given with nothing to do to it, it can only be a result. */
static bool is_finished_result(const pg_invocation *invocation)
{
    const pg_submit_words *words = &invocation->submit;
    const char *path = invocation->operands[1];

    return pg_is_importable(path) ||
           (words->remote ? !words->baseline && !invocation->operands[2] && !words->alone
                          : pg_is_result_folder(path));
}

static pg_status check_words(const pg_invocation *invocation, const char *token, pg_error *err)
{
    const pg_submit_words *words = &invocation->submit;
    const char *names[] = {words->baseline, words->promote};

    if (!token)
        return pg_fail(err, PG_BAD_INPUT, "set PRECIGRAPH_TOKEN to a writer's token");
    if (strncmp(invocation->operands[0], "http://", 7) != 0 &&
        strncmp(invocation->operands[0], "https://", 8) != 0)
        return pg_fail(err, PG_BAD_INPUT, "the URL must begin with https:// or http://");
    if (strchr(invocation->operands[0], '#'))
        return pg_fail(err, PG_BAD_INPUT, "give the URL without the part from '#' on");
    for (size_t i = 0; i < PG_COUNT(names); i++)
        if (names[i] && !pg_is_plain_name(pg_view_of(names[i])))
            return pg_fail(err, PG_BAD_INPUT,
                           "a baseline's name is letters, digits, '.', '_' and '-', not '%s'", names[i]);
    if (words->baseline && invocation->operands[2])
        return pg_fail(err, PG_BAD_INPUT, "give GOLDEN or --baseline, not both");
    /* Or a script whose GOLDEN is unset would pass with nothing compared. */
    if (!words->baseline && !invocation->operands[2] && !words->alone && !is_finished_result(invocation))
        return pg_fail(err, PG_BAD_INPUT,
                       "give GOLDEN or --baseline NAME; to check one run for NaN and Inf, --alone");
    if (words->promote && is_finished_result(invocation))
        return pg_fail(
            err, PG_BAD_INPUT,
            "a baseline is a dump, not a finished result; a dump takes GOLDEN, --baseline or --alone");
    if (!invocation->options.formats != !invocation->options.output)
        return pg_fail(err, PG_BAD_INPUT, "--format and -o DIR go together here");
    if (!words->wait && (words->promote || invocation->options.formats))
        return pg_fail(err, PG_BAD_INPUT, "--promote and --format need --wait");
    return PG_OK;
}

static pg_status place_order(struct submission *submission)
{
    const pg_invocation *invocation = submission->invocation;
    pg_status status;

    if (invocation->submit.baseline)
        json_object_set_new(submission->order, "golden",
                            json_pack("{ss}", "baseline", invocation->submit.baseline));
    if ((status = add_labels(submission)) != PG_OK || (status = add_options(submission)) != PG_OK ||
        (status = add_source(submission->order, is_finished_result(invocation) ? "result" : "target",
                             submission, invocation->operands[1])) != PG_OK ||
        (invocation->operands[2] &&
         (status = add_source(submission->order, "golden", submission, invocation->operands[2])) != PG_OK))
        return status;
    return call(&submission->comparison, submission, pg_copy_string("comparisons"),
                (pg_call){"POST", .body = submission->order});
}

static bool has_state(const struct submission *submission, const char *state)
{
    return strcmp(pg_text_in(submission->comparison, "state"), state) == 0;
}

static pg_status follow(struct submission *submission, const char *id)
{
    const pg_options *options = &submission->invocation->options;
    pg_status status = PG_OK;

    while (status == PG_OK && (has_state(submission, "queued") || has_state(submission, "running")))
        status = call(&submission->comparison, submission, pg_format("comparisons/%s?wait=30", id),
                      (pg_call){"GET"});
    if (status == PG_OK && !has_state(submission, "done"))
        return pg_fail(submission->err, PG_BAD_INPUT, "the comparison failed: %s",
                       pg_text_in(submission->comparison, "error"));
    if (status == PG_OK && options->output)
        status = pg_make_output_folder(options, submission->err);
    for (const pg_export_format *format = pg_formats; format->name && status == PG_OK; format++)
        if (pg_wants_format(options, format->name))
            status = call(NULL, submission, pg_format("comparisons/%s/exports/%s", id, format->name),
                          (pg_call){"GET", .folder = options->output});
    return status;
}

static pg_status promote(struct submission *submission)
{
    json_t *body = json_pack("{sO}", "source", json_object_get(submission->order, "target"));
    pg_status status =
        call(NULL, submission, pg_format("baselines/%s", submission->invocation->submit.promote),
             (pg_call){"PUT", .body = body});

    json_decref(body);
    return status;
}

static int submit(struct submission *submission)
{
    const pg_invocation *invocation = submission->invocation;
    pg_text text = {0};

    if (check_words(invocation, submission->client.token, submission->err) != PG_OK ||
        place_order(submission) != PG_OK)
        return pg_print_failure(submission->err);
    char *id = pg_copy_string(pg_text_in(submission->comparison, "id")),
         *page = pg_join_path(submission->client.url, "");
    fprintf(invocation->json ? stderr : stdout, "Submitted: %s#comparison=%s\n", page, id);
    fflush(stdout);
    pg_status status = invocation->submit.wait ? follow(submission, id) : PG_OK;
    free(id);
    free(page);
    if (status != PG_OK)
        return pg_print_failure(submission->err);
    const json_t *summary = json_object_get(submission->comparison, "summary");
    if (invocation->json) {
        pg_summary_print(&text, invocation->submit.wait ? summary : submission->comparison);
        fwrite(text.at, 1, text.size, stdout);
        free(text.at);
    } else if (invocation->submit.wait) {
        pg_print_report(summary);
    }
    if (!invocation->submit.wait)
        return PG_EXIT_PASS;
    if (pg_summary_fails(summary, invocation->options.fail_on))
        return PG_EXIT_FAIL;
    if (invocation->submit.promote && pg_summary_fails(summary, PG_FAIL_ON_ERROR)) { /* --fail-on never */
        fputs("Not promoted, as the verdict is error.\n", stderr);
        return PG_EXIT_PASS;
    }
    return !invocation->submit.promote || promote(submission) == PG_OK ? PG_EXIT_PASS
                                                                       : pg_print_failure(submission->err);
}

int pg_run_submit(pg_invocation *invocation)
{
    char *token = pg_token_from_environment();
    pg_error err;
    struct submission submission = {invocation,
                                    {invocation->operands[0], token, invocation->submit.ca_file},
                                    json_pack("{s{} s{}}", "labels", "options"),
                                    .err = &err};
    int status = submit(&submission);

    json_decref(submission.order);
    json_decref(submission.comparison);
    free(token);
    return status;
}
