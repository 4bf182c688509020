#include "base/system.h"
#include "value/decimal.h"
#include "value/number.h"
#include "value/variant/variant.h"

#include <stdlib.h>

enum { LENGTH_BYTES = 4 };

static const struct {
    uint8_t size; /* after the first byte, and before a string's contents */
    type_id id;
} primitives[] = {
    [PRIMITIVE_NULL] = {0, TYPE_VOID},
    [PRIMITIVE_TRUE] = {0, TYPE_BOOLEAN},
    [PRIMITIVE_FALSE] = {0, TYPE_BOOLEAN},
    [PRIMITIVE_INT8] = {1, TYPE_BIGINT},
    [PRIMITIVE_INT16] = {2, TYPE_BIGINT},
    [PRIMITIVE_INT32] = {4, TYPE_BIGINT},
    [PRIMITIVE_INT64] = {8, TYPE_BIGINT},
    [PRIMITIVE_DOUBLE] = {8, TYPE_DOUBLE},
    [PRIMITIVE_DECIMAL4] = {5, TYPE_DECIMAL},
    [PRIMITIVE_DECIMAL8] = {9, TYPE_DECIMAL},
    [PRIMITIVE_DECIMAL16] = {17, TYPE_DECIMAL},
    [PRIMITIVE_DATE] = {4, TYPE_DATE},
    [PRIMITIVE_TIMESTAMP] = {8, TYPE_TIMESTAMP},
    [PRIMITIVE_TIMESTAMP_NTZ] = {8, TYPE_TIMESTAMP_NTZ},
    [PRIMITIVE_FLOAT] = {4, TYPE_FLOAT},
    [PRIMITIVE_BINARY] = {LENGTH_BYTES, TYPE_BINARY},
    [PRIMITIVE_STRING] = {LENGTH_BYTES, TYPE_STRING},
    [PRIMITIVE_TIME] = {8, TYPE_TIME},
    [PRIMITIVE_TIMESTAMP_NANOS] = {8, TYPE_TIMESTAMP},
    [PRIMITIVE_TIMESTAMP_NTZ_NANOS] = {8, TYPE_TIMESTAMP_NTZ},
    [PRIMITIVE_UUID] = {16, TYPE_STRING},
};

static size_t read_unsigned(const uint8_t *at, size_t width) {
    size_t number = 0;
    for (size_t i = 0; i < width; i++)
        number |= (size_t)at[i] << 8 * i;
    return number;
}

static int128 read_signed(const uint8_t *at, size_t width) {
    uint128 number = at[width - 1] & 0x80 ? ~(uint128)0 : 0;
    memcpy(&number, at, width);
    return (int128)number;
}

/* The layout of a container or of the metadata's keys. Positions count from the first byte. */
typedef struct directory {
    size_t count, id_width, offset_width, ids, offsets, contents;
} directory;

static void place_directory(const uint8_t *start, directory *d) {
    d->count = read_unsigned(start + 1, d->ids - 1);
    d->offsets = d->ids + d->count * d->id_width;
    d->contents = d->offsets + (d->count + 1) * d->offset_width;
}

/* What the first byte alone tells. */
static directory metadata_widths(const uint8_t *metadata) {
    size_t width = (size_t)(metadata[0] >> 6) + 1;
    return (directory){.offset_width = width, .ids = 1 + width};
}

static directory container_widths(variant v) {
    size_t header = v.value[0] >> 2;
    bool is_object = variant_kind_of(v) == VARIANT_OBJECT, is_large = header >> (is_object ? 4 : 2) & 1;
    return (directory){.id_width = is_object ? (header >> 2 & 3) + 1 : 0,
                       .offset_width = (header & 3) + 1,
                       .ids = 1 + (is_large ? LENGTH_BYTES : 1)};
}

static directory key_directory(const uint8_t *metadata) {
    directory d = metadata_widths(metadata);
    place_directory(metadata, &d);
    return d;
}

static directory container_directory(variant v) {
    directory d = container_widths(v);
    place_directory(v.value, &d);
    return d;
}

static size_t item_position(const uint8_t *start, const directory *d, size_t index) {
    return d->contents + read_unsigned(start + d->offsets + index * d->offset_width, d->offset_width);
}

