/* bind_relation.c: relations and their names, and the dispatch to each kind of query. */
#include "function/evaluate.h"
#include "plan/dataframe.h"

status bind_descend(binder *b, span at) {
    if (!b->occasion) b->occasion = next_serial(b->cx); /* before a CTE or a subquery copies the binder */
    if (++b->depth <= MAX_SQL_DEPTH) return check_interrupt(b->cx);
    return fail(b->cx, ERR_LIMIT_EXCEEDED, at, "SQL cannot nest more than %d levels deep.", MAX_SQL_DEPTH);
}

status check_plan_size(binder *b, const plan *node, span at) {
    if (node->height <= MAX_PLAN_HEIGHT && node->size <= MAX_PLAN_NODES) return OK;
    return fail(b->cx, ERR_LIMIT_EXCEEDED, at, "A query cannot need more than %d steps, or more than %d in a row.",
                MAX_PLAN_NODES, MAX_PLAN_HEIGHT);
}

status relation_of(binder *b, plan *node, str qualifier, relation *out) {
    *out = (relation){.plan = node};
    for (size_t i = 0; i < node->columns.count; i++)
        TRY(PUSH(b->scope, &out->names, (visible_column){.column = node->columns.items[i], .qualifier = qualifier}));
    return OK;
}

status relation_rename(binder *b, relation *r, str qualifier, str_list columns, span at) {
    size_t kept = 0, shown = 0;
    for (size_t i = 0; i < r->names.count; i++) {
        visible_column name = r->names.items[i];
        if (name.hidden && !name.is_metadata) continue;
        name.qualifier = qualifier;
        name.schema = (str){0};
        if (!name.hidden && shown < columns.count) name.column.name = columns.items[shown];
        shown += !name.hidden;
        r->names.items[kept++] = name;
    }
    r->names.count = kept;
    if (columns.count == 0 || columns.count == shown) return OK;
    return fail(b->cx, ERR_ASSIGNMENT_ARITY_MISMATCH, at, "There are %zu column names for %zu columns.", columns.count,
                shown);
}

status relation_append_names(binder *b, relation *to, const relation *from) {
    for (size_t i = 0; i < from->names.count; i++)
        TRY(PUSH(b->scope, &to->names, from->names.items[i]));
    return OK;
}

status relation_exprs(binder *b, const relation *r, expr_list *out) {
    return bind_star(b, &(clause){.input = r}, &(ast_expr){.kind = AST_STAR}, out);
}

status bind_listed_or_all(binder *b, const relation *r, ast_expr_list listed, expr_list *out) {
    if (listed.count == 0) return relation_exprs(b, r, out);
    clause in;
    TRY(indexed_clause(b, r, &in));
    return bind_items(b, &in, listed, out);
}

status relation_project(binder *b, relation *r) {
    expr_list visible = {0};
    TRY(relation_exprs(b, r, &visible));
    TRY(plan_project(b->cx, b->scope, visible, &r->plan));
    size_t kept = 0;
    for (size_t i = 0; i < r->names.count; i++) {
        if (r->names.items[i].hidden) continue;
        r->names.items[kept] = r->names.items[i];
        r->names.items[kept].column = r->plan->columns.items[kept];
        kept++;
    }
    r->names.count = kept;
    return OK;
}

static bool is_table_function(const ast_query *query) {
    return query->kind == QUERY_FUNCTION && !str_is(query->name.items[0], "identifier");
}

static status bind_function_or_identifier(binder *b, const ast_query *query, relation *out) {
    if (is_table_function(query)) return bind_table_function(b, query, out);
    str_list name = {0};
    TRY(bind_identifier_clause(b, query->args, query->at, &name));
    return bind_table(b, name, query, out);
}

static status bind_alias(binder *b, const ast_query *query, relation *out) {
    if (is_table_function(query->input)) return bind_table_function(b, query, out);
    TRY(bind_query(b, query->input, out));
    if (query->input->kind == QUERY_VALUES && query->columns.count && query->columns.count != out->names.count)
        return fail(b->cx, ERR_INVALID_INLINE_TABLE__NUM_COLUMNS_MISMATCH, query->at,
                    "There are %zu column names, but these VALUES have %zu columns.", query->columns.count,
                    out->names.count);
    return relation_rename(b, out, query->name.count ? query->name.items[0] : STR(""), query->columns, query->at);
}

static status bind_by_kind(binder *b, const ast_query *query, relation *out) {
    switch (query->kind) {
    case QUERY_SELECT: return bind_select(b, query, NULL, out);
    case QUERY_VALUES: return bind_values(b, query, out);
    case QUERY_TABLE: return bind_table(b, query->name, query, out);
    case QUERY_FILE: return bind_path(b, STR(""), query->name.items[0], query->at, out);
    case QUERY_FUNCTION: return bind_function_or_identifier(b, query, out);
    case QUERY_ALIAS: return bind_alias(b, query, out);
    case QUERY_JOIN: return bind_join(b, query, out);
    case QUERY_LATERAL_VIEW: return bind_lateral_view(b, query, out);
    case QUERY_WITH: return bind_with(b, query, out);
    case QUERY_ORDER: return bind_order(b, query, out);
    case QUERY_LIMIT: return bind_limit(b, query, out);
    case QUERY_SAMPLE: return bind_sample(b, query, out);
    case QUERY_STEP: return bind_step(b, query, out);
    case QUERY_STREAM: return bind_stream(b, query, out);
    case QUERY_WATERMARK: return bind_watermark(b, query, out);
    case QUERY_DEDUPLICATE: return bind_deduplicate(b, query, out);
    case QUERY_RESAMPLE: return bind_resample(b, query, out);
    case QUERY_PIVOT: return bind_pivot(b, query, out);
    case QUERY_UNPIVOT: return bind_unpivot(b, query, out);
    default: return bind_set_operation(b, query, out);
    }
}

status bind_query(binder *b, const ast_query *query, relation *out) {
    TRY(bind_descend(b, query->at));
    TRY(bind_by_kind(b, query, out));
    b->depth--;
    if (out->names.count <= MAX_COLUMNS) return check_plan_size(b, out->plan, query->at);
    return fail(b->cx, ERR_LIMIT_EXCEEDED, query->at, "A relation cannot have more than %d columns.", MAX_COLUMNS);
}

status bind_statement_query(binder *b, const ast_query *query, plan **out) {
    relation result;
    TRY(bind_query(b, query, &result));
    TRY(relation_project(b, &result));
    *out = result.plan;
    return OK;
}

status bind_parameter_values(binder *b, ast_expr_list values) {
    for (size_t i = 0; i < values.count; i++) {
        parameter_value bound = {.name = values.items[i]->argument_name};
        expr *value;
        TRY(bind_foldable(b, &(clause){0}, values.items[i], ERR_INVALID_SQL_ARG, "A parameter", &value));
        bound.type = value->type;
        TRY(evaluate_constant(b->cx, b->scope, value, &bound.value));
        TRY(PUSH(b->scope, &b->parameters, bound));
        TRY(position_index_add(b->scope, &b->parameters.by_name, str_name_hash(bound.name)));
    }
    return OK;
}

status bind_constant(binder *b, const ast_expr *node, type *t, datum *value) {
    expr *bound;
    TRY(bind_expression(b, &(clause){0}, node, &bound));
    *t = bound->type;
    return evaluate_constant(b->cx, b->scope, bound, value);
}
