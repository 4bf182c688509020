/* join.c: picks the side to build, builds it, and adds the build rows that come out after the probe side has ended.
 * Order:   the probe side's. The right side is built unless it is much the larger, so small joins keep the left's.
 * Threads: the morsels of leftover build rows come last, and wait for the probe morsels that started before them. */
#include "exec/join/join.h"

#include <sched.h>

enum { BATCHES_IN_LEFTOVER_MORSEL = 16 };

static status emit_leftovers(ctx *cx, const hash_join *op, size_t batch_index, receiver *to) {
    size_t count = op->build.store.batches.items[batch_index].count;
    const atomic_uchar *matched = op->matched + op->build.first_rows[batch_index];
    unsigned char wanted = op->node->join == JOIN_SEMI;
    pairs found;
    batch rows;
    TRY(pairs_new(cx, NULL, count, &found));
    for (size_t i = 0; i < count; i++) {
        found.refs[found.count] = ref_make(batch_index, i);
        found.count += atomic_load_explicit(&matched[i], memory_order_relaxed) == wanted;
    }
    if (found.count == 0) return OK;
    TRY(pairs_assemble(cx, op, &found, op->node->columns, &rows));
    return emit(cx, to, &rows);
}

/* Whether a probe morsel's bounds lie outside the range of some key of the build side. */
static bool is_out_of_range(const hash_join *op, size_t morsel) {
    const flow *probe = op->base.input;
    const key_coder *coder = &op->index.coder;
    if (!probe->find_bounds || op->pads_probe || coder->table) return false;
    for (const join_key *key = coder->keys.items; key < coder->keys.items + coder->keys.count; key++) {
        bounds range;
        if (key->null_safe || key->probe->kind != EXPR_COLUMN ||
            !probe->find_bounds(probe, morsel, column_position(op->probe_columns, key->probe->column), &range))
            continue;
        int64_t greatest = (int64_t)((uint64_t)key->least + key->span);
        if (datum_order_code(key->probe->type, &range.max) < key->least ||
            datum_order_code(key->probe->type, &range.min) > greatest)
            return true;
    }
    return false;
}

static status read_probe(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const hash_join *op = (hash_join *)self;
    return op->wildcards.count == 0 && is_out_of_range(op, morsel) ? OK : stage_read(cx, self, morsel, to);
}

static status read_with_leftovers(ctx *cx, flow *self, size_t morsel, receiver *to) {
    hash_join *op = (hash_join *)self;
    size_t probe_morsels = op->base.input->morsel_count;
    if (morsel < probe_morsels) {
        status outcome = read_probe(cx, self, morsel, to);
        if (outcome == OK || outcome == STOP) op->morsels_done++;
        return outcome;
    }
    while (op->morsels_done < probe_morsels) {
        TRY(check_interrupt(cx));
        sched_yield();
    }
    size_t first = (morsel - probe_morsels) * BATCHES_IN_LEFTOVER_MORSEL;
    for (size_t i = first; i < size_min(first + BATCHES_IN_LEFTOVER_MORSEL, op->build.store.batches.count); i++)
        TRY(emit_leftovers(cx, op, i, to));
    return OK;
}

/* Holds the left rows, and provides their distinct parameter values for the right side to read. */
static status provide_domain(execution *run, const plan *node, flow **left) {
    pile rows, domain;
    TRY(spool_whole(run, node, *left, &rows));
    TRY(pile_scan(run->scope, rows, run->cx->settings->morsel_rows, false, left));
    plan *stored, *distinct;
    TRY(plan_stored(run->cx, run->scope, next_serial(run->cx), plan_input(node, 0)->columns, &stored));
    stored->columns = stored->made = plan_input(node, 0)->columns;
    TRY(provide_pile(run, stored->source, rows));
    TRY(plan_new(run->scope, PLAN_AGGREGATE, stored, NULL, &distinct));
    for (size_t i = 0; i < node->domain_width; i++) {
        TRY(PUSH(run->scope, &distinct->keys, node->keys.items[i]));
        TRY(PUSH(run->scope, &distinct->key_columns, new_column(run->cx, STR(""), node->keys.items[i]->type)));
    }
    distinct->columns = distinct->key_columns;
    flow *values;
    TRY(open_plan(run, distinct, &values));
    TRY(spool_whole(run, node, values, &domain));
    return provide_pile(run, node->source, domain);
}

bool can_build_left(const plan *node) {
    if (node->at_most_one || node->join == JOIN_MARK) return false;
    return node->join < JOIN_SEMI || (!node->condition && node->keys.count > 0);
}

static bool should_build_left(const ctx *cx, const plan *node, const flow *left, const flow *right) {
    if (left->endless || right->endless) return right->endless;
    return can_build_left(node) && right->row_estimate > cx->settings->batch_rows &&
           right->row_estimate / 2 > left->row_estimate;
}

static status number_build_rows(execution *run, build_side *out) {
    batch_list batches = out->store.batches;
    TRY(ALLOCATE(run->scope, out->first_rows, batches.count));
    for (size_t i = 0, row = 0; i < batches.count; row += batches.items[i++].count)
        out->first_rows[i] = row;
    return OK;
}

