/* bind_nested.c: a.b, a[i], and rows, and what they are called.
 * A dotted name is known by its last part when it stands alone, and by all of them inside another expression. */
#include "base/spelling.h"
#include "function/collection/lambda.h"
#include "plan/binder.h"

static status name_field(binder *b, str whole, str part, str *out) {
    return str_format(b->scope, out, "%.*s.%.*s", STR_ARGS(whole), STR_ARGS(part));
}

static status name_subscript(binder *b, str whole, str index, str *out) {
    return str_format(b->scope, out, "%.*s[%.*s]", STR_ARGS(whole), STR_ARGS(index));
}

static bool has_fields(type t) {
    return t.id == TYPE_STRUCT || (t.id == TYPE_ARRAY && type_child(t, 0).id == TYPE_STRUCT);
}

static status find_field(binder *b, type structure, str name, span at, size_t *out) {
    *out = NOT_FOUND;
    for (size_t i = 0; i < structure.field_count; i++) {
        if (!names_match(b, name, structure.fields[i].name)) continue;
        if (*out != NOT_FOUND)
            return fail(b->cx, ERR_AMBIGUOUS_REFERENCE_TO_FIELDS, at, "More than one field is named `%.*s`.",
                        STR_ARGS(name));
        *out = i;
    }
    if (*out != NOT_FOUND) return OK;
    suggestion meant = {name};
    for (size_t i = 0; i < structure.field_count; i++)
        suggest_name(&meant, structure.fields[i].name);
    if (meant.sentence[0])
        return fail(b->cx, ERR_FIELD_NOT_FOUND, at, "There is no field `%.*s`.%s", STR_ARGS(name), meant.sentence);
    return fail(b->cx, ERR_FIELD_NOT_FOUND, at, "There is no field `%.*s` in %s.", STR_ARGS(name),
                type_name(b->cx, structure));
}

/* Of a struct, or of each struct in an array. */
static status take_field(binder *b, expr *operand, size_t index, span at, expr **out) {
    bool of_array = operand->type.id == TYPE_ARRAY;
    TRY(expr_call(b->cx, b->scope, of_array ? "get_fields" : "get_field", at, out, operand));
    expr *call = *out;
    call->variant = (int64_t)index;
    call->type = type_child(of_array ? type_child(operand->type, 0) : operand->type, index);
    return of_array ? type_array(b->scope, call->type, &call->type) : OK;
}

static status bind_named_field(binder *b, expr *operand, str name, span at, expr **out) {
    size_t index;
    TRY(find_field(b, operand->type.id == TYPE_ARRAY ? type_child(operand->type, 0) : operand->type, name, at, &index));
    TRY(take_field(b, operand, index, at, out));
    return name_field(b, operand->name, name, &(*out)->name);
}

status split_struct(binder *b, expr *whole, span at, expr_list *out) {
    for (size_t i = 0; i < whole->type.field_count; i++) {
        expr *part;
        TRY(take_field(b, whole, i, at, &part));
        part->name = whole->type.fields[i].name;
        part->is_aliased = true;
        TRY(PUSH(b->scope, out, part));
    }
    return OK;
}

status bind_subscript(binder *b, expr *operand, expr *index, span at, expr **out) {
    if (operand->type.id == TYPE_VOID) {
        TRY(expr_literal(b->cx, b->scope, operand->type, NULL_DATUM, at, out));
        return name_subscript(b, operand->name, index->name, &(*out)->name);
    }
    if (!type_is_nested(operand->type))
        return fail(b->cx, ERR_INVALID_EXTRACT_BASE_FIELD_TYPE, at, "%.*s is %s, which has no fields or elements.",
                    STR_ARGS(operand->name), type_name(b->cx, operand->type));
    bool is_name = index->kind == EXPR_LITERAL && index->type.id == TYPE_STRING && !index->value.is_null;
    if (is_name && has_fields(operand->type)) return bind_named_field(b, operand, index->value.bytes, at, out);
    if (operand->type.id == TYPE_STRUCT)
        return fail(b->cx, ERR_INVALID_EXTRACT_FIELD_TYPE, at, "A field's name must be a string literal.");
    TRY(expr_call(b->cx, b->scope, operand->type.id == TYPE_MAP ? "get_value" : "get_element", at, out, operand,
                  index));
    return name_subscript(b, operand->name, index->name, &(*out)->name);
}

status bind_field(binder *b, expr *operand, str name, span at, expr **out) {
    expr *key;
    TRY(expr_literal(b->cx, b->scope, type_of(TYPE_STRING), (datum){.bytes = name}, at, &key));
    TRY(bind_subscript(b, operand, key, at, out));
    if (!operand->is_aliased) return OK;
    (*out)->name = name;
    (*out)->is_aliased = true;
    return OK;
}

static status name_row(binder *b, str_list written, expr *row) {
    bool has_keyword = !row->at.sql || row->at.sql[row->at.start] != '(';
    text name = {.scope = b->scope};
    text_append_word(&name, has_keyword ? "struct(" : "named_struct(");
    for (size_t i = 0; i < written.count; i++) {
        if (i > 0) text_append_word(&name, ", ");
        if (!has_keyword) text_format(&name, "%.*s, ", STR_ARGS(row->type.fields[i].name));
        text_append(&name, written.items[i]);
    }
    text_append_char(&name, ')');
    return text_finish(&name, &row->name);
}

