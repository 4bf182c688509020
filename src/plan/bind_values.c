#include "function/cast.h"
#include "function/coercion.h"
#include "function/evaluate.h"
#include "plan/binder.h"

static status bind_cells(binder *b, const ast_expr *row, expr_list *cells) {
    ast_expr *lone = (ast_expr *)row;
    size_t first = cells->count;
    TRY(bind_items(b, &(clause){.outer = b->outer},
                   row->kind == AST_ROW ? row->args : (ast_expr_list){.items = &lone, .count = 1}, cells));
    for (size_t i = first; i < cells->count; i++) {
        if (expr_is_constant(cells->items[i])) continue;
        status code = find_expr_kind(cells->items[i], EXPR_SUBQUERY)
                          ? ERR_UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY__SCALAR_SUBQUERY_IN_VALUES
                          : ERR_INVALID_INLINE_TABLE__CANNOT_EVALUATE_EXPRESSION_IN_INLINE_TABLE;
        return fail(b->cx, code, cells->items[i]->at, "VALUES can hold only constants.");
    }
    return OK;
}

static bool mixes_strings(type first, type second) {
    for (size_t i = 0; first.id == second.id && i < size_min(first.field_count, second.field_count); i++)
        if (mixes_strings(type_child(first, i), type_child(second, i))) return true;
    return first.id != TYPE_VOID && second.id != TYPE_VOID && (first.id == TYPE_STRING) != (second.id == TYPE_STRING);
}

status common_column_type(binder *b, type first, type second, type *out, bool *found) {
    *out = first;
    *found = type_same_shape(first, second);
    return *found ? OK : common_type(b->scope, first, second, b->cx->settings->ansi, out, found);
}

status common_type_keeping_strings(binder *b, type first, type second, type *out, bool *found) {
    TRY(common_type(b->scope, first, second, b->cx->settings->ansi, out, found));
    *found &= !mixes_strings(first, second);
    return OK;
}

static status compute_cell(binder *b, type t, expr **cell) {
    TRY(cast_implicit(b->cx, b->scope, *cell, t, cell));
    const expr *written = *cell;
    if (written->kind == EXPR_LITERAL) return OK;
    TRY(expr_new(b->cx, b->scope, EXPR_LITERAL, t, written->at, cell));
    status outcome = evaluate_constant(b->cx, b->scope, written, &(*cell)->value);
    if (!status_is_about_data(outcome)) return outcome;
    str reason;
    TRY(str_copy(b->scope, str_of(b->cx->error.message), &reason));
    return fail(b->cx, ERR_INVALID_INLINE_TABLE__FAILED_SQL_EXPRESSION_EVALUATION, written->at,
                "This value cannot be computed. %s", reason.data);
}

static status unify_column(binder *b, plan *values, size_t position, size_t width) {
    type shared = type_of(TYPE_VOID);
    for (size_t i = position; i < values->exprs.count; i += width) {
        const expr *cell = values->exprs.items[i];
        type so_far = shared;
        bool found;
        TRY(common_type_keeping_strings(b, so_far, cell->type, &shared, &found));
        if (!found)
            return fail(b->cx, ERR_INVALID_INLINE_TABLE__INCOMPATIBLE_TYPES_IN_INLINE_TABLE, cell->at,
                        "Column %zu of VALUES holds both %s and %s.", position + 1, type_name(b->cx, so_far),
                        type_name(b->cx, cell->type));
    }
    for (size_t i = position; i < values->exprs.count; i += width)
        TRY(compute_cell(b, shared, &values->exprs.items[i]));
    str name;
    TRY(str_format(b->scope, &name, "col%zu", position + 1));
    return PUSH(b->scope, &values->made, new_column(b->cx, name, shared));
}

status bind_values(binder *b, const ast_query *query, relation *out) {
    plan *values;
    TRY(plan_new(b->scope, PLAN_VALUES, NULL, NULL, &values));
    values->limit = query->args.count;
    size_t width = 0;
    for (size_t row = 0; row < query->args.count; row++) {
        TRY(bind_cells(b, query->args.items[row], &values->exprs));
        if (row == 0) width = values->exprs.count;
        if (values->exprs.count != (row + 1) * width)
            return fail(b->cx, ERR_INVALID_INLINE_TABLE__NUM_COLUMNS_MISMATCH, query->args.items[row]->at,
                        "Each row of these VALUES must have %zu columns.", width);
    }
    for (size_t position = 0; position < width; position++)
        TRY(unify_column(b, values, position, width));
    TRY(columns_append(b->scope, &values->columns, values->made));
    return relation_of(b, values, STR(""), out);
}