static status build_indexes(execution *run, hash_join *op, bool builds_left) {
    const plan *node = op->node;
    join_index *index = &op->index;
    index->side = &op->build;
    index->condition = node->condition;
    index->only_existence = node->join >= JOIN_SEMI && !builds_left;
    for (size_t i = 0; i < node->keys.count; i++) {
        const expr *sides[] = {node->keys.items[i], node->right_keys.items[i]};
        join_key key = {
            .build = sides[!builds_left], .probe = sides[builds_left], .null_safe = node->null_safe.items[i]};
        TRY(PUSH(run->scope, &index->coder.keys, key));
    }
    if (node->condition) TRY(expr_collect_columns(run->scope, node->condition, &op->tested_columns));
    if (index->only_existence) TRY(wildcards_choose(run->cx, run->scope, op));
    TRY(ranges_choose(run->cx, run->scope, node, builds_left, index));
    TRY(index_build(run->cx, run->scope, index));
    if (op->wildcards.count == 0) return OK;
    TRY(index_build(run->cx, run->scope, &op->null_rows));
    return index_build(run->cx, run->scope, &op->all_rows);
}

static status explain_method(execution *run, const hash_join *op, bool builds_left) {
    const join_index *index = &op->index;
    TRY(explain_note(run, op->node, builds_left ? "left built" : "right built"));
    bool is_hashed = index->coder.table || index->coder.packed.slots;
    if (index->coder.keys.count) TRY(explain_note(run, op->node, is_hashed ? "hashed keys" : "direct keys"));
    if (index->ranges.term_count) return explain_note(run, op->node, "range search");
    return index->coder.keys.count ? OK : explain_note(run, op->node, "every pair");
}

static size_t estimate_rows(const hash_join *op, const flow *probe, bool builds_left) {
    size_t built = op->build.store.row_count, product;
    if (op->node->join >= JOIN_SEMI) return builds_left ? built : probe->row_estimate;
    if (op->node->keys.count || op->node->condition) return size_max(built, probe->row_estimate);
    return __builtin_mul_overflow(size_max(built, 1), probe->row_estimate, &product) ? SIZE_MAX : product;
}

static status open_nothing(execution *run, flow **out) {
    return store_scan(run->cx, run->scope, &(row_store){0}, out);
}

static status open_stage(execution *run, hash_join *op, flow *probe, bool builds_left, flow **out) {
    join_kind kind = op->node->join;
    bool keeps_left = kind == JOIN_LEFT || kind == JOIN_FULL || kind >= JOIN_ANTI;
    bool keeps_right = kind == JOIN_RIGHT || kind == JOIN_FULL;
    bool has_leftovers = builds_left ? keeps_left || kind == JOIN_SEMI : keeps_right;
    op->pads_probe = builds_left ? keeps_right : keeps_left;
    if (op->build.store.row_count == 0 && !op->pads_probe) return open_nothing(run, out);
    TRY(build_indexes(run, op, builds_left));
    TRY(explain_method(run, op, builds_left));
    if (has_leftovers) TRY(flow_forwards(run, op->node, &probe));
    stage_init(&op->base, probe, push_pairs);
    if (kind >= JOIN_SEMI) op->base.push = builds_left ? push_marking_build : push_existence;
    *out = &op->base.base;
    (*out)->row_estimate = estimate_rows(op, probe, builds_left);
    (*out)->read = has_leftovers ? read_with_leftovers : read_probe;
    if (!has_leftovers) return OK;
    (*out)->morsel_count += divide_up(op->build.store.batches.count, BATCHES_IN_LEFTOVER_MORSEL);
    return NEW(run->scope, op->matched, op->build.store.row_count);
}

static status build_and_probe(execution *run, const plan *node, row_store built, flow *probe, bool builds_left,
                              flow **out) {
    hash_join *op;
    TRY(NEW(run->scope, op, 1));
    op->node = node;
    op->build = (build_side){built, plan_input(node, !builds_left)->columns};
    op->probe_columns = plan_input(node, builds_left)->columns;
    TRY(number_build_rows(run, &op->build));
    return open_stage(run, op, probe, builds_left, out);
}

status join_in_memory(execution *run, const plan *node, flow **sides, bool builds_left, flow **out) {
    row_store built;
    TRY(store_collect(run->cx, run->scope, sides[!builds_left], &built));
    return build_and_probe(run, node, built, sides[builds_left], builds_left, out);
}

status open_join(execution *run, const plan *node, flow **out) {
    flow *sides[2];
    TRY(open_plan(run, plan_input(node, 0), &sides[0]));
    if (sides[0]->morsel_count == 0 && node->join != JOIN_RIGHT && node->join != JOIN_FULL)
        return open_nothing(run, out);
    if (node->source) TRY(provide_domain(run, node, &sides[0]));
    TRY(open_plan(run, plan_input(node, 1), &sides[1]));
    /* An uncorrelated EXISTS is decided by one row, and a scalar subquery by two. */
    if (node->keys.count == 0 && !node->condition && (node->at_most_one || node->join >= JOIN_SEMI))
        TRY(limit_flow(run, node, 0, node->at_most_one ? 2 : 1, &sides[1]));
    bool builds_left = should_build_left(run->cx, node, sides[0], sides[1]);
    if (sides[builds_left]->endless) return join_in_memory(run, node, sides, builds_left, out);
    spool *held[2];
    row_store built;
    TRY(spool_create(run, node, sides[!builds_left], BUILD_NEED, spill_allowance(run->cx), &held[!builds_left]));
    TRY(spool_fill_memory(run->cx, held[!builds_left]));
    if (held[!builds_left]->overflowed) {
        TRY(spool_create(run, node, sides[builds_left], BUILD_NEED, 0, &held[builds_left]));
        return spill_join(run, node, held, out);
    }
    TRY(spool_store(run, held[!builds_left], &built));
    return build_and_probe(run, node, built, sides[builds_left], builds_left, out);
}
