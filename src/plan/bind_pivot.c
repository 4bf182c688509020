/* bind_pivot.c: PIVOT is an aggregate with a filter for each choice. UNPIVOT is a call of stack. */
#include "function/cast.h"
#include "function/coercion.h"
#include "function/evaluate.h"
#include "plan/binder.h"

typedef struct restriction {
    binder *b;
    expr *test;
} restriction;

static status restrict_aggregate(void *state, expr *e, expr **replacement) {
    const restriction *rows = state;
    binder *b = rows->b;
    if (e->kind != EXPR_CALL || e->function->kind != FUNCTION_AGGREGATE) return OK;
    TRY(expr_clone(b->scope, e, replacement));
    (*replacement)->filter = rows->test;
    return e->filter ? expr_call(b->cx, b->scope, "and", e->at, &(*replacement)->filter, rows->test, e->filter) : OK;
}

static status name_choice(binder *b, const ast_expr *written, expr *value, str *out) {
    datum spelling = {.bytes = value->name};
    if (written->aliases.count == 0) {
        TRY(cast_implicit(b->cx, b->scope, value, type_of(TYPE_STRING), &value));
        TRY(evaluate_constant(b->cx, b->scope, value, &spelling));
    }
    *out = spelling.is_null ? STR("null") : spelling.bytes;
    return OK;
}

static status bind_choice(binder *b, const clause *in, const ast_expr *written, expr *key, expr **test, str *name) {
    expr *value;
    TRY(bind_foldable(b, in, written, ERR_NON_LITERAL_PIVOT_VALUES, "Each value after PIVOT's IN", &value));
    TRY(name_choice(b, written, value, name));
    type given = value->type;
    status outcome = cast_explicit(b->cx, b->scope, value, key->type, default_cast_mode(b->cx), written->at, &value);
    if (status_is_about_data(outcome))
        return fail(b->cx, ERR_PIVOT_VALUE_DATA_TYPE_MISMATCH, written->at, "This value is %s, but the key is %s.",
                    type_name(b->cx, given), type_name(b->cx, key->type));
    TRY(outcome);
    return expr_call(b->cx, b->scope, "<=>", written->at, test, key, value);
}

/* The columns that are listed, or else the visible ones that none of `used` reads. */
static status other_columns(binder *b, const ast_pivot *written, const relation *input, expr_list used,
                            expr_list *out) {
    if (written->lists_others) return bind_items(b, &(clause){.input = input}, written->others, out);
    column_list read = {0};
    expr_list all = {0};
    for (size_t i = 0; i < used.count; i++)
        TRY(expr_collect_columns(b->scope, used.items[i], &read));
    TRY(relation_exprs(b, input, &all));
    for (size_t i = 0; i < all.count; i++)
        if (!expr_uses_any(all.items[i], read)) TRY(PUSH(b->scope, out, all.items[i]));
    return OK;
}

/* When every result is a number or a boolean, Spark gives NULL for a choice without rows, even from count(). */
static bool empty_means_null(expr_list values) {
    for (size_t i = 0; i < values.count; i++)
        if (!type_is_numeric(values.items[i]->type) && values.items[i]->type.id != TYPE_BOOLEAN) return false;
    return true;
}

static status add_cells(binder *b, expr_list values, expr *test, str choice, expr_list *out) {
    expr *has_rows = NULL;
    if (empty_means_null(values)) {
        TRY(literal_integer(b, TYPE_BOOLEAN, true, &has_rows));
        TRY(expr_call(b->cx, b->scope, "max", test->at, &has_rows, has_rows));
    }
    for (size_t i = 0; i < values.count; i++) {
        expr *cell = values.items[i];
        str name = choice;
        if (values.count > 1) TRY(str_format(b->scope, &name, "%.*s_%.*s", STR_ARGS(choice), STR_ARGS(cell->name)));
        if (has_rows) TRY(expr_call(b->cx, b->scope, "case", cell->at, &cell, has_rows, cell));
        TRY(expr_rewrite(b->scope, cell, restrict_aggregate, &(restriction){b, test}, &cell));
        TRY(expr_renamed(b->scope, cell, name, &cell));
        TRY(PUSH(b->scope, out, cell));
    }
    return OK;
}