static size_t key_id(variant v, const directory *d, size_t index) {
    return read_unsigned(v.value + d->ids + index * d->id_width, d->id_width);
}

static str key_text(const uint8_t *metadata, const directory *keys, size_t id) {
    size_t start = item_position(metadata, keys, id);
    return (str){(const char *)metadata + start, item_position(metadata, keys, id + 1) - start};
}

size_t variant_metadata_size(str bytes) {
    directory keys = key_directory((const uint8_t *)bytes.data);
    return item_position((const uint8_t *)bytes.data, &keys, keys.count);
}

variant variant_of(str bytes) {
    return (variant){(const uint8_t *)bytes.data, (const uint8_t *)bytes.data + variant_metadata_size(bytes)};
}

size_t variant_size(variant v) {
    size_t header = v.value[0] >> 2;
    if (variant_kind_of(v) == VARIANT_SHORT_STRING) return 1 + header;
    if (variant_is_container(v)) {
        directory d = container_directory(v);
        return item_position(v.value, &d, d.count);
    }
    bool has_length = header == PRIMITIVE_BINARY || header == PRIMITIVE_STRING;
    return 1 + (size_t)primitives[header].size + (has_length ? read_unsigned(v.value + 1, LENGTH_BYTES) : 0);
}

size_t variant_count(variant v) {
    return container_directory(v).count;
}

variant_member variant_member_at(variant v, size_t index) {
    directory d = container_directory(v), keys = key_directory(v.metadata);
    variant_member member = {.value = {v.metadata, v.value + item_position(v.value, &d, index)}};
    if (d.id_width) member.key = key_text(v.metadata, &keys, key_id(v, &d, index));
    return member;
}

/* UTF-8 and UTF-16 sort differently only in that UTF-16 puts U+E000 to U+FFFF, which start so, last. */
enum { FIRST_LATE_BYTE = 0xEE, LAST_LATE_BYTE = 0xEF };

static bool has_late_character(str key) {
    for (size_t i = 0; i < key.size; i++)
        if ((uint8_t)key.data[i] >= FIRST_LATE_BYTE) return true;
    return false;
}

static int utf16_rank(char byte) {
    int value = (uint8_t)byte;
    return value == FIRST_LATE_BYTE || value == LAST_LATE_BYTE ? value + 0x100 : value;
}

static int compare_as_utf16(const void *first, const void *second) {
    str a = ((const variant_member *)first)->key, b = ((const variant_member *)second)->key;
    for (size_t i = 0; i < size_min(a.size, b.size); i++)
        if (a.data[i] != b.data[i]) return utf16_rank(a.data[i]) - utf16_rank(b.data[i]);
    return (a.size > b.size) - (a.size < b.size);
}

status variant_members(arena *scope, variant v, variant_member **out) {
    size_t count = variant_count(v);
    bool may_differ = false;
    TRY(ALLOCATE(scope, *out, count));
    for (size_t i = 0; i < count; i++) {
        (*out)[i] = variant_member_at(v, i);
        may_differ |= has_late_character((*out)[i].key);
    }
    if (may_differ) qsort(*out, count, sizeof **out, compare_as_utf16);
    return OK;
}

size_t variant_find(variant object, str key) {
    enum { FEW_MEMBERS = 16 };
    directory d = container_directory(object), keys = key_directory(object.metadata);
    size_t low = 0, high = d.count;
    bool can_bisect = high > FEW_MEMBERS && !has_late_character(key);
    while (can_bisect && high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (str_compare(key, key_text(object.metadata, &keys, key_id(object, &d, middle))) < 0)
            high = middle;
        else
            low = middle;
    }
    for (; low < high; low++)
        if (str_equal(key, key_text(object.metadata, &keys, key_id(object, &d, low)))) return low;
    return SIZE_MAX;
}

static status spell_uuid(arena *scope, const uint8_t *bytes, str *out) {
    text spelt = {.scope = scope};
    uuid_write(&spelt, bytes);
    return text_finish(&spelt, out);
}

static void read_decimal(const uint8_t *payload, size_t size, type *t, datum *out) {
    int scale = payload[0];
    int128 unscaled = read_signed(payload + 1, size - 1);
    for (; scale > 0 && unscaled % 10 == 0; scale--)
        unscaled /= 10;
    *t = type_decimal((int)int64_max(decimal_digit_count(unscaled), scale), scale);
    out->decimal = unscaled;
}

