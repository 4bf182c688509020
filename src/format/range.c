#include "format/range.h"

enum { MOST_MORSELS = 1 << 16 };

typedef struct range_table {
    table base;
    int64_t start, step;
} range_table;

typedef struct range_scan {
    flow base;
    const range_table *range;
    size_t width, rows_per_morsel;
} range_scan;

static int64_t value_at(const range_table *range, size_t row) {
    return (int64_t)((uint64_t)range->start + row * (uint64_t)range->step);
}

static size_t morsel_rows(const flow *self, size_t morsel) {
    const range_scan *scan = (const range_scan *)self;
    return size_min(scan->rows_per_morsel, self->row_estimate - morsel * scan->rows_per_morsel);
}

static bool morsel_bounds(const flow *self, size_t morsel, size_t column, bounds *out) {
    (void)column;
    const range_scan *scan = (const range_scan *)self;
    size_t row = morsel * scan->rows_per_morsel;
    int64_t first = value_at(scan->range, row), last = value_at(scan->range, row + morsel_rows(self, morsel) - 1);
    *out = (bounds){{.integer = int64_min(first, last)}, {.integer = int64_max(first, last)}};
    return true;
}

static status read_morsel(ctx *cx, flow *self, size_t morsel, receiver *to) {
    const range_scan *scan = (range_scan *)self;
    const range_table range = *scan->range;
    size_t row = morsel * scan->rows_per_morsel, end = row + morsel_rows(self, morsel);
    vector ids;
    TRY(vector_new(&cx->scratch, type_of(TYPE_BIGINT), size_min(cx->settings->batch_rows, end - row), &ids));
    for (; row < end; row += ids.count) {
        size_t count = size_min(cx->settings->batch_rows, end - row);
        for (size_t i = 0; i < count; i++)
            ((int64_t *)ids.data)[i] = value_at(&range, row + i);
        ids.count = count;
        TRY(emit(cx, to, &(batch){.count = count, .width = scan->width, .columns = &ids}));
    }
    return OK;
}

static status open_scan(ctx *cx, arena *scope, const table *self, const scan_request *request, flow **out) {
    range_scan *scan;
    TRY(NEW(scope, scan, 1));
    size_t rows = self->row_estimate, rows_per_morsel = size_max(cx->settings->morsel_rows, rows / MOST_MORSELS);
    *scan = (range_scan){
        .range = (const range_table *)self, .width = request->fields.count, .rows_per_morsel = rows_per_morsel};
    scan->base = (flow){.morsel_count = divide_up(rows, rows_per_morsel),
                        .row_estimate = rows,
                        .read = read_morsel,
                        .most_rows = morsel_rows,
                        .find_bounds = morsel_bounds};
    *out = &scan->base;
    return OK;
}

status range_table_create(arena *scope, int64_t start, int64_t end, int64_t step, table **out) {
    range_table *range;
    TRY(NEW(scope, range, 1));
    int128 distance = step > 0 ? (int128)end - start : (int128)start - end, stride = step > 0 ? step : -(int128)step;
    size_t rows = distance > 0 ? (size_t)((distance + stride - 1) / stride) : 0;
    *range = (range_table){
        .base = {.description = STR("range"), .row_estimate = rows, .scan = open_scan, .has_no_nulls = true},
        .start = start,
        .step = step};
    *out = &range->base;
    return PUSH(scope, &range->base.fields, (field){STR("id"), type_of(TYPE_BIGINT)});
}
