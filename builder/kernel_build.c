/* From a kernel dump's tensors, each seen on its own, to a graph whose leaves are the kernels' executions. */
#include <math.h>

#include "base/groups.h"
#include "builder/builder.h"
#include "builder/kernel_dump.h"

pg_status pg_kernel_guides_read(pg_kernel_guides *out, const char *ge_graph, const char *profile,
                                pg_error *err)
{
    *out = (pg_kernel_guides){0};
    pg_status status = ge_graph ? pg_ge_graph_read(&out->ge_graph, ge_graph, err) : PG_OK;
    return status == PG_OK && profile ? pg_profile_read(&out->profile, profile, err) : status;
}

void pg_kernel_guides_free(pg_kernel_guides *guides)
{
    pg_ge_graph_free(guides->ge_graph);
    pg_profile_free(guides->profile);
}

/* MindSpore can write both statistics and tensors; a kernel's tensors then say all that its rows do. */
static void drop_repeated_rows(pg_kernel_dump *dump)
{
    bool *has_tensors = pg_alloc(dump->graph->strings.ends.count, sizeof *has_tensors);
    uint32_t kept = 0;

    PG_EACH (sighting, dump->sightings)
        has_tensors[sighting->launch.name] |= sighting->data_name != 0;
    PG_EACH (sighting, dump->sightings)
        if (sighting->from_file || !has_tensors[sighting->launch.name])
            dump->sightings.at[kept++] = *sighting;
    dump->sightings.count = kept;
    free(has_tensors);
}

/* Rows of equal time keep their order. Files have no order of their own, so their task ids decide. */
static int earlier_first(const void *first, const void *second, void *sightings)
{
    uint32_t i = *(const uint32_t *)first, j = *(const uint32_t *)second;
    const pg_sighting *a = (pg_sighting *)sightings + i, *b = (pg_sighting *)sightings + j;
    uint32_t task_a = a->from_file ? a->launch.task : 0, task_b = b->from_file ? b->launch.task : 0;

    if (a->launch.time != b->launch.time)
        return a->launch.time < b->launch.time ? -1 : 1;
    return task_a != task_b ? (task_a > task_b) - (task_a < task_b) : (i > j) - (i < j);
}

static uint32_t *in_time_order(const pg_kernel_dump *dump)
{
    uint32_t count = dump->sightings.count, *order = pg_alloc(count, sizeof *order);
    bool sorted = true;

    for (uint32_t i = 0; i < count; i++) {
        order[i] = i;
        sorted = sorted && (!i || earlier_first(&order[i - 1], &order[i], dump->sightings.at) < 0);
    }
    if (!sorted)
        qsort_r(order, count, sizeof *order, earlier_first, dump->sightings.at);
    return order;
}

/* All the kernels of one name. */
struct named {
    uint64_t first_key; /* of the first launch's ids */
    uint32_t running;   /* the latest execution with those */
    uint32_t stem, calls;
};

struct grouping {
    pg_kernel_dump *dump;
    struct named *named;   /* by string */
    pg_map running;        /* for other ids */
    PG_VEC(uint64_t) seen; /* by record: a bit for each of its first inputs and outputs */
    pg_map seen_later;     /* the others */
};

static uint32_t start_execution(struct grouping *grouping, const pg_launch *launch)
{
    pg_kernel_dump *dump = grouping->dump;
    pg_graph *graph = dump->graph;
    struct named *named = &grouping->named[launch->name];
    uint32_t call;

    if (!named->calls) {
        named->stem = graph->stems.count;
        PG_PUSH(graph->stems, {launch->name, launch->type, 0});
    }
    do { /* only the root's name can be taken already */
        dump->scratch.size = 0;
        pg_text_add_view(&dump->scratch, pg_graph_string(graph, launch->name));
        if ((call = named->calls++)) {
            pg_text_add_char(&dump->scratch, '.');
            pg_text_add_integer(&dump->scratch, call);
        }
    } while (pg_pool_intern(&graph->names, pg_text_view(&dump->scratch)) != graph->nodes.count);
    uint32_t node = pg_add_kernel_node(graph, PG_API, named->stem);
    graph->nodes.at[node].call = call;
    graph->nodes.at[node].order = graph->records.count;
    graph->kernels.at[node].folder = dump->folders.at[launch->part];
    graph->kernels.at[node].task = launch->task;
    graph->kernels.at[node].stream = launch->stream;
    PG_PUSH(graph->records, node);
    if (dump->overflows.count)
        PG_PUSH(dump->launches, *launch);
    PG_PUSH(grouping->seen, 0);
    return graph->records.count - 1;
}

