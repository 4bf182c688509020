#include "stream/operator/held_rows.h"

#include "base/sorting.h"

static bool points_elsewhere(type t) {
    return type_is_nested(t) || type_storage(t) == STORE_BYTES;
}

status hold_row(arena *scope, const batch *rows, size_t width, size_t row, datum **out) {
    TRY(ALLOCATE(scope, *out, width));
    for (size_t i = 0; i < width; i++) {
        const vector *column = &rows->columns[i];
        datum *value = &(*out)[i];
        TRY(vector_get(scope, column, row, value));
        if (points_elsewhere(column->type)) TRY(datum_copy(scope, column->type, value, value));
    }
    return OK;
}

status hold_column(arena *scope, const vector *values, size_t position, datum *const *rows) {
    bool copies = points_elsewhere(values->type);
    for (size_t i = 0; i < values->count; i++) {
        datum *value = &rows[i][position];
        TRY(vector_get(scope, values, i, value));
        if (copies) TRY(datum_copy(scope, values->type, value, value));
    }
    return OK;
}

status held_rows_insert(arena *scope, held_rows *list, held_row added) {
    size_t place = list->count;
    TRY(PUSH(scope, list, added));
    for (; place > 0 && list->items[place - 1].rank > added.rank; place--)
        list->items[place] = list->items[place - 1];
    list->items[place] = added;
    return OK;
}

static int compare_ranks(const void *first, const void *second, void *unused) {
    (void)unused;
    const held_row *a = first, *b = second;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

status held_rows_sort(ctx *cx, held_rows list, size_t in_order) {
    int64_t least = INT64_MAX;
    for (size_t i = in_order; i < list.count; i++)
        least = int64_min(least, list.items[i].rank);
    size_t first = held_rows_count_through((held_rows){list.items, in_order}, least);
    return sort_items(cx, list.items + first, list.count - first, sizeof *list.items, compare_ranks, NULL);
}

size_t held_rows_count_through(held_rows list, int64_t rank) {
    size_t low = 0, high = list.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (list.items[middle].rank <= rank)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void held_rows_drop_first(held_rows *list, size_t count) {
    if (count == 0) return;
    list->items += count;
    list->count -= count;
    list->capacity -= count;
}

status held_rows_append(arena *scope, held_rows *to, held_rows from, size_t first, size_t end) {
    for (size_t i = first; i < end; i++)
        TRY(PUSH(scope, to, from.items[i]));
    return OK;
}

void archive_held_rows(archive *a, const operator_input *input, held_rows *list) {
    ARCHIVE_LIST(a, *list);
    for (size_t row = 0; row < list->count; row++) {
        held_row *next = &list->items[row];
        if (a->loads_into) next->values = archive_room(a, input->operands.count, sizeof *next->values);
        if (a->outcome != OK) return;
        ARCHIVE(a, next->rank);
        for (size_t i = 0; i < input->operands.count; i++)
            archive_datum(a, input->operands.items[i]->type, &next->values[i]);
    }
}

status held_rows_to_batches(const operator_step *in, const operator_input *input, held_rows list,
                            timed_batch_list *out) {
    datum *values;
    TRY(ALLOCATE(in->scope, values, size_min(list.count, MAX_BATCH_ROWS)));
    for (size_t first = 0; first < list.count; first += MAX_BATCH_ROWS) {
        size_t count = size_min(MAX_BATCH_ROWS, list.count - first);
        timed_batch next = {0};
        TRY(batch_new(in->scope, input->operands.count, count, &next.rows));
        for (size_t column = 0; column < next.rows.width; column++) {
            for (size_t i = 0; i < count; i++)
                values[i] = list.items[first + i].values[column];
            TRY(vector_from_datums(in->scope, input->operands.items[column]->type, values, count,
                                   &next.rows.columns[column]));
        }
        if (input->has_time) TRY(event_times(in->scope, &next.rows.columns[input->time_column], &next.times));
        TRY(PUSH(in->scope, out, next));
        TRY(check_interrupt(in->cx));
    }
    return OK;
}
