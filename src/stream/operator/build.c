/* build.c: decides how each node of a plan runs on a stream, and refuses those that cannot. */
#include "stream/operator/graph.h"

typedef status (*operator_creator)(const operator_request *in, stream_operator **out);

static status refuse(ctx *cx, const plan *node, const char *reason) {
    return fail(cx, ERR__LEGACY_ERROR_TEMP_3102, node->at, "%s", reason);
}

static bool drops_duplicates(const plan *node) {
    for (size_t i = 0; i < node->exprs.count; i++)
        if (!expr_calls(node->exprs.items[i], "first") && !expr_calls(node->exprs.items[i], "first or last"))
            return false;
    return node->is_implied && node->keys.count > 0;
}

static status check_join(ctx *cx, const graph_node *start) {
    const plan *node = start->plan;
    if (start->inputs.count == 2)
        return fail(cx, ERR_STREAMING_UNSUPPORTED_OPERATION, node->at, "Two streams can only be joined by ASOF JOIN.");
    bool is_left = plan_is_stream(plan_input(node, 0));
    if (node->kind == PLAN_ASOF && !is_left)
        return refuse(cx, node, "An ASOF JOIN with a stream on its right needs one on its left too.");
    bool keeps_table_rows = is_left ? node->join == JOIN_RIGHT || node->join == JOIN_FULL
                                    : node->join != JOIN_INNER && node->join != JOIN_RIGHT;
    if (!keeps_table_rows) return OK;
    return refuse(cx, node, "A join cannot depend on which rows of a table a stream will never match.");
}

/* NULL for a node without state. */
static operator_creator choose_operator(const graph_node *start) {
    const plan *node = start->plan;
    bool is_complete = start->owner->options.mode == OUTPUT_COMPLETE;
    switch (node->kind) {
    case PLAN_AGGREGATE:
        if (is_complete && node->exprs.count == 0 && !node->within_watermark) return create_aggregate;
        return drops_duplicates(node) ? create_deduplicate : create_aggregate;
    case PLAN_ASOF: return start->inputs.count == 2 ? create_asof : NULL;
    case PLAN_LIMIT: return create_limit;
    case PLAN_PROCESS: return create_processor;
    case PLAN_SESSIONS: return create_sessions;
    case PLAN_SORT: return create_ordering;
    case PLAN_WINDOW: return node->exprs.count ? create_window : NULL;
    default: return NULL;
    }
}

static status build_stateful(ctx *cx, graph_node *start, operator_creator create, graph_node **out) {
    static const row_meaning meaning_of_groups[] = {
        [OUTPUT_APPEND] = ROWS_ARE_FINAL, [OUTPUT_UPDATE] = ROWS_ARE_UPDATES, [OUTPUT_COMPLETE] = ROWS_ARE_WHOLE};
    const graph *all = start->owner;
    if (start->meaning == ROWS_ARE_UPDATES)
        return fail(cx, ERR_STREAMING_OUTPUT_MODE__UNSUPPORTED_OPERATION, start->plan->at,
                    "In update mode an aggregate's rows are not final, so they can only be filtered, computed on or "
                    "joined to a table. Use append mode with a window, or complete mode.");
    stream_operator *stateful;
    TRY(create(&(operator_request){cx, all->scope, start->plan, all->options}, &stateful));
    if (create == create_aggregate || create == create_sessions) start->meaning = meaning_of_groups[all->options.mode];
    return stateful_node_create(start, stateful, out);
}

static status build_over_whole_results(ctx *cx, const graph_node *start, graph_node **out) {
    const plan *node = start->plan;
    for (size_t i = 0; i < start->inputs.count; i++)
        if (start->inputs.items[i]->meaning != ROWS_ARE_WHOLE)
            return refuse(cx, node, "In complete mode an aggregate cannot be combined with a stream of plain rows.");
    if (node->kind == PLAN_WATERMARK || node->kind == PLAN_SESSIONS || node->kind == PLAN_PROCESS)
        return refuse(cx, node, "In complete mode an aggregate's rows have no event time.");
    return batch_node_create(cx, start, out);
}

static status build_by_kind(ctx *cx, graph_node *start, graph_node **out) {
    const plan *node = start->plan;
    if (node->kind == PLAN_SCAN) return source_node_create(start, out);
    if (start->meaning == ROWS_ARE_WHOLE) return build_over_whole_results(cx, start, out);
    operator_creator create = choose_operator(start);
    if (create) return build_stateful(cx, start, create, out);
    switch (node->kind) {
    case PLAN_WATERMARK: return watermark_node_create(start, out);
    case PLAN_UNION:
        if (start->inputs.count == node->inputs.count) return union_node_create(start, out);
        return refuse(cx, node, "A stream and a table cannot be in one UNION.");
    case PLAN_JOIN:
    case PLAN_ASOF: TRY(check_join(cx, start)); return batch_node_create(cx, start, out);
    case PLAN_FILTER:
    case PLAN_GENERATE:
    case PLAN_PROJECT:
    case PLAN_WINDOW: return batch_node_create(cx, start, out);
    default: return fail(cx, ERR_STREAMING_UNSUPPORTED_OPERATION, node->at, "This cannot run on a stream.");
    }
}

static status build_node(ctx *cx, graph *all, const plan *node, graph_node **out) {
    graph_node start = {.owner = all, .plan = node, .first_source = all->base.inputs.count, .keeps_lanes = true};
    for (size_t i = 0; i < node->inputs.count; i++) {
        if (!plan_is_stream(plan_input(node, i))) continue;
        graph_node *input;
        TRY(build_node(cx, all, plan_input(node, i), &input));
        TRY(PUSH(all->scope, &start.inputs, input));
        start.keeps_lanes &= input->keeps_lanes;
        if (input->meaning > start.meaning) start.meaning = input->meaning;
    }
    start.end_source = all->base.inputs.count;
    start.watermark = NO_WATERMARK;
    TRY(build_by_kind(cx, &start, out));
    return PUSH(all->scope, &all->nodes, *out);
}

status graph_build(ctx *cx, graph *all, const plan *root) {
    if (!plan_is_stream(root))
        return fail(cx, ERR_WRITE_STREAM_NOT_ALLOWED, NOWHERE, "Only a query that reads a STREAM can be started.");
    TRY(build_node(cx, all, root, &all->root));
    if (all->options.mode != OUTPUT_COMPLETE || all->root->meaning == ROWS_ARE_WHOLE) return OK;
    return fail(cx, ERR_STREAMING_OUTPUT_MODE__UNSUPPORTED_OPERATION, NOWHERE, "Complete mode needs an aggregate.");
}
