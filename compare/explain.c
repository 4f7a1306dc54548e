#include "compare/explain.h"

#include <math.h>

#include "base/json_write.h"
#include "builder/ops.h"
#include "compare/kernel_rules.h"
#include "compare/links.h"
#include "compare/metrics.h"
#include "compare/tensor_words.h"

/* What a verdict is about. */
struct facts {
    const pg_verdict *verdict;
    const pg_slot_pair *pair;
    const pg_tensor_pair *tensors; /* if the finding is about their elements */
    const char *field;
    pg_text slot, shown[PG_SIDE_COUNT]; /* the slot's label, and its field on each side */
    pg_text element;
    double numbers[PG_SIDE_COUNT], spread;
    const char *other;
    pg_text elsewhere; /* what `other` is, where the job has ruled on the node */
    pg_side only_on;   /* the side that alone makes the call `other`, or PG_SIDE_COUNT */
    bool is_result;
    bool read_later; /* the slot is that of a later node, which reads this one's result */
};

static const char *field_for(const pg_verdict *verdict, const pg_slot_pair *pair, const pg_form *form)
{
    switch (verdict->finding) {
    case PG_FINDING_DTYPE_DIFFERS:
        return "dtype";
    case PG_FINDING_CHECKSUM_DIFFERS:
        return "md5";
    case PG_FINDING_REQUIRES_GRAD:
        return "requires_grad";
    case PG_FINDING_SURPLUS_SLOT:
        return "value";
    case PG_FINDING_FORMAT_DIFFERS:
        return "format";
    case PG_FINDING_OVERFLOW:
        return pg_stat_names[pair->stat];
    case PG_FINDING_NON_FINITE:
        return pg_stat_names[pair->differences & PG_DIFFERS_IN_FINITENESS ? pair->stat : PG_MAXIMUM];
    default:
        return form->kind == PG_SCALAR ? "value"
               : pair->differences & PG_DIFFERS_IN_SHAPE &&
                       !(isfinite(verdict->excess) && verdict->excess > 0)
                   ? "shape"
                   : pg_stat_names[pair->stat];
    }
}

static void show_field(struct facts *facts, const pg_graph *graph, pg_side side, uint32_t slot)
{
    const pg_value *value = pg_slot_value(graph, slot);
    const pg_form *form = pg_slot_form(graph, slot);
    pg_view field = pg_view_of(facts->field);
    pg_text *out = &facts->shown[side];

    for (pg_stat stat = 0; stat < PG_STAT_COUNT; stat++) {
        if (!pg_view_is(field, pg_stat_names[stat]))
            continue;
        facts->numbers[side] = value->stats[stat];
        if (value->stat_types[stat] == PG_STAT_FLOAT && isfinite(value->stats[stat]))
            pg_text_printf(out, "%.6g", value->stats[stat]);
        else
            pg_stat_print(out, value, stat);
        return;
    }
    if (pg_view_is(field, "requires_grad"))
        pg_text_add(out, graph->slots.at[slot].requires_grad == PG_GRAD_ON ? "True" : "False");
    else if (pg_view_is(field, "format"))
        pg_text_add(out, form->format ? pg_graph_string(graph, form->format).at : "the default");
    else if (form->kind == PG_NULL)
        pg_text_add(out, "None");
    else if (pg_view_is(field, "value") && form->kind == PG_TENSOR)
        pg_text_printf(out, "a tensor %.200s", pg_graph_string(graph, form->shape).at);
    else
        pg_text_add_view(out, pg_graph_string(graph, pg_view_is(field, "dtype")   ? form->dtype_name
                                                     : pg_view_is(field, "shape") ? form->shape
                                                                                  : value->text));
}

/* The recorded node that comes before the gap: on the golden side, if an op that only it has made the tensor.
 */
