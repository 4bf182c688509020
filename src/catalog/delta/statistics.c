/* statistics.c: the values that the log holds for a file: its columns' bounds, and its partition. */
#include "format/parquet/statistics.h"
#include "catalog/delta/log.h"
#include "format/parquet/footer.h"
#include "function/cast.h"
#include "value/format.h"
#include "value/json/write.h"
#include "value/number.h"
#include "value/temporal_parse.h"
#include "value/utf8.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_DESCRIBED_COLUMNS = 32, MOST_STRING_BYTES = 64, DIGITS_THAT_SURVIVE_A_DOUBLE = 15 };

/* Other readers take the years 1 to 9999 alone. */
enum { FIRST_DAY = -719162, LAST_DAY = 2932896 };

static bool has_plain_year(type t, const datum *value) {
    int64_t ticks_per_day = t.id == TYPE_DATE ? 1 : INT64_C(86400000000);
    return value->integer >= FIRST_DAY * ticks_per_day && value->integer < (LAST_DAY + 1) * ticks_per_day;
}

/* As CAST spells it in UTC, but with an instant in ISO 8601. */
static status spell_value(arena *scope, type t, const datum *value, bool is_iso, str *out) {
    text spelling = {.scope = scope};
    format_datum(&spelling, t, value, STYLE_CAST, NULL);
    if (t.id == TYPE_TIMESTAMP) text_append_char(&spelling, 'Z');
    TRY(text_finish(&spelling, out));
    if (type_is_timestamp(t) && is_iso) *strchr(spelling.data, ' ') = 'T';
    return OK;
}

static bool can_state(type t, const datum *value) {
    if (type_is_floating(t)) return isfinite(value->real);
    if (type_is_datetime(t)) return has_plain_year(t, value);
    if (t.id == TYPE_STRING) return value->bytes.size <= MOST_STRING_BYTES && utf8_is_valid(value->bytes);
    return type_is_numeric(t);
}

static void start_member(text *out, str name) {
    if (out->size) text_append_char(out, ',');
    json_write_string(out, name);
    text_append_char(out, ':');
}

static status write_limit(text *out, field column, const datum *value) {
    start_member(out, column.name);
    if (type_is_floating(column.type)) {
        number_write_double(out, value->real);
        return OK;
    }
    str spelling;
    TRY(spell_value(out->scope, column.type, value, true, &spelling));
    if (type_is_numeric(column.type))
        text_append(out, spelling);
    else
        json_write_string(out, spelling);
    return OK;
}

typedef struct statistics_text {
    text min, max, nulls;
} statistics_text;

static status describe_column(ctx *cx, const parquet_file *parquet, field column, const parquet_leaf *leaf,
                              statistics_text *out) {
    bounds all = {NULL_DATUM, NULL_DATUM};
    bool is_bounded = true;
    int64_t nulls = 0;
    for (size_t i = 0; i < parquet->metadata.row_groups.count; i++) {
        const row_group *group = &parquet->metadata.row_groups.items[i];
        int64_t group_nulls = group->chunks.items[leaf->index].metadata.statistics.null_count;
        const bounds *part;
        nulls += group_nulls;
        if (group_nulls == group->row_count) continue;
        TRY(chunk_find_bounds(cx, &cx->scratch, parquet, group, leaf, column.type, &part));
        is_bounded &= part != NULL;
        if (!part) continue;
        if (all.min.is_null || datum_compare(column.type, &part->min, &all.min) < 0) all.min = part->min;
        if (datum_compare(column.type, &part->max, &all.max) > 0) all.max = part->max;
    }
    start_member(&out->nulls, column.name);
    number_write_integer(&out->nulls, nulls);
    if (!is_bounded || all.min.is_null || !can_state(column.type, &all.min) || !can_state(column.type, &all.max))
        return OK;
    TRY(write_limit(&out->min, column, &all.min));
    return write_limit(&out->max, column, &all.max);
}

/* From the footer of a file that we have just written, whose writer has already seen every value. */
status statistics_write(ctx *cx, arena *scope, str path, str *out) {
    parquet_file parquet = {0};
    arena *work;
    TRY(arena_children(scope, 1, &work));
    TRY(parquet_read_footer(cx, work, path, false, &parquet));
    statistics_text parts = {{.scope = work}, {.scope = work}, {.scope = work}};
    const parquet_node *root = &parquet.schema.root;
    for (size_t i = 0; i < size_min(root->type.field_count, MOST_DESCRIBED_COLUMNS); i++)
        if (!root->children[i].children)
            TRY(describe_column(cx, &parquet, root->type.fields[i], root->children[i].first_leaf, &parts));
    str min, max, nulls;
    TRY(text_finish(&parts.min, &min));
    TRY(text_finish(&parts.max, &max));
    TRY(text_finish(&parts.nulls, &nulls));
    return str_format(scope, out,
                      "{\"numRecords\":%" PRId64 ",\"minValues\":{%s},\"maxValues\":{%s},\"nullCount\":{%s}}",
                      parquet.metadata.row_count, min.data, max.data, nulls.data);
}

