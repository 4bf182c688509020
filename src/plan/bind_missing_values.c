/* bind_missing_values.c: a DataFrame's fillna, dropna and replace. The first two take NaN for missing too. */
#include "function/cast.h"
#include "plan/dataframe.h"

static status nan_as_null(binder *b, expr **value) {
    expr *null;
    if (!type_is_floating((*value)->type)) return OK;
    TRY(expr_literal(b->cx, b->scope, (*value)->type, NULL_DATUM, NOWHERE, &null));
    return expr_call(b->cx, b->scope, "nanvl", NOWHERE, value, *value, null);
}

static bool suits(type value, type column_type) {
    return type_is_numeric(value) ? type_is_numeric(column_type) : value.id == column_type.id;
}

static status cast_like(binder *b, expr *value, const expr *model, expr **out) {
    return cast_explicit(b->cx, b->scope, value, model->type, default_cast_mode(b->cx), NOWHERE, out);
}

static void assign(const relation *r, const expr *target, expr *value, expr **values) {
    for (size_t i = 0; target->kind == EXPR_COLUMN && i < r->names.count; i++)
        if (r->names.items[i].column.id == target->column && !r->names.items[i].hidden) values[i] = value;
}

status fill_nulls(binder *b, const ast_query *query, relation *r) {
    expr_list targets = {0}, fillers = {0};
    expr **values;
    TRY(NEW(b->scope, values, r->names.count));
    TRY(bind_listed_or_all(b, r, query->args, &targets));
    TRY(bind_items(b, &(clause){0}, query->step->values, &fillers));
    if (fillers.count != 1 && fillers.count != targets.count)
        return fail(b->cx, ERR_CONNECT_INVALID_PLAN__NA_FILL_VALUES_LENGTH_MISMATCH, NOWHERE,
                    "fillna takes one value, or one for each column.");
    for (size_t i = 0; i < targets.count; i++) {
        expr *value = targets.items[i], *filler = fillers.items[fillers.count == 1 ? 0 : i];
        if (fillers.count == 1 && !suits(filler->type, value->type)) continue;
        TRY(cast_like(b, filler, value, &filler));
        TRY(nan_as_null(b, &value));
        TRY(expr_call(b->cx, b->scope, "coalesce", NOWHERE, &value, value, filler));
        assign(r, targets.items[i], value, values);
    }
    return redefine_columns(b, values, r);
}

/* By halves, so that the tree stays low. */
static status count_true(binder *b, expr **tests, size_t count, expr **out) {
    if (count == 0) return literal_integer(b, TYPE_INT, 0, out);
    if (count == 1) return cast_explicit(b->cx, b->scope, *tests, type_of(TYPE_INT), CAST_TRY, NOWHERE, out);
    expr *first, *second;
    TRY(count_true(b, tests, count / 2, &first));
    TRY(count_true(b, tests + count / 2, count - count / 2, &second));
    return expr_call(b->cx, b->scope, "+", NOWHERE, out, first, second);
}

status drop_nulls(binder *b, const ast_query *query, relation *r) {
    expr_list tests = {0};
    expr *condition, *least;
    TRY(bind_listed_or_all(b, r, query->args, &tests));
    for (expr **test = tests.items; test < tests.items + tests.count; test++) {
        TRY(nan_as_null(b, test));
        TRY(expr_call(b->cx, b->scope, "isnotnull", NOWHERE, test, *test));
    }
    if (query->step->least == SIZE_MAX) {
        TRY(join_conjuncts(b->cx, b->scope, tests, &condition));
    } else {
        TRY(count_true(b, tests.items, tests.count, &condition));
        TRY(literal_integer(b, TYPE_BIGINT, (int64_t)query->step->least, &least));
        TRY(expr_call(b->cx, b->scope, ">=", NOWHERE, &condition, condition, least));
    }
    return plan_filter(b->scope, condition, &r->plan);
}

static status replace_in(binder *b, expr *target, expr_list pairs, expr **out) {
    expr_list branches = {0};
    for (size_t i = 0; i < pairs.count; i += 2) {
        expr *test, *replacement;
        TRY(expr_call(b->cx, b->scope, "=", NOWHERE, &test, target, pairs.items[i]));
        TRY(cast_like(b, pairs.items[i + 1], target, &replacement));
        TRY(PUSH(b->scope, &branches, test));
        TRY(PUSH(b->scope, &branches, replacement));
    }
    TRY(PUSH(b->scope, &branches, target));
    return expr_call_list(b->cx, b->scope, "case", NOWHERE, branches, out);
}

status replace_values(binder *b, const ast_query *query, relation *r) {
    expr_list targets = {0}, pairs = {0};
    expr **values;
    TRY(NEW(b->scope, values, r->names.count));
    TRY(bind_listed_or_all(b, r, query->args, &targets));
    TRY(bind_items(b, &(clause){0}, query->step->values, &pairs));
    for (size_t i = 0; pairs.count && i < targets.count; i++) {
        expr *value;
        if (targets.items[i]->kind != EXPR_COLUMN)
            return fail(b->cx, ERR_UNSUPPORTED_FEATURE__REPLACE_NESTED_COLUMN, targets.items[i]->at,
                        "replace works on columns, not on their fields.");
        if (!suits(pairs.items[0]->type, targets.items[i]->type)) continue;
        TRY(replace_in(b, targets.items[i], pairs, &value));
        assign(r, targets.items[i], value, values);
    }
    return redefine_columns(b, values, r);
}
