/* weight.c: how much lies behind a vector's rows, judged from a sample of them. */
#include "column/vector.h"

enum { SAMPLED_ROWS = 128 };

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
        list_range range = ((const list_range *)lists->data)[row];
        if (vector_is_null(lists, row) || range.count == 0 || range.start == last_start) continue;
        total += range.count;
        last_start = range.start;
    }
    return total * stride;
}

size_t vector_weight(const vector *values) {
    if (values->form == FORM_CONSTANT) return 0;
    storage layout = type_storage(values->type);
    if (layout == STORE_BYTES) return sampled_bytes(values);
    size_t below = 0;
    for (size_t i = 0; i < values->type.field_count; i++)
        below += vector_weight(&values->children[i]);
    if (layout != STORE_LIST) return below;
    size_t element_bytes = type_width(values->children->type) + below / size_max(1, values->children->count);
    return sampled_elements(values) * size_max(1, element_bytes);
}
