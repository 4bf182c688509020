/* bind_select.c: one SELECT with its ORDER BY.
 * Every clause is first bound over the FROM columns. Grouping, subqueries and windows then rewrite them in place. */
#include "function/cast.h"
#include "plan/binder.h"

typedef struct selection {
    const ast_select *written;
    relation input;
    clause in;
    expr_list items;
    expr_list bound_items; /* the same, before any rewriting; NULL where there is an alias */
    expr_list named_items; /* those that have an alias */
    position_index named_index;
    lateral_aliases laterals;
    grouping groups;
    bool is_grouped;
    expr *having, *qualify;
    sort_key_list order;
    plan *node;
} selection;

static status bind_condition(binder *b, const clause *in, const ast_expr *node, expr **out) {
    *out = NULL;
    if (!node) return OK;
    TRY(bind_expression(b, in, node, out));
    if (in->kind == CLAUSE_HAVING && (*out)->type.id != TYPE_BOOLEAN)
        TRY(cast_explicit(b->cx, b->scope, *out, type_of(TYPE_BOOLEAN), default_cast_mode(b->cx), node->at, out));
    if ((*out)->type.id == TYPE_BOOLEAN) return capture_outer_aggregates(b, out);
    return fail(b->cx, ERR_DATATYPE_MISMATCH__FILTER_NOT_BOOLEAN, node->at, "A condition must be BOOLEAN, not %s.",
                type_name(b->cx, (*out)->type));
}

static status refuse_windows(binder *b, const expr *condition, const char *place) {
    const expr *found = find_expr_kind(condition, EXPR_WINDOW);
    if (!found) return OK;
    return fail(b->cx, ERR_WINDOW_FUNCTION_NOT_ALLOWED_IN_CLAUSE, found->at,
                "%s cannot hold a window function. Use QUALIFY.", place);
}

static status apply_where(binder *b, expr *where, plan **node) {
    TRY(refuse_windows(b, where, "WHERE"));
    TRY(refuse_grouping_calls(b, where));
    if (find_function_kind(where, FUNCTION_AGGREGATE))
        return fail(b->cx, ERR_INVALID_WHERE_CONDITION, where->at, "WHERE cannot hold an aggregate. Use HAVING.");
    TRY(require_scalar(b, where, "WHERE"));
    return lift_filter(b, where, node);
}

status bind_where(binder *b, const clause *in, const ast_expr *condition, plan **node) {
    expr *where;
    TRY(bind_condition(b, in, condition, &where));
    return apply_where(b, where, node);
}

static status bind_input(binder *b, selection *s) {
    size_t first_mention = count_mentions(b);
    if (s->written->from) {
        TRY(bind_query(b, s->written->from, &s->input));
    } else {
        TRY(plan_empty_row(b->scope, &s->input.plan));
    }
    TRY(indexed_clause(b, &s->input, &s->in));
    s->in.windows = &s->written->windows;
    s->in.outer = b->outer;
    s->node = s->input.plan;
    expr *where;
    size_t first_of_where = count_mentions(b);
    TRY(bind_condition(b, &s->in, s->written->where, &where));
    raise_mentions(b, first_mention, first_of_where);
    return where ? apply_where(b, where, &s->node) : OK;
}

static bool reads_many_rows(const expr *e, const void *laterals) {
    bool reads_many = e->kind == EXPR_WINDOW || (e->kind == EXPR_CALL && e->function->kind == FUNCTION_AGGREGATE);
    return reads_many && expr_uses_any(e, *(const column_list *)laterals);
}

static status check_lateral_aliases(binder *b, const selection *s, const expr *item) {
    const expr *found = s->laterals.columns.count ? expr_find(item, reads_many_rows, &s->laterals.columns) : NULL;
    if (!found) return OK;
    return fail(b->cx,
                found->kind == EXPR_WINDOW ? ERR_UNSUPPORTED_FEATURE__LATERAL_COLUMN_ALIAS_IN_WINDOW
                                           : ERR_UNSUPPORTED_FEATURE__LATERAL_COLUMN_ALIAS_IN_AGGREGATE_FUNC,
                found->at, "An aggregate or window function cannot use the alias of an earlier item.");
}