static const char *before_the_gap(const pg_comparison *comparison, struct facts *facts, uint32_t node)
{
    const pg_graph *target = comparison->graph[PG_TARGET];

    if (facts->read_later)
        return pg_node_name(target, target->slots.at[facts->pair->slot[PG_TARGET]].node).at;
    for (pg_side side = PG_SIDE_COUNT; side-- > 0;) {
        const pg_graph *graph = comparison->graph[side];
        uint32_t producer =
            facts->pair->slot[side] == PG_NONE ? PG_NONE : graph->slots.at[facts->pair->slot[side]].producer;

        if (producer == PG_NONE)
            continue;
        if (!pg_match_of(comparison, side, graph->slots.at[producer].node))
            facts->only_on = side;
        if (side == PG_TARGET || facts->only_on == side)
            return pg_node_name(graph, graph->slots.at[producer].node).at;
    }
    for (uint32_t order = target->nodes.at[node].order; order != PG_NONE && order-- > 0;)
        if (target->nodes.at[target->records.at[order]].kind != PG_GRADIENTS &&
            !pg_node_is_inside(target, target->records.at[order], node))
            return pg_node_name(target, target->records.at[order]).at;
    return NULL;
}

/* An imported file does not say which element is worst. The statistics say more, if they show the error. */
static void show_largest_error(struct facts *facts, const pg_comparison *comparison,
                               const pg_tensor_pair *tensors)
{
    if (4 * pg_level_error(pg_measure(comparison, facts->pair->slot, PG_AS_WRITTEN).level) >
        facts->pair->error)
        return;
    facts->field = "MaxAbsErr";
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        facts->numbers[side] = NAN;
        facts->shown[side].size = 0;
        pg_text_printf(&facts->shown[side], "%.6g", tensors->worst[side]);
    }
}

static void show_worst_element(struct facts *facts, const pg_comparison *comparison)
{
    const pg_tensor_pair *tensors = pg_compared_tensors(comparison, facts->pair);
    bool is_numeric = false;

    for (pg_stat stat = 0; stat < PG_STAT_COUNT; stat++)
        is_numeric |= facts->field == pg_stat_names[stat];
    if (!tensors || !is_numeric || facts->pair->error == 0 ||
        (facts->verdict->finding == PG_FINDING_NON_FINITE && !tensors->non_finite_mismatches))
        return;
    if (tensors->is_imported) {
        show_largest_error(facts, comparison, tensors);
        return;
    }
    facts->tensors = tensors;
    pg_text_add(&facts->element, "element ");
    pg_add_worst_index(&facts->element, comparison, tensors);
    facts->field = pg_text_string(&facts->element);
    facts->spread = pg_measure_elements(comparison, tensors, PG_AS_WRITTEN).spread;
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        facts->shown[side].size = 0;
        pg_text_printf(&facts->shown[side], "%.7g", isnan(tensors->worst[side]) ? NAN : tensors->worst[side]);
    }
}

static struct facts gather_facts(const pg_comparison *comparison, uint32_t node)
{
    const pg_graph *target = comparison->graph[PG_TARGET];
    struct facts facts = {&comparison->verdicts.at[node], .numbers = {NAN, NAN}, .only_on = PG_SIDE_COUNT};
    uint32_t subject = facts.verdict->pair, slots[] = {subject, PG_NONE};

