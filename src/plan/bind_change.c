/* bind_change.c: DELETE, UPDATE and MERGE.
 * Method: the target is joined to the source once. Each pair gets the number of the first clause that applies to it,
 *         and the values which that clause assigns; nothing is evaluated for a clause that does not apply. */
#include "plan/bind_change.h"

#include "function/cast.h"
#include "plan/binder.h"

typedef struct change_binder {
    binder *b;
    const change_target *target;
    const ast_table_change *change;
    field_list columns;
    relation sides[MERGE_CASES]; /* the names that each kind of clause sees */
    clause places[MERGE_CASES];
    expr_list old_values;
    expr *row_id, *has_source;
    plan *node;
} change_binder;

static bool has_names_in_other_order(const binder *b, type from, type to) {
    if (from.id != TYPE_STRUCT || to.id != TYPE_STRUCT || from.field_count != to.field_count) return false;
    bool differs = false;
    for (size_t i = 0; i < to.field_count; i++) {
        size_t position =
            names_match(b, from.fields[i].name, to.fields[i].name) ? i : field_position(b, from, to.fields[i].name);
        if (position == NOT_FOUND) return false;
        differs |= position != i || has_names_in_other_order(b, type_child(from, i), type_child(to, i));
    }
    return differs;
}

static status order_fields(binder *b, type to, span at, expr **value) {
    if (!has_names_in_other_order(b, (*value)->type, to)) return OK;
    expr_list fields = {0};
    for (size_t i = 0; i < to.field_count; i++) {
        expr *member;
        TRY(bind_field(b, *value, to.fields[i].name, at, &member));
        TRY(order_fields(b, type_child(to, i), at, &member));
        TRY(PUSH(b->scope, &fields, member));
    }
    return rebuild_struct(b, *value, fields, at, value);
}

status bind_stored_value(binder *b, type to, column_rules rules, bool by_name, span at, expr **value) {
    if (by_name) TRY(order_fields(b, to, at, value));
    if (!type_equal((*value)->type, to)) TRY(cast_explicit(b->cx, b->scope, *value, to, CAST_STORE, at, value));
    if (rules.most_characters == 0) return OK;
    expr *most;
    TRY(literal_integer(b, TYPE_INT, (int64_t)rules.most_characters, &most));
    return expr_call(b->cx, b->scope, "fit_varchar", at, value, *value, most);
}

static status bind_scalar(change_binder *c, merge_case when, const ast_expr *node, expr **out) {
    TRY(bind_expression(c->b, &c->places[when], node, out));
    return require_scalar(c->b, *out, "DELETE, UPDATE or MERGE");
}

static status bind_condition(change_binder *c, merge_case when, const ast_expr *node, expr **out) {
    ctx *cx = c->b->cx;
    bool merges = c->change->source != NULL;
    TRY(bind_expression(c->b, &c->places[when], node, out));
    if (merges && find_function_kind(*out, FUNCTION_AGGREGATE))
        return fail(cx, ERR_UNSUPPORTED_MERGE_CONDITION__AGGREGATE, node->at, "A MERGE condition cannot aggregate.");
    TRY(require_scalar(c->b, *out, "a condition"));
    if (merges && !expr_is_deterministic(*out))
        return fail(cx, ERR_UNSUPPORTED_MERGE_CONDITION__NON_DETERMINISTIC, node->at,
                    "A MERGE condition must be deterministic.");
    if ((*out)->type.id != TYPE_BOOLEAN && (*out)->type.id != TYPE_VOID)
        return fail(cx, ERR_DATATYPE_MISMATCH__FILTER_NOT_BOOLEAN, node->at, "A condition must be a BOOLEAN, not %s.",
                    type_name(cx, (*out)->type));
    return cast_implicit(cx, c->b->scope, *out, type_of(TYPE_BOOLEAN), out);
}

static status fail_assignments(const change_binder *c, span at, const char *problem) {
    return fail(c->b->cx, ERR_DATATYPE_MISMATCH__INVALID_ROW_LEVEL_OPERATION_ASSIGNMENTS, at, "%s", problem);
}