static void name_item(const ast_expr *node, expr *item) {
    bool is_unnamed = node->aliases.count == 0;
    if (is_unnamed && node->kind == AST_NAME && (item->kind == EXPR_COLUMN || node->parts.count > 1))
        item->name = node->parts.items[node->parts.count - 1];
    item->name = cast_column_name(item);
    const ast_expr *cast_operand = is_unnamed && node->kind == AST_CAST ? node->args.items[0] : NULL;
    if (cast_operand && cast_operand->kind == AST_VARIANT_PATH && cast_operand->name.size)
        item->name = cast_operand->name;
}

static status bind_item(binder *b, selection *s, ast_expr *node) {
    clause in = s->in;
    in.kind = CLAUSE_SELECT;
    in.aliases = s->named_items;
    in.alias_index = s->named_index;
    in.laterals = &s->laterals;
    TRY(bind_items(b, &in, (ast_expr_list){.items = &node, .count = 1}, &s->items));
    if (node->kind == AST_STAR && node->aliases.count)
        return fail(b->cx, ERR_INVALID_USAGE_OF_STAR_OR_REGEX, node->at, "* cannot have an alias.");
    if (node->kind == AST_STAR) return OK;
    expr *item = s->items.items[s->items.count - 1];
    name_item(node, item);
    s->is_grouped |= find_function_kind(item, FUNCTION_AGGREGATE) != NULL;
    TRY(check_lateral_aliases(b, s, item));
    TRY(expand_generator(b, node, &s->items));
    for (size_t i = s->items.count - node->aliases.count; i < s->items.count; i++)
        TRY(PUSH(b->scope, &s->named_items, s->items.items[i]));
    return index_by_name(b, s->named_items, &s->named_index);
}

static status bind_keys(binder *b, selection *s) {
    clause in = s->in;
    for (size_t i = 0; i < s->items.count; i++)
        if (!expr_calls(s->items.items[i], "generated")) TRY(PUSH(b->scope, &in.aliases, s->items.items[i]));
    TRY(index_by_name(b, in.aliases, &in.alias_index));
    TRY(bind_group_by(b, &in, s->written, s->items, &s->groups));
    for (size_t i = 0; i < s->groups.keys.count; i++)
        if (expr_uses_any(s->groups.keys.items[i], s->laterals.columns))
            return fail(b->cx, ERR_UNSUPPORTED_FEATURE__LATERAL_COLUMN_ALIAS_IN_GROUP_BY, s->groups.keys.items[i]->at,
                        "GROUP BY cannot use an item that refers to the alias of an earlier one.");
    return OK;
}

/* An item that others refer to reads its own column too, and so does a random one that a filter may refer to. */
static status share_items(binder *b, selection *s) {
    bool has_filter = s->written->having || s->written->qualify;
    lateral_aliases in_order = {0};
    for (size_t i = 0; i < s->items.count && (has_filter || s->laterals.values.count); i++) {
        expr **item = &s->items.items[i], *value = *item;
        bool is_shared = has_filter && !expr_is_deterministic(value) && !find_function_kind(value, FUNCTION_GENERATOR);
        for (size_t j = 0; j < s->laterals.values.count; j++)
            is_shared |= s->laterals.values.items[j] == value;
        if (!is_shared) continue;
        TRY(alias_column(b, &s->laterals, value, item));
        TRY(PUSH(b->scope, &in_order.values, value));
        TRY(PUSH(b->scope, &in_order.columns, (column){(*item)->column, value->name, value->type}));
    }
    s->laterals = in_order;
    return OK;
}

static status bind_sort_keys(binder *b, const clause *in, expr_list items, const ast_query *order, sort_key_list *out) {
    clause sorting = *in;
    sorting.kind = CLAUSE_ORDER;
    sorting.aliases = items;
    TRY(index_by_name(b, items, &sorting.alias_index));
    ast_order first = order->order.items[0];
    if (order->order.count == 1 && means_all(b, &sorting, first.key)) {
        for (size_t i = 0; i < items.count; i++)
            TRY(PUSH(b->scope, out, (sort_key){items.items[i], first.descending, first.nulls_first}));
    } else {
        TRY(bind_order_keys(b, &sorting, order->order, out));
    }
    for (size_t i = 0; i < out->count; i++) {
        expr **key = &out->items[i].key;
        const ast_expr *written = order->order.items[size_min(i, order->order.count - 1)].key;
        if (written->kind == AST_NUMBER && (*key)->type.id == TYPE_INT) {
            if ((*key)->value.integer < 1 || (size_t)(*key)->value.integer > items.count)
                return fail(b->cx, ERR_ORDER_BY_POS_OUT_OF_RANGE, written->at, "ORDER BY can name positions 1 to %zu.",
                            items.count);
            *key = items.items[(*key)->value.integer - 1];
        }
        if (written->kind == AST_CALL && written->over) return require_scalar(b, *key, "ORDER BY, except by its alias");
        if (!type_is_orderable((*key)->type))
            return fail(b->cx, ERR_DATATYPE_MISMATCH__INVALID_ORDERING_TYPE, written->at,
                        "Values of type %s cannot be sorted.", type_name(b->cx, (*key)->type));
    }
    return OK;
}

