/* report/redump_choice.h: what is to be dumped again, between choosing it and writing the files for it. */
#ifndef PG_REPORT_REDUMP_CHOICE_H
#define PG_REPORT_REDUMP_CHOICE_H
#include "report/redump.h"

typedef struct {
    pg_pool names;     /* in execution order: nodes, or kernels as dumps spell them */
    pg_pool spellings; /* of kernels: their true or rebuilt names */
    PG_VEC(struct pg_redump_entry {
        uint32_t spelling;
        bool is_true_name;
        bool has_own_kernels; /* an API that was asked for, not a producer */
    })
    entries;              /* by name */
    uint32_t first, last; /* the ends of a range, in `names` */
    bool is_no_range;     /* one was asked for, but none would hold just these */
    pg_map steps, ranks;  /* as sets */
    bool has_modules, has_apis, is_kernels, is_pytorch, is_one_device;
    uint64_t nodes, others, tensors, bytes; /* what the configuration will catch, over all steps and ranks */
} pg_redump_choice;

pg_view pg_listed_name(const pg_graph *graph,
                       uint32_t node); /* as the dumper knows it: merging renames nodes */
pg_ids pg_origin_ranks(const pg_graph *graph, uint32_t node); /* borrowed; none unless the graph is merged */
/* A module is recorded when it ends, but a range must open where it begins. */
uint32_t pg_first_record_in(const pg_graph *graph, uint32_t node);

/* Adds what the choice will catch of this graph to its counts. */
void pg_estimate_redump(pg_redump_choice *choice, const pg_graph *graph, const pg_redump_options *options);

/* Appends the members "files" and "notes" of a Redump. */
pg_status pg_write_redump_files(pg_text *out, const pg_redump_choice choices[PG_SIDE_COUNT],
                                const pg_redump_options *options, pg_error *err);
const char *pg_redump_level(const pg_redump_choice *choice);
void pg_write_number_set(pg_text *out, const char *key, const pg_map *set); /* in rising order */
#endif
