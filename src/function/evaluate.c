#include "function/evaluate.h"

#include "function/collection/list.h"
#include "function/dictionary_cache.h"
#include "function/heavy_rows.h"
#include "function/selection.h"

status frame_narrow(ctx *cx, const frame *whole, const uint32_t *positions, size_t count, frame *out) {
    frame part = *whole;
    part.selection = positions;
    part.count = count;
    if (whole->selection) {
        uint32_t *composed;
        TRY(ALLOCATE(&cx->scratch, composed, count));
        for (size_t i = 0; i < count; i++)
            composed[i] = whole->selection[positions[i]];
        part.selection = composed;
    }
    *out = part;
    return OK;
}

static status evaluate_column(ctx *cx, const expr *e, const frame *input, vector *out) {
    size_t position = column_position(input->columns, e->column);
    if (position == NOT_FOUND)
        return fail(cx, ERR_INTERNAL_ERROR, e->at, "The column %.*s was lost in planning.", STR_ARGS(e->name));
    *out = input->rows->columns[position];
    return input->selection ? vector_take(&cx->scratch, out, input->selection, input->count, out) : OK;
}

static status union_of_nulls(arena *scope, const uint8_t *a, const uint8_t *b, size_t count, const uint8_t **out) {
    *out = a ? a : b;
    if (!a || !b || a == b) return OK;
    uint8_t *restrict either;
    TRY(ALLOCATE(scope, either, count));
    for (size_t i = 0; i < count; i++)
        either[i] = a[i] | b[i];
    *out = either;
    return OK;
}

status result_add_nulls(arena *scope, const uint8_t *nulls, vector *result) {
    if (!nulls) return OK;
    if (result->form == FORM_CONSTANT) TRY(vector_flatten(scope, result, result));
    result->stable = false;
    return union_of_nulls(scope, result->nulls, nulls, result->count, (const uint8_t **)&result->nulls);
}

status retype_argument(const invocation *in, vector *out) {
    *out = in->args[0];
    out->type = in->call->type;
    return OK;
}

static status run_call(invocation in, vector *args, vector *out) {
    arena *scope = &in.cx->scratch;
    const function *called = in.call->function;
    for (size_t i = 0; i < in.call->args.count; i++) {
        if ((called->flags & FN_STRICT) && args[i].form == FORM_CONSTANT) {
            if (vector_is_null(&args[i], 0)) return vector_new_null(scope, in.call->type, in.count, out);
        } else if (called->flags & FN_STRICT) {
            TRY(union_of_nulls(scope, in.nulls, args[i].nulls, in.count, &in.nulls));
        }
        if (called->batch && !(called->flags & FN_ANY_FORM)) TRY(vector_flatten(scope, &args[i], &args[i]));
    }
    in.args = args;
    if (!called->batch) return evaluate_rows(&in, called->row, out);
    TRY(called->batch(&in, out));
    return result_add_nulls(scope, in.nulls, out);
}

status evaluate_with_arguments(invocation in, vector *args, vector *out) {
    size_t rows_each = rows_to_compute_at_once(&in, args);
    return rows_each < in.count ? evaluate_in_slices(in, args, rows_each, run_call, out) : run_call(in, args, out);
}

/* Computes a call whose arguments are all constant for one row only. */
static status invoke_once(invocation in, vector *args, vector *out) {
    size_t count = in.count;
    in.count = 1;
    for (size_t i = 0; i < in.call->args.count; i++)
        args[i].count = 1;
    TRY(evaluate_with_arguments(in, args, out));
    TRY(vector_flatten(&in.cx->scratch, out, out));
    out->form = FORM_CONSTANT;
    out->count = count;
    return OK;
}

static size_t argument_at_step(const expr *call, size_t step) {
    return call->function->flags & FN_DIVIDES ? 1 - step : step;
}

/* As in Spark, x + 1 / y does not fail where x is NULL. Rows are left out only once a failure shows that it matters. */
static status evaluate_argument(ctx *cx, const expr *call, size_t step, const frame *input, vector *args) {
    size_t index = argument_at_step(call, step);
    const expr *argument = call->args.items[index];
    bool may_be_unneeded = (call->function->flags & FN_STRICT) && argument->kind == EXPR_CALL && step > 0;
    status outcome = OK;
    if (!may_be_unneeded || !input->is_careful) {
        outcome = evaluate(cx, argument, input, &args[index]);
        if (!may_be_unneeded || !status_is_about_data(outcome)) return outcome;
    }
    const uint8_t *unneeded = NULL;
    for (size_t i = 0; i < step; i++) {
        vector earlier;
        TRY(vector_flatten(&cx->scratch, &args[argument_at_step(call, i)], &earlier));
        TRY(union_of_nulls(&cx->scratch, unneeded, earlier.nulls, input->count, &unneeded));
    }
    if (!unneeded) return outcome == OK ? evaluate(cx, argument, input, &args[index]) : outcome;
    cx->error.code = OK;
    return evaluate_where_needed(cx, argument, input, unneeded, &args[index]);
}

