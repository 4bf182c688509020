/* partitioning.c: finds the ways from the top down, as each operator passes on what it needs of a column. */
#include "plan/partitioning.h"

#include "function/function.h"

enum { MOST_WAYS = 64 };

/* Rows with equal values in this column must be in one part. With no column, any cut will do. */
typedef struct need {
    column_id column;
    type compared_as;
} need;

typedef struct search {
    arena *scope;
    const plan *obstacle; /* the last node that could not be cut in any way */
    size_t visits;
} search;

/* Only widening keeps different values apart and equal ones together, whatever the type that they are compared as. */
static column_id column_under(const expr *e) {
    e = expr_without_integer_widening(e);
    return e->kind == EXPR_COLUMN ? e->column : 0;
}

static bool add_cut(table_cut *known, table_cut added) {
    if (known->role == ROLE_WHOLE || added.role == ROLE_WHOLE) return known->role == added.role;
    if (known->role == ROLE_ANY) *known = added;
    return added.role == ROLE_ANY || (known->field == added.field && type_equal(known->compared_as, added.compared_as));
}

/* Leaves *fits false if a table that both use would have to be cut in two ways. */
static status merge(arena *scope, partitioning first, partitioning second, partitioning *out, bool *fits) {
    *out = (partitioning){0};
    *fits = true;
    for (size_t i = 0; i < first.count + second.count && *fits; i++) {
        table_cut next = i < first.count ? first.items[i] : second.items[i - first.count];
        size_t place = 0;
        while (place < out->count && out->items[place].table != next.table)
            place++;
        if (place == out->count)
            TRY(PUSH(scope, out, next));
        else
            *fits = add_cut(&out->items[place], next);
    }
    return OK;
}

static status combine(arena *scope, partitioning_list first, partitioning_list second, partitioning_list *out) {
    for (size_t i = 0; i < first.count * second.count && out->count < MOST_WAYS; i++) {
        partitioning both;
        bool fits;
        TRY(merge(scope, first.items[i / second.count], second.items[i % second.count], &both, &fits));
        if (fits) TRY(PUSH(scope, out, both));
    }
    return OK;
}

static status list_whole_tables(search *s, const plan *node, partitioning *out) {
    if (++s->visits > MAX_PARTITIONING_STEPS) return ERR_LIMIT_EXCEEDED;
    if (node->shared) return list_whole_tables(s, node->shared->root, out);
    for (size_t i = 0; i < node->inputs.count; i++)
        TRY(list_whole_tables(s, plan_input(node, i), out));
    return node->kind == PLAN_SCAN ? PUSH(s->scope, out, (table_cut){node->table, ROLE_WHOLE}) : OK;
}

static status find_ways(search *s, const plan *node, need wanted, partitioning_list *out);

static status ways_by_expr(search *s, const plan *input, const expr *key, type compared_as, partitioning_list *out) {
    return column_under(key) ? find_ways(s, input, (need){column_under(key), compared_as}, out) : OK;
}

static status ways_of_scan(search *s, const plan *node, need wanted, partitioning_list *out) {
    table_cut cut = {node->table, ROLE_ANY};
    if (wanted.column)
        cut = (table_cut){node->table, ROLE_KEY, node->scan.fields.items[column_position(node->made, wanted.column)],
                          wanted.compared_as};
    partitioning only = {0};
    TRY(PUSH(s->scope, &only, cut));
    return PUSH(s->scope, out, only);
}

/* Of an aggregate or a window. */
static status ways_by_keys(search *s, const plan *node, need wanted, partitioning_list *out) {
    for (size_t i = 0; i < node->keys.count; i++) {
        const expr *key = node->keys.items[i];
        column_id shown = node->kind == PLAN_AGGREGATE ? node->key_columns.items[i].id : column_under(key);
        if (wanted.column && wanted.column != shown) continue;
        TRY(ways_by_expr(s, plan_input(node, 0), key, wanted.column ? wanted.compared_as : key->type, out));
    }
    return OK;
}

static status ways_of_union(search *s, const plan *node, need wanted, partitioning_list *out) {
    partitioning_list so_far = {&(partitioning){0}, 1};
    size_t position = column_position(node->made, wanted.column);
    for (size_t i = 0; i < node->inputs.count; i++) {
        const plan *input = plan_input(node, i);
        partitioning_list own = {0}, both = {0};
        need own_need = {wanted.column ? input->columns.items[position].id : 0, wanted.compared_as};
        TRY(find_ways(s, input, own_need, &own));
        TRY(combine(s->scope, so_far, own, &both));
        so_far = both;
    }
    return combine(s->scope, so_far, (partitioning_list){&(partitioning){0}, 1}, out);
}

