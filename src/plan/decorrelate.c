/* decorrelate.c: runs a correlated subquery once, for all outer rows together.
 * Method: the domain is the set of distinct parameter values. It is joined in where the subquery first needs it,
 *         and each operator above carries it along and works on each of its rows apart. The result joins back to
 *         the outer rows on those values (Neumann and Kemper, "Unnesting Arbitrary Queries"). */
#include "plan/binder.h"

typedef struct dependence {
    binder *b;
    column_list parameters;
    uint64_t source;
} dependence;

/* Rewrites *node to give its rows for each row of the domain, whose values it then emits as *domain. */
static status push_domain(const dependence *job, plan **node, column_list *domain);

static status read_domain(const dependence *job, plan **out) {
    return plan_stored(job->b->cx, job->b->scope, job->source, job->parameters, out);
}

static status pair_with_domain(const dependence *job, plan **node, column_list *domain) {
    plan *values;
    TRY(read_domain(job, &values));
    *domain = values->columns;
    if (!plan_is_empty_row(*node)) return plan_join(job->b->scope, JOIN_INNER, node, values);
    *node = values;
    return OK;
}

static status match_domains(binder *b, plan *join, column_list left, column_list right) {
    expr_list left_keys = {0}, right_keys = {0};
    TRY(column_references(b->cx, b->scope, left, &left_keys));
    TRY(column_references(b->cx, b->scope, right, &right_keys));
    for (size_t i = 0; i < left.count; i++)
        TRY(plan_add_key(b->scope, join, left_keys.items[i], right_keys.items[i], true));
    return OK;
}

static status bind_parameters(const dependence *job, plan *node, column_list domain) {
    expr_list values = {0};
    TRY(column_references(job->b->cx, job->b->scope, domain, &values));
    return plan_substitute(job->b->scope, node, job->parameters, values);
}

/* The one row that an aggregate without keys gives for no input. */
static status aggregate_nothing(binder *b, const plan *groups, plan **out) {
    plan *nothing;
    TRY(plan_new(b->scope, PLAN_VALUES, NULL, NULL, &nothing));
    nothing->limit = 0;
    TRY(columns_append(b->scope, &nothing->made, plan_input(groups, 0)->columns));
    TRY(columns_append(b->scope, &nothing->columns, nothing->made));
    *out = nothing;
    TRY(plan_aggregate(b->scope, out));
    column defined;
    for (size_t i = 0; i < groups->exprs.count; i++)
        TRY(plan_define(b->cx, b->scope, *out, groups->exprs.items[i], &defined));
    return OK;
}

/* Grouping by the domain loses the values that have no rows, for which count() must still say 0. */
static status restore_empty_groups(const dependence *job, plan **node, column_list *domain) {
    binder *b = job->b;
    plan *found = *node, *empty, *all;
    column_list results = found->made;
    expr_list found_values = {0}, empty_values = {0};
    expr *has_rows;
    column marker;
    TRY(aggregate_nothing(b, found, &empty));
    TRY(column_references(b->cx, b->scope, results, &found_values));
    TRY(column_references(b->cx, b->scope, empty->made, &empty_values));
    TRY(literal_integer(b, TYPE_BOOLEAN, true, &has_rows));
    TRY(plan_extend(b->cx, b->scope, has_rows, &found, &marker));
    TRY(expr_column(b->cx, b->scope, marker, NOWHERE, &has_rows));

    TRY(read_domain(job, &all));
    column_list whole_domain = all->columns;
    TRY(plan_join(b->scope, JOIN_LEFT, &all, found));
    TRY(match_domains(b, all, whole_domain, *domain));
    TRY(plan_join(b->scope, JOIN_INNER, &all, empty));
    TRY(plan_project(b->cx, b->scope, (expr_list){0}, &all));
    for (size_t i = 0; i < results.count; i++) {
        expr *chosen;
        TRY(expr_call(b->cx, b->scope, "case", NOWHERE, &chosen, has_rows, found_values.items[i],
                      empty_values.items[i]));
        TRY(plan_define_as(b->scope, all, chosen, results.items[i]));
    }
    *node = all;
    *domain = whole_domain;
    return plan_pass(b->cx, b->scope, all, whole_domain);
}

static status push_through_limit(const dependence *job, plan **node, column_list *domain) {
    binder *b = job->b;
    const plan *limit = *node;
    plan *rows = plan_input(limit, 0);
    sort_key_list order = {0};
    if (rows->kind == PLAN_SORT) {
        order = rows->order;
        rows = plan_input(rows, 0);
    }
    column counted;
    expr *number, *bound, *test;
    TRY(push_domain(job, &rows, domain));
    TRY(number_rows(b, *domain, order, &rows, &counted));
    TRY(expr_column(b->cx, b->scope, counted, NOWHERE, &number));
    TRY(literal_integer(b, TYPE_INT, (int64_t)limit->offset, &bound));
    TRY(expr_call(b->cx, b->scope, ">", NOWHERE, &test, number, bound));
    TRY(plan_filter(b->scope, test, &rows));
    *node = rows;
    if (limit->limit == NO_LIMIT) return OK;
    TRY(literal_integer(b, TYPE_INT, (int64_t)(limit->offset + limit->limit), &bound));
    TRY(expr_call(b->cx, b->scope, "<=", NOWHERE, &test, number, bound));
    return plan_filter(b->scope, test, node);
}

