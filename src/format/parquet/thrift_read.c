#include "base/limits.h"
#include "format/bytes.h"
#include "format/parquet/thrift.h"

enum { UUID_BYTES = 16 };

static status well_formed(bool condition) {
    return condition ? OK : ERR_FAILED_READ_FILE;
}

/* Moves `id` on to the next member's. The kind is THRIFT_NONE at the end of the struct. */
static bool take_member_header(str *input, int64_t *id, thrift_kind *kind) {
    uint8_t header;
    if (!take_byte(input, &header)) return false;
    *kind = header & 0x0F;
    *id += header >> 4;
    if (*kind != THRIFT_NONE && header >> 4 == 0 && !take_zigzag(input, id)) return false;
    return *id >= INT16_MIN && *id <= INT16_MAX;
}

/* Every item takes a byte or more, which bounds the count. */
static bool take_list_header(str *input, uint64_t *count, thrift_kind *kind) {
    uint8_t header;
    if (!take_byte(input, &header)) return false;
    *kind = header & 0x0F;
    *count = header >> 4;
    return (*count != THRIFT_LONG_LIST || take_varint(input, count)) && *count <= input->size;
}

static bool take_binary(str *input, str *out) {
    uint64_t size;
    return take_varint(input, &size) && take_bytes(input, size, out);
}

static bool is_boolean(thrift_kind kind) {
    return kind == THRIFT_BOOL || kind == THRIFT_FALSE;
}

static bool is_varint(thrift_kind kind) {
    return kind >= THRIFT_I16 && kind <= THRIFT_I64;
}

static bool skip_value(str *input, thrift_kind kind, unsigned depth);

static bool skip_struct(str *input, unsigned depth) {
    int64_t id = 0;
    thrift_kind kind;
    while (take_member_header(input, &id, &kind)) {
        if (kind == THRIFT_NONE) return true;
        if (!is_boolean(kind) && !skip_value(input, kind, depth)) return false;
    }
    return false;
}

static bool skip_list(str *input, unsigned depth) {
    uint64_t count;
    thrift_kind kind;
    bool sound = take_list_header(input, &count, &kind);
    for (uint64_t i = 0; sound && i < count; i++)
        sound = skip_value(input, kind, depth);
    return sound;
}

static bool skip_map(str *input, unsigned depth) {
    uint64_t count;
    uint8_t kinds = 0;
    bool sound = take_varint(input, &count) && (count == 0 || take_byte(input, &kinds));
    for (uint64_t i = 0; sound && i < count; i++)
        sound = skip_value(input, kinds >> 4, depth) && skip_value(input, kinds & 0x0F, depth);
    return sound;
}

static bool skip_value(str *input, thrift_kind kind, unsigned depth) {
    str bytes;
    uint64_t number;
    if (depth == MAX_THRIFT_DEPTH) return false;
    switch (kind) {
    case THRIFT_BOOL:
    case THRIFT_FALSE:
    case THRIFT_I8: return take_bytes(input, 1, &bytes);
    case THRIFT_I16:
    case THRIFT_I32:
    case THRIFT_I64: return take_varint(input, &number);
    case THRIFT_DOUBLE: return take_bytes(input, sizeof(double), &bytes);
    case THRIFT_UUID: return take_bytes(input, UUID_BYTES, &bytes);
    case THRIFT_BINARY: return take_binary(input, &bytes);
    case THRIFT_LIST:
    case THRIFT_SET: return skip_list(input, depth + 1);
    case THRIFT_MAP: return skip_map(input, depth + 1);
    case THRIFT_STRUCT: return skip_struct(input, depth + 1);
    default: return false;
    }
}

static bool take_integer(str *input, thrift_kind kind, int64_t *out) {
    if (is_varint(kind)) return take_zigzag(input, out) && (kind == THRIFT_I64 || *out == (int32_t)*out);
    uint8_t byte = 0;
    bool taken = take_byte(input, &byte);
    *out = is_boolean(kind) ? byte == THRIFT_BOOL : (int64_t)(int8_t)byte;
    return taken;
}

static status read_value(arena *scope, str *input, const thrift_member *member, void *out) {
    if (member->kind == THRIFT_BINARY) return well_formed(take_binary(input, out));
    if (member->kind != THRIFT_STRUCT) return well_formed(take_integer(input, member->kind, out));
    return member->shape ? thrift_read(scope, input, member->shape, out) : well_formed(skip_struct(input, 0));
}

/* Writers disagree on the width of some integers, which are all written alike. */
static bool kinds_agree(thrift_kind expected, thrift_kind found) {
    if (is_boolean(expected)) return is_boolean(found);
    return is_varint(expected) ? is_varint(found) : found == expected;
}

static status read_list(arena *scope, str *input, const thrift_member *member, void *out) {
    uint64_t count;
    thrift_kind kind;
    TRY(well_formed(take_list_header(input, &count, &kind) && (count == 0 || kinds_agree(member->kind, kind))));
    size_t item_size = thrift_item_size(member);
    thrift_list list = {.count = count, .capacity = count};
    TRY(allocated(list.items = arena_allocate(scope, count, item_size)));
    for (size_t i = 0; i < count; i++)
        TRY(read_value(scope, input, member, list.items + i * item_size));
    memcpy(out, &list, sizeof list);
    return OK;
}

static const thrift_member *find_member(const thrift_shape *shape, int64_t id, thrift_kind kind) {
    if (id < 0 || (size_t)id >= shape->member_count) return NULL;
    const thrift_member *member = &shape->members[id];
    return kinds_agree(member->flags & THRIFT_LISTED ? THRIFT_LIST : member->kind, kind) ? member : NULL;
}

status thrift_read(arena *scope, str *input, const thrift_shape *shape, void *out) {
    memset(out, 0, shape->size);
    thrift_presence *present = out;
    for (int64_t id = 0;;) {
        thrift_kind kind;
        TRY(well_formed(take_member_header(input, &id, &kind)));
        if (kind == THRIFT_NONE) break;
        const thrift_member *member = find_member(shape, id, kind);
        if (!member) {
            TRY(well_formed(is_boolean(kind) || skip_value(input, kind, 0)));
            continue;
        }
        void *place = (char *)out + member->offset;
        if (is_boolean(kind))
            *(bool *)place = kind == THRIFT_BOOL;
        else
            TRY((kind == THRIFT_LIST ? read_list : read_value)(scope, input, member, place));
        *present |= thrift_bit((unsigned)id);
    }
    for (unsigned id = 0; id < shape->member_count; id++)
        TRY(well_formed(!(shape->members[id].flags & THRIFT_REQUIRED) || thrift_has(*present, id)));
    return OK;
}
