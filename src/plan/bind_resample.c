/* bind_resample.c: RESAMPLE, as SQL of the engine's own: a grid for each key, as-of joined to the samples once for each
 * column, so that a NULL counts as a gap in its column alone.
 * Nothing that the user wrote enters that text. Columns go by number (c0, c1...), and constants are parameters. */
#include "function/cast.h"
#include "function/evaluate.h"
#include "plan/binder.h"
#include "plan/event_time.h"
#include "plan/tolerance.h"
#include "sql/resample.h"
#include "value/calendar.h"

enum { SHORTEST_MONTH_DAYS = 28, SHORTEST_DAY_HOURS = 20 };

typedef struct resampled_column {
    expr *value;
    bool is_key;
    const ast_fill *fill; /* NULL for the time and the keys */
} resampled_column;

typedef struct resampling {
    binder *b;
    const ast_resample *written;
    relation input;
    LIST(resampled_column) columns;
    size_t time;
    type time_type; /* as it is computed on: a date is a timestamp */
    bool steps_by_calendar;
    parameter_list parameters;
    text sql;
} resampling;

static status find_column(const resampling *r, const ast_expr *node, size_t *out) {
    expr *named;
    TRY(bind_expression(r->b, &(clause){.input = &r->input}, node, &named));
    for (*out = 0; *out < r->columns.count; ++*out) {
        const resampled_column *next = &r->columns.items[*out];
        if (!expr_equal(next->value, named)) continue;
        if (!next->is_key && !next->fill && *out != r->time) return OK;
        return fail(r->b->cx, ERR_INVALID_ARGUMENT, node->at, "RESAMPLE names this column twice.");
    }
    return fail(r->b->cx, ERR_INVALID_ARGUMENT, node->at, "RESAMPLE takes plain columns. Compute this in a subquery.");
}

static status assign_roles(resampling *r) {
    static const ast_fill BY_PREVIOUS = {FILL_PREVIOUS};
    const ast_fill *otherwise = &BY_PREVIOUS;
    size_t found;
    TRY(find_column(r, r->written->time, &found));
    r->time = found;
    for (size_t i = 0; i < r->written->keys.count; i++) {
        TRY(find_column(r, r->written->keys.items[i], &found));
        r->columns.items[found].is_key = true;
    }
    for (size_t i = 0; i < r->written->fills.count; i++) {
        const ast_fill *fill = &r->written->fills.items[i];
        if (fill->columns.count == 0 && otherwise != &BY_PREVIOUS)
            return fail(r->b->cx, ERR_INVALID_ARGUMENT, r->written->time->at, "Only one FILL method can lack FOR.");
        if (fill->columns.count == 0) otherwise = fill;
        for (size_t j = 0; j < fill->columns.count; j++) {
            TRY(find_column(r, fill->columns.items[j], &found));
            r->columns.items[found].fill = fill;
        }
    }
    for (size_t i = 0; i < r->columns.count; i++)
        if (i != r->time && !r->columns.items[i].is_key && !r->columns.items[i].fill)
            r->columns.items[i].fill = otherwise;
    return OK;
}

static status add_parameter(resampling *r, const char *name, type t, datum value) {
    return PUSH(r->b->scope, &r->parameters, (parameter_value){str_of(name), t, value});
}

static status read_constant(const resampling *r, const ast_expr *node, const type *wanted, expr **bound, datum *out) {
    binder *b = r->b;
    TRY(bind_foldable(b, &(clause){0}, node, ERR_INVALID_ARGUMENT, "This", bound));
    if (wanted) TRY(cast_explicit(b->cx, b->scope, *bound, *wanted, CAST_ANSI, node->at, bound));
    return evaluate_constant(b->cx, b->scope, *bound, out);
}

static bool is_positive(type t, datum value) {
    if (value.is_null) return false;
    if (type_is_floating(t)) return value.real > 0;
    return t.id == TYPE_DECIMAL ? value.decimal > 0 : value.integer > 0;
}

static bool step_suits(type time, type step, datum size) {
    if (type_is_integral(time)) return type_is_integral(step);
    if (type_is_numeric(time)) return type_is_numeric(step);
    if (step.id == TYPE_DAY_TIME) return time.id != TYPE_DATE || size.integer % MICROS_PER_DAY == 0;
    return step.id == TYPE_YEAR_MONTH;
}