static status plan_cells(binder *b, grouping *groups, expr_list cells, span at, plan **node) {
    TRY(plan_groups(b, groups, node));
    for (size_t i = 0; i < cells.count; i++) {
        status outcome = read_groups(b, groups, CLAUSE_SELECT, &cells.items[i]);
        if (outcome == ERR_MISSING_AGGREGATION || outcome == ERR_MISSING_GROUP_BY)
            return fail(b->cx, ERR__LEGACY_ERROR_TEMP_1006, at, "PIVOT can use columns only inside aggregates.");
        TRY(outcome);
    }
    TRY(finish_groups(b, groups));
    for (size_t i = 0; i < cells.count; i++) {
        if (find_expr_kind(cells.items[i], EXPR_WINDOW))
            return fail_unsupported(b->cx, at, "a window function in PIVOT");
        TRY(require_scalar(b, cells.items[i], "PIVOT"));
        TRY(lift_subqueries(b, &cells.items[i], node));
    }
    return plan_project(b->cx, b->scope, cells, node);
}

status bind_pivot(binder *b, const ast_query *query, relation *out) {
    const ast_pivot *written = &query->pivot;
    relation input;
    expr_list values = {0}, keys = {0}, cells = {0};
    grouping groups = {0};
    TRY(bind_query(b, query->input, &input));
    clause in = {.input = &input};
    TRY(bind_items(b, &in, written->values, &values));
    TRY(bind_items(b, &in, written->keys, &keys));
    expr *key = keys.items[0];
    if (keys.count > 1) TRY(bind_row(b, keys, query->at, &key));
    if (!type_is_orderable(key->type))
        return fail(b->cx, ERR_INCOMPARABLE_PIVOT_COLUMN, key->at, "Values of type %s cannot be compared.",
                    type_name(b->cx, key->type));
    for (size_t i = 0; i < values.count; i++)
        TRY(PUSH(b->scope, &keys, values.items[i]));
    TRY(other_columns(b, written, &input, keys, &groups.keys));
    for (size_t i = 0; i < groups.keys.count; i++) {
        TRY(check_group_key(b, groups.keys.items[i], query->at));
        TRY(PUSH(b->scope, &cells, groups.keys.items[i]));
    }
    for (size_t i = 0; i < written->choices.count; i++) {
        expr *test;
        str name = {0};
        TRY(bind_choice(b, &in, written->choices.items[i], key, &test, &name));
        TRY(add_cells(b, values, test, name, &cells));
    }
    TRY(plan_cells(b, &groups, cells, query->at, &input.plan));
    return relation_of(b, input.plan, STR(""), out);
}

/* Adds the columns of one choice to `sources`, after its label. */
static status bind_unpivot_choice(binder *b, const clause *in, const ast_expr *written, size_t width,
                                  expr_list *sources) {
    ast_expr lone = *written, *lone_address = &lone;
    lone.aliases = (str_list){0};
    ast_expr_list names = written->kind == AST_ROW ? written->args : (ast_expr_list){&lone_address, 1, 1};
    if (names.count != width)
        return fail(b->cx, ERR_UNPIVOT_VALUE_SIZE_MISMATCH, written->at, "Each choice must name %zu columns.", width);
    text label = {.scope = b->scope};
    TRY(PUSH(b->scope, sources, NULL));
    for (size_t i = 0; i < width; i++) {
        if (names.items[i]->kind != AST_NAME)
            return fail(b->cx, ERR_PARSE_SYNTAX_ERROR, names.items[i]->at, "UNPIVOT's IN takes column names.");
        expr *source;
        TRY(bind_expression(b, in, names.items[i], &source));
        TRY(PUSH(b->scope, sources, source));
        text_format(&label, "%s%.*s", i ? "_" : "", STR_ARGS(source->name));
    }
    datum value = {0};
    TRY(text_finish(&label, &value.bytes));
    if (written->aliases.count) value.bytes = written->aliases.items[0];
    expr **place = &sources->items[sources->count - 1 - width];
    return expr_literal(b->cx, b->scope, type_of(TYPE_STRING), value, written->at, place);
}