/* Whether the side's rows come out as they are, and no row of the other side comes out without one of them. */
static bool leads_join(const plan *join, size_t side) {
    if (join->kind != PLAN_JOIN) return side == 0;
    if (join->join == JOIN_INNER) return side == 0 || !join->source;
    return side == 0 ? join->join != JOIN_RIGHT && join->join != JOIN_FULL : join->join == JOIN_RIGHT;
}

static status ways_by_join_key(search *s, const plan *join, size_t index, need wanted, partitioning_list *out) {
    const expr *keys[] = {join->keys.items[index], join->right_keys.items[index]};
    bool serves = !wanted.column;
    for (size_t side = 0; side < 2; side++)
        serves |= leads_join(join, side) && column_under(keys[side]) == wanted.column;
    partitioning_list sides[2] = {0};
    for (size_t side = 0; side < 2 && serves; side++)
        TRY(ways_by_expr(s, plan_input(join, side), keys[side], wanted.column ? wanted.compared_as : keys[0]->type,
                         &sides[side]));
    return combine(s->scope, sides[0], sides[1], out);
}

static status ways_of_join(search *s, const plan *join, need wanted, partitioning_list *out) {
    /* Whether IN is NULL or false depends on rows of other keys. */
    for (size_t i = 0; i < join->keys.count && join->join != JOIN_MARK; i++)
        TRY(ways_by_join_key(s, join, i, wanted, out));
    for (size_t side = 0; side < 2; side++) {
        const plan *input = plan_input(join, side);
        if (!leads_join(join, side) || (wanted.column && column_position(input->columns, wanted.column) == NOT_FOUND))
            continue;
        partitioning_list own = {0};
        partitioning copied = {0};
        TRY(find_ways(s, input, wanted, &own));
        TRY(list_whole_tables(s, plan_input(join, !side), &copied));
        TRY(combine(s->scope, own, (partitioning_list){&copied, 1}, out));
    }
    return OK;
}

static status ways_by_kind(search *s, const plan *node, need wanted, partitioning_list *out) {
    size_t made = column_position(node->made, wanted.column);
    switch (node->kind) {
    case PLAN_SCAN: return ways_of_scan(s, node, wanted, out);
    case PLAN_STORED:
        if (!node->shared || !plan_is_deterministic(node->shared->root)) return OK;
        if (wanted.column) wanted.column = node->shared->root->columns.items[node->scan.fields.items[made]].id;
        return find_ways(s, node->shared->root, wanted, out);
    case PLAN_PROJECT:
        if (wanted.column)
            return ways_by_expr(s, plan_input(node, 0), node->exprs.items[made], wanted.compared_as, out);
        return find_ways(s, plan_input(node, 0), wanted, out);
    case PLAN_FILTER:
    case PLAN_GENERATE: return made == NOT_FOUND ? find_ways(s, plan_input(node, 0), wanted, out) : OK;
    case PLAN_AGGREGATE:
    case PLAN_WINDOW: return ways_by_keys(s, node, wanted, out);
    case PLAN_UNION: return ways_of_union(s, node, wanted, out);
    case PLAN_JOIN:
    case PLAN_ASOF:
    case PLAN_WINDOW_JOIN: return ways_of_join(s, node, wanted, out);
    default: return OK;
    }
}

static status find_ways(search *s, const plan *node, need wanted, partitioning_list *out) {
    if (++s->visits > MAX_PARTITIONING_STEPS) return ERR_LIMIT_EXCEEDED;
    size_t known = out->count;
    TRY(ways_by_kind(s, node, wanted, out));
    if (out->count == known && !wanted.column && !s->obstacle) s->obstacle = node;
    return OK;
}

