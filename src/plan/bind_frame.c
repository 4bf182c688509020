/* bind_frame.c: a window's ROWS or RANGE frame. */
#include "function/aggregate/aggregate.h"
#include "function/cast.h"
#include "function/evaluate.h"
#include "plan/bind_window.h"

#include <inttypes.h>

typedef struct frame_end {
    bound_kind kind;
    expr *offset;   /* as written */
    bool is_cast;   /* to the order key's type */
    expr *distance; /* cast, and negated for PRECEDING */
    datum value;    /* of that */
} frame_end;

/* Numbers take any offset that can be cast to them; dates and timestamps have their own. */
static status cast_range_offset(binder *b, const expr *window, frame_end *end) {
    if (window->order.count != 1) return OK;
    type key = window->order.items[0].key->type, given = end->offset->type;
    if (type_is_datetime(key) || key.id == TYPE_TIME || type_equal(key, given)) return OK;
    end->is_cast = true;
    return cast_explicit(b->cx, b->scope, end->offset, key, default_cast_mode(b->cx), end->offset->at, &end->distance);
}

static status bind_offset(binder *b, const clause *in, frame_kind kind, const ast_bound *written, const expr *window,
                          frame_end *out) {
    *out = (frame_end){.kind = written->kind};
    if (!written->offset) return OK;
    TRY(bind_foldable(b, in, written->offset, ERR_INVALID_SQL_SYNTAX__INVALID_WINDOW_FRAME_BOUND, "A frame's offset",
                      &out->offset));
    out->distance = out->offset;
    if (kind == FRAME_RANGE) TRY(cast_range_offset(b, window, out));
    type t = out->distance->type;
    if (kind == FRAME_ROWS ? t.id != TYPE_INT : !type_is_numeric(t) && !type_is_interval(t))
        return fail(b->cx, ERR_DATATYPE_MISMATCH__SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE, out->offset->at,
                    "%s, not %s.",
                    kind == FRAME_ROWS ? "A ROWS offset must be INT" : "RANGE needs a number or an interval",
                    type_name(b->cx, t));
    if (out->kind == BOUND_PRECEDING)
        TRY(expr_call(b->cx, b->scope, "negative", out->offset->at, &out->distance, out->distance));
    return evaluate_constant(b->cx, b->scope, out->distance, &out->value);
}

static status check_ends(binder *b, span at, const frame_end *start, const frame_end *end) {
    if (start->kind == BOUND_UNBOUNDED_FOLLOWING || end->kind == BOUND_UNBOUNDED_PRECEDING)
        return fail(b->cx, ERR_DATATYPE_MISMATCH__SPECIFIED_WINDOW_FRAME_INVALID_BOUND, at,
                    "A frame cannot start at UNBOUNDED FOLLOWING, or end at UNBOUNDED PRECEDING.");
    if (!start->offset || !end->offset) return OK;
    type t = start->distance->type;
    if (!type_equal(t, end->distance->type))
        return fail(b->cx, ERR_DATATYPE_MISMATCH__SPECIFIED_WINDOW_FRAME_DIFF_TYPES, at,
                    "A frame's offsets must have one type, not %s and %s.", type_name(b->cx, t),
                    type_name(b->cx, end->distance->type));
    if (t.id == TYPE_INTERVAL || datum_compare(t, &start->value, &end->value) <= 0) return OK;
    return fail(b->cx, ERR_DATATYPE_MISMATCH__SPECIFIED_WINDOW_FRAME_WRONG_COMPARISON, at,
                "A frame cannot start after its end.");
}

static bool can_measure(type key, type distance) {
    if (key.id == TYPE_DATE)
        return distance.id == TYPE_INT || distance.id == TYPE_YEAR_MONTH ||
               (distance.id == TYPE_DAY_TIME && distance.last_unit == UNIT_DAY);
    if (type_is_timestamp(key)) return !type_is_numeric(distance);
    return type_equal(key, distance);
}

static status bind_range_limit(binder *b, const expr *window, const frame_end *end, expr **out) {
    span at = end->offset->at;
    if (window->order.count > 1)
        return fail(b->cx, ERR_DATATYPE_MISMATCH__RANGE_FRAME_MULTI_ORDER, at,
                    "A RANGE frame with an offset needs just one ORDER BY key.");
    sort_key order = window->order.items[0];
    type key = order.key->type;
    if (!can_measure(key, end->distance->type))
        return fail(b->cx, ERR_DATATYPE_MISMATCH__RANGE_FRAME_INVALID_TYPE, at,
                    "A RANGE over %s cannot have an offset of type %s.", type_name(b->cx, key),
                    type_name(b->cx, end->distance->type));
    TRY(expr_call(b->cx, b->scope, order.descending ? "-" : "+", at, out, order.key, end->distance));
    bool is_wider_decimal = key.id == TYPE_DECIMAL && (*out)->type.scale == key.scale;
    return is_wider_decimal ? OK : cast_implicit(b->cx, b->scope, *out, key, out);
}

