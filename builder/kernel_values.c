/* Names, forms and values of kernels, spelled alike whichever file they come from. */
#include <ctype.h>
#include <strings.h>

#include "builder/kernel_dump.h"

void pg_flatten_name(pg_text *out, pg_view name)
{
    char *flat = pg_text_room(out, name.size);

    for (size_t i = 0; i < name.size; i++) {
        char c = name.at[i];

        flat[i] = (char)(c == '.' || c == '/' || c == '\\' || c == ' ' || c == '\0' ? '_' : c);
    }
    out->size += name.size;
}

static pg_string flattened_string(pg_kernel_dump *dump, pg_view name)
{
    dump->scratch.size = 0;
    pg_flatten_name(&dump->scratch, name);
    return pg_dump_string(dump, pg_text_view(&dump->scratch));
}

void pg_name_launch(pg_launch *launch, pg_kernel_dump *dump, pg_view type, pg_view name)
{
    bool swapped = pg_view_starts(type, "aclnn") && !pg_view_starts(name, "aclnn");

    launch->name = flattened_string(dump, swapped ? type : name);
    launch->type = flattened_string(dump, swapped ? name : type);
}

pg_role pg_role_named(pg_view word)
{
    return word.size == 5 && !strncasecmp(word.at, "input", 5)    ? PG_ARGUMENT
           : word.size == 6 && !strncasecmp(word.at, "output", 6) ? PG_OUTPUT
                                                                  : PG_ROLE_COUNT;
}

static pg_string dtype_string(pg_kernel_dump *dump, pg_view dtype)
{
    static const char *const synonyms[][2] = {
        {"float", "float32"}, {"double", "float64"}, {"bf16", "bfloat16"}, {"half", "float16"}};
    pg_text *lower = &dump->scratch;

    lower->size = 0;
    for (size_t i = dtype.size > 3 && !strncasecmp(dtype.at, "DT_", 3) ? 3 : 0; i < dtype.size; i++)
        pg_text_add_char(lower, (char)tolower((unsigned char)dtype.at[i]));
    for (size_t i = 0; i < PG_COUNT(synonyms); i++)
        if (pg_view_is(pg_text_view(lower), synonyms[i][0]))
            return pg_dump_string(dump, pg_view_of(synonyms[i][1]));
    return pg_dump_string(dump, pg_text_view(lower));
}

/* MindSpore's default is whatever plain order the tensor has, so it says no more than no format does. */
static pg_string format_string(pg_kernel_dump *dump, pg_view format)
{
    pg_text *upper = &dump->scratch;

    upper->size = 0;
    for (size_t i = format.size > 7 && !strncasecmp(format.at, "FORMAT_", 7) ? 7 : 0; i < format.size; i++)
        pg_text_add_char(upper, (char)toupper((unsigned char)format.at[i]));
    return pg_view_starts(pg_text_view(upper), "DEFAULT") ? 0 : pg_dump_string(dump, pg_text_view(upper));
}

uint32_t pg_kernel_form(pg_kernel_dump *dump, pg_view dtype, pg_view format, pg_view shape, uint64_t elements)
{
    pg_graph *graph = dump->graph;
    pg_form form = {elements, .kind = PG_TENSOR};

    form.dtype_name = dtype_string(dump, dtype);
    form.format = format_string(dump, format);
    form.shape = pg_dump_string(dump, shape);
    uint64_t key = pg_mix(pg_mix(pg_pack(form.dtype_name, form.format), form.shape), elements);
    uint32_t id = *pg_map_at(&dump->forms, key, graph->forms.count);
    if (id == graph->forms.count) {
        form.dtype = (uint8_t)pg_dtype_named(pg_graph_string(graph, form.dtype_name));
        PG_PUSH(graph->forms, form);
    }
    return id;
}

struct wanted {
    const pg_value *all, *value;
};

static bool is_value(const void *context, uint32_t id)
{
    const struct wanted *wanted = context;

    /* By bits, so that NaN equals NaN. */
    return memcmp((const void *)&wanted->all[id], (const void *)wanted->value, sizeof(pg_value)) == 0;
}

uint32_t pg_kernel_value(pg_kernel_dump *dump, const pg_value *value)
{
    pg_graph *graph = dump->graph;
    uint32_t hash = (uint32_t)pg_hash(value, sizeof *value);
    uint32_t id = pg_index_find(&dump->values, hash, is_value, &(struct wanted){graph->values.at, value});

    if (id == PG_NONE) {
        pg_index_add(&dump->values, hash, id = graph->values.count);
        PG_PUSH(graph->values, *value);
    }
    return id;
}

bool pg_kernels_are_sound(const pg_graph *graph)
{
    uint32_t strings = graph->strings.ends.count, words = graph->kernel_words.count;
    bool sound = (!graph->kernels.count || graph->kernels.count == graph->nodes.count) &&
                 (!graph->tensor_origins.count || graph->tensor_origins.count == graph->slots.count);

    PG_EACH (kernel, graph->kernels)
        sound &= kernel->true_name < strings && kernel->folder < strings && kernel->graph_op < strings &&
                 kernel->fusion_group < strings && kernel->task_type < strings &&
                 kernel->overflow_unit < strings && pg_span_fits(kernel->originals, words) &&
                 pg_span_fits(kernel->original_types, words) && pg_span_fits(kernel->passes, words) &&
                 kernel->task_class < PG_TASK_CLASS_COUNT;
    PG_EACH (origin, graph->tensor_origins)
        sound &= origin->op < strings;
    PG_EACH (word, graph->kernel_words)
        sound &= *word < strings;
    PG_EACH (form, graph->forms)
        sound &= form->format < strings;
    return sound;
}
