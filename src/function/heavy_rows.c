#include "function/heavy_rows.h"

#include "function/collection/list.h"

enum { SAMPLED_ROWS = 128, SLICE_BYTES = 2 << 20, LARGEST_SHARED_BYTES = 32 << 20 };

/* A value that repeats the sample before it, as a lambda's captured ones do, is weighed once. */
static size_t sampled_bytes(const vector *values) {
    size_t total = 0, stride = values->count / SAMPLED_ROWS + 1;
    const char *last_string = NULL;
    for (size_t row = 0; row < values->count; row += stride) {
        str value = vector_str(values, row);
        total += value.data == last_string ? 0 : value.size;
        last_string = value.data;
    }
    return total * stride;
}

static size_t sampled_elements(const vector *lists) {
    size_t total = 0, stride = lists->count / SAMPLED_ROWS + 1;
    uint32_t last_start = UINT32_MAX;
    for (size_t row = 0; row < lists->count; row += stride) {
        list_range range = list_at(lists, row);
        if (range.count == 0 || range.start == last_start) continue;
        total += range.count;
        last_start = range.start;
    }
    return total * stride;
}

/* Roughly the bytes that the rows point to. */
static size_t weigh(const vector *values) {
    storage layout = type_storage(values->type);
    if (layout == STORE_BYTES) return sampled_bytes(values);
    size_t below = 0;
    for (size_t i = 0; i < values->type.field_count; i++)
        below += weigh(&values->children[i]);
    if (layout != STORE_LIST) return below;
    size_t element_bytes = type_width(values->children->type) + below / size_max(1, values->children->count);
    return sampled_elements(values) * size_max(1, element_bytes);
}

size_t rows_to_compute_at_once(const invocation *in, const vector *args) {
    size_t weight = 0;
    bool takes_nested = false;
    for (size_t i = 0; i < in->call->args.count; i++) {
        if (args[i].form == FORM_CONSTANT) continue;
        weight += weigh(&args[i]);
        takes_nested |= type_is_nested(args[i].type);
    }
    /* Such a result may only point into its arguments, which joining the slices would copy. */
    bool may_share = takes_nested && type_is_nested(in->call->type);
    if (weight <= (may_share ? LARGEST_SHARED_BYTES : SLICE_BYTES)) return in->count;
    return divide_up(in->count, divide_up(weight, SLICE_BYTES));
}

status evaluate_in_slices(invocation in, const vector *args, size_t rows_each, call_runner run, vector *out) {
    arena *scope = &in.cx->scratch;
    size_t slice_count = divide_up(in.count, rows_each);
    vector *results;
    TRY(ALLOCATE(scope, results, slice_count));
    for (size_t number = 0; number < slice_count; number++) {
        size_t start = number * rows_each;
        invocation slice = {in.cx, in.call, .count = size_min(rows_each, in.count - start)};
        vector *sliced; /* a result may point to these */
        TRY(check_interrupt(in.cx));
        TRY(ALLOCATE(scope, sliced, in.call->args.count));
        for (size_t i = 0; i < in.call->args.count; i++)
            TRY(vector_slice(scope, &args[i], start, slice.count, &sliced[i]));
        TRY(run(slice, sliced, &results[number]));
    }
    return vectors_concatenate(in.cx, results, slice_count, out);
}
