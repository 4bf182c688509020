#include "format/merge_schema.h"

#include "format/name_index.h"
#include "format/options.h"

bool type_widens_to(type from, type to) {
    if (from.id == TYPE_VOID || type_equal(from, to) || type_integer_fits(from, to)) return true;
    switch (to.id) {
    case TYPE_DOUBLE: return from.id == TYPE_FLOAT || (type_is_integral(from) && from.id != TYPE_BIGINT);
    case TYPE_DECIMAL:
        return from.id == to.id && from.scale <= to.scale && from.precision - from.scale <= to.precision - to.scale;
    case TYPE_TIMESTAMP_NTZ: return from.id == TYPE_DATE || (from.id == to.id && from.precision < to.precision);
    case TYPE_TIMESTAMP:
    case TYPE_TIME: return from.id == to.id && from.precision < to.precision;
    default: return false;
    }
}

typedef struct merging {
    ctx *cx;
    arena *scope;
    str path;    /* of the file being added */
    bool widens; /* otherwise scalar types must agree, but for the digits of a decimal */
    str column;
} merging;

/* Struct fields are matched by name, and new ones go last. */
static status merge_types(merging *how, type known, type added, type *out);

static bool may_become(const merging *how, type from, type to) {
    bool same_decimal_scale = from.id == TYPE_DECIMAL && from.scale == to.scale;
    return type_widens_to(from, to) && (how->widens || same_decimal_scale || from.id == TYPE_VOID);
}

static status merge_fields(merging *how, type known, type added, type *out) {
    field_list fields = {0};
    for (size_t i = 0; i < known.field_count; i++)
        TRY(PUSH(how->scope, &fields, known.fields[i]));
    name_index names;
    if (known.id == TYPE_STRUCT) TRY(name_index_create(&how->cx->scratch, known, &names));
    for (size_t i = 0; i < added.field_count; i++) {
        size_t position = i;
        if (known.id == TYPE_STRUCT) {
            how->column = added.fields[i].name;
            TRY(name_index_find(how->cx, &names, how->column, &position));
        }
        if (position == NO_FIELD)
            TRY(PUSH(how->scope, &fields, added.fields[i]));
        else
            TRY(merge_types(how, type_child(known, position), type_child(added, i), &fields.items[position].type));
    }
    if (fields.count > MAX_COLUMNS)
        return fail(how->cx, ERR_LIMIT_EXCEEDED, NOWHERE, "The files have more than %d columns.", MAX_COLUMNS);
    *out = type_struct(fields);
    out->id = known.id;
    return OK;
}

static status merge_types(merging *how, type known, type added, type *out) {
    *out = known;
    if (type_equal(known, added) || may_become(how, added, known)) return OK;
    if (type_is_nested(known) && known.id == added.id) return merge_fields(how, known, added, out);
    *out = added;
    if (may_become(how, known, added)) return OK;
    return fail(how->cx, ERR_CANNOT_MERGE_SCHEMAS, NOWHERE, "`%.*s` is %s in %.*s, but %s in earlier files.",
                STR_ARGS(how->column), type_name(how->cx, added), STR_ARGS(how->path), type_name(how->cx, known));
}

status choose_columns(ctx *cx, arena *scope, const file_request *request, str_list paths, const type *rows,
                      field_list *out) {
    *out = request->schema;
    if (out->count) return OK;
    bool merges = request->detect;
    TRY(option_boolean(cx, request, "mergeSchema", &merges));
    type row = rows[0];
    TRY(refuse_duplicate_names(cx, (field_list){(field *)row.fields, row.field_count}, request->at));
    for (size_t i = 1; merges && i < paths.count; i++) {
        merging how = {.cx = cx, .scope = scope, .path = paths.items[i], .widens = request->detect};
        TRY(merge_types(&how, row, rows[i], &row));
    }
    for (size_t i = 0; i < row.field_count; i++)
        TRY(PUSH(scope, out, row.fields[i]));
    return OK;
}
