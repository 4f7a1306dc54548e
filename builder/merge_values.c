/* The statistics of a whole tensor, from those of its shards. */
#include <math.h>

#include "builder/merge.h"

uint32_t pg_make_value(pg_value_maker *maker, pg_value value, pg_form form)
{
    pg_graph *graph = maker->graph;

    if (form.kind == PG_NULL)
        return 0;
    value.form = *pg_map_at(&maker->forms, pg_hash(&form, sizeof form), graph->forms.count);
    if (value.form == graph->forms.count)
        PG_PUSH(graph->forms, form);
    uint32_t id = *pg_map_at(&maker->values, pg_hash(&value, sizeof value), graph->values.count);
    if (id == graph->values.count)
        PG_PUSH(graph->values, value);
    return id;
}

uint32_t pg_value_without_numbers(pg_value_maker *maker, uint32_t id)
{
    pg_value value = maker->graph->values.at[id];

    return pg_make_value(maker, (pg_value){.extra = value.extra}, maker->graph->forms.at[value.form]);
}

/* Replicas may sum their Mean and Norm in another order. */
static bool look_alike(const pg_graph *graph, uint32_t first, uint32_t second)
{
    const pg_value *a = &graph->values.at[first], *b = &graph->values.at[second];
    double scale = PG_MAX(fabs(a->stats[PG_MAXIMUM]), fabs(a->stats[PG_MINIMUM]));

    return first == second ||
           (a->form == b->form && a->text == b->text && a->stats[PG_MAXIMUM] == b->stats[PG_MAXIMUM] &&
            a->stats[PG_MINIMUM] == b->stats[PG_MINIMUM] &&
            !(fabs(a->stats[PG_MEAN] - b->stats[PG_MEAN]) > 1e-6 * scale) &&
            !(fabs(a->stats[PG_NORM] - b->stats[PG_NORM]) > 1e-6 * a->stats[PG_NORM]));
}

struct whole {
    pg_value value;
    pg_form form;
    double sum, squares;
    uint32_t shards;
};

static void add_shard(struct whole *whole, const pg_graph *graph, uint32_t id)
{
    const pg_value *shard = &graph->values.at[id];
    const pg_form *form = &graph->forms.at[shard->form];
    double *stats = whole->value.stats;

    if (!whole->form.elements) { /* an expert that got no tokens has no statistics */
        whole->value = *shard;
        whole->form = *form;
        whole->form.elements = 0;
    }
    whole->shards++;
    if (!form->elements)
        return;
    whole->form.elements += form->elements;
    whole->sum += shard->stats[PG_MEAN] * (double)form->elements;
    whole->squares += shard->stats[PG_NORM] * shard->stats[PG_NORM];
    if (isnan(shard->stats[PG_MAXIMUM]) || shard->stats[PG_MAXIMUM] > stats[PG_MAXIMUM])
        stats[PG_MAXIMUM] = shard->stats[PG_MAXIMUM];
    if (isnan(shard->stats[PG_MINIMUM]) || shard->stats[PG_MINIMUM] < stats[PG_MINIMUM])
        stats[PG_MINIMUM] = shard->stats[PG_MINIMUM];
    for (pg_stat stat = 0; stat < PG_STAT_COUNT; stat++)
        whole->value.stat_types[stat] =
            shard->stat_types[stat] ? whole->value.stat_types[stat] : PG_STAT_NULL;
}

static uint32_t finish_whole(pg_value_maker *maker, struct whole *whole)
{
    /* The axis of the split is not recorded, so the shape stays a shard's until the other run shows the
     * whole. */
    char *shape = pg_format("%s x%u", pg_graph_string(maker->graph, whole->form.shape).at, whole->shards);

    whole->value.stats[PG_MEAN] = whole->sum / (double)PG_MAX(whole->form.elements, 1);
    whole->value.stats[PG_NORM] = sqrt(whole->squares);
    for (pg_stat stat = 0; stat < PG_STAT_COUNT; stat++) {
        if (stat >= PG_MEAN && whole->value.stat_types[stat])
            whole->value.stat_types[stat] = PG_STAT_FLOAT;
        whole->value.stats[stat] = whole->value.stat_types[stat] ? whole->value.stats[stat] : 0;
    }
    whole->form.shape = pg_pool_intern(&maker->graph->strings, pg_view_of(shape));
    free(shape);
    return pg_make_value(maker, whole->value, whole->form);
}

uint32_t pg_join_pieces(pg_value_maker *maker, pg_span span, bool distinct)
{
    const pg_piece *pieces = maker->graph->merging.pieces.at + span.first;
    struct whole whole = {0};

    for (uint32_t i = 0; i < span.count; i++) {
        uint32_t earlier = 0;

        while (distinct && earlier < i && !look_alike(maker->graph, pieces[earlier].value, pieces[i].value))
            earlier++;
        if (!distinct || earlier == i)
            add_shard(&whole, maker->graph, pieces[i].value);
    }
    return whole.shards == 1 ? pieces[0].value : finish_whole(maker, &whole);
}

uint32_t pg_repeat_value(pg_value_maker *maker, uint32_t value, uint32_t times)
{
    struct whole whole = {0};

    for (uint32_t i = 0; i < times; i++)
        add_shard(&whole, maker->graph, value);
    return times == 1 ? value : finish_whole(maker, &whole);
}

void pg_value_maker_free(pg_value_maker *maker)
{
    pg_map_free(&maker->values);
    pg_map_free(&maker->forms);
}
