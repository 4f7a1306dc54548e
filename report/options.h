/* report/options.h: the one table of job options. The command line and the API both set them through it. */
#ifndef PG_REPORT_OPTIONS_H
#define PG_REPORT_OPTIONS_H
#include "compare/compare.h"
#include "compare/filter.h"

typedef enum { PG_FAIL_ON_ERROR, PG_FAIL_ON_WARNING, PG_FAIL_NEVER } pg_fail_on;

typedef enum { PG_REDUMP_TENSOR, PG_REDUMP_STATISTICS, PG_REDUMP_OVERFLOW } pg_redump_task;

typedef struct {
    pg_terms nodes; /* none: the first `top` suspects */
    uint32_t top;
    uint32_t step, rank; /* PG_NONE for any */
    unsigned task;       /* pg_redump_task */
    bool range;
    const char *dump_path, *dump_step; /* the latter may be NULL */
} pg_redump_options;

/* One of `count` parts of a job, or with `collects` the gathering of them all. No count: the whole job. */
typedef struct {
    uint32_t index, count;
    bool collects;
} pg_shard;

/* Strings are borrowed. */
typedef struct {
    const char *target, *golden; /* no golden: one run alone */
    const char *output;          /* NULL: nothing is written */
    unsigned formats;            /* bit i stands for pg_formats[i] */
    unsigned match;              /* pg_match_mode */
    unsigned fail_on;            /* pg_fail_on */
    const char *layer_mapping, *pairs, *policy, *noise;
    double min_coverage; /* a fraction */
    bool complete_stack, rematch;
    const char *target_layout, *golden_layout, *steps, *ranks;
    pg_shard shard;
    const char *vis_stamp; /* names .vis files as msprobe does, with this time; else NULL */
    unsigned vis_level;    /* with it, the pg_folder_level of the dumps */
    const char *ge_graph[PG_SIDE_COUNT], *profile[PG_SIDE_COUNT];
    pg_filter_terms filter;
    pg_redump_options redump;
} pg_options;

typedef enum {
    PG_OPTION_FLAG,
    PG_OPTION_INPUT_PATH, /* a server must confine these */
    PG_OPTION_OUTPUT_PATH,
    PG_OPTION_CHOICE,
    PG_OPTION_PERCENT,
    PG_OPTION_FORMAT,
    PG_OPTION_TERMS, /* each value adds to a pg_terms */
    PG_OPTION_TEXT,
    PG_OPTION_COUNT,
} pg_option_type;

/* The jobs that an option has a meaning for. */
enum { PG_FOR_COMPARE = 1, PG_FOR_BUILD = 2, PG_FOR_EXPORT = 4, PG_FOR_IMPORT = 8, PG_FOR_REDUMP = 16 };

typedef struct {
    const char *name;       /* after "--" */
    const char *short_name; /* after "-", or NULL */
    pg_option_type type;
    unsigned jobs;
    size_t offset;        /* in pg_options */
    const char *argument; /* as help shows it; for a choice, the words in enum order, joined by '|' */
    const char *help;
} pg_option;

extern const pg_option pg_option_table[]; /* ends with a NULL name */

pg_options pg_default_options(void);
bool pg_option_name_is(pg_view given, const char *name);           /* '_' stands for '-' too */
const pg_option *pg_find_option(pg_view name);                     /* NULL if there is none */
pg_view pg_option_choice(const pg_option *option, unsigned index); /* empty past the last */
void pg_list_formats(pg_text *out);
/* A flag takes NULL, "true" or "false". */
pg_status pg_set_option(pg_options *options, const pg_option *option, const char *value, pg_error *err);
#endif
