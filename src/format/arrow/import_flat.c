/* import_flat.c: Arrow's numbers, times and strings as vectors.
 * Invariant: what is handed out may be read ARENA_READ_SLACK past its end, which Arrow does not promise.
 *            So the values nearest the end of a buffer are copied, and the rest are used where they lie. */
#include "format/arrow/import.h"

#include <math.h>

enum { MOST_INLINE_BYTES = 12 };

static size_t buffer_rows(const arrow_read *read) {
    return (size_t)(read->column->array->offset + read->column->array->length);
}

static bool row_is_null(const arrow_read *read, size_t row) {
    return read->nulls && read->nulls[row];
}

static int64_t floor_quotient(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}

status arrow_unpack_bits(const arrow_read *read, size_t buffer, bool inverted, uint8_t **out) {
    const uint8_t *bits = (const uint8_t *)read->column->array->buffers[buffer] + read->first / 8;
    size_t lead = read->first % 8, byte_count = divide_up(lead + read->count, 8);
    uint64_t *words;
    TRY(ALLOCATE(read->scope, words, byte_count));
    for (size_t i = 0; i < byte_count; i++) {
        uint64_t byte = (uint8_t)(inverted ? ~bits[i] : bits[i]);
        uint64_t own_bits = byte * 0x0101010101010101 & 0x8040201008040201; /* byte n keeps bit n */
        words[i] = (own_bits + 0x7F7F7F7F7F7F7F7F) >> 7 & 0x0101010101010101;
    }
    *out = (uint8_t *)words + lead;
    return OK;
}

status arrow_read_in_place(const arrow_read *read, vector *out) {
    size_t width = read->column->layout->width, bytes_after = (buffer_rows(read) - read->first - read->count) * width;
    const char *values = (const char *)read->column->array->buffers[1] + read->first * width;
    if (bytes_after >= ARENA_READ_SLACK && (uintptr_t)values % width == 0) {
        out->data = (void *)values;
        out->stable = !read->nulls && !read->column->is_transient;
        return OK;
    }
    TRY(allocated(out->data = arena_allocate(read->scope, read->count, width)));
    memcpy(out->data, values, read->count * width);
    return OK;
}

/* A 256-bit decimal of at most 38 digits is all in its low half. */
static int128 wide_integer_at(const arrow_layout *layout, const void *values, size_t index) {
    if (layout->width > sizeof(int64_t)) {
        int128 wide;
        memcpy(&wide, (const char *)values + index * layout->width, sizeof wide);
        return wide;
    }
    int64_t narrow = arrow_integer_at(values, index, layout->width, layout->is_unsigned);
    return layout->is_unsigned ? (int128)(uint64_t)narrow : narrow;
}

/* Milliseconds or seconds to microseconds. Gives false when some row, perhaps a NULL one, needs a closer look. */
static bool scale_quickly(const arrow_read *read, int64_t *restrict out) {
    const char *values = (const char *)read->column->array->buffers[1] + read->first * sizeof(int64_t);
    uint64_t multiplier = (uint64_t)read->column->layout->multiplier, magnitudes = 0;
    for (size_t i = 0, count = read->count; i < count; i++) {
        int64_t value = arrow_integer_at(values, i, sizeof(int64_t), false);
        magnitudes |= (uint64_t)(value ^ value >> 63);
        out[i] = (int64_t)((uint64_t)value * multiplier);
    }
    return bit_width(magnitudes) + bit_width(multiplier) < 63;
}

static status read_integers(const arrow_read *read, vector *out) {
    const arrow_layout layout = *read->column->layout;
    const void *values = read->column->array->buffers[1];
    size_t width = type_width(layout.type);
    TRY(allocated(out->data = arena_allocate(read->scope, read->count, width)));
    if (layout.multiplier && layout.width == sizeof(int64_t) && scale_quickly(read, out->data)) return OK;
    for (size_t i = 0; i < read->count; i++) {
        int128 value = row_is_null(read, i) ? 0 : wide_integer_at(&layout, values, read->first + i);
        if (layout.multiplier) value *= layout.multiplier;
        if (layout.divisor) value = floor_quotient((int64_t)value, layout.divisor);
        bool fits = width == sizeof(int128) || value == (width == sizeof(int64_t) ? (int64_t)value : (int32_t)value);
        if (!fits)
            return fail(read->cx, layout.type.id == TYPE_DECIMAL ? ERR_CAST_OVERFLOW : ERR_DATETIME_OVERFLOW, NOWHERE,
                        "`%.*s` has a value beyond the range of %s.", STR_ARGS(layout.name),
                        type_name(read->cx, layout.type));
        switch (width) {
        case sizeof(int16_t): ((int16_t *)out->data)[i] = (int16_t)value; break;
        case sizeof(int32_t): ((int32_t *)out->data)[i] = (int32_t)value; break;
        case sizeof(int64_t): ((int64_t *)out->data)[i] = (int64_t)value; break;
        default: ((int128 *)out->data)[i] = value; break;
        }
    }
    return OK;
}

static float half_magnitude(int exponent, int fraction) {
    if (exponent == 0x1F) return fraction ? NAN : INFINITY;
    if (exponent == 0) return ldexpf((float)fraction, -24);
    return ldexpf((float)(fraction | 0x400), exponent - 25);
}

static status read_half_floats(const arrow_read *read, vector *out) {
    float *reals;
    TRY(ALLOCATE(read->scope, reals, read->count));
    for (size_t i = 0; i < read->count; i++) {
        int bits = (int)arrow_integer_at(read->column->array->buffers[1], read->first + i, sizeof(uint16_t), true);
        float magnitude = half_magnitude(bits >> 10 & 0x1F, bits & 0x3FF);
        reals[i] = bits >> 15 ? -magnitude : magnitude;
    }
    out->data = reals;
    return OK;
}

