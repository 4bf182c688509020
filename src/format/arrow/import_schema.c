/* import_schema.c: Arrow's format strings to layouts and SQL types. */
#include "format/arrow/import.h"

#include <stdlib.h>

enum { THOUSAND = 1000, MILLION = 1000000, BILLION = 1000000000, MILLISECONDS_PER_DAY = 86400000 };

static const struct known_format {
    char format[5]; /* one that ends in a colon is a prefix */
    layout_kind kind;
    type_id id;
    uint8_t width, precision;
    bool is_unsigned;
    int32_t multiplier, divisor;
} known_formats[] = {
    {"n", LAYOUT_NULL, TYPE_VOID},
    {"b", LAYOUT_BITS, TYPE_BOOLEAN},
    {"c", LAYOUT_PLAIN, TYPE_TINYINT, 1},
    {"s", LAYOUT_PLAIN, TYPE_SMALLINT, 2},
    {"i", LAYOUT_PLAIN, TYPE_INT, 4},
    {"l", LAYOUT_PLAIN, TYPE_BIGINT, 8},
    {"C", LAYOUT_INTEGER, TYPE_SMALLINT, 1, .is_unsigned = true},
    {"S", LAYOUT_INTEGER, TYPE_INT, 2, .is_unsigned = true},
    {"I", LAYOUT_INTEGER, TYPE_BIGINT, 4, .is_unsigned = true},
    {"L", LAYOUT_INTEGER, TYPE_DECIMAL, 8, 20, .is_unsigned = true},
    {"e", LAYOUT_HALF_FLOAT, TYPE_FLOAT, 2},
    {"f", LAYOUT_PLAIN, TYPE_FLOAT, 4},
    {"g", LAYOUT_PLAIN, TYPE_DOUBLE, 8},
    {"d:", LAYOUT_INTEGER, TYPE_DECIMAL},
    {"u", LAYOUT_BYTES, TYPE_STRING, 4},
    {"U", LAYOUT_BYTES, TYPE_STRING, 8},
    {"vu", LAYOUT_BYTE_VIEWS, TYPE_STRING},
    {"z", LAYOUT_BYTES, TYPE_BINARY, 4},
    {"Z", LAYOUT_BYTES, TYPE_BINARY, 8},
    {"vz", LAYOUT_BYTE_VIEWS, TYPE_BINARY},
    {"w:", LAYOUT_FIXED_BYTES, TYPE_BINARY},
    {"tdD", LAYOUT_PLAIN, TYPE_DATE, 4},
    {"tdm", LAYOUT_INTEGER, TYPE_DATE, 8, .divisor = MILLISECONDS_PER_DAY},
    {"tts", LAYOUT_INTEGER, TYPE_TIME, 4, .multiplier = BILLION},
    {"ttm", LAYOUT_INTEGER, TYPE_TIME, 4, .multiplier = MILLION},
    {"ttu", LAYOUT_INTEGER, TYPE_TIME, 8, .multiplier = THOUSAND},
    {"ttn", LAYOUT_PLAIN, TYPE_TIME, 8, NANOSECOND_DIGITS},
    {"tss:", LAYOUT_INTEGER, TYPE_TIMESTAMP, 8, .multiplier = MILLION},
    {"tsm:", LAYOUT_INTEGER, TYPE_TIMESTAMP, 8, .multiplier = THOUSAND},
    {"tsu:", LAYOUT_PLAIN, TYPE_TIMESTAMP, 8},
    {"tsn:", LAYOUT_PLAIN, TYPE_TIMESTAMP, 8, NANOSECOND_DIGITS},
    {"tDs", LAYOUT_INTEGER, TYPE_DAY_TIME, 8, .multiplier = MILLION},
    {"tDm", LAYOUT_INTEGER, TYPE_DAY_TIME, 8, .multiplier = THOUSAND},
    {"tDu", LAYOUT_PLAIN, TYPE_DAY_TIME, 8},
    {"tDn", LAYOUT_INTEGER, TYPE_DAY_TIME, 8, .divisor = THOUSAND},
    {"tiM", LAYOUT_PLAIN, TYPE_YEAR_MONTH, 4},
    {"tiD", LAYOUT_DAY_MILLISECOND, TYPE_INTERVAL, 8},
    {"tin", LAYOUT_MONTH_DAY_NANOSECOND, TYPE_INTERVAL, 16},
    {"+l", LAYOUT_LIST, TYPE_ARRAY, 4},
    {"+L", LAYOUT_LIST, TYPE_ARRAY, 8},
    {"+vl", LAYOUT_LIST_VIEWS, TYPE_ARRAY, 4},
    {"+vL", LAYOUT_LIST_VIEWS, TYPE_ARRAY, 8},
    {"+w:", LAYOUT_FIXED_LIST, TYPE_ARRAY},
    {"+m", LAYOUT_LIST, TYPE_MAP, 4},
    {"+s", LAYOUT_STRUCT, TYPE_STRUCT},
    {"+r", LAYOUT_RUNS},
};

