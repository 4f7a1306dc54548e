/* Manual matches: a stored comparison's matches are copied, edited, and judged again. */
#include "compare/compare.h"
#include "compare/elementwise.h"
#include "compare/judge.h"
#include "compare/kernel_rules.h"
#include "compare/links.h"

static void members_of(pg_ids members[2], const pg_comparison *comparison, const pg_match *match)
{
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        members[side] =
            (pg_ids){comparison->members.at + match->members[side].first, match->members[side].count};
}

/* A match is live while some member counts it as its own. */
static void copy_live_matches(pg_matcher *matcher, const pg_comparison *from)
{
    pg_ids members[2];

    for (uint32_t i = 1; i < from->matches.count; i++) { /* the roots are matched already */
        const pg_match *match = &from->matches.at[i];

        members_of(members, from, match);
        if (from->standing[PG_TARGET].at[match->boundary[PG_TARGET]].match == i ||
            from->standing[PG_GOLDEN].at[match->boundary[PG_GOLDEN]].match == i)
            pg_link_group(matcher, members, match->boundary, match->rule);
    }
}

static void unmatch(pg_comparison *comparison, pg_side side, uint32_t node, bool descendants)
{
    uint32_t match = comparison->standing[side].at[node].match;
    pg_ids members[2];

    if (match != PG_NONE && node != PG_ROOT) {
        members_of(members, comparison, &comparison->matches.at[match]);
        for (pg_side each = 0; each < PG_SIDE_COUNT; each++)
            PG_EACH (member, members[each])
                if (comparison->standing[each].at[*member].match == match)
                    comparison->standing[each].at[*member].match = PG_NONE;
    }
    if (descendants)
        PG_EACH_CHILD (child, comparison->graph[side], node)
            unmatch(comparison, side, *child, true);
}

static void apply(pg_matcher *matcher, const pg_edit *edit)
{
    pg_comparison *comparison = matcher->comparison;

    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        if (edit->node[side] != PG_NONE)
            unmatch(comparison, side, edit->node[side], edit->descendants);
    if (edit->node[PG_TARGET] == PG_NONE || edit->node[PG_GOLDEN] == PG_NONE)
        return;
    uint32_t match = comparison->matches.count;
    pg_link(matcher, edit->node[PG_TARGET], edit->node[PG_GOLDEN], PG_RULE_MANUAL);
    if (!edit->descendants)
        return;
    pg_match_below(matcher, match);
    for (; match < comparison->matches.count; match++) /* so that they are exported with the manual pairs */
        if (!pg_match_is_group(&comparison->matches.at[match]))
            comparison->matches.at[match].rule = PG_RULE_MANUAL;
}

static pg_comparison *blank_copy(const pg_comparison *base)
{
    pg_comparison *copy = pg_comparison_new(base->graph[PG_TARGET], base->graph[PG_GOLDEN]);

    copy->borrows_graphs = true;
    copy->links = base->links;
    return copy;
}

static void conclude(pg_comparison *edited, const pg_comparison *base)
{
    pg_judge_kernels(edited);
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        for (uint32_t node = 0; node < base->standing[side].count; node++)
            edited->standing[side].at[node].showing = base->standing[side].at[node].showing;
    pg_rank(edited);
}

pg_comparison *pg_comparison_edited(const pg_comparison *base, const pg_edit *edits, size_t count)
{
    pg_comparison *edited = blank_copy(base);

    if (!base->graph[PG_GOLDEN]) {
        pg_judge_alone(edited);
        pg_apply_rulings(edited);
        conclude(edited, base);
        return edited;
    }
    pg_comparison *draft = blank_copy(base);
    pg_matcher matcher = pg_matcher_open(draft);
    copy_live_matches(&matcher, base);
    for (size_t i = 0; i < count; i++)
        apply(&matcher, &edits[i]);

    matcher.comparison = edited;
    pg_link(&matcher, PG_ROOT, PG_ROOT, PG_RULE_SAME_NAME);
    copy_live_matches(&matcher, draft);
    pg_comparison_free(draft);
    pg_pair_slots(&matcher);
    pg_matcher_close(&matcher);
    pg_recompare_tensors(edited, base);
    PG_EACH (allowance, base->allowances)
        PG_PUSH(edited->allowances, *allowance);
    pg_judge(edited);
    pg_apply_rulings(edited);
    conclude(edited, base);
    return edited;
}
