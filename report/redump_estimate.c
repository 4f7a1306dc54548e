/* Estimates from the first dump how large the second will be. */
#include "report/redump_choice.h"

enum { FILE_OVERHEAD = 1500, STATISTICS_BYTES = 300 }; /* bytes for each tensor */

/* The chosen names in order, less those that begin with another, so that one can be found by bisection. */
struct entries {
    PG_VEC(const char *) names;
    pg_text initials;
};

static int alphabetically(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int against_beginning(const void *text, const void *entry)
{
    return strncmp(text, *(const char *const *)entry, strlen(*(const char *const *)entry));
}

static struct entries sort_entries(const pg_pool *names)
{
    struct entries entries = {0};

    PG_RESERVE(entries.names, names->ends.count + 1);
    for (uint32_t i = 0; i < names->ends.count; i++)
        entries.names.at[i] = pg_pool_get(names, i).at;
    qsort(entries.names.at, names->ends.count, sizeof *entries.names.at, alphabetically);
    for (uint32_t i = 0; i < names->ends.count; i++) {
        const char *name = entries.names.at[i];

        if (!*name ||
            (entries.names.count && against_beginning(name, &entries.names.at[entries.names.count - 1]) == 0))
            continue;
        entries.names.at[entries.names.count++] = name;
        if (!strchr(pg_text_string(&entries.initials), *name))
            pg_text_add_char(&entries.initials, *name);
    }
    pg_text_string(&entries.initials);
    return entries;
}

static bool contains_an_entry(const char *name, const struct entries *entries)
{
    for (; (name = strpbrk(name, entries->initials.at)); name++)
        if (bsearch(name, entries->names.at, entries->names.count, sizeof *entries->names.at,
                    against_beginning))
            return true;
    return false;
}

static uint64_t tensor_bytes(const pg_graph *graph, uint32_t slot)
{
    const pg_form *form = pg_slot_form(graph, slot);
    const char *dtype = pg_graph_string(graph, form->dtype_name).at;
    uint64_t bits = strtoul(dtype + strcspn(dtype, "0123456789"), NULL, 10);

    return PG_MIN(form->elements, 1ULL << 40) * (bits >= 8 && bits <= 128 ? bits / 8 : 1);
}

/* msprobe takes every name that contains an entry, and at the level mix all that runs inside such a module.
 */
static bool is_caught(const pg_redump_choice *choice, const struct entries *entries, const pg_graph *graph,
                      uint32_t node, const bool *caught)
{
    const pg_node *facts = &graph->nodes.at[node];
    pg_ids ranks = pg_origin_ranks(graph, node);

    if (ranks.count && pg_map_get(&choice->ranks, ranks.at[0]) == PG_NONE)
        return false;
    if (choice->is_kernels)
        return pg_pool_find(&choice->names, pg_listed_name(graph, node)) != PG_NONE;
    if (caught[facts->parent] && (facts->kind == PG_GRADIENTS || (choice->has_apis && choice->has_modules)))
        return true;
    return contains_an_entry(pg_listed_name(graph, node).at, entries);
}

void pg_estimate_redump(pg_redump_choice *choice, const pg_graph *graph, const pg_redump_options *options)
{
    bool *caught = pg_alloc(graph->nodes.count, sizeof *caught), is_range = options->range;
    uint32_t first = pg_find_node(graph, pg_pool_get(&choice->names, choice->first)),
             last = pg_find_node(graph, pg_pool_get(&choice->names, choice->last));
    uint32_t from = first == PG_NONE ? PG_NONE : pg_first_record_in(graph, first),
             to = last == PG_NONE ? PG_NONE : graph->nodes.at[last].order;
    struct entries entries = sort_entries(&choice->names);
    pg_ids nodes = {0};

    pg_node_subtree(&nodes, graph, PG_ROOT);
    for (uint32_t i = 1; i < nodes.count; i++) {
        uint32_t node = nodes.at[i];
        const pg_node *facts = &graph->nodes.at[node];

        caught[node] = is_range ? facts->order >= from && facts->order <= to
                                : is_caught(choice, &entries, graph, node, caught);
        if (!caught[node] || facts->order == PG_NONE ||
            !(facts->kind == PG_API ? choice->has_apis : choice->has_modules))
            continue;
        choice->nodes++;
        choice->others += pg_pool_find(&choice->names, pg_listed_name(graph, node)) == PG_NONE;
        PG_EACH_SLOT (slot, graph, node) {
            if (!pg_slot_is_tensor(graph, slot))
                continue;
            choice->tensors++;
            choice->bytes += options->task == PG_REDUMP_STATISTICS
                                 ? STATISTICS_BYTES
                                 : tensor_bytes(graph, slot) + FILE_OVERHEAD;
        }
    }
    free(nodes.at);
    free(caught);
    free(entries.names.at);
    free(entries.initials.at);
}