/* False if the execution has this slot already. */
static bool claim_slot(struct grouping *grouping, uint32_t record, const pg_sighting *sighting)
{
    bool is_output = sighting->role == PG_OUTPUT;

    if (sighting->index >= 32)
        return (*pg_map_at(&grouping->seen_later, pg_pack(2 * record + is_output, sighting->index), 0))++ ==
               0;
    uint64_t bit = 1ULL << (2 * sighting->index + is_output), before = grouping->seen.at[record];
    grouping->seen.at[record] |= bit;
    return !(before & bit);
}

/* Where the launch's latest execution is kept. Most names have only one set of ids, and need no look-up. */
static uint32_t *running_of(struct grouping *grouping, const pg_launch *launch)
{
    struct named *named = &grouping->named[launch->name];
    uint64_t key = pg_mix(pg_mix(pg_pack(launch->name, launch->part), pg_pack(launch->task, launch->stream)),
                          pg_pack(launch->context, launch->thread));

    if (!named->first_key)
        *named = (struct named){key, PG_NONE};
    return named->first_key == key ? &named->running : pg_map_at(&grouping->running, key, PG_NONE);
}

/* Each row has a time of its own, and ids may all be 0; so a slot that comes again starts the next execution.
 * Returns, for each sighting, twice its record, and one more for an output. */
static uint32_t *find_executions(pg_kernel_dump *dump, const uint32_t *order)
{
    pg_graph *graph = dump->graph;
    struct grouping grouping = {dump, pg_alloc(graph->strings.ends.count, sizeof(struct named))};
    uint32_t *places = pg_alloc_ids(dump->sightings.count);

    pg_index_reserve(&graph->names.index, graph->strings.ends.count);
    for (uint32_t i = 0; i < dump->sightings.count && graph->names.bytes.count <= PG_MAX_TEXT; i++) {
        const pg_sighting *sighting = &dump->sightings.at[order[i]];
        uint32_t *running = running_of(&grouping, &sighting->launch);

        if (*running == PG_NONE || !claim_slot(&grouping, *running, sighting))
            claim_slot(&grouping, *running = start_execution(&grouping, &sighting->launch), sighting);
        if (sighting->role != PG_ROLE_COUNT) /* a kernel without tensors */
            places[order[i]] = 2 * *running + (sighting->role == PG_OUTPUT);
    }
    free(grouping.named);
    free(grouping.seen.at);
    pg_map_free(&grouping.running);
    pg_map_free(&grouping.seen_later);
    return places;
}

static int lower_index_first(const void *first, const void *second, void *sightings)
{
    uint32_t a = ((pg_sighting *)sightings)[*(const uint32_t *)first].index,
             b = ((pg_sighting *)sightings)[*(const uint32_t *)second].index;

    return (a > b) - (a < b);
}

static pg_string key_for(pg_kernel_dump *dump, pg_map *keys, uint32_t index)
{
    pg_string *key = pg_map_at(keys, index, 0);

    if (!*key) {
        dump->scratch.size = 0;
        pg_text_add_integer(&dump->scratch, index);
        *key = pg_dump_string(dump, pg_text_view(&dump->scratch));
    }
    return *key;
}

static void make_kernels(pg_kernel_dump *dump)
{
    pg_graph *graph = dump->graph;
    uint32_t *order = in_time_order(dump), *places = find_executions(dump, order);
    pg_groups lists = pg_group(order, dump->sightings.count, places, 2 * graph->records.count);
    pg_map keys = {0};

    PG_RESERVE(graph->slots, lists.ids.count);
    for (uint32_t list = 0; list < 2 * graph->records.count; list++) {
        pg_span span = pg_group_span(&lists, list);
        uint32_t node = graph->records.at[list / 2], *ids = lists.ids.at + span.first;
        bool sorted = true;

        for (uint32_t i = 1; i < span.count; i++)
            sorted &= lower_index_first(&ids[i - 1], &ids[i], dump->sightings.at) < 0;
        if (!sorted)
            qsort_r(ids, span.count, sizeof *ids, lower_index_first, dump->sightings.at);
        if (list % 2 == 0)
            graph->nodes.at[node].slots.first = span.first;
        graph->nodes.at[node].slots.count += span.count;
        for (uint32_t i = 0; i < span.count; i++) {
            const pg_sighting *seen = &dump->sightings.at[ids[i]];

            PG_PUSH(graph->slots, {node, key_for(dump, &keys, seen->index), seen->value, seen->data_name,
                                   PG_NONE, seen->role});
        }
    }
    pg_map_free(&keys);
    pg_groups_free(&lists);
    free(order);
    free(places);
}

static void report_tally(pg_kernel_dump *dump, pg_tally tally, bool fails, const char *what,
                         const char *remedy)
{
    if (tally.count)
        pg_graph_notice(dump->graph, fails,
                        pg_format("%s (%u, the first: %s); %s", what, tally.count,
                                  pg_graph_string(dump->graph, tally.first).at, remedy));
}