static bool has_window(expr_list exprs) {
    for (size_t i = 0; i < exprs.count; i++)
        if (find_expr_kind(exprs.items[i], EXPR_WINDOW)) return true;
    return false;
}

static status bind_filters(binder *b, selection *s) {
    if (!s->written->having && !s->written->qualify) return OK;
    clause in = s->in;
    in.aliases = s->items;
    TRY(index_by_name(b, in.aliases, &in.alias_index));
    in.kind = CLAUSE_HAVING;
    TRY(bind_condition(b, &in, s->written->having, &s->having));
    if (s->having) TRY(refuse_windows(b, s->having, "HAVING"));
    in.kind = CLAUSE_QUALIFY;
    TRY(bind_condition(b, &in, s->written->qualify, &s->qualify));
    if (!s->qualify || find_expr_kind(s->qualify, EXPR_WINDOW) || has_window(s->items) ||
        has_window(s->laterals.values))
        return OK;
    return fail(b->cx, ERR_QUALIFY_REQUIRES_WINDOW_FUNCTION, s->qualify->at,
                "QUALIFY needs a window function, in itself or in the select list.");
}

/* The select list's expressions come first; `*item_count` says how many they are. */
static status list_slots(binder *b, selection *s, slot_list *out, size_t *item_count) {
    for (size_t i = 0; i < s->laterals.values.count; i++)
        TRY(PUSH(b->scope, out, &s->laterals.values.items[i]));
    for (size_t i = 0; i < s->items.count; i++)
        TRY(PUSH(b->scope, out, &s->items.items[i]));
    *item_count = out->count;
    for (size_t i = 0; i < s->order.count; i++)
        TRY(PUSH(b->scope, out, &s->order.items[i].key));
    return s->qualify ? PUSH(b->scope, out, &s->qualify) : OK;
}

static status apply_grouping(binder *b, selection *s, slot_list slots, size_t item_count) {
    TRY(plan_groups(b, &s->groups, &s->node));
    for (size_t i = 0; i < slots.count; i++) {
        if (i < item_count) TRY(refuse_outer_references(b, *slots.items[i], "a select list that aggregates"));
        TRY(read_groups(b, &s->groups, i < item_count ? CLAUSE_SELECT : CLAUSE_ORDER, slots.items[i]));
    }
    if (s->having) TRY(read_groups(b, &s->groups, CLAUSE_HAVING, &s->having));
    return finish_groups(b, &s->groups);
}

/* Computes each shared item that waits for no window function, generator or other such item. */
static status define_ready_aliases(binder *b, selection *s) {
    column_list waiting = {0};
    const plan *projection = NULL; /* the last that was made here, which items that do not read each other share */
    for (size_t i = 0; i < s->laterals.values.count; i++) {
        expr **value = &s->laterals.values.items[i];
        column defined = s->laterals.columns.items[i];
        if (column_position(s->node->columns, defined.id) != NOT_FOUND) continue;
        if (find_expr_kind(*value, EXPR_WINDOW) || find_function_kind(*value, FUNCTION_GENERATOR) ||
            expr_uses_any(*value, waiting)) {
            TRY(PUSH(b->scope, &waiting, defined));
            continue;
        }
        TRY(lift_subqueries(b, value, &s->node));
        if (s->node != projection || !expr_uses_only(*value, plan_input(s->node, 0)->columns))
            TRY(plan_keep(b->cx, b->scope, s->node->columns, &s->node));
        projection = s->node;
        TRY(plan_define_as(b->scope, s->node, *value, defined));
        TRY(check_plan_size(b, s->node, (*value)->at));
    }
    return OK;
}

