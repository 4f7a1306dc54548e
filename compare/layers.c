/* msprobe's layer mapping. Each call has a path: a module's own, or for an API its module's and then its op.
 * A target path is translated from the root, by the rules of the class met at each level; the k-th call of a
 * path then pairs with the k-th golden call of the translation. */
#include "compare/overrides.h"
#include "compare/yaml.h"

enum { MAX_RULES = 100000 };

struct rule {
    const char *owner; /* these three lie in the document */
    pg_view from, to;
};

struct pg_layer_mapping {
    char *path;
    json_t *document;
    PG_VEC(struct rule) rules;
    pg_map by_key; /* class and `from` to rule */
};

static uint64_t rule_key(pg_view owner, pg_view from)
{
    return pg_mix(pg_hash(owner.at, owner.size), pg_hash(from.at, from.size));
}

static pg_status read_class(pg_layer_mapping *mapping, const char *owner, json_t *rules, pg_error *err)
{
    bool is_root = strcmp(owner, "Cell") == 0 || strcmp(owner, "TopLayer") == 0;
    const char *from;
    json_t *to;

    if (!json_is_object(rules) && !(json_is_string(rules) && !json_string_length(rules)))
        return pg_fail(err, PG_BAD_INPUT,
                       "%s: under '%s' there should be indented lines of 'target_name: golden_name'",
                       mapping->path, owner);
    json_object_foreach (rules, from, to) {
        const char *text = json_string_value(to);

        if (!text || !*text || !*from)
            return pg_fail(err, PG_BAD_INPUT, "%s: '%s' under '%s' needs one golden name as its value",
                           mapping->path, from, owner);
        if (mapping->rules.count == MAX_RULES)
            return pg_fail(err, PG_TOO_LARGE, "%s: over the limit of %d rules", mapping->path, MAX_RULES);
        uint32_t *rule =
            pg_map_at(&mapping->by_key, rule_key(pg_view_of(is_root ? "TopLayer" : owner), pg_view_of(from)),
                      mapping->rules.count);
        *rule = strcmp(owner, "Cell") == 0 ? mapping->rules.count : *rule;
        PG_PUSH(mapping->rules, {owner, pg_view_of(from), {text, strcspn(text, "( ")}});
    }
    return PG_OK;
}

pg_status pg_layer_mapping_read(pg_layer_mapping **out, const char *path, pg_error *err)
{
    pg_layer_mapping *mapping = pg_alloc(1, sizeof *mapping);
    pg_status status = pg_read_yaml(&mapping->document, path, err);
    const char *owner;
    json_t *rules;

    mapping->path = pg_copy_string(path);
    if (status == PG_OK && !json_is_object(mapping->document))
        status = pg_fail(
            err, PG_BAD_INPUT,
            "%s: a layer mapping has a line 'ClassName:' for each class, and its rules indented below", path);
    json_object_foreach (mapping->document, owner, rules)
        status = status == PG_OK ? read_class(mapping, owner, rules, err) : status;
    *out = status == PG_OK ? mapping : NULL;
    if (status != PG_OK)
        pg_layer_mapping_free(mapping);
    return status;
}

/* The paths of one side. */
struct paths {
    const pg_graph *graph;
    pg_map classes;      /* the hash of a module's path to its class */
    pg_map first_layers; /* the hash of a ParallelTransformer's path to its lowest layer number */
    pg_pool known;
    pg_ids nodes, path_of;
};

static uint64_t hash_of(pg_view view)
{
    return pg_hash(view.at, view.size);
}

static pg_view class_at(const struct paths *paths, pg_view path)
{
    pg_string class = pg_map_get(&paths->classes, hash_of(path));

    return !path.size         ? pg_view_of("TopLayer")
           : class != PG_NONE ? pg_graph_string(paths->graph, class)
                              : pg_take_last_segment(&path);
}

/* A pipeline stage may number its layers from anywhere. Finds the number in <ParallelTransformer>.layers.<n>.
 */
static bool find_layer_number(pg_view *number, uint64_t *container, const struct paths *paths, pg_view path)
{
    for (pg_view rest = path; rest.size;) {
        pg_view segment = pg_take_first_segment(&rest);
        pg_view outer = {path.at, segment.at > path.at ? (size_t)(segment.at - path.at - 1) : 0};

        if (pg_view_is(segment, "layers") && pg_view_is(class_at(paths, outer), "ParallelTransformer")) {
            *number = pg_take_first_segment(&rest);
            *container = hash_of(outer);
            return pg_view_is_digits(*number) && number->size < 9;
        }
    }
    return false;
}

