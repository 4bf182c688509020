/* prune.c: rules out morsels, such as Parquet row groups, by the bounds of their columns. */
#include "exec/operator.h"
#include "value/json/path.h"
#include "value/variant/variant.h"

typedef struct morsel_view {
    const flow *input;
    size_t morsel;
    column_list columns;
} morsel_view;

/* A VARIANT has no order. Its bounds are NULL to say that it has no values, or else are objects that hold the bounds
 * of the integers or strings at some of its paths. */
static bool find_variant_bounds(const morsel_view *view, const expr *e, bounds *out) {
    return e->kind == EXPR_COLUMN && e->type.id == TYPE_VARIANT &&
           view->input->find_bounds(view->input, view->morsel, column_position(view->columns, e->column), out);
}

static bool is_cast(const expr *e) {
    return expr_calls(e, "cast") || expr_calls(e, "try_cast");
}

static bool is_variant_get(const expr *e) {
    return expr_calls(e, "variant_get") || expr_calls(e, "try_variant_get");
}

static bool is_null_throughout(const morsel_view *view, const expr *e) {
    if (is_cast(e) || is_variant_get(e)) return is_null_throughout(view, e->args.items[0]);
    bounds range;
    return find_variant_bounds(view, e, &range) && range.min.is_null;
}

static bool follow_path(const json_path *path, type target, datum *limit) {
    variant v = variant_of(limit->bytes);
    for (size_t i = 0; i < path->count; i++) {
        if (path->items[i].kind != STEP_KEY || variant_kind_of(v) != VARIANT_OBJECT) return false;
        size_t member = variant_find(v, path->items[i].key);
        if (member == SIZE_MAX) return false;
        v = variant_member_at(v, member).value;
    }
    type found;
    if (variant_is_container(v) || variant_is_uuid(v) || variant_scalar(NULL, v, &found, limit) != OK) return false;
    if (found.id == TYPE_STRING) return target.id == TYPE_STRING;
    if (found.id == TYPE_BIGINT && target.id == TYPE_DOUBLE) *limit = (datum){.real = (double)limit->integer};
    return found.id == TYPE_BIGINT && (type_is_integral(target) || target.id == TYPE_DOUBLE);
}

static bool find_path_range(const morsel_view *view, const expr *get, type target, bounds *out) {
    return get->detail && find_variant_bounds(view, get->args.items[0], out) && !out->min.is_null &&
           follow_path(get->detail, target, &out->min) && follow_path(get->detail, target, &out->max);
}

static bool find_range(const morsel_view *view, const expr *e, bounds *out) {
    if (e->kind == EXPR_LITERAL) {
        *out = (bounds){e->value, e->value};
        return !e->value.is_null;
    }
    const expr *get = is_cast(e) && e->args.items[0]->type.id == TYPE_VARIANT ? e->args.items[0] : e;
    if (is_variant_get(get)) return find_path_range(view, get, e->type, out);
    if (expr_calls(e, "coalesce") && e->args.count == 2)
        return is_null_throughout(view, e->args.items[1]) && find_range(view, e->args.items[0], out);
    if (expr_without_integer_widening(e) != e) return find_range(view, expr_without_integer_widening(e), out);
    return e->kind == EXPR_COLUMN &&
           view->input->find_bounds(view->input, view->morsel, column_position(view->columns, e->column), out);
}

/* Whether `low` can be below `high`, or equal to it when that is enough. */
static bool may_precede(const morsel_view *view, const expr *low, const expr *high, bool or_equal) {
    bounds low_range, high_range;
    if (!type_equal(low->type, high->type) || !find_range(view, low, &low_range) ||
        !find_range(view, high, &high_range))
        return true;
    int order = datum_compare(low->type, &low_range.min, &high_range.max);
    return order < 0 || (or_equal && order == 0);
}

static bool may_hold(const morsel_view *view, const expr *e) {
    if (e->kind == EXPR_LITERAL) return !e->value.is_null && e->value.integer;
    expr *const *args = e->args.items;
    if (expr_calls(e, "and") || expr_calls(e, "or")) {
        bool deciding = expr_calls(e, "or");
        for (size_t i = 0; i < e->args.count; i++)
            if (may_hold(view, args[i]) == deciding) return deciding;
        return !deciding;
    }
    if (expr_calls(e, "=") || expr_calls(e, "in")) {
        for (size_t i = 1; i < e->args.count; i++)
            if (may_precede(view, args[0], args[i], true) && may_precede(view, args[i], args[0], true)) return true;
        return false;
    }
    if (expr_calls(e, "<") || expr_calls(e, "<=")) return may_precede(view, args[0], args[1], expr_calls(e, "<="));
    if (expr_calls(e, ">") || expr_calls(e, ">=")) return may_precede(view, args[1], args[0], expr_calls(e, ">="));
    return true;
}

bool morsel_may_satisfy(const flow *input, size_t morsel, column_list columns, const expr *condition) {
    return !input->find_bounds || may_hold(&(morsel_view){input, morsel, columns}, condition);
}
