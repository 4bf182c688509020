/* read_json_paths.c: has variant_get(parse_json(column), path) read the text, and build no variant of it.
 * A node and the filters right below it share one pass over each document, made just before its first use. */
#include "function/variant/from_text.h"
#include "plan/optimise.h"

typedef struct reading {
    ctx *cx;
    arena *scope;
    column text;
    path_tree *tree;
    expr *locations;
    size_t uses;
} reading;

/* The variant_get of a call that this rule replaces, which may be under a cast; otherwise NULL. */
static const expr *path_call(const expr *e) {
    const expr *get = variant_path_call(e);
    if (!get) return NULL;
    const expr *parse = get->args.items[0];
    if (!expr_calls(parse, "parse_json") && !expr_calls(parse, "try_parse_json")) return NULL;
    const expr *text = parse->args.items[0];
    bool is_simple = text->kind == EXPR_COLUMN && text->type.id == TYPE_STRING && expr_is_constant(get->args.items[1]);
    return is_simple ? get : NULL;
}

static expr *text_of(const expr *get) {
    return get->args.items[0]->args.items[0];
}

/* The argument is a column_list. */
static bool reads_path_of(const expr *e, const void *columns) {
    const expr *get = path_call(e);
    return get && column_position(*(const column_list *)columns, text_of(get)->column) != NOT_FOUND;
}

static bool reads_text(reading *r, const expr *e) {
    return reads_path_of(e, &(column_list){.items = &r->text, .count = 1});
}

static status count_use(void *state, expr *e, expr **replacement) {
    reading *r = state;
    if (!reads_text(r, e)) return OK;
    r->uses++;
    *replacement = e;
    return OK;
}

static status count_in_slot(void *state, expr **slot) {
    expr *unchanged;
    return expr_rewrite(((reading *)state)->scope, *slot, count_use, state, &unchanged);
}

static status new_call(const reading *r, const function *called, type t, const void *detail, const expr *get,
                       expr **out) {
    TRY(expr_new(r->cx, r->scope, EXPR_CALL, t, get->at, out));
    (*out)->function = called;
    (*out)->name = str_of(called->name);
    (*out)->detail = detail;
    (*out)->variant = (int64_t)next_serial(r->cx); /* so that no two compare equal */
    return PUSH(r->scope, &(*out)->args, text_of(get));
}

static status replace_use(void *state, expr *e, expr **replacement) {
    reading *r = state;
    if (!reads_text(r, e)) return OK;
    const expr *get = path_call(e);
    located_path *wanted;
    TRY(NEW(r->scope, wanted, 1));
    *wanted = (located_path){.mode = (cast_mode)e->variant, .text = r->text, .plain = e};
    TRY(path_tree_add(r->scope, r->tree, *(const json_path *)get->detail, &wanted->node));
    TRY(new_call(r, &read_json_path, e->type, wanted, get, replacement));
    (*replacement)->name = e->name;
    (*replacement)->at = e->at;
    (*replacement)->zone = e->zone;
    return PUSH(r->scope, &(*replacement)->args, r->locations);
}

static status replace_in_slot(void *state, expr **slot) {
    return expr_rewrite(((reading *)state)->scope, *slot, replace_use, state, slot);
}

/* Moves the terms before the first use to a filter below, so that the rows which they drop are not read. */
static status lower_leading_terms(reading *r, plan *filter) {
    expr_list terms = {0};
    size_t leading = 0;
    column_list text = {.items = &r->text, .count = 1};
    TRY(split_conjuncts(r->scope, filter->condition, &terms));
    while (!expr_find(terms.items[leading], reads_path_of, &text))
        leading++;
    if (leading == 0) return OK;
    expr *earlier;
    expr_list later = {.items = terms.items + leading, .count = terms.count - leading};
    terms.count = leading;
    TRY(join_conjuncts(r->cx, r->scope, terms, &earlier));
    TRY(plan_filter(r->scope, earlier, &filter->inputs.items[0]));
    plan_input(filter, 0)->is_tentative = filter->is_tentative;
    return join_conjuncts(r->cx, r->scope, later, &filter->condition);
}

/* Turns r->locations into a column that is computed below `lowest` and passed up to `top`. */
static status share_locations(reading *r, plan *top, plan *lowest) {
    column shared;
    if (lowest->kind == PLAN_FILTER) TRY(lower_leading_terms(r, lowest));
    TRY(plan_extend(r->cx, r->scope, r->locations, &lowest->inputs.items[0], &shared));
    for (plan *node = top; node != lowest;) {
        node = plan_input(node, 0);
        node->columns.capacity = node->columns.count; /* the list may be shared */
        TRY(PUSH(r->scope, &node->columns, shared));
    }
    return expr_column(r->cx, r->scope, shared, top->at, &r->locations);
}

static status read_column(ctx *cx, arena *scope, plan *top, const expr *get) {
    const expr *text = text_of(get);
    reading r = {.cx = cx, .scope = scope, .text = {text->column, text->name, text->type}};
    plan *lowest = top;
    for (plan *node = top; node == top || node->kind == PLAN_FILTER; node = plan_input(node, 0)) {
        size_t uses_above = r.uses;
        TRY(plan_visit_exprs(node, count_in_slot, &r));
        if (r.uses > uses_above) lowest = node;
    }
    TRY(NEW(scope, r.tree, 1));
    TRY(new_call(&r, &locate_json_paths, type_of(TYPE_BINARY), r.tree, get, &r.locations));
    if (r.uses > 1) TRY(share_locations(&r, top, lowest));
    for (plan *node = top; node != plan_input(lowest, 0); node = plan_input(node, 0))
        TRY(plan_visit_exprs(node, replace_in_slot, &r));
    return OK;
}

typedef struct search {
    column_list columns;
    const expr *found;
} search;

static status search_slot(void *state, expr **slot) {
    search *s = state;
    if (!s->found) s->found = expr_find(*slot, reads_path_of, &s->columns);
    return OK;
}

status rule_read_json_paths(ctx *cx, arena *scope, plan **root) {
    plan *node = *root;
    plan_kind kind = node->kind;
    while (kind == PLAN_PROJECT || kind == PLAN_FILTER || kind == PLAN_AGGREGATE) {
        search next = {.columns = plan_input(node, 0)->columns};
        TRY(plan_visit_exprs(node, search_slot, &next));
        if (!next.found) break;
        TRY(read_column(cx, scope, node, path_call(next.found)));
    }
    for (size_t i = 0; i < node->inputs.count; i++)
        TRY(rule_read_json_paths(cx, scope, &node->inputs.items[i]));
    return OK;
}
