/* builder/kernel.h: Ascend kernel (L2) dumps as graphs, and the files that tell more about their kernels.
 *
 * One execution of a kernel is an API node, named by the kernel's flattened name, with ".1", ".2" and so on
 * for later executions. Scopes are modules without a record. pg_graph.kernels holds the rest. */
#ifndef PG_BUILDER_KERNEL_H
#define PG_BUILDER_KERNEL_H
#include "builder/folders.h"
#include "builder/graph.h"
#include "builder/tensor.h"

typedef struct pg_ge_graph pg_ge_graph; /* a compiled graph, as `atc --json` writes it */
typedef struct pg_profile pg_profile;   /* op_summary or kernel_details */

/* Turns stored numbers into doubles. */
typedef void pg_widen(double *out, const char *bytes, size_t count, pg_number_type type);

/* Either may be NULL. Threads may share them. */
typedef struct {
    pg_ge_graph *ge_graph;
    pg_profile *profile;
} pg_kernel_guides;

/* Either path may be NULL. `profile` is a CSV file or a folder that holds some. Free *out even after a
 * failure.
 */
pg_status pg_kernel_guides_read(pg_kernel_guides *out, const char *ge_graph, const char *profile,
                                pg_error *err);
void pg_kernel_guides_free(pg_kernel_guides *guides);

/* Adds a worker for each step and rank of a kernel dump in or below the path; none if there is no such dump.
 */
pg_status pg_find_kernel_dumps(pg_dumps *dumps, const char *path, pg_error *err);
pg_status pg_build_kernel_graph(pg_graph **out, const pg_worker *worker, const pg_kernel_guides *guides,
                                pg_widen *widen, pg_error *err);
/* Checks the ids in a graph's kernel arrays, as read from a file. */
bool pg_kernels_are_sound(const pg_graph *graph);

static inline bool pg_is_kernel_graph(const pg_graph *graph)
{
    return graph->kernels.count > 0;
}

/* NULL for anything but an execution of a kernel. */
static inline const pg_kernel_facts *pg_node_kernel(const pg_graph *graph, uint32_t node)
{
    return graph->kernels.count && graph->nodes.at[node].kind == PG_API ? &graph->kernels.at[node] : NULL;
}

static inline uint32_t pg_kernel_slot_index(const pg_graph *graph, uint32_t slot)
{
    return (uint32_t)strtoul(pg_graph_string(graph, graph->slots.at[slot].key).at, NULL, 10);
}

static inline pg_view pg_kernel_word(const pg_graph *graph, pg_span words, uint32_t index)
{
    return pg_graph_string(graph, graph->kernel_words.at[words.first + index]);
}

/* Appends the name as dumps spell it: dots, slashes, backslashes and spaces become underscores. */
void pg_flatten_name(pg_text *out, pg_view name);
/* Appends the kernel's true name if a guide gave it, and else the rebuilt one. */
void pg_kernel_full_name(pg_text *out, const pg_graph *graph, uint32_t node);
/* Appends what the status of the kernel's overflow record means. */
void pg_describe_overflow(pg_text *out, const pg_graph *graph, const pg_kernel_facts *kernel);
/* Opens the file of a slot that has a data_name. */
pg_file_fault pg_open_kernel_tensor(pg_tensor *tensor, const pg_graph *graph, uint32_t slot);

extern const char *const pg_task_class_names[PG_TASK_CLASS_COUNT];
#endif
