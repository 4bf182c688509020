/* bind_reshape.c: DataFrame steps that go by the names of columns and of fields: unionByName, to, and withField. */
#include "function/cast.h"
#include "function/collection/lambda.h"
#include "plan/dataframe.h"

static status push_named(binder *b, expr *value, str name, expr_list *out) {
    TRY(expr_renamed(b->scope, value, name, &value));
    value->is_aliased = true;
    return PUSH(b->scope, out, value);
}

static bool has_same_fields(type a, type b) {
    if (a.id != b.id) return true;
    if (a.field_count != b.field_count) return false;
    for (size_t i = 0; i < a.field_count; i++)
        if (!str_equal(a.fields[i].name, b.fields[i].name) || !has_same_fields(type_child(a, i), type_child(b, i)))
            return false;
    return true;
}

static status arrange(binder *b, type shape, expr **value);

/* Puts values in the order of the shape's fields, with NULL for those that are missing. */
static status arrange_all(binder *b, type shape, expr_list *values) {
    expr_list arranged = {0};
    position_index by_name = {0};
    TRY(index_by_name(b, *values, &by_name));
    for (const field *wanted = shape.fields; wanted < shape.fields + shape.field_count; wanted++) {
        expr *found = NULL;
        for (size_t i = first_position(&by_name, str_name_hash(wanted->name)); i < values->count;
             i = next_position(&by_name, i)) {
            if (!names_match(b, wanted->name, values->items[i]->name)) continue;
            if (found)
                return fail(b->cx, ERR_COLUMN_ALREADY_EXISTS, NOWHERE, "Two columns are named `%.*s`.",
                            STR_ARGS(wanted->name));
            found = values->items[i];
        }
        TRY(found ? arrange(b, wanted->type, &found)
                  : expr_literal(b->cx, b->scope, wanted->type, NULL_DATUM, NOWHERE, &found));
        TRY(push_named(b, found, wanted->name, &arranged));
    }
    *values = arranged;
    return OK;
}

/* Arranges an array's elements, or a map's keys or values. */
static status arrange_child(binder *b, type shape, size_t child, const char *transform, expr **value) {
    column_list parameters = {0};
    expr *body;
    for (size_t i = 0; i < shape.field_count; i++)
        TRY(PUSH(b->scope, &parameters, new_column(b->cx, STR("item"), type_child((*value)->type, i))));
    TRY(expr_column(b->cx, b->scope, parameters.items[child], NOWHERE, &body));
    TRY(arrange(b, type_child(shape, child), &body));
    if (body->kind == EXPR_COLUMN) return OK;
    TRY(expr_lambda(b->cx, b->scope, parameters, body, &body));
    return expr_call(b->cx, b->scope, transform, NOWHERE, value, *value, body);
}

/* Gives every struct in a value the fields that it has in `shape`. No type of a field changes. */
static status arrange(binder *b, type shape, expr **value) {
    if (has_same_fields(shape, (*value)->type)) return OK;
    if (shape.id == TYPE_ARRAY) return arrange_child(b, shape, 0, "transform", value);
    if (shape.id == TYPE_MAP) {
        TRY(arrange_child(b, shape, 0, "transform_keys", value));
        return arrange_child(b, shape, 1, "transform_values", value);
    }
    expr_list fields = {0};
    TRY(split_struct(b, *value, NOWHERE, &fields));
    TRY(arrange_all(b, shape, &fields));
    return rebuild_struct(b, *value, fields, NOWHERE, value);
}

static status project_onto(binder *b, expr_list values, relation *r) {
    TRY(plan_project(b->cx, b->scope, values, &r->plan));
    return relation_of(b, r->plan, STR(""), r);
}

status conform_columns(binder *b, const ast_step *step, relation *r) {
    expr_list values = {0}, conformed = {0};
    TRY(relation_exprs(b, r, &values));
    if (step->by_name) TRY(arrange_all(b, step->schema, &values));
    if (values.count != step->schema.field_count)
        return fail(b->cx, ERR_ASSIGNMENT_ARITY_MISMATCH, NOWHERE, "The schema has %u columns, and the rows have %zu.",
                    step->schema.field_count, values.count);
    for (size_t i = 0; i < values.count; i++) {
        field wanted = step->schema.fields[i];
        expr *value = values.items[i];
        type given = value->type;
        status outcome = type_equal(given, wanted.type)
                             ? OK
                             : cast_explicit(b->cx, b->scope, value, wanted.type, CAST_STORE, NOWHERE, &value);
        if (status_is_about_data(outcome))
            return fail(b->cx, ERR_INVALID_COLUMN_OR_FIELD_DATA_TYPE, NOWHERE, "`%.*s` is %s, which cannot become %s.",
                        STR_ARGS(wanted.name), type_name(b->cx, given), type_name(b->cx, wanted.type));
        TRY(outcome);
        TRY(push_named(b, value, wanted.name, &conformed));
    }
    return project_onto(b, conformed, r);
}

