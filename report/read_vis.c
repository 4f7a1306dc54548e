/* A .vis: one graph at the top level, or two under "NPU" and "Bench". Keys may come in any order. */
#include "report/shown.h"

static uint32_t read_count(pg_reader *reader, uint32_t limit)
{
    if (pg_reader_peek(reader) != PG_JSON_NUMBER) {
        pg_reader_skip(reader);
        return PG_NONE;
    }
    double number = pg_reader_number(reader).value;
    return number >= 0 && number < limit ? (uint32_t)number : PG_NONE;
}

/* Our own files say why each pair was made. */
static void read_data(pg_reader *reader, pg_entry *entry)
{
    pg_view key;

    pg_reader_enter(reader);
    while (pg_reader_next_key(reader, &key)) {
        if (!pg_view_is(key, "match_rule") || pg_reader_peek(reader) != PG_JSON_STRING) {
            pg_reader_skip(reader);
            continue;
        }
        pg_view name = pg_reader_string(reader);
        for (pg_rule rule = 0; rule < PG_RULE_COUNT; rule++)
            entry->rule = pg_view_is(name, pg_rule_names[rule]) ? (uint8_t)rule : entry->rule;
    }
}

static void read_node(pg_shown *shown, pg_reader *reader, uint32_t id)
{
    enum { COLLECTION_TYPE = 9 };
    pg_view key;

    if (pg_reader_expect(reader, PG_JSON_OBJECT, "a node"))
        pg_reader_enter(reader);
    while (pg_reader_next_key(reader, &key)) {
        pg_entry *entry = &shown->entries.at[id];

        if (pg_view_is(key, "input_data") || pg_view_is(key, "output_data"))
            pg_shown_read_slots(shown, reader, id, *key.at == 'o');
        else if (pg_view_is(key, "subnodes"))
            pg_shown_read_children(shown, reader, id);
        else if (pg_view_is(key, "matched_node_link"))
            pg_shown_read_link(shown, reader, id);
        else if (pg_view_is(key, "stack_info"))
            entry->stack = pg_read_stack(&shown->builder, reader, &shown->stacks);
        else if (pg_view_is(key, "node_type"))
            entry->is_collection = read_count(reader, COLLECTION_TYPE + 1) == COLLECTION_TYPE;
        else if (pg_view_is(key, "micro_step_id"))
            entry->micro_step = read_count(reader, PG_MAX_MICRO_STEPS);
        else if (pg_view_is(key, "data") && pg_reader_peek(reader) == PG_JSON_OBJECT)
            read_data(reader, entry);
        else
            pg_reader_skip(reader);
    }
}

static void read_graph_member(pg_shown **side, pg_reader *reader, pg_view key)
{
    bool is_root = pg_view_is(key, "root");

    if (!is_root && !pg_view_is(key, "node")) {
        pg_reader_skip(reader);
        return;
    }
    pg_shown *shown = *side = *side ? *side : pg_shown_new(reader->path);
    if (is_root && pg_reader_expect(reader, PG_JSON_STRING, "\"root\"")) {
        shown->root = pg_shown_entry(shown, reader, pg_reader_string(reader));
    } else if (pg_reader_expect(reader, PG_JSON_OBJECT, "\"node\"")) {
        pg_reader_enter(reader);
        while (pg_reader_next_key(reader, &key))
            read_node(shown, reader, pg_shown_describe(shown, reader, key));
    }
}

static bool is_whole(const pg_shown *shown)
{
    return shown && shown->root != PG_NONE && shown->entries.at[shown->root].is_described;
}

pg_status pg_read_vis(pg_shown_pair *out, const char *path, pg_error *err)
{
    bool is_comparison = false;
    pg_reader reader;
    pg_view key;

    *out = (pg_shown_pair){.basis = PG_BY_NOTHING};
    pg_reader_open(&reader, path, err);
    reader.remedy = "the file is damaged, or is not a .vis: copy it again";
    if (pg_reader_expect(&reader, PG_JSON_OBJECT, "the document"))
        pg_reader_enter(&reader);
    while (pg_reader_next_key(&reader, &key)) {
        pg_side side = pg_view_is(key, "Bench") ? PG_GOLDEN : PG_TARGET;

        if (side == PG_GOLDEN || pg_view_is(key, "NPU")) {
            is_comparison = true;
            if (pg_reader_expect(&reader, PG_JSON_OBJECT, "a graph"))
                pg_reader_enter(&reader);
            while (pg_reader_next_key(&reader, &key))
                read_graph_member(&out->side[side], &reader, key);
        } else if (pg_view_is(key, "task") && pg_reader_expect(&reader, PG_JSON_STRING, "\"task\"")) {
            out->basis = pg_basis_of_task(pg_reader_string(&reader));
        } else if (reader.status == PG_OK) {
            read_graph_member(&out->side[PG_TARGET], &reader, key);
        }
    }
    pg_status status = pg_reader_close(&reader);
    if (status == PG_OK &&
        (!is_whole(out->side[PG_TARGET]) || (is_comparison && !is_whole(out->side[PG_GOLDEN]))))
        return pg_fail(err, PG_BAD_INPUT,
                       "%s has no %sgraph with a \"root\" among its nodes; name a .vis "
                       "that msprobe or precigraph wrote",
                       path,
                       !is_comparison                   ? ""
                       : is_whole(out->side[PG_TARGET]) ? "\"Bench\" "
                                                        : "\"NPU\" ");
    return status;
}
