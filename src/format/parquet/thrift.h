/* thrift.h: Thrift's compact protocol, driven by tables that describe C structs.
 * Such a struct starts with a thrift_presence. It holds every integer and listed boolean as int64_t, a binary as str,
 * and a list as a LIST. */
#pragma once

#include "base/text.h"

/* The values are those on the wire. */
typedef enum thrift_kind {
    THRIFT_NONE,
    THRIFT_BOOL,
    THRIFT_FALSE, /* a boolean member carries its value in its kind */
    THRIFT_I8,
    THRIFT_I16,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_DOUBLE,
    THRIFT_BINARY,
    THRIFT_LIST,
    THRIFT_SET,
    THRIFT_MAP,
    THRIFT_STRUCT,
    THRIFT_UUID,
} thrift_kind;

/* A bit for each member's id. */
typedef uint32_t thrift_presence;

static inline thrift_presence thrift_bit(unsigned id) {
    return (thrift_presence)1 << id;
}
static inline bool thrift_has(thrift_presence present, unsigned id) {
    return present & thrift_bit(id);
}

enum { THRIFT_OPTIONAL = 0, THRIFT_REQUIRED = 1, THRIFT_LISTED = 2 };

typedef struct thrift_member {
    thrift_kind kind; /* of the items, for a list */
    unsigned flags;
    size_t offset;
    const struct thrift_shape *shape; /* of a struct; absent for one that counts only by being there */
} thrift_member;

typedef struct thrift_shape {
    size_t size, member_count;
    const thrift_member *members; /* indexed by id; gaps are skipped when read */
} thrift_shape;

typedef LIST(char) thrift_list; /* of any items */

enum { THRIFT_LONG_LIST = 15 }; /* from this count on, a list spells it out after its header */

static inline size_t thrift_item_size(const thrift_member *list) {
    if (list->shape) return list->shape->size;
    return list->kind == THRIFT_BINARY ? sizeof(str) : sizeof(int64_t);
}

/* Takes one struct off the front of `input`; its strings point into that.
 * Gives ERR_FAILED_READ_FILE, undescribed, if the bytes are malformed or end early. */
MUST_USE status thrift_read(arena *scope, str *input, const thrift_shape *shape, void *out);

/* Writes the members that are required or marked as present. */
void thrift_write(text *out, const thrift_shape *shape, const void *value);
