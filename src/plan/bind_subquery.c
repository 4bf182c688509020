/* bind_subquery.c: scalar, IN and EXISTS subqueries as expressions, and where Spark lets them be correlated. */
#include "function/cast.h"
#include "plan/binder.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

column_list outer_parameters(const binder *b) {
    return b->outer && b->outer->captured ? b->outer->captured->parameters : (column_list){0};
}

size_t count_mentions(const binder *b) {
    return b->outer && b->outer->captured ? b->outer->captured->mentions.count : 0;
}

static void reverse_names(str *names, size_t first, size_t end) {
    for (; first + 1 < end; first++, end--) {
        str swapped = names[first];
        names[first] = names[end - 1];
        names[end - 1] = swapped;
    }
}

void raise_mentions(const binder *b, size_t earlier, size_t later) {
    size_t end = count_mentions(b);
    if (later == end) return;
    str *names = b->outer->captured->mentions.items;
    reverse_names(names, earlier, later);
    reverse_names(names, later, end);
    reverse_names(names, earlier, end);
}

status refuse_outer_references(binder *b, const expr *e, const char *place) {
    column_list parameters = outer_parameters(b);
    if (parameters.count == 0 || !expr_uses_any(e, parameters)) return OK;
    return fail(b->cx, ERR_UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY__CORRELATED_REFERENCE, e->at,
                "A subquery cannot use the outer query's columns in %s.", place);
}

/* An aggregate of outer columns alone belongs to the outer query. */
static status capture_aggregate(void *state, expr *e, expr **replacement) {
    binder *b = state;
    const correlation *captured = b->outer->captured;
    if (e->kind != EXPR_CALL || e->function->kind != FUNCTION_AGGREGATE || !expr_uses_any(e, captured->parameters))
        return OK;
    if (!expr_uses_only(e, captured->parameters))
        return fail(b->cx,
                    ERR_UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY__AGGREGATE_FUNCTION_MIXED_OUTER_LOCAL_REFERENCES,
                    e->at, "An aggregate cannot mix the subquery's columns with the outer query's.");
    if (b->outer->kind != CLAUSE_HAVING) return OK;
    TRY(expr_substitute(b->scope, e, captured->parameters, captured->values, &e));
    return capture_outer(b, b->outer, e, replacement);
}

status capture_outer_aggregates(binder *b, expr **condition) {
    return outer_parameters(b).count ? expr_rewrite(b->scope, *condition, capture_aggregate, b, condition) : OK;
}

status bind_correlated(binder *b, const clause *in, const ast_query *query, correlation *captured, relation *out) {
    clause outer = {.input = in->input,
                    .kind = in->kind,
                    .group_keys = in->group_keys,
                    .captured = captured,
                    .input_index = in->input_index};
    if (in->kind == CLAUSE_HAVING || in->kind == CLAUSE_QUALIFY) outer.aliases = in->aliases;
    binder inner = *b;
    inner.outer = &outer;
    TRY(bind_query(&inner, query, out));

    /* Outer aggregates and unread CTEs leave parameters behind that nothing uses. */
    size_t kept = 0;
    for (size_t i = 0; i < captured->parameters.count; i++) {
        if (!plan_uses_any(out->plan, (column_list){.items = &captured->parameters.items[i], .count = 1})) continue;
        captured->parameters.items[kept] = captured->parameters.items[i];
        captured->values.items[kept++] = captured->values.items[i];
    }
    captured->parameters.count = captured->values.count = kept;
    return OK;
}

static status check_place(binder *b, const clause *in, const ast_expr *node, bool is_correlated) {
    if (in->lambda_parameters.count)
        return fail(b->cx, ERR_UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY__HIGHER_ORDER_FUNCTION, node->at,
                    "A lambda cannot hold a subquery.");
    if (node->kind == AST_SUBQUERY && is_correlated && (in->kind == CLAUSE_ORDER || in->kind == CLAUSE_ON))
        return fail(b->cx, ERR_UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY__UNSUPPORTED_CORRELATED_SCALAR_SUBQUERY,
                    node->at, "A scalar subquery in ON or ORDER BY cannot use the outer query's columns.");
    if (node->kind != AST_SUBQUERY && in->kind == CLAUSE_ORDER && !in->in_aggregate)
        return fail(b->cx, ERR_UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY__UNSUPPORTED_IN_EXISTS_SUBQUERY, node->at,
                    "ORDER BY cannot hold an IN or EXISTS subquery.");
    return OK;
}