static void describe_dump(pg_kernel_dump *dump, const pg_worker *worker)
{
    pg_graph *graph = dump->graph;
    pg_graph_header *header = &graph->header;
    char *convert =
        pg_format("convert them with `msaccucmp.py convert -d %s -out %s", worker->folder, worker->folder);
    char *untile = pg_format("%s -f NCHW`", convert), *decode = pg_format("%s`", convert);
    bool has_tensors = false;

    PG_EACH (slot, graph->slots)
        has_tensors |= slot->data_name != 0;
    header->basis = has_tensors ? PG_BY_TENSOR : dump->has_checksums ? PG_BY_CHECKSUM : PG_BY_STATISTICS;
    header->task = pg_dump_string(dump, pg_view_of(has_tensors ? "tensor" : "statistics"));
    header->level = pg_dump_string(dump, pg_view_of("L2"));
    header->framework = pg_dump_string(dump, pg_view_of("ascend"));
    header->micro_steps = 1;
    if (dump->has_statistics) /* C++ streams print six digits; a file of round numbers shows fewer */
        header->resolution = 0.5F * powf(10, 1 - (float)PG_MAX(dump->digits, 6));
    report_tally(dump, dump->tiled, false, "tensors in tiled or unknown formats are not compared", untile);
    report_tally(dump, dump->shapeless, false, "tensors that are bare device bytes are not compared",
                 "dump again with \"file_format\": \"npy\"");
    report_tally(dump, dump->undecoded, true,
                 "overflow records are not decoded, so their kernels are unknown", decode);
    report_tally(dump, dump->unnamed, true, "files have shortened names that no mapping.csv explains",
                 "copy mapping.csv along with them");
    report_tally(dump, dump->unreadable, true, "tensor files cannot be read",
                 "copy them again, or dump again");
    if (worker->passed_over)
        pg_graph_notice(
            graph, false,
            pg_format("step %u rank %u was dumped more than once; the newest, %s, is used and not %s",
                      worker->step, worker->rank, worker->folder, worker->passed_over));
    if (!graph->records.count)
        pg_graph_notice(graph, true, pg_format("%s holds no kernel; check the dump's list", worker->folder));
    free(convert);
    free(untile);
    free(decode);
}

static pg_status assemble(pg_kernel_dump *dump, const pg_worker *worker, const pg_kernel_guides *guides,
                          pg_widen *widen, pg_error *err)
{
    drop_repeated_rows(dump);
    make_kernels(dump);
    free(dump->sightings.at);
    dump->sightings.at = NULL;
    pg_summarise_kernel_tensors(dump, widen);
    describe_dump(dump, worker);
    pg_infer_data_flow(dump->graph);
    if (guides->profile)
        pg_apply_profile(dump, guides->profile);
    if (guides->ge_graph)
        pg_apply_ge_graph(dump, guides->ge_graph);
    pg_status status = pg_grow_scopes(dump, err);
    if (status == PG_OK) {
        pg_grade_overflow(dump->graph);
        pg_flag_overflows(dump);
    }
    return status;
}

pg_status pg_build_kernel_graph(pg_graph **out, const pg_worker *worker, const pg_kernel_guides *guides,
                                pg_widen *widen, pg_error *err)
{
    pg_kernel_dump dump = {pg_graph_new()};
    pg_graph *graph = dump.graph;
    pg_string root = pg_dump_string(&dump, pg_view_of("DefaultModel"));
    pg_status status = PG_OK;

    PG_EACH (part, worker->kernel_parts) {
        char *absolute = realpath(*part, NULL);

        PG_PUSH(dump.folders, pg_dump_string(&dump, pg_view_of(absolute ? absolute : *part)));
        graph->header.folder = dump.folders.at[0];
        free(absolute);
    }
    pg_pool_intern(&graph->names, pg_graph_string(graph, root));
    PG_PUSH(graph->stems, {root, root, 0});
    pg_add_kernel_node(graph, PG_MODULE, 0);
    for (uint32_t part = 0; part < worker->kernel_parts.count && status == PG_OK; part++)
        status = pg_read_kernel_part(&dump, worker->kernel_parts.at[part], part, err);
    if (status == PG_OK)
        status = assemble(&dump, worker, guides, widen, err);
    void *arrays[] = {dump.folders.at,  dump.sightings.at, dump.overflows.at,
                      dump.launches.at, dump.values.cells, dump.scratch.at};
    for (size_t i = 0; i < PG_COUNT(arrays); i++)
        free(arrays[i]);
    pg_map_free(&dump.forms);
    *out = status == PG_OK ? graph : NULL;
    if (status != PG_OK)
        pg_graph_free(graph);
    return status;
}