static status read_intervals(const arrow_read *read, vector *out) {
    const arrow_layout *layout = read->column->layout;
    calendar_interval *intervals;
    TRY(ALLOCATE(read->scope, intervals, read->count));
    for (size_t i = 0; i < read->count; i++) {
        const char *value = (const char *)read->column->array->buffers[1] + (read->first + i) * layout->width;
        int32_t first = (int32_t)arrow_integer_at(value, 0, sizeof(int32_t), false);
        int32_t second = (int32_t)arrow_integer_at(value, 1, sizeof(int32_t), false);
        if (layout->kind == LAYOUT_DAY_MILLISECOND)
            intervals[i] = (calendar_interval){.days = first, .microseconds = (int64_t)second * 1000};
        else
            intervals[i] =
                (calendar_interval){first, second, arrow_integer_at(value, 1, sizeof(int64_t), false) / 1000};
    }
    out->data = intervals;
    return OK;
}

/* Takes bytes [start, end) of a buffer of `size` bytes. */
static inline status take_bytes(const arrow_read *read, const char *buffer, size_t size, size_t start, size_t end,
                                str *out) {
    if (start > end || end > size || end - start > MAX_VALUE_BYTES)
        return fail_malformed_array(read->cx, read->column->layout, "a string lies outside its buffer or is too long");
    if (size - end < ARENA_READ_SLACK)
        return str_copy(read->scope, (str){start < end ? buffer + start : NULL, end - start}, out);
    *out = (str){buffer + start, end - start};
    return OK;
}

/* Inlined for each width of offset. */
static inline status read_bytes(const arrow_read *stretch, size_t width, str *out) {
    const arrow_read read = *stretch;
    const void *offsets = read.column->array->buffers[1];
    const char *bytes = read.column->array->buffers[2];
    size_t size = bytes ? (size_t)arrow_integer_at(offsets, buffer_rows(&read), width, false) : 0;
    size_t start = (size_t)arrow_integer_at(offsets, read.first, width, false);
    for (size_t i = 0; i < read.count; i++) {
        size_t end = (size_t)arrow_integer_at(offsets, read.first + i + 1, width, false);
        TRY(take_bytes(stretch, bytes, size, start, end, &out[i]));
        start = end;
    }
    return OK;
}

static status read_fixed_bytes(const arrow_read *read, str *out) {
    size_t width = read->column->layout->width;
    for (size_t i = 0; i < read->count; i++)
        TRY(take_bytes(read, read->column->array->buffers[1], buffer_rows(read) * width, (read->first + i) * width,
                       (read->first + i + 1) * width, &out[i]));
    return OK;
}

/* The buffers are the validity, the views, any number for long strings, and last the sizes of those. */
static status read_views(const arrow_read *read, str *out) {
    const void **buffers = read->column->array->buffers;
    size_t data_count = (size_t)read->column->array->n_buffers - 3, views_size = buffer_rows(read) * VIEW_BYTES;
    for (size_t i = 0; i < read->count; i++) {
        size_t at = (read->first + i) * VIEW_BYTES;
        const char *view = (const char *)buffers[1] + at;
        size_t size = row_is_null(read, i) ? 0 : (size_t)arrow_integer_at(view, 0, sizeof(int32_t), true);
        if (size <= MOST_INLINE_BYTES) {
            TRY(take_bytes(read, buffers[1], views_size, at + sizeof(int32_t), at + sizeof(int32_t) + size, &out[i]));
            continue;
        }
        size_t buffer = (size_t)arrow_integer_at(view, 2, sizeof(int32_t), true);
        size_t start = (size_t)arrow_integer_at(view, 3, sizeof(int32_t), true);
        if (buffer >= data_count)
            return fail_malformed_array(read->cx, read->column->layout, "a view names a buffer that is not there");
        size_t buffer_size = (size_t)arrow_integer_at(buffers[2 + data_count], buffer, sizeof(int64_t), false);
        TRY(take_bytes(read, buffers[2 + buffer], buffer_size, start, start + size, &out[i]));
    }
    return OK;
}

static status read_strings(const arrow_read *read, vector *out) {
    const arrow_layout *layout = read->column->layout;
    TRY(allocated(out->data = arena_allocate(read->scope, read->count, sizeof(str))));
    if (layout->kind == LAYOUT_BYTE_VIEWS) return read_views(read, out->data);
    if (layout->kind == LAYOUT_FIXED_BYTES) return read_fixed_bytes(read, out->data);
    if (layout->width == sizeof(int32_t)) return read_bytes(read, sizeof(int32_t), out->data);
    return read_bytes(read, sizeof(int64_t), out->data);
}

static status read_booleans(const arrow_read *read, vector *out) {
    uint8_t *truths;
    TRY(arrow_unpack_bits(read, 1, false, &truths));
    out->data = truths;
    return OK;
}

status arrow_read_flat(const arrow_read *read, vector *out) {
    switch (read->column->layout->kind) {
    case LAYOUT_BITS: return read_booleans(read, out);
    case LAYOUT_PLAIN: return arrow_read_in_place(read, out);
    case LAYOUT_INTEGER: return read_integers(read, out);
    case LAYOUT_HALF_FLOAT: return read_half_floats(read, out);
    case LAYOUT_DAY_MILLISECOND:
    case LAYOUT_MONTH_DAY_NANOSECOND: return read_intervals(read, out);
    default: return read_strings(read, out);
    }
}
