/* import_column.c: checks Arrow arrays, and reads the nested and encoded ones. */
#include "format/arrow/import.h"
#include "value/variant/variant.h"

status fail_malformed_array(ctx *cx, const arrow_layout *layout, const char *fault) {
    return fail(cx, ERR_INVALID_ARGUMENT, NOWHERE, "The Arrow array `%.*s` is malformed: %s.", STR_ARGS(layout->name),
                fault);
}

size_t arrow_buffer_count(layout_kind kind) {
    switch (kind) {
    case LAYOUT_NULL:
    case LAYOUT_RUNS: return 0;
    case LAYOUT_FIXED_LIST:
    case LAYOUT_STRUCT:
    case LAYOUT_VARIANT: return 1;
    case LAYOUT_BYTES:
    case LAYOUT_BYTE_VIEWS:
    case LAYOUT_LIST_VIEWS: return 3;
    default: return 2;
    }
}

size_t arrow_buffer_size(const arrow_layout *layout, const arrow_array *array, size_t buffer) {
    size_t length = (size_t)array->length;
    if (buffer == 0) return array->null_count ? divide_up(length, 8) : 0;
    if (layout->kind == LAYOUT_BYTES && buffer == 2)
        return (size_t)arrow_integer_at(array->buffers[1], length, layout->width, false);
    switch (layout->kind) {
    case LAYOUT_BITS: return divide_up(length, 8);
    case LAYOUT_BYTE_VIEWS: return buffer == 1 ? length * VIEW_BYTES : 0;
    case LAYOUT_BYTES:
    case LAYOUT_LIST: return (length + 1) * layout->width;
    default: return length * layout->width;
    }
}

static bool fits_layout(const arrow_layout *layout, const arrow_array *array) {
    int64_t needed = (int64_t)arrow_buffer_count(layout->kind);
    if (!array || array->length < 0 || array->offset < 0 || array->n_buffers < needed) return false;
    bool has_bytes = array->length > 0 && (layout->kind != LAYOUT_FIXED_BYTES || layout->width > 0);
    if (has_bytes && needed > 1 && !array->buffers[1]) return false;
    return layout->kind == LAYOUT_DICTIONARY || (size_t)array->n_children == layout->child_count;
}

static bool same_array(const arrow_array *a, const arrow_array *b) {
    return a->length == b->length && a->offset == b->offset && a->n_buffers == b->n_buffers && a->n_buffers > 0 &&
           a->n_children == 0 && !a->dictionary &&
           memcmp(a->buffers, b->buffers, (size_t)a->n_buffers * sizeof(void *)) == 0;
}

static bool same_entries(const dictionary *known, const vector *values) {
    if (!known || known->count != values->count) return false;
    for (size_t i = 0; i < known->count; i++)
        if (!str_equal(known->entries[i], vector_str(values, i))) return false;
    return true;
}

static status read_flattened(ctx *cx, arena *scope, const arrow_column *column, size_t start, size_t count,
                             vector *out) {
    TRY(arrow_column_read(cx, scope, column, start, count, out));
    return vector_flatten(scope, out, out);
}

status arrow_column_make_dictionary(ctx *cx, arena *home, arrow_column *column) {
    type_id id = column->decoded.type.id;
    if ((id != TYPE_STRING && id != TYPE_BINARY) || column->decoded.count == 0) return OK;
    dictionary *made;
    TRY(NEW(home, made, 1));
    *made = (dictionary){next_serial(cx), column->decoded.count, column->decoded.data, .stable = !column->is_transient};
    column->dictionary = made;
    return OK;
}

/* Chunks that have the same strings share one dictionary, so that work on its entries is done once. */
status arrow_column_decode(ctx *cx, arena *home, const arrow_column *previous, arrow_column *column) {
    size_t last = column->layout->child_count - 1;
    const arrow_column *values = &column->children[last];
    if (previous && same_array(previous->children[last].array, values->array)) {
        column->decoded = previous->decoded;
        column->dictionary = previous->dictionary;
        return OK;
    }
    if (values->array->length >= NO_ROW) return fail_malformed_array(cx, column->layout, "it has too many entries");
    TRY(read_flattened(cx, home, values, 0, (size_t)values->array->length, &column->decoded));
    if (!previous || !same_entries(previous->dictionary, &column->decoded))
        return arrow_column_make_dictionary(cx, home, column);
    column->dictionary = previous->dictionary;
    return OK;
}