    if (facts.verdict->finding == PG_FINDING_INHERITED && facts.verdict->cause != PG_NONE)
        facts.other = pg_node_name(target, facts.verdict->cause).at;
    const pg_ruling *ruling = pg_ruling_on(comparison, facts.other ? facts.verdict->cause : node);
    if (ruling) {
        pg_view name = pg_pool_get(&comparison->links->strings, ruling->other_node);

        pg_text_printf(&facts.elsewhere, "%s%sstep %u rank %u", name.at, name.size ? " of " : "",
                       ruling->other_step, ruling->other_rank);
        facts.other = ruling->state == PG_INHERITED || ruling->node == node ? pg_text_string(&facts.elsewhere)
                                                                            : facts.other;
    }
    if (subject == PG_NONE || facts.verdict->finding == PG_FINDING_INHERITED)
        return facts;
    if (comparison->graph[PG_GOLDEN]) {
        facts.pair = &comparison->pairs.at[subject];
        memcpy(slots, facts.pair->slot, sizeof slots);
    }
    pg_side present = slots[PG_TARGET] != PG_NONE ? PG_TARGET : PG_GOLDEN;
    const pg_graph *graph = comparison->graph[present];
    pg_slot_label(&facts.slot, graph, slots[present]);
    facts.is_result = pg_slot_is_result(graph, slots[present]);
    facts.field =
        facts.pair ? field_for(facts.verdict, facts.pair, pg_slot_form(graph, slots[present]))
                   : pg_stat_names[isfinite(pg_slot_value(graph, subject)->stats[PG_MAXIMUM]) ? PG_MINIMUM
                                                                                              : PG_MAXIMUM];
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        if (slots[side] != PG_NONE)
            show_field(&facts, comparison->graph[side], side, slots[side]);
    if (facts.pair)
        show_worst_element(&facts, comparison);
    facts.read_later = facts.pair && slots[PG_TARGET] != PG_NONE &&
                       pg_match_of(comparison, PG_TARGET, target->slots.at[slots[PG_TARGET]].node) !=
                           pg_match_of(comparison, PG_TARGET, node);
    if (facts.pair && facts.verdict->finding == PG_FINDING_GAP)
        facts.other = before_the_gap(comparison, &facts, node);
    return facts;
}

static void free_facts(struct facts *facts)
{
    free(facts->slot.at);
    free(facts->element.at);
    free(facts->elsewhere.at);
    free(facts->shown[PG_TARGET].at);
    free(facts->shown[PG_GOLDEN].at);
}

/* 2e-7, 0.31%, 5.0%, 140% */
static void add_error(pg_text *out, double error)
{
    if (error >= 1e-3 && error < 100) {
        pg_text_printf(out, "%.*f%%", error < 0.00995 ? 2 : error < 0.0995 ? 1 : 0, 100 * error);
    } else if (error > 0 && isfinite(error)) {
        double power = floor(log10(error * 1.05));

        pg_text_printf(out, "%.0fe%.0f", fmax(1, error / pow(10, power)), power);
    } else {
        pg_text_add(out, error == 0 ? "0" : "a NaN or Inf");
    }
}

/* "output.0's Norm is 5.0% larger (12.3 against 11.7)" */
static void add_difference(pg_text *out, struct facts *facts)
{
    double target = facts->numbers[PG_TARGET], golden = facts->numbers[PG_GOLDEN];
    const char *shown[] = {pg_text_string(&facts->shown[PG_TARGET]),
                           pg_text_string(&facts->shown[PG_GOLDEN])};

    if (!facts->field)
        return;
    pg_text_add(out, pg_text_string(&facts->slot));
    if (facts->tensors && isfinite(facts->spread)) {
        pg_text_add(out, " is off by ");
        add_error(out, facts->spread);
        if (facts->tensors->numbers > 1)
            pg_text_printf(out, " in the L2 norm, and most at %s", facts->field);
        pg_text_printf(out, " (%s against %s)", shown[PG_TARGET], shown[PG_GOLDEN]);
        return;
    }
    if (strcmp(facts->field, "value") != 0)
        pg_text_printf(out, "'s %s", facts->field);
    pg_text_add(out, " is ");
    if (!facts->pair) {
        pg_text_add(out, shown[PG_TARGET]);
    } else if (facts->pair->error > 0 && isfinite(facts->pair->error) && isfinite(target) &&
               isfinite(golden) && golden != 0) {
        bool is_mean = facts->pair->stat == PG_MEAN;

        add_error(out, is_mean ? facts->pair->error : fabs((target - golden) / golden));
        pg_text_printf(out, "%s %s (%s against %s)", is_mean ? " of the RMS" : "",
                       facts->pair->stat == PG_NORM ? target > golden ? "larger" : "smaller"
                       : target > golden            ? "higher"
                                                    : "lower",
                       shown[PG_TARGET], shown[PG_GOLDEN]);
    } else {
        pg_text_printf(out, "%s against %s",
                       facts->pair->slot[PG_TARGET] != PG_NONE ? shown[PG_TARGET] : "absent",
                       facts->pair->slot[PG_GOLDEN] != PG_NONE ? shown[PG_GOLDEN] : "none");
    }
}

