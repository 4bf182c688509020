/* export_schema.c: SQL types as the Arrow types that Spark gives them. */
#include "format/arrow/arrow.h"

#include <stdio.h>
#include <stdlib.h>

/* One allocation holds this, then the child pointers, then the name. */
typedef struct schema_storage {
    char format[16], metadata[64];
    arrow_schema children[];
} schema_storage;

static void release_schema(arrow_schema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release) schema->children[i]->release(schema->children[i]);
    free(schema->private_data);
    schema->release = NULL;
}

static status new_schema(const char *format, str name, size_t child_count, arrow_schema *out) {
    size_t children_size = child_count * (sizeof(arrow_schema) + sizeof(void *));
    schema_storage *stored = calloc(1, sizeof *stored + children_size + name.size + 1);
    TRY(allocated(stored));
    arrow_schema **children = (arrow_schema **)(stored->children + child_count);
    for (size_t i = 0; i < child_count; i++)
        children[i] = &stored->children[i];
    char *own_name = (char *)(children + child_count);
    if (name.size) memcpy(own_name, name.data, name.size);
    (void)snprintf(stored->format, sizeof stored->format, "%s", format);
    *out = (arrow_schema){.format = stored->format,
                          .name = own_name,
                          .flags = ARROW_FLAG_NULLABLE,
                          .n_children = (int64_t)child_count,
                          .children = children,
                          .release = release_schema,
                          .private_data = stored};
    return OK;
}

static char *put_sized(char *at, int32_t size, str bytes) {
    memcpy(at, &size, sizeof size);
    memcpy(at + sizeof size, bytes.data, bytes.size);
    return at + sizeof size + bytes.size;
}

static void set_metadata(arrow_schema *schema, str key, str value) {
    schema_storage *stored = schema->private_data;
    char *first_pair = put_sized(stored->metadata, 1, STR(""));
    put_sized(put_sized(first_pair, (int32_t)key.size, key), (int32_t)value.size, value);
    schema->metadata = stored->metadata;
}

static const char *format_of(type t, arrow_style style) {
    static const char formats[][8] = {
        [TYPE_VOID] = "n",
        [TYPE_BOOLEAN] = "b",
        [TYPE_TINYINT] = "c",
        [TYPE_SMALLINT] = "s",
        [TYPE_INT] = "i",
        [TYPE_BIGINT] = "l",
        [TYPE_FLOAT] = "f",
        [TYPE_DOUBLE] = "g",
        [TYPE_STRING] = "u",
        [TYPE_BINARY] = "z",
        [TYPE_DATE] = "tdD",
        [TYPE_TIME] = "ttn",
        [TYPE_TIMESTAMP] = "tsu:UTC",
        [TYPE_TIMESTAMP_NTZ] = "tsu:",
        [TYPE_YEAR_MONTH] = "tiM",
        [TYPE_DAY_TIME] = "tDu",
        [TYPE_INTERVAL] = "tin",
        [TYPE_VARIANT] = "u",
        [TYPE_ARRAY] = "+l",
        [TYPE_MAP] = "+m",
        [TYPE_STRUCT] = "+s",
    };
    if (style == ARROW_EXACT && t.id == TYPE_STRING) return "z";
    if (style == ARROW_EXACT && t.id == TYPE_INTERVAL) return "w:16";
    if (type_is_nanosecond(t)) return t.id == TYPE_TIMESTAMP ? "tsn:UTC" : "tsn:";
    return formats[t.id];
}

/* Notes what the format leaves out. */
static void describe_type(type t, arrow_style style, arrow_schema *out) {
    char digit = (char)('0' + t.precision), units[] = {(char)('0' + t.first_unit), (char)('0' + t.last_unit)};
    if (style == ARROW_EXACT && type_is_nanosecond(t))
        set_metadata(out, STR(ARROW_EXACT_KEY), (str){&digit, 1});
    else if (style == ARROW_EXACT && (t.id == TYPE_STRING || t.id == TYPE_INTERVAL))
        set_metadata(out, STR(ARROW_EXACT_KEY), t.id == TYPE_STRING ? STR("string") : STR("interval"));
    else if (type_is_nanosecond(t) && t.precision < NANOSECOND_DIGITS)
        set_metadata(out, STR(ARROW_PRECISION_KEY), (str){&digit, 1});
    else if (t.id == TYPE_TIME)
        set_metadata(out, STR(ARROW_TIME_PRECISION_KEY), (str){&digit, 1});
    else if ((t.id == TYPE_YEAR_MONTH || t.id == TYPE_DAY_TIME) && !type_equal(t, type_of(t.id)))
        set_metadata(out, STR(ARROW_UNITS_KEY), (str){units, sizeof units});
}

static status export_variant(str name, arrow_schema *out) {
    TRY(new_schema("+s", name, 2, out));
    TRY(new_schema("z", STR("value"), 0, out->children[0]));
    TRY(new_schema("z", STR("metadata"), 0, out->children[1]));
    out->children[0]->flags = out->children[1]->flags = 0;
    set_metadata(out->children[1], STR(ARROW_VARIANT_KEY), STR("true"));
    return OK;
}

static status export_field(field exported, arrow_style style, arrow_schema *out) {
    type t = exported.type;
    if (t.id == TYPE_VARIANT && style != ARROW_VARIANT_AS_JSON) return export_variant(exported.name, out);
    char decimal_format[16];
    (void)snprintf(decimal_format, sizeof decimal_format, "d:%d,%d", t.precision, t.scale);
    const char *format = t.id == TYPE_DECIMAL ? decimal_format : format_of(t, style);
    TRY(new_schema(format, exported.name, t.id == TYPE_MAP ? 1 : t.field_count, out));
    describe_type(t, style, out);
    arrow_schema *parent = out;
    if (t.id == TYPE_MAP) {
        parent = out->children[0];
        TRY(new_schema("+s", STR("entries"), t.field_count, parent));
    }
    for (size_t i = 0; i < t.field_count; i++)
        TRY(export_field(t.fields[i], style, parent->children[i]));
    if (t.id == TYPE_MAP && type_child(t, 0).id != TYPE_VOID) parent->children[0]->flags = 0;
    if (t.id == TYPE_MAP) parent->flags = 0;
    return OK;
}

status arrow_export_schema(type row, arrow_style style, arrow_schema *out) {
    *out = (arrow_schema){0};
    status outcome = export_field((field){.type = row}, style, out);
    out->flags = 0;
    if (outcome != OK && out->release) out->release(out);
    return outcome;
}