bool arrow_format_is(const char *format, const char *known) {
    size_t size = strlen(known);
    return strncmp(format, known, size + (known[size - 1] != ':')) == 0;
}

static const struct known_format *find_format(const char *format) {
    for (size_t i = 0; i < COUNT_OF(known_formats); i++)
        if (arrow_format_is(format, known_formats[i].format)) return &known_formats[i];
    return NULL;
}

str arrow_take_metadata_text(const char **at) {
    str found = {*at + sizeof(int32_t), (size_t)arrow_integer_at(*at, 0, sizeof(int32_t), false)};
    *at = found.data + found.size;
    return found;
}

static str find_metadata(const arrow_schema *schema, const char *key) {
    if (!schema->metadata) return (str){0};
    const char *at = schema->metadata + sizeof(int32_t);
    for (int64_t left = arrow_integer_at(schema->metadata, 0, sizeof(int32_t), false); left > 0; left--) {
        str name = arrow_take_metadata_text(&at), value = arrow_take_metadata_text(&at);
        if (str_equal(name, str_of(key))) return value;
    }
    return (str){0};
}

static status fail_format(ctx *cx, const arrow_schema *schema, const arrow_layout *layout) {
    return fail(cx, ERR_UNSUPPORTED_ARROWTYPE, NOWHERE, "`%.*s` has the Arrow format '%s', which fits no SQL type.",
                STR_ARGS(layout->name), schema->format);
}

/* "precision,scale" or "precision,scale,bits". */
static bool parse_decimal(const char *parameters, arrow_layout *out) {
    char *rest;
    long precision = strtol(parameters, &rest, 10);
    long scale = *rest == ',' ? strtol(rest + 1, &rest, 10) : -1;
    long bits = *rest == ',' ? strtol(rest + 1, &rest, 10) : 128;
    if (precision < 1 || precision > MAX_DECIMAL_DIGITS || scale < 0 || scale > precision) return false;
    out->type = type_decimal((int)precision, (int)scale);
    out->width = (size_t)bits / 8;
    if (out->width == type_width(out->type)) out->kind = LAYOUT_PLAIN;
    return bits == 32 || bits == 64 || bits == 128 || bits == 256;
}

/* Leaves `*precision` as it is unless the key holds a digit from `least` up. */
static bool find_precision(const arrow_schema *schema, const char *key, char least, uint8_t *precision) {
    str digits = find_metadata(schema, key);
    if (digits.size != 1 || digits.data[0] < least || digits.data[0] > '9') return false;
    *precision = (uint8_t)(digits.data[0] - '0');
    return true;
}

/* Restores what an exporter noted because the format cannot say it. */
static void apply_notes(const arrow_schema *schema, arrow_layout *out) {
    str exact = find_metadata(schema, ARROW_EXACT_KEY), units = find_metadata(schema, ARROW_UNITS_KEY);
    if (out->type.id == TYPE_TIME) find_precision(schema, ARROW_TIME_PRECISION_KEY, '0', &out->type.precision);
    if (out->kind == LAYOUT_BYTES && str_is(exact, "string")) out->type = type_of(TYPE_STRING);
    if (out->kind == LAYOUT_FIXED_BYTES && out->width == sizeof(calendar_interval) && str_is(exact, "interval")) {
        out->kind = LAYOUT_PLAIN;
        out->type = type_of(TYPE_INTERVAL);
    }
    if (units.size != 2 || (out->type.id != TYPE_YEAR_MONTH && out->type.id != TYPE_DAY_TIME)) return;
    int first = units.data[0] - '0', last = units.data[1] - '0';
    if ((int)out->type.first_unit <= first && first <= last && last <= (int)out->type.last_unit)
        out->type = type_interval((interval_unit)first, (interval_unit)last);
}

static void settle_nanoseconds(const ctx *cx, const arrow_schema *schema, arrow_layout *out) {
    find_precision(schema, ARROW_PRECISION_KEY, '7', &out->type.precision);
    if (find_precision(schema, ARROW_EXACT_KEY, '7', &out->type.precision) || cx->settings->nanosecond_types) return;
    out->kind = LAYOUT_INTEGER;
    out->divisor = THOUSAND;
    out->type.precision = MICROSECOND_DIGITS;
}

