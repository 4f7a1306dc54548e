/* The hierarchy of a kernel graph, from names such as Default/network-Net/fc1-Dense/MatMul-op3. Dumps have
 * underscores for the slashes, so the scopes are told by MindSpore's way of naming them. */
#include <ctype.h>

#include "base/groups.h"
#include "builder/builder.h"
#include "builder/kernel_dump.h"

enum { DEEPEST_SCOPE = 100 }; /* what lies deeper stays part of the leaf's name */

/* Each of these gives the length of the scope that a name starts with, or 0. */
static size_t root_scope(pg_view name)
{
    static const char *const roots[] = {"Gradients_", "recompute_Default_", "Default_"};

    for (size_t i = 0; i < PG_COUNT(roots); i++)
        if (pg_view_starts(name, roots[i]))
            return strlen(roots[i]) - 1;
    return 0;
}

/* attribute-Class. The leaf has a hyphen of its own, before its op number. */
static size_t cell_scope(pg_view name)
{
    const char *end = name.at + name.size, *at = memchr(name.at, '-', name.size);

    if (!at || !memchr(at + 1, '-', (size_t)(end - at - 1)))
        return 0;
    for (at++; *at == '_';)
        at++;
    at = memchr(at, '_', (size_t)(end - at));
    return at ? (size_t)(at - name.at) : 0;
}

/* gradMatMul or Grad_MatMul */
static size_t gradient_scope(pg_view name)
{
    size_t size = 5;

    if (name.size <= size || !(pg_view_starts(name, "Grad_") ||
                               (pg_view_starts(name, "grad") && isupper((unsigned char)name.at[4]))))
        return 0;
    while (size < name.size && isalnum((unsigned char)name.at[size]))
        size++;
    return size < name.size && name.at[size] == '_' ? size : 0;
}

static bool peel(pg_text *out, pg_view *name, size_t (*scope)(pg_view))
{
    size_t size = scope(*name);

    if (!size || size + 1 >= name->size)
        return false;
    pg_text_add_view(out, (pg_view){name->at, size});
    pg_text_add_char(out, '/');
    *name = (pg_view){name->at + size + 1, name->size - size - 1};
    return true;
}

/* Appends a flattened name with the slashes put back between its scopes. */
static void rebuild_name(pg_text *out, pg_view flattened)
{
    bool rooted = false;

    while (peel(out, &flattened, root_scope))
        rooted = true;
    while (rooted && peel(out, &flattened, cell_scope))
        continue;
    if (rooted)
        peel(out, &flattened, gradient_scope);
    pg_text_add_view(out, flattened);
}

void pg_kernel_full_name(pg_text *out, const pg_graph *graph, uint32_t node)
{
    if (graph->kernels.at[node].true_name)
        pg_text_add_view(out, pg_graph_string(graph, graph->kernels.at[node].true_name));
    else
        rebuild_name(out, pg_graph_string(graph, pg_node_stem(graph, node)->name));
}

uint32_t pg_add_kernel_node(pg_graph *graph, pg_kind kind, uint32_t stem)
{
    PG_PUSH(graph->nodes, {.parent = PG_NONE,
                           .stem = stem,
                           .call = PG_NONE,
                           .twin = PG_NONE,
                           .original = PG_NONE,
                           .order = PG_NONE,
                           .micro_step = graph->nodes.count ? 0 : PG_NONE,
                           .kind = (uint8_t)kind});
    PG_PUSH(graph->kernels, {.duration = -1});
    return graph->nodes.count - 1;
}

struct grower {
    pg_graph *graph;
    pg_ids ordered; /* all nodes but the root, by first appearance */
};

static void adopt(struct grower *grower, uint32_t node, uint32_t parent)
{
    pg_node *nodes = grower->graph->nodes.at;

    nodes[node].parent = parent;
    nodes[node].depth = nodes[parent].depth + 1;
    nodes[node].direction = parent == PG_ROOT ? PG_FORWARD : nodes[parent].direction;
    PG_PUSH(grower->ordered, node);
}

/* A scope's name ends with its slash, which no kernel's name has. */
static uint32_t scope_named(struct grower *grower, pg_view name)
{
    pg_graph *graph = grower->graph;
    uint32_t scope = pg_find_node(graph, name);

    if (scope != PG_NONE)
        return scope;
    pg_view above = {name.at, name.size - 1};
    while (above.size && above.at[above.size - 1] != '/')
        above.size--;
    pg_view own = {name.at + above.size, name.size - 1 - above.size}, attribute = own, type = own;
    uint32_t parent = above.size ? scope_named(grower, above) : PG_ROOT;
    const char *hyphen = memchr(own.at, '-', own.size);

    if (!own.size) /* as before the first slash of an ONNX name */
        return parent;
    if (hyphen) {
        attribute.size = (size_t)(hyphen - own.at);
        type = (pg_view){hyphen + 1, own.size - attribute.size - 1};
    }
    pg_stem stem = {pg_pool_intern(&graph->strings, own), 0, 0};
    stem.op = pg_pool_intern(&graph->strings, type);
    stem.path = hyphen ? pg_pool_intern(&graph->strings, attribute) : 0;
    PG_PUSH(graph->stems, stem);
    pg_pool_intern(&graph->names, name);
    adopt(grower, scope = pg_add_kernel_node(graph, PG_MODULE, graph->stems.count - 1), parent);
    if (pg_view_is(own, "Gradients"))
        graph->nodes.at[scope].direction = PG_BACKWARD;
    return scope;
}

static uint32_t scope_of(struct grower *grower, pg_text *name, uint32_t kernel)
{
    size_t size = 0;

    name->size = 0;
    pg_kernel_full_name(name, grower->graph, kernel);
    for (size_t i = 0, depth = 0; i + 1 < name->size && depth < DEEPEST_SCOPE; i++)
        if (name->at[i] == '/')
            size = i + 1, depth++;
    return size ? scope_named(grower, (pg_view){name->at, size}) : PG_ROOT;
}

pg_status pg_grow_scopes(pg_kernel_dump *dump, pg_error *err)
{
    pg_graph *graph = dump->graph;
    struct grower grower = {graph};
    uint32_t *scopes = pg_alloc_ids(graph->stems.count);

    for (uint32_t i = 0; i < graph->records.count && graph->names.bytes.count <= PG_MAX_TEXT; i++) {
        uint32_t kernel = graph->records.at[i], *scope = &scopes[graph->nodes.at[kernel].stem];

        if (*scope == PG_NONE)
            *scope = scope_of(&grower, &dump->scratch, kernel);
        adopt(&grower, kernel, *scope);
        if (pg_view_contains(pg_node_op(graph, kernel), "Grad"))
            graph->nodes.at[kernel].direction = PG_BACKWARD;
    }
    uint32_t *parents = pg_alloc_ids(graph->nodes.count);
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        parents[node] = graph->nodes.at[node].parent;
    pg_groups children = pg_group(grower.ordered.at, grower.ordered.count, parents, graph->nodes.count);
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        graph->nodes.at[node].children = pg_group_span(&children, node);
    graph->children = children.ids;
    free(children.starts);
    free(parents);
    free(scopes);
    free(grower.ordered.at);
    if (graph->names.bytes.count > PG_MAX_TEXT)
        return pg_fail(err, PG_TOO_LARGE, "%s has over 2 GB of names; dump fewer kernels",
                       pg_graph_string(graph, graph->header.folder).at);
    return PG_OK;
}
