#include "format/parquet/values.h"

#include "format/bytes.h"

static status check(ctx *cx, const value_decoder *values, bool sound) {
    return sound ? OK : fail_leaf(cx, values->leaf, "has a page with damaged or missing values");
}

static bool encoding_applies(int64_t encoding, physical_type physical) {
    switch (encoding) {
    case ENCODING_PLAIN:
    case ENCODING_PLAIN_DICTIONARY:
    case ENCODING_RLE_DICTIONARY: return true;
    case ENCODING_RLE: return physical == PHYSICAL_BOOLEAN;
    case ENCODING_DELTA_INTEGERS: return physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64;
    case ENCODING_DELTA_LENGTHS:
    case ENCODING_DELTA_STRINGS: return physical >= PHYSICAL_BYTES;
    case ENCODING_BYTE_STREAM_SPLIT: return physical != PHYSICAL_BOOLEAN && physical != PHYSICAL_BYTES;
    default: return false;
    }
}

static bool start_lengths(delta_decoder *lengths, str *input) {
    return delta_start(lengths, *input) && delta_find_rest(*lengths, input);
}

static bool start_encoding(value_decoder *values) {
    uint8_t width;
    switch (values->encoding) {
    case ENCODING_PLAIN:
        if (values->leaf->physical == PHYSICAL_BOOLEAN)
            values->runs = (run_decoder){.width = 1, .left = values->input.size * 8, .packed = values->input.data};
        return true;
    case ENCODING_RLE: values->runs.width = 1; return take_sized(&values->input, &values->runs.input);
    case ENCODING_DELTA_INTEGERS: return delta_start(&values->numbers, values->input);
    case ENCODING_DELTA_LENGTHS: return start_lengths(&values->numbers, &values->input);
    case ENCODING_DELTA_STRINGS:
        return start_lengths(&values->prefixes, &values->input) && start_lengths(&values->numbers, &values->input);
    case ENCODING_BYTE_STREAM_SPLIT: return values->input.size % values->leaf->width == 0;
    default:
        if (!take_byte(&values->input, &width)) return false;
        values->runs = (run_decoder){.input = values->input, .width = width};
        return width <= 32;
    }
}

status values_start(ctx *cx, value_decoder *values, int64_t encoding, str input) {
    if (!encoding_applies(encoding, values->leaf->physical))
        return fail_leaf(cx, values->leaf, "has an encoding that is unknown for its type");
    *values = (value_decoder){.leaf = values->leaf, .encoding = encoding, .input = input, .previous = values->previous};
    /* A page of NULLs may have no bytes for its values. The zeroed decoders then give none. */
    return check(cx, values, input.size == 0 || start_encoding(values));
}

static status decode_runs(ctx *cx, arena *scope, value_decoder *values, size_t count, const void **out) {
    uint32_t *numbers;
    TRY(ALLOCATE(scope, numbers, count));
    *out = numbers;
    return check(cx, values, runs_decode(KERNELS(cx, unpack_kernels), &values->runs, numbers, count));
}

static status decode_booleans(ctx *cx, arena *scope, value_decoder *values, size_t count, const void **out) {
    const void *numbers;
    int8_t *restrict booleans;
    TRY(decode_runs(cx, scope, values, count, &numbers));
    TRY(ALLOCATE(scope, booleans, count));
    for (size_t i = 0; i < count; i++)
        booleans[i] = (int8_t)(((const uint32_t *)numbers)[i] != 0);
    *out = booleans;
    return OK;
}

static status decode_plain_fixed(ctx *cx, arena *scope, value_decoder *values, size_t count, const void **out) {
    size_t width = values->leaf->width;
    str bytes = {0};
    TRY(check(cx, values, take_bytes(&values->input, count * width, &bytes)));
    *out = bytes.data;
    bool is_number = values->leaf->physical != PHYSICAL_FIXED_BYTES && values->leaf->physical != PHYSICAL_INT96;
    if (!is_number || (uintptr_t)bytes.data % width == 0) return OK;
    TRY(str_copy(scope, bytes, &bytes));
    *out = bytes.data;
    return OK;
}

static status check_length(ctx *cx, const value_decoder *values, size_t longest) {
    if (longest <= MAX_VALUE_BYTES) return OK;
    return fail(cx, ERR_LIMIT_EXCEEDED, NOWHERE, "%.*s has a value of more than %d bytes.",
                STR_ARGS(values->leaf->path), MAX_VALUE_BYTES);
}