/* :micros is no longer than any step, so it gives enough points; those past the end are dropped. */
static status bind_step(resampling *r) {
    type time = r->columns.items[r->time].value->type;
    span at = r->written->step->at;
    expr *step;
    datum size;
    if (!type_is_datetime(time) && !type_is_numeric(time))
        return fail(r->b->cx, ERR_DATATYPE_MISMATCH__UNEXPECTED_INPUT_TYPE, r->written->time->at,
                    "RESAMPLE needs a timestamp, a date or a number, not %s.", type_name(r->b->cx, time));
    TRY(read_constant(r, r->written->step, NULL, &step, &size));
    if (!step_suits(time, step->type, size))
        return fail(r->b->cx, ERR_DATATYPE_MISMATCH__UNEXPECTED_INPUT_TYPE, at, "This step cannot be added to a %s.",
                    type_name(r->b->cx, time));
    if (!is_positive(step->type, size))
        return fail(r->b->cx, ERR_DATATYPE_MISMATCH__VALUE_OUT_OF_RANGE, at, "The step must be greater than zero.");
    r->time_type = time.id == TYPE_DATE ? type_of(TYPE_TIMESTAMP_NTZ) : time;
    TRY(add_parameter(r, "step", step->type, size));
    if (type_is_numeric(time)) return OK;
    double micros = (double)size.integer;
    r->steps_by_calendar = step->type.id == TYPE_YEAR_MONTH || size.integer >= MICROS_PER_DAY;
    if (step->type.id == TYPE_YEAR_MONTH) micros *= (double)SHORTEST_MONTH_DAYS * MICROS_PER_DAY;
    if (r->steps_by_calendar) micros = micros * SHORTEST_DAY_HOURS / 24;
    return add_parameter(r, "micros", type_of(TYPE_BIGINT),
                         (datum){.integer = micros < 1e18 ? (int64_t)micros : INT64_MAX});
}

static status bind_bound(resampling *r, const char *name, const ast_expr *node) {
    expr *bound;
    datum value;
    TRY(read_constant(r, node, &r->time_type, &bound, &value));
    if (value.is_null) return fail(r->b->cx, ERR_INVALID_ARGUMENT, node->at, "The grid's bounds cannot be NULL.");
    return add_parameter(r, name, r->time_type, value);
}

/* :gap is for the joins, and :gap_ticks is the same distance in the units that a timestamp is stored in. */
static status bind_gap(resampling *r) {
    expr *gap, *time;
    datum value;
    TRY(read_constant(r, r->written->tolerance, NULL, &gap, &value));
    TRY(expr_literal(r->b->cx, r->b->scope, r->time_type, NULL_DATUM, gap->at, &time));
    asof_match match = {time, time};
    status outcome = set_tolerance(r->b->cx, r->b->scope, gap, &match);
    if (outcome == ERR_AS_OF_JOIN__TOLERANCE_IS_NON_NEGATIVE) /* the user wrote no join */
        return fail(r->b->cx, ERR_INVALID_ARGUMENT, gap->at, "TOLERANCE must be zero or more.");
    TRY(outcome);
    TRY(add_parameter(r, "gap", gap->type, value));
    return type_is_timestamp(r->time_type) ? add_parameter(r, "gap_ticks", type_of(TYPE_BIGINT), match.tolerance)
                                           : add_parameter(r, "gap_ticks", gap->type, value);
}

static status bind_fill(resampling *r, size_t index) {
    resampled_column *filled = &r->columns.items[index];
    if (filled->fill->method == FILL_LINEAR && !type_is_numeric(filled->value->type))
        return fail(r->b->cx, ERR_DATATYPE_MISMATCH__UNEXPECTED_INPUT_TYPE, r->written->time->at,
                    "FILL LINEAR needs numbers, but `%.*s` is %s. Name the columns with FOR (...).",
                    STR_ARGS(filled->value->name), type_name(r->b->cx, filled->value->type));
    if (filled->fill->method != FILL_CONSTANT) return OK;
    expr *constant;
    datum value;
    str name;
    TRY(read_constant(r, filled->fill->constant, &filled->value->type, &constant, &value));
    TRY(str_format(r->b->scope, &name, "fill%zu", index));
    return add_parameter(r, name.data, constant->type, value);
}