/* The left type, with the fields that only the right one has after its own. */
static status merge_shapes(binder *b, type left, type right, bool allows_missing, type *out) {
    *out = left;
    if (left.id != right.id || !type_is_nested(left)) return OK;
    field_list fields = {0};
    for (size_t i = 0; i < left.field_count; i++) {
        field merged = left.fields[i];
        size_t other = left.id == TYPE_STRUCT ? field_position(b, right, merged.name) : i;
        if (other != NOT_FOUND)
            TRY(merge_shapes(b, merged.type, type_child(right, other), allows_missing, &merged.type));
        else if (!allows_missing)
            return fail(b->cx, ERR_UNRESOLVED_COLUMN_AMONG_FIELD_NAMES, NOWHERE,
                        "The second DataFrame has no `%.*s`. Pass allowMissingColumns=True to fill it with NULL.",
                        STR_ARGS(merged.name));
        TRY(PUSH(b->scope, &fields, merged));
    }
    for (size_t i = 0; left.id == TYPE_STRUCT && i < right.field_count; i++) {
        if (field_position(b, left, right.fields[i].name) != NOT_FOUND) continue;
        if (!allows_missing)
            return fail(b->cx, ERR_NUM_COLUMNS_MISMATCH, NOWHERE,
                        "The first DataFrame has no `%.*s`. Pass allowMissingColumns=True to fill it with NULL.",
                        STR_ARGS(right.fields[i].name));
        TRY(PUSH(b->scope, &fields, right.fields[i]));
    }
    out->fields = fields.items;
    out->field_count = (uint32_t)fields.count;
    return OK;
}

status unite_by_name(binder *b, const ast_query *query, relation *left) {
    relation right, *sides[] = {left, &right};
    expr_list values[2] = {0};
    type rows[2], shape;
    TRY(bind_query(b, query->right, &right));
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        TRY(relation_exprs(b, sides[i], &values[i]));
        TRY(row_type_of(b, values[i], &rows[i]));
    }
    TRY(merge_shapes(b, rows[0], rows[1], query->step->allows_missing, &shape));
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        TRY(arrange_all(b, shape, &values[i]));
        if (!has_same_fields(shape, rows[i])) TRY(project_onto(b, values[i], sides[i]));
    }
    return combine_relations(b, &(ast_query){.set_operator = SET_UNION, .keeps_duplicates = true}, left, &right);
}

/* Without a value, the field is dropped. */
static status update_field(binder *b, expr *whole, str_list path, expr *value, expr **out) {
    if (whole->type.id != TYPE_STRUCT)
        return fail(b->cx, ERR_DATATYPE_MISMATCH__UNEXPECTED_INPUT_TYPE, whole->at,
                    "Only a struct has fields to change, and this is %s.", type_name(b->cx, whole->type));
    if (path.count > 1) {
        expr *inner;
        TRY(bind_field(b, whole, path.items[0], whole->at, &inner));
        TRY(update_field(b, inner, (str_list){.items = path.items + 1, .count = path.count - 1}, value, &value));
    }
    expr_list before = {0}, after = {0};
    TRY(split_struct(b, whole, NOWHERE, &before));
    for (size_t i = 0; i < before.count; i++) {
        if (!names_match(b, path.items[0], before.items[i]->name))
            TRY(PUSH(b->scope, &after, before.items[i]));
        else if (value)
            TRY(push_named(b, value, path.items[0], &after));
    }
    if (value && field_position(b, whole->type, path.items[0]) == NOT_FOUND)
        TRY(push_named(b, value, path.items[0], &after));
    if (after.count) return rebuild_struct(b, whole, after, NOWHERE, out);
    return fail(b->cx, ERR_DATATYPE_MISMATCH__CANNOT_DROP_ALL_FIELDS, whole->at, "A struct needs at least one field.");
}

/* Changes in a row are made to one list of fields, or each would repeat all those before it for every field. */
static status reuse_fields(void *state, expr *e, expr **replacement) {
    const expr *updated = state;
    if (!expr_calls(e, "get_field") && !expr_calls(e, "isnotnull")) return OK;
    if (e->args.items[0] != updated) return OK;
    *replacement = expr_calls(e, "isnotnull") ? updated->args.items[0] : updated->args.items[1]->args.items[e->variant];
    return OK;
}

status bind_field_update(binder *b, const ast_expr *node, expr_list args, expr **out) {
    expr *whole = args.items[0], *value = args.count > 1 ? args.items[1] : NULL;
    TRY(update_field(b, whole, node->parts, value, out));
    if (node->args.items[0]->kind == AST_FIELD_UPDATE && expr_calls(whole, "case"))
        TRY(expr_rewrite(b->scope, *out, reuse_fields, whole, out));
    if (!expr_fits(*out, MAX_REPEATED_NODES))
        return fail(b->cx, ERR_LIMIT_EXCEEDED, node->at, "These changes to fields repeat their struct too many times.");
    if (!value) return str_format(b->scope, &(*out)->name, "update_fields(%.*s, dropfield())", STR_ARGS(whole->name));
    return str_format(b->scope, &(*out)->name, "update_fields(%.*s, WithField(%.*s))", STR_ARGS(whole->name),
                      STR_ARGS(value->name));
}
