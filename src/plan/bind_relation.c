/* bind_relation.c: named tables, views, aliases and LIMIT, and the dispatch to everything else in FROM. */
#include "function/cast.h"
#include "function/evaluate.h"
#include "plan/dataframe.h"
#include "sql/parse.h"

typedef struct open_view {
    const catalog_entry *entry;
    const struct open_view *outer;
} open_view;

status bind_descend(binder *b, span at) {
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

status relation_exprs(binder *b, const relation *r, expr_list *out) {
    return bind_star(b, &(clause){.input = r}, &(ast_expr){.kind = AST_STAR}, out);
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

status bind_scan(binder *b, const table *source, str qualifier, relation *out) {
    plan *scan;
    TRY(plan_new(b->scope, PLAN_SCAN, NULL, NULL, &scan));
    scan->table = source;
    for (size_t i = 0; i < source->fields.count; i++) {
        TRY(PUSH(b->scope, &scan->made, new_column(b->cx, source->fields.items[i].name, source->fields.items[i].type)));
        TRY(PUSH(b->scope, &scan->scan.fields, i));
    }
    TRY(columns_append(b->scope, &scan->columns, scan->made));
    TRY(relation_of(b, scan, qualifier, out));
    if (!source->ends_with_metadata) return OK;
    visible_column *metadata = &out->names.items[out->names.count - 1];
    metadata->hidden = metadata->is_metadata = true;
    return OK;
}

status bind_files(binder *b, const file_request *request, str qualifier, relation *out) {
    table *source;
    TRY(bind_open_files(b, request, &source));
    return bind_scan(b, source, qualifier, out);
}

static status bind_path(binder *b, str format, str path, span at, relation *out) {
    file_request request = {.format = format, .detect = format.size == 0, .at = at};
    TRY(PUSH(b->scope, &request.options, (option){STR("path"), path}));
    return bind_files(b, &request, path, out);
}

static status bind_view_query(binder *b, const catalog_entry *view, relation *out) {
    ast_statement definition = {.query = (ast_query *)view->tree};
    if (!view->tree) TRY(sql_parse_statement(b->cx, b->scope, view->sql, &definition));
    open_view opened = {view, b->views};
    binder inner = {.cx = b->cx, .scope = b->scope, .catalog = b->catalog, .views = &opened, .depth = b->depth};
    if (!b->occasion) b->occasion = next_serial(b->cx);
    inner.occasion = b->occasion;
    inner.replaced_view = b->replaced_view;
    TRY(bind_query(&inner, definition.query, out));
    return view->processor ? bind_processor(&inner, view->processor, out) : OK;
}

static bool is_same_entry(const catalog_entry *a, const catalog_entry *b) {
    return a == b || (a->stored_at.size && str_equal(a->stored_at, b->stored_at));
}

static status refuse_cycle(const binder *b, const catalog_entry *entry, span at) {
    bool is_cycle = b->replaced_view && is_same_entry(b->replaced_view, entry);
    for (const open_view *open = b->views; open; open = open->outer)
        is_cycle |= is_same_entry(open->entry, entry);
    return is_cycle ? fail(b->cx, ERR_RECURSIVE_VIEW, at, "The view `%.*s` reads itself.", STR_ARGS(entry->name)) : OK;
}

static status bind_view(binder *b, const catalog_entry *view, span at, relation *out) {
    const settings *current = b->cx->settings;
    settings remembered = *current;
    remembered.ansi = view->bound_with.ansi;
    remembered.zone = view->bound_with.zone;
    remembered.timestamp_means_ntz = view->bound_with.timestamp_means_ntz;
    remembered.schema = view->bound_with.schema;
    b->cx->settings = &remembered;
    status outcome = bind_view_query(b, view, out);
    b->cx->settings = current;
    TRY(outcome);
    str_list names = {0};
    for (size_t i = 0; i < view->columns.count; i++)
        TRY(PUSH(b->scope, &names, view->columns.items[i].name));
    return relation_rename(b, out, view->name, names, at);
}

static status bind_entry(binder *b, catalog_entry *entry, const ast_query *query, relation *out) {
    span at = query->at;
    file_request request = entry->files;
    request.at = at;
    TRY(refuse_cycle(b, entry, at));
    TRY(bind_time_travel(b, query, entry, &request));
    TRY(catalog_entry_hold(b->scope, entry));
    if (entry->kind == ENTRY_QUERY_VIEW) return bind_view(b, entry, at, out);
    if (entry->kind != ENTRY_FILE_VIEW) return bind_scan(b, entry->table, entry->name, out);
    return bind_files(b, &request, entry->name, out);
}

static status find_entry(binder *b, str_list name, catalog_entry **out) {
    const catalog_entry *reader = b->views ? b->views->entry : NULL;
    for (size_t i = 0; reader && name.count == 1 && i < reader->kept_views.count; i++) {
        *out = reader->kept_views.items[i];
        if (str_same_name((*out)->name, name.items[0])) return OK;
    }
    TRY(catalog_resolve(b->cx, b->scope, b->catalog, name, out));
    if (!*out || !(*out)->temporary || !b->defined_view) return OK;
    TRY(catalog_entry_hold(&b->defined_view->scope, *out));
    return PUSH(&b->defined_view->scope, &b->defined_view->kept_views, *out);
}

static status bind_table(binder *b, str_list name, const ast_query *query, relation *out) {
    span at = query->at;
    bool is_cte = false, is_path = name.count == 2 && is_file_format(name.items[0]);
    if (name.count == 1) TRY(bind_cte_reference(b, name.items[0], at, &is_cte, out));
    if (is_cte || is_path) TRY(bind_time_travel(b, query, NULL, NULL));
    if (is_cte) return OK;
    if (is_path) return bind_path(b, name.items[0], name.items[1], at, out);
    bool is_overlaid = false;
    if (b->catalog->overlay) TRY(b->catalog->overlay->bind(b, b->catalog->overlay, name, query, &is_overlaid, out));
    if (is_overlaid) return OK;
    catalog_entry *entry;
    TRY(find_entry(b, name, &entry));
    if (!entry) return fail_unknown_table(b, name, at);
    TRY(bind_entry(b, entry, query, out));
    for (size_t i = 0; i < out->names.count; i++)
        out->names.items[i].schema = entry->schema;
    return OK;
}

static bool is_table_function(const ast_query *query) {
    return query->kind == QUERY_FUNCTION && (query->name.count > 1 || !str_is(query->name.items[0], "identifier"));
}

static status bind_function_or_identifier(binder *b, const ast_query *query, relation *out) {
    if (is_table_function(query)) return bind_table_function(b, query, out);
    str_list name = {0};
    TRY(bind_identifier_clause(b, query->args, query->at, &name));
    return bind_table(b, name, query, out);
}

static status bind_row_count(binder *b, const relation *input, const ast_expr *node, size_t *out) {
    expr *count;
    datum value;
    TRY(bind_expression(b, &(clause){.input = input}, node, &count));
    if (!expr_is_constant(count))
        return fail(b->cx, ERR_INVALID_LIMIT_LIKE_EXPRESSION__IS_UNFOLDABLE, node->at,
                    "A row count must be a constant.");
    if (count->type.id != TYPE_INT)
        return fail(b->cx, ERR_INVALID_LIMIT_LIKE_EXPRESSION__DATA_TYPE, node->at,
                    "A row count must be an INT, not %s.", type_name(b->cx, count->type));
    TRY(evaluate_constant(b->cx, b->scope, count, &value));
    if (value.is_null)
        return fail(b->cx, ERR_INVALID_LIMIT_LIKE_EXPRESSION__IS_NULL, node->at, "A row count cannot be NULL.");
    if (value.integer < 0)
        return fail(b->cx, ERR_INVALID_LIMIT_LIKE_EXPRESSION__IS_NEGATIVE, node->at, "A row count cannot be negative.");
    *out = (size_t)value.integer;
    return OK;
}

/* A recursion without end is legal under a LIMIT, if each of its rows is sure to give a row there. */
static void limit_recursion(plan *node, size_t rows) {
    if (node->kind == PLAN_RECURSE) node->limit = rows;
    bool is_cross_join = node->kind == PLAN_JOIN && node->join == JOIN_INNER && !node->condition && !node->keys.count;
    bool is_left_join = node->kind == PLAN_JOIN && node->join == JOIN_LEFT;
    if (node->kind != PLAN_PROJECT && node->kind != PLAN_UNION && !is_cross_join && !is_left_join) return;
    for (size_t i = 0; i < (is_left_join ? 1 : node->inputs.count); i++)
        limit_recursion(plan_input(node, i), rows);
}

static status bind_sample(binder *b, const ast_query *query, relation *out) {
    expr *share, *draw;
    datum value;
    TRY(bind_query(b, query->input, out));
    TRY(bind_expression(b, &(clause){0}, query->limit, &share));
    TRY(cast_implicit(b->cx, b->scope, share, type_of(TYPE_DOUBLE), &share));
    TRY(evaluate_constant(b->cx, b->scope, share, &value));
    if (value.is_null || value.real < 0 || value.real > 1)
        return fail(b->cx, ERR_INVALID_TABLESAMPLE_FRACTION, query->at, "A sample is from 0 to 100 percent.");
    TRY(expr_call_list(b->cx, b->scope, "rand", query->at, (expr_list){0}, &draw));
    TRY(expr_call(b->cx, b->scope, "<", query->at, &draw, draw, share));
    return plan_filter(b->scope, draw, &out->plan);
}

static status bind_limit(binder *b, const ast_query *query, relation *out) {
    TRY(bind_query(b, query->input, out));
    size_t limit = NO_LIMIT, offset = 0;
    if (query->limit) TRY(bind_row_count(b, out, query->limit, &limit));
    if (query->offset) TRY(bind_row_count(b, out, query->offset, &offset));
    if (query->limit && limit + offset > INT32_MAX)
        return fail(b->cx, ERR_SUM_OF_LIMIT_AND_OFFSET_EXCEEDS_MAX_INT, query->at,
                    "LIMIT and OFFSET cannot add up to more than %d.", INT32_MAX);
    if (query->limit || !query->offset) limit_recursion(out->plan, query->limit ? limit + offset : NO_LIMIT - 1);
    if (!query->limit && offset == 0) return OK;
    TRY(plan_new(b->scope, PLAN_LIMIT, out->plan, NULL, &out->plan));
    out->plan->limit = limit;
    out->plan->offset = offset;
    return OK;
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
        TRY(bind_expression(b, &(clause){0}, values.items[i], &value));
        if (!expr_is_constant(value))
            return fail(b->cx, ERR_INVALID_SQL_ARG, value->at, "A parameter must be a constant.");
        bound.type = value->type;
        TRY(evaluate_constant(b->cx, b->scope, value, &bound.value));
        TRY(PUSH(b->scope, &b->parameters, bound));
    }
    return OK;
}

status bind_constant(binder *b, const ast_expr *node, type *t, datum *value) {
    expr *bound;
    TRY(bind_expression(b, &(clause){0}, node, &bound));
    *t = bound->type;
    return evaluate_constant(b->cx, b->scope, bound, value);
}
