/* ipc_schema.c: Schema.fbs to and from the format strings of the C interface, which alone are mapped to SQL types. */
#include "base/file.h"
#include "format/arrow/ipc_format.h"
#include "value/utf8.h"

enum { SCHEMA_ENDIANNESS, SCHEMA_FIELDS, SCHEMA_SLOTS };
enum { FIELD_NAME, FIELD_NULLABLE, FIELD_KIND, FIELD_TYPE, FIELD_ENCODING, FIELD_CHILDREN, FIELD_NOTES, FIELD_SLOTS };
enum { ENCODING_ID, ENCODING_INDEX_TYPE };
enum { NOTE_KEY, NOTE_VALUE, NOTE_SLOTS };
enum { TIMESTAMP_ZONE = 1, MOST_PARAMETERS = 3 };

typedef enum type_kind {
    KIND_NULL = 1,
    KIND_INT,
    KIND_FLOAT,
    KIND_BINARY,
    KIND_UTF8,
    KIND_BOOL,
    KIND_DECIMAL,
    KIND_DATE,
    KIND_TIME,
    KIND_TIMESTAMP,
    KIND_INTERVAL,
    KIND_LIST,
    KIND_STRUCT,
    KIND_UNION,
    KIND_FIXED_BINARY,
    KIND_FIXED_LIST,
    KIND_MAP,
    KIND_DURATION,
    KIND_LARGE_BINARY,
    KIND_LARGE_UTF8,
    KIND_LARGE_LIST,
    KIND_RUNS,
    KIND_BINARY_VIEW,
    KIND_UTF8_VIEW,
    KIND_LIST_VIEW,
    KIND_LARGE_LIST_VIEW,
} type_kind;

/* The parameters are the first slots of the type's table. */
static const struct spelling {
    char format[5];
    type_kind kind;
    uint8_t parameters[2];
} spellings[] = {
    {"n", KIND_NULL},
    {"b", KIND_BOOL},
    {"c", KIND_INT, {8, true}},
    {"s", KIND_INT, {16, true}},
    {"i", KIND_INT, {32, true}},
    {"l", KIND_INT, {64, true}},
    {"C", KIND_INT, {8}},
    {"S", KIND_INT, {16}},
    {"I", KIND_INT, {32}},
    {"L", KIND_INT, {64}},
    {"e", KIND_FLOAT, {0}},
    {"f", KIND_FLOAT, {1}},
    {"g", KIND_FLOAT, {2}},
    {"d:", KIND_DECIMAL},
    {"u", KIND_UTF8},
    {"U", KIND_LARGE_UTF8},
    {"vu", KIND_UTF8_VIEW},
    {"z", KIND_BINARY},
    {"Z", KIND_LARGE_BINARY},
    {"vz", KIND_BINARY_VIEW},
    {"w:", KIND_FIXED_BINARY},
    {"tdD", KIND_DATE, {0}},
    {"tdm", KIND_DATE, {1}},
    {"tts", KIND_TIME, {0, 32}},
    {"ttm", KIND_TIME, {1, 32}},
    {"ttu", KIND_TIME, {2, 64}},
    {"ttn", KIND_TIME, {3, 64}},
    {"tss:", KIND_TIMESTAMP, {0}},
    {"tsm:", KIND_TIMESTAMP, {1}},
    {"tsu:", KIND_TIMESTAMP, {2}},
    {"tsn:", KIND_TIMESTAMP, {3}},
    {"tDs", KIND_DURATION, {0}},
    {"tDm", KIND_DURATION, {1}},
    {"tDu", KIND_DURATION, {2}},
    {"tDn", KIND_DURATION, {3}},
    {"tiM", KIND_INTERVAL, {0}},
    {"tiD", KIND_INTERVAL, {1}},
    {"tin", KIND_INTERVAL, {2}},
    {"+l", KIND_LIST},
    {"+L", KIND_LARGE_LIST},
    {"+vl", KIND_LIST_VIEW},
    {"+vL", KIND_LARGE_LIST_VIEW},
    {"+w:", KIND_FIXED_LIST},
    {"+m", KIND_MAP},
    {"+s", KIND_STRUCT},
    {"+r", KIND_RUNS},
    {"+u", KIND_UNION},
};

typedef struct schema_decoder {
    ctx *cx;
    arena *scope;
    str path;
    size_t allowance; /* of bytes to make: tables can be shared, so a small schema could stand for a vast one */
} schema_decoder;

static status spend(schema_decoder *decoder, size_t bytes) {
    if (__builtin_sub_overflow(decoder->allowance, bytes, &decoder->allowance))
        return fail_file(decoder->cx, decoder->path, "its Arrow schema repeats its own parts too often");
    return OK;
}

