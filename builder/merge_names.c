/* Gives each rank's modules the names that they have in the whole model. Stages number their layers from 0,
 * and expert groups their experts; the true numbers follow from stage, chunk and local index, never from
 * values. */
#include "builder/merger.h"

/* The numbers that each position along an axis uses below one container, such as decoder.layers. */
struct numbering {
    pg_map ranges; /* container and position to an index in `lows` and `highs` */
    pg_ids lows, highs;
};

struct renamer {
    pg_merger *merger;
    struct numbering layers, experts;
    pg_map enclosing;   /* hashes of the paths that hold layers */
    pg_map first_stage; /* of any other module, by its stem's hash */
};

static uint64_t hash_of(pg_view text)
{
    return pg_hash(text.at, text.size);
}

static uint32_t number_in(pg_view digits)
{
    return digits.size < 8 ? pg_view_number(digits) : PG_NONE;
}

static void note_number(struct numbering *numbering, uint64_t container, uint32_t position, uint32_t number)
{
    uint32_t range = *pg_map_at(&numbering->ranges, pg_mix(container, position), numbering->lows.count);

    if (range == numbering->lows.count) {
        PG_PUSH(numbering->lows, number);
        PG_PUSH(numbering->highs, number);
    }
    numbering->lows.at[range] = PG_MIN(numbering->lows.at[range], number);
    numbering->highs.at[range] = PG_MAX(numbering->highs.at[range], number);
}

/* Each position continues where those before it ended, unless its numbers are past that already. */
static uint32_t global_number(const struct numbering *numbering, uint64_t container, uint32_t position,
                              uint32_t number)
{
    uint32_t next = 0, shift = 0;

    for (uint32_t earlier = 0; earlier <= position; earlier++) {
        uint32_t range = pg_map_get(&numbering->ranges, pg_mix(container, earlier));

        if (range == PG_NONE)
            continue;
        shift = next > numbering->lows.at[range] ? next - numbering->lows.at[range] : 0;
        next = numbering->highs.at[range] + shift + 1;
    }
    return number + shift;
}

/* A module's path, taken apart. */
struct place {
    uint32_t chunk, stage;
    pg_view path;          /* less the chunk */
    pg_view layer, expert; /* the two numbers within it; empty if it has none */
};

static struct place place_of(const pg_merger *merger, const pg_source *source, const pg_stem *stem)
{
    struct place place = {.path = pg_graph_string(source->graph, stem->path)};
    pg_view rest = place.path, before = {"", 0};

    if (merger->layout->chunks > 1 && number_in(pg_take_first_segment(&rest)) != PG_NONE) {
        place.chunk = PG_MIN((uint32_t)strtoul(place.path.at, NULL, 10), PG_MAX_MERGED_RANKS);
        place.path = rest;
    }
    place.stage = place.chunk * merger->layout->sizes[PG_PP] + source->seat.stage;
    for (rest = place.path; rest.size;) {
        pg_view segment = pg_take_first_segment(&rest);

        if (number_in(segment) != PG_NONE && pg_view_ends(before, "experts") && !place.expert.size)
            place.expert = segment;
        else if (number_in(segment) != PG_NONE && !place.layer.size && !place.expert.size &&
                 (before.size || merger->is_sequential))
            place.layer = segment;
        before = segment;
    }
    return place;
}

static uint64_t container_of(pg_view path, pg_view number)
{
    return pg_hash(path.at, (size_t)(number.at - path.at));
}

/* A list of one model gives every path a leading 0; a Sequential at the top gives them 0, 1, 2. */
static bool numbers_its_layers_first(const pg_merger *merger, const pg_graph *graph)
{
    PG_EACH (stem, graph->stems) {
        pg_view path = pg_graph_string(graph, stem->path);
        uint32_t number = number_in(pg_take_first_segment(&path));

        if (number != PG_NONE && number > 0)
            return merger->layout->chunks == 1;
    }
    return false;
}

