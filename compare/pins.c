/* Explicit pairs, from a .vis.config. */
#include "builder/reader.h"
#include "compare/overrides.h"

enum { ENTRIES_NAMED = 10, MAX_NAMES = 1 << 30 };

void pg_unused_add(pg_unused *unused, char *entry)
{
    if (unused->count++ < ENTRIES_NAMED)
        pg_text_printf(&unused->list, "%s%s", unused->list.size ? "; " : "", entry);
    free(entry);
}

char *pg_unused_notice(pg_unused *unused, const char *path, const char *what)
{
    char *notice =
        unused->count ? pg_format("%s: %s (%u): %s%s", path, what, unused->count,
                                  pg_text_string(&unused->list), unused->count > ENTRIES_NAMED ? "; ..." : "")
                      : NULL;

    free(unused->list.at);
    return notice;
}

static void read_pins(pg_pins *pins, pg_reader *reader)
{
    pg_view key;

    pg_reader_enter(reader);
    while (pg_reader_next_key(reader, &key)) {
        struct pg_pin pin = {{pg_pool_intern(&pins->names, key), PG_NONE}};
        pg_json_type type = pg_reader_peek(reader);

        if (type == PG_JSON_NULL)
            pg_reader_literal(reader);
        else if (type == PG_JSON_STRING)
            pin.name[PG_GOLDEN] = pg_pool_intern(&pins->names, pg_reader_string(reader));
        else
            pg_reader_fail(reader, PG_BAD_INPUT, "each target name needs a golden name in quotes, or null");
        if (pins->names.bytes.count > MAX_NAMES)
            pg_reader_fail(reader, PG_TOO_LARGE, "over the limit of 1 GiB of names; list fewer pairs");
        PG_PUSH(pins->pins, pin);
    }
}

pg_status pg_pins_read(pg_pins **out, const char *path, pg_error *err)
{
    pg_pins *pins = pg_alloc(1, sizeof *pins);
    pg_reader reader;

    pins->path = pg_copy_string(path);
    bool is_open = pg_reader_open(&reader, path, err) == PG_OK;
    reader.remedy =
        "write it as {\"target name\": \"golden name\"}, with no comments and no comma after the last";
    if (is_open && pg_reader_expect(&reader, PG_JSON_OBJECT, "a file of pairs"))
        read_pins(pins, &reader);
    pg_status status = pg_reader_close(&reader);
    *out = status == PG_OK ? pins : NULL;
    if (status != PG_OK)
        pg_pins_free(pins);
    return status;
}

void pg_pins_apply(const pg_pins *pins, pg_matcher *matcher)
{
    for (uint32_t i = 0; i < pins->pins.count; i++) {
        const uint32_t *names = pins->pins.at[i].name;
        uint32_t target =
            pg_find_node(matcher->side[PG_TARGET].graph, pg_pool_get(&pins->names, names[PG_TARGET]));
        uint32_t golden =
            names[PG_GOLDEN] == PG_NONE
                ? PG_NONE
                : pg_find_node(matcher->side[PG_GOLDEN].graph, pg_pool_get(&pins->names, names[PG_GOLDEN]));

        if (target != PG_NONE && golden != PG_NONE)
            pg_link(matcher, target, golden, PG_RULE_MANUAL);
        else if (target != PG_NONE && names[PG_GOLDEN] == PG_NONE)
            matcher->barred[PG_TARGET][target] = true;
        if (target != PG_NONE && (golden == PG_NONE) == (names[PG_GOLDEN] == PG_NONE) &&
            pg_partner(matcher->comparison, PG_TARGET, target) == golden)
            PG_PUSH(matcher->comparison->used_overrides, pg_override_id(PG_EXPLICIT_PAIR, i));
    }
}

char *pg_pins_unused(const pg_pins *pins, const pg_map *used)
{
    pg_unused unused = {0};
    pg_map reversed = {0}; /* msprobe writes each pair both ways round */

    for (uint32_t i = 0; i < pins->pins.count; i++)
        if (pg_was_used(used, PG_EXPLICIT_PAIR, i))
            pg_map_at(&reversed, pg_pack(pins->pins.at[i].name[PG_GOLDEN], pins->pins.at[i].name[PG_TARGET]),
                      0);
    for (uint32_t i = 0; i < pins->pins.count; i++) {
        const uint32_t *names = pins->pins.at[i].name;

        if (!pg_was_used(used, PG_EXPLICIT_PAIR, i) &&
            pg_map_get(&reversed, pg_pack(names[PG_TARGET], names[PG_GOLDEN])) == PG_NONE)
            pg_unused_add(&unused, pg_copy_string(pg_pool_get(&pins->names, names[PG_TARGET]).at));
    }
    pg_map_free(&reversed);
    return pg_unused_notice(&unused, pins->path, "pairs that name a missing node, or one paired earlier");
}

void pg_pins_free(pg_pins *pins)
{
    if (!pins)
        return;
    pg_pool_free(&pins->names);
    free(pins->pins.at);
    free(pins->path);
    free(pins);
}
