/* asof.c: prepares the two sides, and chooses the method from their bounds and from what reading them shows. */
#include "exec/asof/asof.h"

enum {
    CACHED_MORSELS = 4, /* this many morsels' rows, or an index of them, stay in cache */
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

static size_t cached_rows(const asof_join *join) {
    return CACHED_MORSELS * join->run->cx->settings->morsel_rows;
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

static status prepare_sides(asof_join *join) {
    execution *run = join->run;
    const plan *node = join->node;
    operand left = {.columns = plan_input(node, 0)->columns, .time = node->asof.left_time};
    operand right = {.columns = plan_input(node, 1)->columns, .time = node->asof.right_time};
    TRY(open_plan(run, plan_input(node, 0), &left.input));
    TRY(open_plan(run, plan_input(node, 1), &right.input));
    if (!type_has_order_code(left.time->type)) TRY(encode_operands(run, &left, &right));
    join->left_time = left.time->type;
    join->right_time = right.time->type;
    TRY(note_tested_columns(join, node->condition));
    TRY(note_tested_columns(join, node->asof.far_bound));
    TRY(note_tested_columns(join, node->asof.near_bound));
    TRY(side_prepare(join, &join->left, left.input, left.columns, left.time));
    TRY(side_prepare(join, &join->right, right.input, right.columns, right.time));
    TRY(side_find_segments(&join->left));
    return side_find_segments(&join->right);
}

status open_asof(execution *run, const plan *node, flow **out) {
    static const method_fn methods[] = {
        [ASOF_AUTO] = choose_method,      [ASOF_SWEEP] = force_sweep,     [ASOF_PARTITION] = partition,
        [ASOF_INDEX_RIGHT] = index_right, [ASOF_INDEX_LEFT] = index_left,
    };
    asof_join *join;
    type *key_types;
    TRY(NEW(run->scope, join, 1));
    TRY(NEW(run->scope, join->run, 1));
    *join->run = *run;
    join->node = node;
    join->near_bound = node->asof.near_bound;
    join->residual = node->condition;
    TRY(arena_children(run->scope, run->cx->settings->threads, &join->arenas));
    TRY(ALLOCATE(run->scope, key_types, node->keys.count));
    for (size_t i = 0; i < node->keys.count; i++)
        key_types[i] = node->keys.items[i]->type;
    TRY(key_table_create(run->cx, run->scope, key_types, node->keys.count, KEYS_SHARED, &join->keys));
    TRY(prepare_sides(join));
    TRY(allow_for_clock_changes(join));
    bool must_walk = join->residual || join->near_bound || (node->asof.nearest && node->asof.strict);
    if (must_walk || join->left.input->endless) return index_right(join, out);
    return methods[run->cx->settings->asof_method](join, out);
}
