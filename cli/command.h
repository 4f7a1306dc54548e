/* cli/command.h: the commands, and what they get from the command line. */
#ifndef PG_CLI_COMMAND_H
#define PG_CLI_COMMAND_H
#include <jansson.h>

#include "report/options.h"

enum {
    PG_EXIT_PASS,
    PG_EXIT_FAIL,
    PG_EXIT_TROUBLE,
    PG_MAX_OPERANDS = 3,
    PG_MOST_REPEATS = 32,
    PG_MOST_GIVEN = 256
};

/* The values of a switch that may be repeated. */
typedef struct {
    const char *at[PG_MOST_REPEATS + 1]; /* ends with NULL */
} pg_repeated;

typedef struct {
    const char *data, *root, *address, *certificate, *key, *jobs, *queue, *connections, *largest_upload,
        *largest_expanded, *cache, *keep_days, *keep_size, *drain_seconds;
    pg_repeated hosts, origins;
    bool plain_http;
} pg_serve_words;

typedef struct {
    const char *baseline, *promote, *ca_file;
    pg_repeated labels;
    bool wait, remote, alone;
} pg_submit_words;

typedef struct {
    pg_options options; /* target and golden are the first two operands */
    const char *operands[PG_MAX_OPERANDS];
    int operand_count;
    bool json, no_open;
    const char *threads, *port, *shard;
    char **words; /* from the command's name on */
    struct {
        const pg_option *option;
        const char *value;
    } given[PG_MOST_GIVEN]; /* the job's options, as typed */
    uint32_t given_count;
    pg_serve_words serve;
    pg_submit_words submit;
} pg_invocation;

/* An option of the command line alone, not of the job. */
typedef struct {
    const char *name,
        *argument; /* no argument: it sets a bool; else a string, or if it ends in "..." a pg_repeated */
    size_t offset; /* in pg_invocation */
    const char *commands; /* each between spaces */
    const char *help;
} pg_switch;

typedef struct {
    const char *name, *operands, *help;
    int least_operands, most_operands;
    unsigned jobs;                         /* whose options it takes */
    int (*run)(pg_invocation *invocation); /* returns the exit status */
} pg_command;

const pg_command *pg_find_command(const char *name); /* or NULL */
int pg_run_compare(pg_invocation *invocation);       /* or build */
int pg_run_shard(pg_invocation *invocation);
int pg_run_collect(pg_invocation *invocation);

/* Reads the words after the command's name. Sets *help if that is asked for. */
pg_status pg_parse_arguments(pg_invocation *out, bool *help, const pg_command *command, char **words,
                             pg_error *err);
void pg_print_command_help(const pg_command *command);
pg_status pg_parse_count(uint32_t *out, const char *text, const char *name, uint32_t least, uint32_t most,
                         pg_error *err);

/* Runs a job with progress on a terminal; Ctrl-C cancels it and leaves no half-written result. */
pg_status pg_run_job_interactively(json_t **summary, const pg_options *options, pg_error *err);

int pg_run_redump(pg_invocation *invocation);
int pg_run_serve(pg_invocation *invocation);
int pg_run_submit(pg_invocation *invocation);
/* PRECIGRAPH_TOKEN without the white space that a secret's file leaves around it, or NULL. free() it. */
char *pg_token_from_environment(void);

/* msprobe 1.2.1's command line: -f FRAMEWORK graph -i compare.json -o DIR. */
int pg_run_msprobe_graph(char **words);
/* msprobe 26's, from the word after graph_visualize: -tp TARGET -gp GOLDEN -o DIR. */
int pg_run_graph_visualize(char **words);
#endif
