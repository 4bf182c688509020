/* asof.c: prepares the two sides, and chooses the method from their bounds and from what reading them shows. */
#include "exec/asof/asof.h"

enum {
    CACHED_MORSELS = 4,
    LOPSIDED_RATIO = 32,
    LEAST_TELLING_SEGMENTS = 4, /* fewer bounds than this say nothing about order */
};

typedef status (*method_fn)(asof_join *join, flow **out);

static status use(asof_join *join, const char *name, method_fn open, flow **out) {
    TRY(explain_note(join->run, join->node, name));
    return open(join, out);
}

static status sweep(asof_join *join, flow **out) {
    return use(join, "sweep", open_sweep, out);
}
static status partition(asof_join *join, flow **out) {
    return use(join, "partition", open_partitioned, out);
}
static status index_right(asof_join *join, flow **out) {
    return use(join, "index right", open_index_right, out);
}
static status index_left(asof_join *join, flow **out) {
    return use(join, "index left", open_index_left, out);
}

size_t asof_cached_rows(const ctx *cx) {
    return CACHED_MORSELS * cx->settings->morsel_rows;
}

static size_t cached_rows(const asof_join *join) {
    return asof_cached_rows(join->run->cx);
}

static bool streams_in_order(const side *s) {
    return side_is_ordered(s) && (s->collected || s->segments.count >= LEAST_TELLING_SEGMENTS);
}

static bool is_tiny_beside(const side *small, const side *large) {
    return small->row_count <= 4 * cached_rows(small->join) && small->row_count <= large->row_count / LOPSIDED_RATIO;
}

/* Few left rows are cut finely enough that each slice still covers a cache's worth of right rows. */
static status join_small_left(asof_join *join, flow **out) {
    if (!join->right.collected) TRY(side_find_segments(&join->right));
    if (!streams_in_order(&join->right)) return index_left(join, out);
    size_t slices = size_max(LEAST_TELLING_SEGMENTS, join->right.row_count / cached_rows(join));
    TRY(side_cut_segments(&join->left, size_max(1, join->left.row_count / slices)));
    return side_is_ordered(&join->left) ? sweep(join, out) : index_left(join, out);
}

static status join_collected(asof_join *join, flow **out) {
    if (side_is_ordered(&join->left) && side_is_ordered(&join->right)) return sweep(join, out);
    TRY(open_runs(join, out));
    return *out ? explain_note(join->run, join->node, "index right, in place") : partition(join, out);
}

/* A side is read whole only when what is known so far does not settle the method. */
static status choose_method(asof_join *join, flow **out) {
    side *left = &join->left, *right = &join->right;
    if (!left->collected && is_tiny_beside(left, right)) TRY(side_collect(left));
    if (left->collected && is_tiny_beside(left, right)) return join_small_left(join, out);
    if (!right->collected && right->row_count <= cached_rows(join)) TRY(side_collect(right));
    if (right->collected && right->row_count <= cached_rows(join)) return index_right(join, out);
    if (streams_in_order(left) && streams_in_order(right)) return sweep(join, out);
    if (left->collected && right->collected) return join_collected(join, out);
    bool left_is_next = !left->collected && (right->collected || !streams_in_order(left));
    TRY(side_collect(left_is_next ? left : right));
    return choose_method(join, out);
}

static status force_sweep(asof_join *join, flow **out) {
    if (!join->left.has_segments) TRY(side_collect(&join->left));
    if (!join->right.has_segments) TRY(side_collect(&join->right));
    return sweep(join, out);
}

static status note_tested_columns(asof_join *join, const expr *condition) {
    return condition ? expr_collect_columns(join->run->scope, condition, &join->tested) : OK;
}

status asof_join_create(execution *run, const plan *node, asof_join **out) {
    const asof_match *match = &node->asof;
    asof_join *join;
    type *key_types;
    TRY(NEW(run->scope, join, 1));
    TRY(NEW(run->scope, join->run, 1));
    *join->run = *run;
    join->node = node;
    join->left.join = join->right.join = join->left_keeper = join;
    join->left_time = match->left_time->type;
    join->right_time = match->right_time->type;
    join->measure = (ruler){type_is_floating(join->right_time), match->has_tolerance, match->tolerance};
    join->near_bound = match->near_bound;
    join->residual = node->condition;
    TRY(note_tested_columns(join, node->condition));
    TRY(note_tested_columns(join, match->far_bound));
    TRY(note_tested_columns(join, match->near_bound));
    TRY(arena_children(run->scope, run->cx->settings->threads, &join->arenas));
    TRY(ALLOCATE(run->scope, key_types, node->keys.count));
    for (size_t i = 0; i < node->keys.count; i++)
        key_types[i] = node->keys.items[i]->type;
    *out = join;
    return key_table_create(run->cx, run->scope, key_types, node->keys.count, KEYS_SHARED, &join->keys);
}

