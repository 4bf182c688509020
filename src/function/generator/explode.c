/* explode.c: rows from the elements of arrays and maps, and from lists of arguments. */
#include "function/generator/generator.h"

status expand_list(ctx *cx, const vector *list, const vector *values, size_t index, expansion *out) {
    list_range *ranges;
    TRY(ALLOCATE(&cx->scratch, ranges, list->count));
    for (size_t row = 0; row < list->count; row++) {
        ranges[row] = list_at(list, row);
        if (ranges[row].count > out->sizes[row]) out->sizes[row] = ranges[row].count;
    }
    out->columns[index] = (generated_column){.ranges = ranges, .values = *values};
    return OK;
}

static status bind_explode(binding *b) {
    type collection = bind_arg(b, 0)->type;
    if (type_storage(collection) != STORE_LIST) return bind_fail_arg_type(b, 0, "an array or a map");
    field_list columns = {0};
    if (b->call->variant & GENERATOR_NUMBERED) TRY(PUSH(b->scope, &columns, (field){STR("pos"), type_of(TYPE_INT)}));
    bool is_map = collection.id == TYPE_MAP;
    TRY(PUSH(b->scope, &columns, (field){is_map ? STR("key") : STR("col"), type_child(collection, 0)}));
    if (is_map) TRY(PUSH(b->scope, &columns, (field){STR("value"), type_child(collection, 1)}));
    b->call->type = type_struct(columns);
    return OK;
}

static status expand_explode(const invocation *in, expansion *out) {
    const vector *list = &in->args[0];
    size_t first = (in->call->variant & GENERATOR_NUMBERED) != 0;
    for (size_t i = 0; i < list->type.field_count; i++)
        TRY(expand_list(in->cx, list, &list->children[i], first + i, out));
    return OK;
}

static status bind_inline(binding *b) {
    type array = bind_arg(b, 0)->type;
    if (array.id != TYPE_ARRAY || type_child(array, 0).id != TYPE_STRUCT)
        return bind_fail_arg_type(b, 0, "an array of structs");
    b->call->type = type_child(array, 0);
    return OK;
}

static status expand_inline(const invocation *in, expansion *out) {
    vector list, values;
    TRY(list_trim(in->cx, &in->args[0], &list));
    for (size_t row = 0; row < list.count; row++)
        out->sizes[row] = list_at(&list, row).count;
    for (size_t i = 0; i < in->call->type.field_count; i++) {
        if (!out->wanted[i]) continue;
        TRY(struct_field(in->cx, list.children, i, &values));
        TRY(expand_list(in->cx, &list, &values, i, out));
    }
    return OK;
}

static status bind_unnest(binding *b) {
    field_list columns = {0};
    for (size_t i = 0; i < b->call->args.count; i++) {
        if (bind_arg(b, i)->type.id != TYPE_ARRAY) return bind_fail_arg_type(b, i, "an array");
        field next = {STR("col"), type_child(bind_arg(b, i)->type, 0)};
        if (b->call->args.count > 1) TRY(str_format(b->scope, &next.name, "col%zu", i));
        TRY(PUSH(b->scope, &columns, next));
    }
    if (b->call->variant & GENERATOR_NUMBERED)
        TRY(PUSH(b->scope, &columns, (field){STR("ordinality"), type_of(TYPE_BIGINT)}));
    b->call->type = type_struct(columns);
    return OK;
}

static status expand_unnest(const invocation *in, expansion *out) {
    size_t arrays = in->call->args.count;
    for (size_t i = 0; i < arrays; i++)
        TRY(expand_list(in->cx, &in->args[i], in->args[i].children, i, out));
    if (in->call->variant & GENERATOR_NUMBERED) out->columns[arrays].first_number = 1;
    return OK;
}

