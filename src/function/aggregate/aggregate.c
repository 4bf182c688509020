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
    for (size_t i = 0; i < count; i++) {
        if (!methods->merge) TRY(check_interrupt(in->cx)); /* such a state may hold all of its rows */
        TRY(methods->finish(in, aggregate_state(in->call, states, which ? which[i] : i), &results[i]));
    }
    return vector_from_datums(&in->cx->scratch, in->call->type, results, count, out);
}

/* Bytes are padded, so that the datums after them are aligned. */
static size_t padded_bytes(str s) {
    return divide_up(s.size, _Alignof(datum)) * _Alignof(datum);
}

static size_t item_count(type t, const datum *value) {
    return t.id == TYPE_MAP ? 2 * value->count : value->count;
}

static type item_type(type t, const datum *value, size_t index) {
    return type_child(t, t.id == TYPE_STRUCT ? index : index / value->count);
}

/* Of all that the value points to. */
static size_t packed_size(type t, const datum *value) {
    if (value->is_null) return 0;
    if (!type_is_nested(t)) return type_storage(t) == STORE_BYTES ? padded_bytes(value->bytes) : 0;
    size_t size = item_count(t, value) * sizeof(datum);
    for (size_t i = 0; i < item_count(t, value); i++)
        size += packed_size(item_type(t, value, i), &value->items[i]);
    return size;
}

/* Copies all that the value points to, and points it at the copy. Gives the address after that. */
static char *pack(type t, datum *value, char *to) {
    if (value->is_null || (!type_is_nested(t) && type_storage(t) != STORE_BYTES)) return to;
    if (!type_is_nested(t)) {
        if (value->bytes.size) memcpy(to, value->bytes.data, value->bytes.size);
        value->bytes.data = to;
        return to + padded_bytes(value->bytes);
    }
    size_t count = item_count(t, value);
    if (count) memcpy(to, value->items, count * sizeof(datum));
    value->items = (datum *)to;
    to += count * sizeof(datum);
    for (size_t i = 0; i < count; i++)
        to = pack(item_type(t, value, i), &value->items[i], to);
    return to;
}

status hold_value(const aggregation *in, type t, const datum *value, held_value *out) {
    bool is_plain = !type_is_nested(t) && type_storage(t) != STORE_BYTES;
    if (is_plain || in->borrows_strings) {
        *out = (held_value){*value};
        return type_is_nested(t) ? datum_copy(in->scope, t, value, &out->value) : OK;
    }
    size_t size = packed_size(t, value);
    if (size > out->room_size || !out->room) {
        out->room_size = size_max(size, 2 * out->room_size);
        TRY(ALLOCATE(in->scope, out->room, out->room_size));
    }
    out->value = *value;
    pack(t, &out->value, out->room);
    return OK;
}