static const struct spelling *find_spelling(int64_t kind, flat_object details) {
    int64_t first = 0, second = 0;
    if (kind == KIND_INT) {
        first = flat_number(details, 0, sizeof(int32_t), 0);
        second = flat_number(details, 1, sizeof(bool), false);
    }
    if (kind == KIND_FLOAT || kind == KIND_TIMESTAMP || kind == KIND_INTERVAL)
        first = flat_number(details, 0, sizeof(int16_t), 0);
    if (kind == KIND_DATE || kind == KIND_TIME || kind == KIND_DURATION)
        first = flat_number(details, 0, sizeof(int16_t), 1);
    if (kind == KIND_TIME) second = flat_number(details, 1, sizeof(int32_t), 32);
    for (const struct spelling *known = spellings; known < spellings + COUNT_OF(spellings); known++)
        if (known->kind == kind && known->parameters[0] == first && known->parameters[1] == second) return known;
    return NULL;
}

static status decode_format(schema_decoder *decoder, int64_t kind, flat_object details, arrow_schema *out) {
    const struct spelling *known = find_spelling(kind, details);
    if (!known) return fail_file(decoder->cx, decoder->path, "`%s` has an unknown Arrow type", out->name);
    text format = {.scope = decoder->scope};
    text_append_word(&format, known->format);
    if (kind == KIND_TIMESTAMP && flat_items(flat_child(details, TIMESTAMP_ZONE), 1).size)
        text_append_word(&format, "UTC"); /* the values are instants, whichever zone shows them */
    if (kind == KIND_DECIMAL || kind == KIND_FIXED_BINARY || kind == KIND_FIXED_LIST)
        text_format(&format, "%d", (int)flat_number(details, 0, sizeof(int32_t), 0));
    if (kind == KIND_DECIMAL)
        text_format(&format, ",%d,%d", (int)flat_number(details, 1, sizeof(int32_t), 0),
                    (int)flat_number(details, 2, sizeof(int32_t), 128));
    str finished;
    TRY(text_finish(&format, &finished));
    out->format = finished.data;
    return OK;
}

static void put_int32(text *out, size_t number) {
    text_append(out, (str){(const char *)&(int32_t){(int32_t)number}, sizeof(int32_t)});
}

static status decode_notes(schema_decoder *decoder, flat_object notes, arrow_schema *out) {
    size_t count = flat_table_count(notes);
    if (count == 0) return OK;
    text packed = {.scope = decoder->scope};
    put_int32(&packed, count);
    for (size_t i = 0; i < count * NOTE_SLOTS; i++) {
        str part = flat_items(flat_child(flat_table_at(notes, i / NOTE_SLOTS), i % NOTE_SLOTS), 1);
        TRY(spend(decoder, sizeof(int32_t) + part.size));
        put_int32(&packed, part.size);
        text_append(&packed, part);
    }
    out->metadata = packed.data;
    return allocated(packed.failed ? NULL : packed.data);
}

/* Moves what is known of a field under its dictionary, and gives the field the type of its indices. */
static status decode_encoding(schema_decoder *decoder, flat_object encoding, arrow_schema *out) {
    arrow_schema *values;
    int64_t *id;
    TRY(NEW(decoder->scope, values, 1));
    TRY(NEW(decoder->scope, id, 1));
    *values = *out;
    *id = flat_number(encoding, ENCODING_ID, sizeof *id, 0);
    *out = (arrow_schema){.format = "i", .name = values->name, .dictionary = values, .private_data = id};
    flat_object index_type = flat_child(encoding, ENCODING_INDEX_TYPE);
    return index_type.position ? decode_format(decoder, KIND_INT, index_type, out) : OK;
}

static status decode_children(schema_decoder *decoder, flat_object fields, size_t depth, arrow_schema *parent) {
    size_t count = flat_table_count(fields);
    TRY(arrow_check_shape(decoder->cx, depth, count));
    TRY(NEW(decoder->scope, parent->children, count));
    parent->n_children = (int64_t)count;
    for (size_t i = 0; i < count; i++) {
        flat_object stored = flat_table_at(fields, i), encoding = flat_child(stored, FIELD_ENCODING);
        str name = flat_items(flat_child(stored, FIELD_NAME), 1);
        TRY(spend(decoder, sizeof(arrow_schema) + name.size));
        TRY(utf8_repair(decoder->scope, name, &name));
        TRY(str_copy(decoder->scope, name, &name));
        TRY(NEW(decoder->scope, parent->children[i], 1));
        arrow_schema *child = parent->children[i];
        child->name = name.data;
        TRY(decode_format(decoder, flat_number(stored, FIELD_KIND, 1, 0), flat_child(stored, FIELD_TYPE), child));
        TRY(decode_notes(decoder, flat_child(stored, FIELD_NOTES), child));
        TRY(decode_children(decoder, flat_child(stored, FIELD_CHILDREN), depth + 1, child));
        if (encoding.position) TRY(decode_encoding(decoder, encoding, child));
    }
    return OK;
}

