/* builder/kernel_dump.h: a kernel graph under construction, shared by its readers and passes. */
#ifndef PG_BUILDER_KERNEL_DUMP_H
#define PG_BUILDER_KERNEL_DUMP_H
#include "builder/kernel.h"

enum { PG_UNSET_ID = 65535 };

/* What a file's name or a row's first cells say of the kernel. */
typedef struct {
    uint64_t time;        /* microseconds */
    pg_string name, type; /* flattened */
    uint32_t task, stream, context, thread;
    uint32_t part; /* which of the worker's folders */
} pg_launch;

/* One input or output of one execution. */
typedef struct {
    pg_launch launch;
    uint32_t index, value;
    pg_string data_name;
    uint8_t role;
    bool from_file; /* not from a statistic.csv */
} pg_sighting;

typedef struct {
    pg_launch culprit; /* its ids and folder */
    pg_string file, unit;
    uint32_t status;
} pg_overflow_record;

/* Files of one kind that a notice will count. */
typedef struct {
    uint32_t count;
    pg_string first;
} pg_tally;

typedef struct {
    pg_graph *graph;
    PG_VEC(pg_sighting) sightings;
    PG_VEC(pg_overflow_record) overflows;
    PG_VEC(pg_launch) launches; /* by record, if there are overflows to place */
    pg_map forms;
    pg_index values;
    uint32_t digits; /* the most that any statistic was printed with */
    bool has_checksums, has_statistics;
    pg_tally tiled, shapeless, undecoded, unnamed, unreadable;
    pg_ids folders; /* by part: its absolute path */
    pg_text scratch;
} pg_kernel_dump;

static inline pg_launch pg_unknown_launch(uint32_t part)
{
    return (pg_launch){0, 0, 0, PG_UNSET_ID, PG_UNSET_ID, PG_UNSET_ID, PG_UNSET_ID, part};
}

static inline pg_string pg_dump_string(pg_kernel_dump *dump, pg_view string)
{
    return pg_pool_intern(&dump->graph->strings, string);
}

static inline void pg_tally_add(pg_tally *tally, pg_kernel_dump *dump, const char *example)
{
    if (!tally->count++)
        tally->first = pg_dump_string(dump, pg_view_of(example));
}

/* kernel_values.c. The dtype is in any spelling, and the shape as a graph has it: [2, 3]. */
uint32_t pg_kernel_form(pg_kernel_dump *dump, pg_view dtype, pg_view format, pg_view shape,
                        uint64_t elements);
uint32_t pg_kernel_value(pg_kernel_dump *dump, const pg_value *value);
/* Sets the launch's name and type. */
void pg_name_launch(pg_launch *launch, pg_kernel_dump *dump, pg_view type, pg_view name);
pg_role pg_role_named(pg_view word); /* input or output, in any case; else PG_ROLE_COUNT */

/* kernel_files.c */
bool pg_is_kernel_file(const char *name);
/* The path is a folder of the dump, or one statistics file. */
pg_status pg_read_kernel_part(pg_kernel_dump *dump, const char *path, uint32_t part, pg_error *err);

/* kernel_statistics.c. With `own_kernel` the file is that of the launch; else each row names its kernel. */
pg_status pg_read_kernel_statistics(pg_kernel_dump *dump, const char *path, pg_launch launch, bool own_kernel,
                                    pg_error *err);

/* kernel_tensors.c. Reading gives forms alone; the statistics are added once the slots are made. */
void pg_read_kernel_npy(pg_kernel_dump *dump, const char *path, pg_sighting sighting, pg_view format,
                        pg_view dtype);
void pg_read_raw_kernel(pg_kernel_dump *dump, const char *path, pg_sighting sighting);
void pg_summarise_kernel_tensors(pg_kernel_dump *dump, pg_widen *widen);

/* kernel_overflow.c */
pg_status pg_read_overflow_record(pg_kernel_dump *dump, const char *path, uint32_t part, pg_error *err);
void pg_flag_overflows(pg_kernel_dump *dump); /* once the tree stands */

/* kernel_ge.c. Applying follows the inference of edges, and replaces them. */
pg_status pg_ge_graph_read(pg_ge_graph **out, const char *path, pg_error *err);
void pg_ge_graph_free(pg_ge_graph *ge_graph); /* accepts NULL */
void pg_apply_ge_graph(pg_kernel_dump *dump, const pg_ge_graph *ge_graph);

/* kernel_profile.c */
pg_status pg_profile_read(pg_profile **out, const char *path, pg_error *err);
void pg_profile_free(pg_profile *profile); /* accepts NULL */
void pg_apply_profile(pg_kernel_dump *dump, const pg_profile *profile);

/* kernel_scopes.c: gives every kernel its scopes, and makes the lists of children. */
pg_status pg_grow_scopes(pg_kernel_dump *dump, pg_error *err);
/* Adds a node whose name has just been interned. */
uint32_t pg_add_kernel_node(pg_graph *graph, pg_kind kind, uint32_t stem);
#endif
