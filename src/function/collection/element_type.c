#include "function/collection/element_type.h"

#include "function/coercion.h"

static bool may_widen(type from, type other, type to, widening rule) {
    if (from.id == TYPE_VOID || type_equal(from, to)) return true;
    if (type_is_nested(from)) {
        for (size_t i = 0; i < from.field_count; i++)
            if (!may_widen(type_child(from, i), other.id == from.id ? type_child(other, i) : other, type_child(to, i),
                           rule))
                return false;
        return true;
    }
    if (to.id == TYPE_STRING || from.id == TYPE_STRING) return false;
    if (rule == WIDEN_DECIMALS) return true;
    return from.id != TYPE_DECIMAL && (to.id != TYPE_DECIMAL || type_equal(other, to));
}

status bind_shared_type(binding *b, type first, type second, widening rule, status mismatch, type *out) {
    bool found;
    TRY(common_type(b->scope, first, second, false, out, &found));
    if (found && may_widen(first, second, *out, rule) && may_widen(second, first, *out, rule)) return OK;
    return fail(b->cx, mismatch, b->call->at, "%s needs values of one type, but has %s and %s. Cast one of them.",
                b->call->function->name, type_name(b->cx, first), type_name(b->cx, second));
}

status bind_cast_elements(binding *b, size_t index, type to) {
    type collection = bind_arg(b, index)->type;
    if (collection.id == TYPE_MAP)
        TRY(type_map(b->scope, to, type_child(collection, 1), &collection));
    else
        TRY(type_array(b->scope, to, &collection));
    return bind_cast_arg(b, index, collection);
}

status bind_collection_and_value(binding *b, size_t index, widening rule) {
    type collection = bind_arg(b, 0)->type, shared;
    status mismatch = collection.id == TYPE_MAP ? ERR_DATATYPE_MISMATCH__MAP_FUNCTION_DIFF_TYPES
                                                : ERR_DATATYPE_MISMATCH__ARRAY_FUNCTION_DIFF_TYPES;
    TRY(bind_shared_type(b, type_child(collection, 0), bind_arg(b, index)->type, rule, mismatch, &shared));
    TRY(bind_cast_elements(b, 0, shared));
    return bind_cast_arg(b, index, shared);
}

status bind_refuse_untyped_null(binding *b, size_t index, status code) {
    const expr *argument = bind_arg(b, index);
    const expr *uncast = expr_calls(argument, "cast") ? argument->args.items[0] : argument;
    bool holds_no_type = type_storage(argument->type) == STORE_LIST && type_child(argument->type, 0).id == TYPE_VOID;
    if (argument->type.id != TYPE_VOID && !(holds_no_type && expr_is_null(uncast))) return OK;
    return fail(b->cx, code, b->call->at, "Argument %zu of %s cannot be a NULL without a type. Cast it.", index + 1,
                b->call->function->name);
}

status bind_position_arg(binding *b, size_t index) {
    type given = bind_arg(b, index)->type;
    if (!type_is_integral(given) || given.id == TYPE_BIGINT) return bind_fail_arg_type(b, index, "INT");
    return bind_cast_arg(b, index, type_of(TYPE_INT));
}

status bind_map_result(binding *b, type key, type value) {
    if (type_contains(key, TYPE_MAP) || type_contains(key, TYPE_VARIANT))
        return fail(b->cx, ERR_DATATYPE_MISMATCH__INVALID_MAP_KEY_TYPE, b->call->at, "A map's key cannot be %s.",
                    type_name(b->cx, key));
    return type_map(b->scope, key, value, &b->call->type);
}

static str without_lateral_label(str name) {
    str label = STR(LATERAL_ALIAS_LABEL "(");
    bool is_labelled = name.size > label.size && str_equal(str_slice(name, 0, label.size), label);
    return is_labelled ? str_slice(name, label.size, name.size - 1) : name;
}

bool field_name_of(const expr *value, str *out) {
    if (value->is_aliased) {
        *out = without_lateral_label(value->name);
        return true;
    }
    if (expr_calls(value, "get_field") || expr_calls(value, "get_fields")) {
        type source = value->args.items[0]->type;
        *out = (source.id == TYPE_ARRAY ? type_child(source, 0) : source).fields[value->variant].name;
        return true;
    }
    const expr *key = expr_calls(value, "get_value") ? value->args.items[1] : NULL;
    if (!key || key->kind != EXPR_LITERAL || key->type.id != TYPE_STRING || key->value.is_null) return false;
    *out = key->value.bytes;
    return true;
}
