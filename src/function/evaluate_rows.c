/* evaluate_rows.c: runs a function's `row` over vectors. */
#include "function/evaluate.h"
#include "function/selection.h"

/* One row may hold a long string or array. */
enum { ROWS_BETWEEN_CHECKS = 64 };

/* The commonest ways in which a value is stored are read and written here; the others go through datum.h. */
typedef enum shortcut { NO_SHORTCUT, AS_INT32, AS_WORD, AS_BYTES } shortcut;

static shortcut shortcut_for(const vector *v) {
    if (v->form != FORM_FLAT || v->type.id == TYPE_DECIMAL) return NO_SHORTCUT;
    switch (type_storage(v->type)) {
    case STORE_INT32: return AS_INT32;
    case STORE_INT64:
    case STORE_DOUBLE: return AS_WORD;
    case STORE_BYTES: return AS_BYTES;
    default: return NO_SHORTCUT;
    }
}

typedef struct varying_argument {
    const vector *values;
    datum *place;
    shortcut way;
} varying_argument;

typedef struct row_runner {
    const invocation *in;
    row_function row;
    datum *args; /* the constant ones are read once */
    varying_argument *varying, *varying_end;
    bool is_forgiving;
} row_runner;

static status start_runner(const invocation *in, row_function row, row_runner *out) {
    arena *scratch = &in->cx->scratch;
    unsigned flags = in->call->function->flags;
    *out =
        (row_runner){in, row, .is_forgiving = (flags & FN_TRY) || ((flags & FN_NULL_UNLESS_ANSI) && !in->call->ansi)};
    TRY(NEW(scratch, out->args, in->call->args.count));
    TRY(ALLOCATE(scratch, out->varying, in->call->args.count));
    out->varying_end = out->varying;
    for (size_t i = 0; i < in->call->args.count; i++) {
        const vector *values = &in->args[i];
        if (values->form == FORM_CONSTANT)
            TRY(vector_get(scratch, values, 0, &out->args[i]));
        else
            *out->varying_end++ = (varying_argument){values, &out->args[i], shortcut_for(values)};
    }
    return OK;
}

static inline status read_argument(ctx *cx, const varying_argument *argument, size_t at) {
    const vector *values = argument->values;
    datum *place = argument->place;
    place->is_null = false;
    switch (values->nulls && values->nulls[at] ? NO_SHORTCUT : argument->way) {
    case AS_INT32: place->integer = ((const int32_t *)values->data)[at]; return OK;
    case AS_WORD: memcpy(&place->integer, (const int64_t *)values->data + at, sizeof place->integer); return OK;
    case AS_BYTES: place->bytes = ((const str *)values->data)[at]; return OK;
    default: return vector_get(&cx->scratch, values, at, place);
    }
}

static status run_forgivingly(const row_runner *runner, datum *out) {
    ctx *cx = runner->in->cx;
    bool was_quiet = cx->quiet;
    cx->quiet = true;
    status outcome = runner->row(runner->in, runner->args, out);
    cx->quiet = was_quiet;
    if (!status_is_about_data(outcome)) return outcome;
    *out = NULL_DATUM;
    return OK;
}

static inline status run_row(const row_runner *runner, size_t at, datum *out) {
    const invocation *in = runner->in;
    if (at % ROWS_BETWEEN_CHECKS == ROWS_BETWEEN_CHECKS - 1) TRY(check_interrupt(in->cx));
    *out = (datum){0};
    if (invocation_skips(in, at)) {
        out->is_null = true;
        return OK;
    }
    for (const varying_argument *argument = runner->varying; argument < runner->varying_end; argument++)
        TRY(read_argument(in->cx, argument, at));
    return runner->is_forgiving ? run_forgivingly(runner, out) : runner->row(in, runner->args, out);
}

static inline status write_result(ctx *cx, shortcut way, const datum *result, size_t at, vector *out) {
    if (result->is_null) TRY(vector_allow_nulls(&cx->scratch, out));
    switch (result->is_null ? NO_SHORTCUT : way) {
    case AS_INT32: ((int32_t *)out->data)[at] = (int32_t)result->integer; break;
    case AS_WORD: memcpy((int64_t *)out->data + at, &result->integer, sizeof result->integer); break;
    case AS_BYTES: ((str *)out->data)[at] = result->bytes; break;
    default: vector_set_scalar(out, at, result);
    }
    return OK;
}

static status evaluate_nested_rows(const row_runner *runner, vector *out) {
    const invocation *in = runner->in;
    datum *results;
    TRY(ALLOCATE(&in->cx->scratch, results, in->count));
    for (size_t at = 0; at < in->count; at++)
        TRY(run_row(runner, at, &results[at]));
    return vector_from_datums(&in->cx->scratch, in->call->type, results, in->count, out);
}

status evaluate_rows(const invocation *in, row_function row, vector *out) {
    row_runner runner;
    TRY(start_runner(in, row, &runner));
    if (type_is_nested(in->call->type)) return evaluate_nested_rows(&runner, out);
    TRY(vector_new(&in->cx->scratch, in->call->type, in->count, out));
    shortcut way = shortcut_for(out);
    for (size_t at = 0; at < in->count; at++) {
        datum result;
        TRY(run_row(&runner, at, &result));
        TRY(write_result(in->cx, way, &result, at, out));
    }
    return OK;
}

status evaluate_doubtful_rows(const invocation *in, const uint8_t *doubtful, row_function row, vector *out) {
    if (!memchr(doubtful, 1, in->count)) return OK;
    row_runner runner;
    uint32_t *positions;
    size_t count;
    TRY(start_runner(in, row, &runner));
    TRY(mask_positions(in->cx, doubtful, in->count, &positions, &count));
    for (size_t i = 0; i < count; i++) {
        datum result;
        TRY(run_row(&runner, positions[i], &result));
        TRY(write_result(in->cx, NO_SHORTCUT, &result, positions[i], out));
    }
    return OK;
}
