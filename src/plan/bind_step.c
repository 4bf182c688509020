/* bind_step.c: DataFrame steps. Most change only a relation's names, and leave its plan as it is. */
#include "plan/dataframe.h"

static status bind_with_parameters(binder *b, const ast_query *query, relation *out) {
    parameter_list before = b->parameters;
    b->parameters = (parameter_list){0};
    TRY(bind_parameter_values(b, query->args));
    TRY(bind_query(b, query->input, out));
    b->parameters = before;
    return OK;
}

static ast_query as_query(const ast_step *step) {
    return (ast_query){.kind = QUERY_STEP, .step = step};
}

static status filter_or_sort(binder *b, const ast_query *query, relation *r) {
    if (query->step->kind == STEP_FILTER)
        return bind_where(b, &(clause){.input = r, .outer = b->outer}, query->args.items[0], &r->plan);
    relation input = *r;
    ast_step bound = {STEP_BOUND, .bound = &input};
    ast_query from = as_query(&bound);
    return bind_order(b, &(ast_query){.kind = QUERY_ORDER, .input = &from, .order = query->order}, r);
}

static bool is_unresolved(status outcome) {
    return outcome == ERR_UNRESOLVED_COLUMN__WITH_SUGGESTION || outcome == ERR_UNRESOLVED_COLUMN__WITHOUT_SUGGESTION ||
           outcome == ERR_CANNOT_RESOLVE_DATAFRAME_COLUMN;
}

static status filter_or_sort_by_any_column(binder *b, const ast_query *query, relation *r) {
    binder before = *b;
    size_t width = r->names.count;
    status outcome = filter_or_sort(b, query, r);
    if (!is_unresolved(outcome)) return outcome;
    *b = before;
    TRY(recover_columns(b, query, r));
    TRY(filter_or_sort(b, query, r));
    r->names.count = width;
    return OK;
}

static status check_new_names(binder *b, ast_expr_list items) {
    for (size_t i = 0; i < items.count; i++)
        for (size_t earlier = 0; earlier < i; earlier++)
            if (names_match(b, items.items[i]->aliases.items[0], items.items[earlier]->aliases.items[0]))
                return fail(b->cx, ERR_COLUMN_ALREADY_EXISTS, NOWHERE, "Two new columns are named `%.*s`.",
                            STR_ARGS(items.items[i]->aliases.items[0]));
    return OK;
}

static status place_column(binder *b, column added, relation *r) {
    bool replaces = false;
    for (visible_column *name = r->names.items; name < r->names.items + r->names.count; name++) {
        if (name->hidden || !names_match(b, added.name, name->column.name)) continue;
        *name = (visible_column){.column = added};
        replaces = true;
    }
    return replaces ? OK : PUSH(b->scope, &r->names, (visible_column){.column = added});
}

/* Passes on those of the relation's columns that the projection does not make. */
static status pass_other_columns(binder *b, plan *projection, const relation *r) {
    column_list made = projection->made;
    for (size_t i = 0; i < r->names.count; i++) {
        column kept = r->names.items[i].column;
        if (column_position(made, kept.id) == NOT_FOUND)
            TRY(plan_pass(b->cx, b->scope, projection, (column_list){&kept, 1, 1}));
    }
    return OK;
}

static bool can_merge_into(const plan *upper, const plan *lower) {
    if (lower->kind != PLAN_PROJECT || plan_input(upper, 0) != lower) return false;
    for (size_t i = 0; i < upper->exprs.count; i++)
        if (!expr_uses_only(upper->exprs.items[i], plan_input(lower, 0)->columns)) return false;
    return true;
}

