/* generate.c: repeats each input row beside the rows that a generator gives for it.
 * Method: walks the generator's ranges a batch at a time, and gathers both sides' columns by row number.
 * Memory: one output batch, however many rows an input row gives. */
#include "exec/operator.h"
#include "function/generator/generator.h"

typedef struct generation {
    stage base;
    const plan *node;
    bool *wanted;       /* for each of the generator's columns */
    column_list tested; /* what the condition reads */
    bool keeps_every_row;
} generation;

/* How far the rows of one input batch have been generated. */
typedef struct progress {
    const batch *input;
    expansion expanded;
    uint32_t row, offset;
    bool matched; /* some row generated for `row` has passed the condition */
} progress;

/* The rows of one output batch: which input row each comes from, and which of that row's generated rows it is.
 * An offset beyond the generated rows gives NULLs. */
typedef struct origins {
    uint32_t *rows, *offsets;
    size_t count;
} origins;

static status next_origins(ctx *cx, const generation *op, progress *at, origins *out) {
    size_t capacity = cx->settings->batch_rows, count = 0;
    TRY(ALLOCATE(&cx->scratch, out->rows, capacity));
    TRY(ALLOCATE(&cx->scratch, out->offsets, capacity));
    uint32_t *restrict rows = out->rows, *restrict offsets = out->offsets;
    uint32_t row = at->row, offset = at->offset;
    while (count < capacity && row < at->input->count) {
        size_t size = size_max(at->expanded.sizes[row], op->keeps_every_row);
        size_t taken = size_min(size - offset, capacity - count);
        for (uint32_t i = 0; i < taken; i++) {
            rows[count + i] = row;
            offsets[count + i] = offset + i;
        }
        count += taken;
        offset += (uint32_t)taken;
        if (offset < size) break;
        row++;
        offset = 0;
    }
    at->row = row;
    at->offset = offset;
    out->count = count;
    return OK;
}

static status number_rows(ctx *cx, type t, int first, const uint32_t *sizes, const origins *from, vector *out) {
    TRY(vector_new(&cx->scratch, t, from->count, out));
    for (size_t i = 0; i < from->count; i++) {
        if (t.id == TYPE_INT)
            ((uint32_t *)out->data)[i] = from->offsets[i] + (uint32_t)first;
        else
            ((int64_t *)out->data)[i] = (int64_t)from->offsets[i] + first;
        if (from->offsets[i] < sizes[from->rows[i]]) continue;
        TRY(vector_allow_nulls(&cx->scratch, out));
        out->nulls[i] = 1;
    }
    return OK;
}

static status gather_values(ctx *cx, const generated_column *source, const origins *from, vector *out) {
    uint32_t *restrict rows, gaps = 0;
    TRY(ALLOCATE(&cx->scratch, rows, from->count));
    for (size_t i = 0; i < from->count; i++) {
        list_range range = source->ranges[from->rows[i]];
        rows[i] = from->offsets[i] < range.count ? range.start + from->offsets[i] : NO_ROW;
    }
    for (uint32_t i = 0; i < from->count; i++)
        gaps |= (rows[i] - i) ^ rows[0];
    if (!gaps && rows[0] != NO_ROW && rows[from->count - 1] != NO_ROW)
        return vector_slice(&cx->scratch, &source->values, rows[0], from->count, out);
    return vector_take_or_null(&cx->scratch, &source->values, rows, from->count, out);
}

static status gather_columns(ctx *cx, const plan *node, const progress *at, const origins *from, column_list columns,
                             batch *out) {
    TRY(batch_new(&cx->scratch, columns.count, from->count, out));
    for (size_t i = 0; i < columns.count && from->count > 0; i++) {
        vector *gathered = &out->columns[i];
        size_t made = column_position(node->made, columns.items[i].id);
        if (made == NOT_FOUND) {
            size_t passed = column_position(plan_input(node, 0)->columns, columns.items[i].id);
            TRY(vector_take(&cx->scratch, &at->input->columns[passed], from->rows, from->count, gathered));
            continue;
        }
        const generated_column *source = &at->expanded.columns[made];
        if (source->ranges)
            TRY(gather_values(cx, source, from, gathered));
        else
            TRY(number_rows(cx, columns.items[i].type, source->first_number, at->expanded.sizes, from, gathered));
    }
    return OK;
}