status variant_scalar(arena *scope, variant v, type *t, datum *out) {
    size_t header = v.value[0] >> 2;
    const uint8_t *payload = v.value + 1;
    *out = (datum){0};
    if (variant_kind_of(v) == VARIANT_SHORT_STRING) {
        *t = type_of(TYPE_STRING);
        out->bytes = (str){(const char *)payload, header};
        return OK;
    }
    float single;
    *t = type_of(primitives[header].id);
    if (header == PRIMITIVE_UUID) return spell_uuid(scope, payload, &out->bytes);
    switch (t->id) {
    case TYPE_VOID: out->is_null = true; break;
    case TYPE_BOOLEAN: out->integer = header == PRIMITIVE_TRUE; break;
    case TYPE_DOUBLE: memcpy(&out->real, payload, sizeof out->real); break;
    case TYPE_FLOAT: out->real = *(float *)memcpy(&single, payload, sizeof single); break;
    case TYPE_DECIMAL: read_decimal(payload, primitives[header].size, t, out); break;
    case TYPE_STRING:
    case TYPE_BINARY:
        out->bytes = (str){(const char *)payload + LENGTH_BYTES, read_unsigned(payload, LENGTH_BYTES)};
        break;
    default: out->integer = (int64_t)read_signed(payload, primitives[header].size);
    }
    if (header == PRIMITIVE_TIME) out->integer *= 1000;
    if (header >= PRIMITIVE_TIMESTAMP_NANOS) t->precision = NANOSECOND_DIGITS;
    return OK;
}

static bool directory_fits(const uint8_t *start, size_t room, directory *d) {
    if (d->ids > room) return false;
    place_directory(start, d);
    return d->contents <= room && item_position(start, d, d->count) <= room;
}

static bool primitive_fits(variant v, size_t room) {
    size_t header = v.value[0] >> 2;
    if (header >= COUNT_OF(primitives) || primitives[header].size >= room) return false;
    if (header == PRIMITIVE_TIME) return read_unsigned(v.value + 1, sizeof(int64_t)) < UINT64_C(86400000000);
    if (primitives[header].id != TYPE_DECIMAL) return variant_size(v) <= room;
    return v.value[1] <= MAX_DECIMAL_DIGITS &&
           decimal_fits(read_signed(v.value + 2, primitives[header].size - 1U), MAX_DECIMAL_DIGITS);
}

static bool value_fits(variant v, size_t room, size_t key_count, size_t depth) {
    if (room == 0) return false;
    if (variant_kind_of(v) == VARIANT_SHORT_STRING) return variant_size(v) <= room;
    if (!variant_is_container(v)) return primitive_fits(v, room);
    directory d = container_widths(v);
    if (depth >= MAX_JSON_DEPTH || !directory_fits(v.value, room, &d)) return false;
    /* Members that overlapped could make a small value print as a huge one, so together they must fit. */
    size_t end = item_position(v.value, &d, d.count), unclaimed = end - d.contents;
    for (size_t i = 0; i < d.count; i++) {
        size_t position = item_position(v.value, &d, i);
        if (position >= end || (d.id_width && key_id(v, &d, i) >= key_count)) return false;
        variant member = {v.metadata, v.value + position};
        if (!value_fits(member, size_min(end - position, unclaimed), key_count, depth + 1)) return false;
        unclaimed -= variant_size(member);
    }
    return true;
}

bool variant_metadata_is_valid(str bytes) {
    const uint8_t *metadata = (const uint8_t *)bytes.data;
    if (bytes.size == 0 || (metadata[0] & 0x0F) != 1) return false;
    directory keys = metadata_widths(metadata);
    if (!directory_fits(metadata, bytes.size, &keys)) return false;
    for (size_t id = 0; id < keys.count; id++)
        if (item_position(metadata, &keys, id) > item_position(metadata, &keys, id + 1)) return false;
    return true;
}

bool variant_value_is_valid(variant v, size_t room) {
    return value_fits(v, room, key_directory(v.metadata).count, 0);
}

bool variant_is_valid(str bytes) {
    return variant_metadata_is_valid(bytes) &&
           variant_value_is_valid(variant_of(bytes), bytes.size - variant_metadata_size(bytes));
}
