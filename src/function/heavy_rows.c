#include "function/heavy_rows.h"

#include "function/collection/list.h"

enum { SLICE_BYTES = 2 << 20, LARGEST_SHARED_BYTES = 32 << 20 };

size_t rows_to_compute_at_once(const invocation *in, const vector *args) {
    size_t weight = 0;
    bool takes_nested = false;
    for (size_t i = 0; i < in->call->args.count; i++) {
        weight += vector_weight(&args[i]);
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