static void add_module_path(pg_text *out, const struct paths *paths, const pg_stem *stem)
{
    pg_view path = pg_graph_string(paths->graph, stem->path), number;
    uint64_t container;

    if (find_layer_number(&number, &container, paths, path))
        pg_text_printf(out, "%.*s%lu%s", (int)(number.at - path.at), path.at,
                       strtoul(number.at, NULL, 10) - pg_map_get(&paths->first_layers, container),
                       number.at + number.size);
    else
        pg_text_add_view(out, path);
}

static void list_paths(struct paths *paths, const pg_graph *graph)
{
    pg_text path = {0};
    pg_ids downwards = {0};
    pg_view number;
    uint64_t container;

    paths->graph = graph;
    PG_EACH (stem, graph->stems)
        pg_map_at(&paths->classes, hash_of(pg_graph_string(graph, stem->path)), stem->op);
    PG_EACH (stem, graph->stems) {
        if (find_layer_number(&number, &container, paths, pg_graph_string(graph, stem->path))) {
            uint32_t *first = pg_map_at(&paths->first_layers, container, PG_NONE);

            *first = PG_MIN(*first, (uint32_t)strtoul(number.at, NULL, 10));
        }
    }
    PG_EACH (stem, graph->stems) {
        path.size = 0;
        add_module_path(&path, paths, stem);
        *pg_map_at(&paths->classes, hash_of(pg_text_view(&path)), 0) = stem->op;
    }
    pg_node_subtree(&downwards, graph, PG_ROOT);
    PG_EACH (id, downwards) {
        const pg_node *node = &graph->nodes.at[*id];
        pg_view op = pg_node_op(graph, *id);

        if (node->direction != PG_FORWARD || node->recomputed)
            continue;
        path.size = 0;
        add_module_path(&path, paths, pg_node_stem(graph, node->kind == PG_API ? node->parent : *id));
        if (node->kind == PG_API)
            pg_text_printf(&path, "%s%s", path.size ? "." : "", pg_take_last_segment(&op).at);
        PG_PUSH(paths->nodes, *id);
        PG_PUSH(paths->path_of, pg_pool_intern(&paths->known, pg_text_view(&path)));
    }
    free(downwards.at);
    free(path.at);
}

/* The rule of this class that covers the most segments of `rest`. msprobe may put a function's name before an
 * API's op, as in layer_norm.layer_norm; where the rest is just the op, a rule in that form counts too. */
static uint32_t longest_rule(size_t *covered, const pg_layer_mapping *mapping, pg_view owner, pg_view rest,
                             bool is_api)
{
    for (pg_view from = rest; from.size; pg_take_last_segment(&from)) {
        uint32_t rule = pg_map_get(&mapping->by_key, rule_key(owner, from));

        *covered = from.size;
        if (rule != PG_NONE)
            return rule;
    }
    for (uint32_t i = 0; is_api && *covered == rest.size && i < PG_MIN(mapping->rules.count, 1000); i++) {
        pg_view from = mapping->rules.at[i].from;

        pg_take_first_segment(&from);
        if (pg_view_equal(from, rest) && pg_view_is(owner, mapping->rules.at[i].owner))
            return i;
    }
    return PG_NONE;
}

/* Lists the rules that it used, and returns how far into the path the last of them reached. */
static size_t translate(pg_text *out, pg_ids *rules, const pg_layer_mapping *mapping,
                        const struct paths *paths, pg_view path, bool is_api)
{
    size_t reached = 0;

    for (size_t done = 0, covered = 0; done < path.size; done += covered + 1) {
        pg_view rest = {path.at + done, path.size - done};
        uint32_t rule = longest_rule(&covered, mapping,
                                     class_at(paths, (pg_view){path.at, done ? done - 1 : 0}), rest, is_api);

        if (rule == PG_NONE)
            covered = strcspn(rest.at, ".");
        pg_text_add(out, done ? "." : "");
        pg_text_add_view(out, rule == PG_NONE ? (pg_view){rest.at, covered} : mapping->rules.at[rule].to);
        if (rule != PG_NONE) {
            PG_PUSH(*rules, rule);
            reached = done + covered;
        }
    }
    return reached;
}

