/* bind_group_by.c: the keys of GROUP BY: expressions, positions, aliases, ALL, ROLLUP, CUBE and GROUPING SETS. */
#include "plan/binder.h"

typedef struct key_binder {
    binder *b;
    const clause *in;
    const ast_select *select;
    expr_list items;
    expr_list *keys;
    position_index *key_index;
    bool selects_star;
} key_binder;

/* Each set has a bit for every key in it, the first key's lowest. */
typedef LIST(uint64_t) set_list;

status check_group_key(binder *b, const expr *key, span at) {
    if (find_function_kind(key, FUNCTION_AGGREGATE))
        return fail(b->cx, ERR_GROUP_BY_AGGREGATE, at, "GROUP BY cannot hold an aggregate.");
    if (type_contains(key->type, TYPE_VARIANT))
        return fail(b->cx, ERR_GROUP_EXPRESSION_TYPE_IS_NOT_ORDERABLE, at, "Values of type %s cannot be grouped.",
                    type_name(b->cx, key->type));
    TRY(refuse_outer_references(b, key, "GROUP BY"));
    return require_scalar(b, key, "GROUP BY");
}

static status find_by_position(const key_binder *job, const ast_expr *node, int64_t position, expr **out) {
    ctx *cx = job->b->cx;
    if (job->selects_star)
        return fail(cx, ERR_STAR_GROUP_BY_POS, node->at, "GROUP BY cannot name positions when SELECT has a *.");
    if (position < 1 || (size_t)position > job->items.count)
        return fail(cx, ERR_GROUP_BY_POS_OUT_OF_RANGE, node->at, "GROUP BY can name positions 1 to %zu.",
                    job->items.count);
    *out = job->items.items[position - 1];
    if (!find_function_kind(*out, FUNCTION_AGGREGATE)) return OK;
    return fail(cx, ERR_GROUP_BY_POS_AGGREGATE, node->at, "GROUP BY cannot name the position of an aggregate.");
}

static status add_key(const key_binder *job, expr *key, span at, size_t *position) {
    TRY(check_group_key(job->b, key, at));
    TRY(index_exprs(job->b->scope, *job->keys, job->key_index));
    *position = position_among(*job->keys, job->key_index, key);
    if (*position != NOT_FOUND) return OK;
    *position = job->keys->count;
    return PUSH(job->b->scope, job->keys, key);
}

static status bind_key(const key_binder *job, const ast_expr *node, size_t *position) {
    expr *key;
    TRY(bind_expression(job->b, job->in, node, &key));
    if (node->kind == AST_NUMBER && key->type.id == TYPE_INT)
        TRY(find_by_position(job, node, key->value.integer, &key));
    return add_key(job, key, node->at, position);
}

static bool makes_sets(const ast_expr *node) {
    return is_syntax_call(node, "rollup") || is_syntax_call(node, "cube") || is_syntax_call(node, "grouping sets");
}

/* One key, or several in parentheses. */
static status bind_set(const key_binder *job, const ast_expr *node, bool splits_rows, uint64_t *out) {
    ast_expr *lone = (ast_expr *)node;
    ast_expr_list members = splits_rows && node->kind == AST_ROW ? node->args : (ast_expr_list){&lone, 1, 1};
    *out = 0;
    for (size_t i = 0; i < members.count; i++) {
        size_t position;
        TRY(bind_key(job, members.items[i], &position));
        if (position >= MAX_GROUPING_KEYS)
            return fail(job->b->cx, ERR_GROUPING_SIZE_LIMIT_EXCEEDED, node->at,
                        "Grouping sets cannot have more than %d keys.", MAX_GROUPING_KEYS);
        *out |= (uint64_t)1 << position;
    }
    return OK;
}

static status add_set(binder *b, set_list *sets, uint64_t set) {
    if (sets->count < MAX_GROUPING_SETS) return PUSH(b->scope, sets, set);
    return fail(b->cx, ERR_LIMIT_EXCEEDED, NOWHERE, "GROUP BY cannot make more than %d grouping sets.",
                MAX_GROUPING_SETS);
}

/* Replaces *sets with the union of each of them and each of `others`. */
static status multiply_sets(binder *b, set_list *sets, set_list others) {
    set_list product = {0};
    for (size_t i = 0; i < sets->count; i++)
        for (size_t j = 0; j < others.count; j++)
            TRY(add_set(b, &product, sets->items[i] | others.items[j]));
    *sets = product;
    return OK;
}

