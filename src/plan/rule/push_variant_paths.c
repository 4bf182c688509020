/* push_variant_paths.c: has a scan read only the shredded columns that a path into a VARIANT needs.
 * variant_get(v, path, T) becomes coalesce(typed, variant_get(rest, '$', T)). Any cast that can fail stays where it
 * was, so it meets the same rows. */
#include "function/function.h"
#include "plan/optimise.h"
#include "value/json/path.h"

typedef struct split {
    column typed, rest; /* the ids are 0 if there is none */
} split;

typedef struct known_split {
    const plan *scan;
    variant_path path;
    split columns;
} known_split;

typedef struct pushing {
    ctx *cx;
    arena *scope;
    plan *node; /* whose expressions are being rewritten */
    LIST(known_split) known;
} pushing;

static bool same_path(const variant_path *a, const variant_path *b) {
    if (a->field != b->field || a->keys.count != b->keys.count || !type_equal(a->target, b->target)) return false;
    for (size_t i = 0; i < a->keys.count; i++)
        if (!str_equal(a->keys.items[i], b->keys.items[i])) return false;
    return true;
}

static status add_scan_column(const pushing *p, plan *scan, size_t field_index, column *out) {
    field added = scan->table->fields.items[field_index];
    *out = new_column(p->cx, added.name, added.type);
    scan->made.capacity = scan->made.count; /* the lists may be shared */
    scan->scan.fields.capacity = scan->scan.fields.count;
    TRY(PUSH(p->scope, &scan->made, *out));
    return PUSH(p->scope, &scan->scan.fields, field_index);
}

static status split_in_scan(pushing *p, plan *scan, column_id whole, variant_path path, split *out) {
    path.field = scan->scan.fields.items[column_position(scan->made, whole)];
    for (size_t i = 0; i < p->known.count; i++) {
        if (p->known.items[i].scan != scan || !same_path(&p->known.items[i].path, &path)) continue;
        *out = p->known.items[i].columns;
        return OK;
    }
    const table *wider = NULL;
    if (scan->table->split_variant) TRY(scan->table->split_variant(p->cx, p->scope, scan->table, path, &wider));
    if (!wider) return OK;
    scan->table = wider;
    TRY(add_scan_column(p, scan, wider->fields.count - 2, &out->typed));
    TRY(add_scan_column(p, scan, wider->fields.count - 1, &out->rest));
    return PUSH(p->scope, &p->known, (known_split){scan, path, *out});
}

/* A projection gives the column a new id. */
static status let_through(const pushing *p, plan *node, column *passed) {
    node->columns.capacity = node->columns.count;
    if (node->kind != PLAN_PROJECT)
        return column_position(node->columns, passed->id) == NOT_FOUND ? PUSH(p->scope, &node->columns, *passed) : OK;
    expr *reference;
    node->made.capacity = node->made.count;
    node->exprs.capacity = node->exprs.count;
    TRY(expr_column(p->cx, p->scope, *passed, node->at, &reference));
    *passed = new_column(p->cx, passed->name, passed->type);
    return plan_define_as(p->scope, node, reference, *passed);
}

static bool passes_columns(plan_kind kind) {
    return kind == PLAN_FILTER || kind == PLAN_SORT || kind == PLAN_LIMIT || kind == PLAN_JOIN || kind == PLAN_ASOF ||
           kind == PLAN_WINDOW || kind == PLAN_GENERATE;
}

/* Follows a column that `above` reads down to its scan, and brings the two new columns back up. */
static status split_below(pushing *p, const plan *above, column_id whole, variant_path path, split *out) {
    plan *node = NULL;
    for (size_t i = 0; i < above->inputs.count && !node; i++)
        if (column_position(plan_input(above, i)->columns, whole) != NOT_FOUND) node = plan_input(above, i);
    if (!node) return OK;
    if (node->kind == PLAN_SCAN) {
        TRY(split_in_scan(p, node, whole, path, out));
    } else if (node->kind == PLAN_PROJECT) {
        const expr *source = node->exprs.items[column_position(node->made, whole)];
        if (source->kind == EXPR_COLUMN) TRY(split_below(p, node, source->column, path, out));
    } else if (passes_columns(node->kind)) {
        TRY(split_below(p, node, whole, path, out));
    }
    if (!out->rest.id) return OK;
    TRY(let_through(p, node, &out->typed));
    return let_through(p, node, &out->rest);
}

/* Leaves `keys` empty unless the call follows a constant path of keys alone into a column. */
static status find_keys(arena *scope, const expr *get, str_list *keys) {
    if (get->args.items[0]->kind != EXPR_COLUMN) return OK;
    const json_path *path = get->detail;
    for (size_t i = 0; i < path->count; i++)
        if (path->items[i].kind != STEP_KEY) return OK;
    for (size_t i = 0; i < path->count; i++)
        TRY(PUSH(scope, keys, path->items[i].key));
    return OK;
}

static status get_whole(const pushing *p, const expr *get, column rest, expr **out) {
    static const json_path no_steps = {0};
    TRY(expr_clone(p->scope, get, out));
    (*out)->detail = &no_steps;
    expr **args = (*out)->args.items;
    TRY(expr_column(p->cx, p->scope, rest, get->at, &args[0]));
    return expr_literal(p->cx, p->scope, type_of(TYPE_STRING), (datum){.bytes = STR("$")}, get->at, &args[1]);
}

static status rewrite_get(void *state, expr *e, expr **replacement) {
    pushing *p = state;
    const expr *get = variant_path_call(e);
    if (!get) return OK;
    bool is_cast = get != e;
    variant_path path = {.target = e->type};
    split found = {0};
    TRY(find_keys(p->scope, get, &path.keys));
    if (path.keys.count) TRY(split_below(p, p->node, get->args.items[0]->column, path, &found));
    if (!found.rest.id) return OK;
    expr *fallback, *typed;
    if (is_cast) TRY(expr_clone(p->scope, e, &fallback));
    TRY(get_whole(p, get, found.rest, is_cast ? &fallback->args.items[0] : &fallback));
    *replacement = fallback;
    if (e->type.id == TYPE_VARIANT || type_is_nested(e->type)) return OK;
    TRY(expr_column(p->cx, p->scope, found.typed, e->at, &typed));
    TRY(expr_call(p->cx, p->scope, "coalesce", e->at, replacement, typed, fallback));
    return expr_renamed(p->scope, *replacement, e->name, replacement);
}

static status rewrite_slot(void *state, expr **slot) {
    return expr_rewrite(((pushing *)state)->scope, *slot, rewrite_get, state, slot);
}

static status push_paths(pushing *p, plan *node) {
    for (size_t i = 0; i < node->inputs.count; i++)
        TRY(push_paths(p, plan_input(node, i)));
    p->node = node;
    return plan_visit_exprs(node, rewrite_slot, p);
}

status rule_push_variant_paths(ctx *cx, arena *scope, plan **root) {
    return push_paths(&(pushing){cx, scope}, *root);
}