/* For each field of `row`, the assignments to it or within it, with its name taken off their paths. */
static status group_assignments(const change_binder *c, type row, assignment_list all, assignment_list **out) {
    TRY(NEW(c->b->scope, *out, row.field_count));
    for (size_t i = 0; i < all.count; i++) {
        ast_assignment next = all.items[i];
        size_t position = field_position(c->b, row, next.column.items[0]);
        if (position == NOT_FOUND)
            return fail(c->b->cx, ERR_UNRESOLVED_COLUMN__WITH_SUGGESTION, next.at,
                        "The table has no column or field `%.*s`.", STR_ARGS(next.column.items[0]));
        next.column = (str_list){next.column.items + 1, next.column.count - 1};
        TRY(PUSH(c->b->scope, &(*out)[position], next));
    }
    return OK;
}

/* Replaces `*value`, or some of its fields. */
static status assign(change_binder *c, merge_case when, assignment_list assignments, column_rules rules, expr **value) {
    binder *b = c->b;
    type t = (*value)->type;
    span at = assignments.items[0].at;
    for (size_t i = 0; i < assignments.count; i++) {
        if (assignments.items[i].column.count > 0) continue;
        if (assignments.count > 1) return fail_assignments(c, at, "A column is assigned more than once.");
        TRY(bind_scalar(c, when, assignments.items[i].value, value));
        return bind_stored_value(b, t, rules, true, at, value);
    }
    if (t.id != TYPE_STRUCT || when == WHEN_NOT_MATCHED)
        return fail_assignments(c, at, "Only UPDATE can assign a part of a column, and only a field of a struct.");
    assignment_list *groups;
    expr_list fields = {0};
    TRY(group_assignments(c, t, assignments, &groups));
    TRY(split_struct(b, *value, at, &fields));
    for (size_t i = 0; i < fields.count; i++)
        if (groups[i].count) TRY(assign(c, when, groups[i], (column_rules){0}, &fields.items[i]));
    TRY(bind_row(b, fields, at, value));
    return bind_stored_value(b, t, rules, false, at, value);
}

static column_rules rules_of(const change_binder *c, size_t position) {
    return c->target->rules ? c->target->rules[position] : (column_rules){0};
}

static status assign_all(change_binder *c, span at, expr **values) {
    for (size_t i = 0; i < c->columns.count; i++) {
        ast_expr name = {.kind = AST_NAME, .at = at, .parts = {&c->columns.items[i].name, 1}};
        TRY(bind_scalar(c, WHEN_NOT_MATCHED, &name, &values[i]));
        TRY(bind_stored_value(c->b, c->columns.items[i].type, rules_of(c, i), true, at, &values[i]));
    }
    return OK;
}

/* Fills in the values of the columns that the clause assigns. */
static status bind_assignments(change_binder *c, const ast_merge_clause *written, expr **values) {
    if (written->action == ROW_DELETE) return OK;
    if (written->assignments.count == 0) return assign_all(c, written->at, values);
    type row = type_struct(c->columns);
    assignment_list unqualified = {0}, *groups;
    for (size_t i = 0; i < written->assignments.count; i++) {
        ast_assignment next = written->assignments.items[i];
        str_list path = next.column;
        if (path.count > 1 && names_match(c->b, path.items[0], c->target->name) &&
            field_position(c->b, row, path.items[1]) != NOT_FOUND)
            next.column = (str_list){path.items + 1, path.count - 1};
        TRY(PUSH(c->b->scope, &unqualified, next));
    }
    TRY(group_assignments(c, row, unqualified, &groups));
    for (size_t i = 0; i < c->columns.count; i++) {
        if (groups[i].count == 0) continue;
        values[i] = c->old_values.items[i];
        TRY(assign(c, written->when, groups[i], rules_of(c, i), &values[i]));
    }
    return OK;
}

static status index_places(change_binder *c) {
    for (size_t when = 0; when < MERGE_CASES; when++)
        TRY(indexed_clause(c->b, &c->sides[when], &c->places[when]));
    return OK;
}