/* Generators and shared items may read each other, so they take turns until neither has more to compute. */
static status apply_generators(binder *b, selection *s, slot_list slots) {
    const plan *before;
    do {
        TRY(define_ready_aliases(b, s));
        column_list waiting = {0};
        for (size_t i = 0; i < s->laterals.columns.count; i++)
            if (column_position(s->node->columns, s->laterals.columns.items[i].id) == NOT_FOUND)
                TRY(PUSH(b->scope, &waiting, s->laterals.columns.items[i]));
        before = s->node;
        TRY(lift_generators(b, slots, waiting, &s->node));
    } while (s->node != before);
    return OK;
}

static status apply_having(binder *b, selection *s) {
    if (!s->having) return OK;
    TRY(refuse_grouping_calls(b, s->having));
    TRY(require_scalar(b, s->having, "HAVING"));
    if (expr_uses_any(s->having, s->laterals.columns)) TRY(define_ready_aliases(b, s));
    for (size_t i = 0; i < s->laterals.columns.count; i++) {
        column_list one = {.items = &s->laterals.columns.items[i], .count = 1};
        if (expr_uses_any(s->having, one) && column_position(s->node->columns, one.items->id) == NOT_FOUND)
            return fail(b->cx, ERR_WINDOW_FUNCTION_NOT_ALLOWED_IN_CLAUSE, s->having->at,
                        "HAVING cannot use the result of a window function. Use QUALIFY.");
    }
    return lift_filter(b, s->having, &s->node);
}

typedef struct below {
    binder *b;
    plan **input;
} below;

static status prepare_window(void *state, expr *e, expr **replacement) {
    const below *place = state;
    if (e->kind != EXPR_WINDOW) return OK;
    *replacement = e;
    TRY(refuse_outer_references(place->b, e, "a window function"));
    return lift_subqueries(place->b, replacement, place->input);
}

static status apply_windows(binder *b, selection *s, slot_list slots) {
    TRY(define_ready_aliases(b, s));
    for (size_t i = 0; i < slots.count; i++) {
        expr **slot = slots.items[i];
        TRY(refuse_grouping_calls(b, *slot));
        const expr *stray = find_function_kind(*slot, FUNCTION_AGGREGATE);
        if (stray) return require_scalar(b, stray, "the ORDER BY of a query that does not aggregate");
        TRY(expr_rewrite(b->scope, *slot, prepare_window, &(below){b, &s->node}, slot));
    }
    TRY(lift_windows(b, slots, &s->node));
    TRY(define_ready_aliases(b, s));
    return lift_filter(b, s->qualify, &s->node);
}

/* A sort key that is one of the items follows it, rather than run its subqueries again. */
static status lift_item_subqueries(binder *b, selection *s) {
    for (size_t i = 0; i < s->items.count; i++) {
        const expr *before = s->items.items[i];
        TRY(lift_subqueries(b, &s->items.items[i], &s->node));
        for (size_t j = 0; j < s->order.count && before != s->items.items[i]; j++)
            if (expr_equal(s->order.items[j].key, before)) s->order.items[j].key = s->items.items[i];
    }
    return OK;
}

typedef struct projected {
    binder *b;
    expr_list items;
    column_list columns;
    position_index index;
} projected;

static status use_projected(void *state, expr *e, expr **replacement) {
    const projected *above = state;
    for (size_t i = first_position(&above->index, expr_hash(e)); i < above->items.count;
         i = next_position(&above->index, i))
        if (expr_equal(e, above->items.items[i]))
            return expr_column(above->b->cx, above->b->scope, above->columns.items[i], e->at, replacement);
    return OK;
}

/* Makes the sort keys read the projection, passing on any of its input columns that they also need. */
static status project_sort_keys(binder *b, selection *s) {
    plan *projection = s->node;
    projected above = {b, s->items, projection->made};
    if (s->order.count) TRY(index_exprs(b->scope, s->items, &above.index));
    for (size_t i = 0; i < s->order.count; i++) {
        expr **key = &s->order.items[i].key;
        TRY(expr_rewrite(b->scope, *key, use_projected, &above, key));
        TRY(refuse_outer_references(b, *key, "ORDER BY"));
        TRY(require_scalar(b, *key, "this ORDER BY"));
        column_list used = {0};
        TRY(expr_collect_columns(b->scope, *key, &used));
        for (column *next = used.items; next < used.items + used.count; next++) {
            if (column_position(projection->made, next->id) != NOT_FOUND) continue;
            if (column_position(plan_input(projection, 0)->columns, next->id) == NOT_FOUND)
                return fail(b->cx, ERR_UNRESOLVED_COLUMN__WITH_SUGGESTION, (*key)->at,
                            "This ORDER BY can only use the selected columns, not `%.*s`.", STR_ARGS(next->name));
            TRY(plan_pass(b->cx, b->scope, projection, (column_list){.items = next, .count = 1}));
        }
    }
    return OK;
}

