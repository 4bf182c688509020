/* aggregate.c: drives the methods of any aggregate function. */
#include "function/aggregate/aggregate.h"

#include "function/evaluate.h"

void archive_plain_state(archive *a, const expr *call, void *state) {
    archive_bytes(a, state, aggregate_methods_of(call)->state_size);
}

static status apply_filter(ctx *cx, const expr *condition, frame *input, aggregate_rows *rows) {
    uint32_t *passed, *groups;
    TRY(evaluate_filter(cx, condition, input, &passed, &rows->count));
    frame whole = *input;
    TRY(frame_narrow(cx, &whole, passed, rows->count, input));
    if (!rows->groups) return OK;
    TRY(ALLOCATE(&cx->scratch, groups, rows->count));
    for (size_t i = 0; i < rows->count; i++)
        groups[i] = rows->groups[passed[i]];
    rows->groups = groups;
    return OK;
}

status aggregate_read_operands(ctx *cx, const expr *call, frame input, aggregate_rows *rows) {
    if (call->filter) TRY(apply_filter(cx, call->filter, &input, rows));
    if (rows->count == 0) return OK;
    vector *operands;
    TRY(ALLOCATE(&cx->scratch, operands, aggregate_operand_count(call)));
    for (size_t i = 0; i < aggregate_operand_count(call); i++)
        TRY(evaluate(cx, *expr_child(call, i), &input, &operands[i]));
    rows->operands = operands;
    return OK;
}

status aggregate_skip_nulls(arena *scope, const vector *operand, aggregate_rows *rows) {
    if (!operand->nulls) return OK;
    if (!rows->skipped && operand->form != FORM_CONSTANT) {
        rows->skipped = operand->nulls;
        return OK;
    }
    uint8_t *either;
    TRY(ALLOCATE(scope, either, rows->count));
    for (size_t i = 0; i < rows->count; i++)
        either[i] = is_skipped(rows, i) || vector_is_null(operand, i);
    rows->skipped = either;
    return OK;
}

static status add_each_row(const aggregation *in, void *states, const aggregate_rows *rows) {
    arena *scratch = &in->cx->scratch;
    size_t width = aggregate_operand_count(in->call);
    datum *operands;
    TRY(ALLOCATE(scratch, operands, width));
    bool has_constants = false;
    for (size_t row = 0; row < rows->count; row++) {
        if (is_skipped(rows, row)) continue;
        for (size_t i = 0; i < width; i++)
            if (!has_constants || rows->operands[i].form != FORM_CONSTANT)
                TRY(vector_get(scratch, &rows->operands[i], row, &operands[i]));
        has_constants = true;
        void *state = aggregate_state(in->call, states, group_of(rows, row));
        TRY(aggregate_methods_of(in->call)->add(in, state, &(aggregate_row){operands, rows->position + row}));
    }
    return OK;
}

status aggregate_update(const aggregation *in, void *states, aggregate_rows rows) {
    arena *scratch = &in->cx->scratch;
    const aggregate_methods *methods = aggregate_methods_of(in->call);
    unsigned flags = in->call->function->flags;
    size_t width = aggregate_operand_count(in->call);
    bool skips_nulls = (flags & FN_STRICT) || in->call->ignore_nulls;
    for (size_t i = 0; skips_nulls && i < width; i++)
        TRY(aggregate_skip_nulls(scratch, &rows.operands[i], &rows));
    if (!methods->update) return add_each_row(in, states, &rows);
    if (!(flags & FN_ANY_FORM)) {
        vector *flat;
        TRY(ALLOCATE(scratch, flat, width));
        for (size_t i = 0; i < width; i++)
            TRY(vector_flatten(scratch, &rows.operands[i], &flat[i]));
        rows.operands = flat;
    }
    return methods->update(in, states, &rows);
}

status aggregate_finish(const aggregation *in, void *states, const uint32_t *which, size_t count, vector *out) {
    const aggregate_methods *methods = aggregate_methods_of(in->call);
    if (methods->finish_many) return methods->finish_many(in, states, which, count, out);
    datum *results;
    TRY(NEW(&in->cx->scratch, results, count));
    for (size_t i = 0; i < count; i++)
        TRY(methods->finish(in, aggregate_state(in->call, states, which ? which[i] : i), &results[i]));
    return vector_from_datums(&in->cx->scratch, in->call->type, results, count, out);
}

status hold_value(const aggregation *in, type t, const datum *value, held_value *out) {
    if (type_is_nested(t)) return datum_copy(in->scope, t, value, &out->value);
    if (type_storage(t) != STORE_BYTES || in->borrows_strings) {
        out->value = *value;
        return OK;
    }
    out->value.is_null = value->is_null;
    if (value->is_null) return OK;
    char *bytes = (char *)out->value.bytes.data;
    if (value->bytes.size > out->room) {
        out->room = size_max(value->bytes.size, 2 * out->room);
        TRY(ALLOCATE(in->scope, bytes, out->room));
    }
    if (value->bytes.size) memcpy(bytes, value->bytes.data, value->bytes.size);
    out->value.bytes = (str){bytes, value->bytes.size};
    return OK;
}
