/* bind_join.c: a join's two sides, its ON or USING, and the names that it leaves visible. */
#include "base/spelling.h"
#include "plan/binder.h"

static status find_key(binder *b, const clause *in, str name, span at, const visible_column **out) {
    const relation *side = in->input;
    *out = NULL;
    for (size_t i = first_position(&in->input_index, str_name_hash(name)); i < side->names.count;
         i = next_position(&in->input_index, i)) {
        const visible_column *candidate = &side->names.items[i];
        if (candidate->hidden || !names_match(b, name, candidate->column.name)) continue;
        if (*out)
            return fail(b->cx, ERR_AMBIGUOUS_COLUMN_OR_FIELD, at, "One side of the join has two columns named `%.*s`.",
                        STR_ARGS(name));
        *out = candidate;
    }
    if (*out) return OK;
    suggestion meant = {name};
    for (size_t i = 0; i < side->names.count; i++)
        if (!side->names.items[i].hidden) suggest_name(&meant, side->names.items[i].column.name);
    return fail(b->cx, ERR_UNRESOLVED_USING_COLUMN_FOR_JOIN, at,
                "USING names `%.*s`, which one side of the join lacks.%s", STR_ARGS(name), meant.sentence);
}

static bool shows_name(const binder *b, const clause *in, str name) {
    for (size_t i = first_position(&in->input_index, str_name_hash(name)); i < in->input->names.count;
         i = next_position(&in->input_index, i))
        if (!in->input->names.items[i].hidden && names_match(b, name, in->input->names.items[i].column.name))
            return true;
    return false;
}

static status find_common_names(binder *b, const relation *left, const relation *right, str_list *out) {
    clause in_right;
    TRY(indexed_clause(b, right, &in_right));
    for (size_t i = 0; i < left->names.count; i++) {
        str name = left->names.items[i].column.name;
        if (!left->names.items[i].hidden && shows_name(b, &in_right, name)) TRY(PUSH(b->scope, out, name));
    }
    return OK;
}

/* Adds a side's columns, but for the keys: those that stand first already are left out, and the others hidden. */
static status append_other_names(binder *b, const relation *side, column_list keys, bool keys_shown, relation *out) {
    for (size_t i = 0; i < side->names.count; i++) {
        visible_column name = side->names.items[i];
        bool is_key = !name.hidden && column_position(keys, name.column.id) != NOT_FOUND;
        name.hidden |= is_key;
        if (!is_key || !keys_shown) TRY(PUSH(b->scope, &out->names, name));
    }
    return OK;
}

/* The keys come first: the left side's, the right side's in a RIGHT join, or in a FULL join whichever is there. */
static status bind_using(binder *b, str_list names, const relation *left, const relation *right, relation *out) {
    plan *join = out->plan;
    expr_list tests = {0};
    column_list left_keys = {0}, right_keys = {0};
    clause in_left, in_right;
    TRY(indexed_clause(b, left, &in_left));
    TRY(indexed_clause(b, right, &in_right));
    if (join->join == JOIN_FULL) TRY(plan_keep(b->cx, b->scope, join->columns, &out->plan));
    for (size_t i = 0; i < names.count; i++) {
        const visible_column *left_key, *right_key;
        expr *left_value, *right_value, *combined;
        TRY(find_key(b, &in_left, names.items[i], join->at, &left_key));
        TRY(find_key(b, &in_right, names.items[i], join->at, &right_key));
        TRY(PUSH(b->scope, &left_keys, left_key->column));
        TRY(PUSH(b->scope, &right_keys, right_key->column));
        TRY(expr_column(b->cx, b->scope, left_key->column, join->at, &left_value));
        TRY(expr_column(b->cx, b->scope, right_key->column, join->at, &right_value));
        TRY(expr_call(b->cx, b->scope, "=", join->at, &combined, left_value, right_value));
        TRY(PUSH(b->scope, &tests, combined));
        visible_column shown = join->join == JOIN_RIGHT ? *right_key : *left_key;
        if (join->join == JOIN_FULL) {
            TRY(expr_call(b->cx, b->scope, "coalesce", join->at, &combined, left_value, right_value));
            combined->name = left_value->name;
            shown = (visible_column){0};
            TRY(plan_define(b->cx, b->scope, out->plan, combined, &shown.column));
        }
        TRY(PUSH(b->scope, &out->names, shown));
    }
    TRY(append_other_names(b, left, left_keys, join->join != JOIN_RIGHT && join->join != JOIN_FULL, out));
    if (join->join < JOIN_SEMI) TRY(append_other_names(b, right, right_keys, join->join == JOIN_RIGHT, out));
    return join_conjuncts(b->cx, b->scope, tests, &join->condition);
}

