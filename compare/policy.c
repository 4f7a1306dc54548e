/* The policy file: a default `tolerance`, and `rules`, each with `match` and either `tolerance` or `ignore`.
 * The first rule that matches a node's name, or else that of a module around it, applies. */
#include <math.h>
#include <strings.h>

#include "base/pattern.h"
#include "compare/overrides.h"
#include "compare/yaml.h"

enum { MAX_RULES = 1000 };

struct rule {
    const char *pattern; /* in the document */
    pg_allowance allowance;
};

struct pg_policy {
    char *path;
    json_t *document;
    float tolerance;
    PG_VEC(struct rule) rules;
};

static pg_status read_tolerance(float *out, const pg_policy *policy, const json_t *value, pg_error *err)
{
    const char *text = json_is_string(value) ? json_string_value(value) : "";
    char *end;
    double number = strtod(text, &end);
    const char *unit = end + strspn(end, " ");

    if (end == text || !(number >= 0 && isfinite(number)) || (*unit && strcmp(unit, "%") != 0))
        return pg_fail(err, PG_BAD_INPUT,
                       "%s: the tolerance '%s' is not a relative error; write 0.01, 1e-2 or 1%%",
                       policy->path, text);
    *out = (float)(*unit ? number / 100 : number);
    return PG_OK;
}

static pg_status read_switch(uint32_t *out, const pg_policy *policy, const json_t *value, pg_error *err)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    const char *text = json_is_string(value) ? json_string_value(value) : "";

    for (uint32_t i = 0; i < PG_COUNT(words); i++) {
        *out = i % 2;
        if (strcasecmp(text, words[i]) == 0)
            return PG_OK;
    }
    return pg_fail(err, PG_BAD_INPUT, "%s: 'ignore: %s' should be true or false", policy->path, text);
}

static pg_status read_rule(pg_policy *policy, json_t *entry, pg_error *err)
{
    struct rule rule = {json_string_value(json_object_get(entry, "match")), {policy->tolerance}};
    pg_status status = PG_OK;
    pg_pattern *pattern;
    pg_error problem;
    const char *key;
    json_t *value;

    if (!rule.pattern || !*rule.pattern || json_object_size(entry) < 2)
        return pg_fail(err, PG_BAD_INPUT, "%s: rule %u needs 'match: PATTERN', and 'tolerance' or 'ignore'",
                       policy->path, policy->rules.count + 1);
    if (pg_pattern_compile(&pattern, rule.pattern, 0, &problem) != PG_OK)
        return pg_fail(err, PG_BAD_INPUT, "%s: %s; write .* for any text", policy->path, problem.message);
    pg_pattern_free(pattern);
    json_object_foreach (entry, key, value) {
        if (status == PG_OK && strcmp(key, "match") != 0)
            status =
                strcmp(key, "tolerance") == 0 ? read_tolerance(&rule.allowance.tolerance, policy, value, err)
                : strcmp(key, "ignore") == 0
                    ? read_switch(&rule.allowance.ignored, policy, value, err)
                    : pg_fail(err, PG_BAD_INPUT, "%s: a rule has 'match', 'tolerance' and 'ignore', not '%s'",
                              policy->path, key);
    }
    PG_PUSH(policy->rules, rule);
    return status;
}

static pg_status read_document(pg_policy *policy, pg_error *err)
{
    json_t *rules = json_object_get(policy->document, "rules"),
           *tolerance = json_object_get(policy->document, "tolerance");
    bool no_rules = !rules || (json_is_string(rules) && !json_string_length(rules));

    if (!json_is_object(policy->document) ||
        json_object_size(policy->document) != (size_t)(rules != NULL) + (tolerance != NULL) ||
        !(no_rules || json_is_array(rules)))
        return pg_fail(
            err, PG_BAD_INPUT,
            "%s: a policy has only 'tolerance' and 'rules', a list whose entries start with '- match:'",
            policy->path);
    if (json_array_size(rules) > MAX_RULES)
        return pg_fail(err, PG_TOO_LARGE, "%s: over the limit of %d rules; join patterns with |",
                       policy->path, MAX_RULES);
    pg_status status = tolerance ? read_tolerance(&policy->tolerance, policy, tolerance, err) : PG_OK;
    for (size_t i = 0; i < json_array_size(rules) && status == PG_OK; i++)
        status = read_rule(policy, json_array_get(rules, i), err);
    return status;
}