static void add_inputs_agree(pg_text *out, const pg_verdict *verdict)
{
    pg_text_add(out, verdict->input_error == 0      ? "inputs agree"
                     : verdict->input_error < 0.02F ? "inputs agree to "
                                                    : "inputs differ by ");
    if (verdict->input_error != 0)
        add_error(out, verdict->input_error);
    pg_text_add(out, "; ");
}

static bool has_blind_input(const pg_comparison *comparison, uint32_t node)
{
    const pg_graph *graph = comparison->graph[PG_TARGET];
    const pg_match *match = pg_match_of(comparison, PG_TARGET, node);

    for (uint32_t i = 0; match && i < match->pairs.count; i++) {
        const pg_slot_pair *pair = &comparison->pairs.at[match->pairs.first + i];
        uint32_t slot = pair->slot[PG_TARGET];

        if (slot != PG_NONE && pair->slot[PG_GOLDEN] != PG_NONE && !pair->measured &&
            pg_slot_is_tensor(graph, slot) && !pg_slot_is_result(graph, slot))
            return true;
    }
    return false;
}

static void add_jump(pg_text *out, const pg_comparison *comparison, uint32_t node, struct facts *facts)
{
    const pg_graph *graph = comparison->graph[PG_TARGET];

    if (graph->nodes.at[node].kind == PG_GRADIENTS)
        pg_text_add(out, "the gradient is off by more than the backward pass explains: ");
    else if (has_blind_input(comparison, node))
        pg_text_add(out, "one input could not be compared; ");
    else
        add_inputs_agree(out, facts->verdict);
    add_difference(out, facts);
    if (graph->nodes.at[node].children.count)
        pg_text_add(out, ", and no compared call inside explains it");
    else if (pg_op_traits(pg_node_op(graph, node)) & PG_OP_RANDOM)
        pg_text_add(out, "; it draws random numbers, so check the seeds");
    else if (pg_takes_unseen_indices(comparison, node))
        pg_text_add(
            out,
            "; only the Max and Min of its indices are known, so check that both runs read the same data");
}

static bool is_unmergeable(const pg_comparison *comparison, uint32_t target)
{
    uint32_t nodes[] = {target, pg_partner(comparison, PG_TARGET, target)};

    for (pg_side side = 0; side < PG_SIDE_COUNT && nodes[side] != PG_NONE; side++)
        PG_EACH_SLOT (slot, comparison->graph[side], nodes[side])
            if (pg_graph_is_merged(comparison->graph[side]) &&
                (comparison->graph[side]->merging.slots.at[slot].kind == PG_MERGE_UNKNOWN ||
                 comparison->graph[side]->merging.slots.at[slot].kind == PG_MERGE_SUM))
                return true;
    return false;
}

