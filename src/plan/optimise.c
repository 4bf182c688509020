#include "plan/optimise.h"

static const struct {
    const char *name;
    status (*apply)(ctx *cx, arena *scope, plan **root);
} rules[] = {
    {"fold_constants", rule_fold_constants},
    {"split_asof", rule_split_asof},
    {"group_before_sets", rule_group_before_sets},
    {"push_filters", rule_push_filters},
    {"slide_band_joins", rule_slide_band_joins},
    {"order_joins", rule_order_joins},
    {"extract_keys", rule_extract_keys},
    {"limit_sorts", rule_limit_sorts},
    {"push_variant_paths", rule_push_variant_paths},
    {"prune_columns", rule_prune_columns},
    {"merge_projections", rule_merge_projections},
    {"read_json_paths", rule_read_json_paths},
    {"group_distinct", rule_group_distinct},
};

static bool is_enabled(const ctx *cx, const char *rule) {
    const char *disabled = cx->settings->disabled_rules;
    return strcmp(disabled, "all") != 0 && !strstr(disabled, rule);
}

static status apply_rules(ctx *cx, arena *scope, size_t first, plan **root, plan **unpruned);

static status optimise_shared_plans(ctx *cx, arena *scope, const plan *node) {
    for (size_t i = 0; i < node->inputs.count; i++)
        TRY(optimise_shared_plans(cx, scope, plan_input(node, i)));
    if (!node->shared || node->shared->is_optimised) return OK;
    node->shared->is_optimised = true;
    return apply_rules(cx, scope, 0, &node->shared->root, NULL);
}

/* From the rule numbered `first` on. The tree parts from `unpruned`, if that is wanted, where columns are pruned. */
static status apply_rules(ctx *cx, arena *scope, size_t first, plan **root, plan **unpruned) {
    for (size_t i = first; i < COUNT_OF(rules); i++) {
        if (unpruned && rules[i].apply == rule_prune_columns) {
            TRY(plan_copy(scope, *root, unpruned));
            TRY(apply_rules(cx, scope, i + 1, unpruned, NULL));
        }
        TRY(check_interrupt(cx));
        if (is_enabled(cx, rules[i].name)) TRY(rules[i].apply(cx, scope, root));
    }
    return optimise_shared_plans(cx, scope, *root);
}

status optimise_both_ways(ctx *cx, arena *scope, plan **root, plan **unpruned) {
    /* This one looks at the statement as a whole; the others at each shared plan apart. */
    if (is_enabled(cx, "inline_ctes")) TRY(rule_inline_ctes(cx, scope, root));
    return apply_rules(cx, scope, 0, root, unpruned);
}

status optimise(ctx *cx, arena *scope, plan **root) {
    return optimise_both_ways(cx, scope, root, NULL);
}
