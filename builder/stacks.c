#include "builder/stacks.h"

#include <ctype.h>

typedef struct {
    pg_view file, line, function, code;
} frame_parts;

/* Returns the text before the separator and leaves the text after it; all of it, if there is none. */
static pg_view take_until(pg_view *text, const char *separator)
{
    const char *end = text->at + text->size, *found = text->at;

    /* memmem() spends longer on setting up than such short texts take. */
    while ((found = memchr(found, *separator, (size_t)(end - found))) &&
           !pg_view_starts((pg_view){found, (size_t)(end - found)}, separator))
        found++;

    pg_view before = {text->at, found ? (size_t)(found - text->at) : text->size};
    size_t taken = found ? before.size + strlen(separator) : text->size;

    *text = (pg_view){text->at + taken, text->size - taken};
    return before;
}

static pg_view frame_text(const pg_graph *graph, pg_span frames, uint32_t index)
{
    return pg_graph_string(graph, graph->frames.at[frames.first + index]);
}

static frame_parts parse_frame(pg_view text)
{
    frame_parts parts;

    take_until(&text, "File ");
    parts.file = take_until(&text, ", line ");
    parts.line = take_until(&text, ", in ");
    parts.function = take_until(&text, ",");
    while (text.size && isspace((unsigned char)*text.at))
        text.at++, text.size--;
    parts.code = text;
    return parts;
}

static bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* The identifier that ends at `end`. */
static pg_view word_before(pg_view text, const char *end)
{
    const char *start = end;

    while (start > text.at && is_word_character(start[-1]))
        start--;
    return (pg_view){start, (size_t)(end - start)};
}

/* Whether the frame calls the attribute or, without one, msprobe's wrapper of an API. */
static bool makes_call(pg_view frame, const pg_view *attribute)
{
    for (const char *open = strchr(frame.at, '('); open; open = strchr(open + 1, '(')) {
        pg_view word = word_before(frame, open);

        if (attribute
                ? pg_view_equal(word, *attribute)
                : pg_view_is(word, "api_template") ||
                      (pg_view_ends(word, "Template") && word.size > 8 && isupper((unsigned char)*word.at)))
            return true;
    }
    return false;
}

pg_span pg_short_stack(const pg_graph *graph, uint32_t node)
{
    pg_span frames = pg_node_stack(graph, node)->frames;
    pg_view path = pg_graph_string(graph, pg_node_stem(graph, node)->path),
            attribute = pg_take_last_segment(&path);
    uint32_t is_api = graph->nodes.at[node].kind == PG_API;

    for (uint32_t i = 0; i + is_api < frames.count && (is_api || attribute.size); i++)
        if (makes_call(frame_text(graph, frames, i), is_api ? NULL : &attribute))
            return (pg_span){frames.first + i + is_api, 1};
    /* From 26 on the recorder leaves out its own frames, so the first is the one that would follow the
     * wrapper. */
    bool is_trimmed =
        is_api && frames.count > 1 && !makes_call(frame_text(graph, frames, frames.count - 1), NULL);
    for (uint32_t i = 0; is_trimmed && i < frames.count; i++)
        is_trimmed = !pg_view_contains(frame_text(graph, frames, i), "/msprobe/");
    return is_trimmed ? (pg_span){frames.first, 1} : frames;
}

bool pg_stack_is_recomputation(const pg_graph *graph, const pg_stack *stack)
{
    for (uint32_t i = 0; i < stack->frames.count; i++) {
        frame_parts frame = parse_frame(frame_text(graph, stack->frames, i));

        if (pg_view_is(frame.function, "recompute_fn") &&
            pg_view_ends(frame.file, "torch/utils/checkpoint.py"))
            return true;
        if (!pg_view_is(frame.function, "backward") &&
            !(pg_view_is(frame.function, "checkpoint_function_backward") &&
              pg_view_contains(frame.file, "megatron")))
            continue;
        for (uint32_t next = i + 1; next < stack->frames.count && next <= i + 2; next++)
            if (pg_view_ends(parse_frame(frame_text(graph, stack->frames, next)).file,
                             "torch/autograd/function.py"))
                return true;
    }
    return false;
}

/* A folder merely called "torch" may be the user's environment or project, so look at what surrounds it. */
static bool is_framework_file(pg_view file)
{
    static const char *const packages[] = {"torch",     "torch_npu", "mindspore", "mindtorch",
                                           "msadapter", "msprobe",   NULL};
    static const char *const insides[] = {
        "nn",     "autograd", "utils", "distributed",   "optim",        "amp",       "ops",  "mint",
        "common", "pytorch",  "core",  "functional.py", "overrides.py", "mindspore", "cuda", "npu",
        "fx",     "jit",      NULL};
    static const char *const installed[] = {"site-packages", "dist-packages", NULL};

    for (pg_view outer = take_until(&file, "/"), inner; file.size; outer = inner) {
        inner = take_until(&file, "/");
        if (pg_view_among(outer, installed) || pg_view_ends(outer, ".egg")
                ? pg_view_among(inner, packages)
                : pg_view_among(outer, packages) &&
                      (pg_view_among(inner, insides) || pg_view_starts(inner, "_")))
            return true;
    }
    return false;
}

static void find_source(pg_graph *graph, pg_stack *stack, pg_text *scratch)
{
    for (uint32_t i = 0; i < stack->frames.count; i++) {
        frame_parts frame = parse_frame(frame_text(graph, stack->frames, i));

        if (!frame.line.size || is_framework_file(frame.file))
            continue;
        scratch->size = 0;
        pg_text_printf(scratch, "%.*s:%.*s", PG_VIEW_ARGS(frame.file), PG_VIEW_ARGS(frame.line));
        size_t split = scratch->size;
        pg_text_add_view(scratch, frame.code);
        stack->source = pg_pool_intern(&graph->strings, (pg_view){scratch->at, split});
        stack->code = pg_pool_intern(&graph->strings, (pg_view){scratch->at + split, scratch->size - split});
        return;
    }
}

void pg_finish_stacks(pg_graph *graph)
{
    uint32_t *first_call_stack = pg_alloc(graph->stems.count, sizeof *first_call_stack);
    pg_text scratch = {0};

    PG_EACH (stack, graph->stacks)
        find_source(graph, stack, &scratch);
    PG_EACH (node, graph->nodes)
        if (node->kind == PG_MODULE && node->direction == PG_FORWARD && node->call == 0)
            first_call_stack[node->stem] = node->stack;
    PG_EACH (node, graph->nodes) {
        if (node->direction != PG_BACKWARD || node->stack)
            continue;
        node->stack = node->twin != PG_NONE ? graph->nodes.at[node->twin].stack : 0;
        node->stack = node->stack ? node->stack : first_call_stack[node->stem];
    }
    free(first_call_stack);
    free(scratch.at);
}