static void write_keys(resampling *r, const char *before_first, const char *after_last) {
    bool is_first = true;
    for (size_t i = 0; i < r->columns.count; i++) {
        if (!r->columns.items[i].is_key) continue;
        text_format(&r->sql, "%sc%zu", is_first ? before_first : ", ", i);
        is_first = false;
    }
    if (!is_first) text_append_word(&r->sql, after_last);
}

/* A row for each key: the grid's `origin`, and the `low` and `high` times that its points lie between. */
static void write_ranges(resampling *r) {
    bool is_clock = type_is_timestamp(r->time_type);
    const char *origin = is_clock ? "time_bucket(:step, low)" : "low - pmod(low, :step)";
    text_format(&r->sql, "SELECT *, %s origin FROM (SELECT ", r->written->first ? "low" : origin);
    write_keys(r, "", ", ");
    text_append_word(&r->sql, r->written->first ? ":first low, :last high, count(*)" : "min(t) low, max(t) high");
    text_append_word(&r->sql, " FROM samples");
    write_keys(r, " GROUP BY ", "");
    write_keys(r, " ORDER BY ", "");
    text_append_char(&r->sql, ')');
}

static void write_grid(resampling *r) {
    /* The spare points past the end may be out of range. */
    const char *point = "try_add(origin, try_multiply(:step, point))",
               *steps = "(high - CAST(origin AS DOUBLE)) / :step";
    if (type_is_timestamp(r->time_type)) steps = "units_between(origin, high) / :micros";
    if (type_is_timestamp(r->time_type) && !r->steps_by_calendar) point = "add_units(point * :micros, origin)";
    text_format(&r->sql, "SELECT * FROM (SELECT *, TRY_CAST(%s AS ", point);
    type_write_sql(&r->sql, type_is_integral(r->time_type) ? type_of(TYPE_BIGINT) : r->time_type);
    text_format(&r->sql, ") t FROM (SELECT *, sum(n) OVER () total FROM (SELECT *, floor(%s) + 2D n FROM (", steps);
    write_ranges(r);
    text_append_word(&r->sql, "))) LATERAL VIEW grid_points(n, total) AS point) WHERE t BETWEEN low AND high");
}

/* Joins the sample before each point, as p<index>, or the one after, as n<index>. */
static void write_join(resampling *r, size_t index, char side, const char *tolerance) {
    text_format(&r->sql, " LEFT ASOF JOIN samples %c%zu MATCH_CONDITION (g.t %s %c%zu.t) %s ON %c%zu.c%zu IS NOT NULL",
                side, index, side == 'p' ? ">=" : "<", side, index, tolerance, side, index, index);
    for (size_t i = 0; i < r->columns.count; i++)
        if (r->columns.items[i].is_key) text_format(&r->sql, " AND g.c%zu <=> %c%zu.c%zu", i, side, index, i);
}

static void write_joins(resampling *r, size_t index) {
    fill_method method = r->columns.items[index].fill->method;
    const char *tolerance = r->written->tolerance ? "TOLERANCE :gap" : "";
    if (method == FILL_CONSTANT)
        tolerance = type_is_timestamp(r->time_type) ? "TOLERANCE INTERVAL 0 SECONDS" : "TOLERANCE 0";
    write_join(r, index, 'p', tolerance);
    if (method == FILL_LINEAR) write_join(r, index, 'n', "");
}

static void write_interpolation(resampling *r, size_t i) {
    const char *ticks = type_is_timestamp(r->time_type) ? "stored_ticks" : "";
    text *sql = &r->sql;
    text_format(sql, "CASE WHEN g.t = p%zu.t THEN double(p%zu.c%zu) WHEN ", i, i, i);
    if (r->written->tolerance)
        text_format(sql, "%s(n%zu.t) - %s(p%zu.t) <= :gap_ticks", ticks, i, ticks, i);
    else
        text_append_word(sql, "true");
    text_format(sql, " THEN p%zu.c%zu + (double(n%zu.c%zu) - p%zu.c%zu)", i, i, i, i, i, i);
    text_format(sql, " * (double(%s(g.t) - %s(p%zu.t)) / (%s(n%zu.t) - %s(p%zu.t))) END", ticks, ticks, i, ticks, i,
                ticks, i);
}

