/* existence.c: semi, anti and mark joins, which ask only whether a row has a match.
 * NOT IN compares with "a = b is not false", so that a NULL on either side matches anything. Such a wildcard is a key
 * like any other for the rows without NULLs; only those with one are tried pair by pair. */
#include "exec/join/join.h"

static bool is_wildcard(const plan *join, const expr *term, expr **probe, expr **build) {
    if (!expr_calls(term, "not") || !expr_calls(term->args.items[0], "<=>")) return false;
    const expr *equality = term->args.items[0]->args.items[0], *other = term->args.items[0]->args.items[1];
    bool is_false = other->kind == EXPR_LITERAL && !other->value.is_null && !other->value.integer;
    return expr_calls(equality, "=") && is_false && compares_sides(join, equality, probe, build);
}

static status index_like(arena *scope, const join_index *original, join_index *out) {
    out->side = original->side;
    out->condition = out->residual = original->condition;
    for (size_t i = 0; i < original->coder.keys.count; i++)
        TRY(PUSH(scope, &out->coder.keys, original->coder.keys.items[i]));
    return OK;
}

status wildcards_choose(ctx *cx, arena *scope, hash_join *op) {
    expr_list terms = {0}, rest = {0};
    TRY(split_conjuncts(scope, op->node->condition, &terms));
    TRY(index_like(scope, &op->index, &op->null_rows));
    TRY(index_like(scope, &op->index, &op->all_rows));
    op->null_rows.only_null_rows = true;
    for (size_t i = 0; i < terms.count; i++) {
        expr *probe, *build;
        if (!is_wildcard(op->node, terms.items[i], &probe, &build)) {
            TRY(PUSH(scope, &rest, terms.items[i]));
            continue;
        }
        TRY(PUSH(scope, &op->wildcards, probe));
        TRY(PUSH(scope, &op->null_rows.nullable, build));
        TRY(PUSH(scope, &op->index.coder.keys, (join_key){.build = build, .probe = probe}));
    }
    return join_conjuncts(cx, scope, rest, (expr **)&op->index.condition);
}

/* Tries a few candidates of each undecided row in turn, so that a row which matches early costs little.
 * Candidate i of `pending` belongs to the batch's row positions[i]. */
static status test_candidates(ctx *cx, const hash_join *op, const join_index *index, const frame *input,
                              const uint32_t *positions, candidates *pending, uint8_t *exists) {
    uint32_t *open;
    size_t open_count = input->count, capacity = size_max(open_count, cx->settings->batch_rows);
    pairs found;
    TRY(ALLOCATE(&cx->scratch, open, open_count));
    TRY(pairs_new(cx, input->rows, capacity, &found));
    for (size_t i = 0; i < open_count; i++)
        open[i] = (uint32_t)i;
    while (open_count > 0) {
        size_t quota = capacity / open_count, still_open = 0;
        found.count = 0;
        for (size_t i = 0; i < open_count; i++) {
            uint32_t row = positions ? positions[open[i]] : open[i];
            size_t taken = exists[row] ? 0 : index_take(index, pending, open[i], quota, found.refs + found.count);
            for (size_t j = 0; j < taken; j++)
                found.probe_rows[found.count++] = row;
            if (taken > 0) open[still_open++] = open[i];
        }
        open_count = still_open;
        TRY(pairs_keep_passing(cx, op, pending->test, &found));
        for (size_t i = 0; i < found.count; i++)
            exists[found.probe_rows[i]] = 1;
    }
    return OK;
}

/* Sets `exists` for those rows of `input` that have a match in the index. */
static status find_matches(ctx *cx, const hash_join *op, const join_index *index, const frame *input, uint8_t *exists) {
    if (input->count == 0) return OK;
    if (!index->starts && !index->condition && !input->selection) {
        row_ref *refs;
        TRY(ALLOCATE(&cx->scratch, refs, input->count));
        TRY(index_find_single(cx, index, input, refs));
        for (size_t i = 0, count = input->count; i < count; i++)
            exists[i] = refs[i] != NO_ROW;
        return OK;
    }
    candidates pending;
    TRY(index_find(cx, index, input, &pending));
    return test_candidates(cx, op, index, input, input->selection, &pending, exists);
}

static status find_wildcard_matches(ctx *cx, const hash_join *op, const frame *input, uint8_t *exists) {
    batch values;
    uint32_t *with_null, *without_null;
    frame parts[] = {*input, *input};
    TRY(evaluate_list(cx, op->wildcards, input, &values));
    TRY(ALLOCATE(&cx->scratch, with_null, input->count));
    TRY(ALLOCATE(&cx->scratch, without_null, input->count));
    parts[0].selection = without_null;
    parts[1].selection = with_null;
    parts[0].count = parts[1].count = 0;
    for (size_t row = 0; row < input->count; row++) {
        bool has_null = false;
        for (size_t i = 0; i < values.width; i++)
            has_null |= vector_is_null(&values.columns[i], row);
        if (!exists[row]) (has_null ? with_null : without_null)[parts[has_null].count++] = (uint32_t)row;
    }
    TRY(find_matches(cx, op, &op->null_rows, &parts[0], exists));
    return find_matches(cx, op, &op->all_rows, &parts[1], exists);
}

static status emit_marked(ctx *cx, const hash_join *op, const batch *rows, uint8_t *exists, receiver *to) {
    column_list wanted = op->node->columns;
    vector marks = {.type = type_of(TYPE_BOOLEAN), .count = rows->count};
    marks.data = exists;
    batch marked;
    TRY(batch_new(&cx->scratch, wanted.count, rows->count, &marked));
    for (size_t i = 0; i < wanted.count; i++) {
        size_t position = column_position(op->probe_columns, wanted.items[i].id);
        marked.columns[i] = position == NOT_FOUND ? marks : rows->columns[position];
    }
    return emit(cx, to, &marked);
}

status push_existence(ctx *cx, stage *self, const batch *rows, receiver *to) {
    const hash_join *op = (hash_join *)self;
    frame input = frame_of(rows, op->probe_columns);
    uint8_t *exists;
    TRY(NEW(&cx->scratch, exists, rows->count));
    TRY(find_matches(cx, op, &op->index, &input, exists));
    if (op->wildcards.count) TRY(find_wildcard_matches(cx, op, &input, exists));
    if (op->node->join == JOIN_MARK) return emit_marked(cx, op, rows, exists, to);

    batch result;
    TRY(select_columns(cx, rows, op->probe_columns, op->node->columns, &result));
    TRY(batch_filter(&cx->scratch, &result, exists, op->node->join == JOIN_SEMI, &result));
    return emit(cx, to, &result);
}

/* With the left side built and only keys to match, whoever first finds a key marks all its rows. */
status push_marking_build(ctx *cx, stage *self, const batch *rows, receiver *to) {
    (void)to;
    const hash_join *op = (hash_join *)self;
    frame input = frame_of(rows, op->probe_columns);
    candidates found;
    TRY(index_find(cx, &op->index, &input, &found));
    for (size_t row = 0; row < rows->count; row++) {
        if (found.next[row] == found.end[row]) continue;
        const atomic_uchar *last = &op->matched[row_number_of(&op->build, op->index.refs[found.end[row] - 1])];
        if (atomic_load_explicit(last, memory_order_relaxed)) continue;
        for (uint32_t position = found.next[row]; position < found.end[row]; position++)
            mark_matched(op, op->index.refs[position]);
    }
    return OK;
}