static status bind_on(binder *b, const clause *in, const ast_expr *node, expr **out) {
    TRY(bind_expression(b, in, node, out));
    TRY(require_scalar(b, *out, "a join's ON"));
    if ((*out)->type.id != TYPE_BOOLEAN)
        return fail(b->cx, ERR_JOIN_CONDITION_IS_NOT_BOOLEAN_TYPE, node->at, "ON must be BOOLEAN, not %s.",
                    type_name(b->cx, (*out)->type));
    if (expr_is_deterministic(*out)) return OK;
    return fail(b->cx, ERR_INVALID_NON_DETERMINISTIC_EXPRESSIONS, node->at,
                "A join's ON must give the same answer each time.");
}

typedef struct sides {
    binder *b;
    plan *join;
    size_t preferred; /* the input that takes a subquery which uses neither */
} sides;

static bool uses_side(const expr *e, const plan *join, size_t side) {
    return expr_uses_any(e, plan_input(join, side)->columns);
}

/* Each subquery is joined to the input whose columns it uses, together with any NOT around it. */
static status lift_to_side(void *state, expr *e, expr **replacement) {
    const sides *both = state;
    const expr *tested = expr_calls(e, "not") ? e->args.items[0] : e;
    if (tested->kind != EXPR_SUBQUERY) return OK;
    bool uses_left = uses_side(e, both->join, 0), uses_right = uses_side(e, both->join, 1);
    if (both->join->kind == PLAN_ASOF && ((const subquery *)tested->detail)->parameters.count)
        return fail(both->b->cx, ERR_UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY__UNSUPPORTED_CORRELATED_SCALAR_SUBQUERY,
                    e->at, "A subquery in the ON of an ASOF JOIN cannot use the join's columns.");
    if (uses_left && uses_right)
        return fail(both->b->cx,
                    ERR_UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY__UNSUPPORTED_CORRELATED_EXPRESSION_IN_JOIN_CONDITION,
                    e->at, "A subquery in ON can use the columns of only one side of the join.");
    *replacement = e;
    size_t side = uses_left || uses_right ? uses_right : both->preferred;
    return lift_subqueries(both->b, replacement, &both->join->inputs.items[side]);
}

static status lift_join_subqueries(binder *b, plan *join) {
    if (!find_expr_kind(join->condition, EXPR_SUBQUERY)) return OK;
    expr_list terms = {0};
    TRY(split_conjuncts(b->scope, join->condition, &terms));
    for (size_t i = 0; i < terms.count; i++) {
        sides both = {b, join, uses_side(terms.items[i], join, 1)};
        TRY(expr_rewrite(b->scope, terms.items[i], lift_to_side, &both, &terms.items[i]));
    }
    plan_measure(join);
    return join_conjuncts(b->cx, b->scope, terms, &join->condition);
}

static status check_lateral(binder *b, const ast_query *query) {
    const ast_join *written = &query->join;
    if (written->natural)
        return fail(b->cx, ERR_INCOMPATIBLE_JOIN_TYPES, query->at, "A join cannot be both NATURAL and LATERAL.");
    if (written->using_columns.count)
        return fail(b->cx, ERR_UNSUPPORTED_FEATURE__LATERAL_JOIN_USING, query->at,
                    "A LATERAL join takes ON, not USING.");
    if (written->kind <= JOIN_LEFT) return OK;
    return fail(b->cx, ERR_INVALID_LATERAL_JOIN_TYPE, query->at, "A LATERAL join is INNER, CROSS or LEFT.");
}

/* Whether a lateral subquery only computes from the outer row, as a table function does, and has no FROM. */
static bool reads_no_table(const plan *node) {
    while (node->kind == PLAN_PROJECT || node->kind == PLAN_FILTER || node->kind == PLAN_GENERATE)
        node = plan_input(node, 0);
    return plan_is_empty_row(node);
}

/* Runs such a subquery straight on the outer rows. */
static status graft(binder *b, const correlation *captured, plan *left, plan **place) {
    plan *node = *place;
    if (node->kind == PLAN_VALUES) {
        *place = left;
        return OK;
    }
    TRY(graft(b, captured, left, &node->inputs.items[0]));
    TRY(plan_substitute(b->scope, node, captured->parameters, captured->values));
    plan_measure(node);
    if (node->kind == PLAN_PROJECT) return plan_pass(b->cx, b->scope, node, left->columns);
    return columns_append(b->scope, &node->columns, left->columns);
}

/* The generator that a LEFT join can be left to, by having it pad the rows for which it gives nothing. */
static plan *lone_generator(plan *node) {
    for (; node->kind == PLAN_PROJECT; node = plan_input(node, 0))
        for (size_t i = 0; i < node->exprs.count; i++)
            if (node->exprs.items[i]->kind != EXPR_COLUMN ||
                column_position(plan_input(node, 0)->columns, node->exprs.items[i]->column) == NOT_FOUND)
                return NULL;
    return node->kind == PLAN_GENERATE && plan_input(node, 0)->kind == PLAN_VALUES ? node : NULL;
}