static status push_through_union(const dependence *job, plan *node, column_list *domain) {
    binder *b = job->b;
    for (size_t i = 0; i < node->inputs.count; i++) {
        plan **input = &node->inputs.items[i];
        column_list own = (*input)->columns, own_domain;
        TRY(push_domain(job, input, &own_domain));
        TRY(plan_keep(b->cx, b->scope, own, input));
        TRY(plan_pass(b->cx, b->scope, *input, own_domain));
    }
    *domain = (column_list){0};
    for (size_t i = 0; i < job->parameters.count; i++)
        TRY(PUSH(b->scope, domain, new_column(b->cx, job->parameters.items[i].name, job->parameters.items[i].type)));
    TRY(columns_append(b->scope, &node->made, *domain));
    return columns_append(b->scope, &node->columns, *domain);
}

static status merge_domains(binder *b, column_list left, column_list right, plan **node, column_list *domain) {
    *domain = (column_list){0};
    for (size_t i = 0; i < left.count; i++) {
        expr *first, *second, *either;
        column merged;
        TRY(expr_column(b->cx, b->scope, left.items[i], NOWHERE, &first));
        TRY(expr_column(b->cx, b->scope, right.items[i], NOWHERE, &second));
        TRY(expr_call(b->cx, b->scope, "coalesce", NOWHERE, &either, first, second));
        TRY(plan_extend(b->cx, b->scope, either, node, &merged));
        TRY(PUSH(b->scope, domain, merged));
    }
    return OK;
}

/* A side needs the domain if it is correlated, or if its rows come out even without a match. */
static status push_through_join(const dependence *job, plan **node, column_list *domain) {
    binder *b = job->b;
    plan *join = *node, **sides = join->inputs.items;
    bool to_right = join->join == JOIN_RIGHT || join->join == JOIN_FULL || plan_uses_any(sides[1], job->parameters);
    bool left_is_optional = join->join == JOIN_RIGHT || (join->join == JOIN_INNER && to_right);
    bool to_left = !left_is_optional || plan_uses_any(sides[0], job->parameters);
    column_list left = {0}, right = {0};
    if (to_left) TRY(push_domain(job, &sides[0], &left));
    if (to_right) TRY(push_domain(job, &sides[1], &right));
    *domain = left_is_optional ? right : left;
    TRY(bind_parameters(job, join, *domain));
    if (to_left && to_right) TRY(match_domains(b, join, left, right));
    TRY(columns_append(b->scope, &join->columns, *domain));
    if (join->join != JOIN_FULL) return OK;
    TRY(columns_append(b->scope, &join->columns, right));
    return merge_domains(b, left, right, node, domain);
}

static status push_through_single_input(const dependence *job, plan **place, column_list *domain) {
    binder *b = job->b;
    plan *node = *place;
    bool is_total = node->kind == PLAN_AGGREGATE && node->keys.count == 0 && !node->is_implied;
    TRY(push_domain(job, &node->inputs.items[0], domain));
    TRY(bind_parameters(job, node, *domain));
    if (node->kind == PLAN_PROJECT) return plan_pass(b->cx, b->scope, node, *domain);
    if (node->kind == PLAN_AGGREGATE || node->kind == PLAN_WINDOW)
        TRY(column_references(b->cx, b->scope, *domain, &node->keys));
    if (node->kind == PLAN_AGGREGATE) TRY(columns_append(b->scope, &node->key_columns, *domain));
    TRY(columns_append(b->scope, &node->columns, *domain));
    return is_total ? restore_empty_groups(job, place, domain) : OK;
}

static status push_domain(const dependence *job, plan **node, column_list *domain) {
    TRY(check_interrupt(job->b->cx));
    if (!plan_uses_any(*node, job->parameters)) return pair_with_domain(job, node, domain);
    switch ((*node)->kind) {
    case PLAN_LIMIT: return push_through_limit(job, node, domain);
    case PLAN_UNION: return push_through_union(job, *node, domain);
    case PLAN_JOIN: return push_through_join(job, node, domain);
    case PLAN_ASOF:
    case PLAN_WINDOW_JOIN:
    case PLAN_RECURSE:
        return fail(
            job->b->cx, ERR_UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY__ACCESSING_OUTER_QUERY_COLUMN_IS_NOT_ALLOWED,
            (*node)->at, "An ASOF JOIN, a WINDOW JOIN or a recursive CTE cannot use the outer query's columns.");
    default: return push_through_single_input(job, node, domain);
    }
}

status join_dependent(binder *b, join_kind kind, column_list parameters, expr_list values, plan **left, plan *right) {
    if (!plan_uses_any(right, parameters)) return plan_join(b->scope, kind, left, right);
    dependence job = {b, parameters, next_serial(b->cx)};
    column_list domain;
    expr_list right_keys = {0};
    TRY(push_domain(&job, &right, &domain));
    TRY(column_references(b->cx, b->scope, domain, &right_keys));
    TRY(plan_join(b->scope, kind, left, right));
    (*left)->source = job.source;
    (*left)->domain_width = domain.count;
    for (size_t i = 0; i < domain.count; i++)
        TRY(plan_add_key(b->scope, *left, values.items[i], right_keys.items[i], true));
    return OK;
}

status number_rows(binder *b, column_list partition, sort_key_list order, plan **node, column *out) {
    /* The call is bound with an order that means nothing, and its node then given the real one. */
    ast_order unordered = {.key = &(ast_expr){.kind = AST_NULL}};
    ast_window window = {.order = {.items = &unordered, .count = 1}};
    expr *number, **slot = &number;
    TRY(bind_expression(b, &(clause){0}, &(ast_expr){.kind = AST_CALL, .name = STR("row_number"), .over = &window},
                        &number));
    TRY(lift_windows(b, (slot_list){.items = &slot, .count = 1}, node));
    (*node)->is_implied = true;
    (*node)->order = order;
    *out = (*node)->made.items[0];
    return column_references(b->cx, b->scope, partition, &(*node)->keys);
}