pg_status pg_policy_read(pg_policy **out, const char *path, pg_error *err)
{
    pg_policy *policy = pg_alloc(1, sizeof *policy);
    pg_status status = pg_read_yaml(&policy->document, path, err);

    policy->path = pg_copy_string(path);
    if (status == PG_OK)
        status = read_document(policy, err);
    *out = status == PG_OK ? policy : NULL;
    if (status != PG_OK)
        pg_policy_free(policy);
    return status;
}

/* Gives the rule to the nodes that it matches and that have none yet. */
static pg_status assign_rule(uint32_t *rule_of, const pg_policy *policy, uint32_t rule,
                             pg_comparison *comparison, pg_error *err)
{
    const pg_graph *graph = comparison->graph[PG_TARGET];
    bool used = false;
    pg_pattern *pattern;
    pg_status status = pg_pattern_compile(&pattern, policy->rules.at[rule].pattern, 0, err);

    for (uint32_t node = 1; node < graph->nodes.count && status == PG_OK; node++) {
        bool found = false;

        if (rule_of[node] == PG_NONE &&
            pg_pattern_find(&found, pattern, pg_node_name(graph, node), err) != PG_OK)
            status = pg_fail(err, PG_TOO_LARGE, "%s: '%s' takes too many steps; simplify its nested repeats",
                             policy->path, policy->rules.at[rule].pattern);
        if (found) {
            rule_of[node] = rule;
            used = true;
        }
    }
    if (used)
        PG_PUSH(comparison->used_overrides, pg_override_id(PG_POLICY_RULE, rule));
    pg_pattern_free(pattern);
    return status;
}

pg_status pg_policy_apply(const pg_policy *policy, pg_comparison *comparison, pg_error *err)
{
    const pg_graph *graph = comparison->graph[PG_TARGET];
    uint32_t *rule_of = pg_alloc_ids(graph->nodes.count);
    pg_status status = PG_OK;
    pg_ids downwards = {0};

    for (uint32_t rule = 0; rule < policy->rules.count && status == PG_OK; rule++)
        status = assign_rule(rule_of, policy, rule, comparison, err);
    pg_node_subtree(&downwards, graph, PG_ROOT);
    PG_EACH (node, downwards) {
        pg_allowance *allowance = &comparison->allowances.at[*node];

        if (rule_of[*node] == PG_NONE && *node != PG_ROOT)
            rule_of[*node] = rule_of[graph->nodes.at[*node].parent];
        pg_allowance given = rule_of[*node] == PG_NONE ? (pg_allowance){policy->tolerance}
                                                       : policy->rules.at[rule_of[*node]].allowance;
        *allowance = (pg_allowance){given.tolerance, allowance->noise, given.ignored};
    }
    free(downwards.at);
    free(rule_of);
    return status;
}

char *pg_policy_unused(const pg_policy *policy, const pg_map *used)
{
    pg_unused unused = {0};

    for (uint32_t i = 0; i < policy->rules.count; i++)
        if (!pg_was_used(used, PG_POLICY_RULE, i))
            pg_unused_add(&unused, pg_copy_string(policy->rules.at[i].pattern));
    return pg_unused_notice(&unused, policy->path, "rules that never applied");
}

void pg_policy_free(pg_policy *policy)
{
    if (!policy)
        return;
    json_decref(policy->document);
    free(policy->rules.at);
    free(policy->path);
    free(policy);
}
