/* asof_spill.c: parts are cut by key while that helps, and by time once their keys are few.
 * Method:    a stretch of time is given each key's boundary row from before it, from after it, or for NEAREST both, and
 *            is then a join of its own.
 * Invariant: no other row outside a stretch can be a match. That fails where ON can pass a row over; a hot key of such
 *            a join is sorted by time instead, and its blocks are tried from the closest outward. */
#include "exec/asof/asof_spill.h"

#include "exec/expr_lists.h"
#include "exec/sort/sort_flow.h"
#include "exec/spill/spilled_join.h"
#include "function/cast.h"

enum { BYTES_PER_BOUNDARY_KEY = 256, BACKWARD = 0, FORWARD = 1 };

typedef struct spilled_asof {
    spilled_join join;
    sort_column times[2];   /* of each side, in one unit */
    sort_column exact_time; /* of the right side */
    bool is_known_to_fit;   /* the part that is about to run, despite its cost */
} spilled_asof;

static bool looks(const plan *node, bool forward) {
    return node->asof.nearest || node->asof.forward == forward;
}

static bool may_pass_rows_over(const plan *node) {
    return node->condition || node->asof.near_bound || node->asof.wall_clock;
}

/* Operands that must be ranked need both sides in memory, so then the left is taken a block at a time. */
static status run_with_right_held(execution *run, spilling *op, const spill_part *part) {
    if (type_has_order_code(op->node->asof.left_time->type)) return spill_run_part(run, op, part);
    const pile *left = &part->sides[0];
    for (size_t first = 0, end; first < left->chunks.count; first = end) {
        end = spill_block_end(run->cx, left, INDEX_NEED, first);
        TRY(spill_run_part(run, op, &(spill_part){{pile_slice(left, first, end), part->sides[1]}}));
    }
    return OK;
}

static status open_part(execution *run, spilling *self, const spill_part *part, flow **inputs, flow **out) {
    bool both_fit = ((spilled_asof *)self)->is_known_to_fit || spill_part_cost(self, part) <= spill_allowance(run->cx);
    return (both_fit ? asof_in_memory : asof_streaming_left)(run, ((spilled_join *)self)->node, inputs, out);
}

/* The boundary rows in one direction. */
typedef struct boundaries {
    boundary_rule rule;
    const spill_part *stretches;
    arena *arenas;  /* for each worker */
    pile *own;      /* for each stretch */
    pile *received; /* for each stretch: those of all the stretches on that side of it */
} boundaries;

static status find_own_boundary(ctx *cx, void *job, size_t task) {
    const boundaries *all = job;
    return find_boundary_rows(cx, &all->arenas[cx->worker], &all->rule, &all->stretches[task].sides[1],
                              &all->own[task]);
}

static status find_boundaries(execution *run, const plan *node, boundaries *all, size_t count) {
    ctx *cx = run->cx;
    TRY(arena_children(run->scope, cx->settings->threads, &all->arenas));
    TRY(NEW(run->scope, all->own, count));
    TRY(NEW(run->scope, all->received, count));
    if (!looks(node, all->rule.forward)) return OK;
    TRY(spill_file_create(cx, run->scope, explain_spill_meter(run, node), &all->rule.file));
    TRY(parallel_for(cx, count, find_own_boundary, all));
    pile carried = {0};
    for (size_t step = 0; step < count; step++) {
        size_t i = all->rule.forward ? count - 1 - step : step;
        pile both = {0};
        all->received[i] = carried;
        TRY(spill_flush(cx, all->rule.file));
        if (all->own[i].row_count == 0) continue;
        TRY(pile_append(run->scope, &both, &carried));
        TRY(pile_append(run->scope, &both, &all->own[i]));
        TRY(find_boundary_rows(cx, run->scope, &all->rule, &both, &carried));
    }
    return spill_flush(cx, all->rule.file);
}

static status join_stretch(execution *run, spilled_asof *op, const spill_part *whole, const boundaries *edges,
                           size_t index) {
    spill_part stretch = edges->stretches[index];
    if (stretch.sides[0].row_count == 0) return OK;
    /* Of right rows that all have one time, only each key's first and last can match. */
    bool has_one_time = stretch.has_one_key && op->times[1].column == op->exact_time.column;
    pile right = {0};
    TRY(pile_append(run->scope, &right, &edges[BACKWARD].received[index]));
    TRY(pile_append(run->scope, &right, has_one_time ? &edges[FORWARD].own[index] : &stretch.sides[1]));
    if (has_one_time) TRY(pile_append(run->scope, &right, &edges[BACKWARD].own[index]));
    TRY(pile_append(run->scope, &right, &edges[FORWARD].received[index]));
    bool is_smaller = !stretch.has_one_key && right.row_count < whole->sides[1].row_count / 4 * 3;
    stretch.sides[1] = right;
    stretch.has_one_key = whole->has_one_key;
    return (is_smaller ? spill_conquer : run_with_right_held)(run, &op->join.base, &stretch);
}