static const char *describe_obstacle(const plan *node) {
    switch (node->kind) {
    case PLAN_SORT:
    case PLAN_LIMIT: return "ORDER BY and LIMIT need all the rows. Apply them to the result";
    case PLAN_AGGREGATE:
        return "an aggregate must be grouped by a plain column that the steps before it also keep together. "
               "Otherwise, aggregate the result";
    case PLAN_WINDOW:
        return "a window must be partitioned by a plain column that the steps before it also keep together";
    case PLAN_JOIN:
    case PLAN_ASOF:
    case PLAN_WINDOW_JOIN:
        return "this join has no plain column as a key, and neither side can be copied to every part";
    default: return "some of its rows come from no table, and would be made in every part";
    }
}

status find_partitionings(ctx *cx, arena *scope, const plan *root, partitioning_list *out) {
    search s = {scope};
    *out = (partitioning_list){0};
    status outcome = find_ways(&s, root, (need){0}, out);
    if (outcome == ERR_LIMIT_EXCEEDED)
        return fail(cx, outcome, NOWHERE, "The query has too many joins to be partitioned.");
    if (outcome != OK || out->count) return outcome;
    return fail(cx, ERR_CANNOT_PARTITION_QUERY, s.obstacle->at, "The query cannot run in parts: %s.",
                describe_obstacle(s.obstacle));
}

static const plan *below_row_by_row_steps(const plan *node, bool allows_generators) {
    while (node->kind == PLAN_PROJECT || node->kind == PLAN_FILTER ||
           (allows_generators && node->kind == PLAN_GENERATE))
        node = plan_input(node, 0);
    return node;
}

static bool can_cut_by_time(const plan *join) {
    if (join->kind != PLAN_ASOF || join->condition || join->asof.near_bound || join->asof.wall_clock) return false;
    const plan *left = below_row_by_row_steps(plan_input(join, 0), true);
    const plan *right = below_row_by_row_steps(plan_input(join, 1), false);
    return left->kind == PLAN_SCAN && right->kind == PLAN_SCAN && left->table != right->table &&
           plan_is_deterministic(plan_input(join, 1)) &&
           type_equal(join->asof.left_time->type, join->asof.right_time->type) &&
           type_has_order_code(join->asof.left_time->type);
}

status find_time_partitioning(arena *scope, const plan *root, partitioning *out) {
    const plan *join = below_row_by_row_steps(root, true);
    partitioning cuts = *out = (partitioning){0};
    if (!can_cut_by_time(join)) return OK;
    for (size_t side = 0; side < 2; side++) {
        expr_list keys = side ? join->right_keys : join->keys;
        for (size_t i = 0; i <= keys.count; i++) {
            const expr *time = side ? join->asof.right_time : join->asof.left_time;
            const expr *value = i < keys.count ? keys.items[i] : time;
            partitioning_list found = {0};
            TRY(ways_by_expr(&(search){scope}, plan_input(join, side), value, value->type, &found));
            if (found.count == 0) return OK;
            table_cut cut = found.items[0].items[0];
            cut.role = i < keys.count ? ROLE_KEY : ROLE_TIME;
            TRY(PUSH(scope, &cuts, cut));
        }
    }
    *out = cuts;
    return OK;
}

/* Gives the same steps, with `carried` emitted too. */
static status carry_through(ctx *cx, arena *scope, plan *node, column_list *carried) {
    if (node->kind != PLAN_SCAN) {
        TRY(carry_through(cx, scope, plan_input(node, 0), carried));
        return node->kind == PLAN_PROJECT ? plan_pass(cx, scope, node, *carried)
                                          : columns_append(scope, &node->columns, *carried);
    }
    for (size_t i = 0; i < node->table->fields.count; i++) {
        field source = node->table->fields.items[i];
        TRY(PUSH(scope, carried, new_column(cx, source.name, source.type)));
        TRY(PUSH(scope, &node->scan.fields, i));
    }
    TRY(columns_append(scope, &node->made, *carried));
    return columns_append(scope, &node->columns, *carried);
}

status plan_asof_candidates(ctx *cx, arena *scope, const plan *root, plan **out) {
    const plan *join = below_row_by_row_steps(root, true);
    if (!can_cut_by_time(join))
        return fail(cx, ERR_CANNOT_PARTITION_QUERY, NOWHERE, "The query is not one that can be cut by time.");
    column_list carried = {0};
    expr_list shown = {0};
    TRY(plan_copy(scope, plan_input(join, 1), out));
    TRY(carry_through(cx, scope, *out, &carried));
    TRY(column_references(cx, scope, carried, &shown));
    return plan_project(cx, scope, shown, out);
}
