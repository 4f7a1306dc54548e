/* One job on many machines. Each shard leaves its graph files and its command line in the output folder;
 * `collect` runs that command line again, taking every graph from there. */
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "cli/command.h"
#include "cli/terminal.h"

static const char note_name[] = "shards.command";

static pg_status parse_shard(pg_shard *out, const char *text, pg_error *err)
{
    pg_view index = {text, strcspn(text, "/")},
            count = pg_view_of(text + index.size + (text[index.size] == '/'));

    if (pg_view_is_digits(index) && pg_view_is_digits(count) && index.size < 9 && count.size < 9)
        *out = (pg_shard){(uint32_t)strtoul(index.at, NULL, 10), (uint32_t)strtoul(count.at, NULL, 10)};
    return out->index < out->count
               ? PG_OK
               : pg_fail(err, PG_BAD_INPUT, "--shard is I/N with I from 0 to N - 1, not '%s'", text);
}

/* The working folder and then the words, each ended by a NUL. */
static pg_status leave_note(const pg_invocation *invocation, pg_error *err)
{
    char *path = pg_join_path(invocation->options.output, note_name), *folder = getcwd(NULL, 0);
    pg_text note = {0};

    pg_text_add_view(&note, (pg_view){folder ? folder : "", folder ? strlen(folder) + 1 : 1});
    for (char **word = invocation->words; *word; word++)
        pg_text_add_view(&note, (pg_view){*word, strlen(*word) + 1});
    pg_status status = pg_write_file(path, pg_text_view(&note), err);
    free(note.at);
    free(folder);
    free(path);
    return status;
}

int pg_run_shard(pg_invocation *invocation)
{
    pg_shard *shard = &invocation->options.shard;
    json_t *summary = NULL;
    pg_error err;

    if (parse_shard(shard, invocation->shard, &err) != PG_OK ||
        pg_run_job_interactively(&summary, &invocation->options, &err) != PG_OK ||
        leave_note(invocation, &err) != PG_OK) {
        json_decref(summary);
        return pg_print_failure(&err);
    }
    /* No verdict: a shard cannot know what its peers explain, and a scheduler would retry a failure. */
    printf("shard %u/%u: %zu graphs are done; `precigraph collect` gives the verdict once all shards are\n",
           shard->index, shard->count, json_array_size(json_object_get(summary, "graphs")));
    json_decref(summary);
    return PG_EXIT_PASS;
}

typedef PG_VEC(char *) word_list;

static pg_status recall_job(pg_invocation *job, word_list *words, pg_text *note, const char *folder,
                            pg_error *err)
{
    char *path = pg_join_path(folder, note_name);
    pg_status status =
        pg_exists(path)
            ? pg_read_file(note, path, 1 << 20, err)
            : pg_fail(err, PG_NOT_FOUND,
                      "no shard has finished in %s; name the folder that --shard wrote with -o", folder);
    bool help;

    pg_text_string(note);
    for (size_t at = 0; at < note->size; at += strlen(note->at + at) + 1)
        PG_PUSH(*words, note->at + at);
    PG_PUSH(*words, NULL);
    const pg_command *command = status == PG_OK && words->count > 2 ? pg_find_command(words->at[1]) : NULL;
    if (status == PG_OK &&
        (!command || pg_parse_arguments(job, &help, command, words->at + 2, err) != PG_OK || !job->shard))
        status = pg_fail(err, PG_BAD_INPUT, "%s is damaged; run a shard again", path);
    if (status == PG_OK && chdir(words->at[0]) != 0)
        status = pg_fail_errno(err, "enter the shards' working folder", words->at[0]);
    free(path);
    return status == PG_OK ? parse_shard(&job->options.shard, job->shard, err) : status;
}

int pg_run_collect(pg_invocation *invocation)
{
    char *folder = realpath(invocation->operands[0], NULL);
    pg_invocation job;
    word_list words = {0};
    pg_text note = {0};
    pg_error err;
    int exit_status;

    if ((folder ? recall_job(&job, &words, &note, folder, &err)
                : pg_fail_errno(&err, "open", invocation->operands[0])) != PG_OK) {
        exit_status = pg_print_failure(&err);
    } else {
        job.shard = NULL;
        job.json = invocation->json;
        job.options.output = folder;
        job.options.shard.collects = true;
        exit_status = pg_run_compare(&job);
    }
    free(words.at);
    free(note.at);
    free(folder);
    return exit_status;
}
