/* describe.c: plan nodes in words, for EXPLAIN. */
#include "plan/plan.h"

static void describe_expr(text *out, const char *label, const expr *e) {
    if (e) text_format(out, " %s %.*s", label, STR_ARGS(e->name));
}

static void describe_exprs(text *out, const char *label, expr_list exprs) {
    for (size_t i = 0; i < exprs.count; i++)
        text_format(out, "%s %.*s", i ? "," : label, STR_ARGS(exprs.items[i]->name));
}

static void describe_match(text *out, const asof_match *match) {
    const char *direction = match->forward ? "<" : ">";
    text_format(out, " match %.*s %s%s %.*s", STR_ARGS(match->left_time->name), match->nearest ? "nearest" : direction,
                match->strict || match->nearest ? "" : "=", STR_ARGS(match->right_time->name));
    if (!match->has_tolerance || match->tolerance_is_implied) return;
    if (type_is_floating(match->right_time->type))
        text_format(out, " tolerance %g", match->tolerance.real);
    else
        text_format(out, " tolerance %lld", (long long)match->tolerance.integer);
}

static void describe_window(text *out, const plan *node) {
    const asof_match *window = &node->asof;
    describe_exprs(out, "", node->exprs);
    describe_expr(out, "over", window->right_time);
    describe_expr(out, window->excludes_start ? "after" : "from", window->left_time);
    describe_expr(out, window->excludes_end ? "before" : "through", window->window_end);
    if (window->prevailing) text_append_word(out, " with prevailing");
}

static void describe_join(text *out, const plan *node) {
    static const char *const kinds[] = {"inner", "left", "right", "full", "semi", "anti", "mark"};
    text_format(out, " %s", kinds[node->join]);
    if (node->source) text_append_word(out, " dependent");
    if (node->kind == PLAN_ASOF) describe_match(out, &node->asof);
    if (node->kind == PLAN_WINDOW_JOIN) describe_window(out, node);
    for (size_t i = 0; i < node->keys.count; i++) {
        text_format(out, "%s %.*s %s %.*s", i ? "," : " keys", STR_ARGS(node->keys.items[i]->name),
                    node->null_safe.items[i] ? "<=>" : "=", STR_ARGS(node->right_keys.items[i]->name));
    }
    describe_expr(out, "left filter", node->asof.left_filter);
    describe_expr(out, "far bound", node->asof.far_bound);
    describe_expr(out, "near bound", node->asof.near_bound);
    describe_expr(out, "residual", node->condition);
}

void plan_describe(text *out, const plan *node) {
    static const char *const names[] = {
        [PLAN_SCAN] = "Scan",       [PLAN_VALUES] = "Values",       [PLAN_PROJECT] = "Project",
        [PLAN_FILTER] = "Filter",   [PLAN_AGGREGATE] = "Aggregate", [PLAN_SORT] = "Sort",
        [PLAN_LIMIT] = "Limit",     [PLAN_JOIN] = "Join",           [PLAN_ASOF] = "AsofJoin",
        [PLAN_UNION] = "Union",     [PLAN_WINDOW] = "Window",       [PLAN_GENERATE] = "Generate",
        [PLAN_STORED] = "Stored",   [PLAN_RECURSE] = "Recurse",     [PLAN_WATERMARK] = "Watermark",
        [PLAN_PROCESS] = "Process", [PLAN_SESSIONS] = "Sessions",   [PLAN_WINDOW_JOIN] = "WindowJoin",
    };
    text_append_word(out, names[node->kind]);
    if (node->kind == PLAN_JOIN || node->kind == PLAN_ASOF || node->kind == PLAN_WINDOW_JOIN) {
        describe_join(out, node);
        return;
    }
    if (node->table) text_format(out, " %.*s", STR_ARGS(node->table->description));
    for (size_t i = 0; node->inputs.count == 0 && i < node->columns.count; i++)
        text_format(out, "%s %.*s", i ? "," : " columns", STR_ARGS(node->columns.items[i].name));
    if (node->kind != PLAN_VALUES) describe_exprs(out, "", node->exprs);
    describe_exprs(out, " by", node->keys);
    describe_expr(out, node->is_tentative ? "early" : "where", node->condition);
    for (size_t i = 0; i < node->order.count; i++) {
        sort_key key = node->order.items[i];
        text_format(out, "%s %.*s%s", i ? "," : " order", STR_ARGS(key.key->name), key.descending ? " DESC" : "");
    }
    if (node->limit != NO_LIMIT) text_format(out, " first %zu", node->limit);
    if (node->offset) text_format(out, " after %zu", node->offset);
}
