/* page_index.c: cuts a row group wherever a page of a filtered column ends, and puts each stretch to the sieve. */
#include "format/parquet/page_index.h"

#include "format/parquet/statistics.h"

typedef struct indexed_column {
    offset_index offsets;
    column_index values;
    size_t next_page;
} indexed_column;

/* One stretch of rows, as a flow of one morsel that can only be asked for its bounds. */
typedef struct stretch {
    flow base;
    const bounds **limits;
} stretch;

static status check(ctx *cx, const parquet_leaf *leaf, bool sound) {
    return sound ? OK : fail_leaf(cx, leaf, "has a damaged page index");
}

static status read_index(ctx *cx, const group_source *source, const parquet_leaf *leaf, index_place place,
                         const thrift_shape *shape, void *out) {
    uint64_t size = source->opened->size;
    TRY(check(cx, leaf, (uint64_t)place.offset <= size && (uint64_t)place.size <= size - (uint64_t)place.offset));
    char *bytes;
    TRY(ALLOCATE(source->scope, bytes, (size_t)place.size));
    TRY(file_read(cx, source->opened, (uint64_t)place.offset, (size_t)place.size, bytes));
    if (source->bytes_read) *source->bytes_read += (size_t)place.size;
    status outcome = thrift_read(source->scope, &(str){bytes, (size_t)place.size}, shape, out);
    return outcome == ERR_FAILED_READ_FILE ? check(cx, leaf, false) : outcome;
}

status read_offset_index(ctx *cx, const group_source *source, const parquet_leaf *leaf, offset_index *out) {
    *out = (offset_index){0};
    index_place place = source->group->chunks.items[leaf->index].offset_index;
    if (place.size == 0) return OK;
    TRY(read_index(cx, source, leaf, place, &offset_index_shape, out));
    const page_location *pages = out->pages.items;
    bool is_usable = out->pages.count > 0 && pages[0].first_row == 0;
    /* Some writers list empty pages, or pages that start inside a row. */
    for (size_t i = 1; is_usable && i < out->pages.count; i++)
        is_usable = pages[i].first_row > pages[i - 1].first_row && pages[i].first_row < source->group->row_count &&
                    pages[i].offset > pages[i - 1].offset;
    if (!is_usable) out->pages.count = 0;
    return OK;
}

static status open_column(ctx *cx, const group_source *source, const parquet_node *node, indexed_column *out) {
    if (!node || node->children || !node->first_leaf || node->first_leaf->max_repetition) return OK;
    const parquet_leaf *leaf = node->first_leaf;
    index_place place = source->group->chunks.items[leaf->index].column_index;
    if (place.size) TRY(read_offset_index(cx, source, leaf, &out->offsets));
    size_t count = out->offsets.pages.count;
    if (count == 0) return OK;
    TRY(read_index(cx, source, leaf, place, &column_index_shape, &out->values));
    return check(cx, leaf,
                 out->values.null_pages.count == count && out->values.mins.count == count &&
                     out->values.maxes.count == count);
}

/* Leaves `*out` as it is if the page's own bounds are unknown. */
static status find_page_bounds(ctx *cx, const group_source *source, const parquet_leaf *leaf, type target,
                               const column_index *values, size_t index, const bounds **out) {
    if (values->null_pages.items[index]) return OK;
    chunk_statistics statistics = source->group->chunks.items[leaf->index].metadata.statistics;
    statistics.present |= thrift_bit(MIN_ID) | thrift_bit(MAX_ID);
    statistics.min = values->mins.items[index];
    statistics.max = values->maxes.items[index];
    const bounds *found;
    TRY(statistics_find_bounds(cx, source->scope, source->parquet, &statistics, leaf, target, &found));
    if (found) *out = found;
    return OK;
}

static bool stretch_bounds(const flow *self, size_t morsel, size_t column, bounds *out) {
    (void)morsel;
    const bounds *known = ((const stretch *)self)->limits[column];
    if (known) *out = *known;
    return known != NULL;
}

static size_t next_page_row(const indexed_column *column, size_t row_count) {
    if (column->next_page == column->offsets.pages.count) return row_count;
    return (size_t)column->offsets.pages.items[column->next_page].first_row;
}

static status add_range(arena *scope, row_range_list *ranges, row_range next) {
    if (ranges->count == 0 || ranges->items[ranges->count - 1].end < next.start) return PUSH(scope, ranges, next);
    ranges->items[ranges->count - 1].end = next.end;
    return OK;
}

status sift_pages(ctx *cx, const group_source *source, const sieve *by, field_list columns,
                  const parquet_node *const *nodes, const bounds *const *limits, row_range_list *out) {
    size_t row_count = (size_t)source->group->row_count;
    stretch current = {.base = {.morsel_count = 1, .find_bounds = stretch_bounds}};
    indexed_column *indexed;
    TRY(NEW(source->scope, indexed, by->columns.count));
    TRY(NEW(source->scope, current.limits, columns.count));
    for (size_t i = 0; i < by->columns.count; i++) {
        size_t column = by->columns.items[i];
        current.limits[column] = limits[column];
        TRY(open_column(cx, source, nodes[column], &indexed[i]));
    }
    *out = (row_range_list){0};
    for (row_range rows = {0}; rows.start < row_count; rows.start = rows.end) {
        rows.end = row_count;
        for (size_t i = 0; i < by->columns.count; i++) {
            size_t column = by->columns.items[i];
            if (next_page_row(&indexed[i], row_count) == rows.start) {
                current.limits[column] = limits[column];
                TRY(find_page_bounds(cx, source, nodes[column]->first_leaf, columns.items[column].type,
                                     &indexed[i].values, indexed[i].next_page++, &current.limits[column]));
            }
            rows.end = size_min(rows.end, next_page_row(&indexed[i], row_count));
        }
        if (by->may_pass(by, &current.base, 0)) TRY(add_range(source->scope, out, rows));
    }
    return OK;
}