static operand operand_of(const asof_join *join, const side *s, flow *rows) {
    const asof_match *match = &join->node->asof;
    bool is_right = s == &join->right;
    return (operand){rows, plan_input(join->node, is_right)->columns, is_right ? match->right_time : match->left_time};
}

static status take_operand(asof_join *join, side *s, operand given) {
    TRY(side_prepare(join, s, given.input, given.columns, given.time));
    return side_find_segments(s);
}

status asof_take_side(asof_join *join, side *s, flow *rows) {
    return take_operand(join, s, operand_of(join, s, rows));
}

status asof_open_side(asof_join *join, side *s) {
    flow *rows;
    TRY(open_plan(join->run, plan_input(join->node, s == &join->right), &rows));
    return asof_take_side(join, s, rows);
}

static bool must_index_right(const asof_join *join) {
    const asof_match *match = &join->node->asof;
    if (join->streams_left || join->left.input->endless) return true;
    return join->residual || join->near_bound || (match->nearest && match->strict);
}

index_need asof_index_need(const asof_join *join, size_t right_rows) {
    asof_method method = join->run->cx->settings->asof_method;
    if (must_index_right(join) || method == ASOF_INDEX_RIGHT) return INDEX_IS_NEEDED;
    if (method != ASOF_AUTO) return INDEX_IS_NO_HELP;
    if (join->left.row_count <= right_rows / LOPSIDED_RATIO) return INDEX_HELPS;
    return right_rows <= cached_rows(join) ? INDEX_IS_NEEDED : INDEX_IS_NO_HELP;
}

status asof_open_method(asof_join *join, flow **out) {
    static const method_fn methods[] = {
        [ASOF_AUTO] = choose_method,      [ASOF_SWEEP] = force_sweep,     [ASOF_PARTITION] = partition,
        [ASOF_INDEX_RIGHT] = index_right, [ASOF_INDEX_LEFT] = index_left,
    };
    TRY(allow_for_clock_changes(join));
    if (join->kept || must_index_right(join)) return index_right(join, out);
    return methods[join->run->cx->settings->asof_method](join, out);
}

status asof_open_flows(execution *run, const plan *node, asof_inputs inputs, flow **out) {
    asof_join *join;
    TRY(asof_join_create(run, node, &join));
    join->streams_left = inputs.streams_left;
    join->left.held = inputs.held ? inputs.held[0] : NULL;
    join->right.held = inputs.held ? inputs.held[1] : NULL;
    operand left = operand_of(join, &join->left, inputs.rows[0]),
            right = operand_of(join, &join->right, inputs.rows[1]);
    if (!type_has_order_code(join->left_time)) {
        TRY(encode_operands(run, &left, &right));
        join->left_time = join->right_time = left.time->type;
    }
    TRY(take_operand(join, &join->left, left));
    TRY(take_operand(join, &join->right, right));
    return asof_open_method(join, out);
}

status open_with_kept_index(execution *run, const plan *node, flow *left, flow **out) {
    asof_join *join;
    *out = NULL;
    if (!type_has_order_code(node->asof.left_time->type)) return OK;
    TRY(asof_join_create(run, node, &join));
    TRY(asof_take_side(join, &join->left, left));
    TRY(use_kept_index(join));
    return join->kept ? asof_open_method(join, out) : OK;
}

status open_asof(execution *run, const plan *node, flow **out) {
    flow *inputs[2];
    TRY(open_feature_chain(run, node, out));
    if (*out) return OK;
    TRY(open_plan(run, plan_input(node, 0), &inputs[0]));
    TRY(open_with_kept_index(run, node, inputs[0], out));
    if (*out) return OK;
    TRY(open_plan(run, plan_input(node, 1), &inputs[1]));
    return asof_within_budget(run, node, inputs, out);
}