static status bind_target(change_binder *c) {
    relation *own = &c->sides[WHEN_NOT_MATCHED_BY_SOURCE];
    TRY(bind_scan(c->b, c->target->rows, c->target->name, own));
    c->node = own->plan;
    c->columns = c->target->rows->fields;
    c->columns.count = --own->names.count;
    TRY(column_references(c->b->cx, c->b->scope, c->node->columns, &c->old_values));
    c->row_id = c->old_values.items[c->columns.count];
    for (size_t i = 0; i < own->names.count; i++) {
        own->names.items[i].schema = c->target->schema;
        TRY(PUSH(c->b->scope, &c->sides[WHEN_MATCHED].names, own->names.items[i]));
    }
    c->sides[WHEN_MATCHED].plan = c->node;
    return index_places(c);
}

static size_t count_clauses(const ast_table_change *change, merge_case when) {
    size_t count = 0;
    for (size_t i = 0; i < change->clauses.count; i++)
        count += change->clauses.items[i].when == when;
    return count;
}

static status join_source(change_binder *c) {
    static const join_kind kinds[2][2] = {{JOIN_INNER, JOIN_RIGHT}, {JOIN_LEFT, JOIN_FULL}};
    binder *b = c->b;
    relation *source = &c->sides[WHEN_NOT_MATCHED];
    bool keeps_target = count_clauses(c->change, WHEN_NOT_MATCHED_BY_SOURCE) > 0;
    TRY(bind_query(b, c->change->source, source));
    TRY(relation_append_names(b, &c->sides[WHEN_MATCHED], source));
    TRY(literal_integer(b, TYPE_BOOLEAN, true, &c->has_source));
    if (keeps_target) {
        column marker;
        TRY(plan_extend(b->cx, b->scope, c->has_source, &source->plan, &marker));
        TRY(expr_column(b->cx, b->scope, marker, NOWHERE, &c->has_source));
        TRY(expr_call(b->cx, b->scope, "isnotnull", NOWHERE, &c->has_source, c->has_source));
    }
    TRY(plan_join(b->scope, kinds[keeps_target][count_clauses(c->change, WHEN_NOT_MATCHED) > 0], &c->node,
                  source->plan));
    c->sides[WHEN_MATCHED].plan = c->node;
    TRY(index_places(c));
    TRY(bind_condition(c, WHEN_MATCHED, c->change->on, &c->node->condition));
    if (!find_expr_kind(c->node->condition, EXPR_SUBQUERY)) return OK;
    return fail(b->cx, ERR_UNSUPPORTED_MERGE_CONDITION__SUBQUERY, c->change->on->at,
                "The ON of a MERGE cannot have a subquery.");
}

static status test_cases(change_binder *c, expr *out[MERGE_CASES]) {
    ctx *cx = c->b->cx;
    arena *scope = c->b->scope;
    expr *has_target;
    TRY(expr_call(cx, scope, "isnotnull", NOWHERE, &has_target, c->row_id));
    TRY(expr_call(cx, scope, "and", NOWHERE, &out[WHEN_MATCHED], has_target, c->has_source));
    TRY(expr_call(cx, scope, "isnull", NOWHERE, &out[WHEN_NOT_MATCHED], c->row_id));
    return expr_call(cx, scope, "not", NOWHERE, &out[WHEN_NOT_MATCHED_BY_SOURCE], c->has_source);
}

/* Matches that no clause takes are kept too, when it matters whether a row has several. */
static status choose_clauses(change_binder *c, bool keeps_matches, expr **number) {
    binder *b = c->b;
    expr *cases[MERGE_CASES], *none, *is_wanted;
    expr_list branches = {0};
    TRY(test_cases(c, cases));
    for (size_t i = 0; i < c->change->clauses.count; i++) {
        const ast_merge_clause *written = &c->change->clauses.items[i];
        expr *applies = cases[written->when], *condition, *result;
        if (written->condition) {
            TRY(bind_condition(c, written->when, written->condition, &condition));
            TRY(expr_call(b->cx, b->scope, "case", written->at, &applies, applies, condition));
        }
        TRY(literal_integer(b, TYPE_INT, (int64_t)i, &result));
        TRY(PUSH(b->scope, &branches, applies));
        TRY(PUSH(b->scope, &branches, result));
    }
    column chosen;
    TRY(literal_integer(b, TYPE_INT, NO_CLAUSE, &none));
    TRY(PUSH(b->scope, &branches, none));
    TRY(expr_call_list(b->cx, b->scope, "case", NOWHERE, branches, number));
    TRY(lift_subqueries(b, number, &c->node));
    TRY(plan_extend(b->cx, b->scope, *number, &c->node, &chosen));
    TRY(expr_column(b->cx, b->scope, chosen, NOWHERE, number));
    TRY(expr_call(b->cx, b->scope, ">", NOWHERE, &is_wanted, *number, none));
    if (keeps_matches) TRY(expr_call(b->cx, b->scope, "or", NOWHERE, &is_wanted, is_wanted, cases[WHEN_MATCHED]));
    return plan_filter(b->scope, is_wanted, &c->node);
}

