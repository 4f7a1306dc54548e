#include "report/slot_fields.h"

#include <math.h>

#include "base/json_write.h"
#include "compare/metrics.h"
#include "compare/tensor_words.h"

/* Opens a member whose string value the caller appends and closes. */
static inline void open_field(pg_text *out, const char *key)
{
    pg_json_raw(out, key, "\"");
}

void pg_write_value_fields(pg_text *out, const pg_graph *graph, uint32_t id)
{
    const pg_value *value = &graph->values.at[id];
    const pg_form *form = &graph->forms.at[value->form];

    if (form->kind == PG_NULL) {
        pg_json_string(out, "value", "null");
        return;
    }
    if (form->type)
        pg_json_view(out, "type", pg_graph_string(graph, form->type));
    pg_json_view(out, "dtype", pg_graph_string(graph, form->dtype_name));
    pg_json_view(out, "shape", pg_graph_string(graph, form->shape));
    if (form->format)
        pg_json_view(out, "format", pg_graph_string(graph, form->format));
    for (pg_stat stat = 0; stat < PG_STAT_COUNT; stat++) {
        open_field(out, pg_stat_names[stat]);
        pg_stat_print(out, value, stat);
        pg_text_add_char(out, '"');
    }
    if (value->text || form->kind == PG_SCALAR)
        pg_json_view(out, form->kind == PG_SCALAR ? "value" : "md5", pg_graph_string(graph, value->text));
    if (value->extra)
        pg_json_raw(out, NULL, pg_graph_string(graph, value->extra).at);
}

static bool are_numbers(const pg_value *a, const pg_value *b, pg_stat stat)
{
    return (a->stat_types[stat] == PG_STAT_FLOAT || a->stat_types[stat] == PG_STAT_INTEGER) &&
           (b->stat_types[stat] == PG_STAT_FLOAT || b->stat_types[stat] == PG_STAT_INTEGER);
}

static void write_statistics_metrics(pg_text *out, const pg_value *a, const pg_value *b)
{
    static const char *const differences[] = {",\"Max diff\":\"", "\",\"Min diff\":\"", "\",\"Mean diff\":\"",
                                              "\",\"L2norm diff\":\""};
    static const char *const errors[] = {"\",\"MaxRelativeErr\":\"", "\",\"MinRelativeErr\":\"",
                                         "\",\"MeanRelativeErr\":\"", "\",\"NormRelativeErr\":\""};

    pg_json_begin(out, NULL);
    for (pg_stat stat = 0; stat < PG_STAT_COUNT; stat++) {
        double difference = a->stats[stat] - b->stats[stat];

        pg_text_add(out, differences[stat] + (stat == 0));
        if (!are_numbers(a, b, stat) || isnan(difference))
            pg_text_add(out, are_numbers(a, b, stat) ? "Nan" : "N/A");
        else if (a->stat_types[stat] == PG_STAT_INTEGER && b->stat_types[stat] == PG_STAT_INTEGER &&
                 fabs(difference) < 0x1p63)
            pg_text_add_integer(out, (int64_t)difference);
        else
            pg_text_add_double(out, difference);
    }
    for (pg_stat stat = 0; stat < PG_STAT_COUNT; stat++) {
        double difference = a->stats[stat] - b->stats[stat];

        pg_text_add(out, errors[stat]);
        if (!are_numbers(a, b, stat) || isnan(difference) || b->stats[stat] == 0) {
            pg_text_add(out, are_numbers(a, b, stat) && isnan(difference) ? "Nan" : "N/A");
        } else {
            pg_text_add_double(out, fabs(difference / b->stats[stat] * 100));
            pg_text_add_char(out, '%');
        }
    }
    pg_text_add_char(out, '"');
}

static const char *const tensor_metrics[] = {"Cosine",
                                             "EucDist",
                                             "MaxAbsErr",
                                             "MaxRelativeErr",
                                             "One Thousandth Err Ratio",
                                             "Five Thousandths Err Ratio"};

static void write_number(pg_text *out, const char *key, double number)
{
    open_field(out, key);
    if (isnan(number))
        pg_text_add(out, "Nan");
    else
        pg_text_add_double(out, number);
    pg_text_add_char(out, '"');
}

static void write_no_metrics(pg_text *out, const char *word)
{
    for (size_t i = 0; i < PG_COUNT(tensor_metrics); i++)
        pg_json_string(out, tensor_metrics[i], word);
}

static void write_tensor_metrics(pg_text *out, const pg_comparison *comparison, const pg_tensor_pair *pair)
{
    const double metrics[] = {pair->cosine,           pair->distance,          pair->largest_error,
                              pair->largest_relative, pair->within_thousandth, pair->within_five_thousandths};

    for (size_t i = 0; i < PG_COUNT(metrics) && pair->is_imported; i++)
        if (!isnan(metrics[i]))
            write_number(out, tensor_metrics[i], metrics[i]);
    if (pair->is_imported)
        return;
    if (pair->non_finite_mismatches) {
        write_no_metrics(out, "N/A");
    } else {
        for (size_t i = 0; i < PG_COUNT(metrics); i++)
            write_number(out, tensor_metrics[i], metrics[i]);
        write_number(out, "RelativeL2Err", pg_measure_elements(comparison, pair, PG_AS_WRITTEN).spread);
    }
    open_field(out, "NonFiniteMismatches");
    pg_text_add_integer(out, (int64_t)pair->non_finite_mismatches);
    pg_text_add_char(out, '"');
    if (pair->worst[PG_TARGET] == pair->worst[PG_GOLDEN])
        return;
    open_field(out, "WorstIndex");
    pg_add_worst_index(out, comparison, pair);
    pg_text_add_char(out, '"');
    write_number(out, "WorstTarget", pair->worst[PG_TARGET]);
    write_number(out, "WorstGolden", pair->worst[PG_GOLDEN]);
}