/* Keeps the rows that pass a LEFT JOIN's ON. An input row's last one becomes NULLs if none of them did. */
static status apply_condition(ctx *cx, const generation *op, progress *at, origins *from) {
    batch tested;
    uint32_t *passed;
    size_t passed_count, next_passed = 0, kept = 0;
    TRY(gather_columns(cx, op->node, at, from, op->tested, &tested));
    frame input = frame_of(&tested, op->tested);
    TRY(evaluate_filter(cx, op->node->condition, &input, &passed, &passed_count));
    for (size_t i = 0; i < from->count; i++) {
        bool passes = next_passed < passed_count && passed[next_passed] == i;
        bool is_last = from->offsets[i] + 1 >= at->expanded.sizes[from->rows[i]];
        bool needs_nulls = is_last && !at->matched && op->keeps_every_row;
        next_passed += passes;
        at->matched = (at->matched || passes) && !is_last;
        from->rows[kept] = from->rows[i];
        from->offsets[kept] = passes ? from->offsets[i] : NO_ROW;
        kept += passes || needs_nulls;
    }
    from->count = kept;
    return OK;
}

/* Gives rows for as many of the input's as the generator takes at once. */
static status generate_part(ctx *cx, const generation *op, const invocation *call, const batch *input, receiver *to,
                            size_t *taken) {
    const generator_methods *methods = call->call->function->methods;
    batch part, *rows = &part;
    progress at = {.input = rows, .expanded = {.wanted = op->wanted, .row_count = input->count}};
    TRY(NEW(&cx->scratch, at.expanded.sizes, input->count));
    TRY(NEW(&cx->scratch, at.expanded.columns, op->node->made.count));
    TRY(methods->expand(call, &at.expanded));
    *taken = at.expanded.row_count;
    TRY(batch_slice(&cx->scratch, input, 0, *taken, rows));
    while (at.row < rows->count) {
        arena_mark mark = arena_save(&cx->scratch);
        origins from;
        batch generated;
        TRY(check_interrupt(cx));
        TRY(next_origins(cx, op, &at, &from));
        if (op->node->condition && from.count > 0) TRY(apply_condition(cx, op, &at, &from));
        TRY(gather_columns(cx, op->node, &at, &from, op->node->columns, &generated));
        TRY(emit(cx, to, &generated));
        arena_rewind(&cx->scratch, mark);
    }
    return OK;
}

static status generate_batch(ctx *cx, stage *self, const batch *rows, receiver *to) {
    const generation *op = (generation *)self;
    const expr *call = op->node->exprs.items[0];
    frame input = frame_of(rows, plan_input(op->node, 0)->columns);
    batch args, rest = *rows;
    TRY(evaluate_list(cx, call->args, &input, &args));
    for (size_t i = 0; i < call->args.count && !(call->function->flags & FN_ANY_FORM); i++)
        TRY(vector_flatten(&cx->scratch, &args.columns[i], &args.columns[i]));
    invocation next = {.cx = cx, .call = call, .input = &input, .args = args.columns, .count = rows->count};
    arena_mark mark = arena_save(&cx->scratch);
    for (size_t done = 0, taken;;) {
        TRY(generate_part(cx, op, &next, &rest, to, &taken));
        done += taken;
        if (done == rows->count) return OK;
        arena_rewind(&cx->scratch, mark);
        batch later_args;
        TRY(batch_slice(&cx->scratch, &args, done, rows->count - done, &later_args));
        TRY(batch_slice(&cx->scratch, rows, done, rows->count - done, &rest));
        next = (invocation){.cx = cx, .call = call, .args = later_args.columns, .count = rest.count};
    }
}

status open_generate(execution *run, const plan *node, flow **out) {
    enum { GUESSED_ROWS_FOR_EACH = 4 };
    flow *input;
    generation *op;
    TRY(open_plan(run, plan_input(node, 0), &input));
    TRY(NEW(run->scope, op, 1));
    stage_init(&op->base, input, generate_batch);
    op->node = node;
    op->keeps_every_row = node->join == JOIN_LEFT;
    if (node->condition) TRY(expr_collect_columns(run->scope, node->condition, &op->tested));
    TRY(NEW(run->scope, op->wanted, node->made.count));
    for (size_t i = 0; i < node->made.count; i++) {
        column_id id = node->made.items[i].id;
        op->wanted[i] = column_position(node->columns, id) != NOT_FOUND || column_position(op->tested, id) != NOT_FOUND;
    }
    *out = &op->base.base;
    (*out)->row_estimate = size_min(input->row_estimate, SIZE_MAX / GUESSED_ROWS_FOR_EACH) * GUESSED_ROWS_FOR_EACH;
    return OK;
}