/* The values of one column stand `width` arguments apart, and have one type, untyped NULLs aside. */
static status bind_stack_column(binding *b, size_t index, size_t width, field *out) {
    out->type = type_of(TYPE_VOID);
    for (size_t i = 1 + index; i < b->call->args.count; i += width) {
        type given = bind_arg(b, i)->type;
        if (out->type.id == TYPE_VOID) out->type = given;
        if (given.id != TYPE_VOID && !type_equal(given, out->type))
            return fail(b->cx, ERR_DATATYPE_MISMATCH__STACK_COLUMN_DIFF_TYPES, b->call->at,
                        "Column %zu of stack has both %s and %s.", index + 1, type_name(b->cx, out->type),
                        type_name(b->cx, given));
    }
    for (size_t i = 1 + index; i < b->call->args.count; i += width)
        TRY(bind_cast_arg(b, i, out->type));
    return str_format(b->scope, &out->name, "col%zu", index);
}

static status bind_stack(binding *b) {
    datum rows;
    if (bind_arg(b, 0)->type.id != TYPE_INT) return bind_fail_arg_type(b, 0, "INT");
    TRY(bind_constant_arg(b, 0, &rows));
    if (rows.is_null || rows.integer <= 0)
        return fail(b->cx, ERR_DATATYPE_MISMATCH__VALUE_OUT_OF_RANGE, b->call->at, "stack needs at least one row.");
    field_list columns = {.count = divide_up(b->call->args.count - 1, (size_t)rows.integer)};
    TRY(NEW(b->scope, columns.items, columns.count));
    for (size_t i = 0; i < columns.count; i++)
        TRY(bind_stack_column(b, i, columns.count, &columns.items[i]));
    b->call->type = type_struct(columns);
    return OK;
}

static bool are_labels(const vector *columns, size_t count, size_t stride) {
    for (size_t i = 0; i < count; i++) {
        const vector *next = &columns[i * stride];
        if (next->form != FORM_CONSTANT || next->type.id != TYPE_STRING || vector_is_null(next, 0)) return false;
    }
    return true;
}

/* Every row gets the same list, as a dictionary. */
static status stack_labels(ctx *cx, const vector *labels, size_t count, size_t stride, generated_column *out) {
    str *entries;
    uint32_t *indices;
    list_range *ranges;
    dictionary *known;
    TRY(ALLOCATE(&cx->scratch, entries, count));
    TRY(ALLOCATE(&cx->scratch, indices, count));
    TRY(ALLOCATE(&cx->scratch, ranges, labels->count));
    TRY(ALLOCATE(&cx->scratch, known, 1));
    for (uint32_t i = 0; i < count; i++) {
        entries[i] = vector_str(&labels[i * stride], 0);
        indices[i] = i;
    }
    for (size_t row = 0; row < labels->count; row++)
        ranges[row] = (list_range){0, (uint32_t)count};
    *known = (dictionary){.serial = next_serial(cx), .count = count, .entries = entries};
    vector values = {labels->type, FORM_DICTIONARY, .count = count, .data = indices, .dictionary = known};
    *out = (generated_column){ranges, values};
    return OK;
}

static status expand_stack(const invocation *in, expansion *out) {
    enum { CACHED_VALUES = 1 << 16, LEAST_ROWS = 32 };
    size_t width = in->call->type.field_count, values = in->call->args.count - 1;
    size_t rows = out->row_count = size_min(in->count, size_max(LEAST_ROWS, CACHED_VALUES / (values + 1)));
    uint32_t rows_from_each = (uint32_t)vector_scalar(in->args, 0).integer;
    batch part;
    TRY(batch_slice(&in->cx->scratch, &(batch){in->count, values, (vector *)in->args + 1}, 0, rows, &part));
    for (size_t row = 0; row < rows; row++)
        out->sizes[row] = rows_from_each;
    for (size_t i = 0; i < width; i++) {
        size_t count = divide_up(values - i, width);
        if (are_labels(&part.columns[i], count, width)) {
            TRY(stack_labels(in->cx, &part.columns[i], count, width, &out->columns[i]));
            continue;
        }
        vector list;
        TRY(list_of_columns(in->cx, type_child(in->call->type, i), &part.columns[i], count, width, rows, &list));
        TRY(expand_list(in->cx, &list, list.children, i, out));
    }
    return OK;
}

