/* inspect.c: questions about plans and expressions that decide whether they may be moved or copied. */
#include "function/function.h"
#include "plan/event_time.h"

typedef struct search {
    expr_test test;
    const void *argument;
} search;

static status stop_at_match(void *state, expr **slot) {
    const search *wanted = state;
    return wanted->test(*slot, wanted->argument) ? STOP : OK;
}

static bool plan_has_expr(const plan *root, expr_test test, const void *argument) {
    if (plan_visit_exprs((plan *)root, stop_at_match, &(search){test, argument}) == STOP) return true;
    for (size_t i = 0; i < root->inputs.count; i++)
        if (plan_has_expr(plan_input(root, i), test, argument)) return true;
    return false;
}

static bool uses_columns(const expr *e, const void *columns) {
    return expr_uses_any(e, *(const column_list *)columns);
}

bool plan_uses_any(const plan *root, column_list columns) {
    return columns.count > 0 && plan_has_expr(root, uses_columns, &columns);
}

static bool is_random(const expr *e, const void *unused) {
    (void)unused;
    return !expr_is_deterministic(e);
}

bool plan_is_deterministic(const plan *root) {
    return !plan_has_expr(root, is_random, NULL);
}

bool plan_reads_source(const plan *root, uint64_t source) {
    for (size_t i = 0; i < root->inputs.count; i++)
        if (plan_reads_source(plan_input(root, i), source)) return true;
    return root->kind == PLAN_STORED && root->source == source;
}

static bool belongs_to(const expr *e, const plan *side) {
    return expr_uses_any(e, side->columns) && expr_uses_only(e, side->columns) && !would_stop_clock(e, side);
}

bool compares_sides(const plan *join, const expr *term, expr **left, expr **right) {
    if (term->args.count != 2 || !type_same_shape(term->args.items[0]->type, term->args.items[1]->type)) return false;
    bool is_swapped = !belongs_to(term->args.items[0], plan_input(join, 0));
    *left = term->args.items[is_swapped];
    *right = term->args.items[!is_swapped];
    return belongs_to(*left, plan_input(join, 0)) && belongs_to(*right, plan_input(join, 1));
}

bool expr_is_null_with(const expr *e, column_list columns) {
    if (e->kind == EXPR_COLUMN) return column_position(columns, e->column) != NOT_FOUND;
    for (size_t i = 0; e->kind == EXPR_CALL && (e->function->flags & FN_STRICT) && i < e->args.count; i++)
        if (expr_is_null_with(e->args.items[i], columns)) return true;
    return false;
}

size_t plan_rows_read(const plan *root) {
    if (root->table) return root->table->stream ? SIZE_MAX : root->table->row_estimate;
    size_t rows = root->kind == PLAN_VALUES ? root->limit : 0;
    if (root->kind == PLAN_STORED) return SIZE_MAX;
    for (size_t i = 0; i < root->inputs.count; i++)
        if (__builtin_add_overflow(rows, plan_rows_read(plan_input(root, i)), &rows)) return SIZE_MAX;
    return rows;
}

bool expr_is_true(const expr *e) {
    return e->kind == EXPR_LITERAL && e->type.id == TYPE_BOOLEAN && !e->value.is_null && e->value.integer;
}

bool expr_calls_any(const expr *e, const char *const *names) {
    for (; *names; names++)
        if (expr_calls(e, *names)) return true;
    return false;
}

const expr *variant_path_call(const expr *e) {
    if (CALLS_ANY(e, "cast", "try_cast") && e->args.items[0]->type.id == TYPE_VARIANT) e = e->args.items[0];
    return CALLS_ANY(e, "variant_get", "try_variant_get") && e->detail ? e : NULL;
}