static void write_why_not_compared(pg_text *out, const pg_comparison *comparison, const pg_tensor_pair *pair)
{
    pg_text why = {0};

    write_no_metrics(out, pair->outcome == PG_TENSORS_OTHER_SHAPE ? "shape unmatched" : "unsupported");
    pg_add_why_not_compared(&why, comparison, pair);
    pg_json_view(out, "NotCompared", pg_text_view(&why));
    free(why.at);
}

static bool differs_in_bits(const pg_slot_pair *pair)
{
    return pair->differences & (PG_DIFFERS_IN_CHECKSUM | PG_DIFFERS_IN_VALUE | PG_DIFFERS_IN_SHAPE);
}

void pg_write_pair_metrics(pg_text *out, const pg_comparison *comparison, const pg_slot_pair *pair)
{
    pg_basis basis = comparison->graph[PG_TARGET]->header.basis;
    const pg_tensor_pair *tensors = pair->tensors ? pg_find_tensor_pair(comparison, pair->slot) : NULL;

    if (basis == PG_BY_CHECKSUM)
        pg_json_string(out, "Result", differs_in_bits(pair) ? "Different" : "pass");
    else if (tensors && tensors->outcome == PG_TENSORS_COMPARED)
        write_tensor_metrics(out, comparison, tensors);
    else if (tensors)
        write_why_not_compared(out, comparison, tensors);
    else if (basis == PG_BY_TENSOR)
        write_no_metrics(out, "unsupported");
    else
        write_statistics_metrics(out, pg_slot_value(comparison->graph[PG_TARGET], pair->slot[PG_TARGET]),
                                 pg_slot_value(comparison->graph[PG_GOLDEN], pair->slot[PG_GOLDEN]));
}

/* The least one-thousandth ratio among the inputs, less the least among the results. As in msprobe, a lone
 * number does not count; unlike there, a new NaN or Inf does. */
static double fall_in_ratio(const pg_comparison *comparison, const pg_match *match)
{
    const pg_graph *graph = comparison->graph[PG_TARGET];
    double least[] = {NAN, NAN}; /* fmin skips NaN */

    for (uint32_t i = 0; i < match->pairs.count; i++) {
        const pg_tensor_pair *pair =
            pg_compared_tensors(comparison, &comparison->pairs.at[match->pairs.first + i]);

        if (!pair || (pair->numbers == 1 && !pair->non_finite_mismatches))
            continue;
        bool is_result = pg_slot_is_result(graph, pair->slot[PG_TARGET]);
        least[is_result] = fmin(least[is_result], pair->non_finite_mismatches ? 0 : pair->within_thousandth);
    }
    return fmax(least[0] - least[1], 0);
}

static double largest_relative_error(const pg_comparison *comparison, const pg_slot_pair *pair)
{
    const pg_value *a = pg_slot_value(comparison->graph[PG_TARGET], pair->slot[PG_TARGET]);
    const pg_value *b = pg_slot_value(comparison->graph[PG_GOLDEN], pair->slot[PG_GOLDEN]);
    double largest = pair->differences & PG_DIFFERS_IN_FINITENESS ? 1 : 0;

    for (pg_stat stat = 0; stat < PG_STAT_COUNT; stat++)
        if (are_numbers(a, b, stat) && b->stats[stat] != 0)
            largest =
                fmax(largest, fabs((a->stats[stat] - b->stats[stat]) / b->stats[stat])); /* fmax skips NaN */
    return fmin(largest, 1);
}

double pg_precision_index(const pg_comparison *comparison, uint32_t node)
{
    const pg_graph *graph = comparison->graph[PG_TARGET];
    const pg_match *match = pg_match_of(comparison, PG_TARGET, node);
    bool by_checksum = graph->header.basis == PG_BY_CHECKSUM; /* then 1 is equal, and 0 different */
    double index = by_checksum;

    if (!comparison->graph[PG_GOLDEN] || graph->header.basis == PG_BY_STRUCTURE)
        return NAN;
    if (graph->nodes.at[node].kind == PG_COLLECTION) {
        PG_EACH_CHILD (member, graph, node)
            index = (by_checksum ? fmin : fmax)(index, pg_precision_index(comparison, *member));
        return index;
    }
    if (!match || !graph->nodes.at[node].slots.count)
        return NAN;
    if (graph->header.basis == PG_BY_TENSOR)
        return fall_in_ratio(comparison, match);
    for (uint32_t i = 0; i < match->pairs.count; i++) {
        const pg_slot_pair *pair = &comparison->pairs.at[match->pairs.first + i];

        if (pair->slot[PG_TARGET] == PG_NONE || pair->slot[PG_GOLDEN] == PG_NONE)
            continue;
        if (by_checksum)
            index = differs_in_bits(pair) ? 0 : index;
        else if (pg_slot_is_result(graph, pair->slot[PG_TARGET]))
            index = fmax(index, largest_relative_error(comparison, pair));
    }
    return index;
}