status bind_row(binder *b, expr_list fields, span at, expr **out) {
    TRY(expr_call_list(b->cx, b->scope, "struct", at, fields, out));
    str_list written = {0};
    for (size_t i = 0; i < fields.count; i++)
        TRY(PUSH(b->scope, &written, fields.items[i]->name));
    return name_row(b, written, *out);
}

status rebuild_struct(binder *b, expr *original, expr_list fields, span at, expr **out) {
    expr *is_there, *row;
    TRY(bind_row(b, fields, at, &row));
    TRY(expr_call(b->cx, b->scope, "isnotnull", at, &is_there, original));
    return expr_call(b->cx, b->scope, "case", at, out, is_there, row);
}

static status name_as_operand(binder *b, const clause *in, const expr *e, str *out) {
    *out = e->name;
    if (e->kind == EXPR_COLUMN && column_position(in->lambda_parameters, e->column) != NOT_FOUND)
        *out = STR(LAMBDA_PARAMETER_NAME);
    bool is_field = expr_calls(e, "get_field") || expr_calls(e, "get_fields");
    bool is_path = expr_calls(e, "variant_get");
    if (!e->is_aliased || !(is_field || is_path || expr_calls(e, "get_value"))) return OK;
    str whole;
    TRY(name_as_operand(b, in, e->args.items[0], &whole));
    if (is_path)
        return str_format(b->scope, out, "variant_get(%.*s, %.*s) AS %.*s", STR_ARGS(whole),
                          STR_ARGS(e->args.items[1]->name), STR_ARGS(e->name));
    return is_field ? name_field(b, whole, e->name, out) : name_subscript(b, whole, e->name, out);
}

status bind_operands(binder *b, const clause *in, ast_expr_list nodes, expr_list *out) {
    size_t first = out->count;
    TRY(bind_items(b, in, nodes, out));
    for (expr **operand = out->items + first; operand < out->items + out->count; operand++) {
        str name;
        TRY(refuse_generator(b, *operand));
        TRY(name_as_operand(b, in, *operand, &name));
        if (name.data == (*operand)->name.data) continue;
        TRY(expr_renamed(b->scope, *operand, name, operand));
        (*operand)->is_aliased = false;
    }
    return OK;
}

static bool is_plain_name(str name) {
    for (size_t i = 0; i < name.size; i++) {
        char letter = ascii_lower(name.data[i]);
        if (letter != '_' && (letter < 'a' || letter > 'z') && !(i > 0 && ascii_is_digit(letter))) return false;
    }
    return name.size > 0;
}

static status spell_with_alias(binder *b, str alias, str *spelling) {
    const char *quote = is_plain_name(alias) ? "" : "`";
    text spelt = {.scope = b->scope};
    text_format(&spelt, "%.*s AS %s", STR_ARGS(*spelling), quote);
    for (size_t i = 0; i < alias.size; i++) {
        if (alias.data[i] == '`') text_append_char(&spelt, '`');
        text_append_char(&spelt, alias.data[i]);
    }
    text_append_word(&spelt, quote);
    return text_finish(&spelt, spelling);
}

/* Adds the fields that one item of a row stands for, and how each was written. */
static status bind_row_item(binder *b, const clause *in, const ast_expr *node, expr_list *fields, str_list *written) {
    ast_expr bare = *node, *bare_node = &bare;
    bare.aliases.count = 0;
    TRY(bind_items(b, in, (ast_expr_list){.items = &bare_node, .count = 1}, fields));
    while (written->count < fields->count) {
        expr **value = &fields->items[written->count];
        str spelling;
        TRY(name_as_operand(b, in, *value, &spelling));
        if (node->aliases.count || node->kind == AST_NAME) {
            str name = node->aliases.count ? node->aliases.items[0] : node->parts.items[node->parts.count - 1];
            TRY(expr_renamed(b->scope, *value, name, value));
            (*value)->is_aliased = true;
        }
        if (node->aliases.count || (node->kind == AST_STAR && (*value)->kind != EXPR_COLUMN))
            TRY(spell_with_alias(b, (*value)->name, &spelling));
        TRY(PUSH(b->scope, written, spelling));
    }
    return OK;
}

status bind_written_row(binder *b, const clause *in, const ast_expr *node, expr **out) {
    expr_list fields = {0};
    str_list written = {0};
    for (size_t i = 0; i < node->args.count; i++)
        TRY(bind_row_item(b, in, node->args.items[i], &fields, &written));
    TRY(bind_row(b, fields, node->at, out));
    return name_row(b, written, *out);
}

size_t field_position(const binder *b, type structure, str name) {
    for (size_t i = 0; i < structure.field_count; i++)
        if (names_match(b, name, structure.fields[i].name)) return i;
    return NOT_FOUND;
}

status row_type_of(binder *b, expr_list values, type *out) {
    field_list fields = {0};
    for (size_t i = 0; i < values.count; i++)
        TRY(PUSH(b->scope, &fields, (field){values.items[i]->name, values.items[i]->type}));
    *out = type_struct(fields);
    return OK;
}