/* Only the new columns are bound, and where they can they join the projection below, so a long run stays cheap. */
static status with_columns(binder *b, const ast_query *query, relation *r) {
    relation added;
    ast_step bound = {STEP_BOUND, .bound = r};
    ast_query from = as_query(&bound), select = {.kind = QUERY_SELECT, .select = {.items = query->args, .from = &from}};
    TRY(check_new_names(b, query->args));
    TRY(bind_select(b, &select, NULL, &added));
    plan *projection = added.plan;
    for (const plan *node = projection; node != r->plan && node->inputs.count; node = plan_input(node, 0))
        if (node->kind == PLAN_AGGREGATE)
            return fail(b->cx, ERR_MISSING_GROUP_BY, NOWHERE, "A new column cannot be an aggregate without a window.");
    for (size_t i = 0; i < added.names.count; i++)
        TRY(place_column(b, added.names.items[i].column, r));
    if (!can_merge_into(projection, r->plan)) {
        r->plan = projection;
        return pass_other_columns(b, projection, r);
    }
    for (size_t i = 0; i < projection->exprs.count; i++)
        TRY(plan_define_as(b->scope, r->plan, projection->exprs.items[i], projection->made.items[i]));
    return OK;
}

status redefine_columns(binder *b, expr **values, relation *r) {
    TRY(plan_project(b->cx, b->scope, (expr_list){0}, &r->plan));
    for (size_t i = 0; i < r->names.count; i++) {
        if (!values[i]) continue;
        str name = r->names.items[i].column.name;
        r->names.items[i] = (visible_column){.column = new_column(b->cx, name, values[i]->type)};
        TRY(plan_define_as(b->scope, r->plan, values[i], r->names.items[i].column));
    }
    return pass_other_columns(b, r->plan, r);
}

/* What does not name a column drops nothing. */
static status find_dropped(binder *b, const relation *r, ast_expr_list written, column_list *out) {
    for (size_t i = 0; i < written.count; i++) {
        binder attempt = *b;
        expr *value;
        status outcome = bind_expression(&attempt, &(clause){.input = r}, written.items[i], &value);
        if (is_unresolved(outcome)) continue;
        TRY(outcome);
        if (value->kind == EXPR_COLUMN) TRY(expr_collect_columns(b->scope, value, out));
    }
    return OK;
}

static status drop_columns(binder *b, const ast_query *query, relation *r) {
    column_list dropped = {0};
    TRY(find_dropped(b, r, query->args, &dropped));
    size_t kept = 0;
    for (size_t i = 0; i < r->names.count; i++) {
        column next = r->names.items[i].column;
        bool is_dropped = column_position(dropped, next.id) != NOT_FOUND;
        for (size_t j = 0; j < query->columns.count; j++)
            is_dropped |= names_match(b, query->columns.items[j], next.name);
        if (!is_dropped) r->names.items[kept++] = r->names.items[i];
    }
    r->names.count = kept;
    return OK;
}

static void rename_columns(const binder *b, str_list pairs, relation *r) {
    for (size_t pair = 0; pair < pairs.count; pair += 2) {
        for (visible_column *name = r->names.items; name < r->names.items + r->names.count; name++) {
            if (name->hidden || !names_match(b, pairs.items[pair], name->column.name)) continue;
            *name = (visible_column){.column = {name->column.id, pairs.items[pair + 1], name->column.type}};
        }
    }
}

static status apply_step(binder *b, const ast_query *query, relation *r) {
    switch (query->step->kind) {
    case STEP_FILTER:
    case STEP_SORT: return filter_or_sort_by_any_column(b, query, r);
    case STEP_WITH_COLUMNS: return with_columns(b, query, r);
    case STEP_DROP: return drop_columns(b, query, r);
    case STEP_RENAME: rename_columns(b, query->columns, r); return OK;
    case STEP_CONFORM: return conform_columns(b, query->step, r);
    case STEP_UNION_BY_NAME: return unite_by_name(b, query, r);
    case STEP_FILL_NULLS: return fill_nulls(b, query, r);
    case STEP_DROP_NULLS: return drop_nulls(b, query, r);
    default: return replace_values(b, query, r);
    }
}

status bind_step(binder *b, const ast_query *query, relation *out) {
    switch (query->step->kind) {
    case STEP_FRAME: return bind_numbered_frame(b, query, out);
    case STEP_ROWS: return bind_scan(b, query->step->table, STR(""), out);
    case STEP_READ: return bind_files(b, query->step->files, STR(""), out);
    case STEP_BOUND: *out = *query->step->bound; return OK;
    case STEP_PARAMETERS: return bind_with_parameters(b, query, out);
    default: TRY(bind_query(b, query->input, out)); return apply_step(b, query, out);
    }
}
