/* layout.c: where events have each of a target's columns. */
#include "pipeline/cdc/shard.h"

static status find_columns(ctx *cx, arena *scope, field_list fields, str_list names, index_list *out) {
    for (size_t i = 0; i < names.count; i++) {
        size_t position = field_named(cx, fields, names.items[i]);
        if (position == fields.count)
            return fail(cx, ERR_AUTOCDC_COLUMNS_NOT_FOUND_IN_SCHEMA, NOWHERE, "The target has no column `%.*s`.",
                        STR_ARGS(names.items[i]));
        TRY(PUSH(scope, out, position));
    }
    return OK;
}

static status list_fields(ctx *cx, arena *scope, const cdc_rules *rules, field_list columns, event_layout *out) {
    str_list period = {(str[]){STR(CDC_START_COLUMN), STR(CDC_END_COLUMN)}, rules->keeps_history ? 2 : 0};
    for (size_t i = 0; i < columns.count; i++) {
        str name = columns.items[i].name;
        if (period.count && (str_same_name(name, period.items[0]) || str_same_name(name, period.items[1]))) continue;
        TRY(PUSH(scope, &out->fields, columns.items[i]));
        TRY(PUSH(scope, &out->target_columns, i));
    }
    out->width = out->fields.count;
    TRY(PUSH(scope, &out->fields, (field){STR(CDC_SEQUENCE_COLUMN), rules->sequence}));
    TRY(PUSH(scope, &out->fields, (field){STR(CDC_DELETED_COLUMN), type_of(TYPE_BOOLEAN)}));
    return find_columns(cx, scope, columns, period, &out->target_columns);
}

static status list_orders(arena *scope, event_layout *out) {
    for (size_t i = 0; i < out->keys.count; i++)
        TRY(PUSH(scope, &out->event_order, (sort_column){out->keys.items[i], .nulls_first = true}));
    TRY(PUSH(scope, &out->event_order, (sort_column){sequence_field(out), .nulls_first = true}));
    out->row_order = (key_list){out->event_order.items, out->keys.count + out->keeps_history};
    return OK;
}

/* Without history, the ledger holds only the last sequence of each key. */
static status list_ledger_fields(arena *scope, event_layout *out) {
    for (size_t i = 0; i < out->fields.count; i++) {
        bool is_needed = out->keeps_history || i >= out->width;
        for (size_t key = 0; key < out->keys.count; key++)
            is_needed |= out->keys.items[key] == i;
        if (is_needed) TRY(PUSH(scope, &out->ledger_fields, i));
    }
    return OK;
}

static status fill_vector(arena *scope, type t, datum value, vector *out) {
    TRY(vector_constant(scope, t, &value, MAX_BATCH_ROWS, out));
    return vector_flatten(scope, out, out);
}

status event_layout_create(ctx *cx, arena *scope, const cdc_rules *rules, field_list columns, event_layout *out) {
    *out = (event_layout){.keeps_history = rules->keeps_history};
    TRY(list_fields(cx, scope, rules, columns, out));
    TRY(find_columns(cx, scope, out->fields, rules->keys, &out->keys));
    TRY(find_columns(cx, scope, out->fields, rules->tracked, &out->tracked));
    TRY(list_orders(scope, out));
    TRY(list_ledger_fields(scope, out));
    TRY(NEW(scope, out->blanks, out->fields.count));
    for (size_t i = 0; i < out->fields.count; i++)
        TRY(fill_vector(scope, out->fields.items[i].type, (datum){.is_null = i != deleted_field(out)},
                        &out->blanks[i]));
    return fill_vector(scope, type_of(TYPE_BOOLEAN), (datum){.integer = 1}, &out->all_deleted);
}