static status bind_sets(const key_binder *job, const ast_expr *node, bool splits_rows, set_list *out) {
    binder *b = job->b;
    uint64_t set = 0;
    if (!makes_sets(node)) {
        TRY(bind_set(job, node, splits_rows, &set));
        return add_set(b, out, set);
    }
    if (is_syntax_call(node, "grouping sets")) {
        for (size_t i = 0; i < node->args.count; i++)
            TRY(bind_sets(job, node->args.items[i], true, out));
        return OK;
    }
    set_list made = {0};
    TRY(add_set(b, &made, 0));
    for (size_t i = 0; i < node->args.count; i++) {
        TRY(bind_set(job, node->args.items[i], true, &set));
        if (is_syntax_call(node, "cube"))
            TRY(multiply_sets(b, &made, (set_list){.items = (uint64_t[]){0, set}, .count = 2}));
        else
            TRY(add_set(b, &made, made.items[i] | set));
    }
    for (size_t i = made.count; i-- > 0;)
        TRY(add_set(b, out, made.items[i]));
    return OK;
}

static status bind_grouping_sets(const key_binder *job, grouping *out) {
    ast_expr_list written = job->select->group_by;
    set_list sets = {0};
    TRY(add_set(job->b, &sets, 0));
    for (size_t i = 0; i < written.count; i++) {
        set_list own = {0};
        TRY(bind_sets(job, written.items[i], false, &own));
        if (i >= job->select->listed_keys) TRY(multiply_sets(job->b, &sets, own));
    }
    for (size_t i = 0; i < sets.count; i++) {
        uint64_t left_out = 0;
        for (size_t key = 0; key < out->keys.count; key++)
            left_out = left_out << 1 | (~sets.items[i] >> key & 1);
        TRY(PUSH(job->b->scope, &out->sets, left_out));
    }
    return OK;
}

static bool reads_column_outside_aggregates(const expr *e) {
    if (e->kind == EXPR_LAMBDA || (e->kind == EXPR_CALL && e->function->kind == FUNCTION_AGGREGATE)) return false;
    for (size_t i = 0; i < expr_child_count(e); i++)
        if (reads_column_outside_aggregates(*expr_child(e, i))) return true;
    return e->kind == EXPR_COLUMN;
}

static status bind_all(const key_binder *job, span at) {
    bool needs_keys = false;
    for (size_t i = 0; i < job->items.count; i++) {
        expr *item = job->items.items[i];
        size_t position;
        if (!find_function_kind(item, FUNCTION_AGGREGATE)) TRY(add_key(job, item, item->at, &position));
        needs_keys |= reads_column_outside_aggregates(item);
    }
    if (job->keys->count > 0 || !needs_keys) return OK;
    return fail(job->b->cx, ERR_UNRESOLVED_ALL_IN_GROUP_BY, at,
                "GROUP BY ALL finds no keys, since every item holds an aggregate. Name the keys.");
}

bool means_all(const binder *b, const clause *in, const ast_expr *node) {
    if (node->kind != AST_NAME || node->parts.count != 1 || !str_is(node->parts.items[0], "all")) return false;
    for (size_t i = 0; i < in->input->names.count; i++)
        if (names_match(b, node->parts.items[0], in->input->names.items[i].column.name)) return false;
    for (size_t i = 0; i < in->aliases.count; i++)
        if (names_match(b, node->parts.items[0], in->aliases.items[i]->name)) return false;
    return true;
}

status bind_group_by(binder *b, const clause *in, const ast_select *select, expr_list items, grouping *out) {
    position_index key_index = {0};
    key_binder job = {b, in, select, items, &out->keys, &key_index};
    for (size_t i = 0; i < select->items.count; i++)
        job.selects_star |= select->items.items[i]->kind == AST_STAR;
    ast_expr_list written = select->group_by;
    if (written.count == 1 && means_all(b, in, written.items[0])) return bind_all(&job, written.items[0]->at);
    for (size_t i = 0; i < written.count; i++)
        if (makes_sets(written.items[i])) return bind_grouping_sets(&job, out);
    size_t position;
    for (size_t i = 0; i < written.count; i++)
        TRY(bind_key(&job, written.items[i], &position));
    return OK;
}