static void add_calm(pg_text *out, const pg_comparison *comparison, uint32_t node, const struct facts *facts)
{
    float error = fmaxf(facts->verdict->input_error, facts->verdict->output_error);
    const pg_tensor_pair *unreadable =
        pg_first_unreadable(comparison, pg_match_of(comparison, PG_TARGET, node));

    if (comparison->standing[PG_TARGET].at[node].state == PG_UNMATCHED) {
        pg_text_add(out, "nothing in the golden run corresponds to it");
    } else if (facts->verdict->finding == PG_FINDING_INHERITED) {
        pg_text_add(out, !comparison->graph[PG_GOLDEN] ? "it receives a NaN or Inf"
                                                       : "it differs no more than its inputs explain");
        if (facts->other)
            pg_text_printf(
                out, facts->other == facts->elsewhere.at ? "; that comes from %s" : "; that began at %s",
                facts->other);
    } else if (facts->verdict->finding == PG_FINDING_IGNORED) {
        pg_text_add(out, comparison->allowances.count && comparison->allowances.at[node].ignored
                             ? "the policy ignores it"
                             : "its result is uninitialised memory");
    } else if (unreadable) {
        pg_add_why_not_compared(out, comparison, unreadable);
    } else if (comparison->standing[PG_TARGET].at[node].state == PG_NOT_COMPARED) {
        pg_text_add(out, is_unmergeable(comparison, node)
                             ? "each rank holds another tensor of the full size, such as a partial sum, and "
                               "statistics cannot be added up"
                             : "there are no numbers to judge it by");
    } else if (!comparison->graph[PG_GOLDEN]) {
        pg_text_add(out, "no NaN or Inf, other than in masks");
    } else if (comparison->graph[PG_TARGET]->header.basis == PG_BY_STRUCTURE) {
        pg_text_add(out, "both runs make this call");
    } else if (error > 0) {
        pg_text_add(out, "the runs agree to ");
        add_error(out, error);
        pg_text_add(out, ", which rounding explains");
    } else {
        pg_text_add(out, "the runs agree");
    }
}

/* A communication call is a suspect only if the job has not explained it. */
static void add_peers(pg_text *out, const pg_comparison *comparison, uint32_t node)
{
    const pg_graph *graph = comparison->graph[PG_TARGET];

    if (pg_is_communication(pg_graph_string(graph, pg_node_stem(graph, node)->name)))
        pg_text_add(out, pg_links_of(comparison, PG_TARGET, node).count
                             ? "; what its peers sent does not explain that"
                             : "; it may come from ranks that are not in this job");
}