/* Some writers pass decimals through a double. */
static bool parse_limit(type t, json_scalar written, datum *out) {
    *out = (datum){0};
    str spelling = written.text;
    if (written.kind != (type_is_numeric(t) ? JSON_NUMBER : JSON_STRING)) return false;
    int32_t days = 0;
    float narrow = 0;
    bool is_read;
    zone_cursor clock = zone_cursor_of(NULL);
    switch (t.id) {
    case TYPE_STRING: out->bytes = spelling; return true;
    case TYPE_DOUBLE: return number_parse_double(spelling, &out->real);
    case TYPE_FLOAT:
        is_read = number_parse_float(spelling, &narrow);
        out->real = narrow;
        return is_read;
    case TYPE_DECIMAL:
        return t.precision <= DIGITS_THAT_SURVIVE_A_DOUBLE && number_parse_decimal(spelling, t, &out->decimal);
    case TYPE_DATE:
        is_read = date_from_text(spelling, &days);
        out->integer = days;
        return is_read;
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_NTZ:
        return timestamp_from_text(spelling, t, &clock, 0, &out->integer) && has_plain_year(t, out);
    default: return type_is_integral(t) && number_parse_integer(spelling, &out->integer);
    }
}

/* A writer may cut a string or a timestamp short, and may leave NaN out. */
static status widen_max(arena *scope, type t, datum *max) {
    if (type_is_floating(t)) max->real = NAN;
    if (type_is_timestamp(t)) max->integer += MICROSECONDS_PER_MILLISECOND - 1;
    if (t.id != TYPE_STRING) return OK;
    text longer = {.scope = scope};
    text_append(&longer, max->bytes);
    text_append_char(&longer, '\xff');
    return text_finish(&longer, &max->bytes);
}

static status read_limits(json_cursor *in, bool is_max, const string_set *columns, const type *types, bounds *out) {
    json_open(in);
    for (str name; json_next_member(in, &name);) {
        size_t column = string_set_find(columns, name);
        if (column == NOT_IN_SET || json_peek(in) >= JSON_ARRAY) {
            (void)json_skip(in);
            continue;
        }
        datum *limit = is_max ? &out[column].max : &out[column].min;
        if (!parse_limit(types[column], json_take_scalar(in), limit))
            *limit = NULL_DATUM;
        else if (is_max)
            TRY(widen_max(in->scope, types[column], limit));
    }
    return in->trouble;
}

status statistics_read(arena *scope, str json, const string_set *columns, const type *types, bounds *out) {
    for (size_t i = 0; i < columns->members.count; i++)
        out[i] = (bounds){NULL_DATUM, NULL_DATUM};
    json_cursor in = json_cursor_of(scope, json, JSON_NAMED_NUMBERS);
    if (json_peek(&in) != JSON_OBJECT) return OK;
    json_open(&in);
    for (str key; json_next_member(&in, &key);) {
        bool is_max = str_equal(key, STR("maxValues"));
        if ((is_max || str_equal(key, STR("minValues"))) && json_peek(&in) == JSON_OBJECT)
            TRY(read_limits(&in, is_max, columns, types, out));
        else
            (void)json_skip(&in);
    }
    for (size_t i = 0; i < columns->members.count; i++)
        if (in.failed || out[i].max.is_null || datum_compare(types[i], &out[i].min, &out[i].max) > 0)
            out[i].min = NULL_DATUM;
    return OK;
}

/* A timestamp without a zone is taken to be in UTC. */
status partition_value_read(ctx *cx, arena *scope, const delta_file *data, field stored, datum *out) {
    datum written = {0}, value;
    for (size_t i = 0; i < data->partition_values.count; i++)
        if (str_same_name(data->partition_values.items[i].name, stored.name))
            written.bytes = data->partition_values.items[i].value;
    written.is_null = written.bytes.size == 0;
    *out = written;
    if (written.is_null || stored.type.id == TYPE_STRING) return OK;
    TRY(cast_datum(cx, &(conversion){type_of(TYPE_STRING), stored.type, CAST_TRY}, &written, &value));
    if (value.is_null) return fail_damaged(cx, data->uri, "a partition value does not fit its column");
    return datum_copy(scope, stored.type, &value, out);
}

status partition_value_write(ctx *cx, arena *scope, field stored, const datum *value, str *out) {
    *out = (str){0};
    if (value->is_null) return OK;
    TRY(spell_value(scope, stored.type, value, stored.type.id == TYPE_TIMESTAMP, out));
    if (out->size && utf8_is_valid(*out)) return OK;
    return fail(cx, out->size ? ERR_INVALID_UTF8_STRING : ERR_EMPTY_PARTITION_COLUMN_VALUE, NOWHERE,
                "The partition column `%.*s` cannot hold %s.", STR_ARGS(stored.name),
                out->size ? "text that is not UTF-8" : "an empty string, which Delta would read back as NULL");
}

status delta_file_bounds(ctx *cx, arena *scope, const delta_metadata *metadata, const delta_file *data, size_t column,
                         bounds *out, bool *found) {
    field stored = metadata->stored.items[column];
    if (is_partition_column(metadata, column)) {
        TRY(partition_value_read(cx, scope, data, stored, &out->min));
        out->max = out->min;
    } else {
        string_set one = {0};
        TRY(string_set_add(scope, &one, stored.name, &(size_t){0}));
        TRY(statistics_read(scope, data->statistics, &one, &stored.type, out));
    }
    *found = !out->min.is_null;
    return OK;
}
