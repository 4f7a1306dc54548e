/* cli/command.h: the commands, and what they get from the command line. */
#ifndef PG_CLI_COMMAND_H
#define PG_CLI_COMMAND_H
#include <jansson.h>

#include "report/options.h"

enum { PG_EXIT_PASS, PG_EXIT_FAIL, PG_EXIT_TROUBLE, PG_MAX_OPERANDS = 3 };

typedef struct {
    pg_options options; /* target and golden are the first two operands */
    const char *operands[PG_MAX_OPERANDS];
    int operand_count;
    bool json, no_open;
    const char *threads, *port, *shard;
    char **words; /* from the command's name on */
} pg_invocation;

/* An option of the command line alone, not of the job. */
typedef struct {
    const char *name, *argument; /* no argument: it sets a bool; else a string */
    size_t offset;               /* in pg_invocation */
    const char *commands;        /* each between spaces */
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

/* msprobe 1.2.1's command line: -f FRAMEWORK graph -i compare.json -o DIR. */
int pg_run_msprobe_graph(char **words);
/* msprobe 26's, from the word after graph_visualize: -tp TARGET -gp GOLDEN -o DIR. */
int pg_run_graph_visualize(char **words);
#endif