static bool parse_format(const ctx *cx, const arrow_schema *schema, arrow_layout *out) {
    const struct known_format *known = find_format(schema->format);
    if (!known) return false;
    out->kind = known->kind;
    out->type = type_of(known->id);
    out->width = known->width;
    out->is_unsigned = known->is_unsigned;
    out->multiplier = known->multiplier;
    out->divisor = known->divisor;
    if (known->precision) out->type.precision = known->precision;
    const char *parameters = schema->format + strlen(known->format);
    if (known->id == TYPE_DECIMAL && !known->is_unsigned) return parse_decimal(parameters, out);
    if (known->id == TYPE_TIMESTAMP && !*parameters) out->type.id = TYPE_TIMESTAMP_NTZ;
    if (type_is_nanosecond(out->type)) settle_nanoseconds(cx, schema, out);
    if (known->kind == LAYOUT_FIXED_BYTES || known->kind == LAYOUT_FIXED_LIST)
        out->width = strtoul(parameters, NULL, 10);
    apply_notes(schema, out);
    return out->width <= INT32_MAX;
}

static bool is_variant(const arrow_schema *schema, const arrow_layout *layout) {
    if (layout->child_count != 2) return false;
    size_t metadata = str_equal(layout->children[1].name, STR("metadata"));
    if (!str_equal(layout->children[metadata].name, STR("metadata")) ||
        !str_equal(layout->children[!metadata].name, STR("value")) || layout->children[0].type.id != TYPE_BINARY ||
        layout->children[1].type.id != TYPE_BINARY)
        return false;
    return str_is(find_metadata(schema, "ARROW:extension:name"), "arrow.parquet.variant") ||
           str_is(find_metadata(schema->children[metadata], ARROW_VARIANT_KEY), "true");
}

status arrow_layout_fields(arena *home, const arrow_layout *parent, field_list *out) {
    *out = (field_list){0};
    for (size_t i = 0; i < parent->child_count; i++)
        TRY(PUSH(home, out, (field){parent->children[i].name, parent->children[i].type}));
    return OK;
}

static status settle_struct(arena *home, const arrow_schema *schema, arrow_layout *out) {
    if (is_variant(schema, out)) {
        out->kind = LAYOUT_VARIANT;
        out->type = type_of(TYPE_VARIANT);
        return OK;
    }
    field_list fields;
    TRY(arrow_layout_fields(home, out, &fields));
    out->type = type_struct(fields);
    return OK;
}

/* Works out the type of a layout from those of its children. */
static status settle_nested(ctx *cx, arena *home, const arrow_schema *schema, arrow_layout *out) {
    const arrow_layout *first = out->children;
    if (out->kind == LAYOUT_STRUCT) return settle_struct(home, schema, out);
    if (out->kind == LAYOUT_RUNS) {
        if (out->child_count != 2 || first->kind != LAYOUT_PLAIN || !type_is_integral(first->type))
            return fail_format(cx, schema, out);
        out->type = out->children[1].type;
        return OK;
    }
    if (out->child_count != (type_is_nested(out->type) ? 1 : 0)) return fail_format(cx, schema, out);
    if (out->type.id == TYPE_ARRAY) return type_array(home, first->type, &out->type);
    if (out->type.id != TYPE_MAP) return OK;
    if (first->kind != LAYOUT_STRUCT || first->child_count != 2) return fail_format(cx, schema, out);
    return type_map(home, first->children[0].type, first->children[1].type, &out->type);
}

status arrow_check_shape(ctx *cx, size_t depth, size_t field_count) {
    if (depth <= MAX_TYPE_DEPTH && field_count <= MAX_COLUMNS) return OK;
    return fail(cx, ERR_LIMIT_EXCEEDED, NOWHERE, "An Arrow schema can have %d levels of up to %d fields.",
                MAX_TYPE_DEPTH, MAX_COLUMNS);
}

static status parse_field(ctx *cx, arena *home, const arrow_schema *schema, size_t depth, arrow_layout *out) {
    TRY(arrow_check_shape(cx, depth, (size_t)schema->n_children));
    TRY(str_copy(home, str_of(schema->name ? schema->name : ""), &out->name));
    if (!parse_format(cx, schema, out)) return fail_format(cx, schema, out);
    out->child_count = schema->dictionary ? 1 : (size_t)schema->n_children;
    TRY(NEW(home, out->children, out->child_count));
    for (size_t i = 0; i < out->child_count; i++) {
        const arrow_schema *child = schema->dictionary ? schema->dictionary : schema->children[i];
        TRY(parse_field(cx, home, child, depth + 1, &out->children[i]));
    }
    if (!schema->dictionary) return settle_nested(cx, home, schema, out);
    if (!type_is_integral(out->type) && !out->is_unsigned) return fail_format(cx, schema, out);
    out->kind = LAYOUT_DICTIONARY;
    out->type = out->children->type;
    return OK;
}

status arrow_layout_parse(ctx *cx, arena *home, const arrow_schema *schema, arrow_layout *out) {
    *out = (arrow_layout){0};
    return parse_field(cx, home, schema, 0, out);
}
