#include "report/pairs.h"

#include "base/files.h"
#include "base/json_write.h"

void pg_pairs_render(pg_text *out, const pg_comparison *comparison, bool only_manual)
{
    pg_ids nodes = {0};
    const char *separator = "\n    \"";

    pg_node_subtree(&nodes, comparison->graph[PG_TARGET], PG_ROOT);
    pg_text_add_char(out, '{');
    PG_EACH (node, nodes) {
        const pg_match *match = pg_match_of(comparison, PG_TARGET, *node);

        if (!match || *node == PG_ROOT || pg_match_is_group(match) || match->rule == PG_RULE_RECOMPUTED ||
            match->rule == PG_RULE_SAME_MEMBERS || (only_manual && match->rule != PG_RULE_MANUAL))
            continue;
        pg_text_add(out, separator);
        pg_json_escape(out, pg_node_name(comparison->graph[PG_TARGET], *node));
        pg_text_add(out, "\": \"");
        pg_json_escape(out, pg_node_name(comparison->graph[PG_GOLDEN], match->boundary[PG_GOLDEN]));
        pg_text_add_char(out, '"');
        separator = ",\n    \"";
    }
    pg_text_add(out, "\n}\n");
    free(nodes.at);
}

pg_status pg_pairs_write(const pg_comparison *comparison, pg_place place, const pg_options *options,
                         const char *folder, pg_error *err)
{
    char *path = pg_format("%s/pairs_step%u_rank%u.vis.config", folder, place.step, place.rank);
    pg_text text = {0};

    (void)options;
    pg_pairs_render(&text, comparison, false);
    pg_status status = pg_write_file(path, pg_text_view(&text), err);
    free(text.at);
    free(path);
    return status;
}