status arrow_column_open(ctx *cx, arena *home, const arrow_layout *layout, const arrow_array *array,
                         const arrow_column *previous, arrow_column *out) {
    if (!fits_layout(layout, array)) return fail_malformed_array(cx, layout, "it does not fit its schema");
    *out = (arrow_column){.layout = layout, .array = array};
    TRY(NEW(home, out->children, layout->child_count));
    for (size_t i = 0; i < layout->child_count; i++) {
        const arrow_array *child = layout->kind == LAYOUT_DICTIONARY ? array->dictionary : array->children[i];
        TRY(arrow_column_open(cx, home, &layout->children[i], child, previous ? &previous->children[i] : NULL,
                              &out->children[i]));
    }
    bool is_encoded = layout->kind == LAYOUT_DICTIONARY || layout->kind == LAYOUT_RUNS;
    return is_encoded ? arrow_column_decode(cx, home, previous, out) : OK;
}

/* Gives the decoded values that `indices` pick. They are all in range, even under NULLs. */
static status pick_decoded(const arrow_read *read, const uint32_t *indices, vector *out) {
    const vector *decoded = &read->column->decoded;
    if (read->column->dictionary) {
        out->form = FORM_DICTIONARY;
        out->data = (void *)indices;
        out->dictionary = read->column->dictionary;
    } else {
        TRY(vector_take(read->scope, decoded, indices, read->count, out));
    }
    out->nulls = read->nulls;
    if (!decoded->nulls) return OK;
    out->stable = false;
    TRY(vector_allow_nulls(read->scope, out));
    for (size_t i = 0; i < read->count; i++)
        out->nulls[i] |= decoded->nulls[indices[i]];
    return OK;
}

/* Inlined for each width, so that it is vectorised. Gives whether all are below `limit`. */
static inline bool widen_indices(const arrow_read *read, size_t width, uint32_t limit, uint32_t *restrict out) {
    const char *indices = (const char *)read->column->array->buffers[1] + read->first * width;
    uint32_t outside = 0;
    for (size_t i = 0, count = read->count; i < count; i++) {
        uint64_t index = (uint64_t)arrow_integer_at(indices, i, width, true);
        out[i] = (uint32_t)index;
        outside |= (uint32_t)(index >> 32) | (out[i] >= limit);
    }
    return !outside;
}

static status convert_indices(const arrow_read *read, uint32_t limit, const uint32_t **out) {
    uint32_t *indices;
    TRY(ALLOCATE(read->scope, indices, read->count));
    *out = indices;
    size_t width = read->column->layout->width;
    bool inside;
    switch (width) {
    case 1: inside = widen_indices(read, 1, limit, indices); break;
    case 2: inside = widen_indices(read, 2, limit, indices); break;
    case 4: inside = widen_indices(read, 4, limit, indices); break;
    default: inside = widen_indices(read, 8, limit, indices); break;
    }
    for (size_t i = 0; i < read->count && !inside; i++) {
        if (read->nulls && read->nulls[i])
            indices[i] = 0;
        else if ((uint64_t)arrow_integer_at(read->column->array->buffers[1], read->first + i, width, true) >= limit)
            return fail_malformed_array(read->cx, read->column->layout, "an index lies outside its dictionary");
    }
    return OK;
}

static bool all_below(const uint32_t *indices, size_t count, uint32_t limit) {
    uint32_t outside = 0;
    for (size_t i = 0; i < count; i++)
        outside |= indices[i] >= limit;
    return !outside;
}

static status read_dictionary(const arrow_read *read, vector *out) {
    uint32_t limit = (uint32_t)read->column->decoded.count;
    const uint32_t *indices = NULL;
    if (read->column->layout->width == sizeof(uint32_t) && !read->nulls) {
        TRY(arrow_read_in_place(read, out));
        if (all_below(out->data, read->count, limit)) indices = out->data;
    }
    if (!indices) TRY(convert_indices(read, limit, &indices));
    return limit ? pick_decoded(read, indices, out) : vector_new_null(read->scope, out->type, read->count, out);
}

static size_t run_end(const arrow_column *ends, size_t run) {
    return (size_t)arrow_integer_at(ends->array->buffers[1], (size_t)ends->array->offset + run, ends->layout->width,
                                    false);
}

static status read_runs(const arrow_read *read, vector *out) {
    const arrow_column *ends = read->column->children;
    size_t run_count = size_min((size_t)ends->array->length, read->column->decoded.count), run = 0;
    for (size_t high = run_count; run < high;) {
        size_t middle = (run + high) / 2;
        if (run_end(ends, middle) <= read->first)
            run = middle + 1;
        else
            high = middle;
    }
    uint32_t *indices;
    TRY(ALLOCATE(read->scope, indices, read->count));
    for (size_t i = 0; i < read->count; i++) {
        while (run < run_count && run_end(ends, run) <= read->first + i)
            run++;
        if (run == run_count) return fail_malformed_array(read->cx, read->column->layout, "its runs end too soon");
        indices[i] = (uint32_t)run;
    }
    return pick_decoded(read, indices, out);
}

typedef struct extent {
    size_t start, end;
} extent;