status ipc_schema_decode(ctx *cx, arena *scope, str path, flat_object schema, arrow_schema *out) {
    enum { MOST_GROWTH = 64 };
    if (flat_number(schema, SCHEMA_ENDIANNESS, sizeof(int16_t), 0) != 0)
        return fail_file(cx, path, "it holds big-endian Arrow data");
    schema_decoder decoder = {cx, scope, path, schema.from->bytes.size * MOST_GROWTH};
    *out = (arrow_schema){.format = "+s"};
    TRY(decode_children(&decoder, flat_child(schema, SCHEMA_FIELDS), 0, out));
    return schema.from->damaged || !schema.position ? fail_file(cx, path, "its Arrow schema is damaged") : OK;
}

static const struct spelling *spelling_of(const char *format) {
    const struct spelling *known = spellings;
    while (!arrow_format_is(format, known->format))
        known++;
    return known;
}

static void encode_type(text *out, size_t link, const char *format) {
    const struct spelling *known = spelling_of(format);
    int64_t slots[MOST_PARAMETERS] = {known->parameters[0], known->parameters[1], FLAT_ABSENT};
    str rest = str_of(format + strlen(known->format));
    if (known->kind == KIND_TIMESTAMP) slots[TIMESTAMP_ZONE] = rest.size ? FLAT_LINK : FLAT_ABSENT;
    for (size_t i = 0, slot = 0; known->kind != KIND_TIMESTAMP && i < rest.size; i++) {
        if (rest.data[i] == ',')
            slot++;
        else
            slots[slot] = slots[slot] * 10 + (rest.data[i] - '0');
    }
    size_t details = flat_put_table(out, link, slots, COUNT_OF(slots));
    if (known->kind == KIND_TIMESTAMP && rest.size) flat_put_items(out, flat_slot(details, TIMESTAMP_ZONE), rest, 1);
}

static void encode_notes(text *out, size_t link, const char *packed) {
    size_t count = (size_t)arrow_integer_at(packed, 0, sizeof(int32_t), false);
    size_t links = flat_put_links(out, link, count);
    packed += sizeof(int32_t);
    for (size_t i = 0; i < count; i++) {
        size_t note = flat_put_table(out, links + i * sizeof(uint32_t), (int64_t[NOTE_SLOTS]){0}, NOTE_SLOTS);
        flat_put_items(out, flat_slot(note, NOTE_KEY), arrow_take_metadata_text(&packed), 1);
        flat_put_items(out, flat_slot(note, NOTE_VALUE), arrow_take_metadata_text(&packed), 1);
    }
}

static void encode_children(text *out, size_t link, const arrow_schema *parent) {
    size_t links = flat_put_links(out, link, (size_t)parent->n_children);
    for (size_t i = 0; i < (size_t)parent->n_children; i++) {
        const arrow_schema *child = parent->children[i];
        int64_t slots[FIELD_SLOTS] = {[FIELD_NULLABLE] = (child->flags & ARROW_FLAG_NULLABLE) != 0,
                                      [FIELD_KIND] = spelling_of(child->format)->kind,
                                      [FIELD_ENCODING] = FLAT_ABSENT,
                                      [FIELD_NOTES] = child->metadata ? FLAT_LINK : FLAT_ABSENT};
        size_t stored = flat_put_table(out, links + i * sizeof(uint32_t), slots, FIELD_SLOTS);
        flat_put_items(out, flat_slot(stored, FIELD_NAME), str_of(child->name), 1);
        encode_type(out, flat_slot(stored, FIELD_TYPE), child->format);
        encode_children(out, flat_slot(stored, FIELD_CHILDREN), child);
        if (child->metadata) encode_notes(out, flat_slot(stored, FIELD_NOTES), child->metadata);
    }
}

void ipc_schema_encode(text *out, size_t link, const arrow_schema *schema) {
    size_t stored = flat_put_table(out, link, (int64_t[SCHEMA_SLOTS]){0}, SCHEMA_SLOTS);
    encode_children(out, flat_slot(stored, SCHEMA_FIELDS), schema);
}