static status evaluate_call(ctx *cx, const expr *e, const frame *input, vector *out) {
    invocation in = {.cx = cx, .call = e, .input = input, .count = input->count};
    unsigned flags = e->function->flags;
    if (flags & FN_LAZY) return e->function->batch(&in, out);
    vector *args;
    size_t varying_count = 0, varying = 0;
    TRY(ALLOCATE(&cx->scratch, args, e->args.count));
    in.args = args;
    for (size_t step = 0; step < e->args.count; step++)
        TRY(evaluate_argument(cx, e, step, input, args));
    for (size_t i = 0; i < e->args.count; i++) {
        if (args[i].form == FORM_CONSTANT) continue;
        varying_count++;
        varying = i;
    }
    if (flags & (FN_NONDETERMINISTIC | FN_SALTED)) return run_call(in, args, out);
    if (varying_count == 0) return invoke_once(in, args, out);
    bool done = false;
    if (varying_count == 1 && (flags & FN_STRICT) && args[varying].form == FORM_DICTIONARY)
        TRY(evaluate_by_dictionary(&in, varying, out, &done));
    return done ? OK : evaluate_with_arguments(in, args, out);
}

status evaluate(ctx *cx, const expr *e, const frame *input, vector *out) {
    if (input->count == 0) return vector_new(&cx->scratch, e->type, 0, out);
    if (e->kind == EXPR_LITERAL) return vector_constant(&cx->scratch, e->type, &e->value, input->count, out);
    if (e->kind == EXPR_COLUMN) return evaluate_column(cx, e, input, out);
    if (e->kind == EXPR_CALL && e->function->kind == FUNCTION_SCALAR) return evaluate_call(cx, e, input, out);
    return fail(cx, ERR_UNSUPPORTED_EXPR_FOR_OPERATOR, e->at, "%.*s cannot be used here.", STR_ARGS(e->name));
}

status evaluate_flat(ctx *cx, const expr *e, const frame *input, vector *out) {
    TRY(evaluate(cx, e, input, out));
    return vector_flatten(&cx->scratch, out, out);
}

status evaluate_list(ctx *cx, expr_list exprs, const frame *input, batch *out) {
    TRY(batch_new(&cx->scratch, exprs.count, input->count, out));
    for (size_t i = 0; i < exprs.count; i++)
        TRY(evaluate(cx, exprs.items[i], input, &out->columns[i]));
    return OK;
}

status evaluate_constant(ctx *cx, arena *scope, const expr *e, datum *out) {
    if (e->kind == EXPR_LITERAL) {
        *out = e->value;
        return OK;
    }
    arena_mark mark = arena_save(&cx->scratch);
    batch one_row = {.count = 1};
    frame input = frame_of(&one_row, (column_list){0});
    vector result;
    TRY(evaluate(cx, e, &input, &result));
    TRY(vector_get(&cx->scratch, &result, 0, out));
    TRY(datum_copy(scope, e->type, out, out));
    if (scope != &cx->scratch) arena_rewind(&cx->scratch, mark);
    return OK;
}

status evaluate_constant_quietly(ctx *cx, arena *scope, const expr *e, datum *out, bool *succeeded) {
    bool was_quiet = cx->quiet;
    cx->quiet = true;
    status outcome = evaluate_constant(cx, scope, e, out);
    cx->quiet = was_quiet;
    *succeeded = outcome == OK;
    return status_is_about_data(outcome) ? OK : outcome;
}

/* Lays the parts end to end, and takes each row from there. */
static status merge_nested_patches(ctx *cx, const patch *patches, size_t patch_count, size_t count, vector *out) {
    vector *parts, all;
    uint32_t *sources, next = 0;
    TRY(ALLOCATE(&cx->scratch, parts, patch_count));
    TRY(ALLOCATE(&cx->scratch, sources, count));
    for (size_t i = 0; i < count; i++)
        sources[i] = NO_ROW;
    for (size_t part = 0; part < patch_count; part++) {
        parts[part] = patches[part].values;
        for (size_t i = 0; i < parts[part].count; i++)
            sources[patches[part].positions[i]] = next++;
    }
    TRY(vectors_concatenate(cx, parts, patch_count, &all));
    TRY(vector_take_or_null(&cx->scratch, &all, sources, count, out));
    return vector_flatten(&cx->scratch, out, out);
}

static inline void scatter_fixed(char *restrict to, const char *from, const uint32_t *positions, size_t count,
                                 size_t width) {
    for (size_t i = 0; i < count; i++)
        memcpy(to + positions[i] * width, from + i * width, width);
}

status merge_patches(ctx *cx, type t, const patch *patches, size_t patch_count, size_t count, vector *out) {
    if (type_is_nested(t)) return merge_nested_patches(cx, patches, patch_count, count, out);
    TRY(vector_new(&cx->scratch, t, count, out));
    TRY(ALLOCATE(&cx->scratch, out->nulls, count));
    memset(out->nulls, 1, count);
    for (const patch *part = patches; part < patches + patch_count; part++) {
        vector flat;
        TRY(vector_flatten(&cx->scratch, &part->values, &flat));
        switch (type_width(t)) {
        case 4: scatter_fixed(out->data, flat.data, part->positions, flat.count, 4); break;
        case 8: scatter_fixed(out->data, flat.data, part->positions, flat.count, 8); break;
        case 16: scatter_fixed(out->data, flat.data, part->positions, flat.count, 16); break;
        default: scatter_fixed(out->data, flat.data, part->positions, flat.count, type_width(t));
        }
        for (size_t i = 0; i < flat.count; i++)
            out->nulls[part->positions[i]] = flat.nulls && flat.nulls[i];
    }
    if (!memchr(out->nulls, 1, count)) out->nulls = NULL;
    return OK;
}
