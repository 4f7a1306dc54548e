#include "builder/ops.h"

#include <ctype.h>
#include <pthread.h>

/* Lists of canonical spellings. */
static const struct {
    uint32_t trait;
    const char *ops;
} traits_table[] = {
    {PG_OP_ALLOCATES, " empty emptylike emptywithformat emptystrided newempty newemptystrided resize "},
    {PG_OP_IGNORES_FIRST, " emptylike newempty newemptystrided zeroslike oneslike fulllike randlike "
                          "randnlike newzeros newones newfull "
                          "newtensor copy fill zero normal uniform recv irecv allgather allgatherbase "
                          "allgatherintotensor reducescatter "
                          "reducescatterbase reducescattertensor alltoall alltoallsingle "},
    {PG_OP_WRITES_PART,
     " setitem indexput indexcopy maskedfill maskedscatter scatter broadcast batchisendirecv "},
    {PG_OP_MOVES,
     " reshape viewas reshapeas transpose permute t contiguous clone detach squeeze unsqueeze flatten "
     "unflatten expand expandas repeat repeatinterleave getitem narrow select split chunk unbind cat "
     "stack to typeas type float half bfloat16 double long int bool cpu cuda npu identity "},
    {PG_OP_CHOOSES,
     " topk argmax argmin argsort sort max min kthvalue median multinomial nonzero where unique eq ne "
     "lt le gt ge sign round floor ceil trunc bucketize searchsorted maskedselect moegatingtopk "
     "moegatingtopksoftmax "},
    {PG_OP_GATES, " relu relu6 leakyrelu prelu threshold hardtanh hardsigmoid hardswish maxpool maxpool1d "
                  "maxpool2d maxpool3d "
                  "adaptivemaxpool2d clamp clampmin clampmax abs max min amax amin maximum minimum topk "},
    {PG_OP_CANCELS, " sum mean add sub cumsum dot allreduce "},
    {PG_OP_CANCELS_BACK, " batchnorm layernorm groupnorm instancenorm rmsnorm softmax logsoftmax "},
    {PG_OP_FILLS, " full fulllike newfull fill maskedfill where triu tril tensor astensor setitem pad "},
    {PG_OP_RANDOM,
     " rand randn randint randperm randlike randnlike normal uniform bernoulli multinomial dropout "},
    {PG_OP_WORKSPACE, " attention "},
    {PG_OP_COMMUTES, " add mul and or eq ne maximum minimum "},
    {PG_OP_SUMS_RANKS, " allreduce reducescatter reducescatterbase reducescattertensor "},
    {PG_OP_STEEP, " softmax exp sigmoid tanh erf sin cos polar "},
    {PG_OP_NORMALISES_STEPS,
     " addcdiv foreachaddcdiv foreachdiv sign fusedadam fusedadamw applyadam applyadamw "},
    {PG_OP_POWER, " pow "},
    {PG_OP_AVERAGES, " mean "},
    {PG_OP_LOSS, " crossentropy crossentropyloss nllloss mseloss l1loss smoothl1loss binarycrossentropy "
                 "binarycrossentropywithlogits bceloss bcewithlogitsloss "},
    {PG_OP_KEEPS_AVERAGES, " batchnorm instancenorm "},
};

/* The first word of each line is the spelling of the others. */
static const char *const synonyms[] = {
    " add radd iadd addext ",
    " sub rsub isub subtract subext ",
    " mul rmul imul multiply muls ",
    " div truediv rtruediv itruediv rdiv idiv divide truedivide realdiv ",
    " pow rpow ipow ",
    " neg negative ",
    " matmul rmatmul mm bmm batchmatmul matmulext ",
    " linear dense ",
    " cat concat concatenate ",
    " reshape view ",
    " transpose swapaxes swapdims transposeext ",
    " to cast astype ",
    " expand broadcastto ",
    " repeat tile ",
    " unsqueeze expanddims ",
    " or ior ror logicalor bitwiseor ",
    " and iand logicaland bitwiseand ",
    " not invert logicalnot bitwisenot ",
    " eq equal ",
    " ne notequal ",
    " lt less ",
    " le lessequal ",
    " gt greater ",
    " ge greaterequal ",
    " clamp clip ",
    " abs absolute ",
    " silu swish ",
    " gelu fastgelu geluext ",
    " sum reducesum sumext ",
    " mean reducemean meanext ",
    " layernorm nativelayernorm layernormext ",
    " batchnorm nativebatchnorm batchnormext ",
    " conv2d convolution ",
    " dropout dropoutext nativedropout ",
    " attention scaleddotproductattention fusionattention flashattentionscore flashattention flashattnfunc "
    "promptflashattention ",
};

/* Every word of the two tables. */
static pg_pool words;
static PG_VEC(struct word_entry {
    uint32_t traits;
    uint32_t spelling; /* a word */
}) entries;

/* The first word of the list spells the others if `trait` is 0. */
static void learn_words(const char *list, uint32_t trait)
{
    uint32_t first = PG_NONE;

    for (size_t size; (size = strcspn(list += strspn(list, " "), " ")); list += size) {
        uint32_t word = pg_pool_intern(&words, (pg_view){list, size});

        if (word == entries.count)
            PG_PUSH(entries, {0, word});
        first = first == PG_NONE ? word : first;
        entries.at[word].traits |= trait;
        if (!trait)
            entries.at[word].spelling = first;
    }
}