static status filter_rows(change_binder *c, expr **number) {
    const ast_expr *where = c->change->clauses.items[0].condition;
    expr *condition = NULL;
    if (where) TRY(bind_condition(c, WHEN_MATCHED, where, &condition));
    TRY(lift_filter(c->b, condition, &c->node));
    return literal_integer(c->b, TYPE_INT, 0, number);
}

/* `values` has a row for each clause. The result is absent if none of them assigns the column. */
static status choose_value(change_binder *c, expr *number, expr **const *values, size_t position, expr **out) {
    binder *b = c->b;
    expr_list branches = {0};
    for (size_t i = 0; i < c->change->clauses.count; i++) {
        if (!values[i][position]) continue;
        expr *applies;
        TRY(literal_integer(b, TYPE_INT, (int64_t)i, &applies));
        TRY(expr_call(b->cx, b->scope, "=", NOWHERE, &applies, number, applies));
        TRY(PUSH(b->scope, &branches, applies));
        TRY(PUSH(b->scope, &branches, values[i][position]));
    }
    *out = c->change->source ? NULL : values[0][position];
    if (c->change->source && branches.count) TRY(expr_call_list(b->cx, b->scope, "case", NOWHERE, branches, out));
    return *out ? lift_subqueries(b, out, &c->node) : OK;
}

static status project_changes(change_binder *c, expr *number, change_layout *layout) {
    arena *scope = c->b->scope;
    expr ***values;
    expr_list outputs = {0};
    TRY(NEW(scope, values, c->change->clauses.count));
    for (size_t i = 0; i < c->change->clauses.count; i++) {
        change_clause next = {c->change->clauses.items[i].action};
        TRY(NEW(scope, values[i], c->columns.count));
        TRY(NEW(scope, next.assigns, c->columns.count));
        TRY(bind_assignments(c, &c->change->clauses.items[i], values[i]));
        for (size_t position = 0; position < c->columns.count; position++)
            next.assigns[position] = values[i][position] != NULL;
        TRY(PUSH(scope, &layout->clauses, next));
    }
    TRY(PUSH(scope, &outputs, c->row_id));
    TRY(PUSH(scope, &outputs, number));
    TRY(NEW(scope, layout->value_positions, c->columns.count));
    for (size_t position = 0; position < c->columns.count; position++) {
        expr *value;
        TRY(choose_value(c, number, values, position, &value));
        if (!value) continue;
        layout->value_positions[position] = outputs.count;
        TRY(PUSH(scope, &outputs, value));
    }
    return plan_project(c->b->cx, scope, outputs, &c->node);
}

/* Deleting a row twice is the same as deleting it once. */
static bool matches_only_delete(const ast_table_change *change) {
    for (size_t i = 0; i < change->clauses.count; i++) {
        const ast_merge_clause *written = &change->clauses.items[i];
        if (written->when == WHEN_MATCHED && (written->action != ROW_DELETE || written->condition)) return false;
    }
    return true;
}

status bind_change(binder *b, const change_target *target, const ast_table_change *change, plan **out,
                   change_layout *layout) {
    change_binder c = {b, target, change};
    expr *number;
    TRY(bind_target(&c));
    *layout = (change_layout){.columns = c.columns, .allows_repeats = matches_only_delete(change)};
    if (change->source) TRY(join_source(&c));
    TRY(change->source ? choose_clauses(&c, !layout->allows_repeats, &number) : filter_rows(&c, &number));
    TRY(project_changes(&c, number, layout));
    *out = c.node;
    return check_plan_size(b, c.node, NOWHERE);
}