static uint32_t find_golden_path(const struct paths *golden, pg_text *path, bool is_api)
{
    uint32_t found = pg_pool_find(&golden->known, pg_text_view(path));
    pg_view outer = pg_text_view(path), op = pg_take_last_segment(&outer);

    if (found != PG_NONE || !is_api || !outer.size)
        return found;
    pg_take_last_segment(&outer); /* a function's name, as above */
    size_t kept = outer.size ? outer.size + 1 : 0;
    memmove(path->at + kept, op.at, op.size);
    return pg_pool_find(&golden->known, (pg_view){path->at, kept + op.size});
}

/* The golden path for a target call, or PG_NONE. Without `all`, only if a rule renames it within its parent.
 */
static uint32_t map_call(const pg_layer_mapping *mapping, pg_comparison *comparison,
                         const struct paths paths[2], uint32_t index, bool all)
{
    const pg_graph *graph = paths[PG_TARGET].graph;
    const pg_node *node = &graph->nodes.at[paths[PG_TARGET].nodes.at[index]];
    pg_view path = pg_pool_get(&paths[PG_TARGET].known, paths[PG_TARGET].path_of.at[index]);
    pg_text translated = {0}, outer = {0};
    pg_ids rules = {0};

    add_module_path(&outer, &paths[PG_TARGET], pg_node_stem(graph, node->parent));
    bool renamed =
        translate(&translated, &rules, mapping, &paths[PG_TARGET], path, node->kind == PG_API) > outer.size;
    uint32_t found = find_golden_path(&paths[PG_GOLDEN], &translated, node->kind == PG_API && renamed);
    for (uint32_t i = 0; i < rules.count && found != PG_NONE; i++)
        PG_PUSH(comparison->used_overrides, pg_override_id(PG_MAPPING_RULE, rules.at[i]));
    free(translated.at);
    free(outer.at);
    free(rules.at);
    return all || renamed ? found : PG_NONE;
}

void pg_layer_mapping_apply(const pg_layer_mapping *mapping, pg_matcher *matcher, bool all)
{
    struct paths paths[2] = {0};
    pg_keys keys[2] = {0};
    pg_map translations = {0};
    const uint32_t not_yet = PG_NONE - 1;

    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        list_paths(&paths[side], matcher->side[side].graph);
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        const pg_graph *graph = paths[side].graph;

        for (uint32_t i = 0; i < paths[side].nodes.count; i++) {
            uint32_t node = paths[side].nodes.at[i], path = paths[side].path_of.at[i];
            bool is_api = graph->nodes.at[node].kind == PG_API;
            uint32_t *known =
                side == PG_TARGET ? pg_map_at(&translations, pg_pack(path, is_api), not_yet) : &path;

            if (*known == not_yet)
                *known = map_call(mapping, matcher->comparison, paths, i, all);
            PG_PUSH(keys[side], *known == PG_NONE ? 0 : pg_pack(*known + 1, is_api));
        }
    }
    uint32_t *mates = pg_pair_by_key(keys, false);
    for (uint32_t i = 0; i < paths[PG_TARGET].nodes.count && paths[PG_GOLDEN].nodes.count; i++)
        if (mates[i] != PG_NONE)
            pg_link(matcher, paths[PG_TARGET].nodes.at[i], paths[PG_GOLDEN].nodes.at[mates[i]],
                    PG_RULE_LAYER_MAPPING);
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        pg_map_free(&paths[side].classes);
        pg_map_free(&paths[side].first_layers);
        pg_pool_free(&paths[side].known);
        free(paths[side].nodes.at);
        free(paths[side].path_of.at);
        free(keys[side].at);
    }
    pg_map_free(&translations);
    free(mates);
}

char *pg_layer_mapping_unused(const pg_layer_mapping *mapping, const pg_map *used)
{
    pg_unused unused = {0};

    for (uint32_t i = 0; i < mapping->rules.count; i++)
        if (!pg_was_used(used, PG_MAPPING_RULE, i))
            pg_unused_add(&unused,
                          pg_format("%s: %s", mapping->rules.at[i].owner, mapping->rules.at[i].from.at));
    return pg_unused_notice(&unused, mapping->path, "rules that never fired, or never led to a golden node");
}

void pg_layer_mapping_free(pg_layer_mapping *mapping)
{
    if (!mapping)
        return;
    json_decref(mapping->document);
    pg_map_free(&mapping->by_key);
    free(mapping->rules.at);
    free(mapping->path);
    free(mapping);
}