static status decode_plain_strings(ctx *cx, arena *scope, value_decoder *values, size_t count, const void **out) {
    str input = values->input, *strings;
    TRY(check(cx, values, count <= input.size / sizeof(uint32_t)));
    TRY(ALLOCATE(scope, strings, count));
    size_t longest = 0;
    for (size_t i = 0; i < count; i++) {
        if (!take_sized(&input, &strings[i])) return check(cx, values, false);
        longest = size_max(longest, strings[i].size);
    }
    values->input = input;
    *out = strings;
    return check_length(cx, values, longest);
}

static status decode_split(ctx *cx, arena *scope, value_decoder *values, size_t count, const void **out) {
    size_t width = values->leaf->width, total = values->input.size / width;
    TRY(check(cx, values, count <= total - values->position));
    char *joined = arena_allocate(scope, count, width);
    TRY(allocated(joined));
    KERNELS(cx, unpack_kernels)->join_streams(joined, values->input.data + values->position, total, width, count);
    values->position += count;
    *out = joined;
    return OK;
}

static status decode_deltas(ctx *cx, arena *scope, const value_decoder *values, delta_decoder *numbers, size_t count,
                            uint64_t **out) {
    TRY(ALLOCATE(scope, *out, count));
    return check(cx, values, delta_decode(numbers, *out, count));
}

static status decode_delta_integers(ctx *cx, arena *scope, value_decoder *values, size_t count, const void **out) {
    uint64_t *wide;
    TRY(decode_deltas(cx, scope, values, &values->numbers, count, &wide));
    *out = wide;
    if (values->leaf->physical == PHYSICAL_INT64) return OK;
    uint32_t *narrow;
    TRY(ALLOCATE(scope, narrow, count));
    for (size_t i = 0; i < count; i++)
        narrow[i] = (uint32_t)wide[i];
    *out = narrow;
    return OK;
}

/* Turns suffixes into whole strings. */
static status add_prefixes(ctx *cx, arena *scope, value_decoder *values, str *strings, size_t count) {
    uint64_t *shared;
    TRY(decode_deltas(cx, scope, values, &values->prefixes, count, &shared));
    size_t total = 0, size = values->previous.size;
    for (size_t i = 0; i < count; i++) {
        shared[i] = (uint32_t)shared[i];
        TRY(check(cx, values, shared[i] <= size));
        size = shared[i] + strings[i].size;
        total += size;
    }
    char *next;
    TRY(ALLOCATE(scope, next, total));
    str previous = {values->previous.data, values->previous.size};
    for (size_t i = 0; i < count; i++) {
        if (shared[i]) memcpy(next, previous.data, shared[i]);
        memcpy(next + shared[i], strings[i].data, strings[i].size);
        previous = strings[i] = (str){next, shared[i] + strings[i].size};
        next += previous.size;
    }
    values->previous.size = 0;
    text_append(&values->previous, previous);
    return values->previous.failed ? ERR_OUT_OF_MEMORY : OK;
}

static status decode_delta_strings(ctx *cx, arena *scope, value_decoder *values, size_t count, const void **out) {
    uint64_t *sizes;
    str *strings;
    TRY(decode_deltas(cx, scope, values, &values->numbers, count, &sizes));
    TRY(ALLOCATE(scope, strings, count));
    for (size_t i = 0; i < count; i++)
        TRY(check(cx, values, take_bytes(&values->input, (uint32_t)sizes[i], &strings[i])));
    if (values->encoding == ENCODING_DELTA_STRINGS) TRY(add_prefixes(cx, scope, values, strings, count));
    *out = strings;
    bool is_fixed = values->leaf->physical == PHYSICAL_FIXED_BYTES;
    for (size_t i = 0; i < count; i++)
        TRY(is_fixed ? check(cx, values, strings[i].size == values->leaf->width)
                     : check_length(cx, values, strings[i].size));
    if (is_fixed) *out = strings[0].data; /* they lie end to end */
    return OK;
}

status values_decode(ctx *cx, arena *scope, value_decoder *values, size_t count, const void **out) {
    if (values_are_indices(values)) return decode_runs(cx, scope, values, count, out);
    if (values->leaf->physical == PHYSICAL_BOOLEAN) return decode_booleans(cx, scope, values, count, out);
    switch (values->encoding) {
    case ENCODING_DELTA_INTEGERS: return decode_delta_integers(cx, scope, values, count, out);
    case ENCODING_DELTA_LENGTHS:
    case ENCODING_DELTA_STRINGS: return decode_delta_strings(cx, scope, values, count, out);
    case ENCODING_BYTE_STREAM_SPLIT: return decode_split(cx, scope, values, count, out);
    default: break;
    }
    if (values->leaf->physical == PHYSICAL_BYTES) return decode_plain_strings(cx, scope, values, count, out);
    return decode_plain_fixed(cx, scope, values, count, out);
}