/* The generator that will do a LEFT join's padding, if there is one. It takes over any condition. */
static plan *leave_to_generator(plan *right, expr **condition) {
    plan *generator = lone_generator(right);
    if (!*condition || expr_is_true(*condition)) return generator;
    if (generator != right || find_expr_kind(*condition, EXPR_SUBQUERY)) return NULL;
    generator->condition = *condition;
    *condition = NULL;
    return generator;
}

static status bind_lateral_join(binder *b, const ast_query *query, relation *out) {
    relation right;
    correlation captured = {0};
    expr *condition = NULL;
    TRY(check_lateral(b, query));
    TRY(bind_query(b, query->input, out));
    TRY(bind_correlated(b, &(clause){.input = out}, query->right, &captured, &right));
    TRY(relation_append_names(b, out, &right));
    clause in = {.input = out, .kind = CLAUSE_ON, .outer = b->outer};
    if (query->join.on) TRY(bind_on(b, &in, query->join.on, &condition));
    if (!plan_is_deterministic(right.plan) && !reads_no_table(out->plan))
        return fail(b->cx, ERR_UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY__NON_DETERMINISTIC_LATERAL_SUBQUERIES,
                    query->at, "A LATERAL subquery must give the same rows each time.");

    plan *padding = query->join.kind == JOIN_LEFT ? leave_to_generator(right.plan, &condition) : NULL;
    if (reads_no_table(right.plan) && (query->join.kind == JOIN_INNER || padding)) {
        if (padding) padding->join = JOIN_LEFT;
        TRY(graft(b, &captured, out->plan, &right.plan));
        out->plan = right.plan;
        return lift_filter(b, condition, &out->plan);
    }
    TRY(join_dependent(b, query->join.kind, captured.parameters, captured.values, &out->plan, right.plan));
    out->plan->at = query->at;
    out->plan->condition = condition;
    return condition ? lift_join_subqueries(b, out->plan) : OK;
}

/* Spark lets a subquery use outer columns only on a side whose rows do not depend on the other's being there. */
static status check_correlated_sides(binder *b, const plan *join) {
    bool left_is_barred = join->join == JOIN_RIGHT || join->join == JOIN_FULL;
    bool right_is_barred = join->join != JOIN_INNER && join->join != JOIN_RIGHT;
    if (!(left_is_barred && plan_uses_any(plan_input(join, 0), outer_parameters(b))) &&
        !(right_is_barred && plan_uses_any(plan_input(join, 1), outer_parameters(b))))
        return OK;
    return fail(b->cx, ERR_UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY__ACCESSING_OUTER_QUERY_COLUMN_IS_NOT_ALLOWED,
                join->at, "The side of a join that may have no match cannot use the outer query's columns.");
}

static status bind_condition(binder *b, const clause *in, const ast_join *written, const relation *left,
                             const relation *right, relation *out) {
    plan *join = in->input->plan;
    str_list key_names = written->using_columns;
    if (written->natural) TRY(find_common_names(b, left, right, &key_names));
    *out = (relation){.plan = join};
    if (key_names.count) return bind_using(b, key_names, left, right, out);
    out->names = written->kind >= JOIN_SEMI ? left->names : in->input->names;
    if (!written->on) return OK;
    TRY(bind_on(b, in, written->on, &join->condition));
    return lift_join_subqueries(b, join);
}

status bind_join(binder *b, const ast_query *query, relation *out) {
    const ast_join *written = &query->join;
    if (query->right->lateral) return bind_lateral_join(b, query, out);
    relation left, right;
    TRY(bind_query(b, query->input, &left));
    if (written->offsets.count) TRY(bind_offsets(b, written, &left));
    TRY(bind_query(b, query->right, &right));
    plan *join = left.plan;
    TRY(plan_join(b->scope, written->kind, &join, right.plan));
    join->at = query->at;
    TRY(check_correlated_sides(b, join));
    relation both = {join, left.names}; /* they grow in place, so a run of joins does not copy them at each */
    TRY(relation_append_names(b, &both, &right));
    clause in = {.input = &both, .kind = CLAUSE_ON, .outer = b->outer};
    if (written->match_condition && !written->aggregates.count) {
        join->kind = PLAN_ASOF;
        TRY(bind_match_condition(b, &in, written, join));
    }
    TRY(bind_condition(b, &in, written, &left, &right, out));
    return written->aggregates.count ? bind_window_join(b, &in, query, &left, out) : OK;
}