static void survey(struct renamer *renamer, const pg_source *source)
{
    PG_EACH (stem, source->graph->stems) {
        struct place place = place_of(renamer->merger, source, stem);

        if (place.expert.size)
            note_number(&renamer->experts, pg_mix(container_of(place.path, place.expert), place.stage),
                        source->seat.expert_group, number_in(place.expert));
        if (!place.layer.size)
            continue;
        note_number(&renamer->layers, container_of(place.path, place.layer), place.stage,
                    number_in(place.layer));
        pg_view outer = {place.path.at, (size_t)(place.layer.at + place.layer.size - place.path.at)};
        do {
            pg_take_last_segment(&outer);
            pg_map_at(&renamer->enclosing, hash_of(outer), 0);
        } while (outer.size);
    }
}

static void add_path(pg_text *out, const struct renamer *renamer, const pg_source *source, struct place place)
{
    const char *at = place.path.at;

    if (place.layer.size) {
        pg_text_printf(out, "%.*s%u", (int)(place.layer.at - at), at,
                       global_number(&renamer->layers, container_of(place.path, place.layer), place.stage,
                                     number_in(place.layer)));
        at = place.layer.at + place.layer.size;
    }
    if (place.expert.size) {
        pg_text_printf(out, "%.*s%u", (int)(place.expert.at - at), at,
                       global_number(&renamer->experts,
                                     pg_mix(container_of(place.path, place.expert), place.stage),
                                     source->seat.expert_group, number_in(place.expert)));
        at = place.expert.at + place.expert.size;
    }
    pg_text_add_view(out, (pg_view){at, place.path.size - (size_t)(at - place.path.at)});
}

static pg_renamed_stem rename_stem(struct renamer *renamer, const pg_source *source, const pg_stem *stem,
                                   pg_text *name)
{
    pg_view whole = pg_graph_string(source->graph, stem->name), rest = whole;
    struct place place = place_of(renamer->merger, source, stem);

    name->size = 0;
    if (!stem->path) {
        pg_text_add_view(name, whole);
        return (pg_renamed_stem){pg_pool_intern(&renamer->merger->stem_names, pg_text_view(name)), PG_NONE};
    }
    pg_text_add_view(name, pg_take_first_segment(&rest));
    pg_text_add(name, place.path.size < pg_graph_string(source->graph, stem->path).size ? ".0" : "");
    pg_text_add(name, place.path.size ? "." : "");
    add_path(name, renamer, source, place);
    /* A module around the layers is one module on all stages. Any other that recurs is a copy of its own. */
    if (!place.layer.size && pg_map_get(&renamer->enclosing, hash_of(place.path)) == PG_NONE &&
        *pg_map_at(&renamer->first_stage, hash_of(pg_text_view(name)), place.stage) != place.stage)
        pg_text_printf(name, "_stage%u", place.stage);
    pg_text_printf(name, ".%s", pg_graph_string(source->graph, stem->op).at);
    return (pg_renamed_stem){pg_pool_intern(&renamer->merger->stem_names, pg_text_view(name)), place.chunk};
}

static void free_numbering(struct numbering *numbering)
{
    pg_map_free(&numbering->ranges);
    free(numbering->lows.at);
    free(numbering->highs.at);
}

void pg_rename_stems(pg_merger *merger)
{
    struct renamer renamer = {merger};
    pg_source *end = merger->sources + merger->source_count;
    pg_text name = {0};

    for (pg_source *source = merger->sources; source < end; source++)
        merger->is_sequential |= numbers_its_layers_first(merger, source->graph);
    for (pg_source *source = merger->sources; source < end; source++)
        survey(&renamer, source);
    for (pg_source *source = merger->sources; source < end; source++) {
        source->stems = pg_alloc(source->graph->stems.count, sizeof *source->stems);
        for (uint32_t i = 0; i < source->graph->stems.count; i++)
            source->stems[i] = rename_stem(&renamer, source, &source->graph->stems.at[i], &name);
    }
    free_numbering(&renamer.layers);
    free_numbering(&renamer.experts);
    pg_map_free(&renamer.enclosing);
    pg_map_free(&renamer.first_stage);
    free(name.at);
}