static const generator_methods explode = {expand_explode}, inline_structs = {expand_inline}, unnest = {expand_unnest},
                               stack = {expand_stack};

const function list_generators[] = {
    {.name = "explode",
     .signature = "(collection ANY) -> rows of (col), or (key, value)",
     .kind = FUNCTION_GENERATOR,
     .bind = bind_explode,
     .methods = &explode,
     .doc = "A row for each element of an array or entry of a map.",
     .example = "explode(array(5))",
     .result = "5"},
    {.name = "explode_outer",
     .signature = "(collection ANY) -> rows of (col), or (key, value)",
     .kind = FUNCTION_GENERATOR,
     .variant = GENERATOR_OUTER,
     .bind = bind_explode,
     .methods = &explode,
     .doc = "As explode, but an empty or NULL collection gives one row of NULLs.",
     .example = "explode_outer(array())",
     .result = "NULL"},
    {.name = "posexplode",
     .signature = "(collection ANY) -> rows of (pos, col), or (pos, key, value)",
     .kind = FUNCTION_GENERATOR,
     .variant = GENERATOR_NUMBERED,
     .bind = bind_explode,
     .methods = &explode,
     .doc = "As explode, with each element's position from 0.",
     .example = "posexplode(array(5))",
     .result = "0|5"},
    {.name = "posexplode_outer",
     .signature = "(collection ANY) -> rows of (pos, col), or (pos, key, value)",
     .kind = FUNCTION_GENERATOR,
     .variant = GENERATOR_NUMBERED | GENERATOR_OUTER,
     .bind = bind_explode,
     .methods = &explode,
     .doc = "As posexplode, but an empty or NULL collection gives one row of NULLs.",
     .example = "posexplode_outer(array())",
     .result = "NULL|NULL"},
    {.name = "inline",
     .signature = "(input ANY) -> rows of the structs' fields",
     .kind = FUNCTION_GENERATOR,
     .bind = bind_inline,
     .methods = &inline_structs,
     .doc = "A row for each struct in an array, with a column for each field.",
     .example = "inline(array(struct(5, 'x')))",
     .result = "5|x"},
    {.name = "inline_outer",
     .signature = "(input ANY) -> rows of the structs' fields",
     .kind = FUNCTION_GENERATOR,
     .variant = GENERATOR_OUTER,
     .bind = bind_inline,
     .methods = &inline_structs,
     .doc = "As inline, but an empty or NULL array gives one row of NULLs.",
     .example = "inline_outer(CAST(NULL AS ARRAY<STRUCT<a: INT>>))",
     .result = "NULL"},
    {.name = "stack",
     .signature = "(n ANY, value ANY...) -> rows of (col0, col1, ...)",
     .kind = FUNCTION_GENERATOR,
     .flags = FN_ANY_FORM,
     .bind = bind_stack,
     .methods = &stack,
     .doc = "Lays the values out in n rows, left to right, and pads the end with NULL.",
     .example = "stack(1, 5, 'x')",
     .result = "5|x"},
    {.name = "unnest",
     .signature = "(array ANY...) -> rows of the arrays' elements",
     .kind = FUNCTION_GENERATOR,
     .flags = FN_INTERNAL,
     .bind = bind_unnest,
     .methods = &unnest},
    {.name = "unnest_with_ordinality",
     .signature = "(array ANY...) -> rows of the arrays' elements",
     .kind = FUNCTION_GENERATOR,
     .flags = FN_INTERNAL,
     .variant = GENERATOR_NUMBERED,
     .bind = bind_unnest,
     .methods = &unnest},
    /* Stands for one column of the generator call in its argument, until the binder has planned that call. */
    {.name = "generated", .signature = "(generator ANY) -> a column", .kind = FUNCTION_GENERATOR, .flags = FN_INTERNAL},
    {0},
};