static status bind_frame_limit(binder *b, frame_kind kind, const expr *window, const frame_end *end, expr **out) {
    if (!end->offset) return OK;
    if (kind == FRAME_RANGE) return bind_range_limit(b, window, end, out);
    datum rows = {.integer = end->value.is_null ? 0 : end->value.integer};
    return expr_literal(b->cx, b->scope, type_of(TYPE_INT), rows, end->offset->at, out);
}

static void write_end(text *name, const frame_end *end) {
    static const char *const words[] = {"UNBOUNDED PRECEDING", " PRECEDING", "CURRENT ROW", " FOLLOWING",
                                        "UNBOUNDED FOLLOWING"};
    if (end->kind == BOUND_PRECEDING && end->is_cast) {
        text_format(name, "(- %.*s) FOLLOWING", STR_ARGS(end->offset->name));
        return;
    }
    if (end->offset) text_append(name, end->offset->name);
    text_append_word(name, words[end->kind]);
}

static window_frame frame_so_far(frame_rule rule) {
    frame_kind kind = rule == NEEDS_ROWS_SO_FAR ? FRAME_ROWS : FRAME_RANGE;
    return (window_frame){kind, BOUND_UNBOUNDED_PRECEDING, BOUND_CURRENT_ROW};
}

static window_frame default_frame(const expr *window, frame_rule rule) {
    if (window->order.count > 0) return frame_so_far(rule);
    return (window_frame){FRAME_ROWS, BOUND_UNBOUNDED_PRECEDING, BOUND_UNBOUNDED_FOLLOWING};
}

static status check_window_function(binder *b, const ast_window *over, const expr *window) {
    const expr *call = window_call(window);
    const char *called = call->function->name;
    frame_rule rule = window_methods_of(call)->frame;
    if (over->frame != FRAME_DEFAULT && rule == TAKES_NO_FRAME)
        return fail(b->cx, ERR__LEGACY_ERROR_TEMP_1035, over->at, "%s cannot be given a frame.", called);
    window_frame needed = frame_so_far(rule);
    if (over->frame != FRAME_DEFAULT && rule != TAKES_ANY_FRAME && window->variant != frame_to_variant(needed))
        return fail(b->cx, ERR__LEGACY_ERROR_TEMP_1036, over->at, "%s cannot use this frame. Leave the frame out.",
                    called);
    if (window->order.count > 0) return OK;
    return fail(b->cx, ERR_WINDOW_FUNCTION_FRAME_NOT_ORDERED, over->at, "%s needs an ORDER BY in its window.", called);
}

static status check_aggregate(binder *b, const ast_window *over, const expr *window) {
    const expr *call = window_call(window);
    const aggregate_methods *methods = aggregate_methods_of(call);
    bool is_whole = window->order.count == 0 && frame_is_whole_partition(frame_of_window(window));
    if (is_whole || !methods->needs_whole_partition || !methods->needs_whole_partition(call)) return OK;
    return fail(b->cx, ERR_INVALID_WINDOW_SPEC_FOR_AGGREGATION_FUNC, over->at,
                "The window of %.*s cannot have an ORDER BY or a frame.", STR_ARGS(call->name));
}

status bind_frame(binder *b, const clause *in, const ast_window *over, expr *window, text *name) {
    const expr *call = window_call(window);
    const window_methods *methods = window_methods_of(call);
    window_frame shape = {over->frame, over->start.kind, over->end.kind};
    if (over->frame == FRAME_DEFAULT) shape = default_frame(window, methods ? methods->frame : TAKES_ANY_FRAME);
    window->variant = frame_to_variant(shape);
    TRY(methods ? check_window_function(b, over, window) : check_aggregate(b, over, window));
    if (methods && methods->frame == TAKES_NO_FRAME) {
        text_format(name, "ROWS BETWEEN %" PRId64 " FOLLOWING AND %" PRId64 " FOLLOWING", call->variant, call->variant);
        return OK;
    }

    frame_end start = {.kind = shape.start}, end = {.kind = shape.end};
    if (over->frame != FRAME_DEFAULT) {
        TRY(bind_offset(b, in, shape.kind, &over->start, window, &start));
        TRY(bind_offset(b, in, shape.kind, &over->end, window, &end));
    }
    TRY(check_ends(b, over->at, &start, &end));
    if (shape.kind == FRAME_RANGE && window->order.count == 0 && !frame_is_whole_partition(shape))
        return fail(b->cx, ERR_DATATYPE_MISMATCH__RANGE_FRAME_WITHOUT_ORDER, over->at,
                    "A RANGE frame needs an ORDER BY.");
    TRY(bind_frame_limit(b, shape.kind, window, &start, &window->args.items[WINDOW_START]));
    TRY(bind_frame_limit(b, shape.kind, window, &end, &window->args.items[WINDOW_END]));
    text_append_word(name, shape.kind == FRAME_ROWS ? "ROWS BETWEEN " : "RANGE BETWEEN ");
    write_end(name, &start);
    text_append_word(name, " AND ");
    write_end(name, &end);
    return OK;
}
