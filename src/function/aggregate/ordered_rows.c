#include "function/aggregate/ordered_rows.h"

#include "base/pacing.h"
#include "base/sorting.h"
#include "column/word_sort.h"

status ordered_rows_add(const aggregation *in, ordered_rows *rows, const aggregate_row *row) {
    const expr *call = in->call;
    if (rows->count == rows->made.count) {
        ordered_row fresh = {0};
        TRY(NEW(in->scope, fresh.operands, 1 + call->order.count));
        TRY(PUSH(in->scope, &rows->made, fresh));
    }
    ordered_row *kept = &rows->made.items[rows->count++];
    kept->position = row->position;
    for (size_t i = 0; i < call->order.count; i++)
        TRY(hold_value(in, call->order.items[i].key->type, &row->operands[call->args.count + i],
                       &kept->operands[1 + i]));
    return hold_value(in, call->args.items[0]->type, row->operands, kept->operands);
}

int compare_by_key(sort_key key, const datum *a, const datum *b) {
    int order = datum_compare(key.key->type, a, b);
    bool is_reversed = a->is_null || b->is_null ? !key.nulls_first : key.descending;
    return is_reversed ? (order < 0) - (order > 0) : order;
}

static int compare_rows(const void *first, const void *second, void *keys) {
    const ordered_row *a = first, *b = second;
    const sort_key_list *order = keys;
    for (size_t i = 0; i < order->count; i++) {
        int outcome = compare_by_key(order->items[i], &a->operands[1 + i].value, &b->operands[1 + i].value);
        if (outcome) return outcome;
    }
    return (a->position > b->position) - (a->position < b->position);
}

/* For one key that has order codes. Does nothing if some row's is NULL. */
static status sort_by_codes(ctx *cx, sort_key key, ordered_rows *rows, bool *done) {
    sort_item *items;
    ordered_row *sorted;
    TRY(ALLOCATE(&cx->scratch, items, rows->count));
    for (size_t i = 0; i < rows->count; i++) {
        const datum *value = ordered_operand(rows, i, 1);
        if (value->is_null) return OK;
        TRY(check_interrupt_at(cx, i));
        int64_t code = datum_order_code(key.key->type, value);
        items[i] = (sort_item){word_of_code(key.descending ? ~code : code), (uint32_t)i};
    }
    TRY(sort_many_by_word(cx, items, rows->count));
    TRY(ALLOCATE(&cx->scratch, sorted, rows->count));
    for (size_t i = 0; i < rows->count; i++) {
        TRY(check_interrupt_at(cx, i));
        sorted[i] = rows->made.items[items[i].ref];
    }
    memcpy(rows->made.items, sorted, rows->count * sizeof *sorted);
    *done = true;
    return OK;
}

status ordered_rows_sort(const aggregation *in, ordered_rows *rows) {
    sort_key_list order = in->call->order;
    bool done = rows->count < 2;
    if (!done && order.count == 1 && type_has_order_code(order.items[0].key->type)) {
        arena_mark mark = arena_save(&in->cx->scratch);
        TRY(sort_by_codes(in->cx, order.items[0], rows, &done));
        arena_rewind(&in->cx->scratch, mark);
    }
    return done ? OK : sort_items(in->cx, rows->made.items, rows->count, sizeof(ordered_row), compare_rows, &order);
}

void archive_ordered_rows(archive *a, const expr *call, void *state) {
    ordered_rows *rows = state;
    archive_list(a, &rows->made.items, &rows->count, &rows->made.capacity, sizeof(ordered_row));
    if (a->loads_into) rows->made.count = rows->count;
    for (size_t at = 0; at < rows->count; at++) {
        ordered_row *row = &rows->made.items[at];
        if (a->loads_into) row->operands = archive_room(a, 1 + call->order.count, sizeof(held_value));
        if (a->outcome != OK) return;
        ARCHIVE(a, row->position);
        archive_datum(a, call->args.items[0]->type, &row->operands[0].value);
        for (size_t i = 0; i < call->order.count; i++)
            archive_datum(a, call->order.items[i].key->type, &row->operands[1 + i].value);
    }
}
