/* describe.c: types as clients are told them. */
#include "server/translate/translate.h"

/* A DataType, and room for whichever message holds its parameters. */
typedef struct description {
    DataType base;
    union {
        Empty nothing;
        DecimalType decimal;
        IntervalType interval;
        Precision precision;
        StringType string;
        ArrayType array;
        MapType map;
        StructType row;
    };
} description;

static const DataType__KindCase KINDS[] = {
    [TYPE_VOID] = DATA_TYPE__KIND_PLAIN,
    [TYPE_BOOLEAN] = DATA_TYPE__KIND_BOOLEAN,
    [TYPE_TINYINT] = DATA_TYPE__KIND_TINYINT,
    [TYPE_SMALLINT] = DATA_TYPE__KIND_SMALLINT,
    [TYPE_INT] = DATA_TYPE__KIND_INTEGER,
    [TYPE_BIGINT] = DATA_TYPE__KIND_BIGINT,
    [TYPE_FLOAT] = DATA_TYPE__KIND_FLOAT32,
    [TYPE_DOUBLE] = DATA_TYPE__KIND_FLOAT64,
    [TYPE_DECIMAL] = DATA_TYPE__KIND_DECIMAL,
    [TYPE_STRING] = DATA_TYPE__KIND_STRING,
    [TYPE_BINARY] = DATA_TYPE__KIND_BINARY,
    [TYPE_DATE] = DATA_TYPE__KIND_DATE,
    [TYPE_TIME] = DATA_TYPE__KIND_TIME,
    [TYPE_TIMESTAMP] = DATA_TYPE__KIND_TIMESTAMP,
    [TYPE_TIMESTAMP_NTZ] = DATA_TYPE__KIND_TIMESTAMP_NTZ,
    [TYPE_YEAR_MONTH] = DATA_TYPE__KIND_YEAR_MONTH,
    [TYPE_DAY_TIME] = DATA_TYPE__KIND_DAY_TIME,
    [TYPE_INTERVAL] = DATA_TYPE__KIND_INTERVAL,
    [TYPE_VARIANT] = DATA_TYPE__KIND_VARIANT,
    [TYPE_ARRAY] = DATA_TYPE__KIND_ARRAY,
    [TYPE_MAP] = DATA_TYPE__KIND_MAP,
    [TYPE_STRUCT] = DATA_TYPE__KIND_ROW,
};

static status describe_fields(arena *scope, type of, StructType *out) {
    StructField *fields;
    TRY(NEW(scope, fields, of.field_count));
    TRY(NEW(scope, out->fields, of.field_count));
    for (size_t i = 0; i < of.field_count; i++) {
        str name;
        TRY(str_copy(scope, of.fields[i].name, &name));
        struct_field__init(&fields[i]);
        fields[i].name = (char *)name.data;
        fields[i].has_nullable = fields[i].nullable = true;
        TRY(describe_type(scope, of.fields[i].type, &fields[i].type));
        out->fields[out->n_fields++] = &fields[i];
    }
    return OK;
}

static status describe_parameters(arena *scope, type of, description *out) {
    int32_t most = of.id == TYPE_DAY_TIME ? UNIT_DAY : UNIT_YEAR;
    switch (out->base.kind_case) {
    case DATA_TYPE__KIND_DECIMAL:
        out->decimal = (DecimalType){out->nothing.base, true, of.scale, true, of.precision};
        return OK;
    case DATA_TYPE__KIND_TIME:
    case DATA_TYPE__KIND_NANOS_LTZ:
    case DATA_TYPE__KIND_NANOS_NTZ: out->precision = (Precision){out->nothing.base, true, of.precision}; return OK;
    case DATA_TYPE__KIND_YEAR_MONTH:
    case DATA_TYPE__KIND_DAY_TIME:
        out->interval =
            (IntervalType){out->nothing.base, true, (int32_t)of.first_unit - most, true, (int32_t)of.last_unit - most};
        return OK;
    case DATA_TYPE__KIND_ARRAY:
        out->array.has_nullable = out->array.nullable = true;
        return describe_type(scope, type_child(of, 0), &out->array.element);
    case DATA_TYPE__KIND_MAP:
        out->map.has_nullable = out->map.nullable = true;
        TRY(describe_type(scope, type_child(of, 0), &out->map.key));
        return describe_type(scope, type_child(of, 1), &out->map.value);
    case DATA_TYPE__KIND_ROW: return describe_fields(scope, of, &out->row);
    default: return OK;
    }
}