/* Casts every `stride`th source, from `first`, to the type that they share. */
static status unify_sources(binder *b, expr_list sources, size_t first, size_t stride) {
    type shared = type_of(TYPE_VOID);
    for (size_t i = first; i < sources.count; i += stride) {
        type so_far = shared, next = sources.items[i]->type;
        bool found;
        TRY(common_type_keeping_strings(b, so_far, next, &shared, &found));
        if (!found)
            return fail(b->cx, ERR_UNPIVOT_VALUE_DATA_TYPE_MISMATCH, sources.items[i]->at,
                        "UNPIVOT cannot put both %s and %s in one column.", type_name(b->cx, so_far),
                        type_name(b->cx, next));
    }
    for (size_t i = first; i < sources.count; i += stride)
        TRY(cast_implicit(b->cx, b->scope, sources.items[i], shared, &sources.items[i]));
    return OK;
}

static status drop_null_rows(binder *b, size_t width, plan **node) {
    column_list columns = (*node)->columns;
    expr_list tests = {0};
    TRY(column_references(b->cx, b->scope,
                          (column_list){.items = columns.items + columns.count - width, .count = width}, &tests));
    for (size_t i = 0; i < width; i++)
        TRY(expr_call(b->cx, b->scope, "isnotnull", NOWHERE, &tests.items[i], tests.items[i]));
    expr *any = tests.items[0];
    if (width > 1) TRY(expr_call_list(b->cx, b->scope, "or", NOWHERE, tests, &any));
    return plan_filter(b->scope, any, node);
}

status bind_unpivot(binder *b, const ast_query *query, relation *out) {
    const ast_pivot *written = &query->pivot;
    size_t width = written->values.count;
    relation input;
    expr_list args = {0}, results = {0};
    expr *choice_count, *stacked;
    clause in;
    TRY(bind_query(b, query->input, &input));
    TRY(indexed_clause(b, &input, &in));
    TRY(literal_integer(b, TYPE_INT, (int64_t)written->choices.count, &choice_count));
    TRY(PUSH(b->scope, &args, choice_count));
    for (size_t i = 0; i < written->choices.count; i++)
        TRY(bind_unpivot_choice(b, &in, written->choices.items[i], width, &args));
    TRY(other_columns(b, written, &input, args, &results));
    for (size_t i = 0; i < width; i++)
        TRY(unify_sources(b, args, 2 + i, 1 + width));
    TRY(expr_call_list(b->cx, b->scope, "stack", query->at, args, &stacked));

    str_list names = {0};
    TRY(PUSH(b->scope, &names, written->keys.items[0]->parts.items[0]));
    for (size_t i = 0; i < width; i++)
        TRY(PUSH(b->scope, &names, written->values.items[i]->parts.items[0]));
    TRY(apply_generator(b, stacked, STR(""), names, &input));
    for (size_t i = input.names.count - names.count; i < input.names.count; i++) {
        expr *made;
        TRY(expr_column(b->cx, b->scope, input.names.items[i].column, query->at, &made));
        TRY(PUSH(b->scope, &results, made));
    }
    TRY(plan_project(b->cx, b->scope, results, &input.plan));
    if (!written->keeps_nulls) TRY(drop_null_rows(b, width, &input.plan));
    return relation_of(b, input.plan, STR(""), out);
}