/* Casts each value, and the column that it is looked for in, to one type. */
static status match_in_types(binder *b, span at, expr_list values, expr_list columns) {
    if (values.count != columns.count)
        return fail(b->cx, ERR_DATATYPE_MISMATCH__IN_SUBQUERY_LENGTH_MISMATCH, at,
                    "IN has %zu values on its left, but its subquery has %zu columns.", values.count, columns.count);
    for (size_t i = 0; i < values.count; i++) {
        type first = values.items[i]->type, second = columns.items[i]->type, shared;
        bool found;
        TRY(common_column_type(b, first, second, &shared, &found));
        if (!found)
            return fail(b->cx, ERR_DATATYPE_MISMATCH__IN_SUBQUERY_DATA_TYPE_MISMATCH, at,
                        "%s cannot be looked for among values of type %s.", type_name(b->cx, first),
                        type_name(b->cx, second));
        if (!type_is_orderable(shared))
            return fail(b->cx, ERR_DATATYPE_MISMATCH__INVALID_ORDERING_TYPE, at,
                        "Values of type %s cannot be compared.", type_name(b->cx, shared));
        TRY(cast_implicit(b->cx, b->scope, values.items[i], shared, &values.items[i]));
        TRY(cast_implicit(b->cx, b->scope, columns.items[i], shared, &columns.items[i]));
    }
    return OK;
}

static void write_in_values(text *name, expr_list values) {
    if (values.count == 1) {
        text_append(name, values.items[0]->name);
        return;
    }
    for (size_t i = 0; i < values.count; i++)
        text_format(name, "%s'%.*s', %.*s", i ? ", " : "named_struct(", STR_ARGS(values.items[i]->name),
                    STR_ARGS(values.items[i]->name));
    text_append_char(name, ')');
}

static status name_subquery(binder *b, ast_expr_kind kind, str_list mentions, expr *e) {
    text name = {.scope = b->scope};
    if (kind == AST_IN_SUBQUERY) {
        text_append_char(&name, '(');
        write_in_values(&name, e->args);
        text_append_word(&name, " IN (listquery(");
    } else {
        text_append_word(&name, kind == AST_EXISTS ? "exists(" : "scalarsubquery(");
    }
    for (size_t i = 0; i < mentions.count; i++)
        text_format(&name, "%s%.*s", i ? ", " : "", STR_ARGS(mentions.items[i]));
    text_append_word(&name, kind == AST_IN_SUBQUERY ? ")))" : ")");
    return text_finish(&name, &e->name);
}

/* Two subqueries in one SELECT are equal when they are spelt alike, as in GROUP BY (SELECT ...). One of a DataFrame has
 * no text, and is equal only to itself. */
static int64_t identity_of(binder *b, const ast_expr *node, const plan *body) {
    if (!plan_is_deterministic(body)) return (int64_t)next_serial(b->cx);
    str spelling = node->at.sql ? span_text(node->at) : STR("");
    if (spelling.size == 0 || memchr(spelling.data, '?', spelling.size)) return (int64_t)(intptr_t)node->query;
    return (int64_t)XXH3_64bits(spelling.data, spelling.size);
}

status bind_subquery(binder *b, const clause *in, const ast_expr *node, expr **out) {
    expr *e;
    subquery *inner;
    TRY(expr_new(b->cx, b->scope, EXPR_SUBQUERY, type_of(TYPE_BOOLEAN), node->at, &e));
    TRY(NEW(b->scope, inner, 1));
    if (node->kind == AST_IN_SUBQUERY)
        TRY(bind_items(b, in, node->args.items[0]->kind == AST_ROW ? node->args.items[0]->args : node->args, &e->args));

    correlation captured = {0};
    relation body;
    expr_list selected = {0};
    TRY(bind_correlated(b, in, node->query, &captured, &body));
    TRY(relation_exprs(b, &body, &selected));
    TRY(name_subquery(b, node->kind, captured.mentions, e));
    if (node->kind == AST_IN_SUBQUERY) TRY(match_in_types(b, node->at, e->args, selected));
    if (node->kind == AST_SUBQUERY && selected.count != 1)
        return fail(b->cx, ERR_INVALID_SUBQUERY_EXPRESSION__SCALAR_SUBQUERY_RETURN_MORE_THAN_ONE_OUTPUT_COLUMN,
                    node->at, "A scalar subquery must have one column, not %zu.", selected.count);
    TRY(check_place(b, in, node, captured.parameters.count > 0));
    if (node->kind == AST_SUBQUERY) e->type = selected.items[0]->type;
    TRY(plan_project(b->cx, b->scope, node->kind == AST_EXISTS ? (expr_list){0} : selected, &body.plan));

    *inner = (subquery){node->kind, body.plan, e->args.count, captured.parameters};
    for (size_t i = 0; i < captured.values.count; i++)
        TRY(PUSH(b->scope, &e->args, captured.values.items[i]));
    e->detail = inner;
    e->variant = identity_of(b, node, body.plan);
    *out = e;
    return OK;
}