status describe_type(arena *scope, type of, DataType **out) {
    description *made;
    TRY(NEW(scope, made, 1));
    data_type__init(&made->base);
    made->base.kind_case = KINDS[of.id];
    if (type_is_nanosecond(of))
        made->base.kind_case = of.id == TYPE_TIMESTAMP ? DATA_TYPE__KIND_NANOS_LTZ : DATA_TYPE__KIND_NANOS_NTZ;
    protobuf_c_message_init(
        protobuf_c_message_descriptor_get_field(&data_type__descriptor, made->base.kind_case)->descriptor,
        &made->nothing);
    made->base.plain = &made->nothing;
    *out = &made->base;
    return describe_parameters(scope, of, made);
}

status describe_result(arena *scope, const hitherto_result *result, DataType **out) {
    TRY(describe_type(scope, host_row_type(result), out));
    for (size_t i = 0; i < (*out)->row->n_fields; i++)
        (*out)->row->fields[i]->nullable = host_may_be_null(result, i);
    return OK;
}

static void write_tree_type(text *out, type of) {
    static const char *const words[] = {
        [TYPE_TINYINT] = "byte", [TYPE_SMALLINT] = "short", [TYPE_INT] = "integer",  [TYPE_BIGINT] = "long",
        [TYPE_ARRAY] = "array",  [TYPE_MAP] = "map",        [TYPE_STRUCT] = "struct"};
    if (words[of.id])
        text_append_word(out, words[of.id]);
    else
        type_write(out, of);
}

static void write_branch(text *out, type parent, size_t child, bool may_be_null, int level, int most_levels) {
    type of = type_child(parent, child);
    if (most_levels > 0 && level >= most_levels) return;
    for (int i = 0; i < level; i++)
        text_append_word(out, " |   ");
    text_append_word(out, " |-- ");
    if (parent.id == TYPE_STRUCT) text_append(out, parent.fields[child].name);
    if (parent.id == TYPE_ARRAY) text_append_word(out, "element");
    if (parent.id == TYPE_MAP) text_append_word(out, child ? "value" : "key");
    text_append_word(out, ": ");
    write_tree_type(out, of);
    if (parent.id == TYPE_STRUCT) text_format(out, " (nullable = %s)", may_be_null ? "true" : "false");
    if (parent.id == TYPE_ARRAY) text_append_word(out, " (containsNull = true)");
    if (parent.id == TYPE_MAP && child) text_append_word(out, " (valueContainsNull = true)");
    text_append_char(out, '\n');
    for (size_t i = 0; i < of.field_count; i++)
        write_branch(out, of, i, true, level + 1, most_levels);
}

void write_schema_tree(text *out, const hitherto_result *result, int most_levels) {
    type row = host_row_type(result);
    text_append_word(out, "root\n");
    for (size_t i = 0; i < row.field_count; i++)
        write_branch(out, row, i, host_may_be_null(result, i), 0, most_levels);
}

static void write_quoted_type(text *out, type of);

static void write_children(text *out, type of, char separator) {
    for (size_t i = 0; i < of.field_count; i++) {
        if (i > 0) text_append_char(out, ',');
        if (of.id == TYPE_STRUCT) {
            write_identifier(out, of.fields[i].name);
            text_append_char(out, separator);
        }
        write_quoted_type(out, type_child(of, i));
    }
}

static void write_quoted_type(text *out, type of) {
    static const char *const openings[] = {[TYPE_ARRAY] = "ARRAY<", [TYPE_MAP] = "MAP<", [TYPE_STRUCT] = "STRUCT<"};
    if (!type_is_nested(of)) {
        type_write_sql(out, of);
        return;
    }
    text_append_word(out, openings[of.id]);
    write_children(out, of, ':');
    text_append_char(out, '>');
}

void write_columns(text *out, type of) {
    if (of.id == TYPE_STRUCT && of.field_count)
        write_children(out, of, ' ');
    else
        write_quoted_type(out, of);
}