static status plan_sort(binder *b, sort_key_list order, plan **node) {
    if (order.count == 0) return OK;
    for (size_t i = 0; i < order.count; i++)
        TRY(lift_subqueries(b, &order.items[i].key, node));
    TRY(plan_new(b->scope, PLAN_SORT, *node, NULL, node));
    (*node)->order = order;
    return OK;
}

/* A column that is selected as it is stays t.c, for an ORDER BY after DISTINCT or a set operation. */
static void keep_qualifiers(const selection *s, relation *out) {
    const position_index *by_name = &s->in.input_index;
    for (size_t i = 0; i < s->items.count; i++) {
        const expr *item = s->bound_items.items[i];
        if (!item || item->kind != EXPR_COLUMN) continue;
        size_t position = first_position(by_name, str_name_hash(item->name));
        while (position < s->input.names.count && s->input.names.items[position].column.id != item->column)
            position = next_position(by_name, position);
        if (position == s->input.names.count) continue;
        const visible_column *source = &s->input.names.items[position];
        out->names.items[i].qualifier = source->qualifier;
        out->names.items[i].schema = source->schema;
        out->names.items[i].identity = source->identity;
    }
}

static status bind_clauses(binder *b, selection *s, const ast_query *order) {
    size_t first_mention = count_mentions(b);
    TRY(bind_input(b, s));
    TRY(find_time_window(b, s->written, &s->in));
    size_t first_of_items = count_mentions(b);
    s->is_grouped = s->written->has_group_by || s->written->having;
    for (size_t i = 0; i < s->written->items.count; i++) {
        ast_expr *node = s->written->items.items[i];
        TRY(bind_item(b, s, node));
        while (s->bound_items.count < s->items.count)
            TRY(PUSH(b->scope, &s->bound_items, node->aliases.count ? NULL : s->items.items[s->bound_items.count]));
    }
    raise_mentions(b, first_mention, first_of_items);
    if (s->written->has_group_by) TRY(bind_keys(b, s));
    s->in.group_keys = s->groups.keys;
    TRY(share_items(b, s));
    TRY(bind_filters(b, s));
    return order ? bind_sort_keys(b, &s->in, s->items, order, &s->order) : OK;
}

status bind_select(binder *b, const ast_query *query, const ast_query *order, relation *out) {
    selection s = {.written = &query->select};
    slot_list slots = {0};
    size_t item_count;
    TRY(bind_clauses(b, &s, order));
    TRY(plan_time_window(b, s.in.time_window, &s.groups, &s.node));
    TRY(list_slots(b, &s, &slots, &item_count));
    if (s.is_grouped) TRY(apply_grouping(b, &s, slots, item_count));
    TRY(apply_having(b, &s));
    TRY(apply_generators(b, &s, slots));
    TRY(apply_windows(b, &s, slots));
    TRY(apply_generators(b, &s, slots));
    TRY(lift_item_subqueries(b, &s));

    TRY(plan_project(b->cx, b->scope, s.items, &s.node));
    TRY(relation_of(b, s.node, STR(""), out));
    keep_qualifiers(&s, out);
    TRY(project_sort_keys(b, &s));
    if (!s.written->distinct) return plan_sort(b, s.order, &out->plan);
    TRY(require_comparable_rows(b, s.node->columns, query->at));
    return plan_distinct(b->cx, b->scope, &out->plan);
}

status bind_order(binder *b, const ast_query *order, relation *out) {
    bool sees_input = order->input->kind == QUERY_SELECT && !order->input->select.distinct;
    if (sees_input) return bind_select(b, order->input, order, out);
    expr_list items = {0};
    sort_key_list keys = {0};
    TRY(bind_query(b, order->input, out));
    TRY(relation_exprs(b, out, &items));
    clause in;
    TRY(indexed_clause(b, out, &in));
    in.outer = b->outer;
    TRY(bind_sort_keys(b, &in, items, order, &keys));
    for (size_t i = 0; i < keys.count; i++) {
        TRY(refuse_outer_references(b, keys.items[i].key, "ORDER BY"));
        TRY(require_scalar(b, keys.items[i].key, "this ORDER BY"));
    }
    return plan_sort(b, keys, &out->plan);
}
