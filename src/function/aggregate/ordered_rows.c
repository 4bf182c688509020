#include "function/aggregate/ordered_rows.h"

#include "base/sorting.h"

status ordered_rows_add(const aggregation *in, ordered_rows *rows, const aggregate_row *row) {
    const expr *call = in->call;
    datum *kept;
    TRY(ALLOCATE(in->scope, kept, 1 + call->order.count));
    TRY(datum_copy(in->scope, call->args.items[0]->type, row->operands, kept));
    for (size_t i = 0; i < call->order.count; i++)
        TRY(datum_copy(in->scope, call->order.items[i].key->type, &row->operands[call->args.count + i], &kept[1 + i]));
    return PUSH(in->scope, rows, (aggregate_row){kept, row->position});
}

int compare_order_keys(const expr *call, const datum *a, const datum *b) {
    for (size_t i = 0; i < call->order.count; i++) {
        sort_key key = call->order.items[i];
        int order = datum_compare(key.key->type, &a[i], &b[i]);
        bool is_reversed = a[i].is_null || b[i].is_null ? !key.nulls_first : key.descending;
        if (order) return is_reversed == (order < 0) ? 1 : -1;
    }
    return 0;
}

static int compare_rows(const void *first, const void *second, void *call) {
    const aggregate_row *a = first, *b = second;
    int order = compare_order_keys(call, a->operands + 1, b->operands + 1);
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

status ordered_rows_sort(const aggregation *in, ordered_rows *rows) {
    if (in->call->order.count == 0) return OK;
    return sort_items(in->cx, rows->items, rows->count, sizeof *rows->items, compare_rows, (void *)in->call);
}

void archive_ordered_rows(archive *a, const expr *call, void *state) {
    ordered_rows *rows = state;
    ARCHIVE_LIST(a, *rows);
    for (aggregate_row *row = rows->items; row < rows->items + rows->count; row++) {
        if (a->loads_into) row->operands = archive_room(a, 1 + call->order.count, sizeof(datum));
        if (a->outcome != OK) return;
        datum *values = (datum *)row->operands;
        ARCHIVE(a, row->position);
        archive_datum(a, call->args.items[0]->type, values);
        for (size_t i = 0; i < call->order.count; i++)
            archive_datum(a, call->order.items[i].key->type, &values[1 + i]);
    }
}