static extent list_extent(const arrow_read *read, size_t row) {
    if (read->nulls && read->nulls[row]) return (extent){0};
    const arrow_layout *layout = read->column->layout;
    const void **buffers = read->column->array->buffers;
    size_t at = read->first + row;
    if (layout->kind == LAYOUT_FIXED_LIST) return (extent){at * layout->width, (at + 1) * layout->width};
    size_t start = (size_t)arrow_integer_at(buffers[1], at, layout->width, false);
    if (layout->kind == LAYOUT_LIST)
        return (extent){start, (size_t)arrow_integer_at(buffers[1], at + 1, layout->width, false)};
    return (extent){start, start + (size_t)arrow_integer_at(buffers[2], at, layout->width, false)};
}

static status read_lists(const arrow_read *read, vector *out) {
    extent used = {.start = SIZE_MAX};
    for (size_t i = 0; i < read->count; i++) {
        extent list = list_extent(read, i);
        if (list.start > list.end) return fail_malformed_array(read->cx, read->column->layout, "its offsets fall");
        if (list.start < list.end) used = (extent){size_min(used.start, list.start), size_max(used.end, list.end)};
    }
    used.start = size_min(used.start, used.end);
    if (used.end - used.start >= NO_ROW) return ERR_LIMIT_EXCEEDED;
    list_range *ranges;
    TRY(NEW(read->scope, ranges, read->count));
    for (size_t i = 0; i < read->count; i++) {
        extent list = list_extent(read, i);
        if (list.start < list.end)
            ranges[i] = (list_range){(uint32_t)(list.start - used.start), (uint32_t)(list.end - list.start)};
    }
    vector *elements;
    TRY(NEW(read->scope, elements, 1));
    TRY(read_flattened(read->cx, read->scope, read->column->children, used.start, used.end - used.start, elements));
    out->data = ranges;
    out->children = out->type.id == TYPE_MAP ? elements->children : elements;
    return OK;
}

static status read_fields(const arrow_read *read, vector **out) {
    size_t count = read->column->layout->child_count;
    TRY(NEW(read->scope, *out, count));
    for (size_t i = 0; i < count; i++)
        TRY(read_flattened(read->cx, read->scope, &read->column->children[i], read->first, read->count, &(*out)[i]));
    return OK;
}

static status read_variants(const arrow_read *read, vector *out) {
    vector *parts;
    str *joined;
    TRY(read_fields(read, &parts));
    TRY(NEW(read->scope, joined, read->count));
    TRY(vector_allow_nulls(read->scope, out));
    size_t metadata = str_equal(read->column->layout->children[1].name, STR("metadata"));
    for (size_t i = 0; i < read->count; i++) {
        out->nulls[i] |= vector_is_null(&parts[0], i) || vector_is_null(&parts[1], i);
        if (out->nulls[i]) continue;
        text both = {.scope = read->scope};
        text_append(&both, vector_str(&parts[metadata], i));
        text_append(&both, vector_str(&parts[!metadata], i));
        TRY(text_finish(&both, &joined[i]));
        if (!variant_is_valid(joined[i]) || variant_metadata_size(joined[i]) != vector_str(&parts[metadata], i).size)
            return fail(read->cx, ERR_MALFORMED_VARIANT, NOWHERE, "An Arrow column holds bytes that are no VARIANT.");
    }
    out->data = joined;
    return OK;
}

status arrow_column_read(ctx *cx, arena *scope, const arrow_column *column, size_t start, size_t count, vector *out) {
    const arrow_layout *layout = column->layout;
    const arrow_array *array = column->array;
    if (start > (size_t)array->length || count > (size_t)array->length - start)
        return fail_malformed_array(cx, layout, "it is shorter than its parent needs");
    if (count == 0) return vector_new(scope, layout->type, 0, out);
    if (layout->kind == LAYOUT_NULL) return vector_new_null(scope, layout->type, count, out);
    arrow_read read = {cx, scope, column, (size_t)array->offset + start, count};
    if (layout->kind != LAYOUT_RUNS && array->null_count != 0 && array->buffers[0]) {
        TRY(arrow_unpack_bits(&read, 0, true, &read.nulls));
        if (!memchr(read.nulls, 1, count)) read.nulls = NULL;
    }
    *out = (vector){.type = layout->type, .count = count, .nulls = read.nulls};
    switch (layout->kind) {
    case LAYOUT_DICTIONARY: return read_dictionary(&read, out);
    case LAYOUT_RUNS: return read_runs(&read, out);
    case LAYOUT_FIXED_LIST:
    case LAYOUT_LIST:
    case LAYOUT_LIST_VIEWS: return read_lists(&read, out);
    case LAYOUT_VARIANT: return read_variants(&read, out);
    case LAYOUT_STRUCT:
        TRY(read_fields(&read, &out->children));
        return allocated(out->data = arena_allocate(scope, 0, 0));
    default: return arrow_read_flat(&read, out);
    }
}