static void learn_tables(void)
{
    for (size_t i = 0; i < PG_COUNT(traits_table); i++)
        learn_words(traits_table[i].ops, traits_table[i].trait);
    for (size_t i = 0; i < PG_COUNT(synonyms); i++)
        learn_words(synonyms[i], 0);
}

static const struct word_entry *entry_of(pg_view word)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, learn_tables);
    uint32_t id = pg_pool_find(&words, word);
    return id == PG_NONE ? NULL : &entries.at[id];
}
void pg_canonical_op(pg_text *out, pg_view op)
{
    pg_view name = pg_take_last_segment(&op);
    size_t start = out->size;

    if (pg_view_is(name, "default") && op.size) /* an ATen overload */
        name = pg_take_last_segment(&op);
    if (pg_view_is(name, "__rand__"))
        name = pg_view_of("and");
    for (size_t i = pg_view_starts(name, "npu_") ? 4 : 0; i < name.size; i++)
        if (name.at[i] != '_')
            pg_text_add_char(out, (char)tolower((unsigned char)name.at[i]));
    const struct word_entry *entry =
        out->size > start ? entry_of((pg_view){out->at + start, out->size - start}) : NULL;
    if (entry) {
        out->size = start;
        pg_text_add_view(out, pg_pool_get(&words, entry->spelling));
    }
}

uint32_t pg_op_traits(pg_view op)
{
    pg_text canonical = {0};

    pg_canonical_op(&canonical, op);
    const struct word_entry *entry = canonical.size ? entry_of(pg_text_view(&canonical)) : NULL;
    free(canonical.at);
    return entry ? entry->traits : 0;
}
bool pg_is_communication(pg_view name)
{
    return pg_view_starts(name, "Distributed.") || pg_view_starts(name, "MintDistributed.");
}

/* A kernel's type adds to its op's name: SoftmaxV2, ReduceSumD, ReluGrad. It gets no buffers among its
 * inputs. */
static uint32_t kernel_traits(pg_view type)
{
    uint32_t traits = pg_op_traits(type);

    for (size_t size = 0; !traits && size != type.size; traits = pg_op_traits(type)) {
        size = type.size;
        if (pg_view_ends(type, "Grad"))
            type.size -= strlen("Grad");
        else if (size > 2 && type.at[size - 2] == 'V' && isdigit((unsigned char)type.at[size - 1]))
            type.size -= 2;
        else
            type.size -= pg_view_ends(type, "D");
    }
    return traits & ~(uint32_t)PG_OP_IGNORES_FIRST;
}

uint32_t *pg_stem_traits(const pg_graph *graph)
{
    /* ReLU, LayerNorm and Dropout are what their names say; a module called Empty or Scatter need not be. */
    const uint32_t module_traits = PG_OP_GATES | PG_OP_CANCELS_BACK | PG_OP_RANDOM | PG_OP_LOSS | PG_OP_STEEP;
    uint32_t *traits = pg_alloc(graph->stems.count, sizeof *traits);
    uint32_t *by_op = pg_alloc_ids(graph->strings.ends.count);

    for (uint32_t i = 0; i < graph->stems.count; i++) {
        const pg_stem *stem = &graph->stems.at[i];
        pg_view name = pg_graph_string(graph, stem->name);
        uint32_t *known = &by_op[stem->op];

        if (*known == PG_NONE)
            *known = (graph->kernels.count ? kernel_traits : pg_op_traits)(pg_graph_string(graph, stem->op));
        traits[i] = stem->path ? *known & module_traits : *known;
        if (pg_is_communication(name))
            traits[i] |= PG_OP_COMMUNICATES;
    }
    free(by_op);
    return traits;
}

bool pg_slot_is_excused(const pg_graph *graph, uint32_t slot, uint32_t traits)
{
    static const char *const buffers[] = {"tensor", "output", "output_tensor", "tensor_list", NULL};
    const pg_slot *place = &graph->slots.at[slot];

    if (pg_graph_is_merged(graph) && graph->merging.slots.at[slot].kind == PG_MERGE_UNKNOWN &&
        !pg_slot_is_tensor(graph, slot))
        return true;
    /* msprobe records a batch without waiting for it, so a receive buffer may hold anything. */
    if (traits & PG_OP_COMMUNICATES &&
        pg_view_contains(pg_graph_string(graph, pg_slot_value(graph, slot)->extra), "\"op\":\"irecv\""))
        return true;
    if ((!traits && place->role != PG_KEYWORD) || graph->nodes.at[place->node].direction == PG_BACKWARD)
        return false;
    pg_view key = pg_graph_string(graph, place->key), head = pg_take_first_segment(&key);
    switch (place->role) {
    case PG_ARGUMENT:
        return traits & PG_OP_IGNORES_FIRST && pg_view_is(head, "0");
    case PG_KEYWORD:
        return pg_view_is(head, "out") || (traits & PG_OP_IGNORES_FIRST && pg_view_among(head, buffers));
    default:
        return traits & PG_OP_ALLOCATES || (traits & PG_OP_WORKSPACE && !pg_view_is(head, "0"));
    }
}
