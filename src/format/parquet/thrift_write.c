#include "format/bytes.h"
#include "format/parquet/thrift.h"

enum { LONGEST_STEP = 15 };

static void write_value(text *out, const thrift_member *member, const void *value) {
    switch (member->kind) {
    case THRIFT_BINARY:
        put_varint(out, ((const str *)value)->size);
        text_append(out, *(const str *)value);
        break;
    case THRIFT_STRUCT: thrift_write(out, member->shape, value); break;
    case THRIFT_I8: put_byte(out, (uint8_t) * (const int64_t *)value); break;
    case THRIFT_BOOL:
        if (member->flags & THRIFT_LISTED) put_byte(out, *(const int64_t *)value ? THRIFT_BOOL : THRIFT_FALSE);
        break;
    default: put_zigzag(out, *(const int64_t *)value); break;
    }
}

static void write_list(text *out, const thrift_member *member, const void *value) {
    thrift_list list;
    memcpy(&list, value, sizeof list);
    put_byte(out, (uint8_t)(size_min(list.count, THRIFT_LONG_LIST) << 4 | member->kind));
    if (list.count >= THRIFT_LONG_LIST) put_varint(out, list.count);
    for (size_t i = 0; i < list.count; i++)
        write_value(out, member, list.items + i * thrift_item_size(member));
}

void thrift_write(text *out, const thrift_shape *shape, const void *value) {
    for (unsigned id = 1, last_id = 0; shape && id < shape->member_count; id++) {
        const thrift_member *member = &shape->members[id];
        if (!(member->flags & THRIFT_REQUIRED) && !thrift_has(*(const thrift_presence *)value, id)) continue;
        const void *place = (const char *)value + member->offset;
        thrift_kind kind = member->flags & THRIFT_LISTED ? THRIFT_LIST : member->kind;
        if (kind == THRIFT_BOOL && !*(const bool *)place) kind = THRIFT_FALSE;
        unsigned step = id - last_id;
        put_byte(out, (uint8_t)((step <= LONGEST_STEP ? step << 4 : 0) | kind));
        if (step > LONGEST_STEP) put_zigzag(out, id);
        (kind == THRIFT_LIST ? write_list : write_value)(out, member, place);
        last_id = id;
    }
    put_byte(out, THRIFT_NONE);
}