static status split_by_time(execution *run, spilled_asof *op, const spill_part *part) {
    spilling *base = &op->join.base;
    key_list times[] = {{.items = &op->times[0], .count = 1}, {.items = &op->times[1], .count = 1}};
    split_rule rule;
    spill_part *stretches;
    boundaries edges[2];
    TRY(spill_choose_ranges(run, base, part, times, &rule));
    TRY(spill_divide(run, base, part, &rule, times, &stretches));
    for (size_t way = BACKWARD; way <= FORWARD; way++) {
        edges[way] = (boundaries){{base->keys[1], op->exact_time.column, way == FORWARD}, stretches};
        TRY(find_boundaries(run, base->node, &edges[way], rule.part_count));
    }
    for (size_t i = 0; i < rule.part_count; i++)
        TRY(join_stretch(run, op, part, edges, i));
    return OK;
}

static status walk_blocks(execution *run, spilled_asof *op, const spill_part *part) {
    sort_request by_time = {
        op->join.base.node, {.items = &op->exact_time, .count = 1}, op->join.stored[1].count, NO_LIMIT};
    pile right;
    TRY(sort_ranges(run, &by_time, &part->sides[1], 1, &right));
    return join_by_blocks(run, &op->join, &part->sides[0], &right);
}

/* Without a large table of keys, what a join needs is known closely, so it can be given most of the free memory. */
static bool fits_with_few_keys(const plan *node, const spill_part *part, size_t allowance) {
    const footprint need = {.copies = 1, .row_bytes = 20};
    return type_has_order_code(node->asof.left_time->type) && !node->asof.nearest &&
           pile_cost(&part->sides[0], need) + pile_cost(&part->sides[1], need) <= allowance / 2 * 3;
}

static status join_few_keys(execution *run, spilled_asof *op, const spill_part *part) {
    if (!fits_with_few_keys(op->join.node, part, spill_allowance(run->cx))) return split_by_time(run, op, part);
    op->is_known_to_fit = true;
    TRY(spill_run_part(run, &op->join.base, part));
    op->is_known_to_fit = false;
    return OK;
}

static status tackle_part(execution *run, spilling *self, const spill_part *part) {
    spilled_asof *op = (spilled_asof *)self;
    size_t allowance = spill_allowance(run->cx);
    bool can_carry = !may_pass_rows_over(self->node);
    if (pile_cost(&part->sides[1], INDEX_NEED) <= allowance) return run_with_right_held(run, self, part);
    if (part->has_one_key && can_carry) return join_few_keys(run, op, part);
    if (part->has_one_key)
        return self->node->asof.nearest ? spill_run_part(run, self, part) : walk_blocks(run, op, part);
    split_rule rule;
    TRY(spill_choose_ranges(run, self, part, self->keys, &rule));
    size_t key_bytes = BYTES_PER_BOUNDARY_KEY + part->sides[1].bytes / part->sides[1].row_count;
    bool has_few_keys = rule.distinct_keys * key_bytes * run->cx->settings->threads <= allowance;
    return can_carry && has_few_keys ? join_few_keys(run, op, part) : spill_split_by(run, self, part, &rule);
}

/* A nanosecond time that faces a microsecond one is split as the microsecond that it falls in. */
static status store_times(execution *run, const plan *node, spilled_asof *op) {
    expr *times[] = {node->asof.left_time, node->asof.right_time};
    TRY(store_sort_key(run->scope, (sort_key){times[1]}, &op->join.stored[1], &op->exact_time));
    for (size_t side = 0; side < 2; side++) {
        expr *time = times[side];
        if (type_is_nanosecond(time->type) && !type_is_nanosecond(times[!side]->type))
            TRY(cast_implicit(run->cx, run->scope, time, times[!side]->type, &time));
        TRY(store_sort_key(run->scope, (sort_key){time}, &op->join.stored[side], &op->times[side]));
    }
    return OK;
}

status spill_asof(execution *run, const plan *node, spool **inputs, flow **out) {
    spilled_asof op = {.join = {.open_streaming_left = asof_streaming_left}};
    op.join.base = (spilling){.needs = {PARTITION_NEED, PARTITION_NEED}, .open_part = open_part, .tackle = tackle_part};
    TRY(spilled_join_init(run, node, &op.join));
    TRY(store_times(run, node, &op));
    return spilled_join_run(run, &op.join, inputs, out);
}