void pg_explain(pg_text *out, const pg_comparison *comparison, uint32_t node)
{
    static const char *const openings[PG_FINDING_COUNT] = {
        [PG_FINDING_INPUT_DIFFERS] = "an input differs from the start: ",
        [PG_FINDING_WEIGHT_DIFFERS] = "a weight differs from the start: ",
        [PG_FINDING_SCALAR_DIFFERS] = "an argument differs: ",
        [PG_FINDING_SHAPE_DIFFERS] = "the inputs' shapes agree, but ",
        [PG_FINDING_DTYPE_DIFFERS] = "the runs use different types, so the narrower sets the noise: ",
        [PG_FINDING_CHOICE_FLIPS] =
            "rounding noise flipped a discrete choice, such as top-k routing or a ReLU gate: ",
        [PG_FINDING_FORMAT_DIFFERS] = "the runs use different formats, so only statistics are compared: ",
        [PG_FINDING_SURPLUS_SLOT] = "only one run has this slot: ",
        [PG_FINDING_CHECKSUM_DIFFERS] = "the bits first differ here: ",
        [PG_FINDING_DRIFT] = "with no single jump, the error has crept up past what rounding explains: ",
        [PG_FINDING_REQUIRES_GRAD] = "a weight is trained in one run only: ",
        [PG_FINDING_SUM_DIFFERS] =
            "the ranks' parts add up to the golden tensor, but this call makes another of them: ",
    };
    struct facts facts = gather_facts(comparison, node);
    pg_finding finding = facts.verdict->finding;

    if (finding == PG_FINDING_WEIGHT_DIFFERS && facts.other) {
        pg_text_add(out, "a weight is as far off as the noise in earlier steps' gradients may leave it: ");
        add_difference(out, &facts);
    } else if (openings[finding]) {
        pg_text_add(out, openings[finding]);
        add_difference(out, &facts);
    } else if (finding == PG_FINDING_TRANSFER) {
        pg_text_printf(out, "what arrives is not what %s sent", facts.other ? facts.other : "its peer");
    } else if (finding == PG_FINDING_REPLICAS_DISAGREE) {
        pg_text_printf(out, "%s differs from its data-parallel replica on %s", pg_text_string(&facts.slot),
                       facts.other ? facts.other : "another rank");
    } else if (finding == PG_FINDING_ERROR_JUMPS) {
        add_jump(out, comparison, node, &facts);
    } else if (finding == PG_FINDING_GAP && facts.read_later) {
        add_inputs_agree(out, facts.verdict);
        pg_text_printf(out, "its result is off where %s reads it: ", facts.other);
        add_difference(out, &facts);
    } else if (finding == PG_FINDING_OVERFLOW) {
        pg_explain_overflow(out, comparison, node);
        pg_text_add(out, facts.field ? "; " : "");
        add_difference(out, &facts);
    } else if (finding == PG_FINDING_GAP && facts.only_on != PG_SIDE_COUNT) {
        pg_text_printf(out, "only the %s run calls %s before this node: ", pg_side_names[facts.only_on],
                       facts.other);
        add_difference(out, &facts);
    } else if (finding == PG_FINDING_GAP) {
        pg_text_printf(out, "the error arose between %s and this node, in work that was not compared: ",
                       facts.other ? facts.other : "the start");
        add_difference(out, &facts);
    } else if (finding == PG_FINDING_NON_FINITE && !facts.field) {
        pg_text_add(out, "a NaN or Inf begins in this call, to which nothing in the golden run corresponds");
    } else if (finding == PG_FINDING_NON_FINITE) {
        pg_text_add(out, facts.pair && !(facts.pair->differences & PG_DIFFERS_IN_FINITENESS)
                             ? "both runs turn NaN here: "
                         : facts.is_result ? "a NaN or Inf begins here: "
                                           : "a NaN or Inf arrives that no recorded node made: ");
        add_difference(out, &facts);
    } else {
        add_calm(out, comparison, node, &facts);
    }
    if (facts.is_result && finding != PG_FINDING_TRANSFER && finding != PG_FINDING_SUM_DIFFERS)
        add_peers(out, comparison, node);
    free_facts(&facts);
}

void pg_explain_facts(pg_text *out, const pg_comparison *comparison, uint32_t node)
{
    struct facts facts = gather_facts(comparison, node);

    pg_json_object(out, "facts");
    if (facts.field) {
        pg_json_view(out, "slot", pg_text_view(&facts.slot));
        pg_json_string(out, "field", facts.field);
    }
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        if (facts.shown[side].size)
            pg_json_view(out, pg_side_names[side], pg_text_view(&facts.shown[side]));
    if (facts.verdict->finding == PG_FINDING_OVERFLOW)
        pg_write_overflow_facts(out, comparison, node);
    if (facts.other)
        pg_json_string(out, "other", facts.other);
    if (comparison->graph[PG_GOLDEN] && comparison->standing[PG_TARGET].at[node].state <= PG_ERROR) {
        pg_json_double(out, "input_error", facts.verdict->input_error);
        pg_json_double(out, "output_error", facts.verdict->output_error);
        pg_json_double(out, "noise", facts.verdict->noise);
    }
    pg_json_end_object(out);
    free_facts(&facts);
}

void pg_trace_back(pg_ids *out, const pg_comparison *comparison, uint32_t node, uint32_t limit)
{
    const pg_verdict *verdicts = comparison->verdicts.at;
    uint32_t cause = verdicts[node].cause;

    for (uint32_t count = 1;
         count < limit && node != cause && node != PG_NONE && verdicts[node].cause == cause; count++) {
        PG_PUSH(*out, node);
        node = cause == PG_NONE ? PG_NONE : verdicts[node].upstream;
    }
    if (cause != PG_NONE && limit)
        PG_PUSH(*out, cause);
}