static void write_value(resampling *r, size_t i) {
    const resampled_column *shown = &r->columns.items[i];
    if (i == r->time) {
        text_append_word(&r->sql, "CAST(g.t AS ");
        type_write_sql(&r->sql, shown->value->type);
        text_append_char(&r->sql, ')');
    } else if (shown->is_key) {
        text_format(&r->sql, "g.c%zu", i);
    } else if (shown->fill->method == FILL_LINEAR) {
        write_interpolation(r, i);
    } else if (shown->fill->method == FILL_CONSTANT) {
        text_format(&r->sql, "coalesce(p%zu.c%zu, :fill%zu)", i, i, i);
    } else {
        text_format(&r->sql, "p%zu.c%zu", i, i);
    }
}

static status write_query(resampling *r, ast_statement *out) {
    for (size_t i = 0; i < r->columns.count; i++) {
        text_append_word(&r->sql, i ? ", " : "SELECT ");
        write_value(r, i);
    }
    text_append_word(&r->sql, " FROM (");
    write_grid(r);
    text_append_word(&r->sql, ") g");
    for (size_t i = 0; i < r->columns.count; i++)
        if (r->columns.items[i].fill) write_joins(r, i);
    str sql;
    TRY(text_finish(&r->sql, &sql));
    return sql_parse_statement(r->b->cx, r->b->scope, sql, out);
}

static status number_columns(resampling *r, plan **samples) {
    binder *b = r->b;
    expr_list numbered = {0};
    for (size_t i = 0; i < r->columns.count; i++) {
        expr *value = r->columns.items[i].value;
        str name = STR("t");
        if (i == r->time)
            TRY(cast_implicit(b->cx, b->scope, value, r->time_type, &value));
        else
            TRY(str_format(b->scope, &name, "c%zu", i));
        TRY(expr_renamed(b->scope, value, name, &value));
        TRY(PUSH(b->scope, &numbered, value));
    }
    return plan_project(b->cx, b->scope, numbered, samples);
}

/* Reading such a plan again, for one column, is cheaper than holding all of its rows. */
static bool only_scans(const plan *node) {
    while (node->kind == PLAN_PROJECT || node->kind == PLAN_FILTER)
        node = plan_input(node, 0);
    return node->kind == PLAN_SCAN;
}

static status bind_constants(resampling *r) {
    TRY(bind_step(r));
    if (r->written->first) TRY(bind_bound(r, "first", r->written->first));
    if (r->written->last) TRY(bind_bound(r, "last", r->written->last));
    if (r->written->tolerance) TRY(bind_gap(r));
    for (size_t i = 0; i < r->columns.count; i++)
        if (r->columns.items[i].fill) TRY(bind_fill(r, i));
    return OK;
}

status bind_resample(binder *b, const ast_query *query, relation *out) {
    resampling r = {b, query->resample, .time = NOT_FOUND, .sql.scope = b->scope};
    expr_list values = {0};
    TRY(bind_query(b, query->input, &r.input));
    if (plan_is_stream(r.input.plan))
        return fail(b->cx, ERR_STREAMING_UNSUPPORTED_OPERATION, query->at, "RESAMPLE cannot run on a stream.");
    TRY(relation_exprs(b, &r.input, &values));
    for (size_t i = 0; i < values.count; i++)
        TRY(PUSH(b->scope, &r.columns, (resampled_column){values.items[i]}));
    TRY(assign_roles(&r));
    TRY(bind_constants(&r));

    ast_statement expanded;
    plan *samples = r.input.plan;
    TRY(number_columns(&r, &samples));
    TRY(write_query(&r, &expanded));
    binder own = *b;
    own.parameters = r.parameters;
    own.sees_internal_functions = true;
    TRY(bind_over_plan(&own, STR("samples"), samples, !only_scans(samples), expanded.query, out));
    for (size_t i = 0; i < values.count; i++)
        out->names.items[i].column.name = values.items[i]->name;
    return OK;
}
